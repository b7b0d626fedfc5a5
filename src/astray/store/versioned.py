"""The envelope of every stored file: a line with its sort, version and checksum, then MessagePack."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import msgspec
import polars as pl

from astray.errors import InputError
from astray.store import codec
from astray.store.folder import Place, new_file

Value = TypeVar("Value")


@dataclass(frozen=True)
class StoredFormat:
    """A sort of stored file, at the version that this release writes."""

    sort: str
    version: int
    remedy: str
    """What to do about a damaged file."""

    @property
    def magic(self) -> bytes:
        """How every file of this sort begins."""
        return f"astray {self.sort} ".encode()

    def holds(self, path: Place) -> bool:
        """Whether this is a file of this sort, whole or not."""
        path = Path(path).expanduser()
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(self.magic)) == self.magic

    def save(self, value: Any, path: Place, inputs: Iterable[str] = ()) -> None:
        """Write the file, atomically."""
        body = codec.encode(value)
        with new_file(path, inputs) as fresh, fresh.open("wb") as file:
            file.writelines([self.magic, b"%d %08x\n" % (self.version, crc32(body)), body])

    def load(self, path: Place, kind: type[Value]) -> Value:
        """What the file holds, or an error that says why it cannot be had."""
        try:
            heading, _, body = Path(path).expanduser().read_bytes().partition(b"\n")
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
        if not heading.startswith(self.magic):
            raise InputError(f"{path} is not an astray {self.sort}, or its start is damaged. {self.remedy}")
        version, _, checksum = heading.removeprefix(self.magic)[:32].partition(b" ")
        if version.isdigit() and int(version) > self.version:
            raise InputError(
                f"{path} is a {self.sort} of version {int(version)}, from a newer astray. "
                f"This one reads version {self.version}: upgrade it."
            )
        if version != b"%d" % self.version or checksum != b"%08x" % crc32(body):
            raise InputError(f"{path} is damaged or cut short: its checksum is wrong. {self.remedy}")
        return self.decode(body, kind, path)

    def decode(self, body: bytes, kind: type[Value], path: Place) -> Value:
        """A part of the file, whose type another part has named."""
        try:
            return codec.decode(body, kind)
        except (msgspec.MsgspecError, pl.exceptions.PolarsError, EOFError) as error:
            raise InputError(f"{path} is damaged: {error}. {self.remedy}") from error
