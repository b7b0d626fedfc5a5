"""Stable 64-bit keys for labels and tuples of labels, and dense codes for repeated values.

Saved baselines hold these keys, so the hash must never change. Polars' own hash may change between its
versions, and serves only within one call.
"""

import numpy as np
import polars as pl

from astray.arrays import Array, Ints, Keys
from astray.kernels import kernel

# Below this many strings, a loop costs less than the calls to Polars.
_FEW = 600
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FNV_OFFSET = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)


@kernel
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser: every input bit reaches every output bit."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def join(first: np.uint64, second: np.uint64) -> np.uint64:
    """The key of an ordered pair of keys."""
    return mix(first * _GOLDEN + second + _FNV_OFFSET)


@kernel
def join_keys(first: Keys, second: Keys) -> Keys:
    """`join`, element by element."""
    joined = np.empty(len(first), np.uint64)
    for i in range(len(first)):
        joined[i] = join(first[i], second[i])
    return joined


@kernel
def text_key(text: Array, start: int, stop: int) -> np.uint64:
    """The key of the UTF-8 bytes `text[start:stop]`: FNV-1a, mixed."""
    key = _FNV_OFFSET
    for i in range(start, stop):
        key = (key ^ np.uint64(text[i])) * _FNV_PRIME
    return mix(key)


@kernel
def _text_keys(text: Array, offsets: Ints) -> Keys:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for i in range(len(keys)):
        keys[i] = text_key(text, offsets[i], offsets[i + 1])
    return keys


@kernel
def number_keys(numbers: Ints) -> Keys:
    """`label_keys` of whole numbers that are not negative, without making their text."""
    keys, digits = np.empty(len(numbers), np.uint64), np.empty(20, np.uint8)
    for i in range(len(numbers)):
        rest, start = numbers[i], len(digits)
        while rest or start == len(digits):
            start -= 1
            digits[start] = 48 + rest % 10
            rest //= 10
        keys[i] = text_key(digits, start, len(digits))
    return keys


def packed(strings: pl.Series) -> tuple[Array, Ints]:
    """The strings' UTF-8 bytes end to end, and the offset at which each starts. Null counts as empty."""
    offsets = np.zeros(len(strings) + 1, np.int64)
    if len(strings) < _FEW:
        texts = [(text or "").encode() for text in strings.to_list()]
        np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=offsets[1:])
        return np.frombuffer(b"".join(texts), np.uint8), offsets
    np.cumsum(strings.str.len_bytes().fill_null(0).to_numpy(), out=offsets[1:])
    return np.frombuffer(strings.str.join("").cast(pl.Binary).item(), np.uint8), offsets


def label_keys(labels: pl.Series) -> Keys:
    """A key for each label, the same in every process and release. Null has the key of the empty label.

    >>> label_keys(pl.Series(["7", "007", "7"])).tolist()
    [8857979822077535623, 1376893675390184495, 8857979822077535623]
    """
    return _text_keys(*packed(labels))


@kernel
def _slots(keys: Keys, first: Ints, count: int, size: int) -> Ints:
    slots = np.full(size, -1, np.int32)
    for code in range(count):
        slot = np.int64(mix(keys[first[code]]) >> np.uint64(1)) & (size - 1)
        while slots[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        slots[slot] = code
    return slots


@kernel
def intern(keys: Keys) -> tuple[Ints, Ints]:
    """A code for each key, numbered in order of first appearance, and the place where each code is first."""
    codes = np.empty(len(keys), np.int32)
    first = np.empty(len(keys), np.int64)
    seen = np.empty(len(keys), np.uint64)
    count, done = 0, 0
    while done < len(keys):
        # The table grows outside the inner loop, which so keeps its arrays in registers.
        size = 1024
        while size < 8 * count:
            size *= 2
        slots = _slots(keys, first, count, size)
        while done < len(keys) and 2 * count < size:
            key = keys[done]
            slot = np.int64(mix(key) >> np.uint64(1)) & (size - 1)
            while slots[slot] >= 0 and seen[slots[slot]] != key:
                slot = (slot + 1) & (size - 1)
            if slots[slot] < 0:
                slots[slot], first[count], seen[count] = count, done, key
                count += 1
            codes[done] = slots[slot]
            done += 1
    return codes, first[:count].copy()


def distinct(values: pl.DataFrame | pl.Series) -> tuple[Ints, Ints]:
    """A code for each row, equal for equal rows, and the first row of each code.

    >>> [part.tolist() for part in distinct(pl.Series(["b", "a", "b"]))]
    [[0, 1, 0], [0, 1]]
    """
    hashes = values.hash() if isinstance(values, pl.Series) else values.hash_rows()
    return intern(hashes.to_numpy(writable=True))
