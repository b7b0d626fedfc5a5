"""Telling edge lists from other files, and naming the right command when routes and graphs are mixed up."""

import re
from collections.abc import Sequence

from astray.errors import InputError
from astray.readers.input import Input
from astray.readers.networks.edge_columns import edge_table, holds_routes, is_edge_header
from astray.readers.options import ReadOptions
from astray.readers.tabular.layout import NUMBER, is_value
from astray.readers.tabular.table import Table, is_companion, is_prose

WIDEST_UNNAMED = 8
_FILES_TO_ASK = 5
_NOT_A_TABLE = re.compile(r'\s*[\[{]\s*[\[{"]|\s*<[?!a-z]|.*[\x00-\x08]', re.DOTALL)


def is_edge_list(item: Input, options: ReadOptions) -> bool:
    """Whether a file is to be read as edges. One that was only found in a folder must be plainly so."""
    if not item.start().strip() or is_companion(item):
        return False
    layout = Table.of(item, is_edge_header).layout
    if (layout.header and is_edge_header(layout.header)) or not layout.width:
        return True
    if layout.width < 2 or not layout.rows or _NOT_A_TABLE.match(item.head()[:4096]) or is_prose(layout.rows):
        return False
    if item.named:
        return layout.regular >= 0.5
    ends_alike = len({bool(NUMBER.fullmatch(cell)) for cell in layout.rows[-1][:2]}) == 1
    typed = layout.width == 2 or any(map(is_value, layout.rows[-1]))
    fits = bool(options.columns) or (typed and (ends_alike or layout.width > 2))
    return fits and layout.regular >= 0.8 and layout.width <= max(WIDEST_UNNAMED, len(options.columns))


def refuse_edge_lists(inputs: Sequence[Input]) -> None:
    """Raise the error for edges given where routes are wanted, if that is what these are."""
    for item in inputs[:_FILES_TO_ASK]:
        try:
            if not is_edge_list(item, ReadOptions()):
                continue
            layout = Table.of(item, is_edge_header).layout
            if not all(is_value(cell) for row in layout.rows for cell in row):
                edge_table(item, ReadOptions())
        except InputError:
            continue
        if layout.rows:
            raise InputError(
                f"{item.name} looks like an edge list, not routes. Use `astray changes` for graphs. "
                "A route table needs a `hops` column (see --columns); for sets, pass --input-format sets."
            )


def refuse_routes(inputs: Sequence[Input]) -> None:
    """Raise the error for routes given where graphs are wanted, if that is what these are."""
    from astray.readers.route_formats import recognise

    for item in inputs[:_FILES_TO_ASK]:
        name = recognise(item, ReadOptions())
        if name == "table":  # Damaged Parquet passes for one, and raises here.
            Table.of(item, is_edge_header)
        if name not in (None, "matrix", "sets"):
            raise holds_routes(item)
