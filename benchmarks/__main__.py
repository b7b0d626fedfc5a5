"""Every benchmark in turn, each in its own process."""

import subprocess
import sys
from pathlib import Path

for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
    if "def main(" in path.read_text() and path.stem != "screenshot":
        print(f"\n## {path.stem}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{path.stem}"], check=True)
