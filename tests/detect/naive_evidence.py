"""Slow, obvious versions of the default detector's kernels."""

import math
from collections import defaultdict
from itertools import groupby

from astray.detect.evidence import blocks, contexts


def episodes(seen, active, routes, by_record=False):
    """`seen` and `active` are sets of block numbers."""
    order = sorted(active)
    if not seen or order[0] in seen:
        return 0
    extent = (order.index(max(seen)) - order.index(min(seen)) + 1) / len(order)
    if extent <= blocks.LONGEST and routes * extent ** (routes - 1) < blocks.COINCIDENCE:
        return 1
    if by_record or len(seen) > blocks.BRIEF * len(order):
        return 0
    return sum(inside for inside, _ in groupby(block in seen for block in order))


def nats(seen, sightings, singles, usual):
    chance = (seen * (contexts.FAMILIARITY + usual) + singles + contexts.PRIOR) / (sightings + contexts.PRIOR)
    return max(0, -math.log(chance) - contexts.ALLOWANCE)


def left_out_surprise(rows, routes, row):
    """For rows of (context, items): the surprise of each item of one, to its context and to itself.

    The counts are made afresh without one of the row's routes.
    """

    def counted(less):
        counts = defaultdict(int)
        for place, (context, items) in enumerate(rows):
            for item in set(items):
                counts[context, item] += routes[place] - (place == less)
        return counts

    whole, rest = counted(None), counted(row)
    context, items = rows[row]

    def side(item, axis):
        cells = [cell for cell in whole if cell[axis] == (context, item)[axis]]
        singles = sum(whole[cell] == rest[cell] == 1 for cell in cells)
        usual = sum(whole[cell] > 1 for cell in cells)
        return nats(rest[context, item], sum(rest[cell] for cell in cells), singles, usual)

    return [side(item, 0) for item in items], [side(item, 1) for item in items]
