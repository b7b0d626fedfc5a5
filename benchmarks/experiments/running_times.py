"""The hypergraph slides' table of running times."""

from functools import partial

from sklearn.metrics import roc_auc_score

from benchmarks.experiments.page import claims, paragraphs, table
from benchmarks.experiments.routes import COMPONENTS, DETECTORS, RANDOM, SHARE, sample, slides_detector
from benchmarks.harness import seconds
from tests.hypergraph.naive import drawn

COMPARED = {
    "EM": slides_detector(n_draws=1),
    **{name: DETECTORS[name] for name in ("One-class SVM", "K-MST")},
}
TIMED = COMPARED | {"EM with γ": slides_detector()}
ONES, ON, STRAY = 40, 0.7, 10


def simulated(rows, width):
    return drawn(rows, width, COMPONENTS[0], SHARE, ONES, ON, STRAY / width)


CASES = {
    "Simulation, n = 100, p = 2,000": (partial(simulated, 100, 2000), ("31.7", "6.3", "3.7")),
    "Simulation, n = 300, p = 2,000": (partial(simulated, 300, 2000), ("32.7", "57.2", "49.5")),
    "NICO, n = 277, p = 1,101": (partial(sample, "One-shot Atlas", 0, 277 - RANDOM), ("5", "none", "30")),
    "Enron, n = 800, p = 75,511": (partial(simulated, 800, 75_511), ("504.0", "1,182.5", "≫ 3,600")),
}
"""By the slides' row, our stand-in and their times for `COMPARED`."""


def scores(detector, matrix):
    return detector.fit(matrix).decision_function(matrix)


def section(images):
    rows, times, aucs = [], [], []
    for case, (make, slides) in CASES.items():
        matrix, planted = make()
        jobs = {name: partial(scores, detector, matrix) for name, detector in TIMED.items()}
        times.append({name: seconds(job) for name, job in jobs.items()})
        aucs.append({name: roc_auc_score(planted, -job()) for name, job in jobs.items()})
        cells = (f"{1000 * times[-1][name]:,.1f} ms, AUC {aucs[-1][name]:.2f}" for name in jobs)
        rows.append([case, " / ".join(slides), "{:,} × {:,}".format(*matrix.shape), *cells])
    quickest = [min(COMPARED, key=each.get) for each in times[1:]]
    return paragraphs(
        "## Hypergraph: running times",
        f"""None of the slides' four data sets was to be had. The one-shot Atlas routes, which are nearest in
        size, stand in for NICO. The other three, Enron included, are drawn at the slides' sizes from
        {COMPONENTS[0]} components, each with {ONES} columns that are 1 with chance {ON} and about {STRAY}
        stray ones a row; a row is random with chance {SHARE:.2f}. A time is the best of three, to fit and
        then score a sparse matrix. EM is the slides' own, at K = {COMPONENTS[0]}; the last column adds the
        Monte Carlo draws for γ. The slides give no unit for their times.""",
        table(["The slides' data", "Their EM / SVM / K-MST", "Our n × p", *TIMED], rows),
        claims(
            (
                "EM is the quickest of the three at the three larger n",
                [name == "EM" for name in quickest],
                "The quickest, row by row: " + "; ".join(quickest),
            ),
            (
                "EM is practical and effective past p = 10,000 (read as under a minute, with AUC over 0.9)",
                times[-1]["EM"] < 60 and aucs[-1]["EM"] > 0.9,
                f"{times[-1]['EM']:.2g} s and AUC {aucs[-1]['EM']:.2f} in the last row",
            ),
        ),
    )
