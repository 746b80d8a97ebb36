"""Node's frames at chosen moments, and at every instruction of calls in each of V8's tiers."""

import json
import re

import pytest
from gaps import ends_of
from harness import TOOLS, WORKLOADS, compile_workload, run
from node_replays import FLAGS, WAYS, WHOLE, check_order, check_steps, read_stacks
from nodes import NODES

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module", params=NODES)
def node(request):
    return request.param


@pytest.fixture(scope="module")
def addon(tmp_path_factory):
    path = tmp_path_factory.mktemp("addon") / "addon.node"
    return compile_workload("node_addon.c", path, "-shared", "-fPIC", "-fno-omit-frame-pointer")


def replay(node, *arguments, options=()):
    result = run(TOOLS / "replay_stops", "--first-lines", *options, node, *FLAGS, *arguments)
    return read_stacks(result.stdout)


def stops(node, addon, case, truth="/dev/null", flags=(), options=()):
    return replay(node, *flags, WORKLOADS / "node_stops.js", addon, truth, case, options=options)


def test_names_scripts_and_lines(node, addon, tmp_path):
    stacks = stops(node, addon, "names", tmp_path / "truth")
    truth = [json.loads(line) for line in (tmp_path / "truth").read_text().splitlines()]

    assert len(stacks) == len(truth) * len(WAYS)
    for stack in stacks:
        assert stack.end == WHOLE
        assert stack.frames[-len(stack.after("expect")) :] == truth[stack.moment - 1]


def test_a_script_with_no_file(node, addon):
    leaves = {tuple(stack.frames[-1]) for stack in stops(node, addon, "hiddenSource")}

    assert leaves == {("inUrl", "data:", 1), ("(anonymous <eval>:1)", "", 1)}


def test_built_ins_and_an_add_on_are_in_order(node, addon):
    check_order(stops(node, addon, "order"))


def test_a_stack_that_is_too_deep_keeps_both_ends(node, addon):
    stacks = stops(node, addon, "deep")

    assert len(stacks) == 16
    for stack in stacks[:4]:
        assert (stack.end, stack.after("deep")) == (WHOLE, 701 * ("recurse",))
    # Where the kernel has not walked it, its frames must fit in a copy, and in a sample.
    for stack in stacks[4:]:
        if stack.way == "agent" and (stack.end != WHOLE or stack.names.count("recurse") == 901):
            continue
        outer, inner = ends_of(stack.names)

        assert (stack.end, outer[0]) == (WHOLE, "_start")
        assert set(stack.after("deep")) == {"recurse"}
        assert outer.count("recurse") > 100 and inner.count("recurse") > 200


@pytest.mark.parametrize("is_late", [False, True], ids=["at_once", "late"])
def test_the_collector_never_causes_a_wrong_name(node, addon, is_late):
    flags, options = ["--compact-on-every-full-gc"], ["--late"] * is_late
    stacks = stops(node, addon, "churn", flags=flags, options=options)
    calls = [calls for stack in stacks if stack.way == WAYS[0] and (calls := stack.after("churn"))]

    assert len(calls) == 30
    for number, names in enumerate(calls):
        right = (f"a{number}", f"b{number}", f"c{number}", "apart")
        if is_late and number % 3:
            assert names in (right, (right[0], "apart"), ("", "apart"), (right[0], ""), ("", ""))
        else:
            assert names == right


def test_a_damaged_heap(node, addon):
    stacks = [stack for stack in stops(node, addon, "damage") if stack.moment > 1]
    families = [{name for name in s.names if re.fullmatch(r"[abc]\d+", name)} for s in stacks]

    assert len(stacks) == 180 * len(WAYS)
    assert {0, 1, 3} <= {len(family) for family in families}
    assert max(len(name) for stack in stacks for name, _, _ in stack.frames) <= 1100


def tiers_of(node):
    """Maglev is on from Node 24. A deoptimization takes too many steps for the main run."""
    version = int(node.id.split("-")[-1]) if node.id != "system" else 0
    return [
        "interpreter",
        "baseline",
        "turbofan",
        *["maglev"] * (version >= 24),
        *["deopt"] * (version > 0),
    ]


@pytest.mark.parametrize(
    "program, tier",
    [
        pytest.param(*n.values, tier, id=f"{n.id}-{tier}", marks=n.marks)
        for n in NODES
        for tier in tiers_of(n)
    ],
)
def test_every_instruction(program, tier):
    stacks = replay(program, WORKLOADS / "node_steps.js", tier, options=["--step"])

    check_steps(stacks, tier)
