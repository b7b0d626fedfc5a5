"""The YouTube hijack of 24 February 2008, and the recall of incidents planted in that day."""

import astray
from astray.simulate.bgp import KINDS, plant
from benchmarks.harness import DATA, figure

FOLDER = DATA / "routes/bgp/youtube-2008"
EACH = 50
SEED = 2008
WIDELY = 12
"""A quarter of the peers."""


def youtube(events, setting, rank_target="", count_target=""):
    ranks = [
        rank
        for rank, event in enumerate(events, 1)
        if event.culprits[:1] == ["17557"] and "208.65.153.0/24" in (event.targets or ())
    ]
    kinds = [event.kind for event in events]
    figure(
        f"YouTube hijack's rank, {setting}",
        min(ranks, default="missed"),
        rank_target,
        f"of {len(events)} events",
    )
    figure(
        f"Origin events, {setting}",
        kinds.count("origin"),
        count_target,
        f"and {kinds.count('path')} path events",
    )


def recall(events, incidents):
    for kind in KINDS:
        planted = [incident for incident in incidents if incident.kind == kind]
        found = [i for i in planted if any(i.is_told_by(event.culprits, event.targets) for event in events)]
        wide, wide_found = (sum(incident.peers >= WIDELY for incident in some) for some in (planted, found))
        detail = (
            f"{len(found)} of {len(planted)}; {wide_found} of the {wide} that {WIDELY} or more peers took"
        )
        figure(f"Recall of planted incidents: {kind}", f"{len(found) / len(planted):.2f}", detail=detail)


def main():
    before, day = (astray.read_routes(f"{FOLDER}/updates.200802{date}.*").load() for date in (23, 24))
    baseline = astray.learn(before)
    youtube(astray.scan(day, baseline).events, "with a baseline", "at most 10", "at most 50")
    youtube(astray.scan(day).events, "without a baseline")
    day, incidents = plant(day, before, KINDS * EACH, SEED)
    recall(astray.scan(day, baseline).events, incidents)


if __name__ == "__main__":
    main()
