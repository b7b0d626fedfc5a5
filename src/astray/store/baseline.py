"""A baseline: what is usual, as counts. It can be saved, and merged with others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from astray.detect.detector import detector
from astray.readers.ledger import Ledger
from astray.store import codec
from astray.store.folder import Place
from astray.store.versioned import StoredFormat

FORMAT = StoredFormat("baseline", 1, "Make it again with astray learn.")


@dataclass(frozen=True)
class Provenance:
    """What a baseline was learnt from, and how. Routes must be read the same way to be judged by it."""

    detector: str
    bgp: bool
    ledger: Ledger
    by: str = "router"
    routers: tuple[str, ...] = ()
    window: float | None = None
    """The seconds of the default window of its routes."""


@dataclass(frozen=True, repr=False)
class Baseline:
    """The result of `astray.learn`, for the `baseline` of `scan` and `watch`."""

    provenance: Provenance
    counts: Any

    @cached_property
    def model(self) -> Any:
        """The detector's calibrated model. It follows from the counts alone, and so is not stored."""
        return detector(self.provenance.detector).fit(self.counts)

    def save(self, path: Place) -> None:
        """Write the baseline to one file, atomically."""
        ledger = self.provenance.ledger
        stored = replace(self.provenance, ledger=replace(ledger, paths=[]))
        FORMAT.save((stored, codec.encode(self.counts)), path, ledger.paths)

    def __repr__(self) -> str:
        return f"Baseline({self.provenance.ledger.records:,} routes, detector {self.provenance.detector})"


def load_baseline(path: Place) -> Baseline:
    """The baseline that `astray learn` or `Baseline.save` wrote."""
    provenance, counts = FORMAT.load(path, tuple[Provenance, bytes])
    return Baseline(provenance, FORMAT.decode(counts, detector(provenance.detector).Counts, path))
