"""Tables that answer what was known before a given time, at a cost that follows the question."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats, Ints, Keys, Mask
from astray.data.keys import join_keys
from astray.data.ragged import spread
from astray.detect.bgp.batch import ALWAYS, NEVER

HOUR = 3600 * 10**6
NEW_FOR = 6 * HOUR
"""Without a baseline, a fact counts as new for this many microseconds after it is first seen."""


def novelty(since: Ints, times: Ints, *, fitted: bool) -> Mask:
    """Whether facts first seen at `since` are new to routes at `times`. A baseline's never are."""
    return (since > ALWAYS) & (since > times - NEW_FOR) if fitted else since == NEVER


def turmoil(arrivals: Ints, times: Ints, calm: Floats | int) -> Floats:
    """Log10 of how many times more than `calm` of the sorted `arrivals` lie in the hour around each time."""
    around = np.searchsorted(arrivals, times + HOUR // 2) - np.searchsorted(arrivals, times - HOUR // 2)
    return np.log10(np.maximum(around / calm, 1))


@dataclass(frozen=True, eq=False)
class Facts:
    """Keys in order, each with the time at which it was first seen."""

    keys: Keys
    first: Ints

    @classmethod
    def of(cls, keys: Keys, times: Ints) -> Facts:
        """The facts of keys that may repeat. A last row, never seen, answers for all that are absent."""
        unique, codes = np.unique(keys, return_inverse=True)
        first = np.full(len(unique) + 1, NEVER)
        np.minimum.at(first, codes, times)
        return cls(unique, first)

    def find(self, keys: Keys) -> Ints:
        """The place of each key, or the number of facts."""
        if not len(self.keys):
            return np.zeros(len(keys), np.int64)
        order = np.argsort(keys)  # Sorted questions walk the table once, in place of jumping about in it.
        places = np.empty(len(keys), np.int64)
        places[order] = np.searchsorted(self.keys, keys[order])
        return np.where(self.keys.take(places, mode="clip") == keys, places, len(self.keys))

    def since(self, keys: Keys) -> Ints:
        """When each key was first seen, or `NEVER`.

        >>> facts = Facts.of(np.array([7, 7], np.uint64), np.array([20, 10]))
        >>> (facts.since(np.array([7, 8], np.uint64)) == [10, NEVER]).tolist()
        [True, True]
        """
        return self.first[self.find(keys)]


@dataclass(frozen=True, eq=False)
class Members:
    """Sets that grow with time, such as the neighbours of each AS."""

    sets: Facts
    pairs: Facts
    members: Keys
    """By set, and in each by time."""
    times: Ints
    """The distinct times at which a member came, in order."""
    stamps: Ints
    """For each member, its set and the place of its time in one number."""
    founded: Ints
    """When each set got its first member, in order."""

    @classmethod
    def of(cls, sets: Keys, members: Keys, times: Ints) -> Members:
        """The sets of these pairs, which may repeat."""
        keys = join_keys(sets, members)
        pairs, known = Facts.of(keys, times), Facts.of(sets, times)
        rows = np.empty(len(pairs.keys), np.int64)
        rows[pairs.find(keys)] = np.arange(len(keys))
        moments, moment = np.unique(pairs.first[:-1], return_inverse=True)
        stamps = known.find(sets[rows]) * (len(moments) + 1) + moment
        order = np.argsort(stamps, kind="stable")
        return cls(known, pairs, members[rows[order]], moments, stamps[order], np.sort(known.first[:-1]))

    def holds(self, sets: Keys, members: Keys, before: Ints) -> Mask:
        """Whether each set had that member before that time."""
        return self.pairs.since(join_keys(sets, members)) < before

    def sizes(self, sets: Keys, before: Ints) -> Ints:
        """How many members each set had before that time."""
        starts, stops = self._bounds(sets, before)
        return stops - starts

    def set_count(self, before: Ints) -> Ints:
        """How many sets there were before each time."""
        return np.searchsorted(self.founded, before)

    def shared(self, left: Keys, right: Keys, before: Ints) -> tuple[Ints, Keys]:
        """The members that both sets of a row had before its time, each with its row."""
        bounds = np.array([self._bounds(left, before), self._bounds(right, before)])
        swap = np.diff(bounds[0], axis=0)[0] > np.diff(bounds[1], axis=0)[0]
        smaller = np.where(swap, bounds[1], bounds[0]).T.ravel()
        rows, places = spread(smaller, 2 * np.arange(len(left)))
        found = self.holds(np.where(swap, left, right)[rows], self.members[places], before[rows])
        return rows[found], self.members[places[found]]

    def _bounds(self, sets: Keys, before: Ints) -> tuple[Ints, Ints]:
        base = self.sets.find(sets) * (len(self.times) + 1)
        stops = base + np.searchsorted(self.times, before)
        return np.searchsorted(self.stamps, base), np.searchsorted(self.stamps, stops)
