#!/usr/bin/python3
"""How right the profiles of Erlang are, with no flag. Run it as root.

The peer is perf on another run with +JPperf map. Both count where a compiler that runs in a loop is
while it is in generated code, by function and by module. The real programs need Debian's erlang-src
and erlang-dialyzer.
"""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import output_of, running

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from erlang import Erlang  # noqa: E402
from harness import AGENT, STACKTAP, folded  # noqa: E402

CHAIN = ("chain:repeat/1", "chain:outer/1", "chain:middle/1", "chain:inner/2")
SOURCES = "erl_lint erl_eval gen_statem ets dets sofs qlc io_lib_pretty unicode_util zip".split()
Counts = collections.Counter[str]


def record(trace: Path, *arguments: object) -> dict[str, int]:
    output_of(AGENT, "--overwrite", "-o", trace, *arguments)
    facts: dict[str, int] = json.loads(output_of(STACKTAP, "info", "--json", trace))
    return facts


def percent(part: float, total: float) -> str:
    return f"{100 * part / total:.1f}%"


def known_chain(erlang: Erlang, trace: Path) -> None:
    with erlang.start("chain") as (pid, _):
        time.sleep(1)
        facts = record(trace, "-p", pid, "-d", "10s")
    stacks = {stack[1:]: count for stack, count in folded(trace).items()}
    known = sum(count for stack, count in stacks.items() if stack[:4] == CHAIN)
    own = [tuple(name for name in stack if name.startswith("chain:")) for stack in stacks]

    print(f"  known chain: {percent(facts['whole'], facts['user_stacks'])} whole,", end=" ")
    print(f"{percent(known, facts['samples'])} of all {facts['samples']} samples in it,", end=" ")
    print(f"{sum(names != CHAIN[: len(names)] for names in own)} impossible stacks")


def crowd(erlang: Erlang, trace: Path) -> None:
    with erlang.start("crowd") as (pid, pids):
        # In 10 s, chance alone moves a share by 3 points in one run of ten.
        record(trace, "-p", pid, "-d", "40s")
    tasks: Counts = collections.Counter()
    for stack, count in folded(trace, "--group-by", "label:task").items():
        tasks[stack[0]] += count * stack[0].startswith("task=")
    names = zip(pids, ("small", "'mid sized'", "large"))
    shares = [percent(tasks[f"task={pid} {name}"], sum(tasks.values())) for pid, name in names]

    print(f"  three of 10,000 processes, with 20, 30 and 50% of the work: {', '.join(shares)}")


def library(erlang: Erlang, name: str) -> Path:
    return next((erlang.emulator.parents[2] / "lib").glob(f"{name}-*"))


def ours(pid: int, folder: Path) -> Counts:
    record(folder / "a.stk", "-F", 999, "-p", pid, "-d", "15s")
    counts: Counts = collections.Counter()
    for stack, count in folded(folder / "a.stk", "--interpreter-frames", "--annotate").items():
        if re.search(r"/\d+_\[j\]$", stack[-1]):
            counts[stack[-1].removesuffix("_[j]")] += count
    return counts


def theirs(pid: int, folder: Path) -> Counts:
    """Time in the code that modules share goes to the function that has called it."""
    data = folder / "perf.data"
    output_of("perf", "record", "-g", "-F", 999, "-p", pid, "-o", data, "--", "sleep", 15)
    counts: Counts = collections.Counter()
    for sample in output_of("perf", "script", "-i", data, "-F", "ip,sym").split("\n\n"):
        names = [line.split(maxsplit=1)[-1] for line in sample.strip().splitlines()]
        functions = [name[1:] for name in names if re.match(r"\$(?!global::).*/\d+", name)]
        if functions and names[0].startswith("$"):
            counts[functions[0].removesuffix("-CodeInfoPrologue")] += 1
    Path(f"/tmp/perf-{pid}.map").unlink()
    return counts


def largest_difference(left: Counts, right: Counts) -> str:
    gaps = {
        name: 100 * abs(left[name] / left.total() - right[name] / right.total())
        for name in left | right
    }
    worst = max(gaps, key=lambda name: gaps[name])
    return f"{gaps[worst]:.1f} points ({worst}, {percent(left[worst], left.total())})"


def by_module(counts: Counts) -> Counts:
    modules: Counts = collections.Counter()
    for name, count in counts.items():
        modules[name.split(":")[0]] += count
    return modules


def shares(erlang: Erlang, folder: Path) -> None:
    source = library(erlang, "stdlib") / "src" / "lists.erl"
    loop = f'(fun Loop() -> {{ok, _, _}} = compile:file("{source}", [binary]), Loop() end)().'
    found: list[Counts] = []
    for flags, profiler in (("", ours), ("+JPperf map", theirs)):
        with running(erlang.erl, *flags.split(), "-noshell", "-eval", loop) as node:
            time.sleep(3)
            found.append(profiler(node.pid, folder))
    left, right = found

    print(f"  largest difference from perf, by function: {largest_difference(left, right)}")
    print(f"  by module: {largest_difference(by_module(left), by_module(right))}")


def real_programs(erlang: Erlang, folder: Path, traces: Path) -> None:
    stdlib, kernel = library(erlang, "stdlib"), library(erlang, "kernel")
    sources = [stdlib / "src" / f"{name}.erl" for name in SOURCES]
    includes = ["-I", stdlib / "include", "-I", kernel / "include"]
    commands = {
        "erlc": ["-o", folder, *includes, *sources],
        "dialyzer": ["--build_plt", "--output_plt", folder / "a.plt", "--apps", "erts", "kernel"],
    }
    for name, arguments in commands.items():
        trace = traces / f"{name}-{erlang.emulator.parents[1].name}.stk"
        command = [AGENT, "--overwrite", "-o", trace, "--", erlang.erl.with_name(name), *arguments]
        # dialyzer ends with a warning of the functions in other applications.
        subprocess.run(list(map(str, command)), capture_output=True, check=False)
        facts = json.loads(output_of(STACKTAP, "info", "--json", trace))
        stacks = folded(trace)
        lacking = sum(count for stack, count in stacks.items() if {"[jit]", "[unknown]"} & {*stack})

        print(f"  {name}: {percent(facts['whole'], facts['user_stacks'])} whole,", end=" ")
        print(f"{percent(facts['samples'] - lacking, facts['samples'])} with all of", end=" ")
        print(f"Erlang's frames named, {percent(facts['nameless'], facts['samples'])}", end=" ")
        print(f"ending in a nameless function, of {facts['samples']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("erls", nargs="*", default=["/usr/bin/erl"], metavar="ERL")
    parser.add_argument("--traces", type=Path, help="a folder to keep the real programs' traces in")
    options = parser.parse_args()
    for erl in options.erls:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            erlang = Erlang(os.path.abspath(erl), folder)
            print(erlang.emulator.parents[1].name)
            known_chain(erlang, folder / "a.stk")
            crowd(erlang, folder / "a.stk")
            shares(erlang, folder)
            real_programs(erlang, folder, options.traces or folder)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
