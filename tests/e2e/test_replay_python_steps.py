"""Python's frames at every instruction of calls, returns and entries from C.

The truth is the series of stacks that sys.settrace saw in an earlier run of the same calls. The
samples must go through just that series, and skip nothing. While one stack gives way to the next, a
sample may show either, or be truncated; each test says where that may be.
"""

import itertools

import pytest
from python_replay import INTERPRETER, UNREADABLE, WHOLE, replay
from pythons import PYTHONS, pythons_where

pytestmark = pytest.mark.thorough
# In 3.11 and 3.12, the stores that link a frame come this soon after the one that publishes it.
MOST_UNLINKED_INSTRUCTIONS = 20
WITH_FRAME_OBJECTS = pythons_where(lambda facts: facts.minor < 11)


def without_repeats(items):
    return [item for item, _ in itertools.groupby(items)]


def assert_series(stacks, truth):
    steps, last = {0}, None  # step n leads from truth[n] to truth[n + 1]
    for stack in stacks:
        seen = [[name, file, line] for name, file, line, _ in stack.frames]
        steps |= {step + 1 for step in steps if truth[step + 1 : step + 2] == [last]}
        due = [truth[step : step + 2] for step in steps]
        steps = {step for step in steps if seen in truth[step : step + 2]}
        assert steps, f"instruction {stack.moment} has {seen}, and not one of {due}"
        last = seen
    assert max(steps) >= len(truth) - 2 and last == truth[-1]


def assert_places(stacks):
    """From its call to its return a function has one place, and all but <module> run there."""
    for depth in range(max(len(stack.frames) for stack in stacks)):
        calls = itertools.groupby(stacks, lambda s: [f.name for f in s.frames[depth:][:1]])
        for call in (list(call) for name, call in calls if name):
            place = call[0].frames[depth].place
            assert [s.moment for s in call if s.frames[depth].place != place] == []
            assert all(s.native[place - 1].startswith(INTERPRETER) for s in call), call[0].moment
            assert not depth or any(len(s.native) == place for s in call), call[0].moment


def step_through(python, folder, case):
    """Checks all whole stacks. Gives the version, and each truncated one with how long it lasts."""
    stacks, [(version, truth)] = replay(python, folder, "python_steps.py", case, options=["--step"])
    assert stacks[-1].moment > 2000
    # It goes twice from one stop to the next, and both are on the last line of run().
    truth = without_repeats(2 * [stack for stack in truth[1:] if len(stack) > 1])
    truncated = []
    for way in ("as_it_comes", "agent"):
        seen = [stack for stack in stacks if stack.way == way]
        whole = [stack for stack in seen if stack.end == WHOLE]
        assert_series(whole, truth)
        assert_places(whole)
        assert seen[-1].end == WHOLE
        truncated += [(a, b.moment - a.moment) for a, b in itertools.pairwise(seen) if a.end]
    return version, truncated


@pytest.mark.parametrize("case", ["calls", "from_c", "generators"])
@pytest.mark.parametrize("python", PYTHONS)
def test_every_instruction(python, case, tmp_path):
    version, truncated = step_through(python, tmp_path, case)

    for stack, instructions in truncated:
        assert version in ([3, 11], [3, 12]) and instructions <= MOST_UNLINKED_INSTRUCTIONS
        assert (stack.end, stack.native, stack.frames) == (UNREADABLE, [INTERPRETER], [])


def stepped(python, folder, case):
    stacks, _ = replay(python, folder, "python_steps.py", case, options=["--step"])
    return [stack for stack in stacks if stack.way == "as_it_comes"]


# Debian's own Python is newer.
if WITH_FRAME_OBJECTS:

    @pytest.mark.parametrize("python", WITH_FRAME_OBJECTS)
    def test_evaluators_that_cannot_be_counted_are_never_out_by_one(python, tmp_path):
        stacks = stepped(python, tmp_path, "like_a_greenlet")
        inside = [stack for stack in stacks if stack.frames[0].name == "like_a_greenlet"]
        cut = [stack for stack in inside if stack.end != WHOLE]

        assert_places([stack for stack in inside if stack.end == WHOLE])
        assert 0 < len(cut) < len(inside) / 4
        assert all(stack.native.count(INTERPRETER) == 1 for stack in cut)

    @pytest.mark.parametrize("python", WITH_FRAME_OBJECTS)
    def test_below_throw_a_frame_has_no_evaluator_and_the_stack_is_not_whole(python, tmp_path):
        stacks = stepped(python, tmp_path, "thrown")
        whole = [stack for stack in stacks if stack.end == WHOLE]

        assert_places(whole)
        assert {stack.frames[0].name for stack in whole} == {"<module>"}
        assert {stack.end for stack in stacks if stack.frames[-1].name == "leaf"} == {UNREADABLE}


def test_above_generated_code_whose_leaf_has_no_frame(tmp_path):
    """Its caller comes from the top of the stack, and Python's frames are placed by that one."""
    _, truncated = step_through("/usr/bin/python3", tmp_path, "generated")

    assert [stack for stack, _ in truncated if stack.native != [INTERPRETER]] == []
