"""The hypergraph slides' NICO experiment: 250 real routes and 25 random ones."""

from functools import cache

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score
from sklearn.svm import OneClassSVM

import astray
from benchmarks.experiments.page import canvas, claims, paragraphs, picture, table
from benchmarks.harness import DATA

CAMPAIGNS = {
    "PlanetLab": ("planetlab-2017.csv.gz", None, "One source, many destinations (J.-F. Grailet, 2017)"),
    "Repeated Atlas": ("atlas/repeated-2023", None, "A few probes, the same targets for days (RIPE Atlas)"),
    "One-shot Atlas": ("atlas/one-shot-2022", 3, "Many probes, three targets, once each (RIPE Atlas)"),
}
"""The path, the number of targets to draw (or None for all), and a description."""
REAL, RANDOM = 250, 25
SHARE = RANDOM / (REAL + RANDOM)
LEVEL = 0.05
TRIALS = 10
COMPONENTS = (3, 12, 48)
DEFAULT = "`HypergraphDetector()`"


def slides_detector(components=COMPONENTS[0], **options):
    return astray.HypergraphDetector(components, leave_one_out_passes=0, **options)


def slides_name(components):
    return f"The slides' EM, K = {components}"


DETECTORS = {
    **{slides_name(count): slides_detector(count) for count in COMPONENTS},
    DEFAULT: astray.HypergraphDetector(),
    "One-class SVM": OneClassSVM(nu=SHARE),
    "K-MST": astray.KMSTDetector(SHARE),
}


@cache
def loaded(path):
    return astray.read_routes(DATA / "routes" / path).load()


def sample(campaign, seed, real=REAL):
    """The 0/1 matrix of real routes and then random ones, and which are random."""
    (path, count, _), random = CAMPAIGNS[campaign], np.random.default_rng(seed)
    routes = loaded(path)
    if count:
        targets = random.choice(routes.frame["target"].unique().sort().to_list(), count, replace=False)
        routes = routes.filter(routes.frame["target"].is_in(targets.tolist()))
    matrix = routes[np.sort(random.choice(len(routes), real, replace=False))].matrix.toarray()
    # Routers are numbered as they first appear, so that those of one route lie together in the figure.
    matrix = matrix[:, np.argsort(matrix.argmax(axis=0), kind="stable")]
    rows = np.vstack([matrix, random.random((RANDOM, matrix.shape[1])) < matrix.mean()])
    return sp.csr_array(rows), np.arange(len(rows)) >= real


def judge(detector, matrix, planted):
    """True flags, false flags and AUC; then π, and the true and false flags at 1 − γ ≤ `LEVEL`."""
    scores = detector.fit(matrix).decision_function(matrix)
    flagged = scores < 0
    figures = [flagged[planted].sum(), flagged[~planted].sum(), roc_auc_score(planted, -scores)]
    if isinstance(detector, astray.HypergraphDetector):
        sure = 1 - detector.gamma_ <= LEVEL
        figures += [detector.pi_, sure[planted].sum(), sure[~planted].sum()]
    return figures


def draw(detector):
    figure = canvas(4)
    names = range(detector.n_components_)
    panels = figure.subplot_mosaic([["weights", str(k)] for k in names], width_ratios=[2, 3])
    pi = np.array([step.pi for step in detector.history_])
    weights = np.array([step.alpha for step in detector.history_]) * (1 - pi[:, None])
    iterations, left = np.arange(1, len(pi) + 1), panels["weights"]
    for k in names:
        left.plot(iterations, weights[:, k], marker=".", label=f"component {k + 1}")
        theta = detector.means_[k]
        panels[str(k)].vlines(np.arange(len(theta)), 0, theta, color=f"C{k}")
        panels[str(k)].set(ylim=(0, 1), ylabel=f"θ, comp. {k + 1}")
    panels[str(names[-1])].set_xlabel("Router")
    left.plot(iterations, pi, "k.-", label="π")
    left.axhline(SHARE, color="0.6", linestyle=":", label="planted share")
    left.set(xlabel="EM iteration", ylabel="Mixture weight", ylim=(0, None))
    left.xaxis.get_major_locator().set_params(integer=True)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure


def finds(figures):
    true, false = figures[:2]
    return true >= 0.9 * RANDOM and false < 0.1 * (true + false)


