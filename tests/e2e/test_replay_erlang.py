"""Steps through Erlang code, and judges the stack at every instruction."""

import pytest
from erlang import QUIET, Erlang
from harness import TOOLS, run
from runtimes import programs

pytestmark = pytest.mark.thorough
SAME = "cases:same/1"
THROWS = {"erlang:throw/1", "erlang:raise/3"}
# Who can call whom. Any function can be collected for or be suspended.
CALLS = {
    "cases:steps/0": {"cases:stepped/1", "cases:stop/0"},
    "cases:stepped/1": {
        *(SAME, "cases:litters/1", "cases:unset_slots/2", "cases:catches/1", "cases:yields/0"),
        *("cases:collects/1", "cases:hashes/1"),
    },
    "cases:litters/1": {SAME},
    "cases:unset_slots/2": {SAME},
    "cases:catches/1": {"cases:throws/1"},
    "cases:throws/1": THROWS,
    "cases:yields/0": {"erlang:bump_reductions/1", SAME},
    "cases:hashes/1": {SAME, "erlang:phash2/1", "erlang:process_info/2"},
}
MARKS = {"[gc]", "[scheduler]"}


@pytest.mark.parametrize("flags", [[], ["+JPperf", "map"]], ids=["no_flag", "frame_pointers"])
@pytest.mark.parametrize("erl", programs("erlang", "erl"))
def test_every_instruction_has_a_stack_that_the_program_can_have(erl, flags, tmp_path):
    command = Erlang(erl, tmp_path).command("steps", "+S", "1", *QUIET, *flags)
    result = run(TOOLS / "replay_stops", "--step", *command, cwd=tmp_path)
    lines = [line.split("\t") for line in result.stdout.splitlines()]
    seen = set()

    assert result.stderr == ""
    sources = {tuple(frame.split("|")[:2]) for line in lines for frame in line if "|" in frame}
    assert len(sources) == len(dict(sources)), "a function has two files"
    assert all(dict(sources)[name].endswith("cases.erl") for name in CALLS)
    for way in ("as_it_comes", "agent"):
        own = [line for line in lines if line[2] == way]
        cut = 0
        for (moment, _, _, end, *frames), following in zip(own, own[1:]):
            names = [frame.split("|")[0] for frame in frames if "|" in frame]
            functions = [name for name in names if name not in MARKS]
            seen |= set(names)
            if end != "0":
                cut += int(following[0]) - int(moment)
            elif functions:
                assert functions[0].startswith("cases:'-prepare/1-fun"), (moment, names)
                assert functions[1] == "cases:steps/0"
            for caller, callee in zip(functions[1:], functions[2:]):
                assert callee in CALLS[caller], (way, moment, names)
        # The other way knows no mapping, and so not that it is in generated code.
        assert cut < int(own[-1][0]) * (0.001 if way == "as_it_comes" else 0.2)
    assert seen >= MARKS.union(*CALLS.values()) - THROWS
