"""Targets that would cost the agent much, and what its budget does to their profiles."""

import os
import signal
import time
from datetime import datetime
from pathlib import Path
from subprocess import PIPE

import pytest
from chance import expect_count, expect_share, expect_time
from harness import AGENT, Share, agent, compile_workload, folded, info, run, running, share
from recording import (
    ROOTS,
    chain_share,
    record,
    recording,
    rooted_share,
    stolen_seconds,
    user_stacks,
    wait_until,
)

pytestmark = pytest.mark.sampled
NO_TABLES = ["-g0", "-fno-asynchronous-unwind-tables"]
LEAVES = ["many", "frameless", "holds_a_function", "uses_rbp"]
UNTIL_STOPPED_MS = 30000


@pytest.fixture(scope="module")
def mapper(tmp_path_factory):
    """The command for so many places and milliseconds."""
    folder = tmp_path_factory.mktemp("budget")
    program = compile_workload("mapper.c", folder / "mapper")
    other, library = (
        compile_workload("named.c", folder / f"{name}.so", "-shared", "-fPIC", f"-DNAME={name}")
        for name in ("other", "late")
    )
    return lambda places, mapping_ms, burning_ms: [
        program,
        places,
        mapping_ms,
        other,
        library,
        burning_ms,
    ]


def cut_short(facts):
    return sum(row["samples"] for row in facts["truncated"] if row["reason"] == "over_budget")


def wait_until_spent(process):
    """The faster the machine, the longer a flood takes to spend the budget."""
    assert any(b"the agent's budget was spent" in line for line in process.stderr)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("frames", ["-fno-omit-frame-pointer", "-fomit-frame-pointer"])
def test_a_vast_program_with_no_tables(tmp_path, compiler, frames):
    program = compile_workload("vast.c", tmp_path / "vast", *NO_TABLES, frames, compiler=compiler)
    trace = record(tmp_path / "a.stk", "--", program)

    stacks = user_stacks(trace)
    expect_share(rooted_share(stacks)).at_least(0.99)
    for leaf in LEAVES:
        of_leaf = {stack: count for stack, count in stacks.items() if stack[-1] == leaf}
        found = share(of_leaf, lambda stack: stack[-4:-1] == ("main", "outer", "inner"))
        expect_share(found).at_least(0.99)
        expect_share(chain_share(stacks, leaf)).at_least(0.1)
    # A quarter of the samples are each on a page that no other was on.
    facts = info(trace)
    expect_share(Share(facts["unwound_in_kernel"], facts["samples"])).at_least(0.9)


def test_a_mapping_loop_needs_no_budget(tmp_path, mapper):
    trace = record(tmp_path / "a.stk", "--", *mapper(1, 2000, 200))

    facts = info(trace)
    assert cut_short(facts) == 0
    expect_share(Share(facts["lost"], facts["samples"])).at_most(0.05)
    expect_share(chain_share(user_stacks(trace), "_start", "main", "map_and_unmap")).at_least(0.85)


def test_what_the_budget_costs_is_in_the_trace_and_ends_with_the_flood(tmp_path, mapper):
    trace, stolen_before = tmp_path / "a.stk", stolen_seconds()
    command = mapper(1000, UNTIL_STOPPED_MS, 4000)
    with recording(trace, "--budget", 2, "--", *command) as process:
        wait_until_spent(process)
        time.sleep(0.4)
        flood = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        os.kill(int(flood), signal.SIGUSR1)
        words = process.stderr.read().decode()
        process.wait()

    facts = info(trace)
    expect_count(cut_short(facts)).above(100)
    assert "cut short by --budget" in words.splitlines()[-1]
    assert any("raise --budget" in note for note in facts["notes"])
    stolen = 999 * (stolen_seconds() - stolen_before)
    start, end = (datetime.fromisoformat(facts[key]) for key in ("start", "end"))
    ticks = 999 * (end - start).total_seconds()
    expect_count(facts["samples"] + facts["lost"]).about(ticks, 0.5 * 999, stolen=stolen)
    found = share(folded(trace), lambda stack: stack[1] in {*ROOTS, "[truncated]"})
    expect_share(found).at_least(0.99)
    assert chain_share(user_stacks(trace), "other") == 0
    # The library was mapped while no file was opened.
    found = chain_share(user_stacks(trace, "--last", "500ms"), "_start", "enter", "late")
    expect_share(found).at_least(0.95)


@pytest.mark.parametrize("text", ["0", "101", "ten", "5x", "nan", ""])
def test_a_budget_is_a_percentage(text):
    result = agent("--budget", text, "-o", "/dev/null", "--", "true", status=2)

    assert f"--budget: '{text}' is not a percentage from 0.1 to 100" in result.stderr


def test_a_wait_that_began_without_budget_gets_its_stack_later(tmp_path, mapper):
    """How much later depends on how far the budget was overdrawn."""
    flood = " ".join(map(str, mapper(1000, UNTIL_STOPPED_MS, 0)))
    waiters = "for i in $(seq 20); do cat <&3 & sleep 0.03; done"
    stop = "kill -USR1 $flood; wait $flood"
    script = f"read go; exec 3<&0; {flood} & flood=$!; read spent; {waiters}; {stop}; echo; wait"
    trace = tmp_path / "a.stk"

    def truncated(*options):
        return chain_share(folded(trace, "--metric", "wait", *options), "[truncated]")

    def has_recovered():
        time.sleep(0.4)
        return truncated() > 0 and truncated("--last", "300ms") == 0

    with running("sh", "-c", script, stdin=PIPE, stdout=PIPE, bufsize=0) as shell:
        with recording(trace, "--off-cpu", "--budget", 1, "-p", shell.pid) as process:
            shell.stdin.write(b"\n")
            wait_until_spent(process)
            shell.stdin.write(b"\n")
            shell.stdout.readline()
            time.sleep(0.8)  # for a block from after the flood
            wait_until(has_recovered, "the stacks of the waits")

    expect_time(truncated()).above(0.005)
    expect_time(truncated("--last", "300ms")).below(0.01)


@pytest.mark.parametrize("given, taken", [(0, -5), (3, 3)])
def test_it_raises_its_own_priority_unless_one_was_given(given, taken):
    script = "nice; cut -d' ' -f19 /proc/$PPID/stat"
    nice = ["nice", "-n", given - os.nice(0)]
    result = run(*nice, AGENT, "-o", "/dev/null", "--", "sh", "-c", script)

    assert result.stdout.split() == [str(given), str(taken)]
