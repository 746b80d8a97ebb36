"""Java's frames, from the kernel's step to their names, at chosen moments and at every instruction.

At a stop the truth is the JVM's own stack trace, and nothing is allowed for.
"""

import collections
import os
import re
import zipfile

import pytest
from harness import compile_workload
from gaps import GAP, assert_ends_are_true, ends_of
from jvm import SOURCES, WHOLE, each_jdk, methods, parse  # noqa: F401

pytestmark = pytest.mark.thorough
NAMELESS = parse("||0")
WAYS = ["as_it_comes", "agent", "kernel", "sleeper"]
# The compilers then do the same in each run, and before the program goes on.
STEADY = [
    "-Xbatch",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=exclude,*::slow*",
    "-XX:CompileCommand=dontinline,*::apart*",
]


def plain(frames):
    """A stack trace has a file's bare name, and hides the methods that lambdas are called by."""
    shown = (frame for frame in frames if "$$Lambda" not in frame.name)
    return [frame._replace(file=frame.file.rpartition("/")[2]) for frame in shown]


def own(frames):
    return [frame for frame in plain(frames) if frame.name.startswith(("Stops", "Native"))]


def stops(jdk, folder, method, *options, flags=()):
    """The stacks by case, each with its true frames. Other threads have the case None."""
    truth = folder / "truth"
    flags = [*STEADY, "-XX:MaxJavaStackTraceDepth=9000", "-Xss4m", *flags]
    stacks = jdk.replay(options, *flags, "Stops", truth, method)
    truths = [line.split("\t") for line in truth.read_text(encoding="utf-8").splitlines()]
    cases = collections.defaultdict(list)
    for stack in stacks:
        case, *frames = truths[stack.moment - 1]
        case = case if any(frame.name == "Native.stop" for frame in stack.frames) else None
        cases[case].append((stack, [*map(parse, frames), parse("Native.stop|Native.java|0")]))
    return cases


@pytest.fixture(name="cases", scope="module")
def stops_by_case(jdk, tmp_path_factory):
    return stops(jdk, tmp_path_factory.mktemp("stops"), "cases")


EXACT = dict(
    interpreted=1,
    compiled=2,
    through_native=2,
    initialiser=1,
    reflection=1,
    deep=1,
    in_a_loop=1,
    deoptimised=1,
)


@pytest.mark.parametrize("case", EXACT)
def test_names_and_lines(cases, case):
    assert [stack.way for stack, _ in cases[case]] == WAYS * EXACT[case]
    for stack, truth in cases[case]:
        assert (stack.end, own(methods(stack))) == (WHOLE, own(truth))
        assert methods(stack)[0][:2] == ("java.lang.Thread.run", "java/lang/Thread.java")
        assert set(plain(truth)) <= set(plain(methods(stack)))


def test_native_frames_stand_between_javas(cases):
    for stack, _ in cases["through_native"]:
        names = " ".join(frame.name for frame in stack.frames)
        call = r"Native.callBack Java_Native_callBack native_middle \S*( \S*)+? Stops.calledBack "
        assert re.search(f"({call}){{3}}.* Native.stop ", names)


def test_all_other_threads_are_whole(cases):
    assert len({stack.tid for stack, _ in cases[None]}) > 8
    assert [stack for stack, _ in cases[None] if stack.end != WHOLE] == []


def test_virtual_threads(jdk, cases):
    count = len(WAYS) * (jdk.version >= 21)

    assert len(cases["virtual"]) == len(cases["virtual_resumed"]) == count
    for stack, truth in cases["virtual"]:
        assert (stack.end, own(methods(stack))) == (WHOLE, own(truth))
    for stack, truth in cases["virtual_resumed"]:
        names = [frame.name for frame in stack.frames]
        gap = names.index("[frames in the heap]")
        frames = own(methods(stack))

        assert (stack.end, names[gap - 1]) == (WHOLE, "jdk.internal.vm.Continuation.run")
        assert len(frames) > 4 and frames == own(truth)[-len(frames) :]


def test_calls_through_the_foreign_function_interface(jdk, cases):
    assert len(cases["upcall"]) == len(WAYS) * (jdk.version >= 22)
    for stack, truth in cases["upcall"]:
        names = " ".join(frame.name for frame in stack.frames)

        assert (stack.end, own(methods(stack))) == (WHOLE, own(truth))
        assert re.search("Upcall.sort .* qsort_r .* Upcall.compare", names)


