"""FINGER's scaled error and time saved on random graphs."""

from functools import partial
from itertools import product
from math import log

import numpy as np
import polars as pl

import astray
from astray.simulate.graphs import barabasi_albert, erdos_renyi, watts_strogatz
from benchmarks.experiments.page import canvas, claims, paragraphs, picture, table
from benchmarks.harness import seconds

MODELS = {
    "Erdős–Rényi": erdos_renyi,
    "Barabási–Albert": lambda nodes, degree, **seed: barabasi_albert(nodes, degree // 2, **seed),
    "Watts–Strogatz": watts_strogatz,
}
METHODS = ("finger", "finger-online", "local", "lanczos")
SIZES, AT_DEGREE = (250, 500, 1000, 2000, 4000), 10
DEGREES, AT_SIZE = (4, 10, 20, 50, 100), 1000
TRIALS = 3


def timed(graph, method, repeats):
    """The entropy and its time. Each run has a new object, so that nothing is remembered."""
    values = []

    def job():
        values.append(astray.entropy(astray.Graph(*graph.arrays, graph.labels), method).value)

    taken = seconds(job, repeats, warm=False)
    return values[0], taken


def measure():
    cases = sorted({*product(SIZES, [AT_DEGREE]), *product([AT_SIZE], DEGREES)})
    for model, (nodes, degree), trial in product(MODELS, cases, range(TRIALS)):
        graph = MODELS[model](nodes, degree, random_state=trial)
        exact, slow = timed(graph, "exact", 1)
        for method in METHODS:
            value, fast = timed(graph, method, 3)
            case = {"model": model, "nodes": nodes, "degree": degree, "method": method, "trial": trial}
            yield case | {"error": (exact - value) / log(nodes), "saved": 1 - fast / slow}


def draw(curve, axis, places, label):
    figure = canvas(5)
    panels = figure.subplots(2, len(MODELS), sharex=True, sharey="row")
    for (top, bottom), model in zip(panels.T, MODELS, strict=True):
        for method, marker in zip(METHODS, "os^D", strict=True):
            points = curve(model=model, method=method)
            top.loglog(points[axis], points["error"], marker=marker, label=method)
            bottom.semilogx(points[axis], 100 * points["saved"], marker=marker)
        top.set_title(model)
        bottom.set_xticks(places, map(str, places))
        bottom.set_xlabel(label)
        bottom.minorticks_off()
    panels[0, 0].set_ylabel("Scaled error")
    panels[1, 0].set_ylabel("Time saved, %")
    figure.legend(*top.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def trend(curve):
    """For each model whether FINGER's error ends lower than it begins, and the figures."""
    ends = {model: curve(model=model, method="finger")["error"][[0, -1]] for model in MODELS}
    figures = "; ".join(f"{model} {first:.3f} to {last:.3f}" for model, (first, last) in ends.items())
    return [last < first for first, last in ends.values()], f"`finger`: {figures}"


def verdicts(runs, by_size, by_degree):
    largest = by_size(nodes=SIZES[-1], method="finger")
    errors = dict(largest.select("model", "error").iter_rows())
    online, fast = (runs.filter(method=method)["error"] for method in ("finger-online", "finger"))
    ordered = (online >= fast) & (fast >= 0)
    return claims(
        ("H̃ ≤ Ĥ ≤ H", ordered.to_list(), f"On {ordered.sum()} of {len(ordered)} graphs"),
        (
            "Almost 100% of the time is saved (read as 99% or more)",
            largest["saved"].min() >= 0.99,
            f"`finger` saves at least {largest['saved'].min():.2%} at {SIZES[-1]:,} nodes",
        ),
        ("The error falls as the mean degree grows", *trend(by_degree)),
        (
            "Regular graphs have less error than random ones",
            min(errors, key=errors.get) == "Watts–Strogatz",
            "`finger`, in rising order: " + ", ".join(sorted(errors, key=errors.get)),
        ),
        ("The scaled error falls with n (proved only for a balanced spectrum)", *trend(by_size)),
    )


def section(images):
    runs = pl.DataFrame(measure())
    means = runs.group_by("model", "nodes", "degree", "method", maintain_order=True).agg(
        pl.col("error").abs().mean(), pl.col("saved").median()
    )
    by_size, by_degree = partial(means.filter, degree=AT_DEGREE), partial(means.filter, nodes=AT_SIZE)
    rows = [
        [f"`{method}`"]
        + [
            f"{np.format_float_positional(error, 2, fractional=False)} ({saved:.3%})"
            for error, saved in by_size(nodes=SIZES[-1], method=method).select("error", "saved").iter_rows()
        ]
        for method in METHODS
    ]
    return paragraphs(
        "## FINGER: error and time on random graphs",
        f"""The scaled error is the size of (H − estimate)/ln n, and the time saved is a share of the time of
        `exact`. `finger` is the slides' Ĥ and `finger-online` their H̃; `local` and `lanczos` are astray's
        alternatives. Each point has the mean error and the median time of {TRIALS} graphs. The slides give
        plots and no numbers, so the sizes are ours, as is the Watts–Strogatz rewiring chance of 0.1.""",
        picture(
            draw(by_size, "nodes", SIZES, f"Nodes, at mean degree {AT_DEGREE}"),
            images / "finger-nodes.png",
            "Scaled error and time saved against the number of nodes",
        ),
        picture(
            draw(by_degree, "degree", DEGREES, f"Mean degree, at {AT_SIZE:,} nodes"),
            images / "finger-degree.png",
            "Scaled error and time saved against the mean degree",
        ),
        f"Scaled error (and time saved) at {SIZES[-1]:,} nodes and mean degree {AT_DEGREE}:",
        table(["Method", *MODELS], rows),
        verdicts(runs, by_size, by_degree),
    )
