"""FINGER's approximations (Chen, Wu, Liu and Rajapakse, ICML 2019), as published."""

from math import log

import numpy as np

from astray.arrays import Floats
from astray.data.adjacency import Adjacency
from astray.kernels import even_slices, in_threads, row_slices, vector_kernel
from astray.spectral.laplacian import Laplacian

_MOST_STEPS = 5000
_DENSE = 64


def quadratic_entropy(laplacian: Laplacian) -> float:
    """Q = 1 − tr ρ², the second-order approximation of the entropy."""
    return max(1 - squared_norm(laplacian, laplacian.scale), 0.0) if laplacian.volume else 0.0


def finger_entropy(laplacian: Laplacian) -> float:
    """Ĥ = −Q ln λ_max(ρ), a lower bound of the entropy."""
    if not laplacian.volume:
        return 0.0
    return quadratic_entropy(laplacian) * max(0.0, -log(largest_eigenvalue(laplacian)))


def finger_online_entropy(laplacian: Laplacian) -> float:
    """H̃ = −Q ln(2 d_max/vol), a lower bound of Ĥ."""
    if not laplacian.volume:
        return 0.0
    return quadratic_entropy(laplacian) * max(0.0, -log(2 * laplacian.diagonal.max() * laplacian.scale))


def squared_norm(laplacian: Laplacian, scale: float) -> float:
    """The sum of the squares of all entries of `scale` times the matrix."""
    weights, diagonal = laplacian.links.weights, laplacian.sparse_diagonal * scale
    total = sum(in_threads(_squares, even_slices(len(weights), 0.2), weights, scale)) + (diagonal**2).sum()
    jumps = [(u * scale, v) for u, v in laplacian.jumps]
    for u, v in jumps:
        total -= 2 * u @ (diagonal * v - scale * (laplacian.links.to_scipy() @ v))
        total += sum((u @ x) * (v @ y) + (u @ y) * (v @ x) for x, y in jumps) / 2
    return float(total)


def largest_eigenvalue(laplacian: Laplacian) -> float:
    """λ_max of the density matrix, by Lanczos' method."""
    links, scale = laplacian.links, laplacian.scale
    if links.nodes <= _DENSE:
        return float(np.linalg.eigvalsh(laplacian.density())[-1])
    diagonal, slices = laplacian.sparse_diagonal, row_slices(links.indptr)
    # The top eigenvector peaks at a node with at least half the top degree, so start from such nodes.
    vector = np.square(np.square(diagonal / diagonal.max()))
    vector *= np.random.default_rng(0).uniform(-1, 1, links.nodes)
    vector /= np.sqrt(np.square(vector).sum())
    before = np.zeros(links.nodes)
    alphas: list[float] = []
    betas, top, check = [0.0], 0.0, 3
    while True:
        before *= -betas[-1]
        for u, v in laplacian.jumps:
            before -= scale / 2 * (u * (v @ vector) + v * (u @ vector))
        alphas.append(sum(in_threads(add_product, slices, links.arrays, diagonal, scale, vector, before)))
        betas.append(_subtract(before, alphas[-1], vector) ** 0.5)
        if len(alphas) >= check or betas[-1] < 1e-12 * alphas[0]:
            last, (top, residual) = top, _top_pair(alphas, betas[1:])
            if residual < 1e-8 * top or (top - last < 1e-14 * top) or len(alphas) >= _MOST_STEPS:
                return top
            check += 1 + check // 10
        before /= betas[-1]
        before, vector = vector, before


def _top_pair(alphas: list[float], betas: list[float]) -> tuple[float, float]:
    """The largest Ritz value, and the norm of its residual."""
    from scipy.linalg import eigh_tridiagonal

    last = len(alphas) - 1
    values, vectors = eigh_tridiagonal(alphas, betas[:-1], select="i", select_range=(last, last))
    return float(values[0]), float(abs(vectors[-1, 0]) * betas[-1])


@vector_kernel
def _squares(start: int, stop: int, values: Floats, scale: float) -> float:
    total = 0.0
    for value in values[start:stop]:
        total += (value * scale) ** 2
    return total


@vector_kernel
def add_product(
    start: int, stop: int, links: Adjacency, diagonal: Floats, scale: float, vector: Floats, out: Floats
) -> float:
    """out += scale·(D − W)·vector, and the product of the new `out` with `vector`."""
    indptr, indices, weights = links
    product = 0.0
    for row in range(start, stop):
        total = 0.0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += weights[entry] * vector[np.uint32(indices[entry])]
        out[row] += scale * (diagonal[row] * vector[row] - total)
        product += out[row] * vector[row]
    return product


@vector_kernel
def _subtract(out: Floats, factor: float, vector: Floats) -> float:
    """out −= factor·vector, and the squared norm of the result."""
    total = 0.0
    for row in range(len(out)):
        out[row] -= factor * vector[row]
        total += out[row] * out[row]
    return total
