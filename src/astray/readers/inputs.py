"""From what the user names (files, folders, archives, globs, `-`) to a list of inputs in natural order."""

import glob
import os
import re
import shutil
import sys
import tarfile
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path, PurePath
from tempfile import NamedTemporaryFile
from typing import IO, Any, TypeGuard

from astray.errors import InputError
from astray.readers.input import Input
from astray.readers.ledger import MOST_NAMES, Ledger
from astray.readers.options import ReadOptions

Named = str | os.PathLike[str] | Input
Inputs = Named | Iterable[Named]

# An output folder lists our files in this one, so that they are never taken for input.
MANIFEST = ".astray-files"
_DIGITS = re.compile(r"([0-9]+)")
_TAR_NAME = re.compile(r"\.(tar(\.\w+)?|tgz|tbz2|txz)$", re.IGNORECASE)


def is_path(item: object) -> TypeGuard[Named]:
    """Whether this names input to be read."""
    return isinstance(item, str | os.PathLike | Input)


def natural(name: str) -> tuple[list[Any], str]:
    """A sort key that reads runs of digits as numbers.

    >>> sorted(["day10", "Day9"], key=natural)
    ['Day9', 'day10']
    """
    parts = _DIGITS.split(name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def find_inputs(named: Inputs, options: ReadOptions, ledger: Ledger, *, ordered: bool = True) -> list[Input]:
    """Every file behind these names, each once, in natural order (or as named, if not `ordered`)."""
    names = [named] if isinstance(named, str | os.PathLike | Input) else list(named)
    found: dict[Any, Input] = {}
    for name in names:
        items = [name] if isinstance(name, Input) else list(_expand(os.fspath(name)))
        for item in items if ordered else sorted(items, key=_in_turn):
            if item.named or included(item.name, options.include):
                found.setdefault((item.path, item.offset) if item.path else id(item), item)
            else:
                ledger.leave_out(item.name)
    if not found:
        shown = ", ".join(str(name) for name in names) or "The input"
        why = "none matches --include" if ledger.left_out else "astray's own output is never read"
        raise InputError(f"{shown} holds no file to read ({why}).")
    ledger.paths += {item.path: None for item in found.values() if item.path and not item.spool}
    return sorted(found.values(), key=_in_turn) if ordered else list(found.values())


def with_formats(
    inputs: Sequence[Input],
    recognise: Callable[[Input], str | None],
    ledger: Ledger,
    *,
    wanted: str,
    family: Callable[[str], str] = str,
    weak: Container[str] = (),
) -> list[tuple[Input, str]]:
    """The inputs to read, each with its format: all that were named, and of the rest the dominant `family`.

    `recognise` gives None for a file that holds no `wanted` ("routes"). A `weak` family, which a stray list
    of words would fit, is dominant only when alone.
    """
    formats = [recognise(item) for item in inputs]
    votes = Counter(
        family(name) for item, name in zip(inputs, formats, strict=True) if name and not item.named
    )
    dominant = max(votes, key=lambda name: (name not in weak, votes[name]), default=None)
    chosen = []
    for item, name in zip(inputs, formats, strict=True):
        if name and (item.named or family(name) == dominant):
            chosen.append((item, name))
            ledger.read_files(name)
        elif item.named or len(inputs) == 1:
            if not item.start().strip():
                item.read(Ledger())  # A compressed file that is cut early looks empty.
                raise InputError(f"{item.name} is empty.")
            raise InputError(
                f"{item.name} holds no {wanted} in a known format. Name one with --input-format."
            )
        else:
            ledger.leave_out(item.name)
    if not chosen:
        raise InputError(f"None of the {len(inputs):,} files, such as {inputs[0].name}, holds {wanted}.")
    ledger.names = [PurePath(item.name).name for item, _ in chosen[:MOST_NAMES]]
    return chosen


def files_under(folder: str) -> Iterator[str]:
    """The paths of a folder's files, at any depth, less hidden ones and astray's own output."""
    ours = written_in(Path(folder))
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".") and entry.name not in ours]
    for entry in entries:
        if entry.is_dir() and not (entry.is_symlink() and _leads_back(Path(entry.path))):
            yield from files_under(entry.path)
        elif entry.is_file():
            yield entry.path


def written_in(folder: Path) -> set[str]:
    """The names of what astray last wrote in this folder."""
    manifest = folder / MANIFEST
    names = manifest.read_text(errors="replace").splitlines() if manifest.is_file() else []
    return {name for name in names if re.fullmatch(r"\w[\w.-]*", name)}


def _in_turn(item: Input) -> tuple[list[Any], str]:
    return natural(item.name)


def _leads_back(link: Path) -> bool:
    return any(parent.resolve().is_relative_to(link.resolve()) for parent in link.absolute().parents)


def included(name: str, globs: Sequence[str]) -> bool:
    """Whether `--include` lets this file in."""
    return not globs or any(fnmatch(PurePath(name).name, g) or fnmatch(f"/{name}", f"*/{g}") for g in globs)


def _expand(name: str) -> Iterator[Input]:
    if name == "-":
        yield from _unpacked(_spooled(sys.stdin.buffer, "standard input"))
        return
    path = Path(name).expanduser()
    try:
        if path.is_dir():
            for file in files_under(str(path)):
                yield from _unpacked(_file(file, named=False))
        elif path.is_file():
            yield from _unpacked(_file(str(path), named=True))
        elif path.exists():  # A pipe can be read only once.
            with path.open("rb") as pipe:
                yield from _unpacked(_spooled(pipe, name))
        elif matches := glob.glob(str(path), recursive=True):  # noqa: PTH207
            for match in map(Path, matches):
                if match.name not in written_in(match.parent):
                    yield from _expand(str(match))
        else:
            raise InputError(f"{name}: no such file or folder.")
    except OSError as error:
        raise InputError(f"{error.filename or name} cannot be read: {error.strerror}.") from error


def _file(name: str, *, named: bool) -> Input:
    # pathlib would cost as much as reading a small file.
    path = os.path.join(os.getcwd(), name)  # noqa: PTH109, PTH118
    return Input(os.fsencode(name).decode(errors="replace"), path, os.stat(path).st_size, named=named)  # noqa: PTH116


def _spooled(stream: IO[bytes], name: str) -> Input:
    spool = NamedTemporaryFile(prefix="astray-")  # noqa: SIM115
    shutil.copyfileobj(stream, spool)
    spool.flush()
    return Input(name, spool.name, spool.tell(), spool=spool)


def _unpacked(item: Input) -> Iterator[Input]:
    """The members of a tar archive, as stretches of one plain file; or the item itself."""
    maybe = item.named or _TAR_NAME.search(item.name)
    if not maybe or item.start(262)[257:] != b"ustar":
        yield item
        return
    if not item.is_plain_file:
        spool = NamedTemporaryFile(prefix="astray-")  # noqa: SIM115
        spool.writelines(item.pieces(Ledger()))
        spool.flush()
        item = replace(item, path=spool.name, size=spool.tell(), spool=spool)
    try:
        with tarfile.open(item.path, "r:", errors="replace") as archive:
            members = archive.getmembers()
            if archive.offset + tarfile.BLOCKSIZE > item.size:  # tarfile takes a cut header for the end.
                raise tarfile.ReadError("it is cut short")
    except tarfile.TarError as error:
        raise InputError(f"{item.name}: the archive is damaged ({error}).") from error
    for member in members:
        name = member.name.removeprefix("./")
        if member.isfile() and "/." not in f"/{name}":
            place = member.offset_data
            yield Input(f"{item.name}/{name}", item.path, member.size, place, named=False, spool=item.spool)
