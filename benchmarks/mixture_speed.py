"""Ten EM iterations at K = 16, from the 0/1 matrix to the fitted estimator, against StepMix and SciPy."""

import warnings

import numpy as np
import scipy.sparse as sp

from astray import BernoulliMixture, read_routes
from benchmarks.harness import DATA, in_turn, seconds, speedup

COMPONENTS, ITERATIONS = 16, 10


def ours(matrix):
    return BernoulliMixture(COMPONENTS, max_iter=ITERATIONS, tol=0).fit(matrix)


def stepmix(table):
    from stepmix import StepMix

    quiet = {"verbose": 0, "progress_bar": 0, "random_state": 0}
    with warnings.catch_warnings(action="ignore"):
        model = StepMix(
            COMPONENTS, measurement="bernoulli", max_iter=ITERATIONS, abs_tol=0, rel_tol=0, **quiet
        )
        return model.fit(table)


def scipy_em(matrix):
    """The same EM with sparse matrix products, from random shares."""
    shares = np.random.default_rng(0).random((matrix.shape[0], COMPONENTS))
    prior = matrix.nnz / np.prod(matrix.shape)
    for _ in range(ITERATIONS):
        sizes = shares.sum(axis=0) + 1e-12
        theta = (matrix.T @ shares + prior) / (sizes + 1)
        absent = np.log1p(-theta)
        shares = matrix @ (np.log(theta) - absent)
        shares += absent.sum(axis=0) + np.log(sizes)
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(shares, out=shares)
        shares /= shares.sum(axis=1, keepdims=True)
    return theta


def distinct_routes(count, sources=1000, hops=5):
    """A route for each pair of source and target: an access part, a transit part and the target's part."""
    rng = np.random.default_rng(0)
    source, target = np.divmod(rng.permutation(count), max(1, count // sources))
    transit = (source // 20 * 7 + target // 20 * 13) % 200
    starts = np.column_stack([source, sources + transit, sources + 200 + target])
    places = (starts[:, :, None] * hops + np.arange(hops)).reshape(count, -1)
    routers = (places * 3 + rng.integers(3, size=places.shape)).astype(np.int32)
    indptr = np.arange(count + 1, dtype=np.int32) * 3 * hops
    return sp.csr_array((np.ones(routers.size), routers.ravel(), indptr))


def main(routes=1_000_000):
    matrix = read_routes(DATA / "routes" / "atlas" / "one-shot-2022").load().matrix
    table = matrix.toarray()
    # Not in turn: StepMix's BLAS threads go on spinning for longer than one of our fits takes.
    times = seconds(lambda: ours(matrix), repeats=9), seconds(lambda: stepmix(table), repeats=9)
    name = f"EM on {matrix.shape[0]:,} one-shot Atlas routes"
    speedup(f"{name}, against StepMix", *times, 100)
    matrix = distinct_routes(routes)
    times = in_turn(lambda: ours(matrix), lambda: scipy_em(matrix))
    speedup(f"EM on {routes:,} distinct simulated routes, against SciPy-sparse EM", *times, 3)


if __name__ == "__main__":
    main()
