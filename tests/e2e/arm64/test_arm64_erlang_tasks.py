"""Waiting Erlang processes on arm64: cases of test_erlang_tasks.py."""

import pytest
from chance import expect_time
from erlang_tasks import HIBERNATES, differing_stacks, slow_call_times
from harness import WORKLOADS, run

pytestmark = pytest.mark.sampled
PACKAGES = ["erlang-base", "erlang-inets", "erlang-mnesia"]


def build(folder):
    run("erlc", WORKLOADS / "handlers.erl", cwd=folder)


def test_every_stack_is_the_one_that_the_node_reports(guest):
    answer = (guest / "applications.txt").read_text().strip()
    differing, count = differing_stacks(guest / "applications.stk", answer)

    # These two hibernate after a minute, which an emulated agent can need to start.
    assert set(differing) <= {"<0.1.0>", "<0.2.0>"}
    assert all(ours == [HIBERNATES] for ours, _ in differing.values())
    assert count > 60


def test_slow_handlers_in_a_crowd(guest):
    times = slow_call_times(guest / "service.stk", (guest / "service.txt").read_text().strip())

    assert set(times) == {"lasting", "fleeting"}
    for seen, true in times.values():
        expect_time(seen / true).about(1, within=0.2)
