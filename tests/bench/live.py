#!/usr/bin/python3
"""`stacktap stacks` beside eu-stack, gdb and jstack, and what a live `top` costs. Run it as root.

It fails if `stacks` takes a second or more for 1,000 native, Python or Java threads, from its start
to its end. The peers stop their target.
"""

import contextlib
import functools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import Figures, built_programs, compare, cost_of, output_of, running

STACKTAP = built_programs(__doc__) / "stacktap"
WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
THREADS, ROUNDS, MOST_SECONDS = 1000, 5, 1.0
WARM_UP, WATCHED = 5, 15  # seconds of `top`
PARSING = (
    "import ast, inspect, json\n"
    "print('ready', flush=True)\n"
    "while True: json.loads(json.dumps(ast.dump(ast.parse(inspect.getsource(ast)))))"
)


@contextlib.contextmanager
def ready(*command: object) -> Iterator[int]:
    with running(*command, stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline() == "ready\n"
        yield process.pid


def timed(kept: list[float], *command: object) -> Figures:
    cost = cost_of(*command)
    kept.append(cost.seconds)
    return {"seconds": cost.seconds, "CPU seconds": cost.cpu_seconds}


def time_stacks(title: str, *command: object) -> float:
    with ready(*command) as pid:
        commands: dict[str, tuple[object, ...]] = {"stacktap": (STACKTAP, "stacks", "-p", pid)}
        if title == "Java":
            commands["jstack"] = "jstack", pid
        elif title == "native":
            commands["eu-stack -s"] = "eu-stack", "-s", "-p", pid
            commands["gdb"] = "gdb", "-nx", "-batch", "-p", pid, "-ex", "thread apply all bt"
        assert output_of(*commands["stacktap"]).startswith(f"{THREADS:,} threads, sleep")
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        runs = {name: functools.partial(timed, seconds[name], *commands[name]) for name in commands}
        compare(f"stacks of {THREADS:,} {title} threads", ROUNDS, dict(runs))
    return statistics.median(seconds["stacktap"])


def resident_megabytes(pid: int) -> float:
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) * 1024 / 1e6


def measure_top(program: str, frequency: int) -> None:
    """Its own process, without the agent. The threads that read DWARF count too."""

    def used(pid: int) -> float:
        return time.clock_gettime(~pid << 3 | 2)  # the ID of that process's CPU clock

    with ready(program, "-c", PARSING) as target:
        with running(STACKTAP, "top", "-p", target, "-F", frequency) as top:
            time.sleep(WARM_UP)
            before, early = used(top.pid), resident_megabytes(top.pid)
            time.sleep(WATCHED)
            share = (used(top.pid) - before) / WATCHED
            late = resident_megabytes(top.pid)
    memory = f"{early:.0f} MB, then {late:.0f} MB"
    print(f"  {program:<24}{frequency:>4} Hz  {share:6.1%} of a CPU  {memory}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        crowd = Path(folder, "crowd")
        output_of("gcc", "-O2", "-g", "-D_GNU_SOURCE", "-o", crowd, WORKLOADS / "crowd.c")
        output_of("javac", "-d", folder, WORKLOADS / "java/Crowd.java")
        medians = [
            time_stacks("native", crowd, THREADS, "spin"),
            time_stacks("Python", "/usr/bin/python3", WORKLOADS / "crowd.py", THREADS),
            time_stacks("Java", "java", "-cp", folder, "Crowd", THREADS),
        ]
    print(f"\ntop, from {WARM_UP} s to {WARM_UP + WATCHED} s")
    for frequency in 99, 999:
        measure_top("/usr/bin/python3", frequency)
    if max(medians) >= MOST_SECONDS:
        sys.exit(f"stacks took {max(medians):.2f} s")


if __name__ == "__main__":
    main()
