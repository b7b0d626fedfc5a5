"""Labels as 64-bit keys. An integer is its own key, so arrays of integers never become text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from astray.arrays import Array, Floats, Ints
from astray.data.graph import as_labels
from astray.data.keys import packed, text_key
from astray.errors import InputError
from astray.kernels import kernel

Keyed = tuple[Ints, pl.Series | str | None]

_LARGEST = (1 << 63) - 1
_MINUS, _ZERO = ord("-"), ord("0")


def keyed(labels: Any) -> Keyed:
    """The key of each label (or of the one label), and the labels as text unless they are integers.

    >>> keyed(7)[0].tolist(), keyed(["7", "-7"])[0].tolist(), 7 in keyed("007")[0]
    ([7], [7, -7], False)
    """
    if isinstance(labels, np.ndarray) and labels.ndim == 1 and _fits(labels.dtype):
        return plain(np.asarray(labels, np.int64)), None
    if isinstance(labels, int | np.integer) and not isinstance(labels, bool) and abs(int(labels)) <= _LARGEST:
        return np.array([labels], np.int64), None
    if isinstance(labels, str) and labels.isascii():
        return _keys(np.frombuffer(labels.encode(), np.uint8), np.array([0, len(labels)])), labels
    if (
        isinstance(labels, pl.Series)
        and labels.dtype.is_integer()
        and _fits((numbers := labels.to_numpy()).dtype)
    ):
        return keyed(numbers)
    if isinstance(labels, np.ndarray) and labels.ndim == 0:
        return keyed(labels.item())
    # A tuple is a sequence of labels here. To name a node by one, put it in a list.
    text = as_labels(
        [labels] if isinstance(labels, str | bytes) or not isinstance(labels, Iterable) else labels
    )
    if text.has_nulls():
        raise InputError("A node's label is missing (None or NaN). Leave such edges out.")
    keys = _keys(*packed(text))
    return keys, None if len(keys) > 64 and pl.Series(keys).cast(pl.String).equals(text) else text


def plain(values: Array) -> Array:
    """The array, or a copy of one that is strided or read-only, for which kernels would be compiled anew."""
    return values if values.flags.carray else values.copy()


class Names:
    """The text of the keys that are not integers, kept for as long as a node or the last update needs it."""

    def __init__(self, texts: dict[int, str]) -> None:
        self._texts = texts
        self._gone: list[int] = []

    def of(self, keys: Ints) -> pl.Series:
        """The label of each key."""
        if not (texts := self._texts):
            return pl.Series("label", keys).cast(pl.String)
        return pl.Series("label", [texts[k] if k in texts else str(k) for k in keys.tolist()], pl.String)

    def with_those_of(self, labels: Iterable[Keyed], keys: Ints) -> pl.Series:
        """As `of`, for keys that may be known only from these labels."""
        known = {key: self._texts[key] for key in keys.tolist() if key in self._texts}
        return Names(known | _texts(labels, keys)).of(keys)

    def follow(self, labels: Iterable[Keyed], touched: Array, before: Floats) -> None:
        """Learn the nodes that an update brought, and forget those that the one before it took away."""
        for key in self._gone:
            self._texts.pop(key, None)
        written = [(keys, text) for keys, text in labels if text is not None]
        if written and not before.all():
            self._texts.update(_texts(written, touched["key"][before == 0]))
        self._gone = touched["key"][touched["tally"] == 0].tolist() if self._texts else []

    def kept(self) -> dict[int, str]:
        """The text of the nodes that are there."""
        gone = set(self._gone)
        return {key: text for key, text in self._texts.items() if key not in gone}


def _texts(labels: Iterable[Keyed], wanted: Ints) -> dict[int, str]:
    found: dict[int, str] = {}
    for keys, text in labels:
        if isinstance(text, pl.Series):
            chosen = np.flatnonzero(np.isin(keys, wanted))
            found.update(zip(keys[chosen].tolist(), text.gather(chosen).to_list(), strict=True))
        elif text is not None:
            found[keys.item()] = text
    return found


def _fits(kind: np.dtype[Any]) -> bool:
    return kind.kind == "i" or (kind.kind == "u" and kind.itemsize < 8)


@kernel
def _keys(text: Array, offsets: Ints) -> Ints:
    keys = np.empty(len(offsets) - 1, np.int64)
    for i in range(len(keys)):
        start, stop = offsets[i], offsets[i + 1]
        first = start + (start < stop and text[start] == _MINUS)
        number, at = np.uint64(0), first
        while at < min(stop, first + 19) and _ZERO <= text[at] <= _ZERO + 9:
            number = number * np.uint64(10) + np.uint64(text[at] - _ZERO)
            at += 1
        whole = first < at == stop and (text[first] != _ZERO or stop == start + 1)
        if whole and number <= np.uint64(_LARGEST) + np.uint64(first - start):
            keys[i] = -np.int64(number) if first > start else np.int64(number)
        else:
            keys[i] = np.int64(text_key(text, start, stop))
    return keys
