"""Lanczos' recurrence on eight vectors at once, each with its own blend of two matrices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from astray.arrays import Floats, Ints
from astray.data.graph import Graph
from astray.kernels import even_slices, in_threads, row_slices, vector_kernel
from astray.spectral.lanczos.lanes import LANES, load, splat, store, zero_block
from astray.spectral.laplacian import Laplacian
from astray.spectral.prefetch import prefetch

_AHEAD = 24
Pair = tuple[Floats, Floats]


@dataclass(frozen=True)
class Pencil:
    """The matrices xA + yB, for A and B in the form of a `Laplacian` whose links are the same.

    A blend is a 2 × LANES array: the x and the y of each lane.
    """

    first: Laplacian
    second: Laplacian

    @classmethod
    def of(cls, a: Laplacian, b: Laplacian) -> Pencil:
        """The pencil of two aligned Laplacians, each given zeros for the links that only the other has."""
        imaginary: Any = b.links.to_scipy()
        both = 1j * imaginary + a.links.to_scipy()
        structure = both.indptr.astype(np.int64), both.indices.astype(np.int32, copy=False)
        first, second = (
            Laplacian(
                Graph(*structure, weights.copy(), a.links.labels, signed=own.links.signed),
                own.diagonal,
                own.jumps,
            )
            for own, weights in ((a, both.data.real), (b, both.data.imag))
        )
        return cls(first, second)

    def forms(self, blend: Floats, block: Floats) -> Floats:
        """vᵀXv for the vector v and the matrix X of each lane."""
        return self._multiply(blend, block, np.zeros(LANES), zero_block(len(block)))

    def lanczos(self, blend: Floats, block: Floats) -> Iterator[Pair]:
        """Each step's α and β² for each lane, without end. It overwrites `block`.

        Vectors are stored as they come, and their lengths go into the next step's factors.
        """
        before, slices = zero_block(len(block)), even_slices(len(block), 2)
        inverse, back = _inverse(np.sqrt(np.einsum("ij,ij->j", block, block))), np.zeros(LANES)
        while True:
            alpha = inverse * self._multiply(blend * inverse, block, back, before)
            squares = np.sum(in_threads(_subtract, slices, before, alpha * inverse, block), axis=0)
            squares[squares < (1e-14 * alpha) ** 2] = 0
            yield alpha, squares
            beta = np.sqrt(squares)
            block, before, inverse, back = before, block, _inverse(beta), beta * inverse

    def work(self, steps: int) -> float:
        """The cost of so many steps, in matrix entries visited. Python's own share counts as 30,000."""
        links = self.first.links
        return steps * (len(links.indices) + 4 * links.nodes + 30_000)

    def _multiply(self, blend: Floats, block: Floats, back: Floats, out: Floats) -> Floats:
        """out = X·block − back·out, and the product of that with `block`, lane by lane."""
        a, b = self.first, self.second
        matrices = (a.links.weights, b.links.weights), (a.sparse_diagonal, b.sparse_diagonal)
        factors = np.array([*blend, back])
        sums = in_threads(
            _product, self._slices, a.links.indptr, a.links.indices, *matrices, factors, block, out
        )
        products: Floats = np.sum(sums, axis=0)
        for part, factor in zip((a, b), blend, strict=True):
            for u, v in part.jumps:
                along = np.array([v @ block, u @ block])
                out -= np.column_stack([u, v]) @ (along * factor / 2)
                products -= factor * along[0] * along[1]
        return products

    @cached_property
    def _slices(self) -> Ints:
        return row_slices(self.first.links.indptr, 2)


def _inverse(values: Floats) -> Floats:
    return 1 / np.where(values > 0, values, np.inf)


@vector_kernel
def _product(
    start: int,
    stop: int,
    indptr: Ints,
    indices: Ints,
    weights: Pair,
    diagonals: Pair,
    factors: Floats,
    block: Floats,
    out: Floats,
) -> Floats:
    (weights_a, weights_b), (diagonal_a, diagonal_b) = weights, diagonals
    x, y, back = load(factors, 0), load(factors, 1), load(factors, 2)
    products, last, cells = splat(0.0), len(indices) - 1, block.reshape(-1)
    for row in range(start, stop):
        own = load(block, row)
        sum_a, sum_b = splat(diagonal_a[row]) * own, splat(diagonal_b[row]) * own
        for entry in range(indptr[row], indptr[row + 1]):
            prefetch(cells, LANES * indices[np.uint64(min(entry + _AHEAD, last))])
            other = load(block, indices[np.uint64(entry)])
            sum_a = sum_a - splat(weights_a[np.uint64(entry)]) * other
            sum_b = sum_b - splat(weights_b[np.uint64(entry)]) * other
        result = x * sum_a + y * sum_b - back * load(out, row)
        store(out, row, result)
        products = products + result * own
    sums = np.empty(LANES)
    store(sums, 0, products)
    return sums


@vector_kernel
def _subtract(start: int, stop: int, out: Floats, factors: Floats, block: Floats) -> Floats:
    """out −= factors·block, and the squared length of each lane."""
    factor, squares = load(factors, 0), splat(0.0)
    for row in range(start, stop):
        result = load(out, row) - factor * load(block, row)
        store(out, row, result)
        squares = squares + result * result
    sums = np.empty(LANES)
    store(sums, 0, squares)
    return sums
