"""`--only` and `--ignore`: which events a user wants to hear of."""

from collections.abc import Iterable

from astray.data.selection import Selection
from astray.detect.event import Event
from astray.readers.lists import Listed, read_list, read_needed_list


class EventFilter:
    """Errs towards showing an event: `only` needs any mention, `ignore` a culprit or all of one side."""

    def __init__(self, only: Listed = None, ignore: Listed = None) -> None:
        wanted = read_needed_list(only, "--only")
        self._only = Selection.of(wanted) if wanted else None
        unwanted = read_list(ignore)
        self._ignore = Selection.of(unwanted) if unwanted else None
        lists = {"only": wanted, "ignore": unwanted}
        self.settings = {name: f"{len(items):,} listed" for name, items in lists.items() if items}
        """For the report, which may go to people who should not see the lists themselves."""

    def shows(self, event: Event) -> bool:
        """Whether the event passes both lists."""
        if self._only and not _mentions(event, self._only):
            return False
        return not (self._ignore and _excuses(event, self._ignore))


def _mentions(event: Event, chosen: Selection) -> bool:
    pairs = [*(event.origins or ()), *(event.owners or ())]
    labels = [*(event.sources or ()), *(event.targets or ()), *(event.missing or ())]
    return (
        _blames(event, chosen)
        or any(chosen.names(label, overlap=True) for label in labels)
        or any(origin in chosen.ases or chosen.names_pair(at, origin, overlap=True) for at, origin in pairs)
    )


def _excuses(event: Event, chosen: Selection) -> bool:
    return (
        _blames(event, chosen)
        or _every(chosen.names(source) for source in event.sources or ())
        or _every(chosen.names(target) for target in event.targets or ())
        or _every(chosen.names(at) or chosen.names_pair(at, origin) for at, origin in event.origins or ())
    )


def _blames(event: Event, chosen: Selection) -> bool:
    ases = {*event.culprits, *(event.culprit_as or {}).values()}
    return any(map(chosen.names, event.culprits)) or not chosen.ases.isdisjoint(ases)


def _every(tests: Iterable[bool]) -> bool:
    """True for at least one, and for all."""
    tests = iter(tests)
    return next(tests, False) and all(tests)
