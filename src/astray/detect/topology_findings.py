"""From the tests of one step to findings: groups of changed links, each with its culprits."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

import numpy as np

from astray.arrays import Floats, Ints, Mask
from astray.detect.graph_steps import AFTER, BEFORE, Difference
from astray.detect.topology_scores import LEADERS, Verdict, leading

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
    amount: float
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


def findings(difference: Difference, verdicts: list[Verdict], threshold: float) -> list[Finding]:
    """The findings of these tests, strongest first. `difference` has the weights before and after the change."""
    alarmed: dict[int, float] = {}
    for verdict in verdicts:
        for node, surprise in zip(verdict.leaders.tolist(), verdict.surprises.tolist(), strict=True):
            if surprise >= threshold:
                alarmed[node] = max(surprise, alarmed.get(node, -inf))
    nodes = sorted(alarmed, key=lambda node: (-round(alarmed[node], 4), difference.nodes[node]))
    strongest = max(verdicts, key=lambda verdict: verdict.top)
    changed = strongest.amounts > 0
    spread = max(verdicts, key=lambda verdict: verdict.whole)
    if spread.whole >= threshold and not _explained(difference, spread, nodes):
        culprits = [node for node in leading(spread.beyond, difference).tolist() if spread.beyond[node] > 0]
        culprits = culprits or leading(spread.beyond, difference).tolist()
        return [_finding(difference, spread.amounts, spread.amounts > 0, culprits, strongest.top, whole=True)]
    found = []
    changed = np.any([verdict.amounts > 0 for verdict in verdicts[:1] + [strongest]], axis=0)
    for group in _groups(difference, changed, nodes):
        chosen = changed & _touching(difference, group)
        if chosen.any():
            found.append(
                _finding(difference, strongest.amounts, chosen, group, alarmed[group[0]], whole=False)
            )
    return found


def _touching(difference: Difference, nodes: list[int]) -> Mask:
    return np.asarray(np.isin(difference.ends, nodes).any(axis=0))


def _explained(difference: Difference, verdict: Verdict, nodes: list[int]) -> bool:
    """Whether a few nodes account for most of what the whole graph did beyond the usual."""
    if not 0 < len(nodes) < LEADERS:
        return False
    own = verdict.amounts[_touching(difference, nodes)].sum()
    return bool(own > (verdict.amounts.sum() - verdict.usual) / 2)


def _groups(difference: Difference, changed: Mask, nodes: list[int]) -> list[list[int]]:
    """A node joins a stronger one if a third of its changed links lead to that node or to its changed links."""
    first, second = difference.ends[:, changed]
    groups: list[tuple[list[int], set[int]]] = []
    for node in nodes:
        others = {*second[first == node].tolist(), *first[second == node].tolist()}
        home = next((group for group in groups if 3 * len(others & group[1]) >= len(others)), None)
        if home is None:
            groups.append(home := ([], set()))
        home[0].append(node)
        home[1].update(others, [node])
    return [members for members, _ in groups]


def _finding(
    difference: Difference,
    amounts: Floats,
    chosen: Mask,
    culprits: list[int],
    surprise: float,
    *,
    whole: bool,
) -> Finding:
    culprits = culprits[:CULPRITS]
    links = np.flatnonzero(chosen)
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
        float(amounts[links].sum()),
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
