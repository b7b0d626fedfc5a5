"""`astray changes`."""

from argparse import ArgumentParser, Namespace

from astray.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_output(parser)
    options.add_timeline(parser)
    parser.add_argument("--tolerance", type=float, help="the error allowed to --method auto or lanczos")
    parser.add_argument("--cumulative", action="store_true", help="the edges are additions and removals")
    options.add_filters(parser)
    options.add_reading(parser, graphs=True)


def run(arguments: Namespace) -> int:
    from astray.cli.summary import conclude
    from astray.workflows.changes import changes

    result = changes(arguments.inputs, **options.keywords(arguments))
    return conclude(result, result.write(arguments.output), arguments)
