#!/usr/bin/python3
"""What a warm recording at 99 Hz costs each runtime. Run it as root on an idle machine.

The pauses are the time that the target spends in timer interrupts, beyond that with no profiler.
The way into and out of an interrupt cannot be seen there, so each sample is charged for it with the
whole pause that it makes in a native program.

The programs whose names end in "compiler" are the hard case: their stacks are deep, and many of
their functions are first met, or compiled again, long after the start. They warm up for longer.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from agents import pause
from measuring import Figures, compare, cpu_seconds, output_of, running

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from erlang import Erlang  # noqa: E402
from harness import AGENT, ROOT, WORKLOADS  # noqa: E402

RATE = 99
SECONDS, WARM_SECONDS, COMPILER_WARM_SECONDS = 8, 5, 30
TYPESCRIPT = """
const ts = require(process.argv[1] + "/node_modules/typescript");
const config = ts.getParsedCommandLineOfConfigFile(process.argv[1] + "/tsconfig.json", {}, ts.sys);
for (;;) ts.getPreEmitDiagnostics(ts.createProgram(config.fileNames, config.options));
"""


def workloads(folder: Path) -> dict[str, list[object]]:
    erlang = Erlang("/usr/bin/erl", folder)
    (source,) = (erlang.emulator.parents[2] / "lib").glob("stdlib-*/src/lists.erl")
    compiles = f'(fun Loop() -> {{ok, _, _}} = compile:file("{source}", [binary]), Loop() end)().'
    java = ["-encoding", "UTF-8", "-d", folder, *(WORKLOADS / "java").glob("*.java")]
    output_of("javac", *java)
    output_of("go", "build", "-ldflags=-s -w", "-o", folder, WORKLOADS / "go_chains.go")
    include = Path("/usr/bin/javac").resolve().parents[1] / "include"
    native = [
        "-shared",
        "-fPIC",
        f"-I{include}",
        f"-I{include}/linux",
        "-o",
        folder / "libnative.so",
    ]
    output_of("gcc", "-O2", *native, WORKLOADS / "java" / "native.c")
    return {
        "erlang": erlang.command("chain"),
        "java": ["java", "-cp", folder, "Chains"],
        "node": ["node", WORKLOADS / "node_chains.js", 10**4],
        "python": ["/usr/bin/python3", WORKLOADS / "interpreter.py"],
        "go": [folder / "go_chains", 10**7],
        "erlang-compiler": [erlang.erl, "-noshell", "-eval", compiles],
        "java-compiler": ["java", "Compiles", *java],
        "node-compiler": ["node", "-e", TYPESCRIPT, ROOT],
        "erlang-deep": erlang.command("deep"),
    }


def interrupted_seconds(pid: int, data: Path) -> float:
    events = "irq_vectors:local_timer_entry,irq_vectors:local_timer_exit"
    output_of("perf", "record", "-e", events, "-p", pid, "-o", data, "--", "sleep", SECONDS)
    entered: dict[str, float] = {}
    total = 0.0
    for line in output_of(
        "perf", "script", "-i", data, "--ns", "-F", "tid,time,event"
    ).splitlines():
        tid, moment, event = line.split()
        if "entry" in event:
            entered[tid] = float(moment[:-1])
        elif tid in entered:
            total += float(moment[:-1]) - entered.pop(tid)
    return total


def interrupted_share(pid: int, folder: Path) -> tuple[float, float]:
    """Also gives how many CPUs the target has kept busy."""
    before, start = cpu_seconds(pid), time.monotonic()
    seconds = interrupted_seconds(pid, folder / "interrupts.data")
    cpus = (cpu_seconds(pid) - before) / (time.monotonic() - start)
    return seconds / SECONDS / cpus, cpus


def cost(profiler: list[object], warm: int, pid: int, folder: Path, unseen: float) -> Figures:
    idle, _ = interrupted_share(pid, folder)
    with running(*profiler, "-F", RATE, "-p", pid) as process:
        time.sleep(warm)
        before, start = cpu_seconds(process.pid), time.monotonic()
        interrupted, cpus = interrupted_share(pid, folder)
        own = (cpu_seconds(process.pid) - before) / (time.monotonic() - start) / cpus
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    pauses = interrupted - idle + unseen
    return {
        "pauses, %": 100 * pauses,
        "with the recorder, %": 100 * (pauses + own),
        "resident, MB": int(peak[0]) * 1024 / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="such as java or node-compiler")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trace, never = folder / "a.stk", os.pipe()[0]
        output_of("gcc", "-O2", "-o", folder / "pauses", WORKLOADS / "pauses.c")
        unseen = RATE * pause(AGENT, trace, [folder / "pauses"])["pause, us"] / 1e6
        ours: list[object] = [AGENT, "--overwrite", "-o", trace]
        perf: list[object] = ["perf", "record", "--call-graph", "dwarf", "-o", folder / "perf.data"]
        for title, command in workloads(folder).items():
            if options.names and title not in options.names:
                continue
            warm = COMPILER_WARM_SECONDS if title.endswith("compiler") else WARM_SECONDS
            with running(*command, cwd=folder, stdin=never) as target:
                time.sleep(warm)
                where = target.pid, folder, unseen
                runs = {
                    "stacktap": partial(cost, ours, warm, *where),
                    "perf": partial(cost, perf, 1, *where),
                }
                compare(title, options.rounds, dict(runs))


if __name__ == "__main__":
    main()
