#!/usr/bin/python3
"""Java with no flag: whole stacks, known chains, shares beside JFR's, and javac. Run it as root.

It fails below 99% whole stacks or 97% in the known chain, at any impossible frame, if a share is
more than 3 points from the workload's own clock or from JFR's where that can sample, or if javac
has less than 98% whole or named.
"""

import argparse
import collections
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Callable

from measuring import output_of, running

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("STACKTAP_BUILD", ROOT / "build")) / "bin"
SOURCES = ROOT / "tests" / "workloads" / "java"
CALLS = json.loads((SOURCES / "Chains.json").read_text())
CHAIN = re.compile(r";java.lang.Thread.run;.+;Chains.busy;Chains.round(;|$)")
TIMED = ["outer", "shapes", "maps", "recursion"]
COMPARED = ["outer", "inner", "shapes", "maps", "recursion"]
NAMELESS = re.compile(r"\[jit\]|\[unknown\]|.*\+0x[0-9a-f]+")

Stacks = dict[tuple[str, ...], int]
Process = subprocess.Popen[str]


def percent(stacks: Stacks, holds: Callable[[tuple[str, ...]], object]) -> float:
    return (
        100 * sum(count for stack, count in stacks.items() if holds(stack)) / sum(stacks.values())
    )


def record(trace: Path, options: argparse.Namespace, *target: object) -> None:
    output_of(PROGRAMS / "stacktap-agent", "-F", options.rate, "-o", trace, *target)


def stacks_of(trace: Path, *options: object) -> Stacks:
    text = output_of(PROGRAMS / "stacktap", "convert", trace, *options, "-f", "folded", "-o", "-")
    lines = (line.rsplit(" ", 1) for line in text.splitlines())
    return {tuple(stack.split(";")): int(count) for stack, count in lines}


def whole(trace: Path) -> float:
    facts = json.loads(output_of(PROGRAMS / "stacktap", "info", "--json", trace))
    return float(100 * facts["whole"] / facts["user_stacks"])


def build(home: Path, folder: Path) -> None:
    output_of(home / "bin/javac", "-encoding", "UTF-8", "-d", folder, *SOURCES.glob("*.java"))
    include = [f"-I{home}/include", f"-I{home}/include/linux"]
    library = ["-shared", "-fPIC", "-o", folder / "libnative.so"]
    output_of("gcc", "-O2", *include, *library, SOURCES / "native.c")


@contextlib.contextmanager
def warm(home: Path, folder: Path, flags: list[str], *arguments: str) -> Iterator[Process]:
    command = [home / "bin/java", *flags, "-cp", folder, "Chains", *arguments]
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout and "ready\n" in process.stdout
        yield process


def is_impossible(stack: tuple[str, ...]) -> bool:
    ours = [name for name in stack if name.startswith(("Chains", "Native."))]
    return any(b not in CALLS[a] for a, b in zip(ours, ours[1:]) if a in CALLS)


def known_chains(home: Path, folder: Path, options: argparse.Namespace) -> bool:
    trace = folder / "chains.stk"
    with warm(home, folder, options.flag) as process:
        record(trace, options, "-d", f"{options.seconds}s", "-p", process.pid)
    busy = stacks_of(trace, "--thread", "busy")
    known = percent(busy, lambda stack: CHAIN.search(";".join(stack)))
    impossible = sum(count for stack, count in busy.items() if is_impossible(stack))

    print(f"  {sum(busy.values()):,} busy samples: {whole(trace):.2f}% whole, ", end="")
    print(f"{known:.2f}% in the known chain, {impossible} impossible", flush=True)
    return whole(trace) >= 99 and known >= 97 and not impossible


def flight_stacks(home: Path, recording: Path) -> Stacks:
    events = ["--events", "jdk.ExecutionSample", "--stack-depth", 64]
    stacks: collections.Counter[tuple[str, ...]] = collections.Counter()
    for event in output_of(home / "bin/jfr", "print", *events, recording).split("\n}\n"):
        if 'sampledThread = "busy"' in event:
            stacks[tuple(re.findall(r"^ +(\S+)\(.*line:", event, re.MULTILINE))] += 1
    return stacks


def compare(title: str, *both: Stacks) -> float:
    difference = 0.0
    print(f"  shares {title:<24}stacktap     JFR ({sum(both[1].values()):,} samples)")
    for name in COMPARED:
        ours, theirs = (percent(one, lambda stack: f"Chains.{name}" in stack) for one in both)
        difference = max(difference, abs(ours - theirs))
        print(f"    {name:<29}{ours:7.1f}% {theirs:6.1f}%")
    print(f"    largest difference: {difference:.1f} points", flush=True)
    return difference


