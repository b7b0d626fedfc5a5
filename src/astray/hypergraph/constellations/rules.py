"""Rules that predict a router: a few others that are present or absent, found by beam search.

After each rule the routes that it covers are set aside, so the next one explains other routes.
"""

import math
from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats, Ints, Mask
from astray.hypergraph.constellations.exact import fisher
from astray.hypergraph.constellations.ranking import log_loss
from astray.hypergraph.constellations.table import Table

Terms = tuple[tuple[int, bool], ...]
"""Columns, each with whether it is present."""

_BEAM, _BALANCED = 6, 12


@dataclass(frozen=True)
class Rule:
    terms: Terms
    covered: tuple[float, float]
    """The routes that meet the terms: all of them, and those held out."""
    hits: tuple[float, float]
    """Those among them that cross the router."""


def find_rules(
    table: Table, target: Mask, banned: list[int], hints: list[int], alpha: float, most: int, most_terms: int
) -> list[Rule]:
    """Rules for the sets in `target`, learnt on the training routes, without the `banned` columns.

    `hints` are columns to start from although they may tell nothing alone, as in an exclusive-or.
    """
    training = table.counts - table.held
    rules: list[Rule] = []
    search = _Search(table, target, training.copy(), math.log(alpha / (2 * len(table.supports) * most_terms)))
    search.allowed[banned] = False
    starts = [*dict.fromkeys([*hints[:_BALANCED], *table.balanced(_BALANCED).tolist()])]
    while len(rules) < most and (terms := search.best(starts, most_terms)):
        rows = search.cover(terms)
        hits = rows & target
        if training[hits].sum() * training.sum() > training[rows].sum() * training[target].sum():
            covered, found = ((table.counts[at].sum(), table.held[at].sum()) for at in (rows, hits))
            rules.append(Rule(terms, covered, found))
        if len(terms) == 1 and (rows == target).all():  # A twin would leave nothing for other rules.
            search.allowed[terms[0][0]] = False
        else:
            search.weights[rows] = 0
    return rules


class _Search:
    def __init__(self, table: Table, target: Mask, weights: Floats, level: float) -> None:
        self.table, self.target, self.weights, self.level = table, target, weights, level
        self.allowed = np.ones(len(table.supports), np.bool_)

    def cover(self, terms: Terms) -> Mask:
        """The sets that meet these terms."""
        rows = np.ones(len(self.target), np.bool_)
        for column, present in terms:
            rows &= self.table.has(column) == present
        return rows

    def best(self, starts: list[int], most_terms: int) -> Terms:
        """The terms that gain most on the routes that are left, each of them needed. Empty if none do."""
        beam: list[Terms] = [()]
        best: tuple[float, Terms] = (0.0, ())
        for length in range(1, most_terms + 1):
            grown = {longer: gain for terms in beam for gain, longer in self._extensions(terms)}
            # Of equals, the first is best: present before absent, and a common router before a rare one.
            beam = sorted(grown, key=lambda terms: -round(grown[terms], 6))[:_BEAM]
            for terms in beam:
                if grown[terms] > best[0] + 1e-6 and self._needs_each(terms) and self._tells(terms):
                    best = grown[terms], terms
            if length == 1:
                free = [
                    ((column, side),) for column in starts if self.allowed[column] for side in (True, False)
                ]
                beam = [*dict.fromkeys(beam + free)]
            elif length < most_terms:  # Two routers of a parity of four tell nothing either.
                few = [column for column in starts[:4] if self.allowed[column]]
                sides = [(a, b) for a in (True, False) for b in (True, False)]
                beam += [((i, a), (j, b)) for i in few for j in few if i < j for a, b in sides]
        return best[1]

    def _totals(self, rows: Mask) -> tuple[float, float]:
        weights = self.weights * rows
        return float((weights * self.target).sum()), float(weights.sum())

    def _extensions(self, terms: Terms) -> list[tuple[float, Terms]]:
        """The best few ways to add one term that raises the precision."""
        rows = np.flatnonzero(self.cover(terms) & (self.weights > 0))
        weights = np.array([self.weights[rows] * self.target[rows], self.weights[rows]])
        ones, size = weights.sum(axis=1)
        if not 0 < ones < size:
            return []
        present = weights @ self.table.matrix[rows]
        hits, covered = np.hstack([present, [[ones], [size]] - present])
        useful = np.flatnonzero((hits * size > ones * covered) & np.tile(self.allowed, 2))
        gains = self._gains(hits[useful], covered[useful])
        order: Ints = np.argsort(-gains.round(6), kind="stable")[:_BEAM]
        width = len(self.allowed)
        return [
            (gains[i], tuple(sorted({*terms, (int(useful[i] % width), bool(useful[i] < width))})))
            for i in order
        ]

    def _gains(self, hits: Floats, covered: Floats) -> Floats:
        """The fall in the target's log-loss, in nats; negative for terms that make it less likely."""
        ones, size = np.array(self._totals(np.ones_like(self.target)))[:, None]
        inside = log_loss(hits, covered, hits / covered)
        outside = log_loss(ones - hits, size - covered, (ones - hits) / (size - covered))
        gains: Floats = (log_loss(ones, size, ones / size) - inside - outside) * np.sign(
            hits * size - ones * covered
        )
        return gains

    def _tells(self, terms: Terms) -> bool:
        """Absences alone cover nearly all sparse routes. They must double the chance or halve the misses."""
        hits, covered = self._totals(self.cover(terms))
        usual = self.table.counts[self.target].sum() / self.table.size
        return any(present for _, present in terms) or hits >= covered * min(2 * usual, (1 + usual) / 2)

    def _needs_each(self, terms: Terms) -> bool:
        """Whether every term raises the precision significantly, among the routes that meet the others."""
        hits, covered = self._totals(self.cover(terms))
        ones, sizes = np.array(
            [self._totals(self.cover(terms[:i] + terms[i + 1 :])) for i in range(len(terms))]
        ).T
        log_p = fisher(np.array([hits]), np.array([covered]), ones, sizes)
        return bool(((log_p <= self.level) & (hits * sizes > ones * covered)).all())
