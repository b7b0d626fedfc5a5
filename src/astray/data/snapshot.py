"""One step of a series of graphs."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from astray.arrays import Keys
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
    excused: Keys | None = None
    """The `link_keys` of links that came or went only because other things were measured. Never scored."""


def link_keys(first: Keys, second: Keys) -> Keys:
    """The key of each undirected link, from the keys of its two ends' labels."""
    return join_keys(np.minimum(first, second), np.maximum(first, second))
