"""When a path was seen, as one bit for each of at most 63 blocks of time.

Blocks are a power of two seconds wide and aligned to the epoch, so a wider span only ever joins whole blocks,
and the bits come out the same in whatever order batches are merged. Routes without times are placed by their
record numbers instead, as if one came each second.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Ints, Keys
from astray.kernels import kernel

BLOCKS = 63
# One episode lasts at most the first share of its context's blocks, and several at most the second.
LONGEST, BRIEF = 0.4, 0.25
# Routes are one episode if independent ones would fall so close together with less than this chance.
COINCIDENCE = 1e-3
# The bit after the blocks says that they are blocks of records, not of time.
BY_RECORD = np.uint64(1 << BLOCKS)
_ALL_BLOCKS = np.uint64(2**BLOCKS - 1)


@dataclass(frozen=True)
class Span:
    """The first and the last second, since the epoch."""

    first: int
    last: int

    @classmethod
    def covering(cls, spans: Iterable[Span | None]) -> Span | None:
        """The shortest span that holds all of these."""
        known = [span for span in spans if span]
        return cls(min(span.first for span in known), max(span.last for span in known)) if known else None

    @property
    def scale(self) -> int:
        """The base-2 logarithm of a block's width in seconds."""
        return next(k for k in range(64) if (self.last >> k) - (self.first >> k) < BLOCKS)

    def bits(self, seconds: Ints) -> Keys:
        """The bit of each time's block. Earlier times fall in the first block."""
        blocks = np.maximum((seconds >> self.scale) - (self.first >> self.scale), 0)
        return np.uint64(1) << blocks.astype(np.uint64)

    def recent(self, blocks: int) -> Span:
        """The span of the last few blocks."""
        return Span(max(self.first, ((self.last >> self.scale) - blocks + 1) << self.scale), self.last)


def placed(seconds: pl.Series) -> tuple[Span | None, Keys]:
    """The span of the times, and each one's bit in it: none for a null."""
    if seconds.null_count() == len(seconds):
        return None, np.zeros(len(seconds), np.uint64)
    filled = seconds.fill_null(strategy="min").to_numpy()
    span = Span(int(filled.min()), int(filled.max()))
    return span, span.bits(filled) * seconds.is_not_null().to_numpy()


def moved(bits: Keys, old: Span | None, new: Span | None) -> Keys:
    """The bits of one span's blocks as bits of another's, whose blocks are no narrower.

    >>> bin(moved(np.array([0b1101], np.uint64), Span(0, 3), Span(0, 100))[0])
    '0b11'
    """
    if not old or not new or (old.scale, old.first >> old.scale) == (new.scale, new.first >> new.scale):
        return bits
    starts = np.minimum(((old.first >> old.scale) + np.arange(64)) << old.scale, old.last)
    in_byte = (np.arange(256, dtype=np.uint64)[:, None] >> np.arange(8, dtype=np.uint64)) & np.uint64(1)
    result = np.zeros_like(bits)
    for byte, images in enumerate(new.bits(starts).reshape(8, 8)):
        result |= np.bitwise_or.reduce(in_byte * images, axis=1)[
            (bits >> np.uint64(8 * byte)) & np.uint64(255)
        ]
    return result


@kernel
def ones(bits: np.uint64) -> int:
    """How many bits are set."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@kernel
def episodes(bits: np.uint64, context: np.uint64, routes: float) -> int:
    """How many episodes these routes make, or 0 if they are not brief. Only the context's blocks count.

    Routes too close together for chance are one episode. Otherwise each run of blocks of time is one. What
    was there in the context's first block is no departure from anything, and is never brief.

    >>> episodes(np.uint64(0b1000_0001_0010), np.uint64(0xFFFFF3), 3.0)
    2
    """
    by_record, bits, context = bits & BY_RECORD, bits & _ALL_BLOCKS, context & _ALL_BLOCKS
    first = context & (~context + np.uint64(1))
    if not bits or bits & first:
        return 0
    up_to_last = bits
    for shift in range(6):
        up_to_last |= up_to_last >> np.uint64(1 << shift)
    from_first = bits | (~bits + np.uint64(1))
    extent = ones(context & up_to_last & from_first) / ones(context)
    if extent <= LONGEST and routes * extent ** (routes - 1) < COINCIDENCE:
        return 1
    # Adding a run's own bits to it carries exactly one bit out of its top.
    filled = bits | (~context & _ALL_BLOCKS)
    return 0 if by_record or ones(bits) > BRIEF * ones(context) else ones((filled + bits) & ~filled)
