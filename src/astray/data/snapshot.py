"""One step of a series of graphs."""

from dataclasses import dataclass
from datetime import datetime

from astray.data.graph import Graph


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
