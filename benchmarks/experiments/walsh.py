"""The slides' experiments on the Walsh estimator: error against n, error against work, and real routes."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from astray import WalshDensity, read_routes
from astray.hypergraph.walsh.plan import SCHEDULES
from benchmarks.experiments.page import claims, table
from benchmarks.harness import DATA

WIDTH, ROWS, RUNS = 15, 10_000, 5
SIZES = (300, 1000, 3000, 10_000, 30_000, 100_000)
FACTORS = (0.25, 0.5, 1, 2, 4, 8)
CUBE = (np.arange(1 << WIDTH)[:, None] >> np.arange(WIDTH) & 1).astype(np.uint8)
MARGINALS = np.random.default_rng(0).permutation(np.linspace(0.2, 0.8, WIDTH))


def draws(marginals, rows):
    return [np.random.default_rng(seed).random((rows, WIDTH)) < marginals for seed in range(RUNS)]


def truth(marginals):
    return np.where(CUBE, marginals, 1 - marginals).prod(axis=1)


def walsh(marginals, rows, **options):
    """The mean squared error, and the mean number of prefixes judged."""
    fits = [WalshDensity(**options).fit(table) for table in draws(marginals, rows)]
    density = truth(marginals)
    return np.mean([(((fit.density(CUBE) - density) ** 2).sum(), fit.n_nodes_) for fit in fits], axis=0)


def default_threshold(rows):
    return WalshDensity().fit(draws(MARGINALS, rows)[0]).threshold_


def histogram(marginals, rows):
    counts = [
        np.bincount(table @ (1 << np.arange(WIDTH)), minlength=len(CUBE)) for table in draws(marginals, rows)
    ]
    return ((np.array(counts) / rows - truth(marginals)) ** 2).sum(axis=1).mean()


def slope(xs, ys):
    return np.polyfit(np.log(xs), np.log(ys), 1)[0]


def decay():
    """The r of the weak-ℓ ball, from the true amplitudes at the ranks that these sample sizes reach."""
    amplitudes = np.sort(np.where(CUBE, np.abs(1 - 2 * MARGINALS), 1).prod(axis=1))[::-1]
    ranks = np.unique(np.geomspace(30, 3000).astype(int))
    return -slope(ranks, amplitudes[ranks - 1]) - 0.5


def panels(count):
    figure = Figure((4.6 * count, 3.5), layout="constrained")
    return figure, figure.subplots(1, count, subplot_kw={"xscale": "log", "yscale": "log"})


def against_n(images):
    sizes, r = np.array(SIZES), decay()
    errors, nodes = np.transpose([walsh(MARGINALS, n, debias=False) for n in sizes])
    debiased_nodes = [walsh(MARGINALS, n, min_amplitude=2 * default_threshold(n) ** 0.5)[1] for n in sizes]
    raw = np.array([histogram(MARGINALS, n) for n in sizes])
    bound, minimax = (np.log(sizes) / sizes) ** (2 * r / (2 * r + 1)), sizes ** (-2 * r / (2 * r + 1))
    work, at = (sizes / np.log(sizes)) ** (1 / (2 * r + 1)), SIZES.index(ROWS)
    figure, (left, right) = panels(2)
    left.plot(sizes, errors, "o-", label="Walsh estimator")
    left.plot(sizes, raw, "s-", label="histogram")
    left.plot(sizes, bound * errors[at] / bound[at], "k--", label="theorem's rate")
    left.plot(sizes, minimax * errors[at] / minimax[at], "k:", label="minimax rate")
    left.set(xlabel="n", ylabel="squared error")
    right.plot(sizes, nodes, "o-", label="raw $W_u$")
    right.plot(sizes, debiased_nodes, "s-", color="C2", label="debiased $W_u$")
    right.plot(sizes, work * nodes[at] / work[at], "k--", label="theorem's rate")
    right.set(xlabel="n", ylabel="prefixes judged")
    for axes in (left, right):
        axes.legend(frameon=False)
    figure.savefig(images / "walsh-n.png", dpi=90)
    rows = [
        [
            "Squared error",
            "(ln n/n)^(2r/(2r+1))",
            f"{slope(sizes, bound):.2f}",
            f"{slope(sizes, errors):.2f}",
        ],
        ["Best possible error", "n^(−2r/(2r+1))", f"{slope(sizes, minimax):.2f}", ""],
        ["Prefixes judged", "(n/ln n)^(1/(2r+1))", f"{slope(sizes, work):.2f}", f"{slope(sizes, nodes):.2f}"],
    ]
    verdicts = claims(
        (
            "It beats the histogram",
            (errors < raw).tolist(),
            f"At n = {ROWS:,}, {errors[at]:.2e} against {raw[at]:.2e}",
        ),
        (
            "The error falls at least at the theorem's rate",
            slope(sizes, errors) <= slope(sizes, bound),
            "The slopes above",
        ),
        (
            "The work grows at most at the theorem's rate",
            slope(sizes, nodes) <= slope(sizes, work),
            "The slopes above",
        ),
    )
    return f"""### Error against n

