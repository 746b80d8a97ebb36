"""--event. This needs no hardware counters: those are in tests/e2e/arm64/test_arm64_events.py."""

import collections
import re
import signal
import subprocess

import pytest
from chance import expect_share
from harness import AGENT, Share, agent, compile_workload, folded, info, run, running, stacktap
from recording import chain_share, record, recording, rooted_share, user_stacks, wait_until
from test_agent_ends import all_bpf_objects, bpf_objects

CALLS = "raw_syscalls:sys_enter"
GETPPID = "syscalls:sys_enter_getppid"
FUNCTIONS = "main fault touch_many descend touch_some touch_few call ask_often ask_seldom".split()


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return compile_workload("events.c", tmp_path_factory.mktemp("events") / "events")


def asking_for(*events):
    return [word for event in events for word in ("--event", event)]


def stacks_of(trace, event):
    return user_stacks(trace, "--metric", event)


def count_in(stacks, *chain):
    return chain_share(stacks, *chain).part


def whole_share(trace, event):
    facts = info(trace, "--metric", event)
    return Share(facts["whole"], facts["user_stacks"])


def perf_stacks(folder, event, *command):
    """Every event, with the stacks that perf itself unwinds."""
    data = folder / "perf.data"
    options = "-q", "-N", "--no-bpf-event", "-c", 1, "-m", "32M", "--call-graph", "dwarf,2048"
    run("perf", "record", *options, "-e", event, "-o", data, *command)
    script = run("perf", "script", "-i", data, "-F", "ip,sym", "--no-inline").stdout
    samples = script.strip().split("\n\n")
    return collections.Counter(tuple(re.findall(r"(?m)^\s*\w+ (\S+)", one)) for one in samples)


@pytest.fixture(scope="module")
def fresh(workload, tmp_path_factory):
    """A command's first milliseconds, in which the agent has no rules for it yet."""
    trace = tmp_path_factory.mktemp("fresh") / "a.stk"
    events = asking_for("page-faults", "faults:k", "minor-faults/10", CALLS, GETPPID)
    return record(trace, *events, "--", workload, 12)


@pytest.mark.sampled
@pytest.mark.parametrize("event", ["page-faults", CALLS])
def test_agrees_with_perf(tmp_path, workload, fresh, event):
    ours, theirs = folded(fresh, "--metric", event), perf_stacks(tmp_path, event, workload, 12)

    assert sum(ours.values()) == pytest.approx(sum(theirs.values()), rel=0.03)
    assert chain_share(theirs, "main") > 0.9
    for name in FUNCTIONS:
        assert chain_share(ours, name) == pytest.approx(chain_share(theirs, name), abs=0.03), name
    assert whole_share(fresh, event) >= 0.99
    assert rooted_share(stacks_of(fresh, event)) >= 0.99


@pytest.mark.sampled
@pytest.mark.thorough
def test_a_system_call_a_period_and_a_modifier(fresh):
    calls, tenths = stacks_of(fresh, GETPPID), stacks_of(fresh, "minor-faults")
    in_kernel = folded(fresh, "--metric", "faults:k", "--annotate")

    assert count_in(calls, "_start", "ask_often", "getppid") == pytest.approx(840, rel=0.05)
    assert count_in(tenths, "touch_many") == pytest.approx(720, rel=0.15)
    assert info(fresh, "--metric", "minor-faults")["samples"] < 140
    assert in_kernel and all(stack[-1].endswith("_[k]") for stack in in_kernel)


@pytest.mark.sampled
@pytest.mark.thorough
def test_a_flood_is_throttled_and_its_total_stays_right(tmp_path, workload):
    trace = record(tmp_path / "a.stk", "--event", CALLS, "--", workload, "calls", 2_000_000)
    stacks, facts = stacks_of(trace, CALLS), info(trace, "--metric", CALLS)

    assert count_in(stacks, "call", "getppid") == pytest.approx(2_000_000, rel=0.03)
    expect_share(Share(count_in(stacks, "ask_often"), 2_000_000), weight=1000).about(0.7, 0.03)
    assert count_in(stacks, "ask_at_last", "getppid") == 1
    assert facts["samples"] < 200_000 and facts["lost"] == 0
    assert re.search(
        r"throttled, so [\d,]+ samples stand for 2,000,\d+ events", str(facts["notes"])
    )


