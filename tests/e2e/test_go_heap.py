"""Go's own heap profile, read from stripped programs."""

import os
import time

import pytest
import stk
from go_heaps import MEGABYTE, amount, judge_against_own, obeying, share_in_use
from go_programs import go_fixture  # noqa: F401
from go_programs import STRIPPED, names_of
from harness import agent, folded, info
from recording import agent_arguments, record, recording

pytestmark = [pytest.mark.sampled, pytest.mark.thorough]
# So that chance moves the sums by about 1%.
FINE_RATE = "rate 8192"


@pytest.fixture(name="program")
def program_fixture(go):
    return go.build("go_heap", STRIPPED)


@pytest.fixture(name="trace")
def trace_fixture(tmp_path):
    return tmp_path / "a.stk"


def glance(trace, target):
    """Gives what the agent says."""
    return agent(*agent_arguments(trace, ["--heap", "-p", target.pid, "-d", "50ms"])).stderr


def samples_of(trace, kind):
    return [s for part in stk.decode(trace.read_bytes()) for s in part.samples if s.kind == kind]


@pytest.mark.parametrize(
    "flags",
    [[STRIPPED], ["-buildmode=pie", f"{STRIPPED} -linkmode=external"]],
    ids=["static", "pie-with-libc"],
)
def test_stacks_and_amounts_are_those_of_the_programs_own_profile(go, flags, trace, tmp_path):
    with obeying(go.build("go_heap", *flags), tmp_path / "own.pb.gz") as target:
        target.tell("shapes", "collect", "collect", "profile")
        words = glance(trace, target)

    judge_against_own(trace, tmp_path / "own.pb.gz")
    assert "heap" not in words and "alloc" not in words
    assert not amount(trace, "alloc_space", "shapes")
    for sample in samples_of(trace, stk.HELD):
        names = names_of(sample)
        is_cut = "main.recurse" in names and "main.shapes" not in names
        assert (sample.end, sample.born_ns) == (
            stk.RUNTIME_LIMIT if is_cut else stk.WHOLE,
            0,
        ), names


def test_a_leak_has_its_true_size_and_garbage_has_none(program, trace):
    with obeying(program) as target:
        before = target.tell(FINE_RATE, "serve 24")
        with recording(trace, "--heap", "-p", target.pid):
            held = target.tell("serve 40")

    assert amount(trace, "inuse_space", "rememberSession") == pytest.approx(held, rel=0.1)
    assert amount(trace, "inuse_objects", "rememberSession") == pytest.approx(held / 256, rel=0.1)
    assert share_in_use(trace, "parseRequest", "renderReply") < 0.02
    for function, sessions in ("rememberSession", 1), ("parseRequest", 2), ("renderReply", 1):
        wanted = sessions * (held - before)
        assert amount(trace, "alloc_space", function) == pytest.approx(wanted, rel=0.1)


def test_a_range_has_what_grew_in_it_and_not_a_dropped_cache(program, trace):
    with obeying(program) as target:
        target.tell(FINE_RATE, "serve 8", "fill 32", "collect")
        with recording(trace, "--heap", "-p", target.pid):
            target.tell("serve 8", "sleep 300")
            middle = time.time()
            target.tell("serve 16", "drop", "collect")

    start = stk.decode(trace.read_bytes())[0].origin.start_unix_ns / 1e9
    cut = f"+{middle - start:.3f}s"
    for options, megabytes in ([], 32), (["--to", cut], 16), (["--from", cut], 16):
        found = amount(trace, "inuse_space", "rememberSession", *options)
        assert found == pytest.approx(megabytes * MEGABYTE, rel=0.15), options
    assert not amount(trace, "inuse_space", "fillCache")


def test_what_no_collection_has_seen_counts_only_by_its_stacks_past(program, trace):
    with obeying(program, env={**os.environ, "GOGC": "off"}) as target:
        held = target.tell(FINE_RATE, "serve 4", "collect", "serve 12", "churn 32")
        words = glance(trace, target)

    assert amount(trace, "inuse_space", "rememberSession") == pytest.approx(held, rel=0.1)
    assert share_in_use(trace, "parseRequest", "renderReply", "churn") < 0.02
    assert "from stacks that are newer than its last collection" in words


def test_a_command_counts_from_its_start_to_its_exit_at_each_rate(program, trace):
    script = "rate 2048\nsleep 200\nfill 16\nsleep 200\nrate 32768\nsleep 200\nfill 48\ncollect\n"
    record(trace, "--heap", "--", program, input=script + "sleep 200\n")

    for metric in "alloc_space", "inuse_space":
        assert amount(trace, metric, "fillCache") == pytest.approx(64 * MEGABYTE, rel=0.15)
    assert all(sample.born_ns for sample in samples_of(trace, stk.HELD))


def test_an_exec_frees_all(program, trace):
    with obeying(program) as target:
        target.tell(FINE_RATE, "fill 16", "collect")
        with recording(trace, "--heap", "-p", target.pid):
            target.tell("exec", FINE_RATE, "sleep 100", "serve 16", "collect")

    assert not amount(trace, "inuse_space", "fillCache")
    assert amount(trace, "alloc_space", "rememberSession") == pytest.approx(16 * MEGABYTE, rel=0.1)


def test_too_many_stacks_keep_their_sum(program, trace):
    count = 20_000
    with obeying(program) as target:
        target.tell("rate 1")
        with recording(trace, "--heap", "-p", target.pid):
            target.tell(f"spread {count}", "collect")

    stacks = folded(trace, "--metric", "inuse_objects")
    assert len(stacks) < count / 2 and "drawn by lot" in str(info(trace)["notes"])
    assert amount(trace, "inuse_objects", "branch") == pytest.approx(count, rel=0.1)
    assert amount(trace, "alloc_objects", "branch") == pytest.approx(count, rel=0.15)


def test_a_program_that_has_it_turned_off_is_told_the_cure_once(go, trace):
    environment = {**os.environ, "GODEBUG": "memprofilerate=8192"}
    command = "--heap", "--", go.build("counted", STRIPPED), 100
    words = agent(*agent_arguments(trace, command), input="\n" * 50, env=environment).stderr

    totals = {metric["name"]: metric["total"] for metric in info(trace)["metrics"]}
    assert words.count("turned off") == 1 and "runtime.MemProfileRate = " in words
    assert totals["samples"] and not totals["alloc_space"] and not totals["inuse_space"]
