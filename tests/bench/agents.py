#!/usr/bin/python3
"""The agent beside other builds of it: CPU time, memory, and the pause that a sample makes.

Run it as root on an idle machine. The ratios are the first agent's figures to each other's.
"""

import argparse
import signal
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from measuring import Figures, compare, cost_of, cpu_seconds, output_of, running

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
PYTHON = "/usr/bin/python3"
# The same loop, below ten Python frames.
PAUSES_IN_PYTHON = """
import ctypes, sys
def descend(depth):
    words = (ctypes.c_char_p * 3)(*(word.encode() for word in sys.argv[1:]))
    return descend(depth - 1) if depth else ctypes.CDLL(sys.argv[1]).main(3, words)
descend(8)
"""
# They all end with their standard input.
CROWD = """
import os, sys
for _ in range(int(sys.argv[1]) - 1):
    os.posix_spawnp("cat", ["cat"], os.environ)
print(flush=True)
sys.stdin.read()
"""


def cost(agent: Path, trace: Path, workload: list[object], *options: str) -> Figures:
    with running(*workload) as target:
        time.sleep(0.3)
        arguments = "-F", 999, "-p", target.pid, "-d", "3s", "-o", trace, "--overwrite"
        used = cost_of(agent, *arguments, *options)
    return {"CPU, ms": used.cpu_seconds * 1000, "resident, MB": used.megabytes}


def crowd(agent: Path, trace: Path, count: int) -> Figures:
    """Once it has attached to that many idle processes, whose resident sizes it follows."""
    with running(PYTHON, "-c", CROWD, count, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as top:
        assert top.stdout
        top.stdout.readline()
        with running(agent, "-p", top.pid, "-o", trace, "--overwrite") as watcher:
            time.sleep(4)
            seconds, size = cpu_seconds(watcher.pid), trace.stat().st_size
            time.sleep(8)
            seconds, size = cpu_seconds(watcher.pid) - seconds, trace.stat().st_size - size
    return {"CPU, ms a second": seconds * 1000 / 8, "bytes a second": size / 8}


def pause(agent: Path, trace: Path, workload: list[object]) -> Figures:
    with running("taskset", "-c", 0, *workload, 0.5, 0.2, stdout=subprocess.PIPE) as target:
        arguments = "-F", 9973, "-p", target.pid, "-o", trace, "--overwrite"
        with running("taskset", "-c", 1, agent, *arguments) as watcher:
            median_ns = float(target.communicate()[0].split()[-1])
            watcher.send_signal(signal.SIGINT)
            if watcher.wait():
                raise RuntimeError(f"{agent} failed")
    return {"pause, us": median_ns / 1000}


def measure(agents: list[Path], folder: Path) -> None:
    trace, program, library = folder / "a.stk", folder / "pauses", folder / "pauses.so"
    output_of("gcc", "-O2", "-o", program, WORKLOADS / "pauses.c")
    output_of("gcc", "-O2", "-shared", "-fPIC", "-o", library, WORKLOADS / "pauses.c")
    native: list[object] = [program, 60, 1]
    python: list[object] = [PYTHON, WORKLOADS / "interpreter.py"]

    recordings: list[tuple[str, list[object], list[str]]] = [
        ("pauses.c", native, []),
        ("python3", python, []),
        ("python3, --off-cpu", python, ["--off-cpu"]),
    ]
    for count in 1, 2000:
        runs = {str(agent): partial(crowd, agent, trace, count) for agent in agents}
        compare(f"idle processes: {count}", 3, dict(runs))
    for title, workload, options in recordings:
        runs = {str(a): partial(cost, a, trace, workload, *options) for a in agents}
        compare(f"3 s at 999 Hz, start-up included: {title}", 7, dict(runs))
    spinners: dict[str, list[object]] = {
        "native": [program],
        "below Python": [PYTHON, "-c", PAUSES_IN_PYTHON, library],
    }
    for title, workload in spinners.items():
        runs = {str(agent): partial(pause, agent, trace, workload) for agent in agents}
        compare(f"Pause per sample at 9,973 Hz: {title}", 31, dict(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", type=Path, nargs="+", metavar="AGENT")
    with tempfile.TemporaryDirectory() as folder:
        measure(parser.parse_args().agents, Path(folder))


if __name__ == "__main__":
    main()
