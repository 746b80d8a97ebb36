"""`stacktap annotate` beside `go tool pprof -list` and objdump, on real recordings."""

import collections
import re

import pytest

import stk
from annotations import (
    annotate,
    is_same_instruction,
    module_of,
    objdump,
    pprof_lines,
    trace_of_addresses,
)
from harness import WORKLOADS, compile_workload, run, stacktap
from processors import HOST, OTHER, compile_for, library
from recording import record
from symbolizers import ask_llvm, function_symbols

DIFFLIB = """
import argparse, difflib, inspect, time
old = inspect.getsource(argparse).splitlines()[:400]
while time.process_time() < 0.5:
    list(difflib.ndiff(old, [line.replace("self", "this") for line in old]))
"""


def build(language, folder):
    program = folder / "program"
    if language == "C++":
        return [compile_workload("hot_lines.cc", program, compiler="g++")]
    if language == "Rust":
        run("rustc", "-O", "-g", "-o", program, WORKLOADS / "hot_lines.rs")
        return [program]
    (folder / "compare.py").write_text(DIFFLIB)
    return ["/usr/bin/python3", folder / "compare.py"]


@pytest.fixture(scope="module")
def recorded(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("annotate")
    command = build(request.param, folder)
    return command[0], record(folder / "trace.stk", "--", *command)


def recordings(*languages):
    return pytest.mark.parametrize("recorded", languages, indirect=True)


@pytest.mark.thorough
@recordings("C++", "Rust", "Python")
def test_lines_are_those_of_pprof(recorded, tmp_path):
    _, trace = recorded
    stacktap("convert", trace, "-o", tmp_path / "a.pb.gz")
    listings, warnings = annotate(trace, "--function", ".")
    theirs = {key: row for key, row in pprof_lines(tmp_path / "a.pb.gz").items() if row.total}
    # pprof adds up namesakes, such as the copies of a generic function.
    count = collections.Counter(listing.name for listing in listings)
    ours = {
        (listing.name, file, number): row
        for listing in listings
        for (file, number), row in listing.lines.items()
        if row.total and row.text and number and count[listing.name] == 1
    }

    assert len(ours) >= 5
    assert {key: row[:2] for key, row in ours.items()} == {
        key: row[:2] for key, row in theirs.items() if count[key[0]] == 1
    }
    assert all(row.text == theirs[key].text.expandtabs().rstrip() for key, row in ours.items())
    assert not [warning for warning in warnings if re.search("newer|version", warning)]


@pytest.mark.thorough
@recordings("C++", "Rust")
def test_instructions_are_those_of_objdump(recorded):
    program, trace = recorded
    listing = annotate(trace, "--function", "work", "--asm", "-n", 1)[0][0]
    theirs = objdump(program, HOST)
    (work,) = [s for s in function_symbols(program) if s.address == min(listing.instructions)]
    outermost = [answer[0] for answer in ask_llvm(program, list(listing.instructions))]

    assert list(listing.instructions) == [a for a in theirs if 0 <= a - work.address < work.size]
    for address, row in listing.instructions.items():
        assert is_same_instruction(row.text, theirs[address]), (row.text, theirs[address])
    assert list(listing.places.values()) == [frame["Line"] for frame in outermost]
    for number in set(listing.places.values()):
        rows = [row for at, row in listing.instructions.items() if listing.places[at] == number]
        (line,) = [row for key, row in listing.lines.items() if key[1] == number] or [None]
        assert sum(row.total for row in rows) == (line.total if line else 0)
    assert any("mix" in row.text and "hot_lines" in row.text for row in listing.inlined)


@pytest.mark.thorough
@pytest.mark.parametrize("processor", [HOST, OTHER])
def test_the_c_library_keeps_in_step_with_objdump(processor, tmp_path):
    path = library(processor, "libc.so.6")
    theirs = objdump(path, processor)
    (tmp_path / "a.stk").write_bytes(trace_of_addresses(path, list(theirs)[::4001]))
    listings, _ = annotate(tmp_path / "a.stk", "--function", ".", "--asm", "--no-inline")
    ours = {at: row.text for one in listings for at, row in one.instructions.items() if row.text}
    known = {at: text for at, text in ours.items() if not text.startswith(".byte")}
    differing = [at for at, text in known.items() if not is_same_instruction(text, theirs[at])]

    assert ours.keys() <= theirs.keys()
    assert len(known) > 0.98 * len(ours) > 10_000
    assert len(differing) < len(ours) / 1000


@pytest.fixture(scope="module", params=[HOST, OTHER])
def recursion(request, tmp_path_factory):
    """A program, its processor, and the instructions of its function that calls itself."""
    folder = tmp_path_factory.mktemp("recursion")
    (folder / "walk.c").write_text(
        "static inline int twice(volatile int *at) { return *at * 2; }\n"
        "__attribute__((noinline)) int walk(volatile int *at, int depth)\n{\n"
        "\tint sum = twice(at);\n"
        "\treturn depth ? walk(at, depth - 1) / *at + sum : sum;\n}\n"
    )
    flags = "-shared", "-fPIC", "-Wl,-Bsymbolic"
    program = compile_for(request.param, folder / "walk.c", folder / "walk.so", *flags)
    (walk,) = [symbol for symbol in function_symbols(program) if symbol.name == "walk"]
    code = objdump(program, request.param)
    return program, {at: code[at] for at in code if 0 <= at - walk.address < walk.size}


def call_in(code):
    """Its address, and that which it returns to."""
    (call,) = [at for at, text in code.items() if re.match(r"(call|bl)\s", text)]
    return call, min(at for at in code if at > call)


def test_a_recursion_counts_once_at_each_place(recursion, tmp_path):
    program, code = recursion
    call, after = call_in(code)
    module = module_of(program)
    caller = stk.Frame(module=module, kind=stk.RETURN, start=after)
    stacks = {
        (caller, caller, stk.Frame(module=module, start=call)): 7,
        (caller, stk.Frame(module=module, start=min(code))): 2,
        (stk.Frame(module=module, start=call),): 1,
    }
    (tmp_path / "a.stk").write_bytes(stk.trace(stacks))
    (listing,), _ = annotate(tmp_path / "a.stk", "--function", "walk", "--asm")

    assert listing.instructions.keys() == code.keys()
    assert all(is_same_instruction(listing.instructions[at].text, code[at]) for at in code)
    assert listing.instructions[call][:2] == (8, 10)
    assert listing.instructions[call].text.endswith("<walk>")
    assert listing.instructions[min(code)][:2] == (2, 2)
    assert [row[:2] for (_, number), row in listing.lines.items() if number == 5] == [(8, 10)]


def test_an_inlined_function_has_only_its_own_instructions(recursion, tmp_path):
    program, code = recursion
    chains = dict(zip(code, ask_llvm(program, list(code))))
    own = [at for at in code if len(chains[at]) == 2]
    (tmp_path / "a.stk").write_bytes(trace_of_addresses(program, code))
    (twice,), _ = annotate(tmp_path / "a.stk", "--function", "twice", "--asm")
    (walk,), _ = annotate(tmp_path / "a.stk", "--function", "walk")
    flat = stacktap("annotate", tmp_path / "a.stk", "--asm", "--no-inline").stdout

    assert own and list(twice.instructions) == own
    assert [row[:2] for row in walk.inlined] == [(len(own), len(own))]
    assert "twice  walk.c:1  static inline int twice" in walk.inlined[0].text
    assert "↳" not in flat


def test_a_pprof_file_gives_the_same_listing(recursion, tmp_path):
    program, code = recursion
    (tmp_path / "a.stk").write_bytes(trace_of_addresses(program, code))
    stacktap("convert", tmp_path / "a.stk", "-o", tmp_path / "a.pb.gz")
    options = "--function", ".", "--asm", "--metric", "samples"
    trace, converted = (annotate(tmp_path / name, *options)[0] for name in ("a.stk", "a.pb.gz"))

    assert [one.instructions for one in trace] == [one.instructions for one in converted]


def test_a_missing_program_gives_costs_by_address(recursion, tmp_path):
    program, code = recursion
    module = module_of(program)._replace(path="/nowhere/walk.so")
    frames = [stk.Frame("walk", module, start=min(code), size=99, position=at) for at in (0, 4, 4)]
    (tmp_path / "a.stk").write_bytes(stk.trace([(frame,) for frame in frames]))
    (listing,), warnings = annotate(tmp_path / "a.stk", "--asm")
    (found,), _ = annotate(tmp_path / "a.stk", "--asm", "--debug-dir", program.parent)

    assert listing.instructions == {min(code): (1, 1, ""), min(code) + 4: (2, 2, "")}
    assert any("/nowhere/walk.so" in text and "--debug-dir" in text for text in warnings)
    assert all(row.text for row in found.instructions.values())


def test_a_name_that_matches_nothing_lists_near_ones(tmp_path):
    (tmp_path / "a.stk").write_bytes(stk.trace([("main", "parse_header"), ("main", "send")]))
    result = stacktap("annotate", tmp_path / "a.stk", "--function", "prase_header", status=1)

    assert "near names: 'parse_header'" in result.stderr and not result.stdout


def test_the_function_of_that_very_name_leads(tmp_path):
    stacks = {("main", "app::parse(int)"): 1, ("main", "parse_all"): 5, ("main", "other"): 9}
    (tmp_path / "a.stk").write_bytes(stk.trace(stacks))

    def names(*options):
        return [listing.name for listing in annotate(tmp_path / "a.stk", *options)[0]]

    assert names("--function", "parse") == ["app::parse(int)", "parse_all"]
    assert names("--function", "pars") == ["parse_all", "app::parse(int)"]
    assert names() == ["other"]
