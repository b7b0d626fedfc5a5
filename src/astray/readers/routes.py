"""`read_routes`: route files as a lazy source of batches, cut into parts that workers can read alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import polars as pl

from astray.data.routes import Routes
from astray.errors import InputError
from astray.kernels import THREADS
from astray.readers.input import COMPRESSION_SUFFIX, Input
from astray.readers.inputs import Inputs, Named, find_inputs, with_formats
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.route_formats import FORMATS, reader, recognise
from astray.workers import on_processes

PART_BYTES = (1 << 20, 1 << 26)
# Starting processes costs about as much as parsing this many bytes.
WORTH_PROCESSES = 100 << 20
_USUAL_COMPRESSION = 12


@dataclass(frozen=True)
class Part:
    """Neighbouring files of one format."""

    input_format: str
    inputs: tuple[Input, ...]
    options: ReadOptions

    def batches(self, ledger: Ledger) -> Iterator[Routes]:
        """The routes, counted in the ledger."""
        for batch in reader(self.input_format).read(self.inputs, self.options, ledger):
            if len(batch):
                account(batch, ledger)
                yield batch

    def read(self) -> tuple[list[Routes], Ledger]:
        """All the batches, and their account."""
        ledger = Ledger(self.options.skip_bad)
        return list(self.batches(ledger)), ledger

    def detached(self) -> Part:
        """The same part for another machine."""
        return replace(self, inputs=tuple(item.detached() for item in self.inputs))


class RouteSource:
    """Route files. Each iteration reads them afresh and gives `Routes` batches in input order."""

    def __init__(self, inputs: Inputs, options: ReadOptions) -> None:
        if options.input_format:
            reader(options.input_format)
        self.options = options
        self._found = Ledger(options.skip_bad)
        found = find_inputs(inputs, options, self._found)
        try:
            self._files = with_formats(
                found,
                lambda item: recognise(item, options),
                self._found,
                wanted="routes",
                family=lambda name: FORMATS[name].family,
                weak=("matrix", "sets"),
            )
        except InputError:
            from astray.readers.networks.edges import refuse_edge_lists

            refuse_edge_lists([item for item in found if not recognise(item, options)])
            raise
        self.ledger = self.new_ledger()
        """The account of the latest reading."""

    def new_ledger(self) -> Ledger:
        """An account of the files alone, to which a reading adds."""
        return deepcopy(self._found)

    def parts(self, workers: int = THREADS) -> list[Part]:
        """The files in runs of about equal size, enough of them to keep the workers evenly busy."""
        smallest, largest = PART_BYTES
        size = min(largest, max(smallest, sum(item.size for item, _ in self._files) // (12 * workers)))
        return [
            Part(name, tuple(run), self.options)
            for name, files in groupby(self._files, key=lambda file: file[1])
            for run in _runs([item for item, _ in files], size)
        ]

    @property
    def worth_processes(self) -> bool:
        """Whether reading the parts in other processes would repay their start."""
        slow = [item for item, name in self._files if FORMATS[name].slow]
        size = sum(
            item.size * (_USUAL_COMPRESSION if COMPRESSION_SUFFIX.search(item.name) else 1) for item in slow
        )
        return THREADS > 1 and len(slow) > 1 and size > WORTH_PROCESSES

    def __iter__(self) -> Iterator[Routes]:
        self.ledger = ledger = self.new_ledger()
        # A process hands back a whole part, so only small files go that way.
        if self.worth_processes and max(item.size for item, _ in self._files) < 8 * PART_BYTES[0]:
            for batches, read in on_processes(Part.read, self.parts(workers=1000)):
                ledger.add(read)
                yield from batches
        else:
            for part in self.parts():
                yield from part.batches(ledger)

    def load(self) -> Routes:
        """All the routes, in memory."""
        return Routes.concat(self)

    def __repr__(self) -> str:
        return f"RouteSource({len(self._files):,} files: {', '.join(self._found.formats)})"


def read_routes(inputs: Inputs, *more: Named, **options: Any) -> RouteSource:
    """The routes in files, folders, archives or globs, each format recognised by its content.

    The keywords are those of `ReadOptions`. Nothing is parsed until the source is iterated or loaded.

    >>> read_routes(Input.of_bytes(b"source,hops\\nparis,a b c\\n")).load().frame["hops"].to_list()
    ['a b c']
    """
    return RouteSource([inputs, *more] if more else inputs, ReadOptions.of(**options))  # type: ignore[list-item]


def account(batch: Routes, ledger: Ledger) -> None:
    """Count a batch and its span of time."""
    ledger.records += len(batch)
    ledger.span(*batch.frame.select(start=pl.min("time"), end=pl.max("time")).row(0))


def _runs(inputs: Sequence[Input], size: int) -> Iterator[list[Input]]:
    run: list[Input] = []
    held = 0
    for item in inputs:
        run.append(item)
        held += item.size
        if held >= size:
            yield run
            run, held = [], 0
    if run:
        yield run
