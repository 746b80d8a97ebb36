"""An encoder and a decoder of .stk traces that follow docs/trace-format.md and share no code with
the programs. For a quick trace:

    path.write_bytes(stk.trace({("main", "work"): 3, ("main",): 1}))
"""

import collections
import itertools
import struct
import zlib
from dataclasses import dataclass, field, replace
from typing import Any, Iterable, Iterator, NamedTuple, Optional, Union

import zstandard
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

FILE_MAGIC, BLOCK_MAGIC = b"\x89STK\r\n\x1a\n", b"\xb7stk"
FILE_HEADER_SIZE, BLOCK_HEADER_SIZE = 12, 56
HEADER = struct.Struct("<4sHHIIQQqIII")
FIRST_OF_SEGMENT, LAST_OF_RUN, STAND_IN = 1, 2, 4
SEGMENT, MODULE, THREAD, LOSS, FUNCTIONS, FRAMES, NODES, SAMPLES, NOTE, COMMAND_END = range(1, 11)
SOURCES, INVENTORY, RESIDENT = 11, 12, 13
MODULE_FILE, MODULE_VDSO, MODULE_KERNEL, MODULE_JIT, MODULE_INTERPRETED = range(5)
EXACT, RETURN, KERNEL, JIT, INTERPRETED, ENTRY, INLINED = range(7)
CPU, BLOCKED, RUNNABLE, CALLS, WAKER = range(5)
ALLOCATED, HELD, FIRST_EVENT = 8, 9, 16
ROLE_NONE, ROLE_SAMPLES, ROLE_CPU, ROLE_WAIT, ROLE_CALLS, ROLE_LEVEL, ROLE_WAKER = range(7)
ROLE_EVENT = 7
UNTOLD, NO_SLEEP, ONE_SLEEP, FEW_SLEEPS, MANY_SLEEPS = range(5)
THROTTLED, UNINTERRUPTIBLE = 1, 2
AMOUNT, PERIODS, DURATION, OBJECTS, HELD_AMOUNT, HELD_OBJECTS = range(6)
WHOLE, NO_USER_PART, TOO_DEEP, NO_UNWIND_INFO = range(4)
OVER_BUDGET, RUNTIME_LIMIT = 12, 14
SECOND = 10**9
START_NS = 1_700_000_000 * SECOND  # 2023-11-14T22:13:20Z

# Fields are numbered in order, from 1.
MESSAGES = {
    "Label": "bytes key, bytes value",
    "Metric": "uint32 sample_kind, bytes name, bytes unit, uint32 role, uint32 weight",
    "Segment": "sfixed64 start_unix_ns, int64 start_monotonic_ns, uint32 time_unit_ns, "
    "int64 period_ns, uint32 frequency, bool records_waits, bytes host, bytes boot_id, "
    "bytes architecture, bytes kernel, bytes agent_version, Label labels, Metric metrics, "
    "bool labels_threads",
    "LoadSegment": "uint64 offset, uint64 address, uint64 size, bool executable",
    "Module": "uint32 kind, bytes path, bytes build_id, bool build_id_is_hash, "
    "bool is_executable, LoadSegment segments",
    "Thread": "uint32 pid, uint32 tid, bytes process_name, bytes name, bytes unit, "
    "bytes container, Label labels, bool is_named_by_runtime",
    "Loss": "uint32 cause, uint64 samples, sint64 from_ns, sint64 to_ns",
    "Inventory": "uint64 number, uint32 pid, uint32 heap, sint64 time_ns, uint32 entries",
}


