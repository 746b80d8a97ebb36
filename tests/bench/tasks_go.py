#!/usr/bin/python3
"""task_wait with one slow handler among very many idle goroutines, at the agent's default settings.

It fails if the handler's slow call, either kind of idle goroutine or the total is more than 10%
from the true time, or if the agent takes more than its budget. Run it as root. A million goroutines
take 3 GB of memory.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from measuring import output_of, words

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("STACKTAP_BUILD", ROOT / "build")) / "bin"
MAX_ERROR = 10
BUDGET_PERCENT = 10


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def record(program: Path, count: int, seconds: int, trace: Path) -> tuple[str, float, str]:
    """Gives the workload's words, the agent's share of a CPU in the second half, and its words."""
    command = words((program, "crowd", count))
    agent = words((PROGRAMS / "stacktap-agent", "--off-cpu", "-d", f"{seconds}s", "-o", trace))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as target:
        assert target.stdout and target.stdout.readline() == "ready\n"
        agent += ["-p", str(target.pid)]
        with subprocess.Popen(agent, stderr=subprocess.PIPE, text=True) as recorder:
            time.sleep(seconds / 2)
            before = cpu_seconds(recorder.pid)
            time.sleep(seconds / 2)
            share = (cpu_seconds(recorder.pid) - before) / (seconds / 2)
            summary = recorder.communicate()[1]
        time.sleep(0.3)
        target.kill()
        return target.stdout.read(), share, summary


def judge(program: Path, count: int, seconds: int) -> bool:
    trace = program.with_name(f"{count}.stk")
    calls, share, summary = record(program, count, seconds, trace)
    facts = json.loads(output_of(PROGRAMS / "stacktap", "info", "--json", trace))
    start, end = (datetime.fromisoformat(facts[key]).timestamp() * 1e9 for key in ("start", "end"))
    options = "--metric", "task_wait", "-f", "folded", "-o", "-"
    stacks = output_of(PROGRAMS / "stacktap", "convert", trace, *options)
    spans = [[int(word) for word in line.split()] for line in calls.splitlines()]
    true = {
        "main.slowCall": sum(max(min(to, end) - max(since, start), 0) for since, to in spans),
        "main.starved": count // 4 * (end - start),
        "main.idle": (count - count // 4) * (end - start),
        "runtime.goexit": (count + 2) * (end - start),
    }
    print(f"{count:,} goroutines: {100 * share:.1f}% of a CPU\n  {summary.strip()}")
    passed = 100 * share <= BUDGET_PERCENT
    for name, expected in true.items():
        found = sum(map(int, re.findall(rf"{name};.* (\d+)$", stacks, re.MULTILINE)))
        error = 100 * (found / expected - 1)
        print(f"  {name:16}{found / 1e9:14.2f} s of{expected / 1e9:14.2f} s{error:+7.1f}%")
        passed &= abs(error) <= MAX_ERROR
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[100, 100_000, 1_000_000])
    parser.add_argument("--go", default="/usr/bin/go")
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "go_tasks", ROOT / "tests/workloads/go_tasks.go"
        output_of(options.go, "build", "-ldflags=-s -w", "-o", program, source)
        return 0 if all([judge(program, count, options.seconds) for count in options.counts]) else 1


if __name__ == "__main__":
    sys.exit(main())