def beside_jfr(home: Path, folder: Path, options: argparse.Namespace) -> bool:
    """Both watch the same run. JFR samples only Java, so the workload calls nothing else."""
    trace, recording = folder / "shares.stk", folder / "shares.jfr"
    with warm(home, folder, options.flag, "java") as process:
        pid = process.pid
        output_of(home / "bin/jcmd", pid, "JFR.start", "name=peer", "settings=profile")
        record(trace, options, "-d", f"{2 * options.seconds}s", "-p", pid)
        output_of(home / "bin/jcmd", pid, "JFR.stop", "name=peer", f"filename={recording}")
    both = stacks_of(trace, "--thread", "busy"), flight_stacks(home, recording)
    rest = [{s: count for s, count in one.items() if "Chains.shapes" not in s} for one in both]

    compare("of all samples", *both)
    # Before JDK 25, JFR drops the samples in stubs and prologues, which is most of that method's.
    return compare("of those outside shapes", *rest) <= 3


def times_so_far(process: Process) -> list[int]:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    return list(json.loads(process.stdout.readline()))


def beside_clock(home: Path, folder: Path, options: argparse.Namespace) -> bool:
    """This tells who is right where JFR differs."""
    trace = folder / "timed.stk"
    with warm(home, folder, options.flag, "timed") as process:
        before = times_so_far(process)
        record(trace, options, "-d", f"{options.seconds}s", "-p", process.pid)
        times = [end - start for start, end in zip(before, times_so_far(process))]
    busy = stacks_of(trace, "--thread", "busy")
    shares = [percent(busy, lambda stack: f"Chains.{name}" in stack) for name in TIMED]
    difference = max(abs(ours - 100 * time / sum(times)) for ours, time in zip(shares, times))

    print(f"  largest difference from its own clock: {difference:.1f} points", flush=True)
    return difference <= 3


def javac(home: Path, folder: Path, options: argparse.Namespace) -> bool:
    """On the JDK's own XML libraries."""
    archives = [home / "lib/src.zip", home / "src.zip", options.sources]
    with zipfile.ZipFile(next(path for path in archives if path and path.exists())) as archive:
        parts = ("java.xml/", "com/sun/org/apache/x", "javax/xml/")
        names = [name for name in archive.namelist() if name.startswith(parts)]
        names = [name for name in names if name.endswith(".java") and "module-info" not in name]
        archive.extractall(folder / "src", names)
    (folder / "files").write_text("\n".join(str(folder / "src" / name) for name in names))
    (folder / "out").mkdir()
    module = folder / "src" / "java.xml"
    flags = ["--patch-module", f"java.xml={module}"] if module.exists() else []
    flags += ["-XDignore.symbol.file", "-nowarn", *(f"-J{flag}" for flag in options.flag)]
    trace = folder / "javac.stk"

    record(
        trace, options, "--", home / "bin/javac", *flags, "-d", folder / "out", f"@{folder}/files"
    )
    stacks = stacks_of(trace)
    # The launcher's first frames have no names where it is stripped, and are no part of Java.
    named = percent(stacks, lambda stack: not any(map(NAMELESS.fullmatch, stack[3:])))
    print(f"  javac on {len(names):,} files, {sum(stacks.values()):,} samples: ", end="")
    print(f"{whole(trace):.2f}% whole, {named:.2f}% with every frame named", flush=True)
    if options.keep:
        trace.replace(options.keep)
    return min(whole(options.keep or trace), named) >= 98


def main() -> int:
    trials = {"chains": known_chains, "jfr": beside_jfr, "clock": beside_clock, "javac": javac}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("javas", nargs="*", type=Path, default=[Path("/usr/bin/java")])
    parser.add_argument("--flag", action="append", default=[], help="as --flag=-XX:+UseZGC")
    parser.add_argument("--only", action="append", choices=trials)
    parser.add_argument("--sources", type=Path, help="a src.zip, for a JDK that has none")
    parser.add_argument("--keep", type=Path, help="where to put the trace of javac")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--rate", type=int, default=499)
    options = parser.parse_args()
    passed = True
    for java in options.javas:
        print(java, *options.flag)
        home = java.resolve().parents[1]
        with tempfile.TemporaryDirectory() as folder:
            build(home, Path(folder))
            for trial in options.only or trials:
                passed &= trials[trial](home, Path(folder), options)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
