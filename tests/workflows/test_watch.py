import errno
import gzip
import json
import os
import time
from threading import Event

import numpy as np
import polars as pl
import pytest

import astray
from astray.store import versioned
from astray.workflows.watching import engines, feed, files, session
from astray.workflows.watching.state import open_state
from tests.workflows.campaign import atlas_lines, campaign, detours, halves, table_lines, write


def log(state):
    return (state / "events.jsonl").read_bytes()


def seen(state):
    with open_state(state) as folder:
        return folder.restore(session.Checkpoint)


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The events of the campaign's table, read in one go."""
    folder = tmp_path_factory.mktemp("unbroken")
    astray.watch(write(folder / "routes.csv", table_lines(campaign())), folder / "state", once=True)
    return log(folder / "state")


def test_an_event_opens_and_closes_once(unbroken):
    opened, closed = detours(map(json.loads, unbroken.splitlines()))
    assert (opened["status"], closed["status"], opened["id"]) == ("open", "closed", closed["id"])
    assert opened["routes"] == 1 < closed["routes"]


def test_a_file_that_grows_by_odd_pieces_gives_the_same_events(tmp_path, unbroken):
    data, path = b"".join(table_lines(campaign())), write(tmp_path / "routes.csv", [])
    cuts = [0, 7, 30, 95, *sorted(np.random.default_rng(0).integers(100, len(data), 12)), len(data)]
    printed = []
    for start, stop in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        append(path, data[start:stop])
        printed += astray.watch(path, tmp_path / "state", once=True)
    assert log(tmp_path / "state") == unbroken
    assert [event.to_dict()["id"] for event in printed] == [
        json.loads(x)["id"] for x in unbroken.splitlines()
    ]
    assert seen(tmp_path / "state").ledger.records == len(campaign())


