#!/usr/bin/python3
"""--heap beside the truth, heaptrack and memleak. Run it as root on a quiet machine."""

import argparse
import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from measuring import Figures, compare, cpu_seconds, output_of, running, spread

sys.path.append(str(Path(__file__).parents[1] / "e2e"))
PARTS = ("leaks", "hard", "totals", "heaptrack", "cost", "memleak", "memory")
SECONDS = 10


class Bench:
    def __init__(self, build: Path, folder: Path, rounds: int) -> None:
        os.environ["STACKTAP_BUILD"] = str(build.resolve())
        import heap_runs  # It reads that variable.

        self.runs, self.folder, self.rounds = heap_runs, folder, rounds
        self.agent, self.trace = build / "bin" / "stacktap-agent", folder / "a.stk"

    @contextlib.contextmanager
    def watched(self, tool: str, pid: int) -> Iterator["subprocess.Popen[str] | None"]:
        commands: dict[str, list[object]] = {
            "stacktap --heap": [self.agent, "--heap", "-p", pid, "-o", self.trace, "--overwrite"],
            "memleak": ["memleak-bpfcc", "-p", pid, 1000],
        }
        if tool not in commands:
            yield None
            return
        with running(*commands[tool]) as profiler:
            self.runs.wait_for_probes(pid, 3 if tool == "memleak" else 0.2)
            yield profiler
            profiler.send_signal(signal.SIGINT)
            profiler.wait()

    def record(self, *command: object) -> tuple[dict[str, Any], dict[str, Any]]:
        """The truth and the profile, by function."""
        with self.runs.started(*command) as target, self.watched("stacktap --heap", target.pid):
            truth = self.runs.play(target)
        found = self.runs.found_in(self.trace)
        return truth, {name.rsplit("::", 1)[-1]: amounts for name, amounts in found.items()}

    def heap(self, allocator: str = "glibc") -> list[object]:
        return list(self.runs.build_heap(self.folder, allocator))

    def leaks(self) -> None:
        print(
            "\nA leak among 200 freed allocations a millisecond: its share; its bytes over the true"
        )
        commands = {
            name: [*self.heap(name), SECONDS, "sleeps", 0, "churn", "leak"]
            for name in self.runs.ALLOCATORS
        }
        for name in self.runs.LANGUAGES:
            commands[name] = [*self.runs.build_leak(self.folder, name), 900 * SECONDS, 200]
        for name, command in commands.items():
            results = [self.record(*command) for _ in range(self.rounds)]
            shares = [f["leak"].held / sum(a.held for a in f.values()) for _, f in results]
            ratios = [found["leak"].held / truth["leak"].held for truth, found in results]
            print(f"  {name:<12}{spread(shares):<28}{spread(ratios)}", flush=True)

    def hard(self) -> None:
        print("\nMB in use, in windows: true, and reported with each allocator")
        habits = "leak", "tree", "sometimes", "cache", "ring", "dropped", "lookalike", "churn"
        results = {
            name: self.record(*self.heap(name), SECONDS, "sleeps", 200, *habits)
            for name in self.runs.ALLOCATORS
        }
        for habit in habits:
            cells = (
                f"{name} {truth[habit].held / 1e6:.1f}, {found[habit].held / 1e6:.1f}"
                for name, (truth, found) in results.items()
            )
            print(f"  {habit:<12}" + "".join(f"{cell:<24}" for cell in cells))

    def totals(self) -> None:
        print("\nAllocations a second; alloc_space over the true")
        busy = [("busy", work) for work in (20000, 2000, 500, 150, 40)]
        for pace, work in [*busy, ("sleeps", 0), ("ticks", 0), ("requests", 0), ("requests", 1000)]:
            command = *self.heap(), SECONDS / 2, pace, work, "churn"
            results = [self.record(*command) for _ in range(self.rounds)]
            rate = results[0][0]["churn"].objects / (SECONDS / 2)
            ratios = [
                found["churn"].allocated / truth["churn"].allocated for truth, found in results
            ]
            print(f"  {pace:<10}{work:<8}{rate:<14,.0f}{spread(ratios)}", flush=True)

    def by_heaptrack(self, command: list[object]) -> Counter[str]:
        """Its own tools give no bytes by function, so this adds up its records."""
        output_of("heaptrack", "-o", self.folder / "track", *command)
        texts, places, traces, kinds = [""], [""], [""], []
        totals: Counter[str] = Counter()
        lines = output_of("zstd", "-dc", self.folder / "track.zst").splitlines()
        for mark, *words in (line.split(" ") for line in lines):
            if mark == "s":
                texts.append(" ".join(words[1:]))
            elif mark == "i":
                module = Path(texts[int(words[1], 16)]).name
                places.append(texts[int(words[2], 16)] if len(words) > 2 else library_of(module))
            elif mark == "t":
                name = places[int(words[0], 16)]
                traces.append(
                    traces[int(words[1], 16)] if name.startswith("operator new") else name
                )
            elif mark == "a":
                kinds.append((traces[int(words[1], 16)], int(words[0], 16)))
            elif mark == "+":
                name, size = kinds[int(words[0], 16)]
                totals[name] += size
        return totals

    def heaptrack(self) -> None:
        for title, command in real_programs(self.folder).items():
            theirs = self.by_heaptrack(command)
            ours: list[Counter[str]] = []
            for _ in range(self.rounds):
                output_of(self.agent, "--heap", "-o", self.trace, "--overwrite", "--", *command)
                ours.append(Counter())
                for name, size in self.runs.by_leaf(self.trace, "alloc_space").items():
                    ours[-1][library_of(name) if "+0x" in name else name] += size
            print(f"\n{title}: MB by heaptrack; alloc_space over that")
            for name, size in theirs.most_common(5):
                ratios = [found[name] / size for found in ours]
                print(f"  {name[:50]:<52}{size / 1e6:<10.1f}{spread(ratios)}", flush=True)

    def loop_rate(self, tool: str) -> Figures:
        with self.runs.started(*self.heap(), 4, "busy", 60, "churn") as target:
            with self.watched(tool, target.pid):
                return {"millions a second": self.runs.play(target)["churn"].objects / 4e6}

    def redis_rate(self, tool: str) -> Figures:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        server = "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""
        with running(*server, cwd=self.folder) as redis:
            time.sleep(0.3)
            with self.watched(tool, redis.pid):
                count = 3_000_000
                load = "-p", port, "-t", "set", "-r", 100_000, "-P", 16, "-n", count, "--csv"
                before = cpu_seconds(redis.pid)
                rate = output_of("redis-benchmark", *load).splitlines()[1].split(",")[1]
                used = cpu_seconds(redis.pid) - before
        return {"requests a second": float(rate.strip('"')), "requests a CPU second": count / used}

    def cost(self) -> None:
        tools = ["stacktap --heap", "nothing"]
        for title, rate in {"A loop": self.loop_rate, "redis-server": self.redis_rate}.items():
            compare(title, 3 * self.rounds, {tool: partial(rate, tool) for tool in tools})

    def memleak(self) -> None:
        """It needs a kernel's headers, in /lib/modules or in BCC_KERNEL_SOURCE."""
        # It cannot probe redis-server's jemalloc, in which it looks for mmap.
        tools = ["memleak", "nothing"]
        compare("A loop", 1, {tool: partial(self.loop_rate, tool) for tool in tools})

    def memory(self) -> None:
        with self.runs.started(*self.heap(), 8, "sleeps", 0, "hoard") as target:
            with self.watched("stacktap --heap", target.pid) as agent:
                objects = self.runs.play(target)["hoard"].objects
                assert agent
                (peak,) = re.findall(
                    r"VmHWM:\s*(\d+)", Path(f"/proc/{agent.pid}/status").read_text()
                )
        found = self.runs.by_leaf(self.trace, "inuse_objects")["hoard"]
        print(f"\n{objects:,} live objects, {found:,} reported")
        print(f"  the agent's peak: {int(peak) * 1024 / 1e6:.0f} MB")


