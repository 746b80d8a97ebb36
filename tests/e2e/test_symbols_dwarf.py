"""Functions, inlines and lines agree with llvm-symbolizer, in every layout of debug information."""

import functools
import os
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from harness import WORKLOADS, run
from symbolizers import (
    INLINED,
    build_id,
    code_addresses,
    differences,
    function_symbols,
    move_debug_info,
    symbolize,
)

pytestmark = pytest.mark.thorough
SOURCES = [WORKLOADS / "names.cpp", WORKLOADS / "names_other.cpp"]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def compile_unit(compiler, flags, source):
        folder = tmp_path_factory.mktemp("object")
        run(compiler, "-O2", "-g", "-ffunction-sections", *flags.split(), "-c", source, cwd=folder)
        return folder / f"{source.stem}.o"

    def link(compiler, flags, link_flags="", other_flags=""):
        first = compile_unit(compiler, flags, SOURCES[0])
        other = compile_unit(compiler, f"{flags} {other_flags}".strip(), SOURCES[1])
        program = tmp_path_factory.mktemp("program") / "names"
        options = ["-O2", "-g", "-Wl,--build-id", *flags.split(), *link_flags.split()]
        run(compiler, *options, "-o", program, first, other)
        link.folders = first.parent, other.parent
        return program

    return link


def check(program, reference, *options):
    # Every byte of our own functions, and a sample of the long ones that the library brings.
    addresses = code_addresses(reference, "^(?!.*sort)") + code_addresses(reference, limit=300)
    answer = symbolize(addresses, program, *options)
    assert (answer.module.names, answer.module.problem, answer.warnings) == ("debug_info", "", [])
    assert differences(answer, reference) == []
    assert any("mix" in frame.name and frame.flags & INLINED for frame in answer.frames)
    return answer


def check_identities(answer):
    assert len(answer.functions(r"twin\(unsigned long\)")) == 2
    for name in ("mix", "rotate", "both_ways", "with_cold_part", "stepped<5>", "stepped<7>"):
        assert len(answer.functions(name + r"\(unsigned long\)")) == 1, name
    assert {f.flags for f in answer.frames if f.name.startswith("both_ways")} == {0, INLINED}
    assert answer.names >= {
        "overloaded(int)",
        "overloaded(double)",
        "(anonymous namespace)::hidden(int)",
        "(anonymous namespace)::hidden(char const*)",
        "(anonymous namespace)::Functor::operator()() const",
    }
    lambdas = [f for f in answer.frames if f.name.startswith("one_round(unsigned long)::")]
    assert len({f.name for f in lambdas}) == len({f.start_line for f in lambdas}) == 3
    mix = next(frame for frame in answer.frames if frame.name == "mix(unsigned long)")
    header = WORKLOADS / "names.h"
    assert (mix.system_name, mix.function_file) == ("_Z3mixm", str(header))
    assert " mix(" in header.read_text().splitlines()[mix.start_line - 1]


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_compilers_and_linkers_with_dropped_functions(build, compiler, version, linker):
    # Ranges at 0 mislead llvm-symbolizer, so it is given the same code without them.
    link_flags = f"-fuse-ld={linker} -Wl,--gc-sections"
    reference = build(compiler, version, link_flags)
    program = build(compiler, version, link_flags, "-DLONG_DEAD_CODE")
    assert function_symbols(program) == function_symbols(reference)
    assert b"never_called" in program.read_bytes()
    check_identities(check(program, reference))


@pytest.mark.parametrize("compiler, linker", [("g++", "bfd"), ("clang++", "lld")])
def test_link_time_optimisation(build, compiler, linker):
    program = build(compiler, "-flto", f"-fuse-ld={linker}")
    # llvm-symbolizer takes the symbols that gcc puts in .debug_info for those of functions.
    run("objcopy", "--wildcard", "--strip-symbol=names*.cpp.*", program)
    check_identities(check(program, program))


@pytest.mark.parametrize(
    "compiler, flags", [("g++", "-gdwarf64"), ("g++", "-g1"), ("clang++", "-gline-tables-only")]
)
def test_other_levels_of_detail(build, compiler, flags):
    program = build(compiler, flags)
    assert len(check(program, program).functions(r"twin\b.*")) == 2


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(build, method, tmp_path):
    program = build("g++", "-gdwarf-5")
    run("objcopy", f"--compress-debug-sections={method}", program, tmp_path / "packed")
    assert (tmp_path / "packed").stat().st_size < program.stat().st_size * 0.7
    check(tmp_path / "packed", program)


