"""`astray learn`, and the baselines that `scan` and `watch` are given."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from astray.detect.detector import detector as find_detector
from astray.errors import InputError
from astray.readers.input import Input
from astray.readers.inputs import is_path
from astray.readers.ledger import Ledger
from astray.readers.lists import Listed
from astray.readers.options import ReadOptions
from astray.store.baseline import FORMAT, Baseline, Provenance, load_baseline
from astray.store.folder import Place
from astray.workflows.arrivals import as_items
from astray.workflows.census import take_census
from astray.workflows.runner import Runner, runner_for
from astray.workflows.view import View


def learn(
    routes: Any,
    output: Place | None = None,
    *,
    detector: str | None = None,
    by: str | None = None,
    ip2as: Place | None = None,
    routers: Listed = None,
    client: Any = None,
    scratch: Place | None = None,
    **reading: Any,
) -> Baseline:
    """What is usual in these routes, saved to `output` if that is given. Earlier baselines may be among them.

    The keywords are those of `scan`.
    """
    given = Given.of(routes)
    view = View.of(by, ip2as, routers, given.provenance)
    with runner_for(client, scratch) as runner:
        baseline = given.learn(ReadOptions.of(**reading), runner, view, detector)
    if output is not None:
        baseline.save(output)
    return baseline


@dataclass(frozen=True)
class Given:
    """What was named as a baseline: baselines already learnt, and routes still to be read."""

    learnt: list[Baseline]
    routes: Any

    @classmethod
    def of(cls, named: Any) -> Given:
        items = as_items(named)
        if not isinstance(items, list):
            return cls([], items)
        items = [load_baseline(item) if _is_saved(item) else item for item in items]
        learnt = [item for item in items if isinstance(item, Baseline)]
        return cls(learnt, [item for item in items if not isinstance(item, Baseline)])

    @property
    def provenance(self) -> Provenance | None:
        """That of the first baseline already learnt."""
        return self.learnt[0].provenance if self.learnt else None

    def learn(self, options: ReadOptions, runner: Runner, view: View, detector: str | None) -> Baseline:
        """All of it as one baseline."""
        parts = list(self.learnt)
        if detector in (None, "auto") and self.provenance:
            detector = self.provenance.detector
        if self.routes or not parts:
            census = take_census(self.routes, options, runner, view, detector, keep=False)
            window = census.window and census.window.total_seconds()
            made = Provenance(
                census.detector, census.bgp, census.ledger, view.by, view.routers, window or None
            )
            parts.append(Baseline(made, census.counts))
        first, ledger = parts[0].provenance, Ledger()
        for part in parts:
            check_alike(part.provenance, detector or first.detector, first.bgp, view)
            ledger.add(part.provenance.ledger)
        if len(parts) == 1:
            return parts[0]
        counts = find_detector(first.detector).merge([part.counts for part in parts])
        return Baseline(replace(first, ledger=ledger), counts)


def check_alike(learnt: Provenance, detector: str, bgp: bool, view: View) -> None:
    """Refuse a baseline by which these routes cannot be judged."""
    if learnt.bgp != bgp:
        kinds = {True: "BGP routes", False: "traceroutes or sets"}
        raise InputError(f"The baseline holds {kinds[learnt.bgp]}, and cannot judge {kinds[bgp]}.")
    for option, then, now in [("--detector", learnt.detector, detector), ("--by", learnt.by, view.by)]:
        if then != now:
            raise InputError(f"The baseline was learnt with {option} {then}, not {now}. Learn it again.")
    if learnt.routers != view.routers:
        raise InputError("The baseline was learnt with other --routers. Learn it again with these.")


def _is_saved(item: Any) -> bool:
    return is_path(item) and not isinstance(item, Input) and FORMAT.holds(item)