def library_of(name: str) -> str:
    """Functions that have no name are added up by this."""
    return re.split(r"\.so|\+0x", name)[0]


def real_programs(folder: Path) -> dict[str, list[object]]:
    """By how often they allocate: from thousands of times a second to several million."""
    document, source = folder / "a.xml", folder / "a.cc"
    items = (
        f'<item id="{i}" kind="k{i % 7}"><name>n{i}</name>{"text " * (i % 40)}</item>'
        for i in range(20_000)
    )
    document.write_text(f"<all>{''.join(items)}</all>")
    functions = (
        f"bool f{i}(std::map<int, T<{i}>> m) {{ return m[1].s == m[2].s; }}" for i in range(150)
    )
    source.write_text(
        "#include <map>\n#include <string>\ntemplate <int> struct T { std::string s; };\n"
        + "\n".join(functions)
    )
    output_of("g++", "-E", "-o", folder / "a.ii", source)
    compiler = output_of("g++", "-print-prog-name=cc1plus").strip()
    video = "-f", "lavfi", "-i", "testsrc2=s=1280x720:d=10", "-c:v", "libx264", "-f", "null", "-"
    return {
        "ffmpeg": ["ffmpeg", "-nostdin", *video],
        "cc1plus": [compiler, "-quiet", "-O2", "-o", folder / "a.s", folder / "a.ii"],
        "clang++": ["clang++", "-O2", "-c", "-o", folder / "a.o", source],
        "xmllint": ["xmllint", "--noout", "--repeat", document],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=os.environ.get("STACKTAP_BUILD", "build"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("parts", nargs="*", default=PARTS, help=" ".join(PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.build, Path(folder), options.rounds)
        for part in options.parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
