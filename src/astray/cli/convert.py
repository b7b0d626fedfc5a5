"""`astray convert`."""

from argparse import ArgumentParser, Namespace

from astray.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="a .csv or .parquet file")
    options.add_json(parser)
    options.add_view(parser)
    options.add_reading(parser, routes=True)


def run(arguments: Namespace) -> int:
    from astray.cli import console
    from astray.workflows.convert import convert

    ledger = convert(arguments.inputs, arguments.output, **options.keywords(arguments))
    console.written(ledger, arguments.output, as_json=arguments.json)
    return 0
