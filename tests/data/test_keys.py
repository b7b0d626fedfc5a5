import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from astray.data.keys import distinct, label_keys, number_keys


@given(st.lists(st.integers(0, 2**31 - 1)))
def test_the_key_of_a_number_is_that_of_its_text(numbers):
    texts = pl.Series([str(number) for number in numbers], dtype=pl.String)
    assert number_keys(np.array(numbers, np.int32)).tolist() == label_keys(texts).tolist()


@given(st.lists(st.none() | st.text(), min_size=1))
def test_a_key_does_not_depend_on_how_many_labels_come_with_it(labels):
    few, many = pl.Series(labels, dtype=pl.String), pl.Series(labels * 700, dtype=pl.String)
    assert label_keys(few).tolist() == label_keys(many)[: len(labels)].tolist()


def test_codes_follow_first_appearance_as_the_table_grows():
    values = np.random.default_rng(0).integers(5000, size=20_000)
    naive = {}
    codes, first = distinct(pl.Series(values))
    assert codes.tolist() == [naive.setdefault(value, len(naive)) for value in values.tolist()]
    assert values[first].tolist() == list(naive)
