"""The difference of two density matrices as a sum of squares, ±u uᵀ, mostly one for each changed edge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from astray.arrays import Floats, Keys
from astray.data.keys import join_keys
from astray.spectral.lanczos.pencil import Pencil
from astray.spectral.laplacian import ROUNDING, Laplacian


@dataclass(frozen=True)
class Squares:
    """Σ c u uᵀ over the columns u of a sparse matrix, with a key for each that follows its labels."""

    columns: Any
    factors: Floats
    keys: Keys

    def side(self, sign: int) -> tuple[Any, Keys]:
        """The columns √|c|·u whose c has this sign, and their keys."""
        chosen = np.flatnonzero(sign * self.factors > 0)
        return self.columns[:, chosen] @ sp.diags_array(np.sqrt(sign * self.factors[chosen])), self.keys[
            chosen
        ]


def squares_of(pencil: Pencil, x: float, y: float, keys: Keys) -> Squares:
    """yB − xA for the pencil's A and B, with nothing for an entry that cancels."""
    a, b = pencil.first, pencil.second
    parts = [
        _edges(pencil, x, y, keys, sign) for sign in ((1, -1) if a.links.signed or b.links.signed else (1,))
    ]
    if a.jumps or b.jumps:
        excess = _difference(x * _excess(a), y * _excess(b))
        parts += [Squares(sp.eye_array(len(keys), format="csc"), excess, keys), _teleports(pencil, x, y)]
    return Squares(
        sp.hstack([part.columns for part in parts], format="csc"),
        np.concatenate([part.factors for part in parts]),
        np.concatenate([part.keys for part in parts]),
    )


def _difference(first: Floats, second: Floats) -> Floats:
    difference = second - first
    difference[np.abs(difference) <= ROUNDING * first] = 0
    return difference


def _edges(pencil: Pencil, x: float, y: float, keys: Keys, sign: int) -> Squares:
    """A positive edge is w (eᵢ − eⱼ)², and a negative one |w| (eᵢ + eⱼ)²."""
    links = pencil.first.links
    before, after = (sign * x) * links.weights, (sign * y) * pencil.second.links.weights
    change = _difference(np.maximum(before, 0, out=before), np.maximum(after, 0, out=after))
    entries = np.flatnonzero(change)
    rows, columns = links.rows()[entries], links.indices[entries]
    once = keys[rows] < keys[columns]
    rows, columns, count = rows[once], columns[once], int(once.sum())
    ends = np.tile([1.0, -sign], count), np.column_stack([rows, columns]).ravel(), 2 * np.arange(count + 1)
    names = join_keys(keys[rows], keys[columns]) + np.uint64(sign < 0)
    return Squares(sp.csc_array(ends, shape=(links.nodes, count)), change[entries[once]], names)


def _excess(laplacian: Laplacian) -> Floats:
    """What the sparse part has on its diagonal beyond its edges."""
    return laplacian.sparse_diagonal - laplacian.links.degrees


def _teleports(pencil: Pencil, x: float, y: float) -> Squares:
    """The dense part, of rank four at most, by its eigenvectors."""
    pairs = [
        (factor * u, v) for part, factor in ((pencil.first, x), (pencil.second, -y)) for u, v in part.jumps
    ]
    basis = np.linalg.qr(np.column_stack([vector for pair in pairs for vector in pair]))[0]
    small = sum(np.outer(u @ basis, v @ basis) for u, v in pairs)
    values, vectors = np.linalg.eigh((small + np.transpose(small)) / 2)
    columns = basis @ vectors
    # An eigenvector's sign is arbitrary, and must not follow the order of the nodes.
    columns *= np.where((columns**3).sum(axis=0) < 0, -1, 1)
    return Squares(sp.csc_array(columns), values, np.arange(len(values), dtype=np.uint64))
