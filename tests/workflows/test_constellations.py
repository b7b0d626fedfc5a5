import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp

from astray import InputError, Routes, constellations
from astray.simulate.interactions import independent_routers, planted_interactions

ROWS = 4000


def routes_of(**columns):
    """These routers, among a hundred sparse independent ones."""
    noise = independent_routers(ROWS, np.full(100, 0.02)).toarray()
    return Routes.from_matrix(np.column_stack([*columns.values(), noise]), [*columns, *range(100)])


def coins(*chances, seed=0):
    return np.random.default_rng(seed).random((len(chances), ROWS)) < np.array(chances)[:, None]


def sets_in(routes):
    return {"".join(routers) for routers in constellations(routes, monitors=0).sets["routers"]}


@pytest.mark.parametrize("seed", range(3))
def test_planted_interactions_are_found_and_nothing_else(seed):
    matrix, truth = planted_interactions(10_000, random_state=seed)
    found = constellations(matrix)
    sets = [set(map(int, routers)) for routers in found.sets["routers"]]
    assert sets[0] == truth[-1] and sorted(sets, key=min) == sorted(truth, key=min)
    assert found.sets["sign"].to_list() == [-1, 1, 1, 1] and found.sets["support"][0] == 0
    first = found.ranking.row(0, named=True)
    assert {*map(int, first["routers"])} < truth[-1] and first["gain"] == pytest.approx(np.log(2), abs=0.03)


def test_independent_routers_give_nothing():
    frequencies = 0.5 / np.arange(1, 301) ** 0.8
    runs = [constellations(independent_routers(2000, frequencies, seed)) for seed in range(20)]
    assert sum(len(run.sets) > 0 for run in runs) <= 1 and sum(len(run.ranking) > 0 for run in runs) <= 1


def test_sets_that_their_parts_explain_are_not_listed():
    a, c, e, *flips = coins(0.3, 0.2, 0.5, 0.1, 0.1, 0.1)
    assert sets_in(routes_of(a=a, b=a ^ flips[0], c=c, d=c ^ flips[1], e=e)) == {"ab", "cd"}
    chain = dict(zip("abcd", np.logical_xor.accumulate([a, *flips]), strict=True))
    assert sets_in(routes_of(**chain)) == {"ab", "ac", "ad", "bc", "bd", "cd"}
    assert sets_in(routes_of(a=a, b=a ^ flips[0], c=a ^ flips[1])) == {"ab", "ac", "bc"}


def test_a_parity_of_four_is_found_and_predicted():
    a, b, c = coins(0.5, 0.5, 0.5)
    found = constellations(routes_of(a=a, b=b, c=c, d=a ^ b ^ c), "d")
    assert found.sets["routers"].to_list() == [list("abcd")]
    assert found.rules["precision"].to_list() == [1] * 4 and found.rules["recall"].sum() == pytest.approx(1)
    assert found.ranking["routers"].list.len().to_list() == [3]


def test_routers_that_always_occur_together_are_one_and_are_picked_once():
    a, c, flip = coins(0.4, 0.2, 0.01)
    found = constellations(routes_of(a=a, b=a, near=a ^ flip, c=c, d=c, every=np.ones(ROWS)))
    assert sorted(found.sets["groups"].to_list()) == [[["a", "b"]], [["a", "b"], ["near"]], [["c", "d"]]]
    assert found.monitors == ["a", "c"]


def test_rules_state_their_precision_and_recall():
    a, b, c, d, kept = coins(0.3, 0.4, 0.1, 0.3, 0.9)
    target = (a & b | c & ~d) & kept
    rules = constellations(routes_of(a=a, b=b, c=c, d=d, t=target, twin=target), "t").rules
    assert rules["rule"].to_list() == ["twin", "a and b", "c and not d"]
    for rule, rows in zip(rules.rows(named=True), (target, a & b, c & ~d), strict=True):
        expected = rows.sum(), target[rows].mean(), rows[target].mean()
        assert (rule["support"], rule["precision"], rule["recall"]) == pytest.approx(expected)
        assert (rule["held_out_precision"], rule["held_out_recall"]) == pytest.approx(expected[1:], abs=0.1)
    assert constellations(routes_of(a=a, b=b), "a").rules.is_empty()


