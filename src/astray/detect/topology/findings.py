"""From the tests of one step to findings: groups of changed links, each with its culprits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats, Ints, Mask
from astray.detect.topology.history import extent
from astray.detect.topology.statistics import LEADERS, Verdict, leading
from astray.detect.topology.steps import AFTER, BEFORE, Difference

CULPRITS = 10
EXAMPLES = 20
WATCHED = 2048
"""The most links of a finding that are watched to see whether it is undone."""


@dataclass(frozen=True, eq=False)
class Finding:
    """A surprising change, as plain data that outlives its step."""

    surprise: float
    whole: bool
    """True where it is spread over the graph, and not the doing of its culprits alone."""
    extent: float
    culprits: list[str]
    links: np.ndarray
    """The sorted keys of the watched links."""
    weights: np.ndarray
    """Their weights: rows `BEFORE` and `AFTER`."""
    gained: list[tuple[str, str]]
    lost: list[tuple[str, str]]
    counts: tuple[int, int]
    """The numbers of links gained and lost."""
    own: tuple[int, int]
    """Those of the first culprit."""
    volume: tuple[float, float]
    """The weight of the first culprit's changed links, before and after."""

    @property
    def subject(self) -> str:
        """The first culprit, or nothing for the whole graph."""
        return "" if self.whole else self.culprits[0]


def findings(difference: Difference, verdicts: list[Verdict], threshold: float, unit: float) -> list[Finding]:
    """What these tests find in the difference, strongest first: the whole graph, or groups of nodes."""
    alarms = [
        (-surprise, rank, node, test)
        for test, verdict in enumerate(verdicts)
        for rank, (node, surprise) in enumerate(
            zip(verdict.leaders.tolist(), verdict.surprises.tolist(), strict=True)
        )
        if surprise >= threshold
    ]
    strongest: dict[int, tuple[float, Verdict]] = {}
    for negated, _, node, test in sorted(alarms):
        strongest.setdefault(node, (-negated, verdicts[test]))
    spread = max(verdicts, key=lambda verdict: verdict.whole)
    if spread.whole >= threshold and not _explained(difference, spread, list(strongest)):
        leaders = leading(spread.beyond, difference)
        culprits = leaders[
            spread.beyond[leaders] >= min(spread.beyond.max() / 10, spread.beyond.max())
        ].tolist()
        surprise = max(verdict.top for verdict in verdicts)
        return [_finding(difference, spread.amounts, culprits, surprise, unit, whole=True)]
    found = []
    for group in _groups(difference, {node: verdict.amounts for node, (_, verdict) in strongest.items()}):
        surprise, verdict = strongest[group[0]]
        amounts = verdict.amounts * _touching(difference, group)
        if amounts.any():
            found.append(_finding(difference, amounts, group, surprise, unit, whole=False))
    return found


def _touching(difference: Difference, nodes: list[int]) -> Mask:
    return np.asarray(np.isin(difference.ends, nodes).any(axis=0))


def _explained(difference: Difference, verdict: Verdict, nodes: list[int]) -> bool:
    """Whether a few nodes account for most of what the whole graph did beyond the usual."""
    if not 0 < len(nodes) < LEADERS:
        return False
    own = verdict.amounts[_touching(difference, nodes)].sum()
    return bool(own > (verdict.amounts.sum() - verdict.usual) / 2)


def _groups(difference: Difference, changed: dict[int, Floats]) -> list[list[int]]:
    """A node joins an earlier one if a third of its change is on links to it, or to where its own lead."""
    groups: list[tuple[list[int], set[int]]] = []
    for node, amounts in changed.items():
        own = _touching(difference, [node]) & (amounts > 0)
        others, shares = difference.ends[:, own].sum(axis=0) - node, amounts[own]
        near = (
            group for group in groups if 3 * shares[np.isin(others, list(group[1]))].sum() >= shares.sum()
        )
        home = next(near, None)
        if home is None:
            groups.append(home := ([], set()))
        home[0].append(node)
        home[1].update(others.tolist(), [node])
    return [members for members, _ in groups]


def _finding(
    difference: Difference,
    amounts: Floats,
    culprits: list[int],
    surprise: float,
    unit: float,
    *,
    whole: bool,
) -> Finding:
    culprits = culprits[:CULPRITS]
    links = np.flatnonzero(amounts)
    ranks = np.full(len(difference.nodes), CULPRITS)
    ranks[culprits] = np.arange(len(culprits))
    ends = difference.ends[:, links]
    swap = (ranks[ends[1]] < ranks[ends[0]]) | (
        (ranks[ends[1]] == ranks[ends[0]]) & (difference.nodes[ends[1]] < difference.nodes[ends[0]])
    )
    ends = np.where(swap, ends[::-1], ends)
    keys, weights = difference.links[links], difference.weights[:, links]
    gained, lost, own = weights[BEFORE] == 0, weights[AFTER] == 0, ranks[ends[0]] == 0
    order = np.lexsort((keys, ranks[ends[0]]))
    watched = np.lexsort((keys, -amounts[links].astype(np.float32)))[:WATCHED]
    watched = watched[np.argsort(keys[watched])]
    before, after = np.abs(weights[:, own]).sum(axis=1).tolist()
    return Finding(
        surprise,
        whole,
        extent(weights, unit),
        difference.names(np.array(culprits)),
        keys[watched],
        weights[:, watched],
        _examples(difference, ends[:, order[gained[order]]]),
        _examples(difference, ends[:, order[lost[order]]]),
        (int(gained.sum()), int(lost.sum())),
        (int((gained & own).sum()), int((lost & own).sum())),
        (before, after),
    )


def _examples(difference: Difference, ends: Ints) -> list[tuple[str, str]]:
    return list(zip(*(difference.names(end[:EXAMPLES]) for end in ends), strict=True))
