"""What the tests of the traceroute readers share."""

from hypothesis import strategies as st

from astray.readers.input import Input
from astray.readers.routes import read_routes


def source(content, name="input", **options):
    data = content.encode() if isinstance(content, str) else content
    return read_routes(Input.of_bytes(data, name), **options)


def rows(content, name="input", **options):
    return source(content, name, **options).load().frame.to_dicts()


def hops(content, **options):
    return [row["hops"] for row in rows(content, **options)]


@st.composite
def mangled(draw, texts):
    """One of the texts with stretches cut out, repeated, moved or overwritten."""
    data = draw(st.sampled_from(texts)).encode()
    debris = st.binary(max_size=4) | st.sampled_from(
        [
            b"\n",
            b" ",
            b"*",
            b"(",
            b"]",
            b"{",
            b'"',
            b"-1",
            b"9" * 30,
            b"1e999",
            b"null",
            "²٣".encode(),
            b" ms",
        ]
    )
    for _ in range(draw(st.integers(1, 5))):
        start, other = draw(st.integers(0, len(data))), draw(st.integers(0, len(data)))
        filling = draw(debris | st.just(data[other : other + 40]))
        data = data[:start] + filling + data[start + draw(st.sampled_from([0, 1, 3, 30, 3000])) :]
    return data
