"""Shared by the tests of the BGP readers."""

from contextlib import suppress

from hypothesis import strategies as st

from astray import AstrayError, read_routes
from astray.readers.input import Input

ROUTE = ["time", "source", "target", "hops", "kind", "family", "rib", "path_id"]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), min_size=1, max_size=4)


def read(data, **options):
    """The frame of these bytes, recognised by their content, and the ledger."""
    source = read_routes(Input.of_bytes(data.encode() if isinstance(data, str) else data), **options)
    return source.load().frame, source.ledger


def routes(data, *columns):
    return read(data)[0].select(columns or ("target", "hops")).rows()


def read_mangled(data, edits, input_format):
    """Mangled bytes give whole rows or an error of ours, with and without `skip_bad`."""
    for share, removed, added in edits:
        at = int(share * len(data))
        data = data[:at] + added + data[at + removed :]
    for skip_bad in False, True:
        with suppress(AstrayError):
            frame, _ = read(data, input_format=input_format, skip_bad=skip_bad)
            assert not frame.select("record", *ROUTE[:-1]).null_count().sum_horizontal().item()
