"""Where batches wait between the passes of a scan: in memory while they are few, else on disk."""

from __future__ import annotations

import shutil
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from uuid import uuid4

import polars as pl

from astray.data.frames import detached
from astray.data.routes import Routes
from astray.errors import InputError
from astray.store.folder import Place

IN_MEMORY = 250 << 20
ROWS_AT_ONCE = 1_000_000
_VIEW_BYTES = 16


@dataclass(frozen=True)
class Kept:
    """A table in memory or in a file."""

    rows: int
    held: Routes | pl.DataFrame | Path

    def frame(self) -> pl.DataFrame:
        """The table."""
        if isinstance(self.held, Path):
            return self.lazy().collect()
        return self.held.frame if isinstance(self.held, Routes) else self.held

    def routes(self) -> Routes:
        """The table as routes. Those held in memory keep their split paths."""
        return self.held if isinstance(self.held, Routes) else Routes(self.frame())

    def lazy(self) -> pl.LazyFrame:
        """The table, to read a part of."""
        if not isinstance(self.held, Path):
            return self.frame().lazy()
        return (pl.scan_parquet if self.held.suffix == ".parquet" else pl.scan_ipc)(self.held, glob=False)


@dataclass
class Scratch:
    """A temporary folder that goes with the object that made it. Copies in other processes write to it."""

    folder: Path
    room: int = 0
    """The bytes that may still be held in memory."""

    @classmethod
    def new(cls, parent: Place | None = None) -> Scratch:
        """A new one inside `parent`, by default the system's temporary folder."""
        if parent is not None:
            Path(parent).mkdir(parents=True, exist_ok=True)
        scratch = cls(Path(mkdtemp(prefix=".astray-", dir=parent)).absolute(), IN_MEMORY)
        weakref.finalize(scratch, shutil.rmtree, scratch.folder, ignore_errors=True)
        return scratch

    def __reduce__(self) -> tuple[Any, ...]:
        return Scratch, (self.folder,)

    def keep(self, table: Routes | pl.DataFrame, *, parquet: bool = False) -> Kept:
        """Put a table by."""
        frame = table.frame if isinstance(table, Routes) else table
        size = _size(frame)
        if not parquet and (size < self.room or frame.is_empty()):
            self.room -= size
            return Kept(frame.height, table)
        path = self.new_path(".parquet" if parquet else ".arrow")
        try:
            frame.write_parquet(path) if parquet else frame.write_ipc(path, compression="lz4")
        except (OSError, pl.exceptions.ComputeError) as error:
            raise InputError(
                f"Cannot write in {self.folder}: {error}. Name another --scratch folder."
            ) from error
        return Kept(frame.height, path)

    def discard(self, kept: Kept) -> None:
        """Free the room that a table takes."""
        if isinstance(kept.held, Path):
            kept.held.unlink(missing_ok=True)
        else:
            self.room += _size(kept.frame())

    def new_path(self, suffix: str) -> Path:
        """A name that no other task has, a rerun of the same task included."""
        return self.folder / f"{uuid4().hex}{suffix}"


def _size(frame: pl.DataFrame) -> int:
    """Polars' own estimate leaves out the views of strings."""
    return int(frame.estimated_size()) + _VIEW_BYTES * frame.height * frame.dtypes.count(pl.String())


@dataclass(frozen=True)
class Sorted:
    """A kept table in order of one column, with the number of rows at each value."""

    kept: Kept
    sizes: pl.DataFrame

    @classmethod
    def keep(cls, frame: pl.DataFrame, key: str, scratch: Scratch) -> Sorted:
        """Put a table by, for `regroup`. Rows with one value stay in their order."""
        frame = frame if frame[key].is_sorted() else frame.sort(key, maintain_order=True)
        kept = scratch.keep(frame)
        if isinstance(kept.held, pl.DataFrame):
            kept = Kept(kept.rows, detached(frame))
        return cls(kept, frame[key].rle().struct.unnest())


def regroup(tables: Sequence[Sorted], key: str) -> Iterator[pl.DataFrame]:
    """The rows of all the tables in order of `key`, a bounded number at a time and no value split."""
    tables = [table for table in tables if table.kept.rows]
    if not tables:
        return
    sizes = pl.concat(table.sizes.with_columns(table=number) for number, table in enumerate(tables))
    rows = pl.col("len").cast(pl.Int64)
    totals = sizes.group_by("value").agg(rows.sum()).sort("value")
    rounds = totals.select("value", round=(rows.cum_sum() - rows) // ROWS_AT_ONCE)
    slices = (
        sizes.with_columns(offset=(rows.cum_sum() - rows).over("table"))
        .join(rounds, on="value", nulls_equal=True)
        .group_by("round", "table")
        .agg(pl.min("offset"), rows.sum())
        .sort("round", "table")
    )
    for pieces in slices.partition_by("round"):
        frame = pl.concat(
            tables[n].kept.lazy().slice(at, count) for _, n, at, count in pieces.rows()
        ).collect()
        yield frame if frame[key].is_sorted() else frame.sort(key, maintain_order=True)
