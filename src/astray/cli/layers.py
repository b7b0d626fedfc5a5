"""`astray layers`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from astray.cli import console, options
from astray.cli.entropy import add_method
from astray.spectral.methods import ENTROPY_METHODS


def configure(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.epilog = "The input is rows of `layer source target weight`, or a file for each layer."
    options.add_inputs(parser)
    parser.add_argument("-o", "--output", default="astray-out", metavar="DIR", help="default: %(default)s")
    add_method(parser, ENTROPY_METHODS, "in nats for an entropy and as a share for a distance")


def run(arguments: Namespace) -> int:
    """Reduce the layers, write the output folder and print the merges."""
    from astray.report.layers import listed, verdict
    from astray.workflows.layers import reduce_layers

    reading = options.reading(arguments)
    result = reduce_layers(
        arguments.inputs,
        arguments.method,
        tolerance=arguments.tolerance,
        random_state=arguments.seed,
        **reading,
    )
    folder, best = result.write(arguments.output), result.best_step
    if arguments.json:
        console.json_lines(
            asdict(merge) | {"q_before": result.q[merge.step - 1], "best": merge.step == best}
            for merge in result.merges
        )
        return 0
    console.facts("Input", result.reading)
    console.say()
    rows = [(0, "", "", "", len(result.names), result.q[0])]
    rows += [
        (m.step, listed(m.first), listed(m.second), f"{m.distance:.4f}", m.layers, m.q) for m in result.merges
    ]
    console.table(
        ["step", "merges", "with", "distance", "layers", "q", ""],
        [(*row, f"{q:.4f}", "best" * (row[0] == best)) for *row, q in rows],
        numbers=["step", "distance", "layers", "q"],
    )
    console.say()
    console.say(f"{verdict(result)}.", "bold")
    console.facts("Merged", [listed(group) for group in result.best_cut if len(group) > 1])
    console.facts("Report", [str(folder / "report.html")])
    return 0
