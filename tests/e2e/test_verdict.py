"""The verdict goes by what the samples hit: names, debug information and the runtime."""

import re

import pytest
import stk
from chance import expect_share
from harness import WORKLOADS, Share, compile_workload, info, run, stacktap
from recording import record
from stk import Frame, Module, Sample, Thread

GENERATED = Module("[jit]", stk.MODULE_JIT)
NAMELESS_JIT = Frame("[jit]", GENERATED, stk.JIT)
SCRIPTS = {
    "Ruby": ("ruby", "-e", "5_000_000.times { |i| i.to_s }"),
    "PHP": ("php", "-r", "for ($i = 0; $i < 5000000; $i++) strrev((string) $i);"),
    "Perl": ("perl", "-e", "my $sum; $sum += $_ % 7 for 1 .. 5000000"),
    "LuaJIT": ("luajit", "-e", "local sum = 0 for i = 1, 1e8 do sum = sum + i % 7 end"),
}


@pytest.fixture
def write(tmp_path):
    def write_trace(items, notes=()):
        (tmp_path / "a.stk").write_bytes(stk.trace(items, notes=notes))
        return tmp_path / "a.stk"

    return write_trace


def unread(trace):
    return {code["runtime"]: code["samples"] for code in info(trace)["unread"]}


@pytest.mark.parametrize("format", ["stk", "folded", "pprof", "json"])
def test_stand_ins_are_no_names(write, tmp_path, format):
    leaves = [
        NAMELESS_JIT,
        Frame("[unknown]", Module("[unknown]", 5)),
        Frame("[unknown]", Module("[kernel]", stk.MODULE_KERNEL), stk.KERNEL),
        Frame("named", GENERATED, stk.JIT),
    ]
    path = write({("main", leaf): 2**n for n, leaf in enumerate(leaves)})
    if format != "stk":
        stacktap("convert", path, "-o", path := tmp_path / f"a.{format}")

    assert info(path)["nameless"] == 1 + 2 + 4


@pytest.mark.sampled
def test_generated_code_with_no_names_fails_though_its_callee_has_one(tmp_path):
    program = compile_workload("hard_stacks.c", tmp_path / "hard_stacks")
    trace = record(tmp_path / "a.stk", "--", program, "frame_pointer", 200)

    said = stacktap("top", "--strict", trace, status=3).stderr

    assert "samples run generated code that has no names (the limit is 5%)" in said
    assert "perf map" in said


@pytest.mark.sampled
@pytest.mark.parametrize("runtime", SCRIPTS)
def test_a_runtime_that_cannot_be_read_is_named(tmp_path, runtime):
    trace = record(tmp_path / "a.stk", "--", *SCRIPTS[runtime])

    text = stacktap("info", "--strict", trace, status=3).stdout
    report = info(trace)

    expect_share(Share(unread(trace)[runtime], report["samples"])).above(0.8)
    assert f"samples run {runtime}, whose frames stacktap cannot read" in text
    own = [m for m in report["modules"] if SCRIPTS[runtime][0] in m["path"].split("/")[-1]]
    assert own and not any(module["fix"] for module in own)
    assert "Erlang" not in text
    # A library that it loads may be named, if its start takes a hundredth of the samples.
    assert not re.search(f"no inlines.*{SCRIPTS[runtime][0]}", stacktap("top", trace).stderr)


def test_generated_code_is_laid_to_the_runtime_of_its_own_process(write):
    clr = Frame("run", Module("/opt/dotnet/libcoreclr.so"))
    service, pool = Thread(1, 1, "service", "service"), Thread(1, 2, "service", "pool")
    samples = [
        Sample((clr,), weight=10, thread=service),
        Sample((clr, Frame("Program::Main", GENERATED, stk.JIT)), weight=20, thread=service),
        Sample((NAMELESS_JIT,), weight=40, thread=pool),
        Sample((NAMELESS_JIT,), weight=80, thread=Thread(3, 3)),
        Sample(("main", "rb_vm_exec"), weight=160),
        Sample(("main", "execute_expression", Frame("f", Module("/opt/perlin"))), weight=320),
    ]

    assert unread(write(samples)) == {".NET": 40, None: 80, "Ruby": 160}


@pytest.mark.sampled
@pytest.mark.parametrize("flags, names", [((), "symbols"), (("-g",), "debug_info")])
def test_debug_information_is_judged_by_the_hot_code(tmp_path, flags, names):
    program = tmp_path / "program"
    run("rustc", "-O", *flags, "-o", program, WORKLOADS / "partly_debugged.rs")
    assert ".debug_info" in run("readelf", "-S", program).stdout
    trace = record(tmp_path / "a.stk", "--", program)

    [module] = [module for module in info(trace)["modules"] if module["path"] == str(program)]
    text = stacktap("info", trace).stdout

    assert module["names"] == names
    assert ("hot code has no DWARF" in text and "-g" in module["fix"]) == (not flags)
    assert ("no inlines or lines for program" in stacktap("top", trace).stderr) == (not flags)


def test_an_empty_profile_gives_its_notes_and_no_guess(write, tmp_path):
    notes = ["first", "second", "third", "no process was named <app>"]
    trace = write([], notes)

    said = stacktap("convert", trace, "-o", tmp_path / "a.svg").stderr

    assert said.splitlines() == [
        "stacktap: warning: the profile is empty",
        *(f"stacktap: note: {note}" for note in notes),
    ]
    assert notes[-1] in stacktap("info", trace).stdout
    assert notes[-1] in run("xmllint", "--xpath", "string(/)", tmp_path / "a.svg").stdout


def test_stacks_that_the_budget_cut_short(write):
    [cut] = info(write([Sample(("f",), end=stk.OVER_BUDGET)]))["truncated"]

    assert cut["reason"] == "over_budget" and "--budget" in cut["fix"]


@pytest.mark.parametrize("cut_ms, status", [(40, 0), (60, 3)])
def test_truncated_waits_count_by_their_time(write, cut_ms, status):
    waits = [(stk.WHOLE, 1000 - cut_ms), (stk.OVER_BUDGET, cut_ms)]
    path = write(
        [
            Sample(("main", "wait"), kind=stk.BLOCKED, weight=ms * 10**6, end=end)
            for end, ms in waits
        ]
    )
    result = stacktap("top", path, "--strict", status=status)

    assert (
        "6.0% of the time is in waits" in result.stderr and "its budget" in result.stderr
    ) == bool(status)


@pytest.mark.parametrize("ending", ["folded", "pb.gz", "json"])
def test_hiding_the_mark_makes_no_stack_whole(tmp_path, ending):
    (tmp_path / "in.txt").write_text("[truncated];work 1\nwork 3\n")
    path = tmp_path / f"cut.{ending}"
    stacktap("convert", tmp_path / "in.txt", "-o", path)

    refusal = stacktap("top", path, "--strict", "--hide", "[truncated]", status=3).stderr

    assert "25.0% of stacks are truncated" in refusal
    stacktap("top", path, "--strict", "--ignore", "[truncated]")
