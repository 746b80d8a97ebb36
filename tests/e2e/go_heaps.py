"""Drives tests/workloads/go_heap.go, and compares its heap's profiles."""

import collections
import contextlib
import re
import subprocess

from harness import folded, running, share

MEGABYTE = 1 << 20


@contextlib.contextmanager
def obeying(*command, **options):
    """Gives the process, whose tell() gives the bytes that it has leaked after those commands."""

    def tell(*commands):
        for line in commands:
            print(line, file=target.stdin, flush=True)
            held = target.stdout.readline()
        return int(held)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(*command, **pipes, **options) as target:
        target.tell = tell
        tell("ready")
        yield target


def amount(trace, metric, function, *options):
    stacks = folded(trace, "--metric", metric, *options)
    return sum(value for stack, value in stacks.items() if f"main.{function}" in stack)


def share_in_use(trace, *functions):
    names = {f"main.{function}" for function in functions}
    return share(folded(trace, "--metric", "inuse_space"), lambda stack: names & set(stack))


def in_use_by_lines(profile):
    """Of what main.shapes and main.recurse hold. Go's own has no roots and no type arguments."""
    stacks = collections.Counter()
    for stack, value in folded(profile, "--metric", "inuse_space", "--lines").items():
        frames = tuple(re.sub(r"\[.*\]", "[...]", f) for f in stack if ".go:" in f)
        if any(frame.startswith(("main.shapes", "main.recurse")) for frame in frames):
            stacks[frames] += value
    return stacks


def judge_against_own(trace, own_profile):
    ours, theirs = in_use_by_lines(trace), in_use_by_lines(own_profile)
    leaves = {stack[-1].split()[0] for stack in ours}

    assert {"main.innermost", "main.generic[...]"} <= leaves
    assert set(ours) == set(theirs)
    for stack, value in theirs.items():
        assert abs(ours[stack] - value) <= value / 10_000 + 2, stack
