"""From a block of text to what each line says.

A route's lines recur with nothing changed but their times. With those masked, each is parsed once.
"""

import re
from collections.abc import Iterator

import numpy as np

from astray.arrays import Array
from astray.kernels import kernel
from astray.readers.traceroutes.dialects.line import OTHER, Line
from astray.readers.traceroutes.dialects.mtr_report import mtr_line, winmtr_line
from astray.readers.traceroutes.dialects.shell import noise_line, other_line, shell_line
from astray.readers.traceroutes.dialects.unix import tracepath_line, traceroute_line
from astray.readers.traceroutes.dialects.windows import tracert_line

LONGEST_LINE = 2000
_DIALECTS = (traceroute_line, noise_line, tracert_line, tracepath_line, mtr_line, winmtr_line, shell_line)
# Colours and window titles in a log of a terminal, and the marks of files that were joined.
_INVISIBLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*\x07|[\ufeff\x1a]")
_SPACING = re.compile(r"\s")
_ZERO, _NINE, _POINT, _SPACE, _M, _S = b"09. ms"


def parse_line(text: str) -> Line:
    """What a line says, in whichever dialect understands all of it."""
    if len(text) > LONGEST_LINE:
        return Line(OTHER)
    if not text.isprintable():
        text = _SPACING.sub(" ", _INVISIBLE.sub("", text))
    for dialect in _DIALECTS:
        if line := dialect(text):
            return line
    return other_line(text)


class _Parsed(dict[str, Line]):
    def __missing__(self, text: str) -> Line:
        if len(self) > 1 << 17:
            self.clear()
        line = parse_line(text)
        if len(text) <= LONGEST_LINE:
            self[text] = line
        return line


_PARSED = _Parsed()


def parse_lines(block: bytes) -> Iterator[Line]:
    """What each line of a block says."""
    masked = _mask_times(np.frombuffer(block, np.uint8)).tobytes().decode()
    return map(_PARSED.__getitem__, masked.removesuffix("\n").split("\n"))


@kernel
def _mask_times(text: Array) -> Array:
    """The text with each word such as `12.345` made `0`, where `ms` follows it."""
    masked = np.empty(len(text), np.uint8)
    count, word, points, numeric = 0, 0, 0, False
    for at in range(len(text)):
        byte = text[at]
        if byte == _POINT:
            points += 1
        elif not _ZERO <= byte <= _NINE:
            unit = at + (byte == _SPACE)
            is_time = numeric and points == 1 and count > word + 2 and unit + 1 < len(text)
            if is_time and text[unit] == _M and text[unit + 1] == _S and _ends_unit(text, unit + 2):
                masked[word] = _ZERO
                count = word + 1
            word, points, numeric = count + 1, 0, byte == _SPACE
        masked[count] = byte
        count += 1
    return masked[:count]


@kernel
def _ends_unit(text: Array, at: int) -> bool:
    return at == len(text) or bool(text[at] <= _SPACE)
