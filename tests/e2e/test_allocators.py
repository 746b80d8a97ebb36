"""Real allocators, seen from outside: which functions are theirs, and which objects are free."""

import contextlib
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import TOOLS, compile_workload, run, running

pytestmark = pytest.mark.thorough
JEMALLOC, TCMALLOC = "libjemalloc.so.2", "libtcmalloc_minimal.so.4"
# The allocator's name, and the compiler, its flags and a library to preload.
BUILDS = {
    "glibc": ("glibc", "gcc", [], ""),
    "static glibc": ("glibc", "gcc", ["-static"], ""),
    "musl": ("musl", "musl-gcc", [], ""),
    "static musl": ("musl", "musl-gcc", ["-static"], ""),
    "jemalloc": ("jemalloc", "gcc", [], JEMALLOC),
    "static jemalloc": ("jemalloc", "gcc", ["-l:libjemalloc_pic.a", "-lm"], ""),
    "tcmalloc": ("tcmalloc", "gcc", [], TCMALLOC),
}
BASIC = {"malloc", "realloc", "free"}


class Found(NamedTuple):
    name: str
    functions: set[str]  # with all their aliases
    own_code: set[str]


def names_at(path, addresses):
    listing = "".join(run("nm", *flags, path, status=None).stdout for flags in ([], ["-D"]))
    rows = [line.split() for line in listing.splitlines()]
    return {row[2].split("@")[0] for row in rows if len(row) == 3 and int(row[0], 16) in addresses}


def allocators_of(process):
    found = []
    for line in run(TOOLS / "look_at_heap", process.pid).stdout.splitlines():
        name, path, words, own_code = line.split("\t")
        addresses = [int(word, 16) for word in words.split()]
        assert len(set(addresses)) == len(addresses)
        found.append(Found(name, names_at(path, set(addresses)), set(own_code.split())))
    return found


@contextlib.contextmanager
def ready(*command, preload=""):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(*command, env={**os.environ, "LD_PRELOAD": preload}, **pipes) as process:
        assert process.stdout.readline()
        yield process


def compile_truth(output, *flags, compiler="gcc"):
    flags = ("-fno-builtin", "-pthread", *flags)
    return compile_workload("heap_truth.c", output, *flags, compiler=compiler)


class Build(NamedTuple):
    allocator: str
    program: Path
    preload: str


@pytest.fixture(scope="module", params=BUILDS)
def build(request, tmp_path_factory):
    allocator, compiler, flags, preload = BUILDS[request.param]
    program = tmp_path_factory.mktemp("allocators") / "heap_truth"
    return Build(allocator, compile_truth(program, *flags, compiler=compiler), preload)


def answers(build, folder, *mode):
    """Counts each (truth, answer). A freed address that is handed out again is left out."""
    truth = folder / "truth"
    with ready(build.program, truth, *mode, preload=build.preload) as process:
        said = run(TOOLS / "look_at_heap", process.pid, truth).stdout.split()
    rows = [line.split() for line in truth.read_text().splitlines()]
    used = {address for address, _, state in rows if state == "used"}
    return Counter(
        (state, answer)
        for (address, _, state), answer in zip(rows, said, strict=True)
        if state == "used" or address not in used
    )


@pytest.mark.parametrize(
    "mode",
    ["zeros backward", "links forward", "untouched random", "links all", "text random refill"],
)
def test_the_books_tell_freed_objects_from_live_ones(build, tmp_path, mode):
    counts = answers(build, tmp_path, *mode.split())
    # The last of each long fast bin in each arena, and old headers inside newer objects.
    most_mistaken = 60 if build.allocator == "glibc" else 0
    # Its classes cannot tell a small object that was aligned from a larger one.
    most_mistaken += 10 * ("refill" in mode)

    assert counts["free", "free"] > 500
    assert counts["used", "used"] > 2500 or "all" in mode
    assert counts["free", "used"] <= most_mistaken
    assert counts["used", "free"] == counts["used", "unknown"] == 0
    # A page map is found by way of an object, which may take a few if they are all free.
    assert counts["free", "unknown"] <= 300


