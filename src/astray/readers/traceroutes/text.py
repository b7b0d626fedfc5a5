"""The text of `traceroute`, `traceroute6`, `tracepath` and `tracert`, and of Cisco and Juniper routers."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from astray.data.routes import Routes
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.traceroutes.dialects.line import HEADER, HOP
from astray.readers.traceroutes.dialects.lines import parse_line
from astray.readers.traceroutes.dialects.transcript import text_traces
from astray.readers.traceroutes.dialects.unix import TITLE
from astray.readers.traceroutes.dialects.windows import TRACERT
from astray.readers.traceroutes.traces import read_traces

# Other formats have no such line, and are turned down by this one search.
_CANDIDATE = re.compile(rf"\n[^\S\n]*+(?:{TITLE}|\d{{1,3}}\??:?[^\S\n](?=.*?(?:ms|\*|\[|[^\0-\x7f]))).*")
_SIGN = re.compile(r"\d\s*ms|hops|\(|^\s*Tracing\s|\?:")


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the text has the header of a trace, or a hop that only these tools would print."""
    for found in islice(_CANDIDATE.finditer("\n" + head), 50):
        text = found[0][1:]
        line = parse_line(text)
        if line.kind in (HEADER, HOP) and (_SIGN.search(text) or (line.dialect == TRACERT and "  " in text)):
            return True
    return False


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The traces of these files, however many each holds."""
    return read_traces(text_traces, inputs, options, ledger)
