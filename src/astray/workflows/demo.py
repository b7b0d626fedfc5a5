"""`astray demo`: a campaign with known incidents, written as RIPE Atlas JSON and scanned as any file is."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from astray.detect.event import ROUTE_KINDS, Event
from astray.readers.input import Input
from astray.simulate.atlas import atlas_results
from astray.simulate.campaigns import Incident, demo_campaign
from astray.store.folder import DEFAULT_FOLDER, Place, new_folder
from astray.workflows.result import Scan
from astray.workflows.scan import scan

CAMPAIGN = "campaign.json"


@dataclass(frozen=True)
class Demo:
    result: Scan
    planted: list[tuple[Incident, Event | None]]
    """Each incident, with the event that names one of its routers."""


def demo(folder: Place = DEFAULT_FOLDER, *, random_state: int = 0) -> Demo:
    """Simulate, scan and write the results beside the campaign's file."""
    routes, incidents = demo_campaign(random_state)
    with new_folder(folder) as fresh:
        campaign = fresh / CAMPAIGN
        size = campaign.write_bytes(msgspec.json.Encoder().encode_lines(atlas_results(routes)))
        result = scan(Input(str(Path(folder) / CAMPAIGN), str(campaign), size))
        result.write_files(fresh)
    found = [event for event in result.events if event.kind in ROUTE_KINDS]
    return Demo(
        result,
        [(one, next((e for e in found if set(e.culprits) & set(one.culprits)), None)) for one in incidents],
    )
