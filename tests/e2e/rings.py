"""Makes rings with known contents, and takes them apart as docs/ring-format.md describes."""

import struct
import zlib
from typing import NamedTuple

import stk
from harness import TOOLS, folded, run
from recording import wait_until

FILL_RING = TOOLS / "fill_ring"
START = 1_700_000_000  # 2023-11-14T22:13:20Z
PAGE = 4096


def fill(ring, samples, size="1M", start=START):
    """Adds a run of 100 samples a second. Gives the number of laps that the ring has done."""
    return int(run(FILL_RING, ring, size, start, samples).stdout.split()[0])


def name_of(number):
    words = ((number * 32 + i) * 0x9E3779B97F4A7C15 % 2**64 for i in range(32))
    return f"{number}_" + "".join(f"{word:016x}" for word in words)


def numbers(*arguments):
    """The filler's samples in a profile, in order, once their names have been checked."""
    found = []
    for stack, count in folded(*arguments).items():
        number = int(stack[-1].split("_")[0])
        assert (stack, count) == (("filler", "root", name_of(number)), 1)
        found.append(number)
    return sorted(found)


def is_unbroken(found):
    return bool(found) and found == list(range(found[0], found[-1] + 1))


class Entry(NamedTuple):
    offset: int  # in the file
    size: int
    samples: int


def segments(ring):
    """The whole segments of a ring that nobody is writing, as lists of entries, oldest first."""
    data = ring.read_bytes()
    magic, version, size, ring_id, floor, head, start, _, _, crc = struct.unpack_from("<8s9Q", data)
    assert (magic, version, crc) == (b"\x89STR\r\n\x1a\n", 1, zlib.crc32(data[:72]))
    assert size == len(data) and data[-80:-48] == data[:32]
    capacity = size - 2 * PAGE
    log = data[PAGE:-PAGE] * 2
    found = []
    while floor <= start < head:
        entries, position, previous = [], start, None
        while position < head:
            at = position % capacity
            magic, crc, own, link = struct.unpack_from("<4sIQQ", log, at)
            assert (magic, own) == (b"\xb7rng", position)
            assert crc == zlib.crc32(log[at + 8 : at + 88], ring_id % 2**32)
            stored, samples = struct.unpack_from("<I28xI", log, at + 40)
            entries.append(Entry(PAGE + at, 88 + stored, samples))
            previous = link if previous is None else previous
            position += 88 + stored
        found.insert(0, entries)
        start, head = previous, start
    return found


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def wait_for_block(ring, writer):
    """Waits until the head has moved."""

    def head():
        if not ring.exists():
            return 0
        with open(ring, "rb") as file:
            return int.from_bytes(file.read(48)[40:], "little")

    before = head()
    wait_until(lambda: head() != before or writer.poll() is not None, "a block")


def of_blocks(blocks, size=1 << 20):
    """A ring of stk.Blocks, which must fit in one lap."""
    entries, segment, end_ns = b"", 0, 0
    for block in blocks:
        body = struct.pack("<QQq", len(entries), segment, end_ns) + block.encode()
        segment = len(entries) if block.flags & stk.FIRST_OF_SEGMENT else segment
        entries += struct.pack("<4sI", b"\xb7rng", zlib.crc32(body[:80], 5)) + body
        end_ns = block.end_ns
    header = struct.pack(
        "<8s8Q", b"\x89STR\r\n\x1a\n", 1, size, 5, 0, len(entries), segment, end_ns, 0
    )
    header += struct.pack("<Q", zlib.crc32(header))
    return (header.ljust(PAGE, b"\0") + entries).ljust(size, b"\0")
