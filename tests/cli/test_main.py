import gzip
import subprocess
import sys

import pytest

import astray
from astray.cli.main import COMMANDS
from tests.workflows.campaign import DETOUR, atlas_lines, campaign, detours, halves, table_lines, write

BAD = {
    "missing": None,
    "empty": b"",
    "binary": bytes(range(256)) * 9,
    "cut JSON": b"".join(atlas_lines(campaign()[:3]))[:-40],
    "cut gzip": gzip.compress(b"".join(table_lines(campaign()[:500])))[:-40],
    "header alone": b"time,source,target,hops\n",
}


def test_the_demo_finds_what_it_planted(astray_cli, tmp_path):
    run = astray_cli("demo")
    assert (run.status, run.out.count("found as event")) == (0, 2)
    events = (tmp_path / "astray-out/events.json").read_bytes()
    for _ in range(2):  # The campaign is an earlier run's file, and yet it must stay.
        assert astray_cli("scan", "astray-out/campaign.json").status == 0
        assert (tmp_path / "astray-out/events.json").read_bytes() == events


@pytest.mark.parametrize("case", BAD)
@pytest.mark.parametrize("command", ["scan", "changes", "learn", "convert"])
def test_bad_input_gives_one_line_and_leaves_earlier_output(astray_cli, tmp_path, command, case):
    output = tmp_path / "out" / "table.csv"
    write(output, [b"earlier"])
    if BAD[case] is not None:
        write(tmp_path / "input", [BAD[case]])
    run = astray_cli(command, "input", "-o", "out" if command in ("scan", "changes") else output)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert [(path, path.read_bytes()) for path in output.parent.iterdir()] == [(output, b"earlier")]


def test_the_baseline_takes_every_path_and_the_summary_tells_of_it(astray_cli, tmp_path):
    past, present = halves()
    for name, routes in [("a.csv", past[:1000]), ("b.csv", past[1000:]), ("now.csv", present)]:
        write(tmp_path / name, table_lines(routes))
    run = astray_cli("scan", "now.csv", "--baseline", "a.csv", "b.csv", "--fail-on-event")
    assert run.status == 1
    assert "2,400 routes from 2 files" in run.out
    assert DETOUR[0] in run.out
    assert astray_cli("learn", "a.csv", "b.csv", "-o", "model").status == 0
    assert detours(astray_cli("scan", "now.csv", "--baseline", "model", "--json").json)
    hidden = astray_cli("scan", "now.csv", "--baseline", "model", "--only", "AS1", "--fail-on-event")
    assert hidden.status == 0
    assert "hidden" in hidden.out


def test_too_few_routes_are_said_to_be_so_and_ranked(astray_cli, tmp_path):
    write(tmp_path / "few.csv", [b"hops\n", *[b"a b c\n"] * 4, b"a x c\n"])
    assert all(text in astray_cli("scan", "few.csv").out for text in ("too few", "a x c"))


def test_what_was_skipped_is_told_beside_json_too(astray_cli, tmp_path):
    write(
        tmp_path / "atlas.json", [*atlas_lines(campaign()[:50]), b"{oops\n", *atlas_lines(campaign()[50:60])]
    )
    assert "skipped as damaged: 1" in astray_cli("scan", "atlas.json", "--skip-bad").out
    assert "skipped as damaged: 1" in astray_cli("scan", "atlas.json", "--skip-bad", "--json").err


def test_labels_stay_text_in_the_terminal_and_in_tables(astray_cli, tmp_path):
    label = "=[red]\x1b[2J"
    write(tmp_path / "few.csv", [b"hops\n", *[b"a b c\n"] * 4, f"{label} x c\n".encode()])
    assert "=[red]\\x1b[2J" in astray_cli("scan", "few.csv").out
    astray_cli("convert", "few.csv", "-o", "tidy.csv")
    assert f"'{label}" in (tmp_path / "tidy.csv").read_text()
    assert astray.read_routes(tmp_path / "tidy.csv").load().frame["hops"][-1].startswith(label)


def test_standard_input_is_read(tmp_path):
    words = [sys.executable, "-m", "astray", "scan", "-", "--json", "-o", tmp_path]
    done = subprocess.run(words, input=gzip.compress(b"".join(table_lines(campaign()))), capture_output=True)
    assert DETOUR[0].encode() in done.stdout


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from astray.cli.main import main
for command in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
sys.exit(bool({{"numpy", "polars", "numba"}} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize("name", astray.__all__)
def test_every_public_name_has_a_docstring(name):
    assert getattr(astray, name).__doc__


@pytest.mark.parametrize(
    "words",
    [
        ["scan", "routes.parquet", "-o", "."],
        ["scan", "routes.csv", "--baseline", "routes.parquet", "-o", "."],
        ["convert", "routes.csv", "-o", "routes.csv"],
        ["learn", ".", "-o", "routes.parquet"],
    ],
)
def test_output_never_takes_the_place_of_an_input(astray_cli, tmp_path, words):
    for name in ("routes.csv", "routes.parquet"):
        astray.convert(campaign()[:50], tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = astray_cli(*words)
    assert (run.status, "would be lost" in run.err) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
