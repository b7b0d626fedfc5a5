"""The `hops` string: a space between hops, `*` for a silent hop, `|` between the responders at one hop.

Inside a label these characters are percent-encoded, and so is a `%` that would read as such a code.
"""

import re
from collections.abc import Iterable
from typing import TypeVar

import numpy as np
import polars as pl

from astray.arrays import Array, Ints, Keys
from astray.data.addresses import MAYBE_RESPELT, canonical
from astray.data.keys import distinct, intern, packed, text_key
from astray.kernels import kernel

Column = TypeVar("Column", pl.Series, pl.Expr)

SILENT = "*"
_CODES = {" ": "%20", "*": "%2A", "|": "%7C"}
_ESCAPES = _CODES | {code: "%25" + code[1:] for code in [*_CODES.values(), "%25"]}
_UNESCAPES = {code: character for character, code in _CODES.items()} | {"%25": "%"}
_SPECIAL = re.compile("|".join(map(re.escape, _ESCAPES)))
_SPACE, _BAR, _STAR = b" |*"
_FEW = 500


def escape(label: str) -> str:
    """A label as it stands in a `hops` string.

    >>> escape("core 1|50%")
    'core%201%7C50%'
    """
    return _SPECIAL.sub(lambda found: _ESCAPES[found[0]], label)


def escape_all(labels: Column) -> Column:
    """`escape` for a column."""
    return labels.str.replace_many(_ESCAPES)


def unescape_all(tokens: pl.Series) -> pl.Series:
    """The labels that these pieces of `hops` strings stand for."""
    # For a few tokens, a look costs less than Polars' building of its search automaton.
    if len(tokens) < _FEW and not any("%" in token for token in tokens.to_list() if token):
        return tokens
    return tokens.str.replace_many(_UNESCAPES)


def format_hop(responders: Iterable[str]) -> str:
    """One hop as text: its responders in their one spelling, each once, sorted.

    >>> format_hop(["b", "a", "b"]), format_hop([])
    ('a|b', '*')
    """
    return "|".join(sorted({escape(canonical(label)) for label in responders})) or SILENT


@kernel
def _split(text: Array, offsets: Ints) -> tuple[Ints, Ints, Ints, Ints, Keys, Ints]:
    most = len(offsets)
    for byte in text:
        most += (byte == _SPACE) | (byte == _BAR)
    indptr, lengths = np.zeros(len(offsets), np.int64), np.zeros(len(offsets) - 1, np.int32)
    starts, stops = np.empty(most, np.int64), np.empty(most, np.int64)
    keys, positions = np.empty(most, np.uint64), np.empty(most, np.int32)
    count = 0
    for row in range(len(lengths)):
        start, end, position = offsets[row], offsets[row + 1], -1
        while start < end:
            stop = start
            while stop < end and text[stop] != _SPACE and text[stop] != _BAR:
                stop += 1
            if stop > start:
                if position < 0 or text[start - 1] != _BAR:
                    position += 1
                if stop - start > 1 or text[start] != _STAR:
                    starts[count], stops[count], positions[count] = start, stop, position
                    keys[count] = text_key(text, start, stop)
                    count += 1
            start = stop + 1
        indptr[row + 1], lengths[row] = count, position + 1
    return indptr, positions[:count], starts[:count], stops[:count], keys[:count], lengths


@kernel
def _excerpts(text: Array, starts: Ints, stops: Ints, size: int) -> Array:
    """The caller adds up `size`: a kernel with an array's `sum` imports scipy.linalg whenever it loads."""
    joined, at = np.empty(size, np.uint8), 0
    for i in range(len(starts)):
        for place in range(starts[i], stops[i]):
            joined[at] = text[place]
            at += 1
        joined[at], at = _SPACE, at + 1
    return joined


def split_hops(hops: pl.Series) -> tuple[Ints, Ints, Ints, Ints, pl.Series]:
    """The responders of each string, as CSR: `indptr`, `nodes`, `positions`, `lengths` and `tokens`.

    `nodes` are places in `tokens`, the distinct labels, still escaped. Silent hops have no entry: they show
    as gaps in `positions` (hop numbers from 0), and count in `lengths`.

    >>> [part.tolist() for part in split_hops(pl.Series(["a * b|a"]))[:4]]
    [[0, 3], [0, 1, 0], [0, 2, 2], [3]]
    """
    text, offsets = packed(hops)
    indptr, positions, starts, stops, keys, lengths = _split(text, offsets)
    nodes, first = intern(keys)
    starts, stops = starts[first], stops[first]
    joined = _excerpts(text, starts, stops, int((stops - starts + 1).sum())).tobytes().decode()
    return indptr, nodes, positions, lengths, pl.Series("label", joined.split(" ")[:-1], pl.String)


def canonical_hops(hops: pl.Series) -> pl.Series:
    """`hops` as people type it, made regular: single spaces, one spelling of each address, sorted responders.

    >>> canonical_hops(pl.Series([" 010.0.0.1  b | a *", None])).to_list()
    ['10.0.0.1 a|b *', '']
    """
    hops = hops.fill_null("")
    codes, first = distinct(hops)
    given = tidy = hops.gather(first)
    if tidy.str.contains(r"^ | $|  |[^\S ]| \||\| ").any():
        tidy = tidy.str.replace_all(r"\s*\|\s*", "|").str.replace_all(r"\s+", " ").str.strip_chars(" ")
    suspects = tidy.str.contains(r":|(?:^|[ |.])0\d")
    tokens = split_hops(tidy.filter(suspects))[-1]
    suspect_tokens = tokens.filter(tokens.str.contains(MAYBE_RESPELT))
    respelt = any(canonical(token) != token for token in suspect_tokens)
    redo = (tidy.str.contains("|", literal=True) | (suspects & respelt)).arg_true()
    if len(redo):
        tidy = tidy.clone().scatter(redo, [_respell(text) for text in tidy.gather(redo)])
    return hops if tidy.equals(given) else tidy.gather(codes)


def _respell(hops: str) -> str:
    responders = ({canonical(token) for token in hop.split("|")} - {"", SILENT} for hop in hops.split(" "))
    return " ".join("|".join(sorted(hop)) or SILENT for hop in responders)
