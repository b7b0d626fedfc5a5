"""A growing table of numbers by 64-bit key: the memory of nodes, links and routes between snapshots."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from astray.arrays import Array, Ints, Keys, Mask
from astray.kernels import kernel

SMALL = 1024
"""A table with fewer rows is not worth clearing out."""


@kernel
def _claim(index: Ints, held: Keys, size: int, keys: Keys) -> tuple[Ints, Ints]:
    """Each key's row, new ones being added after `size`, and the place in `keys` of each new one."""
    rows, new = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    mask, count = len(index) - 1, 0
    for i in range(len(keys)):
        slot = np.int64(keys[i] >> np.uint64(1)) & mask
        while index[slot] >= 0 and held[index[slot]] != keys[i]:
            slot = (slot + 1) & mask
        if index[slot] < 0:
            index[slot], held[size + count], new[count] = size + count, keys[i], i
            count += 1
        rows[i] = index[slot]
    return rows, new[:count]


@dataclass(eq=False)
class KeyTable:
    """Columns with a row for each key, in order of arrival. Keys must be well mixed, as `data.keys` are.

    >>> table = KeyTable.of(count="i8")
    >>> table.rows(np.array([70, 20, 70], np.uint64)).tolist(), table["count"].tolist()
    ([0, 1, 0], [0, 0])
    """

    columns: dict[str, Array]
    size: int = 0
    texts: list[str] = field(default_factory=list)
    """A text for each row, where `rows` is given a way to make them."""
    kept: int = 0
    """The size after the last `keep`."""

    @classmethod
    def of(cls, **types: str) -> KeyTable:
        """An empty table with columns of these NumPy types, and `key`."""
        return cls({name: np.zeros(0, kind) for name, kind in {"key": "u8", **types}.items()})

    def __getitem__(self, name: str) -> Array:
        """A column, to read or write until the next call of `rows` or `keep`."""
        return self.columns[name][: self.size]

    def rows(self, keys: Keys, texts: Callable[[Ints], Iterable[str]] | None = None) -> Ints:
        """The row of each key. New keys get zeros, and the `texts` of their first places in `keys`."""
        if self.size + len(keys) > len(self.columns["key"]):
            self._resize(slice(self.size), (self.size + len(keys)) * 3 // 2)
        rows, new = _claim(
            self._index, self.columns["key"], self.size, np.require(keys, np.uint64, ["C", "W"])
        )
        self.size += len(new)
        if texts is not None and len(new):
            self.texts.extend(texts(new))
        return rows

    @property
    def crowded(self) -> bool:
        """Whether it has grown enough since the last `keep` to pay for another."""
        return self.size > SMALL + self.kept * 3 // 2

    def keep(self, wanted: Mask) -> None:
        """Drop the other rows, which renumbers these."""
        self.kept = int(wanted.sum())
        if self.kept < self.size:
            self.texts = list(compress(self.texts, wanted.tolist()))
            self._resize(wanted, self.kept * 3 // 2)

    def _resize(self, wanted: Mask | slice, room: int) -> None:
        for name in self.columns:
            values = self[name][wanted]
            self.columns[name] = np.zeros(room, values.dtype)
            self.columns[name][: len(values)] = values
        self.size = len(values)
        vars(self).pop("_index", None)

    @cached_property
    def _index(self) -> Ints:
        held = self.columns["key"]
        index = np.full(2 << (len(held) * 3 // 4).bit_length(), -1, np.int32)
        _claim(index, held, 0, held[: self.size])
        return index
