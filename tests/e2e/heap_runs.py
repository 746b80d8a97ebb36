"""Records programs that say what they have allocated, and sets the profile beside that."""

import os
import subprocess
import time
from collections import Counter
from typing import NamedTuple

from harness import compile_workload, folded, run, running
from recording import recording

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
ALLOCATORS = {
    "glibc": None,
    "musl": None,
    "jemalloc": "libjemalloc.so.2",
    "tcmalloc": "libtcmalloc_minimal.so.4",
}


class Amounts(NamedTuple):
    allocated: int
    objects: int
    held: int


def build_heap(folder, allocator):
    """The command that runs tests/workloads/heap.c on that allocator."""
    compiler = "musl-gcc" if allocator == "musl" else "gcc"
    program = folder / f"heap-{compiler}"
    if not program.exists():
        compile_workload("heap.c", program, "-g0", "-lm", compiler=compiler)
    library = ALLOCATORS[allocator]
    return ["env", f"LD_PRELOAD={library}", program] if library else [program]


def play(target):
    """Lets it run, and gives the truth by function."""
    target.stdin.write("\n")
    target.stdin.flush()
    words = iter(target.stdout.readline().split())
    return {name: Amounts(*map(int, rest)) for name, *rest in zip(words, words, words, words)}


def by_leaf(trace, metric, *options):
    amounts = Counter()
    for stack, amount in folded(trace, "--metric", metric, *options).items():
        amounts[stack[-1]] += amount
    return amounts


def found_in(trace, *options):
    metrics = ("alloc_space", "alloc_objects", "inuse_space")
    columns = [by_leaf(trace, metric, *options) for metric in metrics]
    return {name: Amounts(*(column[name] for column in columns)) for name in columns[0]}
