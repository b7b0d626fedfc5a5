"""Whatever is done to a table, reading it gives a result or our own error."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from astray import AstrayError, read_graph, read_routes, read_snapshots
from astray.readers.input import Input

ROUTES = [
    "time,source,hops,kind,rtt,path_id\n2024-01-13T10:00:00Z,p,a * b|c,trace,1.5,\n"
    '1705140000,q,"1 1",announce,,7\n',
    "name;date;a;b;c\nx;13/01/2024;1;0;1\ny;14/01/2024;0;1;1\nz;15/01/2024;0;0;1\n",
    "1,2\t0\t0\n2,3,1\t46.0\t1\n1,3\t50\t0\n",
    "a b c\nb c\nc a d e\n",
]
EDGES = [
    "# From To\n1 2\n2 3\n3 4\n4 1\n",
    'source,target,weight,date\na,b,"1,5",13 Jan 2024 10:00 +0100\nb,c,2,2024-01-14\n',
    "% sym dynamic\n1\t2\t1\t1700000000\n1\t2\t-1\t1700000060\n",
    "a b 1\nb c 2\nc d 2\n",
]
PIECES = [
    *'\n\r\t ,;|"#%{}[]*-.:/\0é٣９',
    "",
    "1e999",
    "9" * 25,
    "nan",
    "sep=;\n",
    "hops",
    "time",
    "\n\n",
    "0",
]
EDITS = st.lists(st.tuples(st.integers(0, 120), st.integers(0, 12), st.sampled_from(PIECES)), max_size=5)


def mangled(text, edits):
    for place, length, piece in edits:
        place %= len(text) + 1
        text = text[:place] + piece + text[place + length :]
    return Input.of_bytes(text.encode())


@pytest.mark.parametrize("text", ROUTES)
@given(EDITS, st.booleans(), st.sampled_from([None, None, "table", "matrix", "sets"]))
def test_routes(text, edits, skip_bad, input_format):
    with suppress(AstrayError):
        routes = read_routes(mangled(text, edits), skip_bad=skip_bad, input_format=input_format).load()
        assert routes.matrix.shape[0] == len(routes)


@pytest.mark.parametrize("text", EDGES)
@given(EDITS, st.booleans(), st.sampled_from([None, None, "source,target", "source,target,time"]))
def test_edges(text, edits, skip_bad, columns):
    item = mangled(text, edits)
    with suppress(AstrayError):
        assert (read_graph(item, skip_bad=skip_bad, columns=columns).weights > 0).all()
    with suppress(AstrayError):
        source = read_snapshots(item, skip_bad=skip_bad, columns=columns)
        assert len(list(source)) == len(source)
