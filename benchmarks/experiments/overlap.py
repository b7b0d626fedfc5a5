"""How each measure correlates with VEO, and its time, on as-733 in place of Wikipedia."""

import time

import numpy as np
from scipy.stats import spearmanr

import astray
from benchmarks.experiments.page import claims, code, paragraphs, table
from benchmarks.experiments.series import MEASURES, leaders, steps
from benchmarks.harness import DATA

SLIDES = {
    "finger": (0.9029, 0.8183, 0.6764, 603.98),
    "finger-online": (0.5583, 0.592, 0.4619, 13.975),
    "deltacon": (-0.2411, -0.1503, -0.2035, 1846.1),
    "rmd": (-0.1167, -0.1203, -0.1542, 1846.1),
    "lambda-adjacency": (-0.0175, 0.0133, 0.0182, 4417.7),
    "lambda-laplacian": (-0.1759, -0.1877, -0.3814, 2898.3),
    "edit": (-0.3429, -0.4915, -0.4677, 47.299),
    "vnge-nl": (-0.0442, 0.0552, 0.2194, 335.66),
    "vnge-gl": (0.1519, 0.2349, 0.2679, 858.22),
}
"""Pearson's correlation on the English, French and German Wikipedia, and the seconds on the English."""
MONTH = 30


def timed_steps(graphs, method):
    """The distances and their time, on new objects, so that no measure gains by another's work."""
    steps(graphs[:2], method)
    fresh, start = [astray.Graph(*graph.arrays, graph.labels) for graph in graphs], time.perf_counter()
    return steps(fresh, method), time.perf_counter() - start


def verdicts(daily, monthly, times):
    evidence, outcomes = [], []
    for name, values in ("Daily", daily), ("Monthly", monthly):
        best = leaders({method: values[method] for method in SLIDES})
        outcomes.append(best[0].startswith("finger"))
        evidence.append(f"{name}: {code(best)} {values[best[0]]:.2f}, `finger` {values['finger']:.2f}")
    quickest = min(SLIDES, key=times.get)
    return claims(
        ("Of the slides' nine measures, FINGER correlates best", outcomes, ". ".join(evidence)),
        (
            "Of those, FINGER is the quickest",
            quickest.startswith("finger"),
            f"The quickest is `{quickest}`, at {times[quickest]:.2f} s; "
            f"`finger-online` takes {times['finger-online']:.2f} s",
        ),
    )


def section(images):
    days = [snapshot.graph for snapshot in astray.read_snapshots(DATA / "graphs" / "as-733.tar.xz")]
    months = days[::MONTH]
    by_day, by_month = steps(days, "veo"), steps(months, "veo")
    daily, monthly, times, distances, rows = {}, {}, {}, {}, []
    for name in (*MEASURES, "local"):
        distances[name], times[name] = timed_steps(days, name)
        daily[name] = np.corrcoef(distances[name], by_day)[0, 1]
        monthly[name] = np.corrcoef(steps(months, name), by_month)[0, 1]
        ours = daily[name], spearmanr(distances[name], by_day).statistic, monthly[name]
        *theirs, taken = SLIDES.get(name, [""])
        theirs = ", ".join(f"{value:.2f}" for value in theirs)
        rows.append([f"`{name}`", *(f"{value:.2f}" for value in ours), theirs, f"{times[name]:.3f}", taken])
    zero = distances["finger"] == 0
    header = ["Pearson, daily", "Spearman, daily", "Pearson, monthly", "Slides' Pearson: EN, FR, DE"]
    return paragraphs(
        "## FINGER: correlation with VEO",
        f"""The slides take VEO, the share of nodes and edges that change, as a proxy for anomaly in monthly
        Wikipedia link graphs of up to 39 million edges. We could not get those. The {len(days)} daily AS
        graphs of as-733 (SNAP) stand in, with at most {max(graph.edges for graph in days):,} edges; "monthly"
        takes every {MONTH}th, which leaves {len(by_month)} steps. On a few days much of the network is
        missing. Those dominate Pearson's correlation, so Spearman's is given too. `edit` is VEO's numerator,
        and so follows it closely where the size of the graph changes little.""",
        """Times are for `astray.distance` on every daily pair. `finger-online` is thus given whole graphs,
        and not the changes alone as on the slides. Their Simple English row is illegible in our copy.""",
        table(["Measure", *header, "Seconds", "Slides' seconds: EN"], rows),
        verdicts(daily, monthly, times),
        f"""FINGER's divergence can be negative, and its distance is then 0. `finger` is 0 on
        {(zero & (by_day > 0)).sum()} of the {(by_day > 0).sum()} days on which the graph changed, among them
        {zero[np.argsort(by_day)[-20:]].sum()} of the 20 with the largest VEO.""",
    )