def message_classes(messages: dict[str, str]) -> dict[str, Any]:
    """A field repeats if it is a message, or has * after its type."""
    file = descriptor_pb2.FileDescriptorProto(name="stk.proto", syntax="proto3")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for number, text in enumerate(fields.split(", "), 1):
            kind, field_name = text.split()
            added = message.field.add(name=field_name, number=number)
            if kind in messages:
                added.label, added.type_name = added.LABEL_REPEATED, "." + kind
            else:
                added.label = added.LABEL_REPEATED if "*" in kind else added.LABEL_OPTIONAL
                added.type = added.Type.Value("TYPE_" + kind.rstrip("*").upper())
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    # Later releases of protobuf have only the first.
    make = getattr(message_factory, "GetMessageClass", None)
    make = make or message_factory.MessageFactory(pool).GetPrototype
    return {name: make(pool.FindMessageTypeByName(name)) for name in messages}


PROTO = message_classes(MESSAGES)


class Metric(NamedTuple):
    sample_kind: int
    name: str
    unit: str = "count"
    role: int = ROLE_NONE
    weight: int = AMOUNT


CLOCK_METRICS = (
    Metric(CPU, "samples", "count", ROLE_SAMPLES),
    Metric(CPU, "cpu", "nanoseconds", ROLE_CPU, PERIODS),
)
WAIT_METRICS = tuple(
    Metric(kind, "wait", "nanoseconds", ROLE_WAIT, DURATION) for kind in (BLOCKED, RUNNABLE)
)
CALL_METRICS = (Metric(CALLS, "calls", "count", ROLE_CALLS),)
HEAP_METRICS = (
    Metric(ALLOCATED, "alloc_objects", weight=OBJECTS),
    Metric(ALLOCATED, "alloc_space", "bytes"),
    Metric(HELD, "inuse_objects", "count", ROLE_LEVEL, HELD_OBJECTS),
    Metric(HELD, "inuse_space", "bytes", ROLE_LEVEL, HELD_AMOUNT),
)


class Module(NamedTuple):
    path: str = "/opt/example/app"
    kind: int = MODULE_FILE
    build_id: str = ""  # hex
    segments: tuple[tuple[int, int, int, bool], ...] = ()  # offset, address, size, executable
    is_executable: bool = False
    build_id_is_hash: bool = False


class Source(NamedTuple):
    line: int
    inlined: Optional[tuple[str, str, int]] = None  # name, file, first line; else the frame's own
    file: str = ""  # if it is not the function's


class Frame(NamedTuple):
    name: str = ""
    module: Module = Module()
    kind: int = EXACT
    start: int = 0
    size: int = 0
    position: int = 0
    file: str = ""
    line: int = 0
    sources: tuple[Source, ...] = ()  # the outermost first


class Thread(NamedTuple):
    pid: int = 100
    tid: int = 100
    process_name: str = "app"
    name: str = "app"
    unit: str = ""
    container: str = ""
    labels: tuple[tuple[str, str], ...] = ()
    is_named_by_runtime: bool = False


class Inventory(NamedTuple):
    number: int
    pid: int
    heap: int
    time_ns: int  # Unix time
    entries: int


class Sample(NamedTuple):
    stack: tuple[Union[Frame, str], ...]  # root first; a text stands for Frame(text)
    time_ns: Optional[int] = None  # Unix time; by default a period after the sample before
    weight: int = 1
    kind: int = CPU
    thread: Thread = Thread()
    end: int = WHOLE
    unwound_in_kernel: bool = True
    sleeps: int = UNTOLD
    cause: int = 0
    woken_tid: int = 0
    objects: int = 0
    inventory: Optional[Inventory] = None
    born_ns: int = 0  # Unix time, or 0 for before the recording
    joined: int = 0


class Loss(NamedTuple):
    samples: int
    from_ns: int  # Unix time
    to_ns: int
    cause: int = 0


@dataclass
class Block:
    payload: bytes  # inflated
    flags: int = 0
    run_id: int = 1
    sequence: int = 0
    end_ns: int = START_NS
    samples: int = 0
    lost: int = 0
    version: int = 1

    def encode(self) -> bytes:
        stored = zstandard.compress(self.payload)
        sizes = len(stored), len(self.payload)
        identity = self.run_id, self.sequence, self.end_ns
        counts = min(self.samples, 2**32 - 1), min(self.lost, 2**32 - 1)
        header = HEADER.pack(
            BLOCK_MAGIC, self.version, self.flags, *sizes, *identity, *counts, zlib.crc32(stored)
        )
        return header + struct.pack("<I", zlib.crc32(header)) + stored