@pytest.mark.sampled
@pytest.mark.thorough
def test_an_agent_that_falls_behind_keeps_room_for_the_clock(tmp_path, workload):
    """The new program is unknown to the stopped agent, so each sample has a copy of its stack."""
    trace = tmp_path / "a.stk"
    script = f"read _; {workload} faults 50000; read _"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with running("sh", "-c", script, **pipes) as shell:
        with recording(trace, "-F", 99, "--event", "faults", "-p", shell.pid) as process:
            process.send_signal(signal.SIGSTOP)
            shell.stdin.write(b"\n")
            shell.stdout.readline()
            process.send_signal(signal.SIGCONT)

    assert sum(folded(trace, "--metric", "faults").values()) == pytest.approx(50_000, rel=0.35)
    assert info(trace)["lost"] == 0
    expect_share(whole_share(trace, "cpu")).at_least(0.99)


@pytest.mark.sampled
@pytest.mark.thorough
def test_samples_inside_each_other_keep_their_stacks(tmp_path, workload):
    """The clock and a counter interrupt the walks at faults and under the lock of the mappings."""
    events = "faults", "mmap_lock:mmap_lock_acquire_returned", "cpu-clock/100000"
    options = "-F", 4999, "--off-cpu", *asking_for(*events)
    trace = record(tmp_path / "a.stk", *options, "--", workload, "faults", 60_000)

    for metric in ("cpu", "faults", events[1], "cpu-clock"):
        stacks = stacks_of(trace, metric)
        deep = [stack for stack in stacks if "touch_some" in stack]

        assert whole_share(trace, metric) >= 0.99
        assert deep and all(stack.count("descend") == 21 for stack in deep)
    assert "cpu-clock: it fired too often" in str(info(trace)["notes"])


@pytest.mark.sampled
@pytest.mark.thorough
def test_the_faults_of_our_own_reads_are_left_out(tmp_path, workload):
    event = "exceptions:page_fault_kernel"
    trace = record(tmp_path / "a.stk", *asking_for(event, "faults"), "--", workload, 1)
    stacks = folded(trace, "--metric", event)

    assert chain_share(stacks, "load_elf_binary") > 0
    assert not any("bpf_" in name for stack in stacks for name in stack)


@pytest.mark.sampled
@pytest.mark.thorough
def test_an_interrupt_is_not_charged_to_the_code_that_it_hits(tmp_path, workload):
    event = "timer:hrtimer_expire_entry"
    trace = record(tmp_path / "a.stk", "--event", event, "--", workload, "faults", 50_000)
    stacks = folded(trace, "--metric", event, "--annotate")

    assert {stack[0] for stack in stacks} == {"[interrupts]"}
    assert all(name.endswith("_[k]") for stack in stacks for name in stack[1:])
    assert not any("fault" in name for stack in stacks for name in stack)
    assert "fires in interrupts" in str(info(trace)["notes"])


HOARD = """
import time
def hoard():
    return [b"x" * 50_000 for _ in range(100)]
time.sleep(0.3)
hoard()
"""


@pytest.mark.sampled
@pytest.mark.thorough
def test_record_passes_it_on_and_stacks_have_a_runtimes_frames(tmp_path):
    output = tmp_path / "a.folded"
    options = "--event", "faults", "--metric", "faults", "-o", output
    stacktap("record", *options, "--", "/usr/bin/python3", "-Sc", HOARD)

    assert count_in(user_stacks(output), "_start", "hoard") > 1000


def test_nothing_stays_in_the_kernel_after_a_kill(tmp_path):
    trace = tmp_path / "a.stk"
    with running("sleep", 600) as target:
        arguments = "-o", trace, "-p", target.pid, "--event", "sched:sched_switch"
        with running(AGENT, *arguments) as process:
            wait_until(lambda: trace.exists() and trace.stat().st_size, "the agent")
            objects = bpf_objects(process.pid)
            assert objects and objects <= all_bpf_objects()
        wait_until(lambda: not objects & all_bpf_objects(), "the kernel to free the programs")
        assert target.poll() is None


@pytest.mark.parametrize(
    "events, words",
    [
        (["page-fault"], "no such event; near names: page-faults,"),
        (["sched_switch"], "no such event; near names: sched:sched_switch,"),
        (["faults/0"], "the period must be a whole number"),
        (["faults/often"], "the period must be a whole number"),
        (["cs", "context-switches/5"], "already given, as cs"),
        (["cycles:pp"], "the only modifiers are :u and :k"),
        (["sched:sched_switch:k"], "a tracepoint takes none"),
        (["syscalls:*"], "at most 8 can be sampled at once; raw_syscalls:sys_enter"),
        (["sched:sched_wak*", "syscalls:sys_enter_get?id", "cs"], "at most 8 events"),
        (["lock:contention_end"], "could freeze the host"),
    ],
)
def test_bad_events(tmp_path, events, words):
    result = agent("-o", tmp_path / "a.stk", *asking_for(*events), "--", "true", status=2)

    assert words in result.stderr and result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())
