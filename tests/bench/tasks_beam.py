#!/usr/bin/python3
"""How right `task_wait` is for Erlang, and what it costs, by the size of the node. Run it as root.

Two handlers call a slow server, and time that themselves. One lasts, and one is started for each
request. The crowd around them is idle. A million processes need 3 GB.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import output_of

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from erlang_tasks import build, node, slow_call_times, span_ns, waits  # noqa: E402
from harness import AGENT, STACKTAP  # noqa: E402


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def record(trace: Path, pid: int, seconds: int) -> str:
    """Gives the agent's cost, from when it is sampling."""
    trace.unlink(missing_ok=True)
    with subprocess.Popen([str(AGENT), "-p", str(pid), "--off-cpu", "-o", trace]) as agent:
        while agent.poll() is None and not (trace.exists() and trace.stat().st_size):
            time.sleep(0.01)
        before = cpu_seconds(agent.pid)
        time.sleep(seconds)
        share = (cpu_seconds(agent.pid) - before) / seconds
        status = Path(f"/proc/{agent.pid}/status").read_text().split()
        agent.terminate()
    return f"{share:.1%} of a CPU, {int(status[status.index('RssAnon:') + 1]) / 1024:.0f} MiB"


def measure(erl: str, folder: Path, crowd: int, seconds: int) -> None:
    trace = folder / "a.stk"
    with node(erl, folder, "service", crowd, 1, 1, flags=["+P", "2000000"]) as service:
        cost = record(trace, service.pid, seconds)
        time.sleep(0.3)
        times = slow_call_times(trace, service.ask())
        began = time.monotonic()
        output_of(STACKTAP, "stacks", "-p", service.pid)
        listing = time.monotonic() - began
    start_ns, end_ns = span_ns(trace)
    idle = sum(n for stack, n in waits(trace).items() if stack[1:] == ("handlers:idle/0",))
    labels = json.loads(output_of(STACKTAP, "info", "--json", trace))["labels"]
    slow = [f"{kind} {seen / true:.1%}" for kind, (seen, true) in sorted(times.items())]

    print(f"{crowd} idle processes")
    print(f"  of the true time: {', '.join(slow)}, idle {idle / crowd / (end_ns - start_ns):.1%}")
    print(f"  agent: {cost}; trace: {trace.stat().st_size // 1024} KiB, {len(labels)} labels")
    print(f"  stacktap stacks: {listing:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--erl", default="/usr/bin/erl")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("crowds", nargs="*", type=int, default=[100, 100_000, 1_000_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        build(options.erl, Path(folder))
        for crowd in options.crowds:
            measure(options.erl, Path(folder), crowd, options.seconds)


if __name__ == "__main__":
    main()
