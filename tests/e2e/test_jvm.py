"""JVMs that were started with no flag, recorded by the agent."""

import contextlib
import json
import os
import shutil
import subprocess

import pytest
from chance import expect_count, expect_share
from harness import Share, folded, info, run, running, share
from jvm import SOURCES, each_jdk  # noqa: F401
from recording import chain_share, has_chain, record, rooted_share, user_stacks

pytestmark = pytest.mark.sampled
ROUND = ("java.lang.Thread.run", "Chains.busy", "Chains.round")
THROUGH_NATIVE = ("Native.callBack", "Java_Native_callBack", "native_middle", "Chains.calledBack")
CALLS = json.loads((SOURCES / "Chains.json").read_text())


def with_library(jdk, folder, change):
    """The launcher of a copy of the JDK, whose libjvm.so has been changed."""
    home = folder / "jdk"
    shutil.copytree(jdk.home, home, copy_function=os.symlink, ignore_dangling_symlinks=True)
    libraries = list(home.glob("**/server/libjvm.so"))
    for path in (home / "bin" / "java", *libraries):
        original = path.resolve()
        path.unlink()
        shutil.copy(original, path)
    for path in libraries:
        change(path)
    return home / "bin" / "java"


@contextlib.contextmanager
def chains(jdk, java, *flags):
    command = [java, *jdk.command(*flags, "Chains")[1:]]
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert b"ready\n" in process.stdout
        yield process.pid


@pytest.fixture(scope="module")
def trace(jdk, tmp_path_factory):
    """Of a stripped JVM that is warm, and then gone. A small heap makes it collect often."""
    folder = tmp_path_factory.mktemp("chains")
    java = with_library(jdk, folder, lambda library: run("strip", library))
    with chains(jdk, java, "-Xmn2m") as pid:
        return record(folder / "a.stk", "--off-cpu", "-p", pid, "-d", "1.2s")


def cpu_stacks(trace, *options):
    return user_stacks(trace, "--metric", "samples", *options)


def is_possible(stack):
    ours = [name for name in stack if name.startswith(("Chains", "Native."))]
    return all(b in CALLS[a] for a, b in zip(ours, ours[1:]) if a in CALLS)


def test_known_chains(trace):
    facts, busy = info(trace), cpu_stacks(trace, "--thread", "busy")

    assert facts["notes"] == []
    expect_share(Share(facts["whole"], facts["user_stacks"])).at_least(0.99)
    expect_share(Share(facts["unwound_in_kernel"], facts["samples"])).at_least(0.8)
    expect_share(chain_share(busy, "start_thread", *ROUND)).at_least(0.97)
    expect_share(chain_share(busy, "Chains.outer", "Chains.middle", "Chains.inner")).above(0.03)
    expect_share(chain_share(busy, *THROUGH_NATIVE, "Chains.inner")).above(0.03)
    expect_count(chain_share(busy, *THROUGH_NATIVE, "Native.burn", "native_burn").part).above(1)
    assert [stack for stack in busy if not is_possible(stack)] == []


def test_inlined_methods_are_marked(trace):
    compiled = cpu_stacks(trace, "--thread", "busy", "--no-inline")

    expect_share(chain_share(compiled, "Chains.busy")).at_least(0.97)
    assert not any(has_chain(stack, "Chains.outer", "Chains.middle") for stack in compiled)


def test_the_end_of_an_inlined_loop_is_not_charged_to_what_follows(jdk, tmp_path):
    """The loop in outer has a safepoint, and the next one is in shapes."""

    def times():
        process.stdin.write(b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(*jdk.command("Chains", "timed"), **pipes) as process:
        assert b"ready\n" in process.stdout
        before = times()
        trace = record(tmp_path / "a.stk", "-F", 4999, "-p", process.pid, "-d", "0.8s")
        outer, shapes = (end - start for start, end in zip(before[:2], times()))
    busy = cpu_stacks(trace, "--thread", "busy")
    found = [chain_share(busy, name).part for name in ("Chains.outer", "Chains.shapes")]

    expect_share(Share(found[0], sum(found))).about(outer / (outer + shapes), within=0.03)


def test_the_jvms_own_frames_fold_away(trace):
    def has_library(stack):
        return any(name.startswith("libjvm.so+") for name in stack)

    busy = cpu_stacks(trace, "--thread", "busy")
    unfolded = cpu_stacks(trace, "--thread", "busy", "--interpreter-frames")

    assert not any(has_library(stack) for stack in busy if ROUND[0] in stack)
    assert all(has_library(stack) for stack in unfolded if ROUND[0] in stack)


def test_the_collectors_threads_are_marked(trace):
    stacks = cpu_stacks(trace, "--group-by", "thread")

    expect_count(chain_share(stacks, "start_thread", "[gc]").part).above(2)
    assert not any("[gc]" in stack and ROUND[0] in stack for stack in stacks)


@pytest.mark.parametrize(
    "thread, chain",
    [
        ("sleeper", ("Chains.sleeps", "java.lang.Thread.sleep")),
        ("parker", ("Chains.parks", "java.util.concurrent.locks.LockSupport.park")),
        ("locker", ("Chains.locks",)),
    ],
)
def test_waiting_threads(trace, thread, chain):
    stacks = folded(trace, "--metric", "wait", "--thread", thread, "--annotate")

    def is_there(stack):
        names = [name.removesuffix("_[j]") for name in stack]
        return has_chain(names, "start_thread", ROUND[0], *chain, "do_syscall_64_[k]")

    assert share(stacks, is_there) > 0.9


def test_a_jvm_that_starts_under_the_agent(jdk, tmp_path):
    flags = ["-J-XX:+UseSerialGC", "-J-Xmn4m", "-cp", jdk.folder, "-d", tmp_path]
    javac = [jdk.java.with_name("javac"), *flags, SOURCES / "Chains.java"]
    trace = record(tmp_path / "a.stk", "--", *javac)
    # The kernel must first verify the step.
    late = user_stacks(trace, "--last", "150ms")
    stacks = user_stacks(trace)

    assert info(trace)["notes"] == []
    expect_share(rooted_share(late)).at_least(0.98)
    expect_share(chain_share(stacks, "JavaMain", "com.sun.tools.javac.Main.main")).above(0.1)
    expect_count(chain_share(stacks, "start_thread", "[compiler]").part).above(5)
    expect_count(chain_share(user_stacks(trace, "--thread", "VM Thread"), "[gc]").part).above(2)


def test_a_layout_that_does_not_check_out_gives_native_frames(jdk, tmp_path):
    def rename_field(library):
        library.write_bytes(library.read_bytes().replace(b"_segmap\0", b"_unknow\0"))

    with chains(jdk, with_library(jdk, tmp_path, rename_field)) as pid:
        trace = record(tmp_path / "a.stk", "-p", pid, "-d", "1s")
    stacks = user_stacks(trace)

    (note,) = info(trace)["notes"]
    assert "does not describe CodeHeap::_segmap as expected" in note
    assert not any(name.startswith("Chains") for stack in stacks for name in stack)
    expect_count(chain_share(stacks, "native_burn").part).above(1)
