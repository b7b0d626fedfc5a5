"""How to read the input. The same options serve every reader, in Python and on the command line."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any
from zoneinfo import ZoneInfo

from astray.errors import InputError

COLUMN_NAMES = ("time", "source", "target", "weight", "hops", "layer", "_")
DATE_ORDERS = ("dmy", "mdy")


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword of the reading functions, and an option of the commands."""

    input_format: str | None = None
    include: tuple[str, ...] = ()
    """Globs that choose among the files of a folder or an archive."""
    columns: tuple[str, ...] = ()
    """A table's columns by position."""
    skip_bad: bool = False
    timezone: str = "UTC"
    """The zone of times that name none."""
    date_order: str | None = None
    source: str | None = None
    """The source of routes that name none."""
    directed: bool = False
    signed: bool = False
    cumulative: bool = False
    resolution: int | None = None
    """The bin size to take from a multi-resolution Hi-C file."""

    @classmethod
    def of(cls, **given: Any) -> ReadOptions:
        """Checked options from keywords as people type them. None leaves the default.

        >>> ReadOptions.of(columns="Source, target,_", timezone=None).columns
        ('source', 'target', '_')
        """
        known = [field.name for field in fields(cls)]
        if unknown := sorted(given.keys() - set(known)):
            raise InputError(f'There is no option "{unknown[0]}". Reading takes: {", ".join(known)}.')
        given = {name: value for name, value in given.items() if value is not None}
        include, columns = given.get("include", ()), given.get("columns", ())
        given["include"] = (include,) if isinstance(include, str) else tuple(include)
        words = " ".join([columns] if isinstance(columns, str) else columns)
        given["columns"] = tuple(words.replace(",", " ").lower().split())
        return cls(**given)

    def __post_init__(self) -> None:
        for name in self.columns:
            if name not in COLUMN_NAMES:
                raise InputError(f'--columns has no name "{name}". Choose from: {", ".join(COLUMN_NAMES)}.')
            if name != "_" and self.columns.count(name) > 1:
                raise InputError(f'--columns names "{name}" twice. Use _ for a column to pass over.')
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"--date-order is {' or '.join(DATE_ORDERS)}, not {self.date_order}.")
        if self.timezone != "UTC":
            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise InputError(
                    f'The time zone "{self.timezone}" is not known. Give a name such as Europe/Paris.'
                ) from None
