"""IP prefixes: one spelling for each, and which of them lie inside which."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton

import numpy as np
import polars as pl

from astray.arrays import Array, Ints
from astray.data.addresses import canonical

# A byte for the family, sixteen for the address and one for the length: sorted, a prefix precedes its parts.
_PACKED = np.dtype("S18")
_NO_PREFIX = bytes(18)
_HOST_BITS = np.packbits(np.arange(128) >= np.arange(129)[:, None], axis=1)


def format_prefix(family: int, address: bytes, length: int) -> str:
    """The prefix of IPv4 or IPv6 with these leading bytes. Bits past its length are cleared.

    >>> format_prefix(4, bytes([11, 13]), 13)
    '11.8.0.0/13'
    """
    size = 4 if family == 4 else 16
    if length > 8 * size:
        raise ValueError(f"an IPv{family} prefix cannot be {length} bits long")
    spare = 8 * size - length
    network = (int.from_bytes(address.ljust(size, b"\0")) >> spare << spare).to_bytes(size)
    return f"{inet_ntop(AF_INET if family == 4 else AF_INET6, network)}/{length}"


@lru_cache(maxsize=1 << 18)
def canonical_prefix(text: str) -> str | None:
    """The one spelling of a prefix, or None if the text is none.

    >>> [canonical_prefix(text) for text in ("010.0.0.9/8", "2001:DB8:0::/32", "192.0.2.0/33")]
    ['10.0.0.0/8', '2001:db8::/32', None]
    """
    packed = _pack(text)
    return (
        None
        if packed == _NO_PREFIX
        else format_prefix(packed[0], packed[1 : 5 if packed[0] == 4 else 17], packed[17])
    )


def _pack(text: str) -> bytes:
    address, _, digits = text.partition("/")
    try:
        length = int(digits)
        if ":" in address and 0 <= length <= 128:
            return b"\6%b%c" % (inet_pton(AF_INET6, address), length)
        if 0 <= length <= 32:
            return b"\4%b\0\0\0\0\0\0\0\0\0\0\0\0%c" % (_ipv4(address), length)
    except (OSError, ValueError):
        pass
    return _NO_PREFIX


def _ipv4(address: str) -> bytes:
    try:
        return inet_pton(AF_INET, address)
    except OSError:
        return inet_pton(AF_INET, canonical(address))


@dataclass(frozen=True, eq=False)
class Prefixes:
    """Prefixes as rows of bytes: family, address and length. A text that is no prefix has family 0."""

    table: Array

    @classmethod
    def parse(cls, texts: pl.Series) -> Prefixes:
        """The prefixes that these texts spell."""
        table = np.frombuffer(bytearray().join(map(_pack, texts.to_list())), np.uint8).reshape(-1, 18)
        table[:, 1:17] &= ~_HOST_BITS[table[:, 17]]
        return cls(table)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: Ints) -> Prefixes:
        return Prefixes(self.table[rows])

    @property
    def families(self) -> Ints:
        """4, 6, or 0."""
        return self.table[:, 0].astype(np.int64)

    @property
    def lengths(self) -> Ints:
        """The length of each prefix, in bits."""
        return self.table[:, 17].astype(np.int64)

    @property
    def starts(self) -> Array:
        """Values that sort by first address, and then the shorter prefix first."""
        return self.table.view(_PACKED).ravel()

    @property
    def ends(self) -> Array:
        """Values that sort after the `starts` of all that lies inside each prefix, and before any later."""
        table = self.table.copy()
        table[:, 1:17] |= _HOST_BITS[table[:, 17]]
        table[:, 17] = 255
        return table.view(_PACKED).ravel()

    def leading(self, bits: Ints) -> Ints:
        """The first bits of each address, at most 56, as a number that also tells the family."""
        heads = np.ascontiguousarray(self.table[:, :8]).view(">i8").ravel().astype(np.int64)
        return heads >> (56 - bits)


@dataclass(frozen=True, eq=False)
class Nesting:
    """Distinct prefixes in sorted order, each with the longest other one that covers it."""

    starts: Array
    ends: Array
    parents: Ints
    """-1 where nothing covers the prefix."""

    @classmethod
    def of(cls, prefixes: Prefixes) -> tuple[Nesting, Ints]:
        """The nesting of these prefixes, and the place of each one in it."""
        starts, first, places = np.unique(prefixes.starts, return_index=True, return_inverse=True)
        ends, order = prefixes[first].ends, np.arange(len(starts))
        depths = order - np.searchsorted(np.sort(ends), starts)
        parents = np.full(len(starts), -1)
        for depth in range(1, depths.max(initial=0) + 1):
            latest = np.maximum.accumulate(np.where(depths == depth - 1, order, -1))
            parents = np.where(depths == depth, latest, parents)
        return cls(starts, ends, parents), places

    def longest_cover(self, prefixes: Prefixes) -> Ints:
        """The place of each prefix, or else of the longest that covers it, or else -1.

        >>> nesting, _ = Nesting.of(Prefixes.parse(pl.Series(["10.0.0.0/8", "10.1.0.0/16"])))
        >>> nesting.longest_cover(Prefixes.parse(pl.Series(["10.1.2.0/24", "10.2.0.0/16", "::/0"]))).tolist()
        [1, 0, -1]
        """
        starts = prefixes.starts
        places = np.searchsorted(self.starts, starts, side="right") - 1
        rows = np.flatnonzero(places >= 0)
        while len(rows := rows[self.ends[places[rows]] < starts[rows]]):
            places[rows] = self.parents[places[rows]]
            rows = rows[places[rows] >= 0]
        return places

    def covers(self, places: Ints) -> tuple[Ints, Ints]:
        """Pairs of a row of `places` and a prefix that is at that place or covers it, the longer first."""
        rows = np.flatnonzero(places >= 0)
        levels = [(rows, places[rows])]
        while len(levels[-1][0]):
            rows, above = levels[-1][0], self.parents[levels[-1][1]]
            levels.append((rows[above >= 0], above[above >= 0]))
        return np.concatenate([level[0] for level in levels]), np.concatenate([level[1] for level in levels])
