"""--off-cpu: every moment of every thread is either CPU time or a wait."""

import os
import subprocess
from datetime import datetime

import pytest
from harness import compile_workload, folded, info, running, share
from recording import chain_share, record, rooted_share, user_stacks

pytestmark = pytest.mark.sampled


def length_ns(trace, *options):
    facts = info(trace, *options)
    start, end = (datetime.fromisoformat(facts[key]) for key in ("start", "end"))
    return (end - start).total_seconds() * 1e9


def totals(trace, *options):
    return {metric["name"]: metric["total"] for metric in info(trace, *options)["metrics"]}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waits")
    with running(compile_workload("waits.c", folder / "waits"), stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        return record(folder / "a.stk", "--off-cpu", "-p", target.pid, "-d", "3s")


@pytest.mark.parametrize("thread", ["asleep", "mixed", "busy"])
def test_cpu_plus_wait_is_the_length_of_the_recording(trace, thread):
    total = totals(trace, "--thread", thread)

    assert total["wall"] == total["cpu"] + total["wait"]
    assert total["wall"] == pytest.approx(length_ns(trace), rel=0.03)


def test_a_wait_from_before_attach_to_after_detach(trace):
    stacks = folded(trace, "--thread", "asleep", "--annotate")

    assert totals(trace, "--thread", "asleep")["cpu"] == 0
    assert chain_share(stacks, "start_thread", "asleep", "do_syscall_64_[k]") > 0.99


def test_any_part_of_the_time_has_its_waits(trace):
    total = totals(trace, "--thread", "asleep", "--from", "+1s", "--to", "+1500ms")

    assert total["wait"] == pytest.approx(0.5e9, rel=0.03)


def test_waits_go_to_the_stack_that_waited(trace):
    stacks = user_stacks(trace, "--thread", "mixed", "--metric", "wait")

    assert rooted_share(stacks) > 0.99
    long, short = chain_share(stacks, "long_nap"), chain_share(stacks, "short_nap")
    assert long / (long + short) == pytest.approx(0.75, abs=0.08)


def test_short_lived_threads_wait_as_long_as_their_joiner(trace):
    brief = totals(trace, "--thread", "brief")["wait"]

    assert brief == pytest.approx(totals(trace, "--thread", "waits")["wait"], rel=0.4)


def test_waits_of_microseconds(tmp_path):
    pingpong = compile_workload("pingpong.c", tmp_path / "pingpong")
    with running("taskset", "-c", min(os.sched_getaffinity(0)), pingpong, 0, 60) as target:
        trace = record(tmp_path / "a.stk", "--off-cpu", "-p", target.pid, "-d", "1500ms")

    assert totals(trace)["wall"] == pytest.approx(2 * length_ns(trace), rel=0.05)
    stacks = folded(trace, "--metric", "wait")
    assert chain_share(stacks, "main", "play") + chain_share(stacks, "start_thread", "echo") > 0.95
    assert share(stacks, lambda stack: "bpf_" in stack[-1]) == 0
