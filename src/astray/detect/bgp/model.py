"""BGP counts arranged for questions: who holds which addresses, and which ASes deal with which."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Array, Floats, Ints, Keys, Mask
from astray.data.keys import join_keys, label_keys
from astray.data.prefixes import Nesting, Prefixes
from astray.data.ragged import spread
from astray.detect.bgp.counts import Counts
from astray.detect.bgp.history import HOUR, Facts, Members

# By family. A prefix shorter than any registry's block is a default route, and holds nothing.
SHORTEST_HOLDING = {4: 8, 6: 16}
# By family: the leading bits of an ordinary allocation, and of a registry's block.
ALLOCATION_BITS = {4: 16, 6: 32}
REGISTRY_BITS = {4: 8, 6: 20}
MOST_ORIGINS = 16
"""Of the origins of one prefix, only the earliest are asked about."""


@dataclass(frozen=True, eq=False)
class Holdings:
    """The claims that hold address space, in the order of their prefixes."""

    nesting: Nesting
    indptr: Ints
    """The claims of each prefix of the nesting, the earliest first."""
    table: pl.DataFrame
    """`prefix`, `origin` and an example `path`."""
    keys: Keys
    places: Ints
    origins: Keys
    first: Ints
    weights: Floats
    lengths: Ints

    @classmethod
    def of(cls, claims: pl.DataFrame, prefixes: Prefixes) -> Holdings:
        nesting, places = Nesting.of(prefixes)
        first = claims["first"].to_numpy()
        order = np.lexsort((claims["key"].to_numpy(), first, places))
        indptr = np.searchsorted(places[order], np.arange(len(nesting.starts) + 1))
        order = order[np.arange(len(order)) - indptr[places[order]] < MOST_ORIGINS]
        indptr = np.searchsorted(places[order], np.arange(len(nesting.starts) + 1))
        claims = claims[order]
        return cls(
            nesting,
            indptr,
            table=claims.select("prefix", "origin", "path"),
            keys=_column(claims, "key"),
            places=places[order],
            origins=label_keys(claims["origin"]),
            first=first[order],
            weights=_column(claims, "weight"),
            lengths=prefixes.lengths[order],
        )

    def over(self, places: Ints) -> tuple[Ints, Ints]:
        """Pairs of a row of `places` and a claim to that prefix or to one that covers it."""
        rows, covers = self.nesting.covers(places)
        pairs, claims = spread(self.indptr, covers)
        return rows[pairs], claims

    def holders(self, prefixes: Prefixes, before: Ints) -> tuple[Ints, Ints, Mask]:
        """As `over`, for the claims made before each time; and whether each is to the longest such cover."""
        rows, claims = self.over(self.nesting.longest_cover(prefixes))
        earlier = self.first[claims] < before[rows]
        rows, claims = rows[earlier], claims[earlier]
        longest = np.zeros(len(prefixes), np.int64)
        np.maximum.at(longest, rows, self.lengths[claims])
        return rows, claims, self.lengths[claims] == longest[rows]


@dataclass(frozen=True, eq=False)
class Model:
    """Every fact with the time at which it was first seen, so that a route can be judged by its own past."""

    claims: Facts
    contested: Mask
    """For each of `claims`, whether another AS held that space before it."""
    holdings: Holdings
    tenants: Members
    """For the place of each prefix, the other ASes that announce it or a part of it."""
    partners: Facts
    """Pairs of ASes of which one announces space that the other holds."""
    regions: Members
    """For the leading bits of an address, the ASes that announce prefixes there."""
    registries: Members
    """For each origin, the registry blocks in which it announces."""
    new_contests: Ints
    """In order, the times at which an AS contested a claim, at most one in an hour for each AS."""
    neighbours: Members
    carried: Members
    """For each AS, the neighbours whose routes it has passed on."""
    new_links: Ints
    """In order, the times at which a new link was first seen to lead to an AS that was already known."""
    transits: Facts
    peers: dict[int, int]
    """The number of peers that send each family."""


def fit(counts: Counts) -> Model:
    """The model of these counts."""
    claims, links = counts.claims, counts.links
    prefixes = Prefixes.parse(claims["prefix"])
    holding = np.flatnonzero(prefixes.lengths >= by_family(SHORTEST_HOLDING, prefixes, other=129))
    holdings = Holdings.of(claims[holding], prefixes[holding])
    first, origins = _column(claims, "first"), label_keys(claims["origin"])
    known = Facts.of(_column(claims, "key"), first)

    inner, outer = holdings.over(holdings.places)
    foreign = holdings.origins[inner] != holdings.origins[outer]
    inner, outer = inner[foreign], outer[foreign]
    guest, host = holdings.origins[inner], holdings.origins[outer]
    together = np.maximum(holdings.first[inner], holdings.first[outer])
    late = inner[holdings.first[outer] < holdings.first[inner]]
    contested = np.zeros(len(known.first), bool)
    contested[known.find(holdings.keys[late])] = True
    hours = join_keys(holdings.origins[late], (holdings.first[late] // HOUR).astype(np.uint64))

    allocations, blocks = region_keys(prefixes)
    near, far, linked = _column(links, "near"), _column(links, "far"), _column(links, "first")
    neighbours = Members.of(np.concatenate([near, far]), np.concatenate([far, near]), np.tile(linked, 2))
    return Model(
        claims=known,
        contested=contested,
        holdings=holdings,
        tenants=Members.of(holdings.places[outer].astype(np.uint64), guest, together),
        partners=Facts.of(pair_keys(guest, host), together),
        regions=Members.of(np.concatenate([allocations, blocks]), np.tile(origins, 2), np.tile(first, 2)),
        registries=Members.of(origins, blocks, first),
        new_contests=np.sort(Facts.of(hours, holdings.first[late]).first[:-1]),
        neighbours=neighbours,
        carried=Members.of(near, far, linked),
        new_links=np.sort(linked[neighbours.sets.since(far) < linked]),
        transits=Facts.of(_column(counts.transits, "key"), _column(counts.transits, "first")),
        peers=dict(counts.peers.group_by("family").len().sort("family").iter_rows()),
    )


def by_family(values: dict[int, int], prefixes: Prefixes, other: int = 0) -> Ints:
    """The value for the family of each prefix."""
    return np.select([prefixes.families == family for family in values], list(values.values()), other)


def region_keys(prefixes: Prefixes) -> tuple[Keys, Keys]:
    """The keys of the allocation and of the registry block in which each prefix starts."""
    allocations, blocks = (
        prefixes.leading(by_family(bits, prefixes)) for bits in (ALLOCATION_BITS, REGISTRY_BITS)
    )
    return allocations.astype(np.uint64), blocks.astype(np.uint64)


def pair_keys(one: Keys, other: Keys) -> Keys:
    """The key of each pair, in either order."""
    return join_keys(np.minimum(one, other), np.maximum(one, other))


def _column(table: pl.DataFrame, name: str) -> Array:
    return table[name].to_numpy(writable=True)
