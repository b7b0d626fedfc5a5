"""The mixture's test log-likelihood; π and γ on rows from the model; the detectors on labelled sets."""

import lzma

import numpy as np
from sklearn.metrics import roc_auc_score

from astray import BernoulliMixture, HypergraphDetector, KMSTDetector, Routes
from benchmarks.harness import DATA, figure
from tests.hypergraph.naive import drawn

SETS = DATA / "sets"
LEVELS = np.array([0.01, 0.05, 0.2])
SEEDS = 20


def likelihoods():
    for name, target in (("nltcs", "≥ −6.1"), ("plants", "≥ −13.6")):
        train, test = (
            np.loadtxt(SETS / f"{name}.{part}.data.xz", delimiter=",") for part in ("train", "test")
        )
        mixture = BernoulliMixture().fit(train)
        figure(
            f"Test log-likelihood, {name}",
            f"{mixture.score(test):.2f}",
            target,
            f"K = {mixture.n_components_}",
        )


def calibration(width, off, pi=0.1):
    estimates, rates = [], []
    for seed in range(SEEDS):
        matrix, anomalous = drawn(5000, width, 4, pi, ones=12, off=off, seed=seed)
        detector = HypergraphDetector().fit(matrix)
        estimates.append(detector.pi_)
        rates.append([1 - anomalous[1 - detector.gamma_ <= level].mean() for level in LEVELS])
    detail = f"5,000 rows from the model, {SEEDS} seeds"
    figure(f"π, {width:,} columns", f"{np.mean(estimates):.3f} ± {np.std(estimates):.3f}", pi, detail)
    realised = ", ".join(f"{rate:.3f}" for rate in np.mean(rates, axis=0))
    figure(f"Realised FDR by 1 − γ, {width:,} columns", realised, ", ".join(map(str, LEVELS)), detail)


def labelled_sets():
    with lzma.open(SETS / "email-Enron-full_inject_unexpected.txt.xz", "rt") as file:
        lines = [line.split() for line in file]
    enron = Routes.from_hops(line[0].split(",") for line in lines), [int(line[2]) for line in lines]
    ads = np.load(SETS / "17_InternetAds.npz")
    for name, (X, y) in {"Enron": enron, "InternetAds": (ads["X"] > 0, ads["y"])}.items():
        for detector in (HypergraphDetector(), KMSTDetector(), KMSTDetector(method="knn")):
            figure(f"AUC, {name}, `{detector}`", f"{roc_auc_score(y, -detector.fit(X).score_samples(X)):.3f}")


def main():
    likelihoods()
    calibration(40, 0.05)
    calibration(1000, 0.003)
    labelled_sets()


if __name__ == "__main__":
    main()
