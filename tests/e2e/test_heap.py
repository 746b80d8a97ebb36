"""--heap: what is allocated and what is still in use, set beside what the program says."""

import os
import signal
import time
from pathlib import Path

import pytest
from chance import expect_time
from harness import AGENT, agent, compile_workload, folded, info, running, share, stacktap
from heap_runs import (
    ALLOCATORS,
    LANGUAGES,
    Amounts,
    build_heap,
    build_leak,
    by_leaf,
    found_in,
    has_breakpoints,
    play,
    record_heap,
    started,
    wait_for_probes,
)
from recording import has_chain, recording, rooted_share, user_stacks, wait_until

pytestmark = pytest.mark.sampled
IN_WINDOWS = "watched in windows"
ROUGH = "totals can be off"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("heap")


def said_of(trace):
    result = stacktap("info", trace)
    return result.stdout + result.stderr


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_each_way_to_allocate_is_exact_while_all_is_followed(folder, tmp_path, allocator):
    trace = tmp_path / "a.stk"
    truth = record_heap(trace, *build_heap(folder, allocator), 0.15, "sleeps", 0, "by_")
    found = found_in(trace)

    assert len(truth) == 8
    # The one byte that is resized may be sampled, and then stands for some thousands.
    resized, truly = found.pop("by_realloc"), truth.pop("by_realloc")
    assert resized.held == truly.held
    assert resized.allocated == pytest.approx(truly.allocated, rel=0.05)
    assert {name: found[name] for name in truth} == truth
    assert IN_WINDOWS not in said_of(trace)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.thorough
def test_a_leak_has_its_whole_stack(folder, tmp_path, language):
    trace = tmp_path / "a.stk"
    truth = record_heap(trace, *build_leak(folder, language), 200, 1)
    held = user_stacks(trace, "--metric", "inuse_space")
    chain = ("main", "remember_session", "leak") if language == "Python" else ()
    leaked = share(held, lambda stack: stack[-1].endswith("leak") and has_chain(stack, *chain))

    assert leaked > 0.95
    assert leaked.part == pytest.approx(truth["leak"].held, rel=0.15)
    assert rooted_share(held) == 1


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
@pytest.mark.thorough
def test_in_windows_nothing_that_was_freed_unseen_is_in_use(folder, tmp_path, allocator):
    trace, habits = tmp_path / "a.stk", ("churn", "leak", "ring", "dropped")
    truth = record_heap(trace, *build_heap(folder, allocator), 2.5, "sleeps", 200, *habits)
    found = found_in(trace)
    held = {name: found.get(name, Amounts()).held for name in habits}

    assert IN_WINDOWS in said_of(trace) and ROUGH not in said_of(trace)
    # So few windows are only a rough guide. tests/bench/heap.py has the precision.
    assert found["churn"].allocated == pytest.approx(truth["churn"].allocated, rel=0.5)
    assert held["leak"] == pytest.approx(truth["leak"].held, rel=0.5)
    assert held["dropped"] == held["churn"] == 0
    assert held["ring"] < 2 * truth["ring"].held < truth["ring"].allocated


def test_a_loop_that_outruns_the_probes_is_said_to_have_rough_totals(folder, tmp_path):
    trace = tmp_path / "a.stk"
    record_heap(trace, *build_heap(folder, "glibc"), 2, "busy", 60, "churn")

    assert ROUGH in said_of(trace)


@pytest.mark.thorough
def test_a_thread_that_waits_for_a_slowed_one_is_scaled_by_its_own_progress(folder, tmp_path):
    trace = tmp_path / "a.stk"
    truth = record_heap(trace, *build_heap(folder, "glibc"), 4, "busy", 2000, "churn", "helper")

    # It is scaled by CPU times, in which the scheduler has a say.
    expect_time(found_in(trace)["helper"].allocated / truth["helper"].allocated).about(1, 0.25)


