#!/usr/bin/python3
"""One collector, and a fleet of replayed agents over TLS. Run it as root.

The agents replay a fresh recording of Python at work. It fails if a sample is missing from the
stored files, or if the collector's memory passes the limit.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MEMORY_LIMIT = 256 * 10**6
RECORDED_SECONDS = 10
WORKLOAD = f"""
import ast, inspect, time, typing
source, end = inspect.getsource(typing), time.monotonic() + {RECORDED_SECONDS}
while time.monotonic() < end:
    compile(ast.unparse(ast.parse(source)), "typing", "exec")
"""


def output_of(*command: object) -> bytes:
    return subprocess.check_output([str(word) for word in command])


def peak_memory(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(options: argparse.Namespace, folder: Path) -> bool:
    stacktap, agent = (options.build / "bin" / name for name in ("stacktap", "stacktap-agent"))
    key, trace, store = folder / "key", folder / "python.stk", folder / "store"
    output_of(stacktap, "keygen", "-o", key)
    output_of(agent, "-F", options.rate, "-o", trace, "--", sys.executable, "-c", WORKLOAD)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"

    collect = [stacktap, "collect", "--listen", address, "--key-file", key, "-o", store]
    with subprocess.Popen(["prlimit", f"--nofile={options.agents + 24}", *collect]) as collector:
        try:
            while not store.exists() and collector.poll() is None:
                time.sleep(0.01)
            start = time.monotonic()
            replay = options.build / "tests" / "replay_agents", trace, address, key
            sent = json.loads(output_of(*replay, options.agents, options.rate, options.seconds))
            seconds = time.monotonic() - start
            memory, cpu = peak_memory(collector.pid), cpu_seconds(collector.pid)
        finally:
            collector.terminate()

    joined = folder / "all.stk"
    joined.write_bytes(b"".join(path.read_bytes() for path in store.glob("*/*.stk")))
    stored = json.loads(output_of(stacktap, "info", "--json", joined))
    print(f"agents          {options.agents:,} in {len(list(store.iterdir())):,} folders")
    print(f"samples sent    {sent['samples']:,} ({sent['bytes'] / 1e6:.0f} MB) in {seconds:.1f} s")
    print(f"samples stored  {stored['samples']:,}")
    print(f"peak memory     {memory / 1e6:.1f} MB, {memory / MEMORY_LIMIT:.0%} of the limit")
    print(f"CPU             {cpu:.1f} s, {cpu / seconds:.0%} of a core")
    return bool(stored["samples"] == sent["samples"]) and memory <= MEMORY_LIMIT


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=os.environ.get("STACKTAP_BUILD", "build"))
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--rate", type=int, default=1000, help="samples a second of each agent")
    parser.add_argument("--seconds", type=int, default=60)
    with tempfile.TemporaryDirectory() as folder:
        return 0 if measure(parser.parse_args(), Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
