"""`astray scan`."""

from argparse import ArgumentParser, Namespace

from astray.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_output(parser)
    options.add_judging(parser)
    parser.add_argument(
        "--baseline-until", metavar="TIME", help="take the routes before this as the baseline"
    )
    options.add_timeline(parser)
    options.add_filters(parser)
    options.add_view(parser)
    options.add_reading(parser, routes=True)
    options.add_cluster(parser)


def run(arguments: Namespace) -> int:
    from astray.cli.summary import conclude
    from astray.workflows.scan import scan

    if arguments.client and not arguments.scratch:
        arguments.scratch = arguments.output
    result = scan(arguments.inputs, **options.keywords(arguments))
    return conclude(result, result.write(arguments.output), arguments)
