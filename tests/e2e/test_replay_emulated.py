"""As test_replay.py, for programs of the other processor. An emulated step is slow, so each test
has few of them."""

import os
import re

import pytest
from harness import WORKLOADS, run
from native_replay import BOUND_AT_START, FRAME_POINTERS, NO_TABLES, PROTECTED
from native_replay import TAUGHT_KERNEL, Replay, replay
from processors import ARM64, HOST, LOADERS, OTHER, compile_for
from symbolizers import symbolize

pytestmark = pytest.mark.thorough
UNFRAMED = "-fomit-frame-pointer"


def build(folder, *flags, compiler="gcc", processor=OTHER):
    flags = "-DEMULATED", BOUND_AT_START, *flags
    return compile_for(processor, "steps.c", folder / "steps", *flags, compiler=compiler)


def emulate(program, cases, *options, processor=OTHER):
    return replay(program, cases + " end", "--emulate", *options, processor=processor)


@pytest.fixture(name="protected", scope="module")
def protected_program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("replay"), FRAME_POINTERS, PROTECTED[OTHER])


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", [UNFRAMED]),
        ("clang", ["-O0", PROTECTED[OTHER]]),
        ("gcc", [UNFRAMED, *NO_TABLES]),
        ("clang", [PROTECTED[OTHER], *NO_TABLES]),
    ],
)
def test_compiled_code_is_walked_exactly(tmp_path, compiler, flags):
    result = emulate(build(tmp_path, *flags, compiler=compiler), "calls realigned handler")

    assert result.faults == {}
    assert {"calls_in_tail", "variable_frame", "large_frame", "on_signal"} < {*result.ran}


def test_libc_with_lazy_binding_and_what_is_made_by_hand(tmp_path):
    program = build(tmp_path, "-Wl,-z,lazy", FRAME_POINTERS, PROTECTED[OTHER])

    result = emulate(program, "libc padding generated")

    assert result.faults == {}
    assert result.ran[LOADERS[OTHER]] > 1000 and result.ran["[jit]"] and result.ran["qsort@plt"]
    assert not any(place.startswith("$") for place in result.ran)


def test_a_signal_before_every_instruction(protected):
    result = emulate(protected, "interrupted realigned", "--interrupt")

    assert result.faults == {}
    assert result.ran["on_signal"] > 1000


def test_a_thread(tmp_path):
    program = build(tmp_path, "-static", PROTECTED[OTHER])

    result = Replay("--from", "start_thread", program, "thread", processor=OTHER)

    assert result.faults == {} and result.ran["in_thread"]


def test_a_goroutine(tmp_path):
    environment = {**os.environ, "GOARCH": "arm64" if OTHER == ARM64 else "amd64"}
    source = WORKLOADS / "steps.go"
    run("go", "build", "-ldflags=-w", "-o", tmp_path / "steps", source, env=environment)

    result = Replay("--from", "main.work", tmp_path / "steps", processor=OTHER)

    assert result.faults == {}
    assert result.ran["sort.insertionSort"] and result.ran["main.recurse"]


def test_the_emulator_serves_this_processor_too(tmp_path):
    result = emulate(build(tmp_path, processor=HOST), "handler", processor=HOST)

    assert result.faults == {} and result.ran["on_signal"]


def test_the_ways_of_arm64(tmp_path):
    """A caller in another register, which the kernel has only for a leaf; a record too far
    from the CFA for a rule to count from that; and a frame whose size depends on the processor."""
    result = emulate(build(tmp_path, processor=ARM64), "other", processor=ARM64)

    assert result.faults == {("missed", "leaf"): TAUGHT_KERNEL}
    assert result.ran["in_other_register"] and result.ran["vast_frame"]


def test_an_entry_point_that_leaves_no_frame(tmp_path):
    """As musl's on arm64, and with no tables either."""
    flags = "-static", "-nostdlib", *NO_TABLES
    program = compile_for(ARM64, "bare_steps_arm64.c", tmp_path / "steps", *flags)

    result = Replay("--emulate", program, processor=ARM64)

    assert result.faults == {} and result.ran["leaf"] and result.ran["never_returns"]


@pytest.mark.parametrize("option", ["force-bti", "pac-plt", "force-bti,-z,pac-plt"])
def test_longer_stubs_have_their_names(tmp_path, option):
    program = build(tmp_path, "-no-pie", "-Wl,-z," + option, processor=ARM64)
    code = run(f"{ARM64}-linux-gnu-objdump", "-d", "--section=.plt", program).stdout
    stubs = {int(start, 16): name for start, name in re.findall(r"(\w+) <(\w+@plt)>:", code)}

    for offset in (0, 16):
        found = symbolize([start + offset for start in stubs], program).stacks
        assert {address - offset: frame.name for address, [frame] in found.items()} == stubs
    assert "qsort@plt" in stubs.values()
