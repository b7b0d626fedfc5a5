"""The watch's time, which is the latest that its records have shown, and the window that is open."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import polars as pl

from astray.data.routes import TIME
from astray.data.windows import window_starts

# After a longer silence, the empty windows beyond these are not walked through.
MOST_EMPTY_WINDOWS = 1000


@dataclass
class Clock:
    window: timedelta
    now: datetime | None = None
    late: int = 0
    """The records that came after their window had closed."""
    start: datetime | None = None
    rows: list[pl.DataFrame] = field(default_factory=list)
    """What the open window holds so far."""

    def stamp(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The records, each late or undated one moved up to the latest time before it."""
        times = pl.concat([pl.Series("time", [self.now], TIME), frame["time"]]).cum_max().forward_fill()[1:]
        self.late += int((frame["time"] < self._starts(times)).sum())
        self.now = times[-1]
        return frame.with_columns(times)

    def stretches(self, frame: pl.DataFrame) -> Iterator[tuple[datetime | None, int, int]]:
        """The start of each window that stamped records fall in, with their offset and number."""
        at = 0
        for count, start in self._starts(frame["time"]).rle().struct.unnest().iter_rows():
            yield start, at, count
            at += count

    def turn(self, start: datetime) -> Iterator[tuple[datetime, pl.DataFrame]]:
        """Open the window at `start`, and give those that close, each with its rows."""
        due, self.start = self.start, start
        if due is None or due == start:
            return
        rows, self.rows = pl.concat(self.rows, how="diagonal", rechunk=True), []
        yield due, rows
        for before in range(min(MOST_EMPTY_WINDOWS, (start - due) // self.window - 1), 0, -1):
            yield start - before * self.window, rows.clear()

    def hold(self, rows: pl.DataFrame) -> None:
        """Add to the open window."""
        self.rows.append(rows)
        if len(self.rows) > 64:
            self.rows = [pl.concat(self.rows, how="diagonal", rechunk=True)]

    def _starts(self, times: pl.Series) -> pl.Series:
        starts = window_starts(times.to_physical().fill_null(0).to_numpy(), self.window)
        return pl.Series("window", starts).cast(TIME).set(times.is_null(), None)
