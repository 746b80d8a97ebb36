#!/usr/bin/python3
"""What --event costs in a flood, and how well it agrees with perf on a compiler. Run it as root."""

import collections
import functools
import json
import re
import tempfile
import time
from pathlib import Path

from measuring import Figures, built_programs, compare, output_of, running

WORKLOAD = Path(__file__).resolve().parents[1] / "workloads" / "events.c"
FLOODS = {"raw_syscalls:sys_enter": ("calls", 5_000_000), "page-faults": ("faults", 500_000)}
PERF_RECORD = ["perf", "record", "-q", "-N", "--no-bpf-event"]

Stacks = list[tuple[list[str], int]]


def each_event(*command: object) -> Figures:
    return {"ns for each": float(output_of(*command))}


def beside(watcher: list[object], trace: Path, *command: object) -> Figures:
    trace.unlink(missing_ok=True)
    with running("sleep", 600) as sleeper:
        with running(*watcher, "-p", sleeper.pid):
            while not (trace.exists() and trace.stat().st_size):
                time.sleep(0.05)
            return each_event(*command)


def measure_flood(programs: Path, folder: Path, event: str) -> None:
    flood, trace = [folder / "events", *FLOODS[event]], folder / "flood.stk"
    agent: list[object] = [programs / "stacktap-agent", "--overwrite", "-o", trace]
    agent += ["--event", event]
    perf = [*PERF_RECORD, "-g", "-e", event, "-o", folder / "perf.data"]
    contenders = {
        "a target": functools.partial(each_event, *agent, "--", *flood),
        "another process": functools.partial(beside, agent, trace, *flood),
        "no profiler": functools.partial(each_event, *flood),
        "perf stat": functools.partial(each_event, "perf", "stat", "-e", event, *flood),
        "perf record -g -F 4000": functools.partial(each_event, *perf, "-F", 4000, *flood),
    }
    compare(f"A flood of {event}", 5, dict(contenders))


def shares(stacks: Stacks) -> dict[str, float]:
    """In percent, of each function with what it calls."""
    totals: collections.Counter[str] = collections.Counter()
    for names, count in stacks:
        totals.update({name.split("(")[0]: count for name in names})
    return {name: 100 * part / sum(count for _, count in stacks) for name, part in totals.items()}


def perf_stacks(folder: Path, event: str, command: list[object]) -> Stacks:
    data = folder / "perf.data"
    options = "-c", 1, "-m", "256M", "--call-graph", "dwarf,32768"
    output_of(*PERF_RECORD, *options, "-e", event, "-o", data, *command)
    script = output_of("perf", "script", "-i", data, "-F", "ip,sym", "--no-inline")
    return [(re.findall(r"(?m)^\s*\w+ (.+)", one), 1) for one in script.strip().split("\n\n")]


def measure_agreement(programs: Path, folder: Path, event: str, command: list[object]) -> None:
    trace, stacktap = folder / "cc1.stk", programs / "stacktap"
    agent = programs / "stacktap-agent"
    output_of(agent, "--overwrite", "-o", trace, "--event", event, "--", *command)
    options = "--metric", event, "--no-inline"
    text = output_of(stacktap, "convert", trace, *options, "-f", "folded", "-o", "-")
    lines = [line.rsplit(" ", 1) for line in text.splitlines()]
    stacks = [(stack.split(";")[1:], int(count)) for stack, count in lines]
    facts = json.loads(output_of(stacktap, "info", "--json", "--metric", event, trace))
    of_perf = perf_stacks(folder, event, command)
    ours, theirs = shares(stacks), shares(of_perf)
    both = ours.keys() & theirs.keys()
    worst = max(both, key=lambda name: abs(ours[name] - theirs[name]))
    print(f"\n{event} in cc1: {sum(count for _, count in stacks)} events, and perf {len(of_perf)}")
    print(f"  {100 * facts['whole'] / facts['user_stacks']:.1f}% whole stacks")
    print(f"  of {len(both)} functions, {worst} differs most:", end=" ")
    print(f"{ours[worst]:.2f}% and {theirs[worst]:.2f}%")


def main() -> None:
    programs = built_programs(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        output_of("gcc", "-O2", "-g", "-o", folder / "events", WORKLOAD)
        output_of("gcc", "-O2", "-E", "-o", folder / "events.i", WORKLOAD)
        cc1 = output_of("gcc", "-print-prog-name=cc1").strip()
        command: list[object] = [cc1, "-quiet", "-O2", folder / "events.i", "-o", "/dev/null"]
        for event in ("page-faults", "kmem:mm_page_alloc"):
            measure_agreement(programs, folder, event, command)
        for event in FLOODS:
            measure_flood(programs, folder, event)


if __name__ == "__main__":
    main()