@pytest.mark.parametrize("case", ["too_deep", "too_deep_through_native"])
def test_a_stack_that_is_too_deep_keeps_both_ends(cases, case):
    assert len(cases[case]) >= 4
    for stack, truth in cases[case]:
        if stack.way == "agent" and (stack.end, own(methods(stack))) == (WHOLE, own(truth)):
            continue
        outer, inner = (
            own(methods(stack._replace(frames=end))) for end in ends_of(stack.frames, parse(GAP))
        )

        # The agent's copy of the stack does not hold so many native frames.
        assert stack.end == WHOLE or stack.way == "agent"
        assert_ends_are_true(outer, inner, own(truth), 150 if case == "too_deep" else 5)


def test_methods_at_the_addresses_of_unloaded_ones(jdk, tmp_path):
    pairs = stops(jdk, tmp_path, "unloading", "--thread", "stopped")["unloading"]

    assert len({truth[-3].name for _, truth in pairs}) == 12
    for stack, truth in pairs:
        assert (stack.end, own(methods(stack))) == (WHOLE, own(truth))


def test_methods_that_are_redefined(jdk, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: Stops\nCan-Redefine-Classes: true\n")
    flags = [f"-javaagent:{tmp_path}/a.jar"]
    pairs = stops(jdk, tmp_path, "redefinition", "--thread", "stopped", flags=flags)["redefinition"]

    assert len(pairs) == 8 * len(WAYS)
    for stack, truth in pairs:
        # The JVM's own stack traces go on with the first file.
        true = truth[-3]._replace(file=f"File{stack.moment - 1}.java")
        assert (stack.end, methods(stack)[-3]) == (WHOLE, true)


def test_a_late_agent_gives_no_name_rather_than_the_next_methods(jdk, tmp_path):
    truth = tmp_path / "truth"
    stacks = jdk.replay(["--late", "--thread", "stopped"], *STEADY, "Stops", truth, "unloading")

    assert len(stacks) == 11
    for number, stack in enumerate(stacks):
        short = {frame.name for frame in stack.frames if "$Short.name" in frame.name}
        assert short <= {f"Stops$Short.name{1000 + number}"}
        assert "Stops.run" in {frame.name for frame in stack.frames}


def is_possible(frames, source):
    """Each of ours has its callee's name on its line."""
    for caller, callee in zip(frames, frames[1:]):
        if caller.file == "Steps.java" and callee.file in ("Steps.java", "Native.java"):
            if callee.name.rpartition(".")[2] + "(" not in source[caller.line - 1]:
                return False
    return True


@pytest.mark.parametrize(
    "flag, stub",
    [("-Dsafepoint=true", "SafepointBlob"), ("-XX:TieredStopAtLevel=1", "unwind_exception")],
    ids=["c2", "c1"],
)
def test_every_instruction(jdk, flag, stub):
    options = ["--step", "--thread", "stepped"]
    stacks = jdk.replay(options, *STEADY, flag, "-Drounds=20000", "Steps")
    source = (SOURCES / "Steps.java").read_text().splitlines()
    names = {frame.name for stack in stacks for frame in stack.frames}
    in_kernel = [stack for stack in stacks if stack.way == WAYS[0]]
    cut = sum(b.moment - a.moment for a, b in zip(in_kernel, in_kernel[1:]) if a.end != WHOLE)

    assert {"vtable chunks", "I2C/C2I adapters", "Steps.inlined", "Steps.calledBack"} <= names
    assert not any(NAMELESS in stack.frames for stack in stacks)
    assert any(stub in name for name in names)
    assert [stack for stack in stacks if not is_possible(methods(stack), source)] == []
    assert {methods(stack)[0].name for stack in stacks if stack.end == WHOLE} == {"Steps.run"}
    assert cut <= 0.01 * in_kernel[-1].moment


def test_damaged_memory_cuts_stacks_and_loses_names(jdk, tmp_path):
    library = compile_workload("damaging_reads.c", tmp_path / "damage.so", "-shared", "-fPIC")
    asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    environment = {**os.environ, "LD_PRELOAD": library, "DAMAGE_SEED": "1", "ASAN_OPTIONS": asan}
    options = ["--step", "--thread", "stepped"]
    stacks = jdk.replay(options, *STEADY, "-Drounds=20000", "Steps", env=environment)
    frames = {frame for stack in stacks for frame in stack.frames}

    assert {stack.end == WHOLE for stack in stacks} == {True, False}
    assert NAMELESS in frames and any(frame.name == "Steps.run" for frame in frames)
