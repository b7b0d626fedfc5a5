"""One file's content, wherever it lies and however it is compressed or encoded."""

from __future__ import annotations

import io
import re
from codecs import getincrementaldecoder
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath
from tempfile import NamedTemporaryFile
from typing import IO, Any, cast

from charset_normalizer import from_bytes
from xopen import xopen

from astray.errors import InputError, LimitError
from astray.readers.ledger import Ledger

HEAD = 1 << 16
BLOCK = 1 << 24
LONGEST_LINE = 1 << 31
_PIECE = 1 << 18
# Opening a file this small costs more than parsing it, so its text is kept from the first look.
_TINY = 1 << 12
COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
_UP_TO_LAST_BREAK = re.compile(rb".*[^\0](?=\0*[\n ,])", re.DOTALL)
# Left to choose among all encodings, charset-normalizer misreads short files.
_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_32",
    "cp1252",
    "cp850",
    "cp866",
    "cp1251",
    "cp932",
    "gb18030",
]


@dataclass(frozen=True)
class Input:
    """A file, a stretch of one (a member of an archive) or bytes in memory. It can be read many times."""

    name: str
    """What messages and the `file` column call it."""
    path: str = ""
    size: int = 0
    """Bytes as stored."""
    offset: int | None = None
    data: bytes | None = field(default=None, repr=False)
    named: bool = True
    """False for a file that was only found in a folder or an archive, and so may be left out."""
    spool: Any = field(default=None, repr=False, compare=False)
    """The temporary file at `path`, which lasts as long as anything refers to it."""

    @classmethod
    def of_bytes(cls, data: bytes, name: str = "input") -> Input:
        """An input held in memory.

        >>> Input.of_bytes("é\\r\\n".encode("utf-16")).text(Ledger())
        'é\\n'
        """
        return cls(name, size=len(data), data=data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Input, (self.name, self.path, self.size, self.offset, self.data, self.named)

    def detached(self) -> Input:
        """The same input for another machine, which cannot see our temporary files."""
        if self.spool is None:
            return self
        with self._stored() as stored:
            return replace(self, path="", offset=None, data=stored.read(), spool=None)

    @property
    def plain_name(self) -> PurePath:
        """The name less a compression suffix, for its `stem` and `suffix`."""
        return PurePath(COMPRESSION_SUFFIX.sub("", self.name))

    def pieces(self, ledger: Ledger) -> Iterator[bytes]:
        """The decompressed bytes, a little at a time. A file that is cut or damaged goes to `ledger.bad`."""
        done = 0
        with self._stored() as stored:
            try:
                with xopen(stored, "rb", threads=0) as stream:
                    while piece := cast(io.BufferedIOBase, stream).read1(_PIECE):
                        done += len(piece)
                        yield piece
            except MemoryError:
                raise
            except EOFError:
                ledger.cut_short(self.name, f"after {done:,} bytes", "the compressed file is cut short")
            except Exception as error:  # Each decompressor has its own, with no common base.
                ledger.bad(self.name, f"after {done:,} bytes", f"the compressed file is damaged ({error})")

    def read(self, ledger: Ledger) -> bytes:
        """All the decompressed bytes."""
        return b"".join(self.pieces(ledger))

    def start(self, size: int = HEAD) -> bytes:
        """The first decompressed bytes, to recognise a format by. Damage is left for the reading to find."""
        if self._tiny is not None:
            return self._tiny[0][:size]
        taken = bytearray()
        for piece in self.pieces(Ledger(skip_bad=True)):
            taken += piece
            if len(taken) >= size:
                break
        return bytes(taken[:size])

    def head(self) -> str:
        """The first text, with `\\n` line ends, to recognise a format by. Its last line may be cut."""
        if self._tiny is not None:
            return self._tiny[1]
        start = self.start()
        return _decoder(start, whole=len(start) < HEAD, errors="replace").decode(start)

    def text(self, ledger: Ledger) -> str:
        """All the text, with `\\n` line ends and no byte-order mark."""
        return b"".join(self.blocks(ledger)).decode()

    def blocks(self, ledger: Ledger, size: int = BLOCK) -> Iterator[bytes]:
        """The text as valid UTF-8 with `\\n` line ends, in blocks of whole lines of about `size` bytes."""
        held: list[bytes] = []
        length, cuts = 0, ledger.cut
        for text in self.decoded(ledger):
            piece = text.encode()
            length += len(piece)
            if length >= size and (cut := piece.rfind(b"\n") + 1):
                yield b"".join([*held, piece[:cut]])
                held, piece = [], piece[cut:]
                length = len(piece)
            elif length > LONGEST_LINE:
                raise LimitError(f"{self.name} has a line longer than the limit of {LONGEST_LINE >> 30} GiB.")
            held.append(piece)
        last = b"".join(held)
        if ledger.cut > cuts:  # The file is cut, and so its last line may be.
            last = last[: last.rfind(b"\n") + 1]
        if last:
            yield last

    @contextmanager
    def plain(self, ledger: Ledger) -> Iterator[Path]:
        """The path of an uncompressed file with this content, for a library that needs one."""
        if self.is_plain_file:
            yield Path(self.path)
            return
        with NamedTemporaryFile(prefix="astray-", suffix=self.plain_name.suffix[:16]) as copy:
            copy.writelines(self.pieces(ledger))
            copy.flush()
            yield Path(copy.name)

    @cached_property
    def is_plain_file(self) -> bool:
        """Whether `path` holds exactly this content, uncompressed."""
        if self.data is not None or self.offset is not None:
            return False
        with self._stored() as stored:
            return stored.read(16) == self.start(16)

    def decoded(self, ledger: Ledger) -> Iterator[str]:
        """The text with `\\n` line ends, a little at a time, cut anywhere."""
        if self._tiny is not None:
            yield self._tiny[1]
            return
        pieces = self.pieces(ledger)
        start, cuts = bytearray(), ledger.cut
        while len(start) < BLOCK and (piece := next(pieces, None)):
            start += piece
        decoder = _decoder(bytes(start), whole=len(start) < BLOCK and ledger.cut == cuts, errors="strict")
        try:
            for at in range(0, len(start), _PIECE):
                yield decoder.decode(bytes(start[at : at + _PIECE]))
            yield from map(decoder.decode, pieces)
            yield decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            ledger.bad(self.name, None, f"the text begins as {error.encoding} and does not go on so")

    @cached_property
    def _tiny(self) -> tuple[bytes, str] | None:
        """The bytes and the text of a tiny file that is whole."""
        if self.size > _TINY:
            return None
        ledger, content = Ledger(skip_bad=True), b""
        for piece in self.pieces(ledger):
            content += piece
            if len(content) > _TINY:
                return None
        with suppress(UnicodeDecodeError):
            text = _decoder(content, whole=True, errors="strict").decode(content, final=True)
            return None if ledger.skipped else (content, text)
        return None

    def _stored(self) -> IO[bytes]:
        if self.data is not None:
            return io.BytesIO(self.data)
        try:
            file = io.FileIO(self.path)
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror}.") from error
        return io.BufferedReader(_Stretch(file, self.offset or 0, self.size))


def _decoder(start: bytes, *, whole: bool, errors: str) -> io.IncrementalNewlineDecoder:
    # A sample that ends inside a character would count against the right encoding.
    sample = None if whole else _UP_TO_LAST_BREAK.match(start)
    end = sample.end() + (b"\0" in start[:4]) * (-sample.end() % 2) if sample else len(start)
    found = from_bytes(
        start[:end],
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=32,
        preemptive_behaviour=False,
        threshold=5,
        language_threshold=1.0,
    ).best()
    encoding = found.encoding if found and found.encoding != "utf_8" else "utf_8_sig"
    return io.IncrementalNewlineDecoder(getincrementaldecoder(encoding)(errors), translate=True)


class _Stretch(io.RawIOBase):
    """Part of a file as a file. It has no name, so xopen goes by the content alone."""

    def __init__(self, file: io.FileIO, offset: int, size: int) -> None:
        file.seek(offset)
        self._file, self._left = file, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(memoryview(buffer)[: self._left]) or 0
        self._left -= count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
