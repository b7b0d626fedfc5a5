"""What all estimators share: reading `X`, and checking parameters."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from astray.arrays import Floats, Keys
from astray.data.keys import label_keys
from astray.data.routes import Routes
from astray.errors import InputError
from astray.hypergraph.rows import binary_matrix, column_keys


class BinaryEstimator(BaseEstimator):  # type: ignore[misc]
    """Reads `X`, and holds later input to the columns of the fit."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _read(self, X: Any, *, fitting: bool = False) -> tuple[sp.csr_array[Any], Keys]:
        """The 0/1 matrix, and the keys of its columns."""
        table, columns = self._read_table(X, fitting)
        return binary_matrix(table, getattr(self, "feature_names_in_", None)), columns

    def _read_table(self, X: Any, fitting: bool) -> tuple[Any, Keys]:
        """As `_read`, but a dense table stays dense, and its values are not checked."""
        if not fitting:
            check_is_fitted(self)
        if hasattr(type(X), "load"):  # What `read_routes` returns.
            X = X.load()
        if isinstance(X, Routes):
            return self._read_routes(X, fitting)
        try:
            X = validate_data(self, X, reset=fitting, accept_sparse="csr", ensure_all_finite=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"X is not a table of 0s and 1s that fits this estimator. {error}") from error
        names = getattr(self, "feature_names_in_", None)
        if fitting:
            self._columns = column_keys(X, None if names is None else label_keys(pl.Series(list(names))))
        return X, self._columns

    def _read_routes(self, routes: Routes, fitting: bool) -> tuple[sp.csr_array[Any], Keys]:
        if fitting:
            if not len(routes.labels):
                raise InputError("The routes have no hops, so there is nothing to fit.")
            self.feature_names_in_ = np.array(routes.labels.to_list(), dtype=object)
            self.n_features_in_, self._columns = len(routes.labels), routes.paths.keys
        elif not hasattr(self, "feature_names_in_"):
            raise InputError(
                "Routers cannot be matched to columns without names. Fit on routes or on a frame."
            )
        return routes.matrix, routes.paths.keys


def whole(name: str, value: Any, least: int = 1) -> int:
    """The parameter as an integer, or an error that names it."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}, but must be a whole number of at least {least}.")
    return int(value)


def number(name: str, value: Any, least: float, most: float) -> float:
    """The parameter as a float within its range, or an error that names it."""
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} is {value!r}, but must be a number from {least:g} to {most:g}.")
    return float(value)


def generator(random_state: Any) -> np.random.Generator:
    """A generator from a seed or a generator."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(f"random_state is {random_state!r}, but must be a seed or a generator.") from error


def row_weights(sample_weight: Any, rows: int) -> Floats | None:
    """The checked weight of each row, or None."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight)
    numeric = weights.dtype.kind in "biuf" and weights.shape == (rows,)
    if not (numeric and np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(f"sample_weight must be {rows:,} finite numbers, none negative and not all zero.")
    return weights.astype(np.float64)
