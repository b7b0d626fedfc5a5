"""Which file a watch has read how far, through renaming, truncation and compression."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

from astray.readers.input import Input
from astray.readers.inputs import files_under, included, natural

MARKED = 4096
# A file of a folder that has not grown for so many seconds is finished, even if its end is cut.
GIVE_UP = 600
MOST_GONE = 64
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".swp", "~")


@dataclass
class Cursor:
    """How far one file has been read."""

    inode: int = 0
    mark: tuple[int, int] = (0, 0)
    """The length and checksum of its first content, by which it is known under another name."""
    size: int = 0
    """Its size when it was last read to the end."""
    modified: float = 0
    rows: int = 0
    """The records taken from it."""
    input_format: str = ""
    offset: int = 0
    """For a file that is read by lines: the bytes, the lines and the records that lie behind."""
    lines: int = 0
    passed: int = 0
    opening: bytes = b""
    """Its first lines, which show how to read the later ones."""
    skipped: int = 0


@dataclass(frozen=True)
class Growing:
    """A file as it is at this moment."""

    item: Input
    status: os.stat_result
    cursor: Cursor
    final: bool
    """Whether no more will come, so that a cut end is damage."""

    def note(self, length: int = MARKED) -> None:
        """Let the cursor know this file again by the first `length` bytes, which have been read."""
        self.cursor.modified = self.status.st_mtime
        if self.cursor.mark[0] < min(length, MARKED):
            start = self.item.start(min(length, MARKED))
            self.cursor.mark = (len(start), crc32(start))


class Files:
    """A file with its rotated copies, or the files of a folder."""

    def __init__(self, path: Path, include: tuple[str, ...], cursors: list[Cursor]) -> None:
        self._path, self._include, self._cursors = path, include, cursors
        self._checked: dict[int, tuple[int, int, Cursor]] = {}

    def poll(self) -> Iterator[Growing]:
        """The files with something unread: those already begun, then new ones in natural order."""
        single = not self._path.is_dir()
        found = dict(_statuses(self._rotations() if single else self._contents()))
        held = self._match(found)
        order = {id(cursor): number for number, cursor in enumerate(self._cursors)}
        new = sorted(found.keys() - held.keys(), key=lambda name: _turn(name, found))
        if single:  # Only copies that were rotated out since we last looked, the oldest first.
            since = max((cursor.modified for cursor in self._cursors if cursor.mark[0]), default=float("inf"))
            new = [name for name in new if name == str(self._path) or self._missed(name, found[name], since)]
            new.sort(key=lambda name: (name == str(self._path), found[name].st_mtime))
        for name in [*sorted(held, key=lambda name: order[id(held[name])]), *new]:
            status, cursor = found[name], held.get(name) or Cursor(found[name].st_ino)
            if name not in held:
                self._cursors.append(cursor)
            if cursor.size != status.st_size:
                final = name != str(self._path) and time.time() - status.st_mtime > GIVE_UP
                yield Growing(_input(name, status), status, cursor, final)

    def _match(self, found: dict[str, os.stat_result]) -> dict[str, Cursor]:
        """Each file's cursor: by inode if it still begins as it did, else by its beginning alone."""
        by_inode, held = {cursor.inode: cursor for cursor in self._cursors}, {}
        checked, self._checked = self._checked, {}
        for name, status in found.items():
            if cursor := by_inode.get(status.st_ino):
                seen = (status.st_size, status.st_mtime_ns, cursor)
                untouched = (status.st_size, status.st_mtime) == (cursor.size, cursor.modified)
                if untouched or checked.get(status.st_ino) == seen or _continues(name, status, cursor):
                    held[name], self._checked[status.st_ino] = by_inode.pop(status.st_ino), seen
        taken = {id(cursor) for cursor in held.values()}
        gone = [cursor for cursor in self._cursors if id(cursor) not in taken and cursor.mark[0]][-MOST_GONE:]
        for name, status in found.items() if gone else ():
            if name not in held or not held[name].mark[0]:
                start = _input(name, status).start(MARKED)
                if same := next((c for c in gone if crc32(start[: c.mark[0]]) == c.mark[1]), None):
                    gone.remove(same)
                    same.inode, held[name] = status.st_ino, same
        for cursor in gone:
            cursor.inode = 0
        kept = {id(cursor) for cursor in (*held.values(), *gone)}
        self._cursors[:] = [cursor for cursor in self._cursors if id(cursor) in kept]
        return held

    def _contents(self) -> Iterator[str]:
        for name in files_under(str(self._path)):
            if not name.endswith(_UNFINISHED) and included(name, self._include):
                yield name

    def _rotations(self) -> Iterator[str]:
        inodes = {cursor.inode for cursor in self._cursors}
        yield str(self._path)
        with os.scandir(self._path.parent) as entries:
            for entry in entries:
                if entry.name != self._path.name and (entry.inode() in inodes or self._numbered(entry.name)):
                    yield str(self._path.parent / entry.name)

    def _numbered(self, name: str) -> bool:
        return bool(re.fullmatch(re.escape(self._path.name) + r"[._-][\d_T-]+(\.\w+)?", Path(name).name))

    def _missed(self, name: str, status: os.stat_result, since: float) -> bool:
        """A copy whose original is still here has the same start, and is not new."""
        if not self._numbered(name) or status.st_mtime <= since:
            return False
        start = _input(name, status).start(MARKED)
        return not any(c.mark[0] and crc32(start[: c.mark[0]]) == c.mark[1] for c in self._cursors)


def _turn(name: str, found: Container[str]) -> tuple[Any, int]:
    """Natural order, but `log.2` and `log.1` come before `log`."""
    rotated = re.fullmatch(r"(.+)\.(\d{1,3})(\.\w+)?", name)
    return (natural(rotated[1]), -int(rotated[2])) if rotated and rotated[1] in found else (natural(name), 1)


def _statuses(names: Iterator[str]) -> Iterator[tuple[str, os.stat_result]]:
    for name in names:
        try:
            yield name, Path(name).stat()
        except FileNotFoundError:  # It is being rotated.
            continue


def _input(name: str, status: os.stat_result) -> Input:
    return Input(os.fsencode(name).decode(errors="replace"), name, status.st_size)


def _continues(name: str, status: os.stat_result, cursor: Cursor) -> bool:
    length, checksum = cursor.mark
    return status.st_size >= cursor.offset and crc32(_input(name, status).start(length)[:length]) == checksum
