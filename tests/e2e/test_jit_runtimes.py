"""Node: known call chains by name, and advice when a flag is missing."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from chance import expect_share
from harness import WORKLOADS, info, running, share
from recording import chain_share, recording, rooted_share, user_stacks, wait_until

pytestmark = pytest.mark.sampled
NODE_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack"]


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "a.stk"


@contextlib.contextmanager
def runtime(folder, *command):
    """A workload that is ready. After the block, it and its map files are gone."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(*command, cwd=folder, **pipes) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process.pid
        finally:
            process.kill()
            process.wait()
            for name in (f"perf-{process.pid}.map", f"jit-{process.pid}.dump"):
                Path("/tmp", name).unlink(missing_ok=True)


def node(folder, *flags, wasm=()):
    # A function that is inlined has no frame, and a perf map does not tell of it.
    return runtime(folder, "node", "--no-turbo-inlining", *flags, WORKLOADS / "chain.mjs", *wasm)


def let_run(pid, seconds):
    def used():
        fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    start = used()
    wait_until(lambda: used() >= start + seconds, "the workload")


def attach(trace, pid, seconds=0.4):
    """Gives the agent's warnings."""
    with recording(trace, "-p", pid) as agent:
        let_run(pid, seconds)
        agent.send_signal(signal.SIGINT)
        lines = agent.stderr.read().decode().splitlines()
    return [line.split("warning: ")[1] for line in lines if "warning: " in line]


def adjacent_share(stacks, *chain):
    """As chain_share, with nothing between the functions."""
    return share(stacks, lambda stack: f";{';'.join(chain)};" in f";{';'.join(stack)};")


@pytest.mark.parametrize("flags", [[], ["--no-opt", "--no-sparkplug"]], ids=["jit", "interpreted"])
def test_node(tmp_path, trace, flags):
    with node(tmp_path, *NODE_FLAGS, *flags) as pid:
        assert attach(trace, pid, 1.7) == []
    # Under the sanitizers, the agent can fall behind while it first reads node's many symbols.
    stacks = user_stacks(trace, "--group-by", "thread", "--from", "+500ms")
    main = {stack: count for stack, count in stacks.items() if f"(tid {pid})" in stack[0]}

    expect_share(rooted_share(stacks)).at_least(0.99)
    expect_share(adjacent_share(main, "outer", "middle", "inner")).at_least(0.95)
    expect_share(chain_share(main, "_start", "(anonymous chain.mjs:1)", "inner")).at_least(0.95)
    expect_share(share(main, lambda stack: "inner" in stack and "v8::" in stack[-1])).at_least(0.05)


def wasm_module(*names):
    """Function 1, which is exported as "run", calls function 0, which loops."""

    def sized(content):
        return bytes([len(content)]) + content

    def listed(*items):
        return bytes([len(items)]) + b"".join(items)

    spin = bytes.fromhex("01017f 0340 2001411f6c20006a2101 200041016b22000d00 0b 20010b")
    entry = bytes.fromhex("00 2000 1000 41016a 0b")
    sections = {
        1: listed(bytes.fromhex("60 017f 017f")),
        3: listed(b"\0", b"\0"),
        7: listed(sized(b"run") + b"\0\1"),
        10: listed(sized(spin), sized(entry)),
    }
    if names:
        pairs = (bytes([index]) + sized(name) for index, name in enumerate(names))
        sections[0] = sized(b"name") + b"\1" + sized(listed(*pairs))
    return b"\0asm\1\0\0\0" + b"".join(bytes([id]) + sized(body) for id, body in sections.items())


def test_wasm(tmp_path, trace):
    named, stripped = tmp_path / "named.wasm", tmp_path / "stripped.wasm"
    named.write_bytes(wasm_module(b"spin", b"entry"))
    stripped.write_bytes(wasm_module())
    for file in (named, stripped):
        with node(tmp_path, *NODE_FLAGS, wasm=[file]) as pid:
            attach(file.with_suffix(".stk"), pid, 0.3)

    stacks = user_stacks(named.with_suffix(".stk"))
    expect_share(chain_share(stacks, "_start", "outer", "inner", "entry", "spin")).at_least(0.95)
    stacks = user_stacks(stripped.with_suffix(".stk"))
    expect_share(adjacent_share(stacks, "wasm-function[1]", "wasm-function[0]")).at_least(0.95)
    stacks = user_stacks(stripped.with_suffix(".stk"), "--symbolicate-wasm", named)
    expect_share(adjacent_share(stacks, "entry", "spin")).at_least(0.95)


@pytest.mark.parametrize(
    "start, flags, cures",
    [
        (node, [], ["with --perf-basic-prof --interpreted-frames-native-stack"]),
        (node, ["--perf-basic-prof"], ["with --interpreted-frames-native-stack"]),
    ],
)
def test_a_missing_flag_is_named_once(tmp_path, trace, start, flags, cures):
    with start(tmp_path, *flags) as pid:
        warnings = attach(trace, pid, 0.15)

    assert warnings == info(trace)["notes"]
    assert len(warnings) == len(cures)
    for warning, cure in zip(warnings, cures):
        assert f"process {pid} " in warning and warning.endswith(cure)