@pytest.mark.parametrize("way", ["rename", "copy and truncate", "rename and compress", "twice"])
@pytest.mark.parametrize("whole_folder", [False, True])
def test_a_rotated_file_is_followed(tmp_path, unbroken, way, whole_folder):
    header, *rows = table_lines(campaign())
    path, old = (
        write(tmp_path / "in" / "routes.csv", [header, *rows[:2000]]),
        tmp_path / "in" / "routes.csv.1",
    )
    followed, rest = path.parent if whole_folder else path, 3000
    astray.watch(followed, tmp_path / "state", once=True)
    append(path, b"".join(rows[2000:3000]))
    if way == "copy and truncate":
        old.write_bytes(path.read_bytes())
    elif way == "rename and compress":
        old.with_suffix(".1.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    elif way == "twice":
        path.rename(old.with_suffix(".2"))
        rest = 3500
        write(old, [header, *rows[3000:rest]])
        os.utime(old, (time.time() + 1,) * 2)
    else:
        path.rename(old)
    write(path, [header, *rows[rest:]])
    astray.watch(followed, tmp_path / "state", once=True)
    assert seen(tmp_path / "state").ledger.records == len(rows)
    assert log(tmp_path / "state") == unbroken


def test_a_half_written_dump_waits(tmp_path, unbroken):
    header, *rows = table_lines(campaign())
    write(tmp_path / "in" / "1.csv", [header, *rows[:3000]])
    write(tmp_path / "in" / "notes.md", [b"Our probes, and who looks after them.\n"] * 40)
    packed = gzip.compress(b"".join([header, *rows[3000:]]))
    path = write(tmp_path / "in" / "2.csv.gz", [packed[:-500]])
    astray.watch(tmp_path / "in", tmp_path / "state", once=True)
    ledger = seen(tmp_path / "state").ledger
    assert (ledger.records, ledger.skipped, ledger.left_out) == (3000, 0, 1)
    append(path, packed[-500:])
    astray.watch(tmp_path / "in", tmp_path / "state", once=True)
    assert log(tmp_path / "state") == unbroken


def test_a_dump_that_stays_cut_is_read_as_far_as_it_goes(tmp_path):
    path = write(tmp_path / "in" / "1.csv.gz", [gzip.compress(b"".join(table_lines(campaign())))[:-500]])
    os.utime(path, (time.time() - 2 * files.GIVE_UP,) * 2)
    astray.watch(tmp_path / "in", tmp_path / "state", once=True)
    ledger = seen(tmp_path / "state").ledger
    assert ledger.skipped == 1
    assert 4000 < ledger.records < len(campaign())


@pytest.mark.parametrize("lines_of", [table_lines, atlas_lines])
@pytest.mark.parametrize(
    "bad", [b'{"result": [1,\n', b"\xff\xfe\0\0junk,,,,,,\n", b'never,1,2,"a b\n', b"[\n"]
)
def test_a_bad_record_is_counted_and_the_watch_goes_on(tmp_path, caplog, lines_of, bad):
    lines = lines_of(campaign()[:400])
    path = write(tmp_path / "routes", lines[:200])
    astray.watch(path, tmp_path / "state", once=True)
    append(path, b"".join([*lines[200:300], bad, *lines[300:]]))
    astray.watch(path, tmp_path / "state", once=True)
    ledger = seen(tmp_path / "state").ledger
    assert (ledger.records, ledger.skipped) == (400, 1)
    assert "line 301" in caplog.text


def test_a_frozen_baseline_gives_the_scores_of_scan(tmp_path, monkeypatch):
    past, present = halves()
    scores, scoring = [], engines.RouteEngine.scores
    monkeypatch.setattr(
        engines.RouteEngine, "scores", lambda *both: scores.append(scoring(*both)) or scores[-1]
    )
    lines = atlas_lines(present)
    path = write(tmp_path / "atlas.json", lines[:700])
    events = astray.watch(path, tmp_path / "state", past, once=True)
    append(path, b"".join(lines[700:]))
    events += astray.watch(path, tmp_path / "state", once=True)  # The state remembers the baseline.
    scanned = astray.scan(path, past)
    assert pl.concat(scores)["score"].equals(scanned.routes["score"])
    assert detours(events)[-1].id == detours(scanned.events)[0].id


def test_a_lasting_change_alerts_once_and_becomes_normal(tmp_path):
    path = write(tmp_path / "routes.csv", table_lines(campaign(40, 100)))
    events = detours(astray.watch(path, tmp_path / "state", once=True))
    assert [event.status for event in events] == ["open", "closed"]


def test_late_records_are_counted_in_the_open_window(tmp_path):
    header, *rows = table_lines(campaign()[:500])
    astray.watch(
        write(tmp_path / "routes.csv", [header, *rows[5:], *rows[:5]]), tmp_path / "state", once=True
    )
    saved = seen(tmp_path / "state")
    assert (saved.ledger.records, saved.memory.clock.late) == (500, 5)


def test_a_date_in_the_future_does_not_stop_the_clock(tmp_path, unbroken):
    lines = table_lines(campaign())
    lines.insert(2000, lines[2000].replace(b"2024", b"2224", 1))
    astray.watch(write(tmp_path / "routes.csv", lines), tmp_path / "state", once=True)
    assert log(tmp_path / "state") == unbroken
    assert seen(tmp_path / "state").ledger.skipped == 1


@pytest.mark.parametrize("clock", [lambda hour: 1_700_002_800 + 3600 * hour, lambda hour: hour])
def test_edge_rows_give_topology_events(tmp_path, clock):
    random = np.random.default_rng(0)
    links = random.integers(200, size=(600, 2))
    rows = [(a, b, hour) for hour in range(30) for a, b in links[random.random(600) < 0.97]]
    rows += [("victim", node, 20) for node in range(150)]
    lines = [f"{a},{b},{clock(hour)}\n".encode() for a, b, hour in sorted(rows, key=lambda row: row[2])]
    path = write(tmp_path / "edges.csv", [b"source,target,time\n", *lines])
    events = astray.watch(path, tmp_path / "state", once=True)
    assert [(e.status, e.kind, e.culprits[0]) for e in events] == [
        ("open", "change", "victim"),
        ("closed", "spike", "victim"),
    ]
    assert events[-1].id == astray.changes(path).events[0].id


def test_a_full_disk_keeps_the_last_good_state(tmp_path, unbroken, monkeypatch):
    lines = table_lines(campaign())
    path = write(tmp_path / "routes.csv", lines[:2000])
    astray.watch(path, tmp_path / "state", once=True)
    before = (tmp_path / "state" / "checkpoint").read_bytes()
    append(path, b"".join(lines[2000:]))

    def full(body):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(astray.InputError, match="No space left"):
        patch.setattr(
            versioned,
            "crc32",
            lambda body, real=versioned.crc32: real(body) if body in before else full(body),
        )
        astray.watch(path, tmp_path / "state", once=True)
    assert (tmp_path / "state" / "checkpoint").read_bytes() == before
    append(tmp_path / "state" / "events.jsonl", b'{"id": "half a li')
    astray.watch(path, tmp_path / "state", once=True)
    assert log(tmp_path / "state") == unbroken


def test_a_second_watcher_is_refused(tmp_path):
    path = write(tmp_path / "routes.csv", table_lines(campaign()[:10]))
    with open_state(tmp_path / "state"), pytest.raises(astray.InputError, match="Another watch"):
        astray.watch(path, tmp_path / "state", once=True)


def test_a_state_keeps_its_window(tmp_path):
    path = write(tmp_path / "routes.csv", table_lines(campaign()[:10]))
    astray.watch(path, tmp_path / "state", once=True, window="2h")
    with pytest.raises(astray.InputError, match="another --window"):
        astray.watch(path, tmp_path / "state", once=True, window="3h")


def test_stopping_between_chunks_loses_nothing(tmp_path, unbroken, monkeypatch):
    monkeypatch.setattr(feed, "CHUNK", 60_000)
    path, stop = write(tmp_path / "routes.csv", table_lines(campaign())), Event()
    assert list(astray.watch(path, tmp_path / "state", stop=stop, on_event=lambda event: stop.set()))
    assert seen(tmp_path / "state").ledger.records < len(campaign())
    astray.watch(path, tmp_path / "state", once=True)
    assert log(tmp_path / "state") == unbroken
