"""`astray changes`: the timeline and events of a series of graphs."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Any

from astray.data.graph import as_graph
from astray.data.snapshot import Snapshot
from astray.detect.filters import EventFilter
from astray.detect.topology import follow
from astray.errors import InputError
from astray.progress import track
from astray.readers.inputs import is_path
from astray.readers.ledger import Ledger
from astray.readers.lists import Listed
from astray.readers.networks.snapshots import read_snapshots
from astray.workflows.result import Changes, known_events, shown


def changes(
    snapshots: Any,
    *,
    window: str | timedelta | None = None,
    method: str = "local",
    tolerance: float | None = None,
    only: Listed = None,
    ignore: Listed = None,
    random_state: int = 0,
    **reading: Any,
) -> Changes:
    """When the topology changed, and at which nodes.

    `snapshots` is what `read_snapshots` gives or takes (with `window` and the reading keywords), or graphs in
    order of time, in a sequence or by name. `method` gives the timeline's entropy and distance.
    """
    wanted = EventFilter(only, ignore)
    listed = snapshots if isinstance(snapshots, list | tuple) else [snapshots]
    if listed and all(map(is_path, listed)):
        snapshots = read_snapshots(listed, window=window, **reading)
    elif window is not None or reading:
        raise InputError("A window and the reading keywords apply to files. Give them to read_snapshots.")
    steps = track(_as_snapshots(snapshots), "Comparing snapshots")
    timeline, found = follow(steps, method=method, tolerance=tolerance, random_state=random_state)
    if timeline.is_empty():
        raise InputError("There are no snapshots to compare.")
    events = shown(found, wanted)
    return Changes(
        events=events,
        timeline=timeline.with_columns(known_events(events)),
        ledger=getattr(snapshots, "ledger", None) or Ledger(records=int(timeline["edges"].sum())),
        window=getattr(snapshots, "window", None),
        hidden=len(found) - len(events),
        settings={"method": method} | wanted.settings,
    )


def _as_snapshots(series: Iterable[Any]) -> Iterator[Snapshot]:
    for name, item in series.items() if isinstance(series, Mapping) else enumerate(series):
        yield item if isinstance(item, Snapshot) else Snapshot(str(name), as_graph(item))
