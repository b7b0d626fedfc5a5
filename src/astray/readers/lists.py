"""Lists of names, given directly or as files with one on each line."""

import os
import re
from collections.abc import Iterable

from astray.errors import InputError
from astray.readers.inputs import find_inputs
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions

Listed = str | int | os.PathLike[str] | Iterable[str | int | os.PathLike[str]] | None
_FILE_NAME = re.compile(r".*\.(txt|csv|tsv|lst|list)|(\.{0,2}|~)/.*", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#.*")


def read_list(listed: Listed) -> tuple[str, ...]:
    """The items, with each file among them replaced by its lines. `#` starts a comment.

    >>> read_list(["AS64500", 7])
    ('AS64500', '7')
    """
    if listed is None:
        return ()
    items: list[str] = []
    for item in [listed] if isinstance(listed, str | int | os.PathLike) else listed:
        name = os.fspath(item) if isinstance(item, os.PathLike) else str(item)
        if isinstance(item, os.PathLike) or _FILE_NAME.fullmatch(name) or os.path.isfile(name):  # noqa: PTH113
            items += _lines(name)
        else:
            items.append(name)
    return tuple(items)


def read_needed_list(listed: Listed, option: str) -> tuple[str, ...]:
    """As `read_list`, where an empty list would silently leave nothing."""
    items = read_list(listed)
    if listed and not items:
        raise InputError(f"The list given to {option} is empty.")
    return items


def _lines(name: str) -> list[str]:
    ledger = Ledger()
    text = "\n".join(item.text(ledger) for item in find_inputs(name, ReadOptions(), ledger))
    return [bare for line in text.split("\n") if (bare := _COMMENT.sub("", line).strip(" \t,;"))]
