"""A hash table of running sums by 64-bit key, which reuses the slots of keys that have left.

The tracker keeps its nodes in one and its edges in another. A batch first claims its keys, works on copies of
their records, and then stores the copies or gives the claims up: so a batch can be refused whole.
"""

import numpy as np

from astray.arrays import Array, Ints
from astray.data.keys import mix
from astray.errors import LimitError
from astray.kernels import kernel
from astray.spectral.prefetch import prefetch

# The sum is `high + low`. `tally` is a node's number of edges, or the total size of an edge's changes: where
# it is 0 the key has left. `place` is the record's place in the batch that has claimed it.
RECORD = np.dtype(
    [("key", "i8"), ("next", "i4"), ("place", "i4"), ("high", "f8"), ("low", "f8"), ("tally", "f8")]
)
UNCLAIMED, FREE = -1, -2
USED, SPARE = range(2)
MOST_KEYS = 1 << 30
AHEAD = 48
"""How many steps before its use a record is asked from memory."""

at = np.uint64
"""An unsigned index spares Numba its test for a negative one."""

Table = tuple[Array, Array, Array, Array]
"""The records, the first slot of each chain, the counts `USED` and `SPARE`, and a stack of spare slots.

Slot 0 is never given out: it ends a chain, and is the empty record of every key that is absent.
"""


def new_table() -> Table:
    """A table with no keys."""
    return table_of(np.zeros(1, RECORD), np.zeros(0, np.int32))


def table_of(records: Array, spares: Ints, room: int = 0) -> Table:
    """The table of these records, with room for as many more keys."""
    if len(records) + room > MOST_KEYS:
        raise LimitError(f"A tracker holds at most {MOST_KEYS:,} nodes, and as many edges.")
    size = 1 << max(6, (len(records) + room - 1).bit_length())
    grown = np.empty(size, RECORD)
    grown.view(np.uint8)[: records.nbytes] = records.view(np.uint8)
    table = (
        grown,
        np.zeros(2 * size, np.int32),
        np.array([len(records), len(spares)]),
        np.empty(size, np.int32),
    )
    table[3][: len(spares)] = spares
    _link(table)
    return table


def with_room(table: Table, room: int) -> Table:
    """The table, or a larger copy if it might not take as many new keys."""
    records, _, counts, _ = table
    if live(table) + room < len(records):
        return table
    # Slots cost no memory until they are used, so a table grows fourfold and is seldom copied.
    fourfold = min(4 * len(records), MOST_KEYS) - int(counts[USED])
    return table_of(used(table), spare(table), max(room, fourfold))


def live(table: Table) -> int:
    """The number of keys."""
    counts: list[int] = table[2].tolist()
    return counts[USED] - counts[SPARE] - 1


def spare(table: Table) -> Ints:
    """The slots that were freed, the next to be given out last."""
    return table[3][: table[2][SPARE]]


def used(table: Table) -> Array:
    """The records of all slots that were ever given out. Those that are not live have a tally of 0."""
    return table[0][: table[2][USED]]


@kernel
def _chain(key: int, chains: int) -> int:
    # Consecutive integers get consecutive chains: they never collide, and fill the least cache.
    return (key + int(np.int64(mix(np.uint64(key & -chains))))) & (chains - 1)


@kernel
def _link(table: Table) -> None:
    records, heads, counts, _ = table
    end = counts[USED]
    for slot in range(1, end):
        if slot + AHEAD < end:
            prefetch(heads, _chain(records[slot + AHEAD]["key"], len(heads)))
        if records[slot]["place"] != FREE:
            chain = at(_chain(records[slot]["key"], len(heads)))
            records[slot]["next"], heads[chain] = heads[chain], slot


@kernel
def find(table: Table, keys: Ints) -> Ints:
    """The slot of each key, or 0."""
    records, heads, _, _ = table
    slots = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        slot = heads[_chain(keys[i], len(heads))]
        while slot and records[slot]["key"] != keys[i]:
            slot = records[slot]["next"]
        slots[i] = slot
    return slots


@kernel
def claim(table: Table, keys: Ints, places: Ints, copies: Array) -> Array:
    """A copy of each distinct key's record, with the slot as `place`. `places` gets each key's place there.

    A new key gets an empty record, for which the table must have room.
    """
    records, heads, counts, spares = table
    for i in range(len(keys)):
        places[i] = _chain(keys[i], len(heads))
    count, unused, free = 0, counts[USED], counts[SPARE]
    for i in range(-2 * AHEAD, len(keys)):
        if i + 2 * AHEAD < len(keys):
            prefetch(heads, places[at(i + 2 * AHEAD)])
        if 0 <= i + AHEAD < len(keys):
            prefetch(records, heads[at(places[at(i + AHEAD)])])
        if i < 0:
            continue
        key, chain = keys[i], at(places[i])
        slot = np.int64(heads[chain])
        while slot and records[at(slot)]["key"] != key:
            slot = records[at(slot)]["next"]
        copy = copies[at(count)]
        if not slot:
            if free:
                slot, free = spares[at(free - 1)], free - 1
                prefetch(records, spares[at(max(free - AHEAD, 0))])
            else:
                slot, unused = unused, unused + 1
            record = records[at(slot)]
            record["key"], record["next"], record["tally"] = key, heads[chain], 0.0
            copy["high"], copy["low"], copy["tally"] = 0.0, 0.0, 0.0
            heads[chain] = slot
        else:
            record = records[at(slot)]
            if record["place"] != UNCLAIMED:
                places[i] = record["place"]
                continue
            copy["high"], copy["low"], copy["tally"] = record["high"], record["low"], record["tally"]
        copy["key"], copy["place"], record["place"], places[i] = key, slot, count, count
        count += 1
    counts[USED], counts[SPARE] = unused, free
    return copies[:count]


@kernel
def release(table: Table, copies: Array, store: bool) -> None:
    """End the claims, storing the copies or not. The slot of a key that is left with no tally is freed."""
    records, heads, counts, spares = table
    for i in range(len(copies)):
        if i + AHEAD < len(copies):
            later = copies[at(i + AHEAD)]
            prefetch(records, later["place"])
            if later["tally"] == 0:
                prefetch(heads, _chain(later["key"], len(heads)))
        copy, slot = copies[i], copies[i]["place"]
        record = records[at(slot)]
        record["place"] = UNCLAIMED
        if store:
            record["high"], record["low"], record["tally"] = copy["high"], copy["low"], copy["tally"]
        if record["tally"] == 0:
            record["high"], record["low"] = 0.0, 0.0
            chain = _chain(record["key"], len(heads))
            earlier = heads[chain]
            if earlier == slot:
                heads[chain] = record["next"]
            else:
                while records[earlier]["next"] != slot:
                    earlier = records[earlier]["next"]
                records[earlier]["next"] = record["next"]
            record["place"], spares[counts[SPARE]] = FREE, slot
            counts[SPARE] += 1
