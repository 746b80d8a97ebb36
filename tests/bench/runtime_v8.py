#!/usr/bin/python3
"""How whole, how well named and how near to `node --cpu-prof` Node's stacks are. Run it as root.

For each node, with no flag: the agent attaches to a warm workload of known chains, and runs tsc on
this project. Since runs differ, shares are compared in other runs that both watch. The peer samples
by the wall clock, so the agent's side is `wall` too. It fails if a figure misses its bound.

Where the peer cannot see inlined functions, the run that it watches has that inlining turned off.
"""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import output_of, running

Stack = tuple[str, ...]
Stacks = collections.Counter[Stack]

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("STACKTAP_BUILD", ROOT / "build")) / "bin"
WORKLOAD = ROOT / "tests" / "workloads" / "node_chains.js"
TSC = [ROOT / "node_modules" / "typescript" / "bin" / "tsc", "-p", ROOT]
CHAINS = {
    "inlined": ("main", "round", "outer", "middle", "inner"),
    "method": ("main", "round", "throughMethod", "área", "inner"),
    "callback": ("main", "round", "throughCallback", "compare", "inner"),
    "generator": ("main", "round", "throughGenerator", "generate", "inner"),
    "built-in": ("main", "round", "throughBuiltIn"),
    "garbage": ("main", "round", "makeGarbage"),
    "await": ("afterAwait", "inner"),
}
CALLS = {call for chain in CHAINS.values() for call in zip(chain, chain[1:])}
CALLS |= {("main", "afterAwait")}
OWN = {name for call in CALLS for name in call}
UNNAMED = {"[jit]", "[unknown]", "Builtins_InterpreterEntryTrampoline"}
# tsc has small functions with these names, and the agent also shows the built-in ones.
NAMESAKES = {"get", "set", "has"}
PEER_RATE = 999
MOST_POINTS = 3
TSC_RUNS = 3  # in one, chance alone moves the worst of its functions by 3 points


def percent(stacks: Stacks, holds: Callable[[Stack], object]) -> float:
    return 100 * sum(count for stack, count in stacks.items() if holds(stack)) / stacks.total()


def only(stacks: Stacks, holds: Callable[[Stack], object]) -> Stacks:
    return collections.Counter({stack: count for stack, count in stacks.items() if holds(stack)})


def read_trace(trace: Path, *options: object) -> Stacks:
    """Without the kernel's frames, and without the files that tell namesakes apart."""
    command = [PROGRAMS / "stacktap", "convert", trace, "--annotate", "-f", "folded", "-o", "-"]
    stacks: Stacks = collections.Counter()
    for line in output_of(*command, *options).splitlines():
        text, count = line.rsplit(" ", 1)
        names = (name for name in text.split(";") if not name.endswith("_[k]"))
        stacks[tuple(re.sub(r"( \[.*\])?_\[[ij]\]$", "", name) for name in names)] += int(count)
    return stacks


