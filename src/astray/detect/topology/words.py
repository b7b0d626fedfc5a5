"""A topology event in one sentence."""

from astray.detect.topology.findings import Finding
from astray.detect.topology.steps import Size

NOTABLE = 0.05
"""The smallest share of the graph's nodes, links or weight that a sentence gives as a percentage."""


def sentence(finding: Finding, before: Size, during: list[Size], kind: str) -> str:
    """What happened, who did the most, and how it ended."""
    culprit = _deed(finding)
    if finding.whole:
        furthest = max(during, key=lambda size: abs(size.weight - before.weight))
        text = f"{_overall(finding, before, furthest)}, led by {finding.culprits[0]}, which {culprit}"
    else:
        others = len(finding.culprits) - 1
        text = f"{finding.culprits[0]} {culprit}" + (
            f", along with {_count(others, 'other node')}" if others else ""
        )
    endings = {
        "spike": f"; it was over after {_count(len(during), 'snapshot')}.",
        "shift": "; the change stayed.",
    }
    return text + endings.get(kind, "; it is too early to tell whether that lasts.")


def _deed(finding: Finding) -> str:
    (gained, lost), (before, after) = finding.own, finding.volume
    if before == lost and after == gained:
        return _links(gained, lost)
    weight = f"the weight on its changed links go from {_amount(before)} to {_amount(after)}"
    return f"{_links(gained, lost)}, and saw {weight}" if gained + lost else f"saw {weight}"


def _overall(finding: Finding, before: Size, during: Size) -> str:
    if not during.edges:
        return f"The graph lost all its {_count(before.edges, 'link')}"
    nodes, edges = during.nodes / max(before.nodes, 1) - 1, during.edges / max(before.edges, 1) - 1
    if nodes <= -NOTABLE and edges <= -NOTABLE:
        return f"The graph lost {-nodes:.0%} of its nodes and {-edges:.0%} of its links"
    weighted = before.weight != before.edges or during.weight != during.edges
    if weighted and (
        abs(during.weight - before.weight) >= NOTABLE * before.weight or not any(finding.counts)
    ):
        return f"The total weight went from {_amount(before.weight)} to {_amount(during.weight)}"
    return f"The graph {_links(*finding.counts)}"


def _links(gained: int, lost: int) -> str:
    if gained and lost:
        return f"gained {_count(gained, 'link')} and lost {lost:,}"
    return f"lost {_count(lost, 'link')}" if lost else f"gained {_count(gained, 'link')}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _amount(weight: float) -> str:
    return f"{weight:,.0f}" if 100 <= weight < 1e15 else f"{weight:.3g}"
