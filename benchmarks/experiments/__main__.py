"""Rerun the papers' experiments into docs/experiments.md. Naming sections reruns and replaces only those."""

import argparse
import os
import platform
import re
import time
from importlib import import_module
from pathlib import Path

import astray
from benchmarks.experiments import SECTIONS
from benchmarks.experiments.page import paragraphs
from benchmarks.harness import DATA

INTRODUCTION = """# The papers' experiments

astray implements two works, and this page reruns the experiments on their slides:

- Chen, Wu, Liu and Rajapakse, *Fast Incremental von Neumann Graph Entropy Computation* (FINGER), ICML 2019.
- Willett, Silva, Raginsky and Lazebnik, *Hypergraph-Based Inference on Network Routes*.

We had the slides' text, but not their plots, the full papers or most of their data. Each section says what
stands in for the original. A claim that fails here fails on that data and protocol, which need not be the
authors'. The slides' times come from other machines and programs: compare their order, not their size.

This command writes the page, with every figure and verdict. `ASTRAY_DATA` names the folder of public data.

```text
python -m benchmarks.experiments
```
"""


def hardware():
    described = Path("/proc/cpuinfo")
    model = described.exists() and re.search(r"model name\s*: (.*)", described.read_text())
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"


def run(name, images):
    """A section, and under it where and how long it ran. A load above the cores makes its times unsound."""
    start = time.perf_counter()
    text = import_module(f"benchmarks.experiments.{name}").section(images)
    taken = time.perf_counter() - start
    print(f"{name}: {taken:.0f} s", flush=True)
    return paragraphs(
        text.strip(),
        f"*Ran in {taken:.0f} s on {hardware()} at a load average of {os.getloadavg()[0]:.1f}, "
        f"with astray {astray.__version__} and Python {platform.python_version()}.*",
    )


def replace_section(page, name, text):
    parts = re.split(r"<!-- section: (\w+) -->", page.read_text("utf-8") if page.exists() else "")
    texts = dict(zip(parts[1::2], parts[2::2], strict=True)) | {name: text}
    sections = (f"<!-- section: {each} -->\n\n{texts[each].strip()}\n" for each in SECTIONS if each in texts)
    page.write_text("\n".join([INTRODUCTION, *sections]), "utf-8")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.experiments", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
    parser.add_argument(
        "--docs", type=Path, default=Path(__file__).parents[2] / "docs", help="where to write"
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f'There is no section "{min(unknown)}". Choose from: {", ".join(SECTIONS)}.')
    if not DATA.is_dir():
        parser.error(f"The public data is not in {DATA}. Set ASTRAY_DATA to its folder.")
    images = options.docs / "images"
    images.mkdir(parents=True, exist_ok=True)
    for name in options.sections or SECTIONS:
        replace_section(options.docs / "experiments.md", name, run(name, images))


if __name__ == "__main__":
    main()