def verdicts(means):
    plain = {campaign: each[slides_name(COMPONENTS[0])] for campaign, each in means.items()}
    by_count = {campaign: [each[slides_name(k)][0] for k in COMPONENTS] for campaign, each in means.items()}
    sure = {campaign: (each[5], each[4] + each[5]) for campaign, each in plain.items() if each[4] + each[5]}
    return claims(
        (
            "EM finds the random routes (read as 90% of them, with under 10% of flags false)",
            [finds(each) for each in plain.values()],
            f"Random and real routes flagged at K = {COMPONENTS[0]}: "
            + "; ".join(f"{name} {each[0]:.1f} and {each[1]:.1f}" for name, each in plain.items())
            + f". The default meets this bar on {sum(finds(each[DEFAULT]) for each in means.values())} of "
            f"{len(means)} campaigns",
        ),
        (
            "There is no parameter to tune (read as finding some, and at least half as many at any K)",
            [2 * min(found) >= max(found) > 0 for found in by_count.values()],
            f"Random routes flagged at K = {', '.join(map(str, COMPONENTS))}: "
            + "; ".join(f"{name} {', '.join(f'{x:.1f}' for x in found)}" for name, found in by_count.items()),
        ),
        (
            "The false discovery rate is accurate (read as at most twice the stated level)",
            [false <= 2 * LEVEL * flags for false, flags in sure.values()],
            f"Real routes among the flags at K = {COMPONENTS[0]} and level {LEVEL}, where there are flags: "
            + "; ".join(f"{name} {false:.1f} of {flags:.1f}" for name, (false, flags) in sure.items()),
        ),
    )


def shapes(samples):
    rows = [["NICO, on the slides", "3 sources, 83 destinations", "1,105", 15]]
    for campaign, drawn in samples.items():
        width, length = np.mean([(matrix.shape[1], matrix[:REAL].nnz / REAL) for matrix, _ in drawn], axis=0)
        rows.append([campaign, CAMPAIGNS[campaign][2], f"{width:,.0f}", f"{length:.1f}"])
    return table(["Campaign", "Shape", "Routers", "Routers a route"], rows)


def results(means):
    rows = [
        [campaign, name, f"{true:.1f}", f"{false:.1f}", f"{auc:.3f}"]
        + ([f"{more[0]:.3f}", f"{more[1]:.1f}, {more[2]:.1f}"] if more else ["", ""])
        for campaign, each in means.items()
        for name, (true, false, auc, *more) in each.items()
    ]
    flags = f"Random flagged, of {RANDOM}", f"Real flagged, of {REAL}"
    return table(["Campaign", "Detector", *flags, "AUC", "π", f"At 1 − γ ≤ {LEVEL}: random, real"], rows)


def section(images):
    samples = {campaign: [sample(campaign, seed) for seed in range(TRIALS)] for campaign in CAMPAIGNS}
    means = {
        campaign: {
            name: np.mean([judge(d, *each) for each in drawn], axis=0) for name, d in DETECTORS.items()
        }
        for campaign, drawn in samples.items()
    }
    found = [judge(slides_detector(), *each)[0] for each in samples["PlanetLab"]]
    middle = np.argsort(found, kind="stable")[TRIALS // 2]
    return paragraphs(
        "## Hypergraph: real routes with random ones",
        f"""We could not get the slides' {REAL} NICO traceroutes. Samples of {REAL} routes from three public
        campaigns stand in, none quite of NICO's shape. As on the slides, the order of hops is ignored, and
        each of {RANDOM} added routes holds every router with the same chance, so that its mean length is that
        of the rest. Real routes count as normal, though some are odd in their own right.""",
        shapes(samples),
        f"""The figure fits the slides' three components by plain EM to the median PlanetLab sample, in which
        {found[middle]} random routes are flagged; the samples range from {min(found)} to {max(found)}, as a
        component may settle on the random routes. The start is ours, as the slides give none: each route
        begins in the component of its nearest seed. So is a prior on θ with the weight of one route.""",
        picture(
            draw(slides_detector().fit(samples["PlanetLab"][middle][0])),
            images / "routes-mixture.png",
            "The mixture weights by iteration, and θ by router for each component",
        ),
        f"""The table has means of {TRIALS} samples; the slides give plots and no counts. EM flags a route
        where η > 1/2. In plain EM an odd route raises its own θ, and the more so the smaller its component.
        {DEFAULT}, astray's default, chooses K and judges each route by the others' counts. The SVM
        (scikit-learn's, with its default kernel) and K-MST are told the planted share, {SHARE:.3f}, which EM
        estimates as π.""",
        results(means),
        verdicts(means),
    )
