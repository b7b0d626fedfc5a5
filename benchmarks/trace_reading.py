"""Reading traceroutes: Atlas JSON against ripe.atlas.sagan, text against jc, and memory on large files."""

import gzip
import json
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import jc
from ripe.atlas.sagan import Result

from astray import read_routes
from astray.readers.ip2as import read_ip2as
from astray.readers.traceroutes.dialects import lines
from astray.readers.traceroutes.traces import HOP_OF
from benchmarks.harness import DATA, command, figure, seconds, speedup

ONE_SHOT = DATA / "routes/atlas/one-shot-2022/results.jsonl.gz"
REPEATED = DATA / "routes/atlas/repeated-2023"
STARLINK = DATA / "routes/starlink-traceroutes.tar.xz"
COUNT = "import sys, astray; print(sum(map(len, astray.read_routes(sys.argv[1]))))"


def load(path):
    """A reading that remembers no line or address from the one before."""
    lines._PARSED.clear()
    HOP_OF.clear()
    return read_routes(path).load()


def sagan_lines(path):
    with path.open() as file:
        return [Result.get(line).ip_path for line in file]


def sagan_arrays(paths):
    return [Result.get(result).ip_path for path in paths for result in json.loads(path.read_text())]


def atlas(folder):
    plain = folder / "one-shot.jsonl"
    plain.write_bytes(gzip.decompress(ONE_SHOT.read_bytes()))
    ours, peer = seconds(lambda: load(plain), 5), seconds(lambda: sagan_lines(plain))
    speedup("Atlas JSON lines to Routes, against sagan", ours, peer, 10)
    arrays = [folder / path.stem for path in sorted(REPEATED.iterdir())]
    for array in arrays:
        array.write_bytes(gzip.decompress((REPEATED / f"{array.name}.gz").read_bytes()))
    ours, peer = seconds(lambda: load(arrays), 5), seconds(lambda: sagan_arrays(arrays))
    speedup("Atlas JSON arrays to Routes, against sagan", ours, peer, 10)


def memory(folder):
    results = gzip.decompress(ONE_SHOT.read_bytes()).splitlines()
    path = folder / "large.json"
    for layout, first, between, last in [("JSON lines", b"", b"\n", b"\n"), ("one array", b"[", b",", b"]")]:
        peaks = []
        for copies in (40, 120):
            chunk = between.join(results)
            with path.open("wb") as file:
                file.writelines([first, chunk, *[between + chunk] * (copies - 1), last])
            _, peak = command([sys.executable, "-c", COUNT, path])
            peaks.append(f"{peak:.0f} MB for {path.stat().st_size / 1e6:,.0f} MB")
        figure(f"Peak memory, streaming Atlas {layout}", "; ".join(peaks), "bounded")
    path.unlink()


def text(folder):
    with tarfile.open(STARLINK) as archive:
        traces = [
            archive.extractfile(m).read().decode() for m in archive if "/extended_" in m.name and m.size
        ]
    files = folder / "traces"
    files.mkdir()
    for number, trace in enumerate(traces):
        (files / f"{number}.txt").write_text(trace)
    log = folder / "traces.txt"
    log.write_text("".join(traces))
    peer = seconds(lambda: [jc.parse("traceroute", trace) for trace in traces], 1, warm=False)
    speedup(f"{len(traces):,} traceroutes in one text, against jc", seconds(lambda: load(log)), peer, 10)
    peer = seconds(lambda: [jc.parse("traceroute", f.read_text()) for f in files.iterdir()], 1, warm=False)
    speedup("The same, a file each, against jc", seconds(lambda: load(files)), peer, 10)


def main():
    with TemporaryDirectory() as name:
        for part in (atlas, text, memory):
            part(Path(name))
    table = DATA / "routes/ip2as-2015.dat.gz"
    figure(
        "Loading a prefix-to-AS table",
        f"{seconds(lambda: read_ip2as(table), 1):.2f} s",
        "",
        "634,000 prefixes",
    )


if __name__ == "__main__":
    main()
