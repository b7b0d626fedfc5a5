"""The state folder of a watch: its lock, its checkpoint and `events.jsonl`.

Events reach the disk before the checkpoint that follows them. After a crash the watch goes back to the
checkpoint and finds the same events again, and those already in the file are not written twice.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from astray.detect.event import Event
from astray.errors import InputError
from astray.store.folder import list_written
from astray.store.versioned import StoredFormat

Saved = TypeVar("Saved")

FORMAT = StoredFormat("checkpoint", 1, "Start again in a new --state folder.")
EVENTS, CHECKPOINT, BASELINE, LOCK = "events.jsonl", "checkpoint", "baseline", "lock"


class _Line(msgspec.Struct, frozen=True):
    id: str
    status: str


@dataclass(frozen=True)
class _Position:
    """How long `events.jsonl` was at the checkpoint, and the lines that the watch had yet to reach again."""

    size: int
    ahead: list[_Line]


class StateFolder:
    """An open, locked state folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._ahead: set[_Line] = set()

    def restore(self, kind: type[Saved]) -> Saved | None:
        """The last checkpoint, if there is one."""
        path, position, saved = self.folder / CHECKPOINT, _Position(0, []), None
        if path.exists():
            position, saved = FORMAT.load(path, tuple[_Position, kind])  # type: ignore[valid-type]
        with self._writing(), (self.folder / EVENTS).open("a+b") as log:
            log.seek(min(position.size, log.tell()))
            start, later = log.tell(), log.read()
            whole = later[: later.rfind(b"\n") + 1]
            log.truncate(start + len(whole))
        try:
            self._ahead = {*position.ahead, *msgspec.json.Decoder(_Line).decode_lines(whole)}
        except msgspec.MsgspecError as error:
            raise InputError(f"{self.folder / EVENTS} has been edited ({error}). Move it away.") from error
        return saved

    def record(self, events: list[Event]) -> list[Event]:
        """Put these in `events.jsonl`, and give those that were not there."""
        lines = [_Line(event.id, event.status or "") for event in events]
        new = [event for event, line in zip(events, lines, strict=True) if line not in self._ahead]
        self._ahead.difference_update(lines)
        if new:
            with self._writing(), (self.folder / EVENTS).open("ab") as log:
                log.write(msgspec.json.Encoder().encode_lines(new))
                log.flush()
                os.fsync(log.fileno())
        return new

    def save(self, state: object) -> None:
        """Replace the checkpoint, atomically."""
        log = self.folder / EVENTS
        position = _Position(log.stat().st_size if log.exists() else 0, list(self._ahead))
        FORMAT.save((position, state), self.folder / CHECKPOINT)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write {self.folder / EVENTS}: {error.strerror}. The last checkpoint stands."
            ) from error


@contextmanager
def open_state(folder: Path) -> Iterator[StateFolder]:
    """The state folder, for this process alone."""
    lock = FileLock(folder / LOCK, blocking=False, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another watch is using {folder}. Stop it, or choose another --state.") from error
    except OSError as error:
        raise InputError(f"Cannot keep the state in {folder}: {error.strerror}.") from error
    try:
        for left in folder.glob(".astray-*/"):  # What a crash left half written.
            shutil.rmtree(left, ignore_errors=True)
        list_written(folder, {EVENTS, CHECKPOINT, BASELINE, LOCK})
        yield StateFolder(folder)
    finally:
        lock.release()
