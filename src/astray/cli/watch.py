"""`astray watch`."""

import signal
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from astray.cli import options


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", metavar="INPUT", help="a growing file, a folder that gains files, or -")
    add("--state", required=True, metavar="DIR", help="where the checkpoint and events.jsonl are kept")
    add("--once", action="store_true", help="handle what is there and exit")
    add("--json", action="store_true", help="events are always printed as JSON lines")
    options.add_judging(parser)
    add("--warm-up", metavar="N", help="routes, or a duration, to learn from first (default: 1000; BGP: 1h)")
    add("--half-life", metavar="DURATION", help="how fast what was learnt fades (default: 7d)")
    add("--window", metavar="DURATION", help="the length of a snapshot (default: 1h; BGP: 15m)")
    add("--cumulative", action="store_true", help="the edges are additions and removals")
    options.add_filters(parser)
    options.add_view(parser)
    options.add_reading(parser, routes=True)


def run(arguments: Namespace) -> int:
    with _stop_on_signals() as stop:
        from astray.cli import console
        from astray.workflows.watch import watch

        events = watch(
            arguments.inputs,
            on_event=lambda event: console.json_lines([event]),
            stop=stop,
            **options.keywords(arguments),
        )
        opened = sum(event.status == "open" for event in events)
    return int(arguments.fail_on_event and opened > 0)


@contextmanager
def _stop_on_signals() -> Iterator[Event]:
    """The first Ctrl-C or SIGTERM lets the chunk in hand finish. A second one ends the process at once."""
    stop = Event()

    def handle(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    earlier = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
