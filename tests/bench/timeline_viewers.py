#!/usr/bin/python3
"""Opens a large trace in Firefox's loader and in speedscope. Run it as root.

Costs are given as ratios to converting the same trace to folded stacks, which keeps no timeline.
It fails if a viewer's total differs from the number of samples.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from firefox import loaded  # noqa: E402
from harness import ROOT, STACKTAP, TOOLS, run  # noqa: E402

THREADS = 4
OUTPUTS = "a.folded", "a.json", "a.speedscope.json"


def convert(source: Path, output: Path) -> tuple[float, int]:
    """CPU seconds and peak bytes."""
    process = subprocess.Popen([STACKTAP, "convert", source, "-o", output])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"converting to {output.name} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def firefox_total(path: Path) -> int:
    start = time.monotonic()
    with loaded(path) as loader:
        answers = [loader.ask("samples-top-down --max-lines 1", i) for i in range(THREADS)]
    print(f"Firefox's loader gave four call trees in {time.monotonic() - start:.1f} s")
    return sum(answer["regularCallTree"]["totalSamples"] for answer in answers)


def speedscope_total(path: Path) -> int:
    """Of the one thread that it shows at first: the sum of the four roots, which head its table."""
    script = ROOT / "tests/browser/speedscope.mjs"
    shown = json.loads(run("node", script, shutil.which("chromium"), path).stdout)
    roots = [row for row in shown["rows"] if row[2] in {f"function_{i}" for i in range(4)}]
    return sum(int(row[0].split()[0].replace(",", "")) for row in roots)


def measure(samples: int, stacks: int, folder: Path) -> bool:
    trace = folder / "a.stk"
    with trace.open("wb") as out:
        subprocess.run(
            [TOOLS / "write_long_trace", str(samples), str(stacks)], stdout=out, check=True
        )
    costs = {name: convert(trace, folder / name) for name in OUTPUTS}
    costs["again.folded"] = convert(folder / "a.json", folder / "again.folded")
    for name, (seconds, memory) in costs.items():
        print(
            f"{name:18} {(folder / name).stat().st_size / 1e6:6.1f} MB"
            f"  CPU {seconds:5.1f} s ({seconds / costs[OUTPUTS[0]][0]:.1f} x)"
            f"  memory {memory / 1e6:.0f} MB"
        )
    in_firefox = firefox_total(folder / "a.json")
    print(f"samples {samples:,}; in Firefox's loader {in_firefox:,}", flush=True)
    in_speedscope = speedscope_total(folder / "a.speedscope.json")
    print(f"one thread's samples {samples // THREADS:,}; in speedscope {in_speedscope:,}")
    return in_firefox == samples and in_speedscope == samples // THREADS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10**7, help="a multiple of 4")
    parser.add_argument("--stacks", type=int, default=10**4, help="distinct stacks, 20 deep")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        return 0 if measure(options.samples, options.stacks, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
