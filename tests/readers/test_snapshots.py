from collections import Counter
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astray import InputError, LimitError, read_snapshots
from astray.readers.input import Input
from tests.readers.test_edge_lists import links

START = 1_704_067_200


def stream(rows, **options):
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    return read_snapshots(Input.of_bytes(text.encode()), **options)


def test_a_folder_is_a_series_in_natural_order_less_its_companions(tmp_path):
    for day in range(1, 31):
        (tmp_path / f"day{day}.txt").write_text("# From To\n" + "".join(f"0 {n}\n" for n in range(1, day)))
    (tmp_path / "README").write_text("Daily graphs\n")
    (tmp_path / "about.txt").write_text("These are the graphs of the month.\nThey are in order.\n")
    source = read_snapshots(tmp_path)
    for _ in range(2):
        assert [(s.name, s.graph.edges) for s in source] == [(f"day{n + 1}", n) for n in range(30)]
        assert (source.ledger.records, source.ledger.left_out, source.window) == (435, 2, None)


def test_files_of_one_name_are_told_apart_and_a_third_column_is_their_weight(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "e.csv").write_text("x,y,3\n")
    found = [(snapshot.name, links(snapshot.graph)) for snapshot in read_snapshots(tmp_path)]
    assert found == [("a/e.csv", {("x", "y"): 3}), ("b/e.csv", {("x", "y"): 3})]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xyz"), st.integers(0, 599)), min_size=1))
def test_windows_agree_with_a_count_by_hand(rows):
    rows += [("a", "x", second) for second in range(0, 600, 150)]
    expected = [Counter() for _ in range(max(second for *_, second in rows) // 60 + 1)]
    for a, b, second in rows:
        expected[second // 60][a, b] += 1
    source = stream([(a, b, START + second) for a, b, second in rows], window="1m")
    assert [links(snapshot.graph) for snapshot in source] == expected


def test_times_in_many_files_make_one_timeline_and_settle_each_others_dates(tmp_path):
    (tmp_path / "1.csv").write_text("a,b,11/02/2024\na,c,12/02/2024\n")
    (tmp_path / "2.csv").write_text("from;to;sent\nb;a;11/02/2024\nb;c;14/02/2024\n")
    snapshots = list(read_snapshots(tmp_path, window="1d"))
    assert [links(s.graph) for s in snapshots] == [{("a", "b"): 2}, {("a", "c"): 1}, {}, {("b", "c"): 1}]
    assert (snapshots[0].name, snapshots[0].end) == ("2024-02-11T00:00:00Z", snapshots[1].start)


@pytest.mark.parametrize("times", [[0, 1, 2, 7], [1990, 1995, 2005], [*range(30), 1000], range(600)])
def test_each_of_a_few_or_full_steps_is_a_snapshot(times):
    source = stream([("a", node, time) for node in range(12) for time in times])
    assert [(s.name, s.graph.edges, s.partial) for s in source] == [(str(t), 12, False) for t in times]


def test_the_period_is_the_window_and_a_missed_round_stays():
    source = stream([("a", n, START + 7 + 900 * i) for i in range(20) if i != 8 for n in range(5)])
    assert source.window == timedelta(minutes=15)
    assert [snapshot.graph.edges for snapshot in source] == [5] * 8 + [0] + [5] * 11


def test_the_seconds_of_a_busy_log_are_no_period():
    source = stream([("a", node, START + second) for second in range(600) for node in range(12)])
    assert source.window == timedelta(seconds=5)


def test_strays_are_counted_and_partial_ends_marked():
    seconds = np.random.default_rng(0).integers(1800, 40 * 3600 + 1000, 3000)
    source = stream([("a", "b", time) for time in [0, *(START + seconds), 2 * START]])
    assert source.window == timedelta(hours=1)
    assert [snapshot.partial for snapshot in source] == [True] + [False] * 39 + [True]
    assert (source.ledger.records, *source.ledger.passed_over.values()) == (3000, 2)


def test_cumulative_snapshots_hold_net_changes_and_lose_no_stray():
    rows = [("a", "b", 1, START + 60 * i) for i in range(40)] + [("a", "b", -3, START + 70), ("x", "y", 1, 0)]
    snapshots = list(stream(rows, window="1m", cumulative=True))
    assert all(snapshot.change for snapshot in snapshots)
    assert [links(s.graph) for s in snapshots[:2]] == [{("a", "b"): 1, ("x", "y"): 1}, {("a", "b"): -2}]


def test_date_and_time_in_two_columns_and_a_zone():
    [snapshot] = stream(
        [("from", "to", "date", "time"), (1, 2, "2024-07-01", "14:00")], timezone="Europe/Paris"
    )
    assert snapshot.name == "2024-07-01T12:00:00Z"


def test_months_are_dates():
    assert [snapshot.start.month for snapshot in stream([(1, 2, "2020-01"), (2, 3, "2020-02")])] == [1, 2]


def test_refusals():
    with pytest.raises(InputError, match="line 2"):
        list(stream([("a", "b", 0), ("b", "c", "x"), ("c", "d", 1)]))
    with pytest.raises(InputError, match="--columns"):
        stream([("a", "b", 0.25), ("b", "c", 1.5)])
    with pytest.raises(InputError, match=r"line 1: .*--date-order"):
        list(stream([("a", "b", "01/02/2024")]))
    with pytest.raises(LimitError, match="--window"):
        list(stream([("a", "b", START), ("b", "c", START + 10**7)], window="1s"))


@pytest.mark.parametrize(
    ("name", "options", "window", "count"),
    [
        ("CollegeMsg.txt.gz", {}, timedelta(days=1), 195),
        ("enron.csv.gz", {}, timedelta(weeks=1), 163),
        ("soc-sign-bitcoinotc.csv.gz", {"signed": True}, timedelta(weeks=1), 273),
        ("us-senate.csv.gz", {"columns": "time,source,target,weight"}, None, 12),
    ],
)
def test_default_windows_of_public_streams(public_data, name, options, window, count):
    source = read_snapshots(public_data / "graphs" / "streams" / name, **options)
    assert (source.window, len(source)) == (window, count)
