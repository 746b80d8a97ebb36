"""Perf maps and jitdump files that change, hide in containers, or are not what they should be."""

import contextlib
import os
import re
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from chance import expect_count, expect_share
from harness import compile_workload, info, running, share
from recording import chain_share, recording, rooted_share, user_stacks, wait_until

pytestmark = pytest.mark.sampled
NOBODY = 65534


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_workload("generated.c", tmp_path_factory.mktemp("jit") / "generated")


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "a.stk"


class Generator:
    """A running tests/workloads/generated.c."""

    def __init__(self, process):
        self.process = process
        self.address = int(process.stdout.readline(), 16)
        self.pid = process.pid
        self.map = Path(f"/tmp/perf-{self.pid}.map")

    def line(self, name, offset=0):
        return f"{self.address + offset:x} 20 {name}\n"

    def append(self, text):
        with self.map.open("a") as file:
            file.write(text)

    def run(self, thread_name="main", milliseconds=120):
        print(thread_name, milliseconds, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"


@contextlib.contextmanager
def generator(*command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(*command, **pipes, **options) as process:
        try:
            yield Generator(process)
        finally:
            Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)


def named_share(trace, name):
    return chain_share(user_stacks(trace), "_start", "main", name, "leaf")


def assert_names_held(trace, *names):
    """The thread had the name of its code each time."""
    stacks = user_stacks(trace, "--group-by", "thread")
    for name in names:
        own = {stack: count for stack, count in stacks.items() if stack[0].split()[0] == name}
        expect_share(chain_share(own, "_start", "main", name, "leaf")).at_least(0.95)


def status_field(pid, name):
    return int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1])


@pytest.mark.parametrize("memory", ["shared", "memfd"])
def test_code_in_shared_memory(program, trace, memory):
    with generator(program, memory) as jit, recording(trace, "-p", jit.pid):
        jit.append(jit.line("compiled"))
        jit.run()

    expect_share(named_share(trace, "compiled")).at_least(0.95)
    assert info(trace)["notes"] == []


def test_a_reused_address_has_the_name_of_its_time(program, trace):
    with generator(program, "private") as jit:
        jit.append(jit.line("replaced") + jit.line("first"))
        with recording(trace, "-p", jit.pid):
            jit.run("first")
            for name in ("second", "third"):
                jit.append(jit.line(name))
                jit.run(name)
            jit.map.write_text(jit.line("rewritten") + jit.line("other", 64) * 10)
            jit.run("rewritten")
            jit.map.write_text(jit.line("same_size") + jit.line("other", 64) * 10)
            jit.run("same_size")
            jit.map.unlink()
            jit.run("same_size")
            jit.append(jit.line("new_file"))
            jit.run("new_file")

    assert_names_held(trace, "first", "second", "third", "rewritten", "same_size", "new_file")


@pytest.fixture
def dump(tmp_path):
    path = tmp_path / "jit-1.dump"
    path.write_bytes(struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0))
    return path


def load_and_run(jit, dump, *names):
    for name in names:
        body = struct.pack("<2I4Q", 1, 1, 0, jit.address, 8, 0) + name.encode() + bytes(9)
        with dump.open("ab") as file:
            file.write(struct.pack("<2IQ", 0, 16 + len(body), time.monotonic_ns()) + body)
        jit.run(name)


def test_a_jitdump_has_the_times_even_for_a_late_agent(program, trace, dump):
    with generator(program, "private", dump) as jit, recording(trace, "-p", jit.pid) as agent:
        jit.run("warming", 20)
        agent.send_signal(signal.SIGSTOP)
        load_and_run(jit, dump, "first", "second", "third")
        agent.send_signal(signal.SIGCONT)

    assert_names_held(trace, "first", "second", "third")


def test_a_name_that_is_written_while_the_agent_searches(program, trace, dump, tmp_path):
    """strace stops the agent as it looks for a perf map the second time."""
    log = tmp_path / "strace.txt"
    with generator(program, "private", dump) as jit:
        stop = ["-P", jit.map.name, "-e", "inject=openat:signal=STOP:when=2"]
        # The leak checker cannot run in a process that is traced.
        no_leak_check = f"ASAN_OPTIONS={os.environ['ASAN_OPTIONS']}:detect_leaks=0"
        strace = ["strace", "-D", "-o", log, "-E", no_leak_check, *stop]
        with recording(trace, "-p", jit.pid, through=strace) as agent:
            wait_until(lambda: jit.run("warming", 20) or "stopped by" in log.read_text(), "a stop")
            load_and_run(jit, dump, "meanwhile")
            agent.send_signal(signal.SIGINT)
            agent.send_signal(signal.SIGCONT)
            agent.wait(60)

    assert_names_held(trace, "meanwhile")


def test_a_map_in_a_container_is_named_by_the_inner_pid(program, trace):
    container = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c"]
    script = "mount -t tmpfs none /tmp && exec ./generated private"
    with generator(*container, script, cwd=program.parent) as jit:
        pid = int(Path(f"/proc/{jit.pid}/task/{jit.pid}/children").read_text())
        Path(f"/proc/{pid}/root/tmp/perf-1.map").write_text(jit.line("inside"))
        Path(f"/proc/{pid}/root/tmp/perf-{pid}.map").write_text(jit.line("outer_pid"))
        with recording(trace, "-p", pid):
            jit.run()

    expect_share(named_share(trace, "inside")).at_least(0.95)


