#!/usr/bin/python3
"""Stalls beside the truth: those that are planted, and those that a latency probe sees in redis.

Run it as root, at the default rate. Each target is recorded twice at once, with waits and without.
"""

import argparse
import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from measuring import output_of, running

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
WAYS: dict[str, list[str]] = {"with waits": ["--off-cpu"], "without": []}
LOADS = {"one client": ["-c", 1], "50 clients": ["-c", 50], "pipelined": ["-c", 50, "-P", 16]}
PROBE_PAUSE_SECONDS = 0.01

Span = tuple[float, float]


@contextlib.contextmanager
def recorded(programs: Path, folder: Path, pid: int) -> Iterator[dict[str, list[Any]]]:
    """What it gives has each way's stalls once the block has ended."""
    traces = {way: folder / f"{way}.stk" for way in WAYS}
    stalls: dict[str, list[Any]] = {}
    with contextlib.ExitStack() as agents:
        for way, trace in traces.items():
            trace.unlink(missing_ok=True)
            agent = [programs / "stacktap-agent", *WAYS[way], "-p", pid, "-o", trace]
            agents.enter_context(running(*agent))
        while not all(trace.exists() and trace.stat().st_size for trace in traces.values()):
            time.sleep(0.01)
        yield stalls
    for way, trace in traces.items():
        stalls[way] = json.loads(output_of(programs / "stacktap", "stalls", "--json", trace))


def span_of(stall: Any) -> Span:
    start = datetime.fromisoformat(stall["start"]).timestamp()
    return start, start + stall["duration_ns"] / 1e9


def overlap(a: Span, b: Span) -> float:
    return min(a[1], b[1]) - max(a[0], b[0])


def planted(programs: Path, folder: Path, rounds: int) -> None:
    program = folder / "stalling"
    output_of("gcc", "-O2", "-g", "-D_GNU_SOURCE", "-o", program, WORKLOADS / "stalling.c")
    errors: dict[str, list[Span]] = {way: [] for way in WAYS}
    listed, pipes = dict.fromkeys(WAYS, 0), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    for _ in range(rounds):
        with running("sh", "-c", 'read -r _; exec "$0"', program, **pipes) as target:
            with recorded(programs, folder, target.pid) as stalls:
                lines = target.communicate("\n")[0].splitlines()
        for way, found in stalls.items():
            listed[way] += len(found)
            for _, start, end in map(str.split, lines):
                true = float(start), float(end)
                for span in (span for span in map(span_of, found) if overlap(span, true) > 0):
                    errors[way].append((span[0] - true[0], span[1] - span[0] - true[1] + true[0]))
    print(f"\n{rounds} rounds of a stall on the CPU and two in waits")
    for way, pairs in errors.items():
        starts, lengths = (sorted(1e3 * abs(error) for error in side) for side in zip(*pairs))
        print(
            f"  {way:<12}{listed[way]} listed, {len(pairs)} of them planted; off by "
            f"{starts[len(starts) // 2]:.1f} ms (at most {starts[-1]:.1f}) in the start, and by "
            f"{lengths[len(lengths) // 2]:.1f} ms (at most {lengths[-1]:.1f}) in the length"
        )


def probe(port: int, seconds: float) -> list[Span]:
    """When each PING was sent and answered."""
    spans, end = [], time.time() + seconds
    with socket.create_connection(("127.0.0.1", port)) as connection:
        while (start := time.time()) < end:
            connection.sendall(b"PING\r\n")
            connection.recv(64)
            spans.append((start, time.time()))
            time.sleep(PROBE_PAUSE_SECONDS)
    return spans


def redis(programs: Path, folder: Path, load: str, seconds: float) -> None:
    """A stall is confirmed if one PING was under way for half of it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with running("redis-server", "--bind", "127.0.0.1", "--port", port, cwd=folder) as server:
        time.sleep(1)
        clients = "redis-benchmark", "-p", port, "-l", "-t", "set,get", "-r", 100000, *LOADS[load]
        with running(*clients), recorded(programs, folder, server.pid) as stalls:
            pings = probe(port, seconds)
    slow = [ping for ping in pings if ping[1] - ping[0] > 0.02]
    slowest = max(end - start for start, end in pings)
    print(
        f"\nredis for {seconds:g} s, {load}: {len(pings)} PINGs, the slowest {slowest * 1e3:.0f} ms"
    )
    for way, found in stalls.items():
        unconfirmed = [
            stall
            for stall in found
            if all(overlap(span_of(stall), ping) < stall["duration_ns"] / 2e9 for ping in slow)
        ]
        print(f"  {way:<12}{len(found)} stalls, {len(unconfirmed)} of them not confirmed")
        for stall in unconfirmed:
            print("   ", json.dumps(stall))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=os.environ.get("STACKTAP_BUILD", "build"))
    parser.add_argument("--rounds", type=int, default=20, help="of planted stalls")
    parser.add_argument("--seconds", type=float, default=600, help="of redis, for each load")
    parser.add_argument("--load", action="append", choices=LOADS)
    options = parser.parse_args()
    programs = options.build.resolve() / "bin"
    with tempfile.TemporaryDirectory() as folder:
        if options.rounds:
            planted(programs, Path(folder), options.rounds)
        for load in (options.load or LOADS) if options.seconds else ():
            redis(programs, Path(folder), load, options.seconds)


if __name__ == "__main__":
    main()
