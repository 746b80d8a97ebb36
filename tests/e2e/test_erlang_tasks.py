"""The metric `task_wait` of Erlang processes."""

import os
import time

import pytest
from chance import expect_share, expect_time
from erlang import started
from erlang_tasks import (
    RESTLESS,
    SLOW_CALL,
    build,
    differing_stacks,
    impossible_stacks,
    node,
    slow_call_times,
    span_ns,
    waits,
    waits_of_tasks,
)
from harness import share, stacktap
from recording import record, recording
from runtimes import programs

pytestmark = pytest.mark.sampled
CROWD = 20000


def starter(erl, folder):
    build(erl, folder)
    return lambda *case, **options: node(erl, folder, *case, **options)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    return starter("/usr/bin/erl", tmp_path_factory.mktemp("handlers"))


@pytest.fixture(scope="module", params=programs("erlang", "erl"))
def start_each(request, tmp_path_factory):
    """For what depends on how a version lays out its processes, and its table of them."""
    return starter(request.param, tmp_path_factory.mktemp("handlers"))


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "a.stk"


def watch(trace, pid, duration):
    return record(trace, "-p", pid, "-d", duration, "--off-cpu")


def idle_time(stacks):
    return sum(time for stack, time in stacks.items() if stack[1:] == ("handlers:idle/0",))


def test_slow_handlers_in_a_crowd(start, trace):
    with start("service", CROWD, 3, 3, flags=["+P", "65536"]) as service:
        watch(trace, service.pid, "2s")
        time.sleep(0.2)
        times = slow_call_times(trace, service.ask())
        listing = stacktap("stacks", "-p", service.pid).stdout
    start_ns, end_ns = span_ns(trace)
    tasks = waits_of_tasks(trace)

    assert set(times) == {"lasting", "fleeting"}
    for seen, true in times.values():
        expect_time(seen / true).about(1, within=0.1)
    assert idle_time(waits(trace)) / (end_ns - start_ns) == pytest.approx(CROWD, rel=0.05)
    assert {stack[-2:] for stack in waits(trace) if stack[-1] == "gen:do_call/4"} <= {
        ("gen_server:call/3", "gen:do_call/4"),
        ("[truncated]", "gen:do_call/4"),
    }
    assert any(label.endswith("> backend") for label in tasks)
    assert sum(any(SLOW_CALL in stack for stack in stacks) for stacks in tasks.values()) > 5
    assert len(tasks) < 700
    assert f"{CROWD:,} tasks, sleep" in listing and "> backend" in listing


def test_every_stack_of_an_idle_node_is_the_one_that_it_reports(start_each, trace):
    with start_each("applications") as applications:
        answer = applications.listen()
        watch(trace, applications.pid, "0.3s")
    differing, count = differing_stacks(trace, answer)

    assert differing == {}
    assert count > 60


def test_states_and_deep_stacks_with_frame_pointers(start, trace):
    with start("states", flags=["+S", "1", "+JPperf", "map"]) as states:
        watch(trace, states.pid, "0.5s")
    tasks = {label.split()[-1]: set(stacks) for label, stacks in waits_of_tasks(trace).items()}
    by_state = waits(trace, "--group-by", "label:state")
    descend, idle = "handlers:descend/1", "handlers:idle/0"

    assert tasks["hibernates"] == {("erlang:hibernate/3",)}
    assert {stack[1:] for stack in tasks["deep"]} == {(descend, idle)}
    assert {stack[1:] for stack in tasks["bottomless"]} == {
        (descend, "[frames left out]", descend, idle)
    }
    (mutual,) = tasks["mutual"]
    assert mutual[1:] == ("handlers:ping/1", "handlers:pong/1") * (len(mutual) // 2 - 1) + (idle,)
    assert {stack[-1] for stack in tasks["suspended"]} == {"handlers:spin/0"}
    assert {stack[0] for stack in by_state if stack[-1] == "prim_inet:accept0/3"} == {"state=io"}
    # One is suspended, and of two others one has the only scheduler.
    spinning = {s: n for s, n in by_state.items() if s[-1] == "handlers:spin/0"}
    expect_time(share(spinning, lambda s: s[0] == "state=runnable")).about(0.5, within=0.15)


def watch_from_another_cpu(start, trace, case, *options, flags=()):
    """An agent that displaced the node would find it at rest."""
    first, last = (["taskset", "-c", pick(os.sched_getaffinity(0))] for pick in (min, max))
    with start(case, flags=flags, through=first) as watched:
        with recording(trace, "-p", watched.pid, "--off-cpu", *options, through=last):
            time.sleep(1.5)


def test_processes_that_move_while_they_are_read(start, trace):
    watch_from_another_cpu(start, trace, "restless")
    own = {s[1:]: n for s, n in waits(trace).items() if s[-1].startswith("handlers:")}
    echoes = {stack: n for stack, n in own.items() if stack[-1] == "handlers:echo/2"}

    assert set(own) >= set(RESTLESS)
    assert impossible_stacks(own) == []
    expect_share(share(echoes, lambda stack: stack[0] != "[truncated]"), weight=1e7).at_least(0.85)


def test_reloaded_code_has_the_name_of_its_time(start, trace):
    watch_from_another_cpu(start, trace, "reloads", "-F", 1999, "--budget", 100, flags=["+S", "1"])
    whole = [stack for stack in waits(trace) if stack[1] != "[truncated]"]

    assert {(s[-2], s[-1].split(" [")[0]) for s in whole if s[-1].startswith("changing:")} == {
        ("handlers:run_early/0", "changing:early/0"),
        ("handlers:run_later/0", "changing:later/0"),
    }


def test_more_processes_start_than_were_foreseen(start, trace):
    with start("burst", CROWD) as burst, recording(trace, "-p", burst.pid, "--off-cpu"):
        time.sleep(0.3)
        before_ns = time.time_ns()
        burst.ask()
        after_ns = time.time_ns()
        time.sleep(0.7)
    end_ns = span_ns(trace)[1]
    each_ns = idle_time(waits(trace)) / CROWD

    expect_time(each_ns / (end_ns - after_ns)).at_least(0.4)
    expect_time(each_ns / (end_ns - before_ns)).at_most(1.3)


def test_elixirs_names(trace, tmp_path):
    script = 'Agent.start(fn -> 0 end, name: My.Agent); IO.puts("ready"); Process.sleep(:infinity)'
    with started(tmp_path, "elixir", "-e", script) as (pid, _):
        watch(trace, pid, "0.2s")

    assert any(label.endswith("> My.Agent") for label in waits_of_tasks(trace))
    assert any(stack[-1] == "Process.sleep/1" for stack in waits(trace))
