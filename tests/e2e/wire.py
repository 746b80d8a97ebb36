"""The wire protocol, written again from docs/wire-protocol.md, and collectors to speak it to."""

import contextlib
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import stk
from harness import STACKTAP, running, stacktap
from recording import free_port, wait_until

HELLO = int.from_bytes(b"stkw", "little")
PING, GOODBYE, RESUME, BLOCK, ACK, END_SEGMENT = range(1, 7)
SENDER, RECEIVER = 1, 2


def frame(kind, body=b""):
    return struct.pack("<II", kind, len(body)) + body


def hello(role, run_id=0, host=b"", version=1, oldest=1, more=b""):
    numbers = bytes([0x08, version, 0x10, oldest, 0x18, role, 0x21]) + struct.pack("<Q", run_id)
    return frame(HELLO, numbers + stk.tagged(0x2A, host) + more)


def position(kind, next_sequence):
    return frame(kind, b"\x08" + stk.varint(next_sequence))


class Peer(contextlib.AbstractContextManager):
    def __init__(self, connection):
        self.socket, self.passed_over = connection, []
        connection.settimeout(60)
        self._stream = connection.makefile("rb")
        self.send = connection.sendall

    def __exit__(self, *_):
        self._stream.close()
        self.socket.close()

    def expect(self, wanted):
        """The body of the next frame of this kind."""
        while True:
            kind, size = struct.unpack("<II", self._stream.read(8))
            body = self._stream.read(size)
            if kind == wanted:
                return body
            assert kind != GOODBYE, body
            self.passed_over.append(kind)

    def expect_position(self, kind):
        body = self.expect(kind)
        return stk.read_varint(body, 1)[0] if body else 0


def dial(port):
    return Peer(socket.create_connection(("127.0.0.1", port)))


class Sender(Peer):
    def __init__(self, port, run_id=1, host=b"web1"):
        super().__init__(socket.create_connection(("127.0.0.1", port)))
        self.send(hello(SENDER, run_id, host))
        self.resume = self.expect_position(RESUME)

    def send_blocks(self, blocks):
        self.send(b"".join(frame(BLOCK, block.encode()) for block in blocks))

    def deliver(self, blocks):
        self.send_blocks(blocks)
        while self.expect_position(ACK) <= blocks[-1].sequence:
            pass


def make_blocks(count, in_segment=4, padding=lambda: b"", run_id=1, **options):
    """A run with a block a second, and one sample in each."""
    writer = stk.Writer(run_id=run_id, **options)
    for number in range(1, count + 1):
        writer.add(stk.Sample(("main", f"step{number}")))
        end = writer.flush if number % in_segment else writer.end_segment
        (writer.finish if number == count else end)(writer.now_ns + stk.SECOND)
        writer.blocks[-1].payload += stk.tagged(99, padding())
    return writer.blocks


@contextlib.contextmanager
def logged(*command, **options):
    """A running process, with `log()` for what it has said so far."""
    with tempfile.NamedTemporaryFile() as log, running(*command, stderr=log, **options) as process:
        process.log = Path(log.name).read_text

        def await_log(text):
            wait_until(lambda: process.poll() is not None or text in process.log(), text)
            assert text in process.log(), process.log()

        process.await_log = await_log
        yield process


def stop(process):
    process.terminate()
    assert process.wait(60) == 0, process.log()
    return process.log()


@contextlib.contextmanager
def collecting(folder, *arguments, host="127.0.0.1", port=None, through=(), **options):
    """A collector that listens. Unless the test ends it, it must stop well after the block."""
    port = port or free_port()
    command = STACKTAP, "collect", "--listen", f"{host}:{port}", "-o", folder, *arguments
    with logged(*through, *command, stdin=subprocess.DEVNULL, **options) as process:
        process.port, process.address = port, f"{host}:{port}"
        process.await_log("listening on")
        yield process
        if process.returncode is None:
            stop(process)


def make_key(path):
    stacktap("keygen", "-o", path)
    return path


def stored_files(folder):
    """A run's files, in order."""
    return sorted(folder.glob("*/*.stk"), key=lambda path: int(path.stem.rpartition("-")[2]))


def stored_blocks(*paths):
    return [block for path in paths for block in stk.split_blocks(path.read_bytes())]


def encoded(blocks):
    return [block.encode() for block in blocks]


def has_contents(path):
    return path.exists() and path.stat().st_size > 0
