"""Threads have the names that Python gave them."""

import collections
import re

import pytest
from chance import expect_count, expect_time
from harness import WORKLOADS, folded, share
from pythons import PYTHONS
from test_python import record_to_its_end

pytestmark = pytest.mark.sampled


@pytest.fixture(scope="module", params=PYTHONS)
def stacks(request, tmp_path_factory):
    """Each as its thread's name and ID, its functions, and its wall time."""
    trace = tmp_path_factory.mktemp("threads") / "a.stk"
    record_to_its_end(trace, request.param, WORKLOADS / "python_threads.py", options=["--off-cpu"])
    return [
        (*re.fullmatch(r"(.*) \(tid (\d+)\)", stack[0]).groups(), set(stack[1:]), value)
        for stack, value in folded(trace, "--metric", "wall", "--group-by", "thread").items()
    ]


@pytest.fixture(scope="module")
def names(stacks):
    """For each function, the wall time under each name of a thread."""
    found = collections.defaultdict(collections.Counter)
    for name, _, functions, value in stacks:
        for function in functions:
            found[function][name] += value
    return found


def test_names_are_whole(names):
    assert set(names["main"]) == {"MainThread"}
    assert set(names["long_name"]) == {"a name of more than 15 bytes: 線程"}
    assert set(names["own_dict"]) == {"own dict"}


def test_a_thread_that_python_did_not_name_keeps_the_kernels_name(names):
    assert set(names["unnamed"]) == {"python3"}


def test_a_renamed_thread_gets_its_new_name(names):
    assert set(names["second_name"]) == {"second"}
    expect_time(share(names["first_name"], lambda name: name == "first")).above(0.5)


def test_a_thread_never_gets_the_name_of_the_next_with_its_ident(names):
    numbers = {
        function: [int(name[6:]) for name in names[function] if name.startswith("brief-")]
        for function in ("even", "odd")
    }

    assert {number % 2 for number in numbers["even"]} == {0}
    assert {number % 2 for number in numbers["odd"]} == {1}
    expect_count(len(numbers["even"] + numbers["odd"])).at_least(15)


def test_one_thread_stays_one_thread(stacks):
    names_by_tid = collections.defaultdict(set)
    for name, tid, _, _ in stacks:
        names_by_tid[tid].add(name)
    split = [names for names in names_by_tid.values() if len(names) > 1]

    assert len(names_by_tid) > 30
    split.remove({"first", "second"})
    # A name does not reach back into an earlier block, at whose end a thread may be starting.
    assert len(split) <= 1 and all(any("brief-" in name for name in names) for names in split)
