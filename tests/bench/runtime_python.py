#!/usr/bin/python3
"""CPython by stacktap and by a peer, and programs that we did not write. Run it as root.

The agent attaches after a warm-up, and the trace is converted when the process is gone. The peer
watches a run of its own. It is py-spy; where that cannot read a version, the interpreter's
profiling.sampling; and where there is none, the CPU time that the workload measures out.
Shares are of the samples in known chains, since py-spy also counts threads that wait for a CPU.
It fails under 99% whole stacks (98% for the real programs), 97% known chains or 98% named, for a
frame that the workload cannot have, or if a chain's share differs by more than 3 points.
"""

import argparse
import collections
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measuring import output_of, running, words

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("STACKTAP_BUILD", ROOT / "build")) / "bin"
WORKLOAD = ROOT / "tests" / "workloads" / "python_chains.py"
# Without a method's class, which py-spy and old versions leave out. Each has its due share.
CHAINS = {
    ("<module>", "main", "__init__", "método", "burn"): 30,
    ("<module>", "main", "through_generator", "生成器", "burn"): 20,
    ("<module>", "main", "outer_coroutine", "inner_coroutine", "burn"): 20,
    ("<module>", "main", "through_c", "𠮷_compare", "burn"): 10,
    ("run", "in_thread", "burn"): 10,
    ("run", "in_thread", "without_the_lock"): 10,
}
CALLS = {call for chain in CHAINS for call in zip(chain, chain[1:])} - {("run", "in_thread")}
CALLS |= {("burn", "<listcomp>")}
MAX_DIFFERENCE = 3
WARM_UP_SECONDS = 1

Stacks = collections.Counter[tuple[str, ...]]


def watch(command: list[object], profiler: Callable[[int], list[object]], **options: Path) -> bool:
    environment = {**os.environ, **{name: str(value) for name, value in options.items()}}
    with running(*command, stdin=subprocess.DEVNULL, env=environment) as target:
        time.sleep(WARM_UP_SECONDS)
        return not subprocess.run(
            words(tuple(profiler(target.pid))), capture_output=True
        ).returncode


def read_folded(text: str) -> Stacks:
    stacks: Stacks = collections.Counter()
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(count)
    return stacks


def record(command: list[object], options: argparse.Namespace, trace: Path) -> tuple[float, Stacks]:
    """Gives the share of whole stacks, and the stacks with each frame's file and line."""
    agent: list[object] = [PROGRAMS / "stacktap-agent", "-F", options.rate, "-o", trace]
    agent += ["--overwrite", "-d", f"{options.seconds}s", "-p"]
    assert watch(command, lambda pid: [*agent, pid], PYTHONPATH=trace.parent)
    facts = json.loads(output_of(PROGRAMS / "stacktap", "info", "--json", trace))
    folded = output_of(
        PROGRAMS / "stacktap", "convert", trace, "--lines", "-f", "folded", "-o", "-"
    )
    return 100 * facts["whole"] / facts["user_stacks"], read_folded(folded)


def plain_name(frame: str) -> str:
    """From `Class.name (file:line)`, or from `file:Class.name:line`."""
    name = frame.split(" ")[0]
    return (name.split(":")[1] if name.count(":") == 2 else name).split(".")[-1]


def percent(stacks: Stacks, condition: Callable[[tuple[str, ...]], object]) -> float:
    return 100 * sum(count for stack, count in stacks.items() if condition(stack)) / stacks.total()


def shares(stacks: Stacks) -> list[float]:
    def has(stack: tuple[str, ...], chain: tuple[str, ...]) -> bool:
        names = map(plain_name, stack)
        return all(function in names for function in chain)

    return [percent(stacks, lambda stack: has(stack, chain)) for chain in CHAINS]


def is_impossible(stack: tuple[str, ...]) -> bool:
    own = [plain_name(frame) for frame in stack if f"({WORKLOAD.name}:" in frame]
    return not CALLS.issuperset(zip(own, own[1:]))


def peer_shares(python: str, options: argparse.Namespace, out: Path) -> tuple[str, list[float]]:
    common = ["-r", options.rate, "-d", options.seconds, "-o", out]
    own = [python, "-m", "profiling.sampling", "attach", "-a", "--mode", "cpu", "--collapsed"]
    peers = {
        "py-spy": [options.py_spy, "record", "-f", "raw", *common, "-p"],
        "profiling.sampling": [*own, *common],
    }
    for name, command in peers.items():
        out.write_text("")
        if watch([python, WORKLOAD, "inf"], lambda pid: [*command, pid]) and out.read_text():
            return name, shares(read_folded(out.read_text()))
    return "its own CPU clock", [*CHAINS.values()]


def check_workload(python: str, options: argparse.Namespace, folder: Path) -> bool:
    whole, stacks = record([python, WORKLOAD, "inf"], options, folder / "a.stk")
    found, (peer, expected) = shares(stacks), peer_shares(python, options, folder / "peer")
    known = sum(found)
    found, expected = ([100 * part / sum(side) for part in side] for side in (found, expected))
    difference = max(abs(ours - theirs) for ours, theirs in zip(found, expected))
    impossible = sum(count for stack, count in stacks.items() if is_impossible(stack))
    print(
        f"  workload: {stacks.total()} samples, {whole:.1f}% whole, {known:.1f}% in a known",
        f"chain, {impossible} impossible; at most {difference:.1f} points from {peer}",
    )
    for chain, ours, theirs in zip(CHAINS, found, expected):
        print(f"    {' '.join(chain[-2:]):30} {ours:5.1f}% {theirs:5.1f}%, of {CHAINS[chain]}% due")
    return whole >= 99 and known >= 97 and not impossible and difference <= MAX_DIFFERENCE


def check_real_programs(python: str, options: argparse.Namespace, folder: Path) -> bool:
    """Debian's, which are pure Python. They work on the sources of its standard library."""
    sources = sorted(Path(os.__file__).parent.rglob("*.py"))
    (folder / "all.py").write_bytes(b"".join(path.read_bytes() for path in sources))
    programs: dict[str, list[object]] = {
        "pycodestyle": [*sources],
        "pygments": ["-f", "html", "-O", "inencoding=latin1", folder / "all.py"],
    }
    passed = True
    for name, arguments in programs.items():
        spec = importlib.util.find_spec(name)
        assert spec and spec.origin, f"install python3-{name}"
        source = Path(spec.origin.removesuffix("/__init__.py"))
        (folder / source.name).symlink_to(source)
        whole, stacks = record([python, "-B", "-m", name, *arguments], options, folder / "a.stk")
        named = percent(stacks, lambda s: "[unknown]" not in s and re.search(r"\.py:", ";".join(s)))
        print(f"  {name}: {stacks.total()} samples, {whole:.1f}% whole, {named:.1f}% named")
        passed &= min(whole, named) >= 98
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=["/usr/bin/python3"])
    parser.add_argument("--py-spy", default="py-spy")
    parser.add_argument("--seconds", type=int, default=15)
    parser.add_argument("--rate", type=int, default=499)
    options = parser.parse_args()
    passed = True
    for python in options.pythons:
        print(python, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            passed &= check_workload(python, options, Path(folder))
            passed &= check_real_programs(python, options, Path(folder))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
