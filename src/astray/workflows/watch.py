"""`astray watch`: events as they happen, from a state that survives a crash."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from threading import Event as Signal
from typing import Any

from astray.data.windows import parse_duration
from astray.detect.event import Event
from astray.detect.filters import EventFilter
from astray.errors import InputError
from astray.progress import notice
from astray.readers.lists import Listed
from astray.readers.options import ReadOptions
from astray.store.baseline import Baseline, load_baseline
from astray.store.folder import Place
from astray.workflows.learn import Given
from astray.workflows.runner import runner_for
from astray.workflows.scan import check_rate
from astray.workflows.view import View
from astray.workflows.watching.feed import POLL_SECONDS, Feed, FileFeed, PipeFeed
from astray.workflows.watching.learner import HALF_LIFE
from astray.workflows.watching.session import Checkpoint, Session, Settings
from astray.workflows.watching.state import BASELINE, StateFolder, open_state


def watch(
    followed: Place,
    state: Place,
    baseline: Any = None,
    *,
    once: bool = False,
    fdr: float = 0.05,
    window: str | timedelta | None = None,
    warm_up: int | str | timedelta | None = None,
    half_life: str | timedelta = HALF_LIFE,
    detector: str | None = None,
    by: str | None = None,
    ip2as: Place | None = None,
    routers: Listed = None,
    only: Listed = None,
    ignore: Listed = None,
    on_event: Callable[[Event], None] | None = None,
    stop: Signal | None = None,
    **reading: Any,
) -> Iterator[Event] | list[Event]:
    """The events of a growing file, a folder that gains files or `-`, each when it opens and when it closes.

    With `once`, the list of those in what is there now. Else an iterator that waits for more, until the
    `threading.Event` `stop` is set. `on_event` is called with each as soon as it is in `events.jsonl`.
    `warm_up` is a number of routes or a duration. The other keywords are those of `scan`.
    """
    check_rate(fdr)
    options, wanted = ReadOptions.of(**reading), EventFilter(only, ignore)
    durations = (
        None if window is None else parse_duration(window),
        _warm_up(warm_up),
        parse_duration(half_life),
    )
    path = None if os.fspath(followed) == "-" else Path(followed).expanduser()
    if path is not None and not (path.is_file() or path.is_dir()):
        raise InputError(f"{followed}: no such file or folder. To follow a pipe, give - and redirect it.")

    def events() -> Iterator[Event]:
        with open_state(Path(state).expanduser()) as folder:
            saved = folder.restore(Checkpoint) or Checkpoint()
            given = _given(baseline, folder)
            view = View.of(by, ip2as, routers, given.provenance if given else None)
            frozen = _freeze(given, options, view, detector) if given else None
            session = Session(
                folder, saved, Settings(options, view, wanted, frozen, detector, fdr, *durations)
            )
            if frozen is not None and baseline is not None:
                frozen.save(folder.folder / BASELINE)
            if path is None:
                feed: Feed = PipeFeed(options, saved.ledger)
            else:
                feed = FileFeed(path, saved.cursors, options, saved.ledger)
            for event in _follow(feed, session, stop or Signal(), once=once and path is not None):
                if on_event:
                    on_event(event)
                yield event

    return list(events()) if once else events()


def _follow(feed: Feed, session: Session, stop: Signal, *, once: bool) -> Iterator[Event]:
    while not stop.is_set():
        for chunk in feed.poll():
            yield from session.take(*chunk)
            session.save()
            if stop.is_set():
                break
        session.save()
        if once or feed.ended:
            break
        if isinstance(feed, FileFeed):
            time.sleep(POLL_SECONDS)
    session.save(now=True)
    notice("So far: " + "; ".join(session.describe()) + ".")


def _given(baseline: Any, folder: StateFolder) -> Given | None:
    """The baseline that is named, else the one with which this state was last run."""
    if baseline is not None:
        return Given.of(baseline)
    kept = folder.folder / BASELINE
    return Given([load_baseline(kept)], []) if kept.exists() else None


def _freeze(given: Given, options: ReadOptions, view: View, detector: str | None) -> Baseline:
    with runner_for(None, None) as runner:
        frozen = given.learn(options, runner, view, detector)
    notice("Baseline: " + "; ".join(frozen.provenance.ledger.describe("routes")) + ".")
    return frozen


def _warm_up(given: int | str | timedelta | None) -> int | timedelta | None:
    if given is None or not str(given).isdecimal():
        return None if given is None else parse_duration(given)
    if not int(str(given)):
        raise InputError("--warm-up needs at least one route to learn from.")
    return int(str(given))
