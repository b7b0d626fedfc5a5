"""The Walsh estimator against the slides' pairwise W_u and a full transform, and how wide it reaches."""

import numpy as np

from astray import LimitError, WalshDensity
from astray.hypergraph.walsh.bits import pack, transform
from astray.hypergraph.walsh.energy import Sample
from benchmarks.harness import figure, seconds, speedup

AMPLITUDE, PARITIES = 0.05, 4


def planted(rows, width, seed, amplitude=AMPLITUDE):
    """Rows from the density 2⁻ᵖ (1 + a Σ (−1)^(s·x)), for a few random sets s, and those sets."""
    rng = np.random.default_rng(seed)
    sets = rng.integers(1, 1 << width, PARITIES)
    drawn = rng.integers(1 << width, size=3 * rows)
    density = 1 + amplitude * (1 - 2.0 * (np.bitwise_count(drawn[:, None] & sets) & 1)).sum(axis=1)
    drawn = drawn[rng.random(len(drawn)) * (1 + amplitude * PARITIES) < density][:rows]
    return (drawn[:, None] >> np.arange(width) & 1).astype(np.uint8), set(sets.tolist())


def pairwise_energy(table, prefix):
    """W_u as a sum over all pairs of rows. The suffixes are packed, so a pair costs one comparison."""
    signs = (1 - 2 * (table[:, : len(prefix)] @ prefix % 2)).astype(np.int8)
    suffixes = table[:, len(prefix) :] @ (1 << np.arange(table.shape[1] - len(prefix)))
    blocks = np.array_split(np.arange(len(table)), len(table) // 50)
    total = sum(signs[block] @ ((suffixes[block, None] == suffixes) * signs).sum(axis=1) for block in blocks)
    return total / len(table) ** 2 / 2 ** len(prefix)


def full_transform(table, threshold):
    """The sets that pass, from all 2^p sums as 32-bit integers."""
    sums = np.zeros(1 << table.shape[1], np.int32)
    np.add.at(sums, pack(table == 1), np.int32(1))
    transform(sums)
    return np.flatnonzero(np.abs(sums, out=sums) >= int(np.ceil(len(table) * threshold**0.5)))


def found(table, **options):
    return set(pack(WalshDensity(**options).fit(table).sets_).tolist()) - {0}


def energy_speed():
    table, prefix = planted(10_000, 15, 0)[0], np.array([1, 0, 1, 1, 0, 0, 1])
    fitted = WalshDensity(debias=False).fit(table)
    np.testing.assert_allclose(fitted.energy(prefix), pairwise_energy(table, prefix))
    peer = seconds(lambda: pairwise_energy(table, prefix))
    speedup(
        "W_u at n = 10,000, against all pairs in NumPy", seconds(lambda: fitted.energy(prefix), 30), peer, 100
    )
    ours = seconds(lambda: Sample.of(pack(table == 1), 15).energy(0b1001101, 7, debias=False), 30)
    speedup("The same, with packing and sorting the rows", ours, peer, 100)


def search_speed(runs):
    table = planted(100_000, 24, 0)[0]
    threshold = WalshDensity().fit(table).threshold_
    peer = seconds(lambda: full_transform(table, threshold), 7)
    for name, options in (("min_amplitude=0.05", {"min_amplitude": AMPLITUDE}), ("defaults", {})):
        ours = seconds(lambda options=options: WalshDensity(**options).fit(table), 7)
        speedup(f"Walsh search at p = 24, n = 100,000 ({name}), against a full transform", ours, peer, 2)
        drawn = (planted(100_000, 24, seed) for seed in range(runs))
        exact = sum(found(rows, **options) == sets for rows, sets in drawn)
        figure(
            f"Runs that find the {PARITIES} parities and nothing else ({name})", f"{exact} of {runs}", "all"
        )


def widest(rows, amplitude):
    """The most columns that the default budget allows, and whether the parities are found there."""
    for width in range(50, 20, -1):
        table, sets = planted(rows, width, 0, amplitude)
        try:
            return width, found(table, min_amplitude=amplitude) >= sets
        except LimitError:
            continue
    raise AssertionError("A full transform of 21 columns is within the budget.")


def main(runs=30):
    energy_speed()
    search_speed(runs)
    for rows, amplitude in ((10_000, 0.1), (10_000, 0.2), (100_000, 0.05), (100_000, 0.2)):
        width, complete = widest(rows, amplitude)
        name = f"Largest p within the default budget at n = {rows:,}, amplitude {amplitude}"
        figure(name, width, "", "all parities found" if complete else "a parity missed")


if __name__ == "__main__":
    main()
