"""Runs the cases of handlers.erl, and compares `task_wait` with what the node itself says."""

import contextlib
import re
import subprocess
from datetime import datetime
from pathlib import Path

from erlang import QUIET
from harness import WORKLOADS, folded, info, run, running

SLOW_CALL = "handlers:slow_backend_call/0"
HIBERNATES = ("erlang:hibernate/3", "0")
WAY = ("handlers:'-respawn/1-fun-0-'/3", "handlers:way/3")
RESTLESS = [
    (*WAY, "handlers:left_outer/1", "handlers:left_inner/1"),
    (*WAY, "handlers:right_outer/1", "handlers:right_inner/1"),
    ("handlers:respawn/1", "handlers:echo/2"),
]


class Node:
    def __init__(self, process):
        self.process, self.pid = process, process.pid

    def ask(self):
        print(file=self.process.stdin, flush=True)
        return self.listen()

    def listen(self):
        return self.process.stdout.readline().strip()


def build(erl, folder):
    run(Path(erl).with_name("erlc"), WORKLOADS / "handlers.erl", cwd=folder)


@contextlib.contextmanager
def node(erl, folder, *case, flags=(), through=()):
    command = [*through, erl, *QUIET, *flags, "-noshell", "-run", "handlers", "main", *case]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(*command, cwd=folder, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield Node(process)
        finally:
            Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)


def waits(trace, *options):
    """Nanoseconds by stack. The root is the process, or the label that `options` group by."""
    return folded(trace, "--metric", "task_wait", *options)


def waits_of_tasks(trace, *options):
    """{label: {stack without its root: nanoseconds}}"""
    tasks = {}
    for (root, *stack), time in waits(trace, "--group-by", "label:task", *options).items():
        tasks.setdefault(root.removeprefix("task="), {})[tuple(stack)] = time
    return tasks


def span_ns(trace):
    facts = info(trace)
    return [int(datetime.fromisoformat(facts[end]).timestamp() * 1e9) for end in ("start", "end")]


def slow_call_times(trace, answer):
    """{kind of handler: (nanoseconds in the trace, by the node's own clock)}"""
    start_ns, end_ns = span_ns(trace)
    words = answer.split(",")
    calls = list(zip(words[0::3], map(int, words[1::3]), map(int, words[2::3])))
    slow = {stack: time for stack, time in waits(trace).items() if SLOW_CALL in stack}
    return {
        kind: (
            sum(n for s, n in slow.items() if ("handlers:lasting/1" in s) == (kind == "lasting")),
            sum(max(min(b, end_ns) - max(a, start_ns), 0) for k, a, b in calls if k == kind),
        )
        for kind in {kind for kind, _, _ in calls}
    }


def impossible_stacks(stacks):
    """Of the case `restless`. A process can be preempted on its way to any of its waits."""
    return [
        stack
        for stack in stacks
        if stack[-1].startswith("handlers:")
        and stack[0] != "[truncated]"
        and stack not in [whole[: len(stack)] for whole in RESTLESS]
    ]


def differing_stacks(trace, answer):
    """Each process's commonest stack is compared with its own word, in functions and lines."""
    ours = {
        label.split()[0]: [shape(frame) for frame in max(stacks, key=stacks.get)]
        for label, stacks in waits_of_tasks(trace, "--lines").items()
    }
    pairs = {
        pid: (ours.get(pid), [tuple(frame.rsplit(" ", 1)) for frame in reversed(frames)])
        for pid, *frames in (process.split(";") for process in answer.split("\t"))
    }
    # The node shows no frame for one that hibernates.
    differing = {pid: (a, b) for pid, (a, b) in pairs.items() if a != (b or [HIBERNATES])}
    return differing, len(pairs)


def shape(frame):
    return re.fullmatch(r"(.*?)(?: \(\S+?(?::(\d+))?\))?", frame).groups("0")
