"""Real agents that send to a collector or are pulled from."""

import contextlib
import os
import signal
import socket
import subprocess


import pytest

import stk
import wire
from harness import AGENT, STACKTAP, agent, compile_workload, folded, info, running, stacktap
from recording import chain_share, free_port, user_stacks, wait_until
from wire import collecting, has_contents, logged, stop, stored_blocks, stored_files

BUSY_PYTHON = """
import ast, inspect, typing
while True:
    compile(ast.unparse(ast.parse(inspect.getsource(typing))), "typing", "exec")
"""


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    return compile_workload("named.c", tmp_path_factory.mktemp("workloads") / "named")


@pytest.fixture
def local(tmp_path):
    return tmp_path / "local.stk"


@contextlib.contextmanager
def streaming(named, local, *arguments):
    with running(named, 600_000) as target:
        with logged(AGENT, "-p", target.pid, "-F", 999, "-o", local, *arguments) as process:
            wait_until(lambda: process.poll() is not None or has_contents(local), "the agent")
            yield process


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]", "localhost"])
def test_send_delivers_what_the_file_has(named, local, tmp_path, host):
    key = ["--key-file", wire.make_key(tmp_path / "key")] if host != "127.0.0.1" else []
    with collecting(tmp_path / "store", *key, host=host) as collector:
        said = agent("-F", 999, "-o", local, "--send", collector.address, *key, "--", named, 200)
        assert "warning" not in said.stderr + stop(collector)
    (file,) = (tmp_path / "store" / socket.gethostname()).glob("*.stk")
    assert stored_blocks(file) == stored_blocks(local)
    assert chain_share(user_stacks(file), "main", "enter", "named") > 0.9


def test_a_new_collector_gets_the_segment_from_its_start_and_can_ask_for_more(
    named, local, tmp_path
):
    first, second = tmp_path / "first", tmp_path / "second"
    with collecting(first) as old, streaming(named, local, "--send", old.address) as sender:
        wait_until(lambda: any(map(has_contents, stored_files(first))), "a block")
        stop(old)
        with collecting(second, "--max-age", "6s", port=old.port):
            wait_until(lambda: len(stored_files(second)) > 1, "a rotation")
            assert "sending to" in stop(sender)
    assert stored_blocks(*stored_files(second)) == stored_blocks(local)
    assert all(info(file)["gaps"] == [] for file in stored_files(second))


def test_says_what_was_not_delivered(named):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        said = agent("-F", 999, "--send", address, "--", named, 100, status=1).stderr
    assert f"samples were not delivered to {address}; add -o FILE" in said


def test_pull_ends_with_the_agent(named, local, tmp_path):
    address, pulled = f"[::1]:{free_port()}", tmp_path / "pulled.stk"
    key = "--key-file", wire.make_key(tmp_path / "key")
    with streaming(named, local, "--listen", address, *key) as listener:
        with logged(STACKTAP, "pull", address, "-o", pulled, *key) as pull:
            wait_until(lambda: has_contents(pulled), "a block")
            second = stacktap("pull", address, "-o", tmp_path / "b.stk", *key, status=1)
            assert "another pull is connected" in second.stderr
            assert "not delivered" not in stop(listener)
            assert pull.wait(60) == 0, pull.log()
    assert stored_blocks(pulled) == stored_blocks(local)
    assert pulled.stat().st_mode & 0o777 == 0o600
    assert not (tmp_path / "b.stk").exists()
    assert "exists" in stacktap("pull", address, "-o", pulled, status=1).stderr


def test_pull_can_be_stopped_while_its_reader_stalls():
    blocks = wire.make_blocks(1, padding=lambda: os.urandom(500_000))
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = STACKTAP, "pull", f"127.0.0.1:{server.getsockname()[1]}", "-o", "-"
        with logged(*command, stdout=subprocess.PIPE) as pull, wire.Peer(
            server.accept()[0]
        ) as peer:
            peer.send(wire.hello(wire.SENDER, 1) + wire.frame(wire.BLOCK, blocks[0].encode()))
            assert pull.stdout.read(8) == stk.FILE_MAGIC
            pull.terminate()
            assert pull.wait(60) == 1 and "cannot write standard output" in pull.log()


def test_a_late_pull_begins_at_a_segment(named, local, tmp_path):
    port = free_port()
    with streaming(named, local, "--listen", f"127.0.0.1:{port}") as listener:
        with wire.dial(port) as early:
            early.send(wire.hello(wire.RECEIVER) + wire.position(wire.RESUME, 0))
            early.send(wire.frame(wire.END_SEGMENT))
            block = stk.parse_block(early.expect(wire.BLOCK))
            while not (block.sequence and block.flags & stk.FIRST_OF_SEGMENT):
                block = stk.parse_block(early.expect(wire.BLOCK))
            early.send(wire.position(wire.ACK, block.sequence + 1))
            early.send(wire.frame(wire.GOODBYE))
            listener.await_log("dropped")
        with wire.dial(port) as garbage:
            garbage.send(b"GET / HTTP/1.1\r\n\r\n")
            listener.await_log("does not speak stacktap's protocol")
        pull = "pull", f"127.0.0.1:{port}", "-d", "1s", "-o", "-"
        (tmp_path / "late.stk").write_bytes(stacktap(*pull, encoding=None).stdout)
        assert "samples were not delivered from" in stop(listener)
    late = stored_blocks(tmp_path / "late.stk")
    assert late == stored_blocks(local)[block.sequence :][: len(late)]
    assert info(tmp_path / "late.stk")["gaps"] == []


def test_past_the_backlog_the_loss_is_counted_for_the_collector_alone(local, tmp_path):
    store = tmp_path / "store"
    # Each segment repeats the labels, which makes it large.
    labels = [f"--label=k{n}={os.urandom(240).hex()}" for n in range(30)]
    with collecting(store) as collector:
        options = "--send", collector.address, "--backlog", "128K", "-F", 10000, *labels
        with running("/usr/bin/python3", "-c", BUSY_PYTHON) as target:
            with logged(AGENT, "-p", target.pid, "-o", local, *options) as sender:
                wait_until(lambda: any(map(has_contents, stored_files(store))), "a block")
                collector.send_signal(signal.SIGSTOP)
                sender.await_log("the backlog for")
                collector.kill()
                collector.wait()
                with collecting(store, port=collector.port):
                    said = stop(sender)
    (file,) = stored_files(store)
    here, there = info(local), info(file)
    dropped = there["lost"] - here["lost"]
    assert dropped > 0 and there["samples"] + dropped == here["samples"]
    assert "samples were not delivered to" in said and "the backlog was full" in said
    assert "did not take blocks in time" in str(there["gaps"]) and "missing" not in str(
        there["gaps"]
    )
    assert "did not take blocks" not in str(here["gaps"])
    assert folded(file, local) == folded(local)
