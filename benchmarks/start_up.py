"""What a command costs before it does any work: imports, and the one compilation."""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import astray
from benchmarks.harness import ASTRAY, DATA, figure, in_turn, running, seconds

LIBRARIES = [sys.executable, "-c", "import numpy, scipy.sparse, numba, polars"]


def against(name, words, peer, target):
    ours, peer = in_turn(running(words), running(peer), rounds=15)
    figure(name, f"{ours / peer:.2f}x", f"at most {target}x", f"{ours:.2f} s against {peer:.2f} s")


def first_run(folder):
    """From a copy of the package beside which nothing can be cached, as in a read-only installation."""
    copy = shutil.copytree(Path(astray.__file__).parent, folder / "astray", ignore=lambda *_: ["__pycache__"])
    for package in copy.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    env = os.environ | {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}
    demo = [sys.executable, "-m", "astray", "demo", "-o", folder / "out"]
    first, second = (seconds(running(demo, env=env), 1, warm=False) for _ in range(2))
    figure(
        "First `astray demo`, read-only installation",
        f"{first:.0f} s",
        "under 30 s",
        f"{second:.1f} s the next time",
    )


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "small.txt").write_text("".join(f"{n} {n * n % 97}\n" for n in range(200)))
        against(
            "`astray --help` against importing NumPy",
            [*ASTRAY, "--help"],
            [sys.executable, "-c", "import numpy"],
            2,
        )
        against(
            "`entropy` of a small graph against the imports",
            [*ASTRAY, "entropy", folder / "small.txt"],
            LIBRARIES,
            1.5,
        )
        scan = [*ASTRAY, "scan", DATA / "routes/atlas/repeated-2023", "-o", folder / "out"]
        against("`scan` of the repeated Atlas campaign against the imports", scan, LIBRARIES, 2.5)
        first_run(folder)


if __name__ == "__main__":
    main()
