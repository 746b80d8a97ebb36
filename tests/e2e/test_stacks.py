"""Stacks that unwinders get wrong."""

import os
import re

import pytest
import stk
from chance import expect_count, expect_share
from harness import WORKLOADS, Share, compile_workload, info, run, share
from recording import ROOTS, chain_share, is_sanitized, record, rooted_share, user_stacks

pytestmark = pytest.mark.sampled
GO_ROOTS = {
    f"runtime.{name}" for name in ("goexit", "mstart", "rt0_go", "mcall", "morestack", "sigtramp")
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_workload(
        "hard_stacks.c", tmp_path_factory.mktemp("stacks") / "hard", "-Wl,-z,lazy"
    )


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "a.stk"


def warm_stacks(trace, program, case):
    """A stack that a copy does not hold is whole only once the kernel has its rules."""
    return user_stacks(record(trace, "--", program, case, 500), "--last", "250ms")


@pytest.mark.parametrize(
    "case, chain",
    [
        ("vdso", ("repeat",)),
        ("stubs", ("repeat",)),
        ("realigned", ("leaf",)),
        ("handler", ("faults_at_once", "on_signal", "leaf")),
        ("ends_in_call", ("never_returns", "leaf")),
        ("deep", ("recurse",) * 1000 + ("leaf",)),
        ("frame_pointer", ("[jit]", "leaf")),
    ],
)
def test_whole_from_the_first_sample(trace, program, case, chain):
    stacks = user_stacks(record(trace, "--", program, case, 300))

    expect_share(rooted_share(stacks)).at_least(0.995)
    expect_share(chain_share(stacks, "_start", "main", case, *chain)).at_least(0.97)


@pytest.mark.parametrize(
    "case, chain",
    [
        ("alternate_stack", ("handler", "faults_at_once", "on_signal", "leaf")),
        ("large_frames", ("large_frame",) * 8 + ("leaf",)),
    ],
)
def test_whole_once_warm(trace, program, case, chain):
    found = chain_share(warm_stacks(trace, program, case), "_start", "main", case, *chain)
    expect_share(found).at_least(0.97)


def test_lazy_binding(trace, program):
    record(trace, "--", "env", "LD_BIND_NOT=1", program, "stubs", 400)
    stacks = {stack: count for stack, count in user_stacks(trace).items() if stack[0] != "env"}

    expect_share(rooted_share(stacks)).at_least(0.995)
    expect_share(chain_share(stacks, "main", "repeat", "call_libc", "_dl_fixup")).at_least(0.05)


def test_a_zero_frame_pointer_is_no_root(trace, program):
    stacks = user_stacks(record(trace, "--", program, "zero_frame_pointer", 300))

    found = share(stacks, lambda stack: stack[1:4] == ("[truncated]", "[jit]", "leaf"))
    expect_share(found).at_least(0.97)
    expect_share(Share(info(trace)["whole"], info(trace)["samples"])).below(0.03)
    assert "JIT code" in info(trace)["truncated"][0]["description"]


def test_generated_code_with_no_frame_is_followed_to_its_return(trace, program):
    stacks = user_stacks(record(trace, "--", program, "no_frame", 100))

    generated = {stack: count for stack, count in stacks.items() if stack[-1] == "[jit]"}
    expect_share(chain_share(generated, "_start", "main", "no_frame")).at_least(0.97)


def test_each_of_many_paths_keeps_its_own_samples(trace, program):
    record(trace, "-F", 9973, "--", program, "paths", 0)
    stacks = user_stacks(trace, "--group-by", "thread", "--no-inline")

    complete = [stack for stack in stacks if "end_of_path" in stack]
    expect_count(len(complete)).above(300)
    for stack in complete:
        bits = "".join(str(int(name == "one")) for name in stack if name in ("zero", "one"))
        assert len(bits) == 16 and int(bits[::-1], 2) == int(re.search(r"\d+", stack[0])[0])


def test_no_stack_bytes_reach_the_trace(trace, program):
    secret = "correct-horse-battery-staple"
    record(trace, "--", program, "secret", 300, env={**os.environ, "SECRET": secret})

    contents = b"".join(block.payload for block in stk.parse_blocks(trace.read_bytes()))
    assert info(trace)["unwound_in_kernel"] < info(trace)["whole"], "no stack was ever copied"
    assert b"secret" in contents, "the function of that name"
    assert secret[:8].encode() not in contents


@pytest.mark.parametrize(
    "compiler, flags, chain",
    [
        ("gcc", ["-static"], ("work", "compare")),
        ("gcc", ["-no-pie"], ("work", "compare")),
        ("gcc", ["-g0", "-fno-asynchronous-unwind-tables"], ("work", "compare")),
        ("gcc", ["-fno-asynchronous-unwind-tables"], ("work", "compare")),
        ("musl-gcc", ["-static"], ("work", "qsort_r", "compare", "strtod")),
        ("musl-gcc", [], ("work", "qsort_r", "compare", "strtod")),
    ],
)
def test_c_libraries_and_ways_to_link(tmp_path, trace, compiler, flags, chain):
    program = compile_workload("through_libc.c", tmp_path / "a", *flags, compiler=compiler)
    stacks = user_stacks(record(trace, "--", program, 150))

    facts = info(trace)
    # With both CPUs busy, the sanitizers can make the agent fall behind at its start.
    late = sum(cut["samples"] for cut in facts["truncated"] if cut["reason"] == "agent_behind")
    judged = facts["user_stacks"] - (late if is_sanitized() else 0)
    expect_share(Share(facts["whole"], judged)).at_least(0.995)
    expect_share(chain_share(stacks, *chain)).at_least(0.1)
    expect_share(chain_share(stacks, "work", "raise", "on_signal")).at_least(0.05)
    expect_share(chain_share(stacks, "_start", "main", "work")).about(0.5, within=0.15)


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w", "-buildmode=pie"]])
def test_go(tmp_path, trace, flags):
    run("go", "build", *flags, "-o", tmp_path / "a", WORKLOADS / "goroutines.go")
    stacks = user_stacks(record(trace, "--", tmp_path / "a", 1500))

    expect_share(rooted_share(stacks, GO_ROOTS | ROOTS)).at_least(0.995)
    chain = ("runtime.goexit", "main.work", *("main.descend",) * 101, "main.spin")
    expect_share(chain_share(stacks, *chain)).at_least(0.5)


def test_rust(tmp_path, trace):
    run("rustc", "-O", "-g", "-o", tmp_path / "a", WORKLOADS / "threads.rs")
    stacks = user_stacks(record(trace, "--", tmp_path / "a", 500))

    expect_share(rooted_share(stacks)).at_least(0.995)
    found = share(stacks, lambda stack: ";threads::work;threads::spin" in ";".join(stack))
    expect_share(found).at_least(0.97)


def test_openssl_assembly(trace):
    ciphers = ["sha512", "aes-128-cbc", "rsa2048"]
    record(trace, "--", "openssl", "speed", "-seconds", 1, "-bytes", 1024, *ciphers)

    facts = info(trace)
    expect_share(Share(facts["whole"], facts["user_stacks"])).at_least(0.99)
    expect_share(chain_share(user_stacks(trace), "__libc_start_call_main")).at_least(0.98)
