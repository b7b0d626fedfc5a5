"""The distinct paths of a batch of routes, as arrays that kernels can walk."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import scipy

from astray.arrays import Ints, Keys
from astray.data.addresses import LOCAL_ADDRESS
from astray.data.hops import split_hops, unescape_all
from astray.data.keys import distinct, intern, label_keys


@dataclass(frozen=True, eq=False)
class Paths:
    """Each distinct pair of source and hops once, in CSR form. Silent hops are gaps in `positions`."""

    of_route: Ints
    """The path of each route of the batch."""
    first_route: Ints
    """The first route that takes each path."""
    indptr: Ints
    nodes: Ints
    """The responders, in order of hop, as places in `labels`."""
    positions: Ints
    """The hop number of each responder, from 0."""
    lengths: Ints
    """The number of hops of each path, silent ones included."""
    labels: pl.Series
    """Each router's distinct label. A local address carries its source: `10.0.0.1@probe`."""
    names: pl.Series
    """Each router as it stands in the routes: `10.0.0.1`."""

    @classmethod
    def of(cls, hops: pl.Series, scopes: pl.Series) -> Paths:
        """The paths of these `hops` strings. A local address is another router in each non-null scope."""
        of_route, first = distinct(pl.DataFrame({"hops": hops, "scope": scopes}))
        indptr, nodes, positions, lengths, tokens = split_hops(hops.gather(first))
        labels = names = unescape_all(tokens)
        local = names.str.contains(LOCAL_ADDRESS).to_numpy()
        if local.any():
            scopes = scopes.gather(first)
            scope_codes, scope_rows = distinct(scopes)
            scope_of_entry = np.repeat(scope_codes, np.diff(indptr))
            # Scope 0 stands for "everywhere".
            pairs = (scope_of_entry.astype(np.int64) + 1) * local[nodes] * len(names) + nodes
            plain = nodes
            nodes, entry = intern(pairs.view(np.uint64))
            names = names.gather(plain[entry])
            scoped = names + "@" + scopes.gather(scope_rows[scope_of_entry[entry]])
            labels = scoped.zip_with(pl.Series(local[plain[entry]]) & scoped.is_not_null(), names)
        return cls(of_route, first, indptr, nodes, positions, lengths, labels, names)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def keys(self) -> Keys:
        """The stable key of each router's label."""
        return label_keys(self.labels)

    @cached_property
    def incidence(self) -> scipy.sparse.csr_array[np.float64]:
        """The 0/1 matrix of paths by routers."""
        shape = (len(self), len(self.labels))
        arrays = np.ones(len(self.nodes)), self.nodes, self.indptr
        matrix: scipy.sparse.csr_array[np.float64] = scipy.sparse.csr_array(arrays, shape=shape, copy=True)
        matrix.sum_duplicates()
        matrix.data[:] = 1
        return matrix
