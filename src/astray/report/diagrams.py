"""What the diagrams of an event show: two paths as one column of hops, and the links around each culprit."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise

import polars as pl

from astray.data.addresses import LOCAL_ADDRESS
from astray.data.hops import SILENT, escape, unescape_all
from astray.detect.event import Event
from astray.report.words import counted

MOST_HOPS = 500
"""The hops of a path that are compared. Alignment takes the square of this at worst."""
MOST_ROWS = 64
MOST_HUBS = 4
MOST_LINKS = 10
BOTH, USUAL, OBSERVED = "both", "usual", "observed"
# Where the lines run, in pixels from the left. style.css puts the dots on them.
_USUAL_LANE, _BESIDE, _APART = 8, 13, 32

Hop = tuple[str, ...]
_NO_ANSWER: Hop = (SILENT,)


@dataclass(frozen=True)
class Row:
    """A hop of one path or of both. With no labels it stands for silent or folded hops."""

    side: str
    labels: Sequence[str] = ()
    culprit: bool = False
    note: str = ""


@dataclass(frozen=True)
class Hub:
    """A node, with examples of the neighbours that it gained and lost."""

    label: str
    gained: list[str]
    lost: list[str]


def path_rows(usual: str, observed: str, culprits: Collection[str], *, ordered: bool = True) -> list[Row]:
    """Two `hops` strings as one column, in which the hops that they share stand once.

    >>> [(row.side, *row.labels) for row in path_rows("a b d", "a c d", ["c"])]
    [('both', 'a'), ('observed', 'c'), ('usual', 'b'), ('both', 'd')]
    """
    blamed = {escape(_as_hop(culprit)) for culprit in culprits}
    if ordered:
        aligned = _aligned(_hops(usual), _hops(observed))
        cut = max(usual.count(" "), observed.count(" ")) >= MOST_HOPS
    else:
        aligned, cut = _members(usual, observed, blamed), False
    rows = [_row(side, hop, note, blamed) for side, hop, note in aligned]
    rows = _folded(_silences_joined(rows), "hop" if ordered else "member")
    return [*rows, Row(BOTH, note=f"… and hops past the first {MOST_HOPS}")] if cut else rows


def rails(rows: Sequence[Row]) -> dict[str, str]:
    """The SVG line of each path that has hops, with rows 2 high.

    >>> rails([Row(BOTH), Row(OBSERVED)])
    {'usual': 'M8 1', 'observed': 'M13 1C13 2 32 2 32 3'}
    """
    lines = {}
    compared = any(row.side != OBSERVED for row in rows)
    for side in (USUAL, OBSERVED):
        if own := [place for place, row in enumerate(rows) if row.side in (side, BOTH)]:
            lanes = [
                _USUAL_LANE if side == USUAL else _APART if compared and row.side != BOTH else _BESIDE
                for row in rows[own[0] : own[-1] + 1]
            ]
            line = f"M{lanes[0]} {2 * own[0] + 1}"
            for place, (x, to) in enumerate(pairwise(lanes), own[0] + 1):
                y = 2 * place
                line += f"V{y + 1}" if x == to else f"C{x} {y} {to} {y} {to} {y + 1}"
            lines[side] = line
    return lines


def hubs(event: Event) -> list[Hub]:
    """The example links of a topology event by their first end, the most responsible first."""
    found = {label: Hub(label, [], []) for label in event.culprits}
    for side in ("gained", "lost"):
        for label, other in event[side] or ():
            neighbours = getattr(found.setdefault(label, Hub(label, [], [])), side)
            if len(neighbours) < MOST_LINKS:
                neighbours.append(other)
    return [hub for hub in found.values() if hub.gained or hub.lost][:MOST_HUBS]


def _as_hop(culprit: str) -> str:
    """Events name a local address `address@source`, and paths do not."""
    address = culprit.partition("@")[0]
    return address if address != culprit and re.match(LOCAL_ADDRESS, address) else culprit


def _hops(path: str) -> list[Hop]:
    return [tuple(hop.split("|")) for hop in path.split(" ", MOST_HOPS)[:MOST_HOPS] if hop]


def _row(side: str, hop: Hop, note: str, blamed: set[str]) -> Row:
    if hop == _NO_ANSWER:
        return Row(side)
    labels = sorted(hop, key=lambda label: label not in blamed)
    plain = unescape_all(pl.Series(labels)).to_list() if "%" in "".join(labels) else labels
    return Row(side, plain, side != USUAL and labels[0] in blamed, note)


def _members(usual: str, observed: str, blamed: set[str]) -> Iterator[tuple[str, Hop, str]]:
    old, new = (set(members.replace("|", " ").split(" ")) - {""} for members in (usual, observed))
    for side, members in ((OBSERVED, new - old), (BOTH, new & old), (USUAL, old - new)):
        for member in sorted(members, key=lambda member: (member not in blamed, member)):
            yield side, (member,), ""


def _aligned(usual: list[Hop], observed: list[Hop]) -> Iterator[tuple[str, Hop, str]]:
    """Hops match if they share a responder. Silent hops match nothing by themselves."""
    common = {label for hop in usual for label in hop} & {label for hop in observed for label in hop}
    old, new = (
        [min(common.intersection(hop) - {SILENT}, default=f" {side}") for hop in path]
        for side, path in ((USUAL, usual), (OBSERVED, observed))
    )
    for tag, i, i_end, j, j_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal":
            yield from ((BOTH, hop, "") for hop in observed[j:j_end])
        else:
            yield from _parted(usual[i:i_end], observed[j:j_end], rejoins=j_end < len(observed))


def _parted(usual: list[Hop], observed: list[Hop], *, rejoins: bool) -> Iterator[tuple[str, Hop, str]]:
    """A stretch with no router in common. A silent hop at its edge is no difference, if answers follow."""
    last = []
    while rejoins and usual and observed and _NO_ANSWER in (usual[-1], observed[-1]):
        last.append(_unheard(usual.pop(), observed.pop()))
    while usual and observed and _NO_ANSWER in (usual[0], observed[0]):
        if not rejoins and set(observed) == {_NO_ANSWER} != set(usual):
            break
        yield _unheard(usual.pop(0), observed.pop(0))
    yield from ((OBSERVED, hop, "") for hop in observed)
    yield from ((USUAL, hop, "") for hop in usual)
    yield from reversed(last)


def _unheard(usual: Hop, observed: Hop) -> tuple[str, Hop, str]:
    return (BOTH, usual, "silent now") if observed == _NO_ANSWER else (BOTH, observed, "usually silent")


def _silences_joined(rows: list[Row]) -> list[Row]:
    joined = []
    for (side, answered), run in groupby(rows, lambda row: (row.side, bool(row.labels))):
        hops = list(run)
        joined += hops if answered else [Row(side, note=counted(len(hops), "silent hop"))]
    return joined


def _folded(rows: list[Row], noun: str) -> list[Row]:
    """At most `MOST_ROWS` rows and the gaps between: the culprits, then those nearest a fork or an end."""
    if len(rows) <= MOST_ROWS:
        return rows
    depths: list[int] = []
    for _, run in groupby(rows, lambda row: row.side):
        length = len(list(run))
        depths += [min(place, length - 1 - place) for place in range(length)]
    kept = set(sorted(range(len(rows)), key=lambda at: (not rows[at].culprit, depths[at]))[:MOST_ROWS])
    folded = []
    for shown, places in groupby(range(len(rows)), kept.__contains__):
        part = [rows[at] for at in places]
        side = part[0].side if len({row.side for row in part}) == 1 else BOTH
        folded += part if shown else [Row(side, note=f"… {counted(len(part), f'more {noun}')}")]
    return folded
