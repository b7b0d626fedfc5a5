"""scamper's binary warts files, through its own `sc_warts2json`."""

import shutil
import struct
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile

from astray.data.routes import Routes
from astray.errors import MissingExtraError
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.traceroutes.scamper import scamper_traces
from astray.readers.traceroutes.traces import Trace, read_traces

PROGRAM = "sc_warts2json"
_MAGIC = 0x1205
_HEADER = struct.Struct(">HHI")
"""Each object starts with the magic number, its type and the length of the rest."""


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the file starts as a warts object does."""
    return start.startswith(b"\x12\x05\x00")


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The traces of these files. Other measurements are counted and passed over."""
    return read_traces(_traces, inputs, options, ledger)


def _traces(item: Input, options: ReadOptions, ledger: Ledger) -> Iterator[Trace]:
    program = shutil.which(PROGRAM)
    if program is None:
        raise MissingExtraError(
            f"{item.name} is a warts file, and reading it needs {PROGRAM} on the PATH. "
            "Install scamper (apt install scamper, or brew install scamper), or give the file as JSON."
        )
    skipped = ledger.skipped
    with NamedTemporaryFile(prefix="astray-") as converted:
        with item.plain(ledger) as path:
            if ledger.skipped == skipped:
                _check_objects(path, item.name, ledger)
            with path.open("rb") as warts:
                run = subprocess.run(
                    [program], stdin=warts, stdout=converted, stderr=subprocess.PIPE, check=False
                )
        complaint = " ".join(run.stderr.decode(errors="replace").split())[:200]
        if (run.returncode or complaint) and ledger.skipped == skipped:
            ledger.bad(item.name, None, f"{PROGRAM} could not read all of it ({complaint or run.returncode})")
        size = Path(converted.name).stat().st_size
        yield from scamper_traces(Input(item.name, converted.name, size), options, ledger)


def _check_objects(path: Path, name: str, ledger: Ledger) -> None:
    """Walk the objects' lengths, as the program exits with 0 on a file that is cut."""
    size, at, number = path.stat().st_size, 0, 0
    with path.open("rb") as file:
        while at < size:
            file.seek(at)
            header, number = file.read(_HEADER.size), number + 1
            magic, _, length = _HEADER.unpack(header) if len(header) == _HEADER.size else (_MAGIC, 0, 0)
            if magic != _MAGIC:
                ledger.bad(name, f"record {number}", "this is not a warts object")
                return
            at += _HEADER.size + length
    if at > size:
        ledger.cut_short(name, f"record {number}", "the file is cut short")
