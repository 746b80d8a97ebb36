"""--focus, --ignore, --hide and --module."""

import pytest
import readers
import stk
from harness import agent, compile_workload, folded, stacktap
from stk import Frame, Module

COPY = Frame("memcpy", Module("/usr/lib/libc.so.6"))
BEAM = Module("[jit]", stk.MODULE_JIT)
MAP, LOOP = (Frame(name, BEAM, stk.JIT) for name in ("lists:map/2", "'Elixir.Shop':loop/1"))
STACKS = {
    ("main", "parse", COPY): 1,
    ("main", "parse", "peek"): 2,
    ("main", "render", COPY): 4,
    ("main", LOOP, MAP, LOOP): 8,
    ("main", LOOP, MAP): 16,
}


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "in.stk").write_bytes(stk.trace(STACKS))
    return tmp_path / "in.stk"


@pytest.mark.parametrize(
    "words, expected",
    [
        ("--focus ars", {"main parse memcpy": 1, "main parse peek": 2}),
        ("--focus ^peek$ --focus (?i)RENDER", {"main parse peek": 2, "main render memcpy": 4}),
        ("--ignore memcpy|loop", {"main parse peek": 2}),
        ("--focus parse --ignore peek --hide parse", {"main memcpy": 1}),
        ("--focus memcpy --hide parse --hide render", {"main memcpy": 5}),
        ("--module libc*", {"memcpy": 5}),
        ("--module /usr/lib/* --focus render", {"memcpy": 4}),
        ("--module app", {"main parse": 1, "main parse peek": 2, "main render": 4, "main": 24}),
        ("--module lists --module libc.so.6", {"lists:map/2": 24, "memcpy": 5}),
        ("--module Elixir.*", {f"{LOOP.name} {LOOP.name}": 8, LOOP.name: 16}),
    ],
)
def test_selections(trace, words, expected):
    stacks = folded(trace, "--group-by", "none", *words.split())
    assert {" ".join(stack): value for stack, value in stacks.items()} == expected


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("--focus operator(", 2, "--focus: 'operator(' is not a regular expression: missing"),
        ("--ignore *", 2, "--ignore: '*' is not a regular expression"),
        ("--hide [", 2, "--hide: '[' is not a regular expression"),
        ("--focus absent", 1, "no function matches 'absent'"),
        ("--ignore main", 1, "--ignore leaves no sample"),
        ("--hide .", 1, "--hide leaves no frame"),
        ("--module libm*", 1, "the modules are: "),
        ("--hide absent", 0, "warning: --hide: no function matches 'absent'"),
    ],
)
def test_mistakes(trace, words, status, message):
    assert message in stacktap("top", trace, *words.split(), status=status).stderr


@pytest.mark.parametrize("length, count", [(5000, 1), (18, 300)])
def test_a_pattern_cannot_hang(tmp_path, length, count):
    """Neither on one name, nor on many that are each just bearable."""
    (tmp_path / "in.stk").write_bytes(
        stk.trace({("a" * length + f"{n}",): 1 for n in range(count)})
    )
    result = stacktap("top", tmp_path / "in.stk", "--focus", "(a+)+$", status=1)
    assert "--focus: the pattern takes too long" in result.stderr


def test_what_was_inlined_into_a_hidden_function_stays_apart_from_its_caller(tmp_path):
    program, trace = compile_workload("shares.c", tmp_path / "shares"), tmp_path / "in.stk"
    agent("-F", 499, "-o", trace, "--", "timeout", "0.3", program, 9, status=124)
    options = "--focus", "^inner_inline$", "--hide", "^through_inlines$"

    stacktap("convert", trace, *options, "-o", tmp_path / "out.pprof")

    stacks = folded(trace, *options, "--annotate")
    assert stacks
    for stack in stacks:
        assert ";main;outer_inline;inner_inline_[i]" in ";".join(stack)
    costs = readers.pprof_costs(tmp_path / "out.pprof")
    assert costs.inclusive["main"] == costs.inclusive["outer_inline"] == costs.total
