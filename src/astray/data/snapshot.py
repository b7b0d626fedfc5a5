"""One step of a series of graphs."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from astray.arrays import Floats, Keys
from astray.data.graph import Graph
from astray.data.keys import join_keys


@dataclass(frozen=True)
class Snapshot:
    """A graph with its place in time, where that is known."""

    name: str
    """The file's stem, or the window's start in ISO 8601 UTC."""
    graph: Graph
    start: datetime | None = None
    end: datetime | None = None
    partial: bool = False
    """True for a window at either end that the input covers only in part. It is never flagged."""
    change: bool = False
    """True where `graph` holds the net change of each weight since the step before, not the whole graph."""
    support: tuple[Keys, Floats] | None = None
    """Where links are inferred from measurements: the sorted `link_keys` of all that came or went, and what
    each counts for. That is 0 if it only shows what was measured, 1 for a plain link, more if many saw it."""


def link_keys(first: Keys, second: Keys) -> Keys:
    """The key of each undirected link, from the keys of its two ends' labels."""
    return join_keys(np.minimum(first, second), np.maximum(first, second))