def file_header(open_ended: bool = False, version: int = 1) -> bytes:
    return FILE_MAGIC + struct.pack("<HH", version, open_ended)


def varint(value: int) -> bytes:
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out + bytes([value]))


def tagged(tag: int, body: bytes) -> bytes:
    """A record or a column."""
    return varint(tag) + varint(len(body)) + body


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def table(kind: int, rows: list[tuple[Any, ...]]) -> bytes:
    def column(values: Iterable[Any]) -> bytes:
        return b"".join(_raw(v) + b"\0" if isinstance(v, str) else varint(v) for v in values)

    columns = (tagged(tag, column(values)) for tag, values in enumerate(zip(*rows)))
    return tagged(kind, varint(len(rows)) + b"".join(columns)) if rows else b""


def _message(record_kind: int, message_name: str, **fields: Any) -> bytes:
    fields = {key: _raw(v) if isinstance(v, str) else v for key, v in fields.items()}
    return tagged(record_kind, PROTO[message_name](**fields).SerializeToString())


class Writer:
    """Writes one run. `origin` overrides fields of the Segment message."""

    def __init__(
        self,
        start_ns: int = START_NS,
        frequency: int = 1000,
        labels: Optional[dict[str, str]] = None,
        run_id: Optional[int] = None,  # by default it follows from the contents
        notes: Iterable[str] = (),
        whole_run: bool = False,
        metrics: Iterable[Metric] = (),
        **origin: Any,
    ) -> None:
        self.now_ns, self.run_id, self.period_ns = start_ns, run_id, SECOND // frequency
        self.blocks: list[Block] = []
        self._whole_run = whole_run
        pairs = [{"key": _raw(k), "value": _raw(v)} for k, v in (labels or {}).items()]
        self.origin = dict(host="example", architecture="x86_64", labels=pairs, time_unit_ns=1)
        self.origin.update(frequency=frequency, period_ns=self.period_ns, **origin)
        self.origin["metrics"] = [
            m._replace(name=_raw(m.name), unit=_raw(m.unit))._asdict() for m in metrics
        ]
        self._begin_segment()
        self._block.payload += b"".join(tagged(NOTE, _raw(note) + b"\0") for note in notes)

    def _begin_segment(self) -> None:
        self._start_ns = self.now_ns
        self._ids: dict[int, dict[Any, int]] = collections.defaultdict(dict)
        self._times: dict[int, int] = collections.defaultdict(int)
        self._rows: dict[int, list[tuple[Any, ...]]] = collections.defaultdict(list)
        opening = _message(SEGMENT, "Segment", start_unix_ns=self.now_ns, **self.origin)
        self._block = Block(opening, FIRST_OF_SEGMENT)

    def _row(self, kind: int, *row: Any) -> int:
        ids = self._ids[kind]
        if row not in ids:
            ids[row] = len(ids) + 1
            self._rows[kind].append(row)
        return ids[row]

    def _described(self, kind: int, value: Union[Module, Thread]) -> int:
        ids = self._ids[kind]
        if value not in ids:
            ids[value] = len(ids) + 1
            fields = value._asdict()
            if isinstance(value, Module):
                names = "offset", "address", "size", "executable"
                fields["segments"] = [dict(zip(names, load)) for load in value.segments]
                fields["build_id"] = bytes.fromhex(value.build_id)
            else:
                fields["labels"] = [dict(key=_raw(k), value=_raw(v)) for k, v in value.labels]
            self._block.payload += _message(kind, type(value).__name__, **fields)
        return ids[value]

    def _frame(self, given: Union[Frame, str]) -> int:
        if given not in self._ids[0]:
            f = Frame(given) if isinstance(given, str) else given
            module = self._described(MODULE, f.module)
            function = self._row(FUNCTIONS, module, f.start, f.size, f.name, f.file, f.line)
            row = function, f.kind, f.position
            if (*row, f.sources) not in self._ids[FRAMES]:
                self._ids[FRAMES][(*row, f.sources)] = len(self._ids[FRAMES]) + 1
                self._rows[FRAMES].append((*row, len(f.sources)))
                for line, inlined, file in f.sources:
                    number = self._row(FUNCTIONS, module, 0, 0, *inlined) if inlined else 0
                    self._rows[SOURCES].append((line, number, file))
            self._ids[0][given] = self._ids[FRAMES][(*row, f.sources)]
        return self._ids[0][given]

    def add(self, sample: Sample) -> None:
        node = 0
        for frame in sample.stack:
            node = self._row(NODES, node + 1, self._frame(frame))
        thread, unit = self._described(THREAD, sample.thread), self.origin["time_unit_ns"]
        time_ns = self.now_ns + self.period_ns if sample.time_ns is None else sample.time_ns
        time = (time_ns - self._start_ns) // unit
        error = time - self._times[thread] - self.period_ns // unit
        self._times[thread], self.now_ns = time, max(self.now_ns, time_ns)
        zigzag = 2 * error if error >= 0 else -2 * error - 1
        row = node + 1, thread - 1, zigzag, sample.kind, sample.weight - 1, sample.end
        flags = (not sample.unwound_in_kernel) | sample.sleeps << 3 | sample.cause << 6
        inventory = self.add_inventory(sample.inventory) if sample.inventory else 0
        age = (time_ns - sample.born_ns) // unit + 1 if sample.born_ns else 0
        heap = sample.objects, inventory, age, sample.joined
        self._rows[SAMPLES].append((*row, flags, sample.woken_tid, *heap))
        is_counted = sample.kind > CALLS and sample.thread.tid != 0 and not inventory
        self._block.samples += sample.weight if sample.kind == CPU else int(is_counted)

    def add_inventory(self, inventory: Inventory) -> int:
        ids = self._ids[INVENTORY]
        if inventory not in ids:
            ids[inventory] = len(ids) + 1
            fields = inventory._replace(time_ns=inventory.time_ns - self._start_ns)._asdict()
            self._block.payload += _message(INVENTORY, "Inventory", **fields)
        return ids[inventory]

    def add_resident(self, pid: int, kib: int, name: str = "app") -> None:
        self._rows[RESIDENT].append((pid, kib, name))

    def add_loss(self, loss: Loss) -> None:
        loss = loss._replace(
            from_ns=loss.from_ns - self._start_ns, to_ns=loss.to_ns - self._start_ns
        )
        self._block.payload += _message(LOSS, "Loss", **loss._asdict())
        self._block.lost += loss.samples

    def flush(self, now_ns: Optional[int] = None) -> None:
        self.now_ns = now_ns or self.now_ns + 1000
        for kind in FUNCTIONS, SOURCES, FRAMES, NODES, SAMPLES, RESIDENT:
            self._block.payload += table(kind, self._rows.pop(kind, []))
        self.blocks.append(replace(self._block, sequence=len(self.blocks), end_ns=self.now_ns))
        self._block = Block(b"")

    def end_segment(self, now_ns: Optional[int] = None) -> None:
        self.flush(now_ns)
        self._begin_segment()

    def finish(self, now_ns: Optional[int] = None) -> bytes:
        self._block.flags |= LAST_OF_RUN
        if self._whole_run:
            self._block.payload += tagged(COMMAND_END, b"")
        self.flush(now_ns)
        contents = zlib.crc32(b"".join(block.payload for block in self.blocks))
        for block in self.blocks:
            block.run_id = contents if self.run_id is None else self.run_id
        return join(self.blocks)


