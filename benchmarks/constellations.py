"""Constellations: planted interactions, independent routers, held-out log-loss, and time against `scan`."""

import time
from tempfile import TemporaryDirectory

import numpy as np
import scipy.sparse as sp

import astray
from astray.simulate.interactions import independent_routers, planted_interactions
from benchmarks.harness import ASTRAY, DATA, command, figure, seconds, speedup

PLANETLAB = DATA / "routes" / "planetlab-2017.csv.gz"
CAMPAIGNS = {
    "repeated Atlas": DATA / "routes" / "atlas" / "repeated-2023",
    "one-shot Atlas": DATA / "routes" / "atlas" / "one-shot-2022",
    "PlanetLab": PLANETLAB,
}


def sets_in(matrix):
    return [set(map(int, routers)) for routers in astray.constellations(matrix, monitors=0).sets["routers"]]


def planted(runs):
    for routes, frequency in ((20_000, 0.01), (5_000, 0.02), (50_000, 0.002)):
        complete = others = 0
        for seed in range(runs):
            matrix, truth = planted_interactions(routes, 1000, frequency, random_state=seed)
            found = sets_in(matrix)
            complete += all(columns in found for columns in truth)
            others += sum(columns not in truth for columns in found)
        name = (
            f"Runs that find all planted sets among 1,000 routers ({routes:,} routes, frequency {frequency})"
        )
        figure(name, f"{complete} of {runs}", "all", f"{others} other sets in all")


def independent(runs):
    kinds = {
        "frequency 0.01": np.full(1000, 0.01),
        "frequencies from 0.5 down to 0.002": 0.5 / np.arange(1, 1001) ** 0.8,
    }
    for name, frequencies in kinds.items():
        empty = sum(not sets_in(independent_routers(10_000, frequencies, seed)) for seed in range(runs))
        figure(f"Runs with no set among 1,000 independent routers ({name})", f"{empty} of {runs}", "95%")


def held_out_loss(training, test, known, others):
    """Nats per route, predicting each other router by its smoothed share among routes alike in the known."""
    patterns = [matrix[:, known] @ 2.0 ** np.arange(len(known)) for matrix in (training, test)]
    cells, codes = np.unique(np.concatenate(patterns), return_inverse=True)
    (ones, sizes), (test_ones, test_sizes) = (
        (
            (
                sp.csr_array((np.ones(len(at)), (at, np.arange(len(at)))), (len(cells), len(at))) @ rows
            ).toarray(),
            np.bincount(at, minlength=len(cells))[:, None],
        )
        for rows, at in zip(
            (training[:, others], test[:, others]), np.split(codes, [training.shape[0]]), strict=True
        )
    )
    chances = (ones + (ones.sum(axis=0) + 0.5) / (sizes.sum() + 1)) / (sizes + 1)
    return (
        -(test_ones * np.log(chances) + (test_sizes - test_ones) * np.log1p(-chances)).sum() / test.shape[0]
    )


def monitors(name, path):
    routes = astray.read_routes(path).load()
    matrix = routes.matrix
    held = np.random.default_rng(0).random(len(routes)) < 0.3
    training, test = matrix[~held], matrix[held]
    place = {label: column for column, label in enumerate(routes.labels)}
    picked = astray.constellations(astray.Routes.from_matrix(training, routes.labels)).monitors
    ours, commonest = (
        [place[label] for label in picked],
        np.argsort(-training.sum(axis=0), kind="stable")[:10],
    )
    others = np.setdiff1d(np.arange(matrix.shape[1]), [*ours, *commonest])
    losses = [held_out_loss(training, test, known, others) for known in (ours, commonest, [])]
    detail = f"{losses[2]:.2f} with no router known"
    figure(
        f"Held-out log-loss of the other routers given {len(ours)} picks, {name}",
        f"{losses[0]:.2f} nats",
        f"< {losses[1]:.2f} (the 10 commonest)",
        detail,
    )


def speed():
    with TemporaryDirectory() as folder:
        words = ([*ASTRAY, name, PLANETLAB, "-o", folder] for name in ("constellations", "scan"))
        times = [seconds(lambda line=line: command(line)) for line in words]
    speedup("`constellations` on PlanetLab, against `scan`", *times, 1)
    matrix, truth = planted_interactions(1_000_000, 100_000, 1e-4, 0.001)
    routes, start = astray.Routes.from_matrix(matrix), time.perf_counter()
    found = [set(map(int, routers)) for routers in astray.constellations(routes).sets["routers"]]
    detail = f"{sum(columns in found for columns in truth)} of {len(truth)} planted sets found"
    figure(
        "Constellations of 1,000,000 routes through 100,000 routers",
        f"{time.perf_counter() - start:.1f} s",
        "",
        detail,
    )


def main():
    planted(20)
    independent(100)
    for name, path in CAMPAIGNS.items():
        monitors(name, path)
    speed()


if __name__ == "__main__":
    main()
