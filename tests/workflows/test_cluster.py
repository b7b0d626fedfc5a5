"""A real scheduler and two worker processes, on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from threading import Thread

import polars as pl
import pytest
from distributed import Client
from polars.testing import assert_frame_equal

import astray
from astray.readers import routes as route_source
from astray.workflows import cluster as cluster_module
from tests.workflows.campaign import atlas_lines, campaign, detours, write

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    contact = ["--scheduler-file", str(folder / "scheduler.json")]
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *contact, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        client = stack.enter_context(Client(scheduler_file=contact[1], timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(route_source, "PART_BYTES", (1, 1))
    lines = atlas_lines(campaign())
    for at in range(0, len(lines), 400):
        write(tmp_path / "in" / f"{at}.json", lines[at : at + 400])
    return tmp_path / "in"


def test_the_command_gives_what_a_local_run_does(cluster, files, astray_cli, tmp_path):
    address = cluster[0].scheduler.address
    assert astray_cli("scan", files, "-o", "local").status == 0
    assert astray_cli("scan", files, "-o", "far", "--scheduler", address).status == 0
    local, far = tmp_path / "local", tmp_path / "far"
    assert detours(json.loads((far / "events.json").read_text()))
    for name in ("events.json", "timeline.csv"):
        assert (far / name).read_bytes() == (local / name).read_bytes()
    assert_frame_equal(
        pl.read_parquet(far / "routes" / "part-*.parquet"), pl.read_parquet(local / "routes.parquet")
    )
    assert astray_cli("scan", files, "-o", "far").status == 0
    assert sorted(path.name for path in far.iterdir()) == sorted(path.name for path in local.iterdir())


def test_learning_on_the_cluster_gives_the_same_baseline(cluster, files):
    far, local = astray.learn(files, client=cluster[0]), astray.learn(files)
    assert_frame_equal(astray.scan(campaign(), far).routes, astray.scan(campaign(), local).routes)


def test_a_file_that_a_worker_cannot_see_is_named(cluster, files):
    source = astray.read_routes(files)
    (files / "400.json").unlink()
    with pytest.raises(astray.InputError, match=r"worker .* cannot see .*400\.json"):
        astray.scan(source, client=cluster[0])


def test_a_damaged_file_gives_our_error(cluster, files):
    (files / "800.json").write_bytes((files / "800.json").read_bytes()[:-100])
    with pytest.raises(astray.InputError, match=r"800\.json"):
        astray.scan(files, client=cluster[0])


def test_an_unreachable_scheduler_gives_one_line(files, astray_cli, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = astray_cli("scan", files, "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert run.status == 2
    assert run.err.startswith("astray: No Dask scheduler answers")


def test_a_worker_killed_midway_changes_nothing(cluster, files, tmp_path):
    client, workers = cluster

    def kill_once_batches_are_read():
        while len(list(tmp_path.glob("scratch/*/*"))) < 5:
            time.sleep(0.002)
        workers[0].kill()

    Thread(target=kill_once_batches_are_read, daemon=True).start()
    far, local = astray.scan(files, client=client, scratch=tmp_path / "scratch"), astray.scan(files)
    assert workers[0].wait(10) != 0
    assert far.events == local.events
    assert_frame_equal(far.routes, local.routes)