def trace(stacks: Union[dict[tuple[Any, ...], int], Iterable[Any]], **options: Any) -> bytes:
    """A trace of {stack: count}, or of a list of stacks, Samples and Losses. See Writer."""
    if isinstance(stacks, dict):
        stacks = [Sample(stack, weight=count) for stack, count in stacks.items()]
    writer = Writer(**options)
    for count, item in enumerate(stacks, 1):
        if isinstance(item, Loss):
            writer.add_loss(item)
        else:
            writer.add(item if isinstance(item, Sample) else Sample(tuple(item)))
        if count % 10_000 == 0:
            writer.flush()
    return writer.finish()


def join(blocks: Iterable[Union[Block, bytes]], open_ended: bool = False) -> bytes:
    """A trace of Blocks, or of what split_blocks() and split_segments() give."""
    parts = (block if isinstance(block, bytes) else block.encode() for block in blocks)
    return file_header(open_ended) + b"".join(parts)


def split_blocks(data: bytes) -> list[bytes]:
    """The stored blocks of an undamaged trace."""
    blocks, at = [], 0
    while at < len(data):
        if data.startswith(FILE_MAGIC, at):
            at += FILE_HEADER_SIZE
            continue
        size = BLOCK_HEADER_SIZE + HEADER.unpack_from(data, at)[3]
        blocks.append(data[at : at + size])
        at += size
    return blocks


