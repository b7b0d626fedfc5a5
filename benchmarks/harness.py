"""Timing, memory and reporting, shared by the benchmarks."""

import os
import subprocess
import sys
import time
from pathlib import Path

DATA = Path(os.environ.get("ASTRAY_DATA", Path(__file__).parents[2] / "shared" / "data"))
ASTRAY = [str(Path(sys.executable).with_name("astray"))]


def seconds(job, repeats=3, warm=True):
    """The shortest wall time of a call. `warm` first runs it untimed, so that kernels are compiled."""
    if warm:
        job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turn(*jobs, rounds=5):
    """The shortest wall time of each call. They take turns, so that a busy spell on the machine slows all."""
    times = [[seconds(job, 1, warm=False) for job in jobs] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]


def running(words, env=None):
    """A call that runs a command quietly."""
    return lambda: subprocess.run(words, check=True, capture_output=True, env=env)


def command(words):
    """The wall time of a command, and the peak memory in MB of it and its children together."""
    import psutil

    start, peak = time.perf_counter(), 0
    process = psutil.Popen([str(word) for word in words], stdout=subprocess.DEVNULL)
    while True:
        try:
            status = process.wait(0.02)
            break
        except psutil.TimeoutExpired:
            try:
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(True)]))
            except psutil.Error:
                continue
    if status:
        raise subprocess.CalledProcessError(status, words)
    return time.perf_counter() - start, peak / 1e6


def figure(name, measured, target="", detail=""):
    """Print one result as a row of a Markdown table."""
    print(f"| {name} | {measured} | {target} | {detail} |", flush=True)


def speedup(name, ours, peer, target):
    """Print how many times faster `ours` seconds are than `peer` seconds."""
    figure(name, f"{peer / ours:.1f}x", f"{target}x", f"{ours:.3g} s against {peer:.3g} s")
