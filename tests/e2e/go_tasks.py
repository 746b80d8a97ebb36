"""What tests/workloads/go_tasks.go must show as task_wait, on any processor."""

import collections

import stk
from chance import expect_time
from go_programs import names_of

TASK_WAIT = 5
STATES = {
    **dict.fromkeys(("mutex", "reader", "writer"), "lock"),
    "pipe": "io",
    **dict.fromkeys(("timer", "channel", "group", "cond", "thread", "panic", "deep"), "sleep"),
    **dict.fromkeys(("labels", "finalizer", None), "sleep"),
}


def tasks_of(trace):
    return [sample for sample in stk.samples(trace.read_bytes()) if sample.kind == TASK_WAIT]


def label(sample, key):
    return dict(sample.thread.labels).get(key)


def judge_still(samples):
    """The runtime's own goroutines would be more stacks with no job."""
    stacks = collections.defaultdict(set)
    for sample in samples:
        stacks[label(sample, "job")].add(tuple(names_of(sample)))

    assert {(label(s, "job"), label(s, "state")) for s in samples} == set(STATES.items())
    assert {sample.end for sample in samples} == {stk.WHOLE}
    assert all(len(found) == 1 for found in stacks.values())
    stack = {job: found.pop() for job, found in stacks.items()}
    assert stack[None][:4] == ("runtime.goexit", "runtime.main", "main.main", "main.still")
    assert "main.inlined" in stack["channel"] and "runtime.sigpanic" in stack["panic"]
    assert stack["deep"][0] == "runtime.goexit" and "main.inlined" in stack["deep"]
    assert stack["deep"].count("[frames left out]") == 1


def judge_moving(samples):
    times = collections.Counter()
    for sample in samples:
        names = names_of(sample)
        chains = {name.removeprefix("main.") for name in names} & {"left", "right"}
        if chains:
            assert chains == {label(sample, "job")} and sample.end == stk.WHOLE
        assert not names or names[0] == "runtime.goexit"
        times[chains.pop() if chains else "other" if names else "unread"] += sample.weight

    assert times["left"] and times["right"]
    expect_time(times["unread"] / times.total()).at_most(0.05)
