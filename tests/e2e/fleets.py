"""Collectors' folders with all that makes it hard to skip a file, drawn by lot."""

import itertools
import time

import stk
import wire
from recording import wait_until
from stk import SECOND, START_NS, Inventory, Loss, Sample, Thread

UNITS = ["web.service", "db.service", "cron.service", ""]
SERVICES = ["shop", "search", ""]
FAULTS = stk.Metric(stk.FIRST_EVENT, "page-faults", role=stk.ROLE_EVENT)
WAKEUPS = stk.Metric(stk.WAKER, "wakeups", role=stk.ROLE_WAKER)
SECONDS = 240  # about as long as a fleet lasts


def index_of(path):
    return path.with_name(f".{path.name}.index")


def path_in(folder, host, first_ns, run_id, sequence):
    """Where the collector puts a file."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(first_ns // SECOND))
    (folder / host).mkdir(parents=True, exist_ok=True)
    return folder / host / f"{stamp}-{run_id:016x}-{sequence}.stk"


def store(folder, host, blocks):
    path = path_in(folder, host, blocks[0].end_ns, blocks[0].run_id, blocks[0].sequence)
    path.write_bytes(stk.join(blocks, open_ended=True))
    return path


def lacks_blocks(path):
    """Such a file gets no index. A stand-in leaves a gap if the clock was put forward before it."""
    blocks = stk.parse_blocks(path.read_bytes())
    return any(
        later.sequence > earlier.sequence + 1 and start_of(later) > earlier.end_ns
        for earlier, later in zip(blocks, blocks[1:])
    )


def start_of(block):
    _, opening = next(stk.split_tagged(block.payload))
    return stk.PROTO["Segment"].FromString(opening).start_unix_ns


def make_indexes(folder):
    with wire.collecting(folder):
        paths = [path for path in folder.glob("*/*.stk") if not lacks_blocks(path)]
        wait_until(lambda: all(wire.has_contents(index_of(path)) for path in paths), "indexes")


class Run:
    """One life of an agent."""

    def __init__(self, lot, host, start_ns):
        self.lot, self.numbers, self.spilled = lot, itertools.count(1), []
        self.has = {what for what in ("waits", "heap", "faults", "go") if lot.random() < 0.4}
        labels = {"service": lot.choice(SERVICES), "host": lot.choice(["", "", "", "alias"])}
        metrics = [*stk.CLOCK_METRICS, *stk.CALL_METRICS]
        metrics += [*stk.WAIT_METRICS, WAKEUPS] * ("waits" in self.has)
        metrics += [*stk.HEAP_METRICS] * ("heap" in self.has) + [FAULTS] * ("faults" in self.has)
        self.writer = stk.Writer(
            start_ns,
            lot.choice([100, 100, 50]),
            {key: value for key, value in labels.items() if value},
            lot.getrandbits(64),
            whole_run=lot.random() < 0.5,
            metrics=metrics,
            host=host,
            records_waits="waits" in self.has,
        )
        units = lot.sample(UNITS, 3)
        self.threads = [
            Thread(pid, pid, f"app{pid}", f"app{pid}", unit, lot.choice(["", "", "c0ffee"]))
            for pid, unit in zip(lot.sample(range(100, 105), 3), units)
        ]

    def thread(self, busy):
        thread = self.lot.choice(busy)
        if self.lot.random() < 0.05:
            thread = thread._replace(name="worker", is_named_by_runtime=True)
        if self.writer.origin.get("labels_threads") and self.lot.random() < 0.5:
            key = self.lot.choice(["tenant"] * 8 + ["service", "unit"])
            thread = thread._replace(labels=((key, self.lot.choice(["shop", "web.service"])),))
        return thread

    def sample(self, busy, time_ns):
        lot = self.lot
        stack = ("main", *lot.choices("abcd", k=lot.randrange(3)))
        sample = Sample(stack, time_ns, thread=self.thread(busy), sleeps=lot.randrange(5))
        kind = lot.choice(["clock", "clock", "rare", *sorted(self.has)])
        if kind == "waits":
            length_ns = lot.choice([1, 1, 1, 5, 40]) * SECOND
            self.writer.add(sample._replace(kind=stk.BLOCKED, weight=length_ns))
            waker = self.lot.choice(self.threads)
            sample = Sample(
                stack, time_ns, kind=stk.WAKER, thread=waker, woken_tid=sample.thread.tid
            )
        elif kind == "heap":
            sample = sample._replace(kind=stk.ALLOCATED, weight=64, objects=1)
        elif kind == "faults":
            sample = sample._replace(kind=FAULTS.sample_kind)
        elif kind == "rare" and lot.random() < 0.05:
            sample = sample._replace(kind=lot.choice([stk.CALLS, 40]))
        self.writer.add(sample)

    def inventory(self, busy, now_ns):
        """Its last entry may spill into the next segment, or never come."""
        lot, thread = self.lot, self.lot.choice(busy)
        inventory = Inventory(next(self.numbers), thread.pid, 0, now_ns, lot.randrange(4))
        self.writer.add_inventory(inventory)
        for left in reversed(range(inventory.entries)):
            born_ns = lot.choice([0, now_ns - lot.randrange(100 * SECOND), now_ns - 1])
            entry = Sample(("main", "new"), now_ns, 64, stk.HELD, thread, objects=1)
            entry = entry._replace(inventory=inventory, born_ns=born_ns)
            if left or lot.random() < 0.7:
                self.writer.add(entry)
            elif lot.random() < 0.7:
                self.spilled.append(entry)

    def block(self, busy, end_ns):
        lot, writer, start_ns = self.lot, self.writer, self.writer.now_ns
        while self.spilled:
            writer.add(self.spilled.pop())
        for time_ns in sorted(lot.randrange(start_ns, end_ns) for _ in range(lot.randrange(5))):
            self.sample(busy, time_ns)
        if lot.random() < 0.03:
            writer.add_loss(Loss(lot.randrange(1, 9), start_ns - lot.randrange(9 * SECOND), end_ns))
        if lot.random() < 0.6:
            thread = lot.choice(self.threads)
            writer.add_resident(thread.pid, lot.randrange(5) << 10, thread.process_name)
        if "heap" in self.has and lot.random() < 0.3:
            self.inventory(busy, end_ns)

    def segment(self, busy, is_last):
        lot, writer = self.lot, self.writer
        self.block(busy, end_ns := writer.now_ns + 4 * SECOND)
        writer.flush(end_ns)
        self.block(busy, end_ns := end_ns + 4 * SECOND)
        if "go" in self.has and lot.random() < 0.2:
            writer.origin["labels_threads"] = True
        (writer.finish if is_last else writer.flush)(end_ns)
        if lot.random() < 0.05:
            writer.blocks[-1].payload += stk.tagged(stk.NOTE, b"note %d\0" % lot.randrange(3))
        if lot.random() < 0.05:  # the clock is set
            writer.now_ns += lot.randrange(-20 * SECOND, 20 * SECOND)
        writer._begin_segment()

    def files(self):
        """The blocks of each file. Not every service is at work in each."""
        lot, ends = self.lot, [0]
        for files_left in reversed(range(lot.randrange(2, 6))):
            busy = lot.sample(self.threads, lot.randrange(1, 3))
            for left in reversed(range(lot.randrange(1, 4))):
                self.segment(busy, is_last=not files_left and not left)
            ends.append(len(self.writer.blocks))
        files = [self.writer.blocks[start:end] for start, end in zip(ends, ends[1:])]
        return [self.with_stand_in(blocks) if lot.random() < 0.15 else blocks for blocks in files]

    @staticmethod
    def with_stand_in(blocks):
        """The backlog has dropped its last segment."""
        first, last = blocks[-2:]
        _, opening = next(stk.split_tagged(first.payload))
        loss = stk.PROTO["Loss"](cause=2, samples=7, to_ns=8 * SECOND).SerializeToString()
        payload = stk.tagged(stk.SEGMENT, opening) + stk.tagged(stk.LOSS, loss)
        flags = stk.FIRST_OF_SEGMENT | stk.STAND_IN
        return [*blocks[:-2], stk.Block(payload, flags, last.run_id, last.sequence, last.end_ns)]


def write_fleet(lot, folder):
    """Gives the blocks of each file, by its path. The hosts' clocks differ."""
    stored = {}
    for host in "web1", "web2", "db1", "db2":
        start_ns = START_NS + lot.randrange(30 * SECOND)
        for _ in range(2):
            run = Run(lot, host, start_ns)
            stored.update((store(folder, host, blocks), blocks) for blocks in run.files())
            start_ns = run.writer.now_ns + lot.randrange(-30 * SECOND, 30 * SECOND)
    return stored
