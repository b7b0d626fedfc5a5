from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

from astray import InputError, Routes

NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize("library", [pl, pd])
@pytest.mark.parametrize("hops", [["a * 010.0.0.1", None], [["a", None, "010.0.0.1"], []]])
@pytest.mark.parametrize("time", [NOON, NOON.replace(tzinfo=None), "2024-01-01 13:00+01:00", 1704110400])
def test_frames_of_either_library(library, hops, time):
    routes = Routes.from_frame(library.DataFrame({"Hops": hops, "time": [time, None], "probe": [7, None]}))
    assert routes.frame.select("hops", "time", "source", "target", "family").rows() == [
        ("a * 10.0.0.1", NOON, "7", "10.0.0.1", 4),
        ("", None, "local", None, None),
    ]


def test_lists_keep_odd_labels_whole():
    listed = [[["core 1", "a|b"], []], [["7"]]]
    expected = ["a%7Cb|core%201 *", "7"]
    assert Routes.from_frame(pl.DataFrame({"hops": listed})).frame["hops"].to_list() == expected
    assert Routes.from_hops(listed).frame["hops"].to_list() == expected


def test_keywords_take_one_value_or_one_for_each_route():
    times = np.array(["2024-01-01T12", "2024-01-01T12"], "datetime64[h]")
    routes = Routes.from_hops(np.array([[1, 2], [1, 3]]), source="p", target=["x", "y"], time=times)
    assert routes.frame.select("hops", "source", "target", "time").row(1) == ("1 3", "p", "y", NOON)
    assert Routes.from_frame(routes.frame).frame.equals(routes.frame)
    assert len(Routes.from_hops([])) == 0


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [({"time": ["soon"]}, "Row 1"), ({"source": ["a", "b"]}, "2 values"), ({"colour": 1}, "colour")],
)
def test_wrong_keywords(keywords, cause):
    with pytest.raises(InputError, match=cause):
        Routes.from_hops([["a"]], **keywords)


@pytest.mark.parametrize("form", [np.array, sp.csc_array, sp.coo_matrix, pd.DataFrame, lambda m: m > 0])
def test_matrices_of_any_form(form):
    dense = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    routes = Routes.from_matrix(form(dense))
    assert routes.frame["hops"].to_list() == ["0 2", "", "1"]
    assert np.array_equal(routes.matrix.toarray(), dense[:, routes.labels.cast(int).to_list()])


def test_a_frame_names_the_members():
    frame = pl.DataFrame({"rye bread": [True, False], "tea": [True, True]})
    assert Routes.from_matrix(frame).frame["hops"].to_list() == ["rye%20bread tea", "tea"]


@pytest.mark.parametrize("matrix", [[[0, 2]], [[0.5, 1]], [[np.nan, 1]], [["x", 1]], [0, 1], [[0, 1], [1]]])
def test_other_values_than_0_and_1_are_refused(matrix):
    with pytest.raises(InputError):
        Routes.from_matrix(matrix)
