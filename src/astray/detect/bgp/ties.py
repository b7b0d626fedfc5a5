"""How strongly two ASes, or an AS and some addresses, were tied before a given time.

A tie that most ASes have means little, so each is weighed by its surprise: minus log10 of the share of ASes
that have it. The functions give what a tie takes from the evidence against a route.
"""

import numpy as np

from astray.arrays import Floats, Ints, Keys
from astray.data.keys import intern, join_keys
from astray.data.prefixes import Prefixes
from astray.detect.bgp.history import Members
from astray.detect.bgp.model import Model, region_keys

PER_SURPRISE = 0.4
PER_CROWD = 0.25


def crowd(model: Model, before: Ints) -> Floats:
    """What the size of the network takes from the evidence: more ASes give more coincidences."""
    return PER_CROWD * np.log10(1 + model.neighbours.set_count(before))


def common_neighbour(model: Model, one: Keys, other: Keys, before: Ints) -> Floats:
    """The tie through the smallest AS that is a neighbour of both."""
    return _through_common(model, model.neighbours, model.neighbours, one, other, before)


def common_registry(model: Model, one: Keys, other: Keys, before: Ints) -> Floats:
    """The tie through the least used registry block in which both announce prefixes."""
    return _through_common(model, model.registries, model.regions, one, other, before)


def addresses_nearby(model: Model, origins: Keys, prefixes: Prefixes, before: Ints) -> Floats:
    """The tie of each origin to a prefix, through its others in the same allocation or registry block."""
    allocation, block = (
        model.regions.holds(regions, origins, before) * _tie(model, model.regions, regions, before)
        for regions in region_keys(prefixes)
    )
    return np.maximum(allocation, block)


def _tie(model: Model, table: Members, sets: Keys, before: Ints) -> Floats:
    # The two ASes in question are added, so that no tie looks rare among a handful of ASes.
    share = (table.sizes(sets, before) + 2) / (model.neighbours.set_count(before) + 2)
    return -PER_SURPRISE * np.log10(np.minimum(share, 1))


def _through_common(
    model: Model, sets: Members, sizes: Members, one: Keys, other: Keys, before: Ints
) -> Floats:
    """The strongest tie through a member of both sets, whose own members are in `sizes`."""
    codes, first = intern(join_keys(join_keys(one, other), before.astype(np.uint64)))
    rows, shared = sets.shared(one[first], other[first], before[first])
    strongest = np.zeros(len(first))
    np.maximum.at(strongest, rows, _tie(model, sizes, shared, before[first[rows]]))
    return strongest[codes]
