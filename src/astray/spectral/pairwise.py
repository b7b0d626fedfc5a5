"""Distances between all graphs of a collection."""

from collections.abc import Iterable
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from astray.arrays import Floats
from astray.data.snapshot import Snapshot
from astray.progress import track, warn
from astray.spectral.distance import Comparer, as_graphs


def pairwise_distances(
    graphs: Iterable[Any],
    method: str = "auto",
    *,
    tolerance: float | None = None,
    directed: bool = False,
    signed: bool = False,
    random_state: Any = 0,
) -> Floats:
    """The symmetric matrix of `distance` between every two graphs, for scikit-learn's `metric="precomputed"`.

    `graphs` may hold snapshots too. Each graph's own entropy is taken once.

    >>> pairwise_distances([[[0, 1], [1, 0]], [[0, 5], [5, 0]]]).tolist()
    [[0.0, 0.0], [0.0, 0.0]]
    """
    compare = Comparer(method, tolerance, random_state)
    given = [item.graph if isinstance(item, Snapshot) else item for item in graphs]
    members = as_graphs(given, directed=directed, signed=signed)
    distances, clamped = np.zeros((len(members), len(members))), 0
    for i, j in track(combinations(range(len(members)), 2), "Comparing graphs", comb(len(members), 2)):
        estimate = compare(members[i], members[j])
        distances[i, j] = distances[j, i] = estimate.value
        clamped += estimate.clamped
    if clamped:
        warn(
            f"The {method} divergence of {clamped:,} of the pairs is negative. Their distance is given as 0."
        )
    return distances
