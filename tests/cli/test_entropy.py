import subprocess
import sys
from math import log, sqrt

import pytest
from pytest import approx

import astray


@pytest.fixture(autouse=True)
def files(tmp_path):
    texts = {"triangle": "a b\nb c\nc a\n", "edge": "x y\n", "signed": "a b 1\nb c -2\nc a 1\n", "empty": ""}
    for name, text in texts.items():
        (tmp_path / f"{name}.txt").write_text(text)


def test_entropy_of_each_graph(astray_cli):
    first, second = astray_cli("entropy", "triangle.txt", "edge.txt", "--json").json
    assert (first["input"], first["method"], first["error"]) == ("triangle.txt", "exact", 0)
    assert (first["entropy"], second["entropy"]) == approx((log(2), 0))
    assert astray_cli("entropy", "triangle.txt", "--method", "degree", "--json").json[0]["error"] is None
    summary = astray_cli("entropy", "triangle.txt").out
    assert "0.693147" in summary and "source, target" in summary


def test_direction_and_sign_reach_the_result(astray_cli):
    found = astray_cli("entropy", "signed.txt", "--signed", "--directed", "--json").json[0]["entropy"]
    assert found == astray.entropy(astray.read_graph("signed.txt", signed=True, directed=True)).value
    assert found != astray_cli("entropy", "signed.txt", "--signed", "--json").json[0]["entropy"]


def test_distance(astray_cli):
    run = astray_cli("distance", "triangle.txt", "edge.txt", "--json")
    assert (run.json[0]["distance"], run.json[0]["method"]) == (approx(sqrt(log(2))), "exact")
    assert "no node in common" in run.err
    assert astray_cli("distance", "edge.txt", "edge.txt", "--json").json[0]["distance"] == 0
    assert (
        astray_cli("distance", "triangle.txt", "edge.txt", "--method", "edit", "--json").json[0]["distance"]
        == 9
    )
    assert "25.0%" in astray_cli("distance", "triangle.txt", "edge.txt", "--method", "local").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("entropy missing.txt", "missing.txt"),
        ("entropy empty.txt", "empty.txt"),
        ("entropy signed.txt", "--signed"),
        ("entropy edge.txt --tolerance -1", "above 0"),
        ("distance edge.txt missing.txt", "missing.txt"),
        ("distance edge.txt .", "3 graphs"),
    ],
)
def test_bad_input_is_one_line(astray_cli, words, cause):
    run = astray_cli(*words.split())
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert cause in run.err


def test_a_small_graph_starts_no_kernel(tmp_path):
    code = (
        "import sys; from astray.cli.main import main; main(['entropy', 'triangle.txt']); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"scipy.linalg", "scipy.special", "scipy.sparse.csgraph", "numba.np.linalg"} & set(loaded)
