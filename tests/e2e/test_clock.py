"""When samples are taken: loops that a clock could lock onto, and clocks that differ."""

import contextlib
import time
from datetime import datetime, timezone

import pytest
from chance import expect_count, expect_share, expect_time
from harness import AGENT, agent, compile_workload, info, run, running
from recording import chain_share, rooted_share, stolen_seconds, user_stacks

pytestmark = pytest.mark.sampled


@pytest.fixture(scope="module")
def periodic(tmp_path_factory):
    return compile_workload("periodic.c", tmp_path_factory.mktemp("clock") / "periodic")


def test_a_loop_as_long_as_a_tick(tmp_path, periodic):
    with running(periodic, 1_000_000) as target:
        agent("-F", 1000, "-d", "3s", "-p", target.pid, "-o", tmp_path / "a.stk")

    found = chain_share(user_stacks(tmp_path / "a.stk"), "first_fifth")
    expect_share(found).about(0.2, within=0.04)


@pytest.mark.thorough
def test_slow_loops_as_long_as_a_tick(tmp_path, periodic):
    """Both at once, to save time."""
    rates = {10_000_000: ["-F", 100], 10_101_010: []}
    with contextlib.ExitStack() as stack:
        agents = []
        for period, rate in rates.items():
            target = stack.enter_context(running(periodic, period))
            words = [*rate, "-d", "10s", "-p", target.pid, "-o", tmp_path / f"{period}.stk"]
            agents.append(stack.enter_context(running(AGENT, *words)))
        assert [process.wait(60) for process in agents] == [0, 0]

    for period in rates:
        stacks = user_stacks(tmp_path / f"{period}.stk")
        expect_share(chain_share(stacks, "first_fifth")).about(0.2, within=0.04)


@pytest.mark.parametrize("rate", [99, 4999])
def test_uneven_ticks_add_up_to_the_cpu_time(tmp_path, rate):
    program = compile_workload("named.c", tmp_path / "program")
    stolen_before = stolen_seconds()
    agent("-F", rate, "-o", tmp_path / "a.stk", "--", program, 2000)

    stolen = rate * (stolen_seconds() - stolen_before)
    expect_count(info(tmp_path / "a.stk")["samples"]).about(2 * rate, 0.06 * rate, stolen=stolen)


@pytest.mark.parametrize("offset", [864000, -100])
def test_agent_in_a_time_namespace(tmp_path, offset):
    program, trace = compile_workload("named.c", tmp_path / "program"), tmp_path / "a.stk"
    # A clock cannot be set back to before the boot.
    offset = max(offset, 1 - int(time.monotonic()))
    script = f"sleep 0.2; {program} 500"
    before = datetime.now(timezone.utc)
    run(
        "unshare",
        "-fT",
        f"--monotonic={offset}",
        AGENT,
        "-F",
        999,
        "--off-cpu",
        "-o",
        trace,
        "--",
        "sh",
        "-c",
        script,
    )

    facts = info(trace)
    start, end = (datetime.fromisoformat(facts[key]) for key in ("start", "end"))
    assert before < start < end < datetime.now(timezone.utc)
    assert facts["lost"] == 0
    stacks = user_stacks(trace, "--metric", "samples")
    expect_share(rooted_share(stacks)).at_least(0.99)
    expect_count(chain_share(stacks, "main", "named").part).about(500, within=50)
    waits = user_stacks(trace, "--metric", "wait")
    slept = sum(value for stack, value in waits.items() if stack[0] == "sleep")
    expect_time(slept).about(0.2e9, within=0.04e9)