def test_live_objects_stay_in_use_while_their_neighbours_change(build, tmp_path):
    counts = answers(build, tmp_path, "links", "random", "churn")

    assert counts["used", "used"] > 2500
    assert counts["used", "free"] + counts["used", "unknown"] <= 10


def test_only_the_allocator_that_serves_is_found(build, tmp_path):
    with ready(build.program, tmp_path / "truth", "zeros", "all", preload=build.preload) as process:
        [found] = allocators_of(process)
    passed_on = {"calloc", "posix_memalign", "memalign"}

    assert found.name == build.allocator
    assert found.functions >= BASIC | {"aligned_alloc"}
    assert found.functions & passed_on == (set() if found.name == "musl" else passed_on)
    assert "reallocarray" not in found.functions
    if found.own_code:
        reached_by_jump = {
            "glibc": "_mid_memalign",
            "musl": "__libc_free",
            "jemalloc": "je_malloc_default",
        }
        assert any(name.startswith(reached_by_jump[found.name]) for name in found.own_code)
        assert not found.own_code & {"main", "work", "mmap"}
    else:
        assert not found.functions & {"valloc", "pvalloc", "mallocx", "_Znwm"}


@pytest.mark.parametrize(
    "preload, name, operators",
    [
        ("", "glibc", set()),
        (JEMALLOC, "jemalloc", {"_Znwm", "_ZdlPvm"}),
        (TCMALLOC, "tcmalloc", {"_Znwm", "_Znam", "_ZdlPvm"}),
        ("libmimalloc.so.2", "mimalloc", {"_Znwm", "_Znam"}),
    ],
)
def test_operators_are_probed_where_the_allocator_has_its_own(preload, name, operators):
    with ready("node", "-e", "console.log(1); process.stdin.resume()", preload=preload) as process:
        [found] = allocators_of(process)

    assert found.name == name
    assert found.functions >= BASIC
    assert found.functions & {"_Znwm", "_Znam", "_ZdlPvm"} == operators


def test_an_allocator_that_is_loaded_later_replaces_nothing():
    script = "import ctypes; ctypes.CDLL('libmimalloc.so.2'); print(flush=True); input()"
    with ready(sys.executable, "-c", script) as process:
        assert [found.name for found in allocators_of(process)] == ["glibc"]


def test_a_prefixed_allocator_lives_beside_the_c_library(tmp_path):
    archive = run("gcc", "-print-file-name=libjemalloc_pic.a").stdout.strip()
    names = BASIC | {"calloc", "posix_memalign", "aligned_alloc", "memalign", "valloc"}
    names |= {"mallocx", "rallocx", "dallocx", "sdallocx"}
    renamed = tmp_path / "prefixed.a"
    run("objcopy", *(f"--redefine-sym={name}=_rjem_{name}" for name in names), archive, renamed)
    calls = [f"-D{name}=_rjem_{name}" for name in names]
    program = compile_truth(tmp_path / "heap_truth", *calls, renamed, "-lm")

    with ready(program, tmp_path / "truth", "zeros", "all") as process:
        jemalloc, glibc = allocators_of(process)
    counts = answers(Build("jemalloc", program, ""), tmp_path, "links", "random")

    assert (jemalloc.name, glibc.name) == ("jemalloc", "glibc")
    assert jemalloc.functions == {f"_rjem_{name}" for name in names}
    assert set(counts) == {("used", "used"), ("free", "free")}


def test_a_static_program_without_symbols_has_none(tmp_path):
    program = compile_truth(tmp_path / "heap_truth", "-static", "-s")

    with ready(program, tmp_path / "truth", "zeros", "all") as process:
        assert allocators_of(process) == []