![Squared error and prefixes judged against n, beside the theorems' rates](images/walsh-n.png)

The true amplitudes decay with r = {r:.2f}, fitted over ranks 30 to 3,000. The theorems' constants are not
known, so their curves are drawn through the point at n = {ROWS:,}. The minimax rate is for the worst density
of its class, so one density can do better.

{table(["Quantity", "Slides", "Its slope in ln n", "Measured slope"], rows)}

{verdicts}

The slides' bound on work is that count of prefixes times n²p; here a prefix costs O(n) at most. At small n
the noise floor of the raw W_u keeps alive prefixes that hold no coefficient, which flattens the measured
slope. The debiased curve is for a `min_amplitude` of twice the least that is kept.
"""


def against_work(images):
    default = default_threshold(ROWS)
    figure, axes = panels(1)
    rows = []
    for schedule in SCHEDULES:
        runs = [
            walsh(MARGINALS, ROWS, threshold=k * default, schedule=schedule, debias=False) for k in FACTORS
        ]
        errors, nodes = np.transpose(runs)
        axes.plot(nodes, errors, "o-", label=schedule)
        rows.append([schedule, f"{nodes[FACTORS.index(1)]:,.0f}", f"{errors[FACTORS.index(1)]:.2e}"])
    raw = histogram(MARGINALS, ROWS)
    axes.axhline(raw, color="k", linestyle="--", label="histogram")
    axes.set(xlabel="prefixes judged", ylabel="squared error")
    axes.legend(frameon=False)
    figure.savefig(images / "walsh-work.png", dpi=90)
    rows.append(["histogram (no threshold)", f"{2 * len(CUBE) - 2:,}", f"{raw:.2e}"])
    return f"""### Error against work

![Squared error against prefixes judged, for each schedule](images/walsh-work.png)

Each curve scales the threshold from {FACTORS[0]} to {FACTORS[-1]} times its default, with the raw W_u at
n = {ROWS:,}. The slides' text does not define their schedules, so these four are this project's. At the
default threshold:

{table(["Schedule", "Prefixes judged", "Squared error"], rows)}
"""


def other_marginals():
    kinds = {
        "0.35 to 0.65": (0.35, 0.65),
        "0.2 to 0.8": (0.2, 0.8),
        "0.05 to 0.95": (0.05, 0.95),
        "all 0.1": (0.1, 0.1),
    }
    rows = []
    for name, ends in kinds.items():
        marginals = np.linspace(*ends, WIDTH)
        ours, raw = walsh(marginals, ROWS)[0], histogram(marginals, ROWS)
        rows.append([name, f"{ours:.2e}", f"{raw:.2e}", "Walsh" if ours < raw else "histogram"])
    return f"""### Where the gain ends

The gain needs a density that is sparse in the Walsh basis, which means marginals near 1/2. At n = {ROWS:,}:

{table(["Marginals", "Walsh", "Histogram", "Better"], rows)}
"""


def real_routes(images, width=20, rows=250):
    matrix = read_routes(DATA / "routes" / "atlas" / "repeated-2023").load().matrix
    order = np.random.default_rng(0).permutation(matrix.shape[0])
    commonest = np.argsort(-matrix[order[:rows]].sum(axis=0), kind="stable")[:width]
    training, test = np.split(matrix[order][:, commonest].toarray(), [rows])
    estimators = {
        "Walsh, default threshold": WalshDensity(debias=False),
        "Walsh, threshold 2 ln n/n": WalshDensity(2 * np.log(rows) / rows, debias=False),
        "Histogram": WalshDensity(0, debias=False),
    }
    empirical = WalshDensity(0, debias=False).fit(test)
    own = (empirical.amplitudes_**2).sum()
    lines, errors = [], []
    for name, estimator in estimators.items():
        error = (own - estimator.fit(training).quadratic_score(test)) / 2**width
        errors.append(error)
        lines.append([name, f"{len(estimator.amplitudes_):,}", f"{estimator.n_nodes_:,}", f"{error:.4f}"])
    amplitudes = np.abs(estimators["Histogram"].amplitudes_)
    ranks = np.unique(np.geomspace(1, len(amplitudes), 300).astype(int))
    figure, axes = panels(1)
    axes.plot(ranks, amplitudes[ranks - 1], label="routes")
    axes.axhline(
        estimators["Walsh, default threshold"].threshold_ ** 0.5, color="k", linestyle="--", label="threshold"
    )
    axes.set(xlabel="rank", ylabel="|amplitude|", yscale="linear")
    axes.legend(frameon=False)
    figure.savefig(images / "walsh-routes.png", dpi=90)
    share = len(estimators["Walsh, default threshold"].amplitudes_) / 2**width
    verdicts = claims(
        (
            "Few coefficients matter (read as under 1%)",
            share < 0.01,
            f"{share:.0%} pass the default threshold",
        ),
        ("It beats the histogram", [error < errors[-1] for error in errors[:-1]], "The errors above"),
    )
    return f"""### Real routes (p = {width}, n = {rows})

The slides' NICO traceroutes were not to be had. In their place stand {rows} random routes of the repeated
RIPE Atlas campaign, on their {width} commonest routers. The error is against the histogram of the other
{len(test):,} routes.

![The sorted amplitudes of real routes](images/walsh-routes.png)

{table(["Estimator", "Coefficients kept", "Prefixes judged", "Squared error"], lines)}

{verdicts}

The routes take only {len(np.unique(training, axis=0))} patterns, and a density on few points is spread over
the whole Walsh basis. This is why
[`astray constellations`](constellations.md) works in the biased basis.
"""


def section(images: Path) -> str:
    """Save the figures in `images`, and give this part of the page."""
    images.mkdir(parents=True, exist_ok=True)
    opening = f"""## Hypergraph: the Walsh estimator

The slides test [the estimator](methods/walsh.md) at p = {WIDTH} and n = {ROWS:,} on a product of marginals.
Their text gives rates, but neither the marginals nor any measured error. Here the marginals are spread evenly
from 0.2 to 0.8, the error is Σ (f̂ − f)² over all 2^p rows, and each point is the mean of {RUNS} samples.
"""
    return "\n".join(
        [opening, against_n(images), against_work(images), other_marginals(), real_routes(images)]
    )
