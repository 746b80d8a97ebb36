#!/usr/bin/python3
"""stacktap beside perf, samply, llvm-symbolizer and offcputime, on the same work.

Run it as root on an idle machine, after tests/run.sh. It needs Debian's linux-perf, libbpf-tools
and time, and samply on PATH. Each figure is a median, with its lowest and highest value.
"""

import argparse
import dataclasses
import json
import os
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from measuring import Figures, compare, cost_of, cpu_seconds, output_of, running

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "e2e"))
import stk  # noqa: E402

PYTHON = "/usr/bin/python3"
PERF_DWARF = "perf record --call-graph dwarf"


class Bench:
    def __init__(self, build: Path, folder: Path, rounds: int) -> None:
        self.build, self.folder, self.rounds = build, folder, rounds
        self.stacktap = build / "bin" / "stacktap"
        self.trace, self.perf_data = folder / "a.stk", folder / "perf.data"
        self.python_trace, self.python_perf_data = folder / "python.stk", folder / "python.data"

    def compile(self, name: str) -> Path:
        program = self.folder / name
        if not program.exists():
            output_of("gcc", "-O2", "-g", "-o", program, TESTS / "workloads" / f"{name}.c")
        return program

    def recorder(self, tool: str, pid: int, rate: int, seconds: float) -> list[object]:
        if tool.startswith("stacktap"):
            agent = [self.build / "bin" / "stacktap-agent", *tool.split()[1:], "--overwrite"]
            return [*agent, "-F", rate, "-p", pid, "-d", seconds, "-o", self.trace]
        if tool == "nothing":
            return ["true"]
        if tool == "offcputime":
            return [tool, "-p", pid, round(seconds)]
        perf = [*tool.split(), "-N", "-e", "cpu-clock", "-m", "16M" if rate > 999 else "512K"]
        return [*perf, "-F", rate, "-p", pid, "-o", self.perf_data, "--", "sleep", seconds]

    def info(self, *arguments: object) -> Any:
        return json.loads(output_of(self.stacktap, "info", "--json", *arguments))

    def watch(self, tool: str, rate: int, program: str, seconds: float, warm: float = 0.5) -> float:
        """The last number that a workload prints. It warms up first, while the tool starts."""
        workload = ["taskset", "-c", 0, self.compile(program), warm, seconds]
        with running(*workload, stdout=subprocess.PIPE) as target:
            recorder = self.recorder(tool, target.pid, rate, 9)
            with running("taskset", "-c", 1, *recorder) as watcher:
                figure = float(target.communicate()[0].split()[-1])
                watcher.send_signal(signal.SIGINT)
                # perf passes on the signal that ended it, or its `sleep`.
                if watcher.wait() not in (0, -signal.SIGINT, -signal.SIGTERM):
                    raise RuntimeError(f"{tool} failed")
        return figure

    def pause_of(self, tool: str) -> Figures:
        figures = {"pause, us": self.watch(tool, 9973, "pauses", 0.2) / 1000}
        if tool == "stacktap":
            figures["samples lost"] = self.info(self.trace)["lost"]
        return figures

    def pause(self) -> None:
        """A virtual machine's interrupts change their cost by the second: many short rounds."""
        tools = ["stacktap", PERF_DWARF, "perf record -g", "perf record"]
        contenders = {tool: partial(self.pause_of, tool) for tool in tools}
        compare("Pause per sample at 9,973 Hz", 8 * self.rounds, dict(contenders))

    def record_python(self, tool: str) -> Figures:
        with running(PYTHON, TESTS / "workloads" / "interpreter.py") as target:
            time.sleep(0.3)
            cost = cost_of(*self.recorder(tool, target.pid, 999, 10))
        figures = {"CPU, ms": cost.cpu_seconds * 1000, "resident, MB": cost.megabytes}
        if tool == "stacktap":
            facts, warm = self.info(self.trace), self.info(self.trace, "--from", "+5s")
            figures["bytes a sample"] = self.trace.stat().st_size / facts["samples"]
            figures["whole, %"] = 100 * facts["whole"] / facts["user_stacks"]
            figures["warm, % in kernel"] = 100 * warm["unwound_in_kernel"] / warm["samples"]
            self.trace.replace(self.python_trace)
        elif tool == PERF_DWARF:
            samples = len(output_of("perf", "script", "-i", self.perf_data, "-F", "tid").split())
            figures["bytes a sample"] = self.perf_data.stat().st_size / samples
            self.perf_data.replace(self.python_perf_data)
        return figures

    def bpf_megabytes(self) -> float:
        with running(*self.recorder("stacktap", os.getpid(), 999, 60)) as agent:
            time.sleep(0.5)
            entries = [path.read_text() for path in Path(f"/proc/{agent.pid}/fdinfo").iterdir()]
        maps = re.findall(r"^memlock:\s+(\d+)\nmap_id:\s+(\d+)", "".join(entries), re.MULTILINE)
        return sum(int(size) for size, _ in set(maps)) / 1e6

    def python(self) -> None:
        tools = ["stacktap", PERF_DWARF]
        contenders = {tool: partial(self.record_python, tool) for tool in tools}
        compare("Recording python3 at 999 Hz for 10 s", self.rounds, dict(contenders))
        print(f"  stacktap's BPF maps: {self.bpf_megabytes():.3g} MB, most of it also resident")

    def record_redis(self, pause_seconds: float) -> Figures:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        server = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        with running(*server, executable="redis-check-rdb", cwd=self.folder) as redis:
            time.sleep(0.3)
            with running("redis-benchmark", "-p", port, "-l", "-q", "-t", "set,get,lpush,lpop"):
                with running(*self.recorder("stacktap", redis.pid, 99, 600)) as agent:
                    start = cpu_seconds(redis.pid)
                    time.sleep(5)
                    warm = cpu_seconds(agent.pid), cpu_seconds(redis.pid)
                    time.sleep(35)
                    end = cpu_seconds(agent.pid), cpu_seconds(redis.pid)
        pauses = 100 * 99 * pause_seconds
        return {
            "pauses, %": pauses,
            "all, from 5 s on, %": pauses + 100 * (end[0] - warm[0]) / (end[1] - warm[1]),
            "all, with start-up, %": pauses + 100 * end[0] / (end[1] - start),
        }

    def redis(self) -> None:
        pause = statistics.median(self.pause_of("stacktap")["pause, us"] for _ in range(9)) / 1e6
        title = "Pauses plus agent at 99 Hz for 40 s, as a share of a busy redis's CPU time"
        compare(title, self.rounds, {"stacktap": partial(self.record_redis, pause)})

    def judge_waits(self) -> Figures:
        facts = self.info(self.trace, "--from", "+200ms", "--to", "+3200ms")
        wall_ns = {metric["name"]: metric["total"] for metric in facts["metrics"]}["wall"]
        convert = ["convert", self.trace, "--metric", "wait", "-f", "folded", "-o", "-"]
        lines = [line.rsplit(" ", 1) for line in output_of(self.stacktap, *convert).splitlines()]
        right = sum(int(ns) for stack, ns in lines if re.search(";(play|echo);", stack))
        return {
            "wall, % of the time": 100 * wall_ns / (2 * 3e9),
            "waits in place, %": 100 * right / sum(int(ns) for _, ns in lines),
        }

    def waits(self) -> None:
        """With no profiler at all, the rate swings by a third on a shared host: more rounds."""

        def rate(tool: str) -> Figures:
            figures = {"round trips a second": self.watch(tool, 99, "pingpong", 3, warm=1.5)}
            return figures | self.judge_waits() if tool.startswith("stacktap") else figures

        triggers = "--trigger cpu=150,rss=1G,stall=200ms,crash"
        everything = f"stacktap --off-cpu --ring 16M --snapshots {self.folder / 'kept'} {triggers}"
        tools = {"stacktap, all on": everything, "nothing": "nothing", "offcputime": "offcputime"}
        contenders = {name: partial(rate, tool) for name, tool in tools.items()}
        compare("pingpong", 4 * self.rounds, dict(contenders))

    def time_of(self, *command: object, stdin: Path = Path(os.devnull)) -> Figures:
        with stdin.open() as lines:
            cost = cost_of(*command, stdin=lines)
        return {"seconds": cost.seconds, "resident, MB": cost.megabytes}

    def conversion(self, trace: Path, is_cold: bool = True) -> Figures:
        if is_cold:
            shutil.rmtree(self.folder / "stacktap", ignore_errors=True)
        convert = [self.stacktap, "convert", "--interpreter-frames", trace]
        return self.time_of(*convert, "-o", self.folder / "a.pb.gz")

    def python_addresses(self) -> Path:
        addresses = set()
        for sample in stk.samples(self.python_trace.read_bytes()):
            for frame in sample.stack:
                assert isinstance(frame, stk.Frame)
                offset = frame.start + frame.position - (frame.kind == stk.RETURN)
                for start, address, size, _ in frame.module.segments:
                    if frame.module.is_executable and 0 <= offset - start < size:
                        addresses.add(offset - start + address)
        listing = self.folder / "addresses"
        listing.write_text("".join(f"{address:#x}\n" for address in sorted(addresses)))
        return listing

    def convert(self) -> None:
        if not self.python_trace.exists():
            self.record_python("stacktap")
            self.record_python(PERF_DWARF)
        ours = partial(self.conversion, self.python_trace)
        llvm = partial(
            self.time_of, "llvm-symbolizer", "--obj", PYTHON, stdin=self.python_addresses()
        )
        script = ["perf", "script", "-i", self.python_perf_data, "--inline", "-F", "ip,sym,srcline"]
        title = "Converting that recording with inlines and lines"
        warm = partial(self.conversion, self.python_trace, is_cold=False)
        contenders = {"stacktap": ours, "stacktap, warm cache": warm, "llvm-symbolizer": llvm}
        contenders["perf script"] = partial(self.time_of, *script)
        compare(title, self.rounds, dict(contenders))

    def samply(self) -> None:
        """samply can record only where perf_event_paranoid is 1 or less, so it imports instead."""
        if not self.python_perf_data.exists():
            self.record_python(PERF_DWARF)
        output = ["-o", self.folder / "a.json", self.python_perf_data]
        commands: dict[str, list[object]] = {
            "stacktap": [self.stacktap, "convert", "--no-inline"],
            "samply": ["samply", "import", "--save-only", "--unstable-presymbolicate"],
        }
        runs = {name: partial(self.time_of, *words, *output) for name, words in commands.items()}
        compare("perf's recording to a Firefox profile", self.rounds, dict(runs))

    def repeat_python_trace(self, samples: int) -> Path:
        blocks = stk.parse_blocks(self.python_trace.read_bytes())
        runs = range(samples // sum(block.samples for block in blocks) + 1)
        path = self.folder / f"{samples}.stk"
        path.write_bytes(
            stk.join(dataclasses.replace(block, run_id=run) for run in runs for block in blocks)
        )
        return path

    def scale(self) -> None:
        if not self.python_trace.exists():
            self.record_python("stacktap")
        traces = {f"{n:,} samples": self.repeat_python_trace(n) for n in (10**7, 10**6)}
        contenders = {name: partial(self.conversion, trace) for name, trace in traces.items()}
        compare("Converting that recording, repeated, to pprof", self.rounds, dict(contenders))


def main() -> None:
    parts = ["pause", "python", "convert", "samply", "scale", "redis", "waits"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of {', '.join(parts)}")
    parser.add_argument("--build", type=Path, default=os.environ.get("STACKTAP_BUILD", "build"))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        bench = Bench(options.build.resolve(), Path(folder), options.rounds)
        for part in options.parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
