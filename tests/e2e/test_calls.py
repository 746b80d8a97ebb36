"""--calls: exact counts, and targets that come to no harm."""

import re
import select
import subprocess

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
    facts = info(trace)
    # The run is over in a few samples, and Go's deep stack outgrows the copies of the first ones.
    cold = sum(row["samples"] for row in facts["truncated"] if row["reason"] == "copy_too_short")
    expect_share(Share(facts["whole"], facts["user_stacks"] - cold)).at_least(0.6)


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

    assert "counted_inner is incomplete" in info(tmp_path / "a.stk")["notes"][0]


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
