"""--calls: exact counts, and targets that come to no harm."""

import os
import re
import select
import subprocess
from pathlib import Path

import pytest
from chance import expect_share
from harness import (
    AGENT,
    WORKLOADS,
    Share,
    agent,
    compile_workload,
    folded,
    info,
    run,
    running,
    stacktap,
)
from readers import callgrind_annotate
from recording import record, recording, wait_until

pytestmark = pytest.mark.sampled
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
C_CALLS = {
    ("work", "counted_outer"): 400,
    ("counted_outer", "counted_inner"): 800,
    ("counted_outer", "counted_sibling"): 400,
    ("counted_sibling", "counted_inner"): 400,
}
GO_CALLS = {
    ("main.work", "main.countedDescend"): 4,
    ("main.countedDescend", "main.countedDescend"): 4 * 499,
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counted")
    compile_workload("counted.cc", folder / "cxx", compiler="g++")
    run("gcc", "-O2", "-g", "-x", "c", "-o", folder / "c", WORKLOADS / "counted.cc")
    run("go", "build", "-o", folder / "go", WORKLOADS / "counted.go")
    return folder


def calls(trace):
    return folded(trace, "--metric", "calls", "--group-by", "none")


def run_once(target):
    target.stdin.write(b"\n")
    assert target.stdout.readline() == b"done\n"


def test_a_call_is_named_after_its_process_has_gone(tmp_path):
    program = compile_workload("named.c", tmp_path / "first", "-DNAME=first")
    agent("-F", 1, "--calls", "first:first", "-o", tmp_path / "a.stk", "--", program, 1)
    program.unlink()

    assert calls(tmp_path / "a.stk") == {("main", "first"): 1}


@pytest.mark.parametrize("name, expected", [("c", C_CALLS), ("cxx", C_CALLS), ("go", GO_CALLS)])
def test_exact_counts_and_no_harm_from_a_killed_agent(tmp_path, programs, name, expected):
    trace, cut = tmp_path / "a.stk", tmp_path / "cut.stk"
    with running(programs / name, 100, **PIPES) as target:
        run_once(target)
        arguments = "-p", target.pid, "--calls", f"{name}:*counted[_D]*"
        with recording(trace, *arguments):
            run_once(target)
        with running(AGENT, *arguments, "-o", cut) as killed:
            wait_until(lambda: cut.exists() and cut.stat().st_size, "the agent")
            target.stdin.write(b"\n")
            killed.kill()
        assert target.stdout.readline() == b"done\n"
        run_once(target)

    assert calls(trace) == expected


def test_a_command_is_counted_from_its_first_call(tmp_path, programs):
    requests = "--calls", "c:counted_*", "--calls", "c:counted_inner"
    trace = record(tmp_path / "a.stk", *requests, "--", programs / "c", 100, input="\n")

    assert calls(trace) == C_CALLS


def test_callgrind_has_the_real_counts(tmp_path, programs):
    trace = record(
        tmp_path / "a.stk", "--calls", "c:counted_*", "--", programs / "c", 100, input="\n"
    )
    stacktap("convert", trace, "-o", tmp_path / "a.callgrind")
    report = callgrind_annotate(tmp_path / "a.callgrind", "--tree=calling", "--auto=no")

    assert sorted(re.findall(r":counted_inner \((\d+)x\)", report)) == ["400", "800"]


def test_other_processes_of_the_program_are_left_alone(tmp_path, programs):
    with running(programs / "c", 100, **PIPES) as target, running(
        programs / "c", 7, **PIPES
    ) as other:
        run_once(target)
        with recording(tmp_path / "a.stk", "-p", target.pid, "--calls", "c:counted_outer"):
            run_once(other)
            run_once(target)

    assert calls(tmp_path / "a.stk") == {("work", "counted_outer"): 400}


def test_a_probe_that_costs_too_much_is_removed_and_the_trace_says_so(tmp_path, programs):
    with running(programs / "c", 10**12, **PIPES) as target:
        target.stdin.write(b"\n")
        arguments = "-p", target.pid, "--calls", "c:counted_inner", "-F", 99
        with recording(tmp_path / "a.stk", *arguments) as process:
            assert select.select([process.stderr], [], [], 20)[0]
            assert b"counted_inner is incomplete" in process.stderr.readline()

    facts = info(tmp_path / "a.stk")
    assert "counted_inner is incomplete" in facts["notes"][0]
    # Nearly all its samples fall in the probe.
    expect_share(Share(facts["whole"], facts["user_stacks"])).at_least(0.9)


ROUNDS = 50
# By caller and callee, for each round. A tail call counts as made by the caller's caller.
SHAPED_CALLS = {
    ("round_of_calls", "shape_framed"): 1,
    ("round_of_calls", "shape_tested"): 2,
    ("round_of_calls", "shape_calling"): 1,
    ("shape_calling", "shape_leaf"): 1,
    ("shape_framed", "shape_leaf"): 2,
    ("round_of_calls", "shape_leaf"): 2,
    ("round_of_calls", "shape_jumping"): 1,
    ("round_of_calls", "shape_recursive"): 1,
    ("shape_recursive", "shape_recursive"): 5,
    ("round_of_calls", "shape_in_table"): 2,
    ("round_of_calls", "shape_passed"): 2,
    ("round_of_calls", "shape_loop"): 1,
    ("round_of_calls", "shape_cold_loop"): 1,
    ("round_of_calls", "shape_switch"): 1,
    ("round_of_calls", "shape_shared"): 1,
    ("round_of_calls", "shape_sharing"): 1,
    ("round_of_calls", "shape_falling"): 1,
    ("round_of_calls", "shape_fallen_into"): 2,
}
# Each has pointers to it or code that runs on into it, and no cheap instruction that runs once.
STEPPED = {"in_table", "passed", "loop", "cold_loop", "switch", "shared", "fallen_into"}


@pytest.fixture(scope="module")
def shapes(programs):
    for name, flags in ("pie", ["-pie"]), ("fixed", ["-fno-pie", "-no-pie"]):
        compile_workload("entry_shapes.c", programs / name, "-fcf-protection", *flags)
    return programs


def tell(target, command):
    target.stdin.write(f"{command}\n".encode())
    return int(target.stdout.readline())


def trapping_at_entry(pid, program):
    """The shapes whose first byte is a breakpoint."""
    listed = re.findall(r"(\w+) T shape_(\w+)", run("nm", program).stdout)
    base = int(Path(f"/proc/{pid}/maps").read_text().split("-")[0], 16)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        places = {name: int(address, 16) for address, name in listed}
        places = {name: at if at >= base else base + at for name, at in places.items()}
        return {name for name, at in places.items() if os.pread(memory.fileno(), 1, at) == b"\xcc"}


@pytest.mark.parametrize("name", ["pie", "fixed"])
def test_calls_are_exact_wherever_the_probe_is_cheapest(tmp_path, shapes, name):
    with running(shapes / name, **PIPES) as target:
        tell(target, "run 1")
        with recording(tmp_path / "a.stk", "-p", target.pid, "--calls", f"{name}:shape_*"):
            tell(target, f"run {ROUNDS}")
            stepped = trapping_at_entry(target.pid, shapes / name)

    assert calls(tmp_path / "a.stk") == {pair: n * ROUNDS for pair, n in SHAPED_CALLS.items()}
    assert stepped == STEPPED


def test_no_call_instruction_is_probed_where_a_shadow_stack_is_asked_for(tmp_path, shapes):
    asking = {**os.environ, "GLIBC_TUNABLES": "glibc.cpu.hwcaps=SHSTK"}
    with running(shapes / "pie", env=asking, **PIPES) as target:
        tell(target, "run 1")
        with recording(tmp_path / "a.stk", "-p", target.pid, "--calls", "pie:shape_*"):
            assert {"leaf", "calling"} <= trapping_at_entry(target.pid, shapes / "pie")


def test_a_fork_that_is_no_target_loses_its_breakpoints(tmp_path, shapes):
    with running(shapes / "pie", **PIPES) as target:
        tell(target, "run 1")
        arguments = "-p", target.pid, "--no-children", "--calls", "pie:shape_*"
        with recording(tmp_path / "a.stk", *arguments):
            child = tell(target, "fork 0")
            wait_until(
                lambda: not trapping_at_entry(child, shapes / "pie"), "the breakpoints to go"
            )
            assert trapping_at_entry(target.pid, shapes / "pie") == STEPPED


def test_a_process_without_its_main_thread_is_counted(tmp_path, shapes):
    with running(shapes / "pie", **PIPES) as target:
        tell(target, "leave 0")
        with recording(tmp_path / "a.stk", "-p", target.pid, "--calls", "pie:shape_tested"):
            tell(target, f"run {ROUNDS}")

    assert calls(tmp_path / "a.stk") == {("round_of_calls", "shape_tested"): 2 * ROUNDS}


def test_the_others_stay_exact_while_a_probe_is_removed(tmp_path, shapes):
    requests = "--calls", "pie:shape_[ti]*", "-F", 99
    with running(shapes / "pie", **PIPES) as target:
        tell(target, "run 1")
        with recording(tmp_path / "a.stk", "-p", target.pid, *requests) as process:
            rounds = 0
            while "in_table" in trapping_at_entry(target.pid, shapes / "pie"):
                rounds += tell(target, "mostly_in_table 2000")
            assert b"shape_in_table is incomplete" in process.stderr.readline()

    assert calls(tmp_path / "a.stk")["serve", "shape_tested"] == rounds


@pytest.mark.parametrize(
    "request_, words",
    [
        ("c:countd_Inner", "near names: counted_inner"),
        ("libd.so", "libc.so.6"),
        ("libc.so.6", "narrow that to at most 256"),
    ],
)
def test_a_request_that_cannot_be_met(tmp_path, programs, request_, words):
    with running(programs / "c", 1, **PIPES) as target:
        run_once(target)
        result = agent("-p", target.pid, "--calls", request_, "-o", tmp_path / "a.stk", status=1)

    assert words in result.stderr and result.stderr.count("\n") == 1
    assert not (tmp_path / "a.stk").exists()
