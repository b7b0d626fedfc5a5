import pytest
from hypothesis import given
from hypothesis import strategies as st

from astray.report.diagrams import MOST_HOPS, MOST_LINKS, MOST_ROWS, hubs, path_rows, rails
from tests.report.made import topology_event

SIGNS = {"both": "=", "usual": "-", "observed": "+"}


def drawn(usual, observed, culprits=(), **options):
    return " ".join(
        SIGNS[row.side] + ("|".join(row.labels) or f"({row.note})") + "!" * row.culprit
        for row in path_rows(usual, observed, culprits, **options)
    )


@pytest.mark.parametrize(
    ("usual", "observed", "expected"),
    [
        ("a b d", "a x y d", "=a +x! +y -b =d"),
        ("a b c", "a x", "=a +x! -b -c"),
        ("a b c", "a * * * *", "=a +(4 silent hops) -b -c"),
        ("a b c", "a * c", "=a =b =c"),
        ("a * c", "a * c", "=a =(1 silent hop) =c"),
        ("a * b c", "a * x", "=a =(1 silent hop) +x! -b -c"),
        ("a b|c d", "a c|x d", "=a =x|c! =d"),
        ("a b c", "a x b x b", "=a +x! =b +x! +b -c"),
        ("", "a x", "+a +x!"),
        ("a x", "a b", "=a +b -x"),
        ("a b", "", "-a -b"),
    ],
)
def test_paths_are_aligned(usual, observed, expected):
    assert drawn(usual, observed, ["x"]) == expected


@given(*[st.lists(st.sampled_from("abcdefg"), max_size=25)] * 2)
def test_both_paths_can_be_read_back(usual, observed):
    rows = path_rows(" ".join(usual), " ".join(observed), [])
    assert [row.labels[0] for row in rows if row.side != "observed"] == usual
    assert [row.labels[0] for row in rows if row.side != "usual"] == observed
    assert set(rails(rows)) == {side for side, path in (("usual", usual), ("observed", observed)) if path}


@given(*[st.lists(st.sampled_from("abcd***"), max_size=20)] * 2)
def test_silent_hops_hide_no_answer(usual, observed):
    rows = path_rows(" ".join(usual), " ".join(observed), [])
    for path, other, unheard in ((usual, "observed", "usually silent"), (observed, "usual", "silent now")):
        heard = [row.labels[0] for row in rows if row.labels and row.side != other and row.note != unheard]
        assert heard == [hop for hop in path if hop != "*"]


def test_culprits_are_found_under_their_spelling_in_a_path():
    assert (
        drawn("", "core%201 10.0.0.1 bob", ["core 1", "10.0.0.1@paris", "bob@home"])
        == "+core 1! +10.0.0.1! +bob"
    )


def test_a_long_path_is_folded_around_its_culprit():
    hops = [f"r{number}" for number in range(100_000)]
    rows = path_rows(" ".join(hops[:150]), " ".join(hops), ["r333"])
    assert len(rows) < 2 * MOST_ROWS
    assert [row.labels for row in rows if row.culprit] == [["r333"]]
    folded = sum(int(row.note.split()[1]) for row in rows if row.note.endswith(("more hop", "more hops")))
    assert folded + sum(bool(row.labels) for row in rows) == MOST_HOPS
    assert str(MOST_HOPS) in rows[-1].note


def test_sets_are_compared_without_order():
    assert drawn("c|a|d", "a b c x", ["x"], ordered=False) == "+x! +b =a =c -d"


def test_links_are_grouped_with_the_culprits_first():
    gained = [("other", "z"), *(("hub", f"n{number}") for number in range(30))]
    first, second = hubs(topology_event(1, "hub", "day", gained=gained))
    assert (first.label, len(first.gained), first.lost) == ("hub", MOST_LINKS, ["old-1"])
    assert (second.label, second.gained, second.lost) == ("other", ["z"], [])
