"""Which column of an edge list is which: by `--columns`, by the header, or by position and content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from astray.data.cells import find_roles
from astray.data.route_columns import TIME_NAMES
from astray.errors import InputError
from astray.readers.input import Input
from astray.readers.options import ReadOptions
from astray.readers.tabular.layout import DATE, NUMBER, Layout
from astray.readers.tabular.table import Table, hops_column


def _end_names(own: str, prefixes: str, suffixes: str) -> str:
    things = ("", "id", "node", "nodeid", "ip", "addr", "address", "as", "asn", "name", "host", "router")
    led = [prefix + thing for prefix in prefixes.split() for thing in things]
    numbered = [thing + suffix for thing in (*things[1:], "vertex", "n", "v") for suffix in suffixes.split()]
    return " ".join([*led, *numbered, own])


SYNONYMS = {
    "source": _end_names("sender origin u i", "source src from", "1 a from src"),
    "target": _end_names("receiver recipient v j", "target dst to destination dest tgt", "2 b to dst"),
    "weight": "weight weights w count value strength rating change delta",
    "time": TIME_NAMES + " t step timestep snapshot year month week period frame",
    "date": "date day",
    "layer": "layer layerid layername",
}
_KONECT = re.compile(r"% *(sym|asym|bip) +(\w+)")
# From 1990 to 2039, in seconds or any thousandth of them.
_EPOCHS = [(6.3e8 * 1000**power, 2.2e9 * 1000**power) for power in range(4)]
_DIGIT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")


@dataclass(frozen=True)
class EdgeTable:
    """A table, and the position of each role among its columns."""

    table: Table
    columns: dict[str, int]
    cumulative: bool = False
    """Whether the rows are additions and removals."""
    bipartite: bool = False
    """Whether sources and targets are numbered apart."""


def is_edge_header(names: Sequence[str]) -> bool:
    """Whether these column names hold both ends of an edge."""
    return {"source", "target"} <= find_roles(names, SYNONYMS).keys()


def edge_table(
    item: Input, options: ReadOptions, *, third: str = "weight", positional: Sequence[str] = ()
) -> EdgeTable:
    """How to read a file's edges.

    Without a header the columns are `positional` or, by default, two ends and a `third`.

    >>> edge_table(Input.of_bytes(b"a b 3 1700000000\\n"), ReadOptions()).columns
    {'source': 0, 'target': 1, 'time': 3, 'weight': 2}
    """
    table = Table.of(item, is_edge_header)
    layout, konect = table.layout, _KONECT.match(item.start(40).decode(errors="replace"))
    if not layout.width:
        columns = {"source": 0, "target": 1}
    elif options.columns:
        columns = table.given_columns(options.columns)
    elif layout.header and is_edge_header(layout.header):
        columns = find_roles(layout.header, SYNONYMS)
        others = [place for place in range(layout.width) if place not in columns.values()]
        if "time" not in columns and len(dated := _with_dates(layout, others)) == 1:
            columns["time"] = dated[0]
    elif konect or positional:
        roles = positional or ("source", "target", "weight", "time")
        columns = {role: place for place, role in enumerate(roles[: layout.width]) if role != "_"}
    else:
        columns = _by_content(item.name, layout, third)
    if "hops" in columns or (not options.columns and hops_column(layout) is not None):
        raise holds_routes(item)
    if not {"source", "target"} <= columns.keys():
        raise InputError(f"{item.name}: an edge needs a source and a target. Name both with --columns.")
    dynamic, bipartite = (konect[2] == "dynamic", konect[1] == "bip") if konect else (False, False)
    return EdgeTable(table, columns, options.cumulative or dynamic, bipartite)


def holds_routes(item: Input) -> InputError:
    """The error for routes given where graphs are wanted."""
    return InputError(f"{item.name} holds routes, not the edges of a graph. Use `astray scan` for routes.")


def _by_content(name: str, layout: Layout, third: str) -> dict[str, int]:
    if layout.width < 2:
        raise InputError(f"{name} has one column, and an edge needs two: a source and a target.")
    named = find_roles(layout.header or (), SYNONYMS)
    named = {role: place for role, place in named.items() if role not in ("source", "target")}
    width = max(2, layout.filled_width)
    free = [place for place in range(width) if place not in named.values()]
    if len(free) > 2 and "time" not in named and (dated := _dated_column(layout, free)) is not None:
        named["time"] = dated
        free.remove(dated)
    columns = dict(zip(("source", "target"), free, strict=False)) | named
    numeric = [place for place in free[2:] if _is_numeric(layout.column(place))]
    # Beside a time, other text is a note on the edge; with nothing to go by, it may be one of its ends.
    if not numeric and (named or len(free) <= 2):
        return columns
    if numeric == free[2:3] == [free[1] + 1] and "weight" not in named:
        if "time" in named or (width == 3 and third == "weight"):
            return columns | {"weight": free[2]}
        numbers = filter(NUMBER.fullmatch, layout.column(2))
        if width == 3 and not layout.header and all(re.fullmatch(r"\d+(\.0*)?", cell) for cell in numbers):
            return columns | {"time": 2}
    example = ["source", "target", "weight", "time", *"_" * 4][:width]
    raise InputError(
        f"{name} has {width} columns, and no header that says what they hold. "
        f"Name them in order with --columns, such as --columns {','.join(example)} (_ passes one over)."
    )


def _is_numeric(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(NUMBER.fullmatch(cell)) or cell[0] == "{" for cell in cells) >= len(cells) > 0


def _dated_column(layout: Layout, places: Sequence[int]) -> int | None:
    """The column of unmistakable dates or epochs, if there is just one."""
    if not (dated := _with_dates(layout, places)):
        dated = [place for place in places if _are_epochs(layout.column(place))]
        # Some ids are as large as epochs, but they fill both ends.
        dated = dated[2:] if dated[:2] == [0, 1] else [place for place in dated if place != 1]
    return dated[0] if len(dated) == 1 else None


def _with_dates(layout: Layout, places: Sequence[int]) -> list[int]:
    return [
        place for place in places if _mostly([bool(DATE.fullmatch(cell)) for cell in layout.column(place)])
    ]


def _are_epochs(cells: Sequence[str]) -> bool:
    values = [float(cell) if re.fullmatch(r"\d+(\.\d*)?([eE]\+?\d\d?)?", cell) else 0 for cell in cells]
    within = (_mostly([low <= value <= high for value in values]) for low, high in _EPOCHS)
    return any(within) or _mostly([bool(_DIGIT_DATE.fullmatch(cell)) for cell in cells])


def _mostly(signs: Sequence[bool]) -> bool:
    return 4 * sum(signs) >= 3 * len(signs) > 0
