import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astray.data.routes import Routes
from astray.detect.evidence.blocks import BY_RECORD, Span, episodes, moved, placed
from astray.detect.evidence.contexts import look_up, tabulate
from astray.detect.evidence.tokens import AGAIN, bounds, tokenise
from tests.detect import naive_evidence as naive

BLOCKS = st.sets(st.integers(0, 62))
ROWS = st.lists(
    st.tuples(st.integers(0, 2), st.lists(st.integers(0, 12), min_size=1, max_size=5, unique=True)),
    min_size=1,
    max_size=12,
)


def bits(blocks):
    return np.uint64(sum(1 << block for block in blocks))


@given(BLOCKS, st.integers(0, 62), st.sets(st.integers(0, 20)), st.integers(2, 30), st.booleans())
def test_episodes_equal_a_walk_over_the_blocks(others, start, offsets, routes, by_record):
    seen = {start + offset for offset in offsets if start + offset < 63}
    active = seen | others | set(range(0, 63, 3))
    mark = BY_RECORD if by_record else np.uint64(0)
    assert episodes(bits(seen) | mark, bits(active) | mark, float(routes)) == naive.episodes(
        seen, active, routes, by_record
    )


@given(st.lists(st.integers(-(10**6), 10**9), min_size=1), st.integers(0, 10**9), st.integers(0, 10**7))
def test_moving_bits_to_a_wider_span_equals_placing_them_there(seconds, earlier, later):
    span, narrow = placed(pl.Series(seconds))
    wide = Span(span.first - earlier, span.last + later)
    assert moved(narrow, span, wide).tolist() == wide.bits(np.array(seconds)).tolist()


@given(ROWS, st.lists(st.sampled_from([1, 1, 2, 400]), min_size=12, max_size=12))
def test_leaving_a_route_out_equals_counting_without_it(rows, routes):
    indptr = bounds(np.array([len(items) for _, items in rows]))
    owners = np.array([context for context, items in rows for _ in items], np.int32)
    items = np.array([item for _, items in rows for item in items], np.int32)
    table = tabulate(indptr, owners, items, np.array(routes, float), np.zeros(12, np.uint64))
    found = look_up(table, indptr, owners, items, fitted=True)
    expected = np.hstack([naive.left_out_surprise(rows, routes, row) for row in range(len(rows))])
    np.testing.assert_allclose([found.for_context, found.for_item], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("192.0.2.1", "192.0.2.200", True),
        ("192.0.2.1", "192.0.20.1", False),
        ("2001:db8::1", "2001:db8:7:8::2", True),
        ("2001:db8::1", "2001:db80::1", False),
        ("10.0.0.1", "10.0.0.2", True),
        ("core.1", "core.2", False),
    ],
)
def test_networks_are_prefixes_of_addresses(one, other, same):
    assert (tokenise(Routes.from_hops([[one, other]], target="t")).routers["network"].n_unique() == 1) == same


@pytest.mark.parametrize(
    ("hops", "returns"), [("a b a b", 2), ("a a b", 0), ("a * a", 0), ("a|b a|b", 0), ("a b * a", 1)]
)
def test_only_coming_back_after_other_routers_is_a_loop(hops, returns):
    assert np.count_nonzero(tokenise(Routes.from_columns({"hops": [hops]})).tokens & AGAIN) == returns