def read_peer(path: Path, script: str) -> Stacks:
    """With the named functions of that script alone."""
    profile = json.loads(path.read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    stacks: dict[int, Stack] = {profile["nodes"][0]["id"]: ()}
    pending = list(stacks)
    while pending:
        parent = pending.pop()
        for child in nodes[parent].get("children", []):
            frame = nodes[child]["callFrame"]
            is_kept = frame["functionName"] and frame["url"].endswith(script)
            stacks[child] = stacks[parent] + ((frame["functionName"],) if is_kept else ())
            pending.append(child)
    times: Stacks = collections.Counter()
    # Its samples come unevenly. As in Chrome's viewer, each lasts until the next.
    for node, time in zip(profile["samples"], profile["timeDeltas"][1:]):
        times[stacks[node]] += time
    return times


def peer_flags(folder: Path) -> list[object]:
    return ["--cpu-prof", f"--cpu-prof-dir={folder}", "--cpu-prof-name=peer.json"]


def flags_for_peer(node: str, at_leaves: bool) -> list[str]:
    """Up to Node 24 it misses what is inlined at a leaf, and in 24 all that Maglev inlines."""
    version = int(output_of(node, "--version")[1:].split(".")[0])
    flags = ["--no-maglev-inlining"] if version == 24 else []
    return [*flags, "--no-turbo-inlining"] if version <= 24 and at_leaves else flags


def run_agent(trace: Path, *arguments: object) -> None:
    output_of(PROGRAMS / "stacktap-agent", "--overwrite", "-o", trace, *arguments)


def beside_peer(folder: Path, node: str, *arguments: object) -> Stacks:
    """Leaves the peer's profile in the folder, and gives those of our stacks that it can have."""
    trace = folder / "both.stk"
    # The default budget is for a tenth of this rate.
    options = "-F", PEER_RATE, "--budget", 100, "--off-cpu"
    run_agent(trace, *options, "--", node, *peer_flags(folder), *arguments)
    # It shows the collector with no callers, and has stopped when it writes its profile.
    return only(read_trace(trace, "--metric", "wall"), {"[gc]", "disableCPUProfiler"}.isdisjoint)


def own_part(stack: Stack) -> Stack:
    return tuple(name for name in stack if name in OWN)


def is_in(chain: Stack) -> Callable[[Stack], bool]:
    return lambda stack: own_part(stack)[-len(chain) :] == chain


def is_possible(stack: Stack) -> bool:
    own = own_part(stack)
    return set(zip(own, own[1:])) <= CALLS and own[:1] in ((), ("main",), ("afterAwait",))


def report(label: str, figure: float, least: float = 0, most: float = 100) -> bool:
    holds = least <= figure <= most
    print(f"  {label:58} {figure:6.2f}{'' if holds else '  FAILS'}", flush=True)
    return holds


def judge_chains(node: str, folder: Path, seconds: int) -> bool:
    trace = folder / "chains.stk"
    with running(node, WORKLOAD, 100 * seconds, stdout=subprocess.PIPE) as target:
        assert target.stdout and target.stdout.readline()
        run_agent(trace, "-F", PEER_RATE, "-d", f"{seconds}s", "-p", target.pid)
    everything, busy = read_trace(trace), read_trace(trace, "--thread", target.pid)
    flags = flags_for_peer(node, at_leaves=True)
    ours = only(beside_peer(folder, node, *flags, WORKLOAD, seconds), own_part)
    theirs = only(read_peer(folder / "peer.json", WORKLOAD.name), own_part)
    shares = {name: [percent(s, is_in(c)) for s in (ours, theirs)] for name, c in CHAINS.items()}

    for name, (our_share, their_share) in shares.items():
        print(f"    {name:20} {our_share:5.1f}%, by the peer {their_share:5.1f}%")
    known = percent(busy, lambda stack: any(is_in(chain)(stack) for chain in CHAINS.values()))
    difference = max(abs(a - b) for a, b in shares.values())
    results = [
        report("chains: % whole", percent(everything, lambda s: "[truncated]" not in s), least=99),
        report("chains: % of the busy thread in a known chain", known, least=97),
        report("chains: % impossible", percent(everything, lambda s: not is_possible(s)), most=0),
        report("chains: largest difference from the peer", difference, most=MOST_POINTS),
    ]
    return all(results)


def totals(stacks: Stacks) -> dict[str, float]:
    """Each function's share with its callees'."""
    shares: dict[str, float] = collections.defaultdict(float)
    total = stacks.total()
    for stack, count in stacks.items():
        for name in set(stack) - NAMESAKES:
            shares[name] += 100 * count / total
    return shares


def judge_tsc(node: str, folder: Path) -> bool:
    trace = folder / "tsc.stk"
    run_agent(trace, "--", node, *TSC)
    alone = read_trace(trace)
    flags = flags_for_peer(node, at_leaves=False)
    ours: Stacks = collections.Counter()
    theirs: Stacks = collections.Counter()
    for _ in range(TSC_RUNS):
        ours += beside_peer(folder, node, *flags, *TSC)
        theirs += read_peer(folder / "peer.json", "tsc.js")
    ours, theirs = (only(s, lambda stack: "executeCommandLine" in stack) for s in (ours, theirs))
    our_totals, their_totals = totals(ours), totals(theirs)
    difference, worst = max((abs(our_totals[name] - n), name) for name, n in their_totals.items())
    results = [
        report("tsc: % whole", percent(alone, lambda stack: "[truncated]" not in stack), least=98),
        report("tsc: % named", percent(alone, UNNAMED.isdisjoint), least=98),
        report(f"tsc: largest difference from the peer ({worst})", difference, most=MOST_POINTS),
    ]
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", nargs="*", default=["/usr/bin/node"])
    parser.add_argument("--seconds", type=int, default=6)
    options = parser.parse_args()
    passed = True
    for node in options.nodes:
        print(node, output_of(node, "--version").strip())
        with tempfile.TemporaryDirectory() as folder:
            passed &= judge_chains(node, Path(folder), options.seconds)
            passed &= judge_tsc(node, Path(folder))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
