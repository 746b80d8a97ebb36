"""Peers that misbehave are dropped with a log line, and other agents do not notice."""

import contextlib
import random
import struct
import zlib
from dataclasses import replace

import pytest

import stk
import wire
from harness import AGENT, folded, running
from recording import free_port, wait_until
from wire import BLOCK, SENDER, Sender, collecting, encoded, frame, hello, make_blocks

BLOCKS = make_blocks(4)
GREETING = hello(SENDER, 1, b"bad")


def with_sizes(block, stored_size=None, inflated_size=None):
    """The block with other sizes in an intact header."""
    data = block.encode()
    fields = list(stk.HEADER.unpack_from(data))
    fields[3:5] = stored_size or fields[3], inflated_size or fields[4]
    header = stk.HEADER.pack(*fields)
    return frame(BLOCK, header + struct.pack("<I", zlib.crc32(header)) + data[56:])


def after_greeting(*blocks):
    return GREETING + b"".join(frame(BLOCK, block.encode()) for block in blocks)


BOMB = replace(BLOCKS[0], payload=bytes(64 << 20))
MISBEHAVIOUR = {
    "garbage": (random.Random(1).randbytes(5000), "does not speak stacktap's protocol"),
    "http": (b"GET / HTTP/1.1\r\n\r\n", "does not speak stacktap's protocol"),
    "huge greeting": (struct.pack("<II", wire.HELLO, 5000), "past the limit of 4,096"),
    "malformed greeting": (frame(wire.HELLO, b"\xff" * 9), "greeting is malformed"),
    "later version": (hello(SENDER, version=3, oldest=2), "needs protocol version 2"),
    "receiver": (hello(wire.RECEIVER), "the two ends do not match"),
    "oversized frame": (
        GREETING + struct.pack("<II", BLOCK, 2**31),
        "past the limit of 1,048,632",
    ),
    "oversized block": (GREETING + with_sizes(BLOCKS[0], 2 << 20), "past the limits"),
    "declared bomb": (after_greeting(BOMB), "past the limits"),
    "hidden bomb": (GREETING + with_sizes(BOMB, None, 1000), "does not inflate to the 1,000 bytes"),
    "empty block": (GREETING + frame(BLOCK), "header is damaged"),
    "damaged block": (GREETING + frame(BLOCK, BLOCKS[0].encode()[:-1] + b"!"), "is damaged"),
    "other run": (after_greeting(replace(BLOCKS[0], run_id=2)), "another run"),
    "mid-segment": (after_greeting(BLOCKS[1]), "block 1 is out of order"),
    "later format": (after_greeting(replace(BLOCKS[0], version=2)), "format version 2"),
}


@contextlib.contextmanager
def with_bystander(store):
    """A collector, and an agent whose one connection lasts from before the block to after it."""
    with collecting(store) as collector, Sender(collector.port, host=b"good") as good:
        good.send_blocks(BLOCKS[:2])
        collector.bystander = good
        yield collector
        good.deliver(BLOCKS[2:])
    assert wire.stored_blocks(*store.glob("good/*.stk")) == encoded(BLOCKS)


@pytest.mark.parametrize("case", MISBEHAVIOUR)
def test_misbehaviour(tmp_path, case):
    data, message = MISBEHAVIOUR[case]
    with with_bystander(tmp_path) as collector, wire.dial(collector.port) as bad:
        bad.send(data)
        assert message in bad.expect(wire.GOODBYE).decode()
        collector.await_log(message)
        assert collector.log().count("dropped 127.0.0.1:") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["good"]


@pytest.mark.parametrize("second", [0, 2])
def test_a_doubled_or_skipped_block_is_not_stored(tmp_path, second):
    with collecting(tmp_path) as collector, Sender(collector.port) as sender:
        sender.send_blocks([BLOCKS[0], BLOCKS[second]])
        assert b"out of order" in sender.expect(wire.GOODBYE)
    assert wire.stored_blocks(*wire.stored_files(tmp_path)) == encoded(BLOCKS[:1])


def test_silence(tmp_path):
    """All ends at once, because each takes eight seconds."""
    port, key = free_port(), wire.make_key(tmp_path / "key")
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        collector = enter(with_bystander(tmp_path / "plain"))
        secured = enter(collecting(tmp_path / "tls", "--key-file", key))
        target = enter(running("sleep", 600))
        listen = "--listen", f"127.0.0.1:{port}"
        listener = enter(wire.logged(AGENT, "-p", target.pid, "-o", tmp_path / "a.stk", *listen))
        wait_until(lambda: wire.has_contents(tmp_path / "a.stk"), "the agent")
        enter(wire.dial(port))
        enter(wire.dial(secured.port))
        enter(wire.dial(collector.port))
        enter(Sender(collector.port, host=b"mute"))
        dripping = enter(wire.dial(collector.port))
        for byte in GREETING[:3]:
            collector.bystander.expect(wire.PING)
            collector.bystander.send(frame(wire.PING))
            dripping.send(bytes([byte]))
        wait_until(lambda: collector.log().count("silent for 8 s") == 3, "three drops")
        secured.await_log("silent for 8 s")
        listener.await_log("silent for 8 s")


def test_no_host_name_or_label_leaves_the_folder(tmp_path):
    store, outside = tmp_path / "a" / "store", tmp_path / "outside"
    store.mkdir(parents=True)
    outside.mkdir()
    (store / "linked").symlink_to(outside)
    hosts = {
        b"..": "_.",
        b"../..": "_._..",
        bytes(outside): str(outside).replace("/", "_")[:128],
        b"": "_",
        b"-rf": "_rf",
        b"a\0/../b": "a",
        b"\x1b[2J\n\xff": "__2J__",
        b"x" * 3000: "x" * 128,
    }
    blocks = make_blocks(2, labels={"host": "../..", "../x": "/"}, host="../..")
    with collecting(store) as collector:
        for host in hosts:
            with Sender(collector.port, host=host) as sender:
                sender.send_blocks(blocks[:1])
                sender.expect(wire.ACK)
        with Sender(collector.port, host=b"linked") as sender:
            sender.send_blocks(blocks)
            assert b"linked is a link" in sender.expect(wire.GOODBYE)
        assert "\x1b" not in wire.stop(collector)
    folders = {path.parent for path in tmp_path.rglob("*.stk")}
    assert folders == {store / name for name in hosts.values()}


def test_a_later_agent_may_add_fields_and_frames(tmp_path):
    with collecting(tmp_path) as collector, wire.dial(collector.port) as peer:
        peer.send(hello(SENDER, 1, b"new", version=7, more=stk.tagged(0x7A, b"field 15")))
        peer.send(frame(1000, b"news") + frame(BLOCK, BLOCKS[0].encode()))
        assert peer.expect_position(wire.ACK) == 1
    assert folded(*wire.stored_files(tmp_path)) == {("app", "main", "step1"): 1}