def test_a_prologue_or_an_epilogue_keeps_its_caller(program, trace):
    with generator(program, "loop") as jit:
        jit.append(jit.line("caller") + jit.line("callee", 32))
        with recording(trace, "-p", jit.pid):
            jit.run(milliseconds=100)
    stacks = user_stacks(trace)

    found = share(stacks, lambda stack: stack[-3:] == ("main", "caller", "callee"))
    expect_share(found).at_least(0.2)
    expect_share(share(stacks, lambda stack: stack[3:].count("caller") == 1)).at_least(0.95)
    expect_share(rooted_share(stacks)).at_least(0.95)


def test_a_walk_that_ends_does_not_copy_every_stack(program, trace):
    with generator(program, "no_frame") as jit:
        with recording(trace, "-F", 4999, "-p", jit.pid) as agent:
            # Each copy wakes the agent.
            before = status_field(agent.pid, "voluntary_ctxt_switches")
            jit.run(milliseconds=300)
            wakes = status_field(agent.pid, "voluntary_ctxt_switches") - before
    stacks = user_stacks(trace)

    found = share(stacks, lambda stack: stack[1:4] == ("[truncated]", "[jit]", "leaf"))
    expect_share(found).at_least(0.95)
    expect_count(wakes).below(info(trace)["samples"] / 5)


def test_nothing_is_kept_open_for_processes_that_have_ended(program, trace):
    def open_in_tmp():
        paths = []
        for link in Path(f"/proc/{agent.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                paths.append(os.readlink(link))
        return [path for path in paths if path == "/tmp" or path.startswith("/tmp/perf-")]

    short_lived = program.with_name(f"short{os.getpid()}")
    os.link(program, short_lived)
    with recording(trace, "--name", short_lived.name) as agent:
        for number in range(3):
            with generator(short_lived, "private") as jit:
                jit.append(jit.line(f"code{number}"))
                wait_until(lambda: jit.run("warming", 10) or str(jit.map) in open_in_tmp(), "a map")
                jit.run(f"code{number}")
        wait_until(lambda: not open_in_tmp(), "the agent to close the maps")

    assert_names_held(trace, "code0", "code1", "code2")


def make_fifo(jit, _):
    os.mkfifo(jit.map)


def make_link(jit, folder):
    (folder / "secret").write_text(jit.line("wrong"))
    jit.map.symlink_to(folder / "secret")


def make_foreign(jit, _):
    jit.append(jit.line("wrong"))
    os.chown(jit.map, NOBODY, NOBODY)


def make_old(jit, _):
    jit.append(jit.line("wrong"))
    os.utime(jit.map, (time.time() - 60,) * 2)


def make_malformed(jit, _):
    jit.map.write_bytes(b"\xff\0 no map\n-1 -1 wrong\n" + b"f" * 200_000 + b"\n")


def make_huge(jit, _):
    jit.append(jit.line("wrong"))
    os.truncate(jit.map, 1 << 40)


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (make_fifo, "not a regular file"),
        (make_link, "not a regular file"),
        (make_foreign, "belongs to another user"),
        (make_old, "older than process"),
        (make_malformed, "malformed"),
        (make_huge, "too large"),
    ],
)
def test_a_bad_map_gives_a_note_and_no_names(program, trace, tmp_path, spoil, cause):
    with generator(program, "private") as jit:
        spoil(jit, tmp_path)
        with recording(trace, "-p", jit.pid):
            jit.run(milliseconds=50)

    expect_share(named_share(trace, "[jit]")).at_least(0.9)
    (note,) = info(trace)["notes"]
    assert str(jit.map) in note and cause in note


def test_a_map_as_an_editor_saves_it(program, trace):
    with generator(program, "private") as jit:
        jit.map.write_bytes(f"\r\nnonsense\r\n0x{jit.address:X} 0x20 my code\r\n".encode())
        with recording(trace, "-p", jit.pid):
            jit.run(milliseconds=50)

    expect_share(named_share(trace, "my code")).at_least(0.9)


def test_an_endless_map_is_read_at_a_limited_rate(program, trace):
    def bytes_read():
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{agent.pid}/io").read_text())[1])

    with generator(program, "private") as jit, recording(trace, "-p", jit.pid) as agent:
        jit.append(jit.line("first"))
        jit.run("first")
        start, before = time.monotonic(), bytes_read()
        flood = "".join(jit.line("x" * 1000, 64 * i) for i in range(1, 8000))
        for _ in range(12):
            jit.append(flood)
            jit.run("flooded", 10)
        wait_until(lambda: bytes_read() > before + (8 << 20), "the agent to read")
        mebibytes, seconds = (bytes_read() - before) >> 20, time.monotonic() - start
        time.sleep(0.1)  # which earns it the right to read again
        jit.append(jit.line("last"))
        jit.run("last")

    assert mebibytes <= 16 + 2 * seconds + 4
    assert_names_held(trace, "first", "last")
    assert "grows too fast" in info(trace)["notes"][0]
