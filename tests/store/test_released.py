"""What a release stored must open in every later one. The files are made by `store`, and never made again."""

import lzma
import sys
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import astray
from astray.simulate.bgp import Internet
from astray.simulate.campaigns import Campaign

RELEASED = Path(__file__).resolve().with_name("released")
DETECTORS = ("evidence", "em", "bgp")


def store(version):
    """For each detector: routes, a baseline of them, and a watch that has read most of them."""
    internet, traces = Internet.simulate(ases=20, peers=3), Campaign(sources=2, targets=2, rounds=60).routes()
    routes = {"bgp": astray.Routes.concat([internet.table(), internet.updates(failures=10)])}
    with TemporaryDirectory() as name, chdir(name), lzma.open(RELEASED / f"{version}.tar.xz", "xb") as packed:
        for detector in DETECTORS:
            folder = Path(detector)
            astray.convert(routes.get(detector, traces), folder / "all.csv")
            lines = (folder / "all.csv").read_bytes().splitlines(keepends=True)
            astray.learn(folder / "all.csv", folder / "model", detector=detector)
            (folder / "live.csv").write_bytes(b"".join(lines[: len(lines) * 3 // 4]))
            astray.watch(folder / "live.csv", folder / "state", once=True, detector=detector, warm_up=110)
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.add(name, ".", filter=lambda member: member.replace(uname="", gname="", deep=False))


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("archive", sorted(RELEASED.glob("*.tar.xz")), ids=lambda path: path.name)
def test_released_baselines_and_checkpoints_open_whole(tmp_path, caplog, archive, detector):
    with tarfile.open(archive) as stored:
        for member in filter(tarfile.TarInfo.isfile, stored):
            (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / member.name).write_bytes(stored.extractfile(member).read())
    folder = tmp_path / detector
    routes = folder / "all.csv"
    scores = astray.scan(routes, folder / "model").routes["score"]
    assert scores.equals(astray.scan(routes, routes, detector=detector).routes["score"])

    (folder / "live.csv").write_bytes(routes.read_bytes())
    with caplog.at_level("INFO", "astray"):
        astray.watch(folder / "live.csv", folder / "state", once=True, warm_up=110)
    assert f"So far: {len(scores):,} " in caplog.text


if __name__ == "__main__":
    store(sys.argv[1])
