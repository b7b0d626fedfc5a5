"""How the library speaks while it works. It prints nothing itself: the command line listens here."""

import logging
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

log = logging.getLogger("astray")
tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def notice(message: str) -> None:
    """Tell the user something in passing, through the `astray` logger at level INFO."""
    log.info("%s", message)


def warn(message: str) -> None:
    """Tell the user something that bears on the result, through the `astray` logger at level WARNING."""
    log.warning("%s", message)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """The same items, behind a progress bar where someone is watching."""
    show = tracker.get()
    return items if show is None else show(items, description, total)
