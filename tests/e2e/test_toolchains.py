"""From a running C++ program to its frames, for each compiler, linker and layout of debug data.

Each layout is tried with one compiler and linker; with STACKTAP_EVERY_TOOLCHAIN set, with all six.
"""

import itertools
import lzma
import os
import shutil

import pytest
from chance import expect_share
from harness import WORKLOADS, run
from recording import chain_share, record, rooted_share, user_stacks
from symbolizers import build_id, move_debug_info

pytestmark = pytest.mark.sampled


def keep(program):
    pass


def debuglink(program):
    debug_file = move_debug_info(program, program.parent / ".debug" / "names.debug")
    run("objcopy", f"--add-gnu-debuglink={debug_file}", program)


def by_build_id(program):
    identity = build_id(program)
    folder = program.parent / "store" / ".build-id" / identity[:2]
    return move_debug_info(program, folder / f"{identity[2:]}.debug")


def dwz(program):
    debug_file = by_build_id(program)
    twin = shutil.copy(debug_file, program.parent / "twin")
    run("dwz", "--multifile", program.parent / "shared", debug_file, twin)


def mini_debug_info(program):
    mini = move_debug_info(program, program.parent / "mini")
    run("objcopy", "--strip-debug", mini)
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    run("objcopy", f"--add-section=.gnu_debugdata={mini}", program)


def compressed(method):
    return lambda program: run("objcopy", f"--compress-debug-sections={method}", program)


LAYOUTS = {
    "dwarf4": ("-gdwarf-4", keep),
    "dwarf5": ("-gdwarf-5", keep),
    "lto": ("-flto", keep),
    "dwo": ("-gsplit-dwarf", keep),
    "debuglink": ("-g", debuglink),
    "build-id": ("-g", by_build_id),
    "dwz": ("-gdwarf-4", dwz),
    "mini": ("-g", mini_debug_info),
    "zlib": ("-g", compressed("zlib")),
    "zstd": ("-g", compressed("zstd")),
}
TOOLCHAINS = list(itertools.product(["g++", "clang++"], ["bfd", "lld", "mold"]))
# lld cannot read gcc's intermediate code.
EVERY_CASE = [
    case for case in itertools.product(LAYOUTS, TOOLCHAINS) if case != ("lto", ("g++", "lld"))
]
SOME_CASES = list(zip(LAYOUTS, itertools.cycle(TOOLCHAINS)))


@pytest.mark.parametrize(
    "layout, toolchain",
    EVERY_CASE if os.getenv("STACKTAP_EVERY_TOOLCHAIN") else SOME_CASES,
    ids=str,
)
def test_whole_stacks_and_the_expected_frames(tmp_path, layout, toolchain):
    (flag, arrange), (compiler, linker) = LAYOUTS[layout], toolchain
    sources = [WORKLOADS / "names.cpp", WORKLOADS / "names_other.cpp"]
    options = ["-O2", "-g", flag, f"-fuse-ld={linker}", "-Wl,--build-id"]
    run(compiler, *options, "-o", "names", *sources, cwd=tmp_path)
    (tmp_path / "store").mkdir()
    arrange(tmp_path / "names")
    command = ["timeout", "0.25", tmp_path / "names", 60]
    trace = record(tmp_path / "a.stk", "-F", 2999, "--no-symbols", "--", *command, status=124)

    stacks = user_stacks(trace, "--debug-dir", tmp_path / "store", "--thread", "names")
    expect_share(rooted_share(stacks)).at_least(0.995)
    for root in ("main", "start_thread"):
        assert chain_share(stacks, root, "one_round(unsigned long)", "overloaded(double)") > 0
    if layout != "mini":
        assert chain_share(stacks, "one_round(unsigned long)", "mix(unsigned long)") > 0