def split_segments(data: bytes) -> list[bytes]:
    segments: list[bytes] = []
    for block in split_blocks(data):
        if HEADER.unpack_from(block)[2] & FIRST_OF_SEGMENT:
            segments.append(b"")
        segments[-1] += block
    return segments


def parse_block(data: bytes) -> Block:
    magic, version, flags, stored_size, inflated_size, *rest, crc = HEADER.unpack_from(data)
    stored = data[BLOCK_HEADER_SIZE:]
    assert (magic, stored_size, crc) == (BLOCK_MAGIC, len(stored), zlib.crc32(stored))
    assert struct.unpack_from("<I", data, HEADER.size)[0] == zlib.crc32(data[: HEADER.size])
    payload = zstandard.ZstdDecompressor().decompressobj().decompress(stored)
    assert len(payload) == inflated_size
    return Block(payload, flags, *rest, version=version)


def parse_blocks(data: bytes) -> list[Block]:
    return [parse_block(block) for block in split_blocks(data)]


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def split_tagged(data: bytes, at: int = 0) -> Iterator[tuple[int, bytes]]:
    """The records of a payload, or the columns of a table."""
    while at < len(data):
        tag, at = read_varint(data, at)
        size, at = read_varint(data, at)
        yield tag, data[at : at + size]
        at += size


def _read_table(body: bytes, types: str) -> Iterator[tuple[Any, ...]]:
    """`types` has a letter for each column: n for numbers, t for texts."""
    rows, start = read_varint(body, 0)
    columns = dict(split_tagged(body, start))

    def values(tag: int) -> Iterator[Any]:
        data, at = columns.get(tag, bytes(rows)), 0
        if types[tag] == "t":
            yield from map(_text, data.split(b"\0")[:-1])
        while types[tag] == "n" and at < len(data):
            value, at = read_varint(data, at)
            yield value

    result = list(zip(*map(values, range(len(types))), strict=True))
    assert len(result) == rows
    return iter(result)


