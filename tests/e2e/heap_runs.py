"""Records programs that say what they have allocated, and sets the profile beside that."""

import contextlib
import os
import subprocess
import sysconfig
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import WORKLOADS, compile_workload, folded, run, running
from recording import recording, wait_until

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
ALLOCATORS = {
    "glibc": [],
    "musl": [],
    "jemalloc": ["env", "LD_PRELOAD=libjemalloc.so.2"],
    "tcmalloc": ["env", "LD_PRELOAD=libtcmalloc_minimal.so.4"],
}
LANGUAGES = ("C++", "Rust", "Python")


class Amounts(NamedTuple):
    allocated: int = 0
    objects: int = 0
    held: int = 0


def build_heap(folder, allocator):
    """The command that runs heap.c on that allocator. With no DWARF, no inlined helper shows."""
    compiler = "musl-gcc" if allocator == "musl" else "gcc"
    program = folder / f"heap-{compiler}"
    if not program.exists():
        compile_workload("heap.c", program, "-g0", "-lm", compiler=compiler)
    return [*ALLOCATORS[allocator], program]


def build_leak(folder, language):
    if language == "C++":
        return [compile_workload("heap_leak.cc", folder / "cxx", compiler="g++")]
    if language == "Rust":
        run("rustc", "-O", "-g", "-o", folder / "rust", WORKLOADS / "heap_leak.rs")
        return [folder / "rust"]
    flags = "-shared", "-fPIC", "-I", sysconfig.get_path("include")
    compile_workload("heap_extension.c", folder / "heap_extension.so", *flags)
    return ["env", f"PYTHONPATH={folder}", "/usr/bin/python3", WORKLOADS / "heap_leak.py"]


def has_breakpoints(pid):
    """Whether any code that it has mapped differs from its file."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            extent, rights, offset, _, inode, *path = line.split()
            if "x" in rights and inode != "0":
                start, end = (int(word, 16) for word in extent.split("-"))
                with open(path[0], "rb") as file:
                    code = os.pread(file.fileno(), end - start, int(offset, 16))
                if code != os.pread(memory.fileno(), len(code), start):
                    return True
    return False


def wait_for_probes(pid, seconds=0.15):
    wait_until(lambda: has_breakpoints(pid), "probes")
    time.sleep(seconds)


@contextlib.contextmanager
def started(*command):
    with running(*command, **PIPES) as target:
        assert target.stdout.readline() == "ready\n"
        yield target


def play(target):
    """Lets it run, and gives the truth by function."""
    target.stdin.write("\n")
    target.stdin.flush()
    return read_truth(target.stdout.readline())


def read_truth(line):
    words = iter(line.split())
    return {name: Amounts(*map(int, rest)) for name, *rest in zip(words, words, words, words)}


def record_heap(trace, *command):
    with started(*command) as target, recording(trace, "-F", 99, "--heap", "-p", target.pid):
        wait_for_probes(target.pid)
        return play(target)


def by_leaf(trace, metric, *options):
    amounts = Counter()
    for stack, amount in folded(trace, "--metric", metric, *options).items():
        amounts[stack[-1]] += amount
    return amounts


def found_in(trace, *options):
    metrics = ("alloc_space", "alloc_objects", "inuse_space")
    columns = [by_leaf(trace, metric, *options) for metric in metrics]
    return {name: Amounts(*(column[name] for column in columns)) for name in columns[0]}


def check_each_form(guest, *options):
    """What a guest's script has left. An emulated trap is slow, so it makes few calls."""
    truth = read_truth((guest / "heap.txt").read_text().splitlines()[1])
    found = by_leaf(guest / "heap.stk", "alloc_space", *options)

    assert len(truth) == 8
    for name, amounts in truth.items():
        assert found[name] == pytest.approx(amounts.allocated, rel=0.1), name