@pytest.mark.thorough
def test_a_range_has_what_was_allocated_in_it_and_a_command_what_it_held_at_its_end(
    folder, tmp_path
):
    trace = tmp_path / "a.stk"
    command = *build_heap(folder, "glibc"), 0.8, "ticks", 0, "by_malloc"
    agent("--heap", "-o", trace, "--", *command, input="\n")
    whole = by_leaf(trace, "inuse_space")["by_malloc"]
    early, late = (by_leaf(trace, "inuse_space", side, "+400ms") for side in ("--to", "--from"))

    assert whole > 0.5 * 20 * 50000
    assert early["by_malloc"] + late["by_malloc"] == whole
    assert 0 < early["by_malloc"] < whole


@pytest.mark.thorough
def test_what_a_process_held_goes_with_its_exec(tmp_path):
    trace = tmp_path / "a.stk"
    script = (
        "import os, time; time.sleep(0.3); kept = bytearray(30_000_000); time.sleep(0.9);"
        "os.execv('/bin/sleep', ['sleep', '0.1'])"
    )
    agent("--heap", "-o", trace, "--", "/usr/bin/python3", "-S", "-c", script)
    totals = {metric["name"]: metric["total"] for metric in info(trace)["metrics"]}

    assert totals["alloc_space"] > 30_000_000
    assert totals["inuse_space"] < 1_000_000


@pytest.mark.thorough
def test_a_program_with_no_allocator_to_find_still_gets_its_cpu_profile(tmp_path):
    program = compile_workload("named.c", tmp_path / "bare", "-DNAME=first", "-static", "-s")
    result = agent("--heap", "-F", 999, "-o", tmp_path / "a.stk", "--", program, 900)

    assert "--heap: bare has no allocator that can be found" in result.stderr
    assert sum(folded(tmp_path / "a.stk", "--metric", "samples").values()) > 300


def test_the_agent_cannot_be_suspended_and_when_killed_leaves_no_breakpoint(folder, tmp_path):
    with started(*build_heap(folder, "glibc"), 0.1, "busy", 0, "churn", "by_") as target:
        with running(AGENT, "--heap", "-p", target.pid, "-o", tmp_path / "a.stk") as watcher:
            wait_for_probes(target.pid)
            watcher.send_signal(signal.SIGTSTP)
            time.sleep(0.05)
            assert "(stopped)" not in Path(f"/proc/{watcher.pid}/status").read_text()
        wait_until(lambda: not has_breakpoints(target.pid), "the breakpoints to go")

        assert play(target)["churn"].objects > 0
        target.stdin.close()
        assert target.wait(60) == 0


def test_a_child_that_is_no_target_loses_the_breakpoints_that_it_inherits(tmp_path):
    script = (
        "import os; print('ready'); input(); pid = os.fork(); pid and print(pid); os.read(0, 1)"
    )
    with started("/usr/bin/python3", "-Su", "-c", script) as parent:
        with recording(tmp_path / "a.stk", "--heap", "--no-children", "-p", parent.pid):
            wait_for_probes(parent.pid)
            parent.stdin.write("\n")
            parent.stdin.flush()
            child = int(parent.stdout.readline())
            wait_until(lambda: not has_breakpoints(child), "the child's breakpoints to go", 10)

            assert has_breakpoints(parent.pid)


@pytest.mark.thorough
def test_a_process_whose_main_thread_has_ended(folder, tmp_path):
    trace = tmp_path / "a.stk"
    with started(*build_heap(folder, "glibc"), 0.1, "thread", 0, "by_malloc") as target:
        thread = max(map(int, os.listdir(f"/proc/{target.pid}/task")), key=target.pid.__ne__)
        wait_until(lambda: not Path(f"/proc/{target.pid}/maps").read_text(), "its main thread")
        with recording(trace, "--heap", "-p", target.pid):
            wait_for_probes(thread, seconds=1)
            truth = play(target)

    assert found_in(trace)["by_malloc"] == truth["by_malloc"]
