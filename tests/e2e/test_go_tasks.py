"""Parked goroutines of stripped programs, as the metric task_wait."""

import collections
import re
import subprocess
from datetime import datetime

import go_tasks
import pytest
import stk
from chance import expect_time
from go_programs import go_fixture  # noqa: F401
from go_programs import STRIPPED, attach, names_of
from go_tasks import label, tasks_of
from harness import agent, folded, info, running, stacktap
from recording import agent_arguments, has_chain

pytestmark = pytest.mark.sampled
CROWD = 50_000
Still = collections.namedtuple("Still", "trace account")


def span_of(trace):
    facts = info(trace)
    return [datetime.fromisoformat(facts[key]).timestamp() * 1e9 for key in ("start", "end")]


def time_in(samples, name):
    return sum(sample.weight for sample in samples if name in names_of(sample))


@pytest.fixture(scope="module")
def still(go, tmp_path_factory):
    """No thread of it runs while it is recorded."""
    trace = tmp_path_factory.mktemp("still") / "a.stk"
    lines, _ = attach(trace, [go.build("go_tasks", STRIPPED), "still"], "500ms", "--off-cpu")
    account = [re.findall(r"(\S+) \S*/(\S+:\d+)\t", line)[::-1] for line in lines]
    return Still(trace, [[f"{name} ({at})" for name, at in row] for row in account])


def test_each_wait_has_its_stack_its_state_and_all_of_the_time(still):
    samples, (start, end) = tasks_of(still.trace), span_of(still.trace)
    times = collections.Counter()
    for sample in samples:
        times[label(sample, "job")] += sample.weight

    go_tasks.judge_still(samples)
    assert len(samples) <= 3 * len(times), "a block has each stack once"
    for time in times.values():
        expect_time(time / (end - start)).about(1, within=0.1)


def test_lines_and_inlined_calls_are_as_the_runtime_tells_them(still):
    ours = folded(still.trace, "--metric", "task_wait", "--lines")
    # It shows no wrapper and no root, and of a deep stack only the leaf's end.
    waits = [
        [frame for frame in row if not frame.startswith(("runtime.goexit", "runtime.call"))]
        for row in still.account
        if any(frame.startswith("main.") for frame in row) and "printStacks" not in str(row)
    ]

    def is_within(theirs, stack):
        frames = iter(stack)
        return all(frame in frames for frame in theirs)

    assert len(waits) >= len(go_tasks.STATES) - 2
    for theirs in waits:
        assert any(is_within(theirs, stack) for stack in ours), theirs


def test_labels_are_read_within_their_limits(still):
    labels = next(s.thread.labels for s in tasks_of(still.trace) if label(s, "job") == "labels")

    assert sorted(labels) == sorted(
        [("job", "labels"), ("long", "x" * 255 + "…"), ("state", "sleep")]
        + [(f"key{i}", f"value{i}") for i in range(20)]
    )


def test_tasks_are_no_threads_and_no_part_of_wall(still, tmp_path):
    facts = info(still.trace)
    totals = {metric["name"]: metric["total"] for metric in facts["metrics"]}

    assert facts["default_metric"] == "wall" and totals["task_wait"]
    assert totals["wall"] == totals["cpu"] + totals["wait"]
    assert all(thread["tid"] for thread in facts["threads"])
    assert "main.manyLabels" not in str(folded(still.trace))
    stacktap("convert", still.trace, "--strict", "-o", tmp_path / "a.pb.gz")


def test_sums_of_tasks_do_not_hide_lost_samples(tmp_path):
    metric = stk.Metric(go_tasks.TASK_WAIT, "task_wait", "nanoseconds")
    writer = stk.Writer(metrics=[*stk.CLOCK_METRICS, metric])
    for _ in range(50):
        writer.add(stk.Sample(("main",)))
    for _ in range(5000):
        writer.add(stk.Sample(("main",), kind=metric.sample_kind, thread=stk.Thread(tid=0)))
    writer.add_loss(stk.Loss(50, stk.START_NS, stk.START_NS))
    (tmp_path / "a.stk").write_bytes(writer.finish())

    assert "50.0%" in str(info(tmp_path / "a.stk")["faults"])


def test_a_goroutine_that_moves_never_has_a_wrong_stack(go, tmp_path):
    command = go.build("go_tasks", STRIPPED), "moving"
    attach(tmp_path / "a.stk", command, "1s", "--off-cpu", "--budget", 100)

    go_tasks.judge_moving(tasks_of(tmp_path / "a.stk"))


def test_one_slow_call_stands_out_of_a_crowd_whose_totals_hold(go, tmp_path):
    trace, command = tmp_path / "a.stk", [go.build("go_tasks", STRIPPED), "crowd", CROWD]
    with running(*command, stdout=subprocess.PIPE, text=True) as target:
        assert target.stdout.readline() == "ready\n"
        agent(*agent_arguments(trace, ["-p", target.pid, "-d", "3s", "--off-cpu"]))
        start, end = span_of(trace)
        slow_time = to = 0
        while to < end:
            since, to = map(int, target.stdout.readline().split())
            slow_time += max(min(to, end) - max(since, start), 0)
    samples = tasks_of(trace)

    expect_time(time_in(samples, "main.slowCall") / slow_time).about(1, within=0.15)
    expect_time(time_in(samples, "main.starved") / (end - start) / CROWD).about(0.25, within=0.04)
    expect_time(time_in(samples, "runtime.goexit") / (end - start) / CROWD).about(1, within=0.1)


def test_a_goroutine_that_c_has_called_back_keeps_its_callers(go, tmp_path):
    program = go.build("go_callback", STRIPPED, "-buildmode=pie")
    attach(tmp_path / "a.stk", [program], "200ms", "--off-cpu")
    parked = [s for s in tasks_of(tmp_path / "a.stk") if "time.Sleep" in names_of(s)]
    mains, strangers = sorted({tuple(names_of(s)) for s in parked}, key=len, reverse=True)

    assert {sample.end for sample in parked} == {stk.WHOLE}
    assert "main.main" in mains and has_chain(mains, "runtime.cgocall", "runtime.cgocallback")
    assert strangers[:2] == ("runtime.goexit", "runtime.cgocallback")