@dataclass
class Segment:
    origin: Any  # the Segment message
    samples: list[Sample] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    resident: list[tuple[int, int, str]] = field(default_factory=list)  # pid, KiB, name
    inventories: list[Inventory] = field(default_factory=list)
    modules: list[Module] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._functions: list[Frame] = []
        self._sources: collections.deque[Source] = collections.deque()
        self._frames: list[Frame] = []
        self._stacks: list[tuple[Frame, ...]] = [()]
        self._chain_ends: list[int] = []
        self._zeros = {kind: itertools.count(1) for kind in (FUNCTIONS, FRAMES, NODES)}
        self._times: dict[int, int] = collections.defaultdict(int)

    def read(self, kind: int, body: bytes) -> None:
        if kind == MODULE:
            m = PROTO["Module"].FromString(body)
            loads = tuple((s.offset, s.address, s.size, s.executable) for s in m.segments)
            flags = m.is_executable, m.build_id_is_hash
            self.modules.append(Module(_text(m.path), m.kind, m.build_id.hex(), loads, *flags))
        elif kind == THREAD:
            m = PROTO["Thread"].FromString(body)
            texts = map(_text, (m.process_name, m.name, m.unit, m.container))
            labels = tuple((_text(label.key), _text(label.value)) for label in m.labels)
            self.threads.append(Thread(m.pid, m.tid, *texts, labels, m.is_named_by_runtime))
        elif kind == LOSS:
            m, start = PROTO["Loss"].FromString(body), self.origin.start_unix_ns
            self.losses.append(Loss(m.samples, start + m.from_ns, start + m.to_ns, m.cause))
        elif kind == INVENTORY:
            m, start = PROTO["Inventory"].FromString(body), self.origin.start_unix_ns
            self.inventories.append(
                Inventory(m.number, m.pid, m.heap, start + m.time_ns, m.entries)
            )
        elif kind == RESIDENT:
            self.resident += _read_table(body, "nnt")
        elif kind == FUNCTIONS:
            for module, start, size, name, file, line in _read_table(body, "nnnttn"):
                self._functions.append(
                    Frame(name, self.modules[module - 1], 0, start, size, 0, file, line)
                )
        elif kind == SOURCES:
            for line, number, file in _read_table(body, "nnt"):
                f = self._functions[number - 1]
                self._sources.append(
                    Source(line, (f.name, f.file, f.line) if number else None, file)
                )
        elif kind == FRAMES:
            for number, frame_kind, position, count in _read_table(body, "nnnn"):
                f = self._functions[(number or next(self._zeros[FUNCTIONS])) - 1]
                sources = tuple(self._sources.popleft() for _ in range(count))
                self._frames.append(f._replace(kind=frame_kind, position=position, sources=sources))
        elif kind == NODES:
            for parent, frame in _read_table(body, "nn"):
                self._read_node(parent, frame)
        elif kind == SAMPLES:
            for row in _read_table(body, "n" * 12):
                self._read_sample(*row)

    def _read_node(self, parent: int, number: int) -> None:
        frame = self._frames[(number or next(self._zeros[FRAMES])) - 1]
        if not parent and self._chain_ends:
            self._chain_ends.pop()
        self._chain_ends.append(len(self._stacks))
        self._stacks.append(self._stacks[parent - 1 if parent else -1] + (frame,))

    def _read_sample(self, *row: int) -> None:
        stack, thread, time, kind, weight, end, flags, woken, objects, number, age, joined = row
        node = stack - 1 if stack else self._chain_ends[next(self._zeros[NODES]) - 1]
        unit = self.origin.time_unit_ns
        self._times[thread] += self.origin.period_ns // unit + (time >> 1 ^ -(time & 1))
        time_ns = self.origin.start_unix_ns + self._times[thread] * unit
        rest = kind, self.threads[thread], end, not flags & 1, flags >> 3 & 7, flags >> 6, woken
        inventory = self.inventories[number - 1] if number else None
        heap = objects, inventory, time_ns - (age - 1) * unit if age else 0, joined
        self.samples.append(Sample(self._stacks[node], time_ns, weight + 1, *rest, *heap))


def decode(data: bytes) -> list[Segment]:
    """The segments of an undamaged trace."""
    segments = []
    for block in parse_blocks(data):
        for kind, body in split_tagged(block.payload):
            if kind == SEGMENT:
                segments.append(Segment(PROTO["Segment"].FromString(body)))
            else:
                segments[-1].read(kind, body)
    return segments


def samples(data: bytes) -> list[Sample]:
    return [sample for segment in decode(data) for sample in segment.samples]
