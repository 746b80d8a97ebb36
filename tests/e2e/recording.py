"""Records real processes with the agent, and judges the stacks."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

from harness import AGENT, BUILD, agent, folded, running, share

# Where a whole stack begins, by the names in Debian's debug files and in symbol tables.
ROOTS = {"_start", "_dl_start_user", "clone", "clone3", "__clone", "__clone3", "__GI___clone3"}
PERF_RECORD = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 999]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)


def stolen_seconds():
    """While a hypervisor withholds a CPU, sampling and CPU time each go wrong in their own way."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def is_sanitized():
    return "STACKTAP_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()


def agent_arguments(trace, arguments):
    """The sanitizers about double the agent's CPU time, so it gets three default budgets."""
    budget = ["--budget", 30] if is_sanitized() else []
    return ["-F", 999, "-o", trace, *budget, *arguments]


def record(trace, *arguments, **options):
    agent(*agent_arguments(trace, arguments), **options)
    return trace


@contextlib.contextmanager
def recording(trace, *arguments, through=()):
    """An agent that is sampling when the block begins, and has finished well after it."""
    with running(
        *through, AGENT, *agent_arguments(trace, arguments), stderr=subprocess.PIPE
    ) as process:
        wait_until(
            lambda: process.poll() is not None or (trace.exists() and trace.stat().st_size),
            "the agent",
        )
        yield process
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0, process.stderr.read()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def user_stacks(trace, *options):
    """The folded profile without the kernel's frames and without marks. Roots are processes."""
    stacks = {}
    for stack, count in folded(trace, "--annotate", *options).items():
        names = tuple(
            re.sub(r"_\[[ij]\]$", "", name) for name in stack if not name.endswith("_[k]")
        )
        if len(names) > 1:
            stacks[names] = stacks.get(names, 0) + count
    return stacks


def rooted_share(stacks, roots=ROOTS):
    return share(stacks, lambda stack: stack[1] in roots)


def has_chain(stack, *chain):
    """Whether these functions are in the stack, in this order."""
    names = iter(stack)
    return all(function in names for function in chain)


def chain_share(stacks, *chain):
    return share(stacks, lambda stack: has_chain(stack, *chain))
