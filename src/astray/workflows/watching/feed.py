"""New records, a chunk at a time, from growing files or from standard input."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from queue import Empty, Queue
from threading import Thread

import polars as pl

from astray.errors import InputError
from astray.progress import warn
from astray.readers.input import HEAD, Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.workflows.scratch import Scratch
from astray.workflows.watching.files import Cursor, Files, Growing
from astray.workflows.watching.records import TABLES, by_line, format_of, parse

CHUNK = 1 << 24
LONGEST_LINE = 1 << 28
OPENING_LINES = 60
LONGEST_OPENING = 1 << 18
POLL_SECONDS = 0.2
_LINE_NUMBER = re.compile(r"(?<=, line )\d+")
Chunk = tuple[str, pl.DataFrame]
"""A format, and records read in it."""


class Feed:
    """A cursor has moved past a chunk by the time it is yielded, so state is saved only between chunks."""

    def __init__(self, options: ReadOptions, ledger: Ledger) -> None:
        self._options, self._ledger = replace(options, skip_bad=True), ledger
        self.ended = False

    def poll(self) -> Iterator[Chunk]:
        """Whatever has come since the last call."""
        raise NotImplementedError

    def _lines(self, name: str, data: bytes, cursor: Cursor) -> Iterator[Chunk]:
        """The records of whole lines that follow the cursor."""
        ledger, known = Ledger(skip_bad=True), Ledger(skip_bad=True)
        try:
            before = self._parse(name, cursor.opening, cursor, known) if cursor.passed else pl.DataFrame()
            frame = self._parse(name, cursor.opening + data, cursor, ledger)[len(before) :]
        except InputError as error:
            if not cursor.passed:
                raise
            middle = data.rfind(b"\n", 0, len(data) // 2) + 1 or data.find(b"\n") + 1
            if 0 < middle < len(data):  # Halve the chunk until the line to blame stands alone.
                yield from self._lines(name, data[:middle], cursor)
                yield from self._lines(name, data[middle:], cursor)
                return
            frame, known, ledger = pl.DataFrame(), Ledger(), Ledger(skip_bad=True)
            ledger.bad(name, f"line {cursor.opening.count(10) + 1}", str(error).rstrip("."))
        self._report(ledger, known.skipped if cursor.passed else 0, cursor.lines - cursor.opening.count(10))
        if cursor.offset == len(cursor.opening):
            wanted = max(0, (OPENING_LINES if cursor.input_format in TABLES else 2) - cursor.lines)
            cursor.opening += b"".join(
                line + b"\n" for line in data[:LONGEST_OPENING].split(b"\n", wanted)[:-1]
            )
        fresh = frame[max(0, cursor.rows - cursor.passed) :]
        cursor.offset, cursor.lines = cursor.offset + len(data), cursor.lines + data.count(10)
        cursor.passed += len(frame)
        cursor.rows += len(fresh)
        yield cursor.input_format, fresh

    def _whole(self, item: Input, cursor: Cursor, *, final: bool) -> Iterator[Chunk]:
        """The records of a file that can only be read from its start, once it is whole."""
        ledger, scratch, at = Ledger(skip_bad=True), Scratch.new(), 0
        kept = [scratch.keep(frame) for frame in parse(item, cursor.input_format, self._options, ledger)]
        if ledger.cut and not final:
            raise Unfinished
        self._report(ledger, cursor.skipped, 0)
        cursor.skipped = ledger.skipped
        for table in kept:
            fresh, at = table.frame()[max(0, cursor.rows - at) :], at + table.rows
            cursor.rows += len(fresh)
            yield cursor.input_format, fresh

    def _parse(self, name: str, data: bytes, cursor: Cursor, ledger: Ledger) -> pl.DataFrame:
        frames = (
            list(parse(Input.of_bytes(data, name), cursor.input_format, self._options, ledger))
            if data
            else []
        )
        return pl.concat(frames) if frames else pl.DataFrame()

    def _report(self, ledger: Ledger, known: int, shift: int) -> None:
        """Count and tell what was wrong in a reading, less the `known` first faults."""
        examples = [
            _LINE_NUMBER.sub(lambda n: str(int(n[0]) + shift), e, 1) for e in ledger.skipped_examples[known:]
        ]
        count = max(0, ledger.skipped - known)
        self._ledger.add(Ledger(skipped=count, skipped_examples=examples, passed_over=ledger.passed_over))
        for example in examples:
            warn(f"Skipped: {example}")
        if count > len(examples):
            warn(f"Skipped: {count - len(examples):,} more damaged records.")


class Unfinished(Exception):
    """The file is still being written."""


class FileFeed(Feed):
    """A growing file, or a folder that gains files."""

    def __init__(self, path: Path, cursors: list[Cursor], options: ReadOptions, ledger: Ledger) -> None:
        super().__init__(options, ledger)
        self._files, self._single = Files(path, options.include, cursors), not path.is_dir()
        self._tried: dict[str, tuple[int, int, bool]] = {}

    def poll(self) -> Iterator[Chunk]:
        tried, self._tried = self._tried, {}
        for file in self._files.poll():
            attempt = (file.status.st_size, file.status.st_mtime_ns, file.final)
            try:
                if tried.get(file.item.name) == attempt:
                    raise Unfinished
                yield from self._read(file)
                file.cursor.size = file.item.size
            except Unfinished:
                self._tried[file.item.name] = attempt
                continue
            except (InputError, FileNotFoundError) as error:
                if not Path(file.item.path).exists():  # It was moved as we read: the next poll finds it.
                    continue
                if self._single:
                    raise
                self._leave_out(file, str(error))
            yield file.cursor.input_format, pl.DataFrame()  # That the file is done is worth saving.

    def _read(self, file: Growing) -> Iterator[Chunk]:
        item, cursor = file.item, file.cursor
        if not cursor.rows:
            cursor.input_format = self._recognise(file)
        if item.is_plain_file and by_line(item.start(), cursor.input_format):
            yield from self._by_line(file)
        else:
            cursor.offset = cursor.lines = cursor.passed = 0
            cursor.opening = b""
            for chunk in self._whole(item, cursor, final=file.final):
                file.note()
                yield chunk

    def _recognise(self, file: Growing) -> str:
        item = file.item
        start = item.start()
        whole_lines = (
            item.is_plain_file and len(start) < HEAD and b"\0" not in start and start.rfind(b"\n") + 1
        )
        name = format_of(
            Input.of_bytes(start[:whole_lines], item.name) if whole_lines else item, self._options
        )
        if name:
            return name
        if file.final or len(start) >= HEAD or start.count(b"\n") > OPENING_LINES // 2:
            raise InputError(f"{item.name} holds no routes or timestamped edges in a known format.")
        raise Unfinished

    def _by_line(self, file: Growing) -> Iterator[Chunk]:
        item, cursor = file.item, file.cursor
        with Path(item.path).open("rb") as stream:
            if os.fstat(stream.fileno()).st_ino != file.status.st_ino:
                raise Unfinished
            while cursor.offset < item.size:
                stream.seek(cursor.offset)
                data = stream.read(min(CHUNK, item.size - cursor.offset))
                data += b"" if data.endswith(b"\n") else stream.readline(LONGEST_LINE)
                if not file.final and len(data) < LONGEST_LINE:
                    data = data[: data.rfind(b"\n") + 1]
                if not data:
                    raise Unfinished
                for chunk in self._lines(item.name, data, cursor):
                    file.note(cursor.offset)
                    yield chunk

    def _leave_out(self, file: Growing, why: str) -> None:
        file.cursor.size = file.item.size
        self._ledger.leave_out(file.item.name)
        warn(f"Left out: {why}")


class PipeFeed(Feed):
    """Standard input. Line formats are read as they come, and any other when the input ends."""

    NAME = "standard input"

    def __init__(self, options: ReadOptions, ledger: Ledger) -> None:
        super().__init__(options, ledger)
        self._pieces: Queue[bytes] = Queue(CHUNK // HEAD)
        self._held, self._cursor = bytearray(), Cursor()
        Thread(target=self._listen, args=(sys.stdin.fileno(),), daemon=True).start()

    def poll(self) -> Iterator[Chunk]:
        self._gather()
        cursor, held = self._cursor, self._held
        end = len(held) if self.ended else held.rfind(b"\n") + 1
        if not cursor.rows:
            sample = Input.of_bytes(
                bytes(held[:end] if not cursor.offset else cursor.opening + held[:end]), self.NAME
            )
            cursor.input_format = format_of(sample, self._options) or cursor.input_format
        if cursor.offset or (cursor.input_format and by_line(bytes(held[:HEAD]), cursor.input_format)):
            if end:
                data, self._held = bytes(held[:end]), held[end:]
                yield from self._lines(self.NAME, data, cursor)
        elif self.ended and cursor.input_format:
            yield from self._whole(Input.of_bytes(bytes(held), self.NAME), cursor, final=True)
        elif held.strip() and not cursor.input_format and (self.ended or len(held) > CHUNK):
            raise InputError("Standard input holds no routes or timestamped edges in a known format.")

    def _gather(self) -> None:
        goal, wait = len(self._held) + CHUNK, POLL_SECONDS
        while len(self._held) < goal and not self.ended:
            try:
                piece = self._pieces.get(timeout=wait)
            except Empty:
                return
            self._held += piece
            self.ended, wait = not piece, 0.001

    def _listen(self, descriptor: int) -> None:
        while piece := os.read(descriptor, HEAD):
            self._pieces.put(piece)
        self._pieces.put(b"")
