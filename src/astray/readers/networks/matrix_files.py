"""Matrices saved by numerical software: Matrix Market, and NumPy's or SciPy's `.npz`."""

import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from astray.data.cells import shown
from astray.data.graph import Graph
from astray.errors import InputError, LimitError
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.networks.foreign import check_square, matrix_graph, read_as
from astray.readers.options import ReadOptions

LARGEST_NPZ = 8 << 30
"""The most bytes that an `.npz` file may unpack to."""
# The Network Repository's files have one % in their first line.
_HEADER = re.compile(rb"\s*%%? ?MatrixMarket(.*)\n(?:[ \t]*+(?:%.*+)?\n)*+", re.IGNORECASE)
_FORTRAN = bytes.maketrans(b"dD", b"ee")


def read_matrix_market(item: Input, options: ReadOptions, ledger: Ledger) -> Graph:
    """A coordinate or array file. The nodes keep its numbers, from 1."""
    from scipy.io import mminfo, mmread

    text = _checked_text(b"".join([*item.blocks(ledger), b"\n"]), item)
    with read_as("Matrix Market", item):
        rows, columns, entries, _, field, _ = mminfo(io.BytesIO(text))
        check_square((rows, columns), item)
        if not rows:  # SciPy would divide by it, and end the process.
            return Graph.from_edges([], [], directed=options.directed)
        if entries > 2 * len(text):
            raise InputError(f"{item.name} declares {entries:,} entries and is cut short of them.")
        matrix = sp.csr_array(mmread(io.BytesIO(text), spmatrix=False))
        if field == "pattern":
            matrix.data[:] = 1
        return matrix_graph(matrix, range(1, rows + 1), options, ledger)


def _checked_text(text: bytes, item: Input) -> bytes:
    """The file made fit for SciPy, which stops short, in silence, at `1,5`, `1D5` or an integer `1.5`."""
    if not (header := _HEADER.match(text)):
        raise InputError(f"{item.name} is not a Matrix Market file: it does not start with %%MatrixMarket.")
    body = text[header.end() :].translate(_FORTRAN)
    if odd := body.translate(None, b"0123456789+-.eE \t\n"):
        at = header.end() + body.index(odd[:1])
        line, number = (
            text[text.rfind(b"\n", 0, at) + 1 : text.index(b"\n", at)],
            text.count(b"\n", 0, at) + 1,
        )
        raise InputError(f'{item.name}, line {number}: "{shown(line.decode())}" is not a row of numbers.')
    kind = re.sub(rb"(?i)(unsigned-)?integer", b"real", header[1])
    return b"%%MatrixMarket" + kind + b"\n" * header[0].count(b"\n") + body


def read_npz(item: Input, options: ReadOptions, ledger: Ledger) -> Graph:
    """A sparse or dense matrix. The nodes are numbered from 0."""
    with item.plain(ledger) as path, read_as("a NumPy matrix", item):
        matrix = npz_matrix(path, item, ledger, ("adjacency", "A"))
        check_square(matrix.shape, item)
        return matrix_graph(matrix, None, options, ledger)


def npz_matrix(path: Path, item: Input, ledger: Ledger, names: Sequence[str]) -> Any:
    """The sparse or dense matrix in a file: of several arrays, the first of `names` or the one 2-D array.

    Nothing is unpickled.
    """
    if item.start(6) == b"\x93NUMPY":
        return np.array(np.load(path, mmap_mode="r", allow_pickle=False))
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_NPZ:
            raise LimitError(
                f"{item.name} unpacks to more than {LARGEST_NPZ >> 30} GiB. Save it as a sparse matrix."
            )
    with np.load(path, allow_pickle=False) as arrays:
        if "format" in arrays and "shape" in arrays:
            matrix = sp.load_npz(path)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
            return matrix
        found = [name for name in names if name in arrays][:1] or [n for n in arrays if arrays[n].ndim == 2]
        if len(found) != 1:
            raise InputError(
                f"it has {len(found)} arrays of two dimensions. Save just one, or name it {names[0]}."
            )
        if others := [name for name in arrays if name != found[0]]:
            ledger.note(f"array {found[0]}; not used: {', '.join(others)}")
        return arrays[found[0]]
