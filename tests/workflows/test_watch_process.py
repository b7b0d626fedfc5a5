"""The watch as a process: killed, signalled, and fed through a pipe."""

import json
import multiprocessing
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import astray
from tests.workflows.campaign import atlas_lines, campaign, detours, halves, table_lines, write

WATCH = [sys.executable, "-m", "astray", "watch"]
KILLS = 50


def busy_watch(path, state, started):
    """Small chunks and a checkpoint after each, so that kills fall inside every kind of step."""
    from astray.workflows.watching import feed, session

    feed.CHUNK, session.SAVE_SECONDS, session.SAVE_SHARE = 30_000, 0, 1
    astray.watch(path, state, once=True, stop=started)


class Started:
    """Stands in for the signal to stop, and tells the parent when the watch first asks it."""

    def __init__(self, context):
        self._asked = context.RawValue("b", 0)

    def is_set(self):
        self._asked.value = 1
        return False

    def wait(self, process):
        while not self._asked.value and process.is_alive():
            time.sleep(0.001)


def test_kill_9_at_random_moments_loses_nothing_and_repeats_nothing(tmp_path):
    path = write(tmp_path / "routes.csv", table_lines(campaign()))
    assert astray.watch(path, tmp_path / "unbroken", once=True)
    context = multiprocessing.get_context("spawn")
    random, kills, runs = np.random.default_rng(0), 0, 0
    while kills < KILLS:
        state, runs, finished = tmp_path / f"state-{runs}", runs + 1, False
        while not finished:
            started = Started(context)
            process = context.Process(target=busy_watch, args=(path, state, started))
            process.start()
            started.wait(process)
            process.join(random.uniform(0, 0.4) if kills < KILLS else None)
            process.kill()
            process.join()
            assert process.exitcode in (0, -signal.SIGKILL)
            finished = process.exitcode == 0
            kills += not finished
        assert (state / "events.jsonl").read_bytes() == (tmp_path / "unbroken" / "events.jsonl").read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_piped_event_comes_at_once_and_a_signal_saves(tmp_path, number):
    past, present = halves()
    astray.learn(past, tmp_path / "model")
    words = [
        *WATCH,
        "-",
        "--state",
        tmp_path / "state",
        "--baseline",
        tmp_path / "model",
        "--only",
        "203.0.113.0/24",
    ]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as watch:
        watch.stdin.write(b"".join(atlas_lines(present[:1000])))
        watch.stdin.flush()
        line = watch.stdout.readline()
        watch.send_signal(number)
        assert watch.wait(60) == 0
        assert b"Traceback" not in watch.stderr.read()
    assert detours([json.loads(line)])[0]["status"] == "open"
    assert (tmp_path / "state" / "events.jsonl").read_bytes().startswith(line)
    assert (tmp_path / "state" / "checkpoint").exists()
