"""The entropy from all eigenvalues, one connected component at a time."""

import os
from collections.abc import Iterator
from math import inf

import numpy as np

from astray.arrays import Floats, Ints
from astray.errors import LimitError
from astray.progress import notice
from astray.spectral.laplacian import Laplacian, mean_density
from astray.spectral.local import shannon

MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
LARGEST = 30_000
"""Nodes in one component. Past this, LAPACK would take hours even where the matrix fits."""
# Up to this Σ size³ over the components, `auto` is `exact` without a try of `lanczos`.
_CHEAP = 1200**3
# LAPACK gets through this much of that sum while `lanczos` visits one entry of the matrix.
_CUBES_PER_ENTRY = 25
# The largest component that `auto` makes dense, which takes 1 GB.
_AUTO_LARGEST = 8000
# Up to this many nodes, finding components costs more than it saves.
_SMALL = 200
_STACK = 1 << 22


def exact_entropy(laplacian: Laplacian) -> float:
    """−Σ λ ln λ over the eigenvalues of the density matrix, in nats."""
    if not laplacian.volume:
        return 0.0
    return max(sum(shannon(np.linalg.eigvalsh(stack)) for stack in _blocks(laplacian)), 0.0)


def lanczos_budget(a: Laplacian, b: Laplacian | None = None) -> float:
    """How many entries `lanczos` may visit before `exact` of `a`, or of its mean with `b`, is the better.

    It is 0 where `exact` is cheap, and infinite where that is out of reach.
    """
    if np.diff(a.links.indptr).max(initial=0) > _AUTO_LARGEST:
        return inf
    sizes = np.bincount(components(a if b is None else mean_density(a, b))).astype(np.float64)
    cubes = float((sizes**3).sum())
    if cubes <= _CHEAP:
        return 0.0
    return cubes / _CUBES_PER_ENTRY if sizes.max() <= _AUTO_LARGEST else inf


def components(laplacian: Laplacian) -> Ints:
    """The number of each node's diagonal block. Teleports join all nodes."""
    links = laplacian.links
    if laplacian.jumps or links.nodes <= _SMALL:
        return np.zeros(links.nodes, np.int32)
    from scipy.sparse.csgraph import connected_components

    # On a symmetric matrix strong components are the same, and need no transpose.
    return connected_components(links.to_scipy(), connection="strong")[1]


def check_fits(nodes: int, matrices: int, way_out: str) -> None:
    """Refuse a component that is too large for so many dense matrices."""
    needed = 8 * matrices * nodes**2
    if nodes > LARGEST or needed > 0.8 * MEMORY:
        limit = min(LARGEST, int((0.1 * MEMORY / matrices) ** 0.5))
        raise LimitError(
            f"An exact result for {nodes:,} connected nodes needs {needed / 1e9:,.1f} GB of memory; "
            f"the limit on this machine is {limit:,} nodes. {way_out}"
        )
    if nodes > _AUTO_LARGEST:
        notice(f"Taking all eigenvalues of {nodes:,} nodes. This may take minutes.")


def _blocks(laplacian: Laplacian) -> Iterator[Floats]:
    """The density matrix's diagonal blocks, those of one size stacked for one call of LAPACK."""
    component = components(laplacian)
    sizes = np.bincount(component)
    check_fits(int(sizes.max()), 2, "Use --method lanczos, or auto.")
    if len(sizes) == 1:
        yield laplacian.density()
        return
    size_of = sizes[component]
    order = np.lexsort((component, size_of))
    weights = laplacian.links.to_scipy()[order][:, order]
    diagonal = laplacian.diagonal[order] * laplacian.scale
    for size, first, count in zip(
        *np.unique(size_of[order], return_index=True, return_counts=True), strict=True
    ):
        step = size * max(1, _STACK // size**2)
        for start in range(first, first + count, step):
            stop = min(start + step, first + count)
            entries, places = weights[start:stop].tocoo(), np.arange(stop - start)
            stack = np.zeros((stop - start, size))
            stack[entries.row, (entries.col - start) % size] = entries.data * -laplacian.scale
            stack[places, places % size] = diagonal[start:stop]
            yield stack.reshape(-1, size, size)
