"""`astray constellations`."""

from argparse import ArgumentParser, Namespace

from astray.cli import console, options

_SHOWN = 15


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_output(parser)
    add = parser.add_argument
    add("--predict", metavar="ROUTER", help="find the rules that predict this router")
    add("--top", type=int, metavar="N", help="the most sets to keep (default: 100)")
    add("--monitors", type=int, metavar="N", help="the most routers to rank as predictors (default: 10)")
    add("--max-order", type=int, metavar="K", help="the most routers in a set, from 2 to 4 (default: 4)")
    add("--alpha", type=float, help="the chance of any set among independent routers (default: 0.05)")
    add("--seed", type=int, dest="random_state", metavar="N", help="chooses the held-out routes (default: 0)")
    options.add_view(parser)
    options.add_reading(parser, routes=True)


def run(arguments: Namespace) -> int:
    from astray.report.constellations import ranking_cells, rule_cells, set_cells
    from astray.workflows.constellations import constellations

    found = constellations(arguments.inputs, **options.keywords(arguments))
    folder = found.write(arguments.output)
    if arguments.json:
        console.json_lines((found.sets if found.target is None else found.rules).iter_rows(named=True))
        console.losses(found.ledger)
        return 0
    console.facts("Input", found.ledger.describe("routes"))
    console.facts("Searched", found.scope)
    general = [set_cells(found.sets.head(_SHOWN)), ranking_cells(found.ranking)]
    for heads, rows in general if found.target is None else [rule_cells(found.rules)]:
        if rows:
            console.say()
            console.table(heads, rows, numbers=heads[1:])
    console.say()
    console.say(f"{found.verdict}.", "bold")
    console.facts("Report", [str(folder / "report.html")])
    return 0
