"""`astray demo`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from astray.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_output(parser)


def run(arguments: Namespace) -> int:
    from astray.cli import console
    from astray.cli.summary import conclude
    from astray.workflows.demo import demo

    done = demo(arguments.output)
    status = conclude(done.result, Path(arguments.output), arguments)
    if not arguments.json:
        lines = (
            f"a {incident.kind} through {incident.culprits[0]} from {incident.start:%Y-%m-%d %H:%M}: "
            + (f"found as event {event.id}" if event else "missed")
            for incident, event in done.planted
        )
        console.facts("Planted", lines)
    return status
