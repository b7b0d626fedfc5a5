"""The links that paths imply, and a count of the routes in force on each."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from astray.arrays import Array, Floats, Ints, Keys
from astray.data.graph import Graph
from astray.data.hops import escape_all, unescape_all
from astray.data.paths import Paths
from astray.data.ragged import spread
from astray.data.snapshot import link_keys
from astray.detect.key_table import KeyTable
from astray.errors import LimitError
from astray.kernels import kernel

MOST_PAIRS = 50_000_000
"""The most links that the routes or sets of one window may imply, repeats included."""

PLAIN = 4.0
"""The surprise, in nats, at which a link's coming or going counts as one change. Half of it is none."""
MOST_SUPPORT = 4.0
EXCUSED = -np.inf
"""The surprise of a holder whose move says nothing about the network, and excuses its links."""

NO_CHANGE = Graph(
    np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0), pl.Series("label", [], pl.String)
)


@kernel
def _pairs(indptr: Ints, nodes: Ints, positions: Ints, ordered: bool, out: Array, most: int) -> int:
    """Count the linked pairs, stopping past `most`, and write those that fit into `out`."""
    count = 0
    for path in range(len(indptr) - 1):
        for i in range(indptr[path], indptr[path + 1]):
            for j in range(i + 1, indptr[path + 1]):
                if ordered and positions[j] > positions[i] + 1:
                    break
                if nodes[i] != nodes[j] and not (ordered and positions[j] == positions[i]):
                    if count < out.shape[1]:
                        out[0, count], out[1, count], out[2, count] = path, nodes[i], nodes[j]
                    count += 1
            if count > most:
                return count
    return count


@dataclass(frozen=True, eq=False)
class PathLinks:
    """The links of each path in turn. The ends are places in `paths.labels`."""

    paths: Paths
    path: Ints
    first: Ints
    second: Ints

    @classmethod
    def of(cls, paths: Paths, *, ordered: bool = True) -> PathLinks:
        """Links between the responders of consecutive hops; if not `ordered`, between all members."""
        walk = paths.indptr, paths.nodes, paths.positions, ordered
        count = _pairs(*walk, np.empty((3, 0), np.int32), MOST_PAIRS)
        if count > MOST_PAIRS:
            raise LimitError(
                f"The routes or sets of one window imply more than {MOST_PAIRS:,} links. "
                "Pass a shorter --window, or leave out the largest sets."
            )
        out = np.empty((3, count), np.int32)
        _pairs(*walk, out, count)
        return cls(paths, *out)

    @cached_property
    def keys(self) -> Keys:
        """The stable key of each link."""
        return link_keys(self.paths.keys[self.first], self.paths.keys[self.second])

    def of_routes(self) -> tuple[Ints, Ints]:
        """For each link of each route: the route, and the link's place here."""
        return spread(np.searchsorted(self.path, np.arange(len(self.paths) + 1)), self.paths.of_route)

    def texts(self, places: Ints) -> list[str]:
        """These links as `hops` strings of their two labels."""
        labels = escape_all(self.paths.labels).to_list()
        ends = zip(self.first[places].tolist(), self.second[places].tolist(), strict=True)
        return [f"{labels[first]} {labels[second]}" for first, second in ends]


@dataclass(eq=False)
class LinksInForce:
    """How many routes hold each link. The topology is the links that at least one holds."""

    table: KeyTable = field(default_factory=lambda: KeyTable.of(holders="i8", shown="?", surprise="f8"))

    def register(self, links: PathLinks) -> None:
        """Learn the labels of links that `hold` may be given before the next `change`."""
        self.table.rows(links.keys, links.texts)

    def hold(self, keys: Keys, amounts: Ints, surprises: Floats) -> None:
        """Add holders to links, or take them away.

        Each has a surprise in nats, or `EXCUSED`. Those that bring a link, or take it away, add up.
        """
        rows = self.table.rows(keys)
        np.add.at(self.table["holders"], rows, amounts)
        moving = self.table["shown"][rows] == (amounts < 0)
        np.add.at(self.table["surprise"], rows[moving], surprises[moving])

    def change(self) -> tuple[Graph, tuple[Keys, Floats]]:
        """The links that came (+1) and went (−1) since the last call, and their `Snapshot.support`."""
        table = self.table
        held = table["holders"] > 0
        rows = np.flatnonzero(held != table["shown"])
        rows = rows[np.argsort(table["key"][rows])]
        surprises = table["surprise"][rows].round(6)
        support = table["key"][rows], np.clip(2 * surprises / PLAIN - 1, 0, MOST_SUPPORT)
        table["shown"][rows] = held[rows]
        table["surprise"].fill(0)
        graph = NO_CHANGE
        if len(rows):
            texts = [table.texts[row] for row in rows.tolist()]
            graph = _signed(texts, support[0], np.where(held[rows], 1.0, -1.0))
        if table.crowded:
            table.keep(held)
        return graph, support


def _signed(texts: list[str], keys: Keys, signs: Floats) -> Graph:
    """The graph of these distinct links, which are in order of key."""
    places: dict[str, int] = {}
    ends = np.array([places.setdefault(end, len(places)) for text in texts for end in text.split(" ")])
    labels = unescape_all(pl.Series("label", list(places), pl.String))
    graph = Graph.from_codes(ends[::2], ends[1::2], None, labels, signed=True)
    links = link_keys(graph.keys[graph.rows()], graph.keys[graph.indices])
    graph.weights[:] = signs[np.searchsorted(keys, links)]
    return graph
