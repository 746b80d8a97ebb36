#!/usr/bin/python3
"""--heap on a Go program that leaks, at the default settings of both, beside Go's own profile.

It fails if the leak is more than 15% from its true size, or garbage has 2% of what is in use; or
if, with 100,000 stacks in use, the agent takes more than its budget or 64 MB. Run it as root.
"""

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import cpu_seconds, output_of, running, spread

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("STACKTAP_BUILD", ROOT / "build")) / "bin"
MAX_ERROR, MAX_GARBAGE, BUDGET_PERCENT, MAX_MEGABYTES = 15, 2, 10, 64
LEAKED_MEGABYTES = range(300, 700, 50)
STACKS = 100_000

Tell = Callable[[str], int]


@contextlib.contextmanager
def recorded(program: Path, *first: str) -> Iterator[tuple[Tell, int]]:
    """Gives the way to command the workload, and the agent's PID."""
    folder, pipe = program.parent, subprocess.PIPE
    with running(program, folder / "own.pb.gz", stdin=pipe, stdout=pipe) as target:

        def tell(line: str) -> int:
            assert target.stdin and target.stdout
            print(line, file=target.stdin, flush=True)
            return int(target.stdout.readline())

        for line in first:
            tell(line)
        options = "--heap", "--overwrite", "-p", target.pid, "-o", folder / "a.stk"
        with running(PROGRAMS / "stacktap-agent", *options) as agent:
            time.sleep(1)
            yield tell, agent.pid
            agent.send_signal(signal.SIGINT)
            assert agent.wait() == 0


def in_use(profile: Path, metric: str, function: str) -> int:
    options = "--metric", metric, "-f", "folded", "-o", "-"
    stacks = output_of(PROGRAMS / "stacktap", "convert", profile, *options)
    return sum(map(int, re.findall(rf"(?:{function})\S* (\d+)$", stacks, re.MULTILINE)))


def judge_leak(program: Path) -> bool:
    errors: dict[str, list[float]] = {"a.stk": [], "own.pb.gz": []}
    garbage: dict[str, list[float]] = {"a.stk": [], "own.pb.gz": []}
    for megabytes in LEAKED_MEGABYTES:
        with recorded(program, "serve 100") as (tell, _):
            tell(f"serve {megabytes - 100}")
            held = tell("profile")
        for name in errors:
            leak, dropped, total = (
                in_use(program.with_name(name), "inuse_space", function)
                for function in ("rememberSession", "parseRequest|renderReply", "")
            )
            errors[name].append(100 * (leak / held - 1))
            garbage[name].append(100 * dropped / total)
    for name, title in ("a.stk", "stacktap"), ("own.pb.gz", "Go's own"):
        print(f"{title}: error {spread(errors[name])}%, garbage {spread(garbage[name])}%")
    worst = max(abs(error) for error in errors["a.stk"])
    return worst <= MAX_ERROR and max(garbage["a.stk"]) < MAX_GARBAGE


def judge_many_stacks(program: Path, seconds: int) -> bool:
    with recorded(program, "rate 1", f"spread {STACKS}", "collect") as (_, pid):
        time.sleep(seconds / 2)
        before = cpu_seconds(pid)
        time.sleep(seconds / 2)
        percent = 100 * (cpu_seconds(pid) - before) / (seconds / 2)
        megabytes = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 977
    found = in_use(program.with_name("a.stk"), "inuse_objects", "main.branch")
    print(f"{found:,} objects of {STACKS:,}: {percent:.1f}% of a CPU, {megabytes:.0f} MB")
    return percent <= BUDGET_PERCENT and megabytes <= MAX_MEGABYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--go", default="/usr/bin/go")
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "go_heap", ROOT / "tests/workloads/go_heap.go"
        output_of(options.go, "build", "-ldflags=-s -w", "-o", program, source)
        return 0 if all([judge_leak(program), judge_many_stacks(program, options.seconds)]) else 1


if __name__ == "__main__":
    sys.exit(main())
