"""When a path was seen, as one bit for each of at most 63 blocks of time.

Blocks are a power of two seconds wide and aligned to the epoch, so a wider span only ever joins whole blocks,
and the bits come out the same in whatever order batches are merged.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Keys
from astray.kernels import kernel

BLOCKS = 63
# What is in at most this share of its context's blocks is counted by episodes, not by routes.
BRIEF = 0.25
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

    def bits(self, seconds: np.ndarray[tuple[int, ...], np.dtype[np.int64]]) -> Keys:
        """The bit of each time's block. Earlier times fall in the first block."""
        blocks = np.maximum((seconds >> self.scale) - (self.first >> self.scale), 0)
        return np.uint64(1) << blocks.astype(np.uint64)

    def recent(self, blocks: int) -> Span:
        """The span of the last few blocks."""
        return Span(max(self.first, ((self.last >> self.scale) - blocks + 1) << self.scale), self.last)


def time_bits(times: pl.Series) -> tuple[Span | None, Keys]:
    """The span of the times, and each one's bit in it: none for a null."""
    seconds = times.dt.epoch("s")
    if seconds.null_count() == len(seconds):
        return None, np.zeros(len(times), np.uint64)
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
def episodes(bits: np.uint64, context: np.uint64) -> int:
    """The runs of blocks in `bits`, passing over blocks that the context lacks. 0 unless they are brief.

    >>> episodes(np.uint64(0b1000_0001_0001), np.uint64(0xFFFFF1))
    2
    """
    if ones(bits) > BRIEF * ones(context):
        return 0
    # Adding a run's own bits to it carries exactly one bit out of its top.
    filled = bits | (~context & _ALL_BLOCKS)
    return ones((filled + bits) & ~filled)
