"""--off-cpu: every moment of every thread is either CPU time or a wait."""

import os
import subprocess
from datetime import datetime

import pytest
from chance import expect_time
from harness import Share, compile_workload, folded, info, running, share
from recording import chain_share, record, rooted_share, stolen_seconds, user_stacks

pytestmark = pytest.mark.sampled


def length_ns(trace, *options):
    facts = info(trace, *options)
    start, end = (datetime.fromisoformat(facts[key]) for key in ("start", "end"))
    return (end - start).total_seconds() * 1e9


def totals(trace, *options):
    return {metric["name"]: metric["total"] for metric in info(trace, *options)["metrics"]}


def record_waits(trace, pid, duration):
    """Gives the nanoseconds that were stolen meanwhile."""
    before = stolen_seconds()
    record(trace, "--off-cpu", "-p", pid, "-d", duration)
    return (stolen_seconds() - before) * 1e9


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waits")
    with running(compile_workload("waits.c", folder / "waits"), stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        return folder / "a.stk", record_waits(folder / "a.stk", target.pid, "3s")


@pytest.fixture
def trace(recorded):
    return recorded[0]


@pytest.mark.parametrize("thread", ["asleep", "mixed", "busy"])
def test_cpu_plus_wait_is_the_length_of_the_recording(recorded, thread):
    trace, stolen = recorded
    total, length = totals(trace, "--thread", thread), length_ns(trace)

    assert total["wall"] == total["cpu"] + total["wait"]
    expect_time(total["wall"]).about(length, 0.03 * length, stolen=stolen * (thread != "asleep"))


def test_a_wait_from_before_attach_to_after_detach(trace):
    stacks = folded(trace, "--thread", "asleep", "--annotate")

    assert totals(trace, "--thread", "asleep")["cpu"] == 0
    assert chain_share(stacks, "start_thread", "asleep", "do_syscall_64_[k]") > 0.99


def test_any_part_of_the_time_has_its_waits(trace):
    total = totals(trace, "--thread", "asleep", "--from", "+1s", "--to", "+1500ms")

    assert total["wait"] == pytest.approx(0.5e9, rel=0.03)


def test_waits_go_to_the_stack_that_waited(trace):
    stacks = user_stacks(trace, "--thread", "mixed", "--metric", "wait")

    expect_time(rooted_share(stacks)).above(0.99)
    long, short = chain_share(stacks, "long_nap"), chain_share(stacks, "short_nap")
    expect_time(long / (long + short)).about(0.75, within=0.08)


def test_short_lived_threads_wait_as_long_as_their_joiner(trace):
    brief, joiner = (totals(trace, "--thread", name)["wait"] for name in ("brief", "waits"))

    assert joiner > 0
    expect_time(brief).about(joiner, within=0.4 * joiner)


def test_waits_of_microseconds(tmp_path):
    pingpong, trace = compile_workload("pingpong.c", tmp_path / "pingpong"), tmp_path / "a.stk"
    with running("taskset", "-c", min(os.sched_getaffinity(0)), pingpong, 0, 60) as target:
        stolen = record_waits(trace, target.pid, "1500ms")

    both = 2 * length_ns(trace)
    expect_time(totals(trace)["wall"]).about(both, 0.05 * both, stolen=stolen)
    stacks = folded(trace, "--metric", "wait")
    play, echo = chain_share(stacks, "main", "play"), chain_share(stacks, "start_thread", "echo")
    expect_time(Share(play.part + echo.part, play.total)).above(0.95)
    assert share(stacks, lambda stack: "bpf_" in stack[-1]) == 0
