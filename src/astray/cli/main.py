"""The `astray` command. Each subcommand is a module here with `configure(parser)` and `run(arguments)`."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import NoReturn, cast

from astray import __version__
from astray.errors import AstrayError

COMMANDS = {
    "demo": "simulate a campaign with known incidents, and scan it",
    "scan": "find unusual routes and topology changes in traceroutes or BGP dumps",
    "changes": "find topology changes in a series of graphs or in timestamped edges",
    "entropy": "the von Neumann entropy of each graph",
    "distance": "the distance between two graphs, nodes matched by label",
    "layers": "the structural reducibility of a multilayer network",
    "constellations": "sets of routers with strong predictive power",
    "learn": "save a baseline for scan and watch",
    "watch": "follow a growing file, a folder or standard input, and print events as they happen",
    "convert": "turn any route format into a tidy table",
}
BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 130, 141


def main(words: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="astray",
        description="Finds unusual routes and topology changes, and names the routers behind them.",
    )
    parser.add_argument("--version", action="version", version=f"astray {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        if words and words[0] == name:  # Only the command at hand is imported, which keeps --help quick.
            module = import_module(f"astray.cli.{name}")
            module.configure(command)
    arguments = parser.parse_args(words)

    from astray.cli import console

    try:
        with console.listening():
            return int(module.run(arguments))
    except AstrayError as error:
        console.fail(str(error))
    except MemoryError:
        console.fail("There is not enough memory for this job.")
    except BrokenPipeError:
        return BROKEN_PIPE
    except OSError as error:
        console.fail(str(error))
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT


def run() -> NoReturn:
    """The entry point."""
    # Imports make objects by the hundred thousand, and none of them garbage.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that temporary files go.
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    status = main(sys.argv[1:])
    gc.freeze()
    if status == BROKEN_PIPE:  # Else the last flush would fail again, with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
