"""A scan of two days of BGP updates, against the time that bgpdump needs to print them."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bgp_accuracy import FOLDER
from benchmarks.harness import ASTRAY, command, figure, seconds


def bgpdump(files):
    for file in files:
        subprocess.run(
            ["bgpdump", "-m", file], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
        )


def main(stride=1):
    before, day = (sorted(FOLDER.glob(f"updates.200802{date}.*"))[::stride] for date in (23, 24))
    peer = seconds(lambda: bgpdump(before + day), repeats=1, warm=False)
    with TemporaryDirectory() as folder:
        out, tables = Path(folder, "out"), [Path(folder, f"{name}.parquet") for name in ("before", "day")]

        def scan(inputs, baseline):
            return command([*ASTRAY, "scan", *inputs, "--baseline", *baseline, "-o", out])

        def report(name, time, memory, target):
            figure(
                name, f"{time / peer:.2f}x", target, f"{time:.1f} s against {peer:.1f} s; {memory:,.0f} MB"
            )

        scan(day[:8], before[:8])  # Compiles the kernels.
        report("BGP scan of MRT, time over bgpdump's", *scan(day, before), "at most 1.5x, 4,000 MB")
        times, peaks = zip(
            *(
                command([*ASTRAY, "convert", *files, "-o", table])
                for files, table in zip((before, day), tables, strict=True)
            ),
            strict=True,
        )
        report("MRT to Parquet, time over bgpdump's", sum(times), max(peaks), "")
        report("BGP scan of Parquet, time over bgpdump's", *scan(tables[1:], tables[:1]), "at most 0.4x")


if __name__ == "__main__":
    main()
