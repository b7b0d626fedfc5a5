"""Tables for people: CSV in which users' text stays text."""

from pathlib import Path
from typing import TypeVar

import polars as pl

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = r"^'*[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def defused(frame: Frame) -> Frame:
    """The frame with an apostrophe before text that a spreadsheet would take for a formula.

    >>> defused(pl.DataFrame({"label": ["=A1", "-7", "r1"]}))["label"].to_list()
    ["'=A1", '-7', 'r1']
    """
    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return frame.with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep())


def write_csv(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Write a table, with times in ISO 8601 UTC."""
    defused(frame.lazy()).sink_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