@pytest.mark.parametrize("style", [[], ["--dwarf-5"]])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_dwz(build, version, style, tmp_path):
    reference = build("g++", version)
    program = Path(shutil.copy(reference, tmp_path))
    debug_files = [move_debug_info(program, tmp_path / "debug" / "names.debug")]
    debug_files.append(shutil.copy(debug_files[0], tmp_path / "other.debug"))
    shared = tmp_path / "shared.dwz"
    run("dwz", *style, "--multifile", shared, "--relative", *debug_files)
    options = ["--debug-dir", tmp_path / "debug"]
    check_identities(check(program, reference, *options))

    shared = shared.rename(tmp_path / "hidden")
    answer = symbolize(code_addresses(reference, "one_round"), program, *options)
    assert answer.module.names == "symbols" and "needs the dwz file" in answer.module.problem
    assert "one_round(unsigned long)" in answer.names
    shared.rename(tmp_path / "debug" / "shared.dwz")
    check(program, reference, *options)


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_split_dwarf(build, compiler, version, tmp_path):
    # llvm-symbolizer 14 misreads gcc's split range lists, so it is given the same code unsplit.
    reference, program = build(compiler, version), build(compiler, version + " -gsplit-dwarf")
    assert function_symbols(program) == function_symbols(reference)
    check_identities(check(program, reference))

    moved = tmp_path / "moved"
    moved.mkdir()
    for folder in build.folders:
        (dwo,) = folder.glob("*.dwo")
        shutil.move(dwo, moved)
        os.mkfifo(dwo)
    answer = symbolize(code_addresses(program, "^_Z9one_roundm$"), program, timeout=20)
    assert answer.module.names == "symbols" and "names.dwo of the same" in answer.module.problem
    assert answer.names == {"one_round(unsigned long)"} and all(f.file for f in answer.frames)
    check(program, reference, "--debug-dir", tmp_path)

    # Neither packer reads gcc's DWARF 5.
    if (compiler, version) != ("g++", "-gdwarf-5"):
        packer = "dwp" if compiler == "g++" else "llvm-dwp"
        run(packer, "-o", f"{program}.dwp", *moved.iterdir())
        check_identities(check(program, reference))


def installed_debug_file(path):
    identity = build_id(path)
    return f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"


@pytest.mark.parametrize("path", ["/usr/bin/python3", "/lib/x86_64-linux-gnu/libc.so.6"])
def test_debians_own_files(path):
    debug_file = installed_debug_file(path)
    answer = symbolize(code_addresses(debug_file, limit=6000), path)
    assert (answer.module.debug_path, answer.warnings) == (debug_file, [])
    assert differences(answer, path, debug_file) == []
    assert max(map(len, answer.stacks.values())) >= 5
    ids = defaultdict(set)
    for frame in answer.frames:
        if frame.start_line:
            place = os.path.basename(frame.function_file), frame.start_line
            ids[frame.system_name, place].add(frame.function)
    assert [function for function in ids if len(ids[function]) > 1] == []


@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_rust(mangling, tmp_path):
    program = tmp_path / "names"
    options = ["-Zunstable-options", f"-Csymbol-mangling-version={mangling}"]
    environment = {**os.environ, "RUSTC_BOOTSTRAP": "1"}
    run("rustc", "-O", "-g", *options, "-o", program, WORKLOADS / "names.rs", env=environment)
    answer = symbolize(code_addresses(program, "5names") + code_addresses(program), program)
    assert answer.warnings == [] and differences(answer, program) == []
    assert answer.names >= {"names::mix", "<[u8; 32] as names::Digest>::digest"}
    assert len(answer.functions("names::mix")) == 1
    assert len(answer.functions(r"names::widen(::<u\d+>)?")) == 2


def test_go(tmp_path):
    """The program itself would be named from its runtime's table; test_go_source.py has that."""
    program, debug_file = tmp_path / "names", tmp_path / "names.debug"
    run("go", "build", "-o", program, WORKLOADS / "names.go")
    run("objcopy", "--only-keep-debug", program, debug_file)
    answer = symbolize(code_addresses(program, r"^main\.") + code_addresses(program), debug_file)
    assert answer.warnings == [] and differences(answer, program) == []
    chains = {tuple(frame.name for frame in stack) for stack in answer.stacks.values()}
    assert ("main.(*counter).spin", "main.mix") in chains
    files = {frame.function_file for frame in answer.frames if frame.name.startswith("main.")}
    assert files == {str(WORKLOADS / "names.go")}


def test_folded_functions_keep_name_and_line_together(build):
    program = build("clang++", "-O0", "-fuse-ld=lld -Wl,--icf=all")
    symbols = [symbol for symbol in function_symbols(program) if "St" in symbol.name]
    starts = [symbol.address for symbol in symbols]
    shared = {start for start in starts if starts.count(start) > 1}
    answer = symbolize(shared, program)
    assert shared and answer.warnings == []
    for frame in answer.frames:
        assert frame.file == frame.function_file and 0 <= frame.line - frame.start_line < 5
