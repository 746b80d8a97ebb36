#!/usr/bin/python3
"""Python functions' shares of the time, by stacktap and by py-spy. Run it as root.

Each watches its own run of the same workload. It fails if a share differs by more than 3 points, or
if fewer than 95% of stacktap's samples are in the workload's known call chains.
"""

import argparse
import collections
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

ROOT = Path(__file__).resolve().parents[2]
WORKLOAD = ROOT / "tests" / "workloads" / "python_chains.py"
# py-spy leaves out a method's class.
CHAINS = {
    "method": ["main", "__init__", "método", "burn"],
    "generator": ["main", "through_generator", "生成器", "burn"],
    "coroutine": ["main", "outer_coroutine", "inner_coroutine", "burn"],
    "callback": ["main", "through_c", "𠮷_compare", "burn"],
    "thread": ["run", "in_thread", "burn"],
    "no GIL": ["run", "in_thread", "without_the_lock"],
}
MAX_DIFFERENCE = 3
MIN_KNOWN = 95


def watch(python: str, profiler: Callable[[int], list[object]]) -> None:
    with subprocess.Popen(
        [python, WORKLOAD, "inf"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as target:
        try:
            assert target.stdout and target.stdout.readline()
            command = [str(word) for word in profiler(target.pid)]
            subprocess.run(command, check=True, capture_output=True)
        finally:
            target.kill()


def shares(folded: Path) -> dict[str, float]:
    counts: collections.Counter[str] = collections.Counter()
    for line in folded.read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        names = [frame.split(" ")[0].split(".")[-1] for frame in stack.split(";")]
        counts["all"] += int(count)
        for label, chain in CHAINS.items():
            rest = iter(names)
            counts[label] += int(count) * all(function in rest for function in chain)
    return {label: 100 * counts[label] / counts["all"] for label in CHAINS}


def compare(python: str, options: argparse.Namespace, folder: Path) -> bool:
    programs = Path(os.environ.get("STACKTAP_BUILD", ROOT / "build")) / "bin"
    trace, ours, theirs = folder / "a.stk", folder / "ours.folded", folder / "theirs.folded"
    agent = [programs / "stacktap-agent", "-F", options.rate, "-d", f"{options.seconds}s"]
    spy = [options.py_spy, "record", "-r", options.rate, "-d", options.seconds, "-f", "raw"]

    watch(python, lambda pid: [*agent, "-o", trace, "-p", pid])
    subprocess.run([programs / "stacktap", "convert", trace, "-o", ours], check=True)
    watch(python, lambda pid: [*spy, "-o", theirs, "-p", pid])

    found, expected = shares(ours), shares(theirs)
    difference = max(abs(found[label] - expected[label]) for label in CHAINS)
    print(f"{python:40} stacktap  py-spy")
    for label in CHAINS:
        print(f"  {label:38} {found[label]:7.1f}% {expected[label]:6.1f}%")
    print(f"  {'in a known chain':38} {sum(found.values()):7.1f}% {sum(expected.values()):6.1f}%")
    print(f"  largest difference: {difference:.1f} points", flush=True)
    return difference <= MAX_DIFFERENCE and sum(found.values()) >= MIN_KNOWN


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=["/usr/bin/python3"])
    parser.add_argument("--py-spy", default="py-spy")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--rate", type=int, default=199)
    options = parser.parse_args()
    passed = True
    for python in options.pythons:
        with tempfile.TemporaryDirectory() as folder:
            passed &= compare(python, options, Path(folder))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
