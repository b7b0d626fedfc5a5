"""The objects of a JSON file one at a time, in bounded memory, however the file lays them out.

A record is an object that lies inside `depth` other objects. Arrays do not count, so depth 0 serves for JSON
lines, an array, several arrays, a lone object and `["name", {...}]` messages, and depth 1 for any of these
inside a wrapper.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec
import numpy as np

from astray.arrays import Array, Ints
from astray.errors import LimitError
from astray.kernels import kernel
from astray.readers.input import Input
from astray.readers.ledger import Ledger

Record = TypeVar("Record")

DEEPEST = 64
LONGEST_RECORD = 1 << 28
_CHUNK = 1 << 20
_MOST_SPANS = 1 << 12
_UNFINISHED, _TOO_DEEP = -1, -2
_OPEN, _CLOSE, _OPEN_ARRAY, _CLOSE_ARRAY = b"{}[]"
_QUOTE, _BACKSLASH, _COMMA, _COLON, _NEWLINE, _SPACE, _TAB = b'"\\,:\n \t'
# The scanner's state: open objects and arrays, the line, that of the latest outermost opener,
# whether a record has been met, and whether one has had a line to itself, which makes the file JSON lines.
_OBJECTS, _ARRAYS, _LINE, _OPENED, _MET, _BY_LINE = range(6)
_MARK = tuple("\ufeff".encode())
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_FRESH_LINE = re.compile(r"(?<=[^\[,:\s])\s*\n(?=[{\[])")
_JSON_START = re.compile(r'^[ \t\x1e\[]*+(?:"\w*",\s*)?\{', re.MULTILINE)


def is_json(head: str) -> bool:
    """Whether a line opens a JSON object. It need not be the first, which may be damaged."""
    return "{" in head and _JSON_START.search(head) is not None


def record_depth(head: str, *markers: str) -> int:
    """How many objects wrap the record that holds the first of these patterns to be found.

    >>> record_depth('{"count": 1, "results": [{"id": 7}]}', '"id"'), record_depth('[{"id": 7}]', '"id"')
    (1, 0)
    """
    for marker in markers:
        if found := re.search(marker, head):
            before = _STRING.sub("", _FRESH_LINE.split(head[: found.start()])[-1])
            return max(0, before.count("{") - before.count("}") - 1)
    return 0


def json_records(
    item: Input, ledger: Ledger, decode: Callable[[Any], Record], depth: int = 0
) -> Iterator[tuple[int, Record]]:
    """Each record's number, and what `decode` makes of its bytes. Damage goes to the ledger.

    The number is the record's line if it stands alone, and else its place among the records, from 1.

    >>> list(json_records(Input.of_bytes(b'[{"a": 1}, {"a": 2}]'), Ledger(), msgspec.json.decode))
    [(1, {'a': 1}), (2, {'a': 2})]
    """
    for number, line, text in _texts(item, ledger, depth):
        try:
            record = decode(text)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            ledger.bad(item.name, _place(number, line), _cause(error))
        else:
            yield number, record


def _place(number: int, line: int) -> str:
    return f"line {number}" if number == line else f"record {number}"


def _cause(error: Exception) -> str:
    if isinstance(error, msgspec.ValidationError):
        return f"a field is not as the format has it ({error})"
    if "truncated" in str(error):
        return "the record is cut short"
    return f"this is not valid JSON ({str(error).removeprefix('JSON is malformed: ')})"


def _texts(item: Input, ledger: Ledger, depth: int) -> Iterator[tuple[int, int, memoryview]]:
    """The number, line (0 if not alone) and bytes of each record, and of each stretch of damage between."""
    spans, state = np.empty((_MOST_SPANS, 3), np.int64), np.array([0, 0, 1, 0, 0, 0])
    pieces, rest, number, last = _utf8(item, ledger), b"", 0, False
    while not last:
        skipped = ledger.skipped
        # Taking as much again as is held keeps the rescanning of one long record linear.
        fresh = _take(pieces, max(_CHUNK, len(rest)))
        reported = ledger.skipped > skipped
        last = reported or not fresh
        text = memoryview(b"".join([rest, *fresh]))
        found = _MOST_SPANS
        while found == _MOST_SPANS:
            found, done, too_deep = _find(np.frombuffer(text, np.uint8), depth, state, spans)
            for start, stop, line in spans[:found].tolist():
                number = line if line > number else number + 1
                yield number, line, text[start:stop]
            text = text[done:]
        rest = bytes(text)
        if too_deep or len(rest) > LONGEST_RECORD:
            limit = f"{DEEPEST} levels of nesting" if too_deep else f"{LONGEST_RECORD >> 20} MiB"
            raise LimitError(f"{item.name}, record {number + 1}: the JSON is past the limit of {limit}.")
    enclosed = state[_OBJECTS] + state[_ARRAYS] > 0
    if (rest or enclosed) and not reported:
        line = int(state[_LINE]) if state[_BY_LINE] or not enclosed else 0
        place = _place(max(line, number + 1), line)
        if state[_BY_LINE] and rest.endswith(b"\n"):
            ledger.bad(item.name, place, "the record is cut short")
        else:
            ledger.cut_short(item.name, place, "the file is cut short")


def _utf8(item: Input, ledger: Ledger) -> Iterator[bytes]:
    # JSON is UTF-8 and needs no decoding, unless PowerShell has saved it as UTF-16.
    is_wide = b"\0" in item.start(4)
    return (text.encode() for text in item.decoded(ledger) if text) if is_wide else item.pieces(ledger)


def _take(pieces: Iterator[bytes], size: int) -> list[bytes]:
    taken = []
    while size > 0 and (piece := next(pieces, None)):
        taken.append(piece)
        size -= len(piece)
    return taken


@kernel
def _string_end(text: Array, at: int) -> int:
    """The place of the quote, or the line end, that ends the string opened at `at`."""
    at += 1
    while at < len(text):
        byte = text[np.uint64(at)]
        if byte == _QUOTE or byte == _NEWLINE:  # noqa: SIM109
            break
        at += 1
        if byte == _BACKSLASH and at < len(text) and text[at] != _NEWLINE:
            at += 1
    return at


@kernel
def _starts_anew(text: Array, at: int) -> bool:
    """Whether the line at `at` cannot be the rest of an indented document."""
    return at < len(text) and bool(text[at] != _SPACE and text[at] != _TAB and text[at] | 32 != _CLOSE)


@kernel
def _record_end(text: Array, at: int, state: Ints) -> int:
    """Where the object opened at `at` ends. One that is broken off ends with its line."""
    level, lines, previous = 0, 0, _OPEN
    while at < len(text):
        byte = text[np.uint64(at)]
        if byte == _QUOTE:
            at = _string_end(text, at)
            if at < len(text) and text[at] == _NEWLINE:
                break
        elif byte | 32 == _OPEN:  # Brackets and braces differ in this bit alone.
            level += 1
            if level > DEEPEST:
                return _TOO_DEEP
        elif byte | 32 == _CLOSE:
            level -= 1
            if level == 0:
                state[_LINE] += lines
                return at + 1
        elif byte == _NEWLINE:
            if state[_BY_LINE] and _starts_anew(text, at + 1):
                break
            expects_value = previous in (_OPEN_ARRAY, _COMMA, _COLON)
            if not expects_value and at + 1 < len(text) and text[at + 1] | 32 == _OPEN:
                break
            lines += 1
        if byte > _SPACE:
            previous = int(byte)
        at += 1
    if at >= len(text):
        return _UNFINISHED
    state[_LINE] += lines
    return at


@kernel
def _damage_end(text: Array, at: int, in_array: bool) -> int:
    for stop in range(at + 1, len(text)):
        if text[stop] == _NEWLINE or (in_array and (text[stop] == _OPEN or text[stop] == _CLOSE_ARRAY)):
            return stop
    return _UNFINISHED


@kernel
def _end_line(text: Array, at: int, state: Ints) -> tuple[int, bool]:
    """Where to go on after a line end between records, and whether it leaves a JSON line unclosed."""
    unclosed = False
    if state[_OBJECTS] + state[_ARRAYS] == 0:
        state[_BY_LINE] |= state[_MET] and state[_OPENED] == state[_LINE]
    elif state[_BY_LINE] and at + 1 == len(text):
        return _UNFINISHED, False
    elif state[_BY_LINE] and _starts_anew(text, at + 1):
        state[_OBJECTS], state[_ARRAYS], unclosed = 0, 0, True
    state[_LINE] += 1
    return at + 1, unclosed


@kernel
def _find(text: Array, depth: int, state: Ints, spans: Ints) -> tuple[int, int, bool]:
    """Fill `spans`; give their count and the bytes dealt with. `state` carries over between calls."""
    found, at = 0, len(text) * 0  # A literal 0 would compile each callee twice.
    while at < len(text) and found < len(spans):
        byte, stop, is_span = text[at], at + 1, False
        line, enclosing = state[_LINE], state[_OBJECTS] + state[_ARRAYS]
        if enclosing == 0 and byte | 32 == _OPEN:
            state[_OPENED] = line
        if byte == _OPEN and state[_OBJECTS] == depth:
            stop, is_span, state[_MET] = _record_end(text, at, state), True, 1
            if state[_BY_LINE] and stop > 0 and text[stop - 1] != _CLOSE:  # One fault, one report.
                state[_OBJECTS] = state[_ARRAYS] = 0
        elif byte == _NEWLINE:
            stop, is_span = _end_line(text, at, state)
        elif byte == _OPEN or byte == _OPEN_ARRAY:  # noqa: SIM109
            state[_OBJECTS if byte == _OPEN else _ARRAYS] += 1
            if enclosing >= DEEPEST:
                stop = _TOO_DEEP
        elif (byte == _CLOSE and state[_OBJECTS] > 0) or (byte == _CLOSE_ARRAY and state[_ARRAYS] > 0):
            state[_OBJECTS if byte == _CLOSE else _ARRAYS] -= 1
        elif byte == _QUOTE and enclosing > 0:
            stop = _string_end(text, at) + 1
            if stop > len(text):
                stop = _UNFINISHED
        elif state[_OBJECTS] == 0 and byte > _SPACE and byte != _COMMA and byte not in _MARK:
            stop, is_span = _damage_end(text, at, state[_ARRAYS] > 0), True
        if stop < 0:
            return found, at, stop == _TOO_DEEP
        if is_span:
            alone = enclosing == 0 or state[_BY_LINE]
            spans[found, 0], spans[found, 1], spans[found, 2] = at, stop, line if alone else 0
            found += 1
        at = stop
    return found, at, False
