"""`astray learn`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from astray.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    options.add_json(parser)
    options.add_detector(parser)
    options.add_view(parser)
    options.add_reading(parser, routes=True)
    options.add_cluster(parser)


def run(arguments: Namespace) -> int:
    from astray.cli import console
    from astray.workflows.learn import learn

    if arguments.client and not arguments.scratch:
        arguments.scratch = Path(arguments.output).parent
    learnt = learn(arguments.inputs, arguments.output, **options.keywords(arguments)).provenance
    console.written(learnt.ledger, arguments.output, as_json=arguments.json)
    return 0
