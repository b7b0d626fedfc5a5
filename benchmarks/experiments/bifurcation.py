"""The bifurcation by the temporal difference score, on series simulated from a real Hi-C map."""

from itertools import product

import numpy as np

import astray
from benchmarks.experiments.page import canvas, claims, code, paragraphs, picture, table
from benchmarks.experiments.series import MEASURES, leaders, steps
from benchmarks.harness import DATA

STEPS, CRITICAL = 12, 6
PACES = {"burst": 3, "pause": 1 / 3}
"""How fast the map changes into and out of the critical step, against the other steps."""
WALKS = {"trend": 1, "drift": STEPS}
"""The number of directions drawn: one for the whole series, or one for each step."""
CASES = list(product(WALKS, PACES))
CONTACTS = 10**7
DRIFT = 0.03
CHROMOSOMES = 3
TRIALS = 8
DRAWN = ("exact", "local", "finger")


def real_map():
    whole = astray.read_graph(DATA / "graphs" / "hic" / "hg19.GM12878-MboI.matrix.2000kb.cool")
    kept = np.flatnonzero(whole.labels.str.contains(f"^chr[1-{CHROMOSOMES}]:"))
    return astray.Graph.from_scipy(whole.to_scipy()[kept][:, kept], whole.labels.gather(kept))


def reprogrammed(cell, walk, pace, seed):
    """Poisson counts from rates that begin as `cell` and move, by bin and by pair of bins."""
    random, (rows, columns, weights) = np.random.default_rng(seed), cell.edge_list()
    strides = np.full((STEPS, 1), DRIFT)
    strides[0], strides[CRITICAL - 1 : CRITICAL + 1] = 0, DRIFT * pace
    bins, pairs = (
        np.cumsum(strides * random.normal(size=(WALKS[walk], count)), axis=0)
        for count in (cell.nodes, cell.edges)
    )
    return [
        astray.Graph.from_codes(rows, columns, random.poisson(CONTACTS * rates / rates.sum()), cell.labels)
        for rates in weights * np.exp(bins[:, rows] + bins[:, columns] + pairs)
    ]


def finds(series, method, pace):
    """Whether the critical step alone has the extreme TDS, the two ends apart."""
    distances = steps(series, method)
    scores = (distances[:-1] + distances[1:]) / 2 * (1 if pace > 1 else -1)
    return leaders(dict(enumerate(scores, 2))) == [CRITICAL]


def draw(cell):
    figure = canvas(4.8)
    panels = figure.subplots(len(DRAWN), len(CASES), sharex=True, sharey="row")
    for column, (walk, kind) in zip(panels.T, CASES, strict=True):
        series = reprogrammed(cell, walk, PACES[kind], 0)
        column[0].set_title(f"{walk.title()}, {kind}")
        for axes, method in zip(column, DRAWN, strict=True):
            axes.axvline(CRITICAL, color="0.6", linestyle=":")
            axes.plot(range(1, STEPS + 1), astray.changes(series, method=method).timeline["tds"], marker=".")
    for axes, method in zip(panels[:, 0], DRAWN, strict=True):
        axes.set(ylabel=f"TDS, {method}", xticks=range(2, STEPS + 1, 2))
    figure.supxlabel("Step")
    return figure


def section(images):
    cell, methods = real_map(), (*MEASURES, "local", "exact")
    hits = {case: dict.fromkeys(methods, 0) for case in CASES}
    zeros = []
    for (walk, kind), seed in product(CASES, range(TRIALS)):
        series = reprogrammed(cell, walk, PACES[kind], seed)
        zeros.append(steps(series, "finger") == 0)
        for method in methods:
            hits[walk, kind][method] += finds(series, method, PACES[kind])
    totals = {method: sum(found[method] for found in hits.values()) for method in methods}
    return paragraphs(
        "## FINGER: a bifurcation in Hi-C maps",
        f"""The slides find the critical step, the 6th of 12, in Hi-C maps of fibroblasts that turn into
        muscle. We could not get that series, so **this one is simulated and says nothing about cells**. It
        starts from one real map: chromosomes 1 to {CHROMOSOMES} of GM12878 (from open2c/cooler), with
        {cell.nodes:,} bins and {cell.weights.sum() / 2:,.0f} contacts. At each step the logarithm of a pair's
        rate moves by three normal terms of spread {DRIFT}: one for each bin and one for the pair. They are
        the same at every step (a trend) or drawn anew (a drift). Each map has Poisson counts, of about
        {CONTACTS:,} contacts in all.""",
        f"""TDS is a step's mean distance to its two neighbours. The slides' text does not say whether a
        bifurcation is its maximum or its minimum, so we plant both: around step {CRITICAL} the map changes
        {PACES["burst"]} times faster (a burst) or slower (a pause). The figure shows the first series of each
        kind, with the TDS of `astray changes`.""",
        picture(draw(cell), images / "bifurcation.png", "TDS by step, for a burst and for a pause"),
        f"""The table counts the series, of {TRIALS}, in which step {CRITICAL} has the largest TDS (burst) or
        the smallest (pause) of steps 2 to {STEPS - 1}. Chance is 1 in {STEPS - 2}. `edit`, `veo` and the
        three measures of degree distributions ignore weights, and so cannot see this change.""",
        table(
            ["Measure", *(f"{walk.title()}, {kind}" for walk, kind in CASES)],
            [[f"`{method}`", *(found[method] for found in hits.values())] for method in methods],
        ),
        claims(
            (
                "FINGER's TDS finds the critical step (read as in most series)",
                [found["finger"] > TRIALS / 2 for found in hits.values()],
                f"`finger` finds {totals['finger']} of {TRIALS * len(hits)}. "
                f"The most is {max(totals.values())}, by {code(leaders(totals))}",
            )
        ),
        f"""FINGER leans on the largest eigenvalue, so another kind of change may suit it better. Here its
        divergence is not positive, which makes its distance 0, on {np.mean(zeros):.0%} of the steps.""",
    )