def test_order_and_batches_do_not_matter():
    routes = Routes.from_matrix(planted_interactions(3000, 60, 0.05, 0.03)[0])
    shuffled = routes[np.random.default_rng(0).permutation(3000)]
    first, second = (constellations(given, 7) for given in (routes, iter([shuffled[:900], shuffled[900:]])))
    assert first.sets.equals(second.sets) and first.ranking.equals(second.ranking) and len(first.sets) == 4


def test_local_addresses_are_named_with_or_without_their_source():
    hops = [["10.0.0.1", "10.0.0.2", "a"], ["10.0.0.1", "b"], ["c"]] * 100
    routes = Routes.from_hops(hops, source=["p", "q", "r"] * 100)
    for name in ("10.0.0.2", "10.0.0.2@p", "010.0.0.2"):
        assert constellations(routes, name).rules["routers"][0].to_list() == ["10.0.0.1@p", "a"]
    assert constellations(routes, "10.0.0.1@q").rules["rule"][0] == "b"
    assert constellations(routes, "10.0.0.1").rules.select("rule", "support").row(0) == ("not c", 200)
    with pytest.raises(InputError, match=r'crosses "10.0.0.2@q". Did you mean 10.0.0.2@p\?'):
        constellations(routes, "10.0.0.2@q")


def test_one_huge_set_is_bounded():
    matrix, truth = planted_interactions(5000, 40_000, 1e-4)
    found = constellations(sp.vstack([matrix, sp.csr_array(np.ones((3, 40_000), np.int8))]), monitors=0)
    assert found.least_support[2] > 3
    sets = [set(map(int, routers)) for routers in found.sets["routers"]]
    assert all(columns in sets for columns in truth)


@pytest.mark.parametrize("hops", [[["a"]], [["a", "b"]] * 40, [["a"], ["b"]], [["a"], []]])
def test_tiny_inputs_give_empty_results(hops, tmp_path):
    found = constellations(hops, "a")
    assert found.sets.is_empty() and found.rules.is_empty() and not found.monitors
    assert "No rule predicts a" in (found.write(tmp_path) / "report.html").read_text()


@pytest.mark.parametrize(
    "options",
    [
        {"top": 0},
        {"monitors": 1.5},
        {"max_order": 5},
        {"alpha": 1},
        {"alpha": "x"},
        {"random_state": -1},
        {"predict": ""},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        constellations([["a", "b"]], **options)


def test_routes_without_hops_are_refused():
    with pytest.raises(InputError, match="No route has a hop"):
        constellations([[], [None]])


def test_the_command(astray_cli, tmp_path):
    a, b = coins(0.5, 0.5)
    name = "=<img/src=x>"
    routes_of(**{name: a, "b": b, "c": a ^ b, "d": b}).frame.select("hops", source=pl.lit("p")).write_csv(
        "in.csv"
    )
    lines = astray_cli("constellations", "in.csv", "--json").json
    assert sorted(line["routers"] for line in lines) == [[name, "b", "d", "c"], ["b", "d"]]
    assert len(astray_cli("constellations", "in.csv", "--json", "--top", 1).json) == 1
    assert f"{name}, b = d, c" in astray_cli("constellations", "in.csv").out
    rules = astray_cli("constellations", "in.csv", "--predict", "c", "--json").json
    assert {rule["rule"] for rule in rules} == {f"{name} and not b", f"b and not {name}"}
    folder = tmp_path / "astray-out"
    assert f"'{name} b|d c" in (folder / "constellations.csv").read_text()
    assert len(pl.read_csv(folder / "rules.csv")) == 2 and name not in (folder / "report.html").read_text()
    unknown = astray_cli("constellations", "in.csv", "--predict", "nowhere")
    assert unknown.status == 2 and '"nowhere"' in unknown.err
    found = constellations("in.csv")
    assert len(found.plot().data) == 2 and "&lt;img" in found._repr_html_()
    assert not (found.write(folder) / "rules.csv").exists()
