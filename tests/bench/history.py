#!/usr/bin/python3
"""Five-minute questions about one service, on a collector's folder. Run it as root.

Every host repeats a fresh one-minute recording of five real programs. It fails if a question takes
more than a twentieth of the time that reading the whole folder does, or if its answer differs from
that without indexes.
"""

import argparse
import os
import random
import shutil
import statistics
import struct
import sys
import tempfile
import time
import zlib
from dataclasses import replace
from pathlib import Path

from measuring import cost_of, output_of, running
from push import SERVICES

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
import stk  # noqa: E402
from fleets import index_of, path_in  # noqa: E402
from recording import free_port  # noqa: E402

MOST_SHARE = 1 / 20
MINUTE = 60 * stk.SECOND
PROGRAMS = [SERVICES[number] for number in (0, 1, 4, 6, 8)]
LABELS = 20  # values of --label service=
UNITS = 40  # of which a host has four, beside one that all have
LOSSY = 0.01  # of the segments
REPEATS = 3


def record(agent: Path, trace: Path) -> None:
    """They take turns, and keep a quarter of a CPU busy."""
    script = "".join(f"timeout 3 {line} >/dev/null 2>&1; sleep 9\n" for line in PROGRAMS)
    output_of(agent, "-o", trace, "--", "sh", "-c", script + "sleep 1")


class Host:
    """The recording's first segment, again and again, as one run of this host's agent."""

    def __init__(self, number: int, segment: list[stk.Block], pids: list[int]) -> None:
        self.lot, self.name = random.Random(number), f"host{number}"
        self.run_id, self.sequence = self.lot.getrandbits(64), 0
        units = ["everywhere", *(f"app{(number + 10 * i) % UNITS}" for i in range(4))]
        self.lot.shuffle(units)
        self.units = dict(zip(pids, units))
        blocks = [replace(block, payload=self.with_units(block.payload)) for block in segment]
        (_, opening), *records = stk.split_tagged(blocks[0].payload)
        self.origin = stk.PROTO["Segment"].FromString(opening)
        self.origin.host = self.name.encode()
        self.origin.labels.add(key=b"service", value=b"team%d" % (number % LABELS))
        self.first = replace(blocks[0], payload=b"".join(stk.tagged(*r) for r in records))
        self.others = [(block.end_ns, block.encode()) for block in blocks[1:]]
        self.recorded_ns = self.origin.start_unix_ns
        self.length_ns = blocks[-1].end_ns - self.recorded_ns
        # Agents are out of step, and so are their files.
        self.now_ns = stk.START_NS + self.lot.randrange(MINUTE)

    def with_units(self, payload: bytes) -> bytes:
        records = list(stk.split_tagged(payload))
        for place, (kind, body) in enumerate(records):
            if kind == stk.THREAD:
                thread = stk.PROTO["Thread"].FromString(body)
                thread.unit = self.units.get(thread.pid, "init").encode()
                records[place] = kind, thread.SerializeToString()
        return b"".join(stk.tagged(*record) for record in records)

    def next_segment(self) -> bytes:
        shift_ns, self.origin.start_unix_ns = self.now_ns - self.recorded_ns, self.now_ns
        payload = stk.tagged(stk.SEGMENT, self.origin.SerializeToString()) + self.first.payload
        if self.lot.random() < LOSSY:
            loss = stk.PROTO["Loss"](samples=1, to_ns=self.first.end_ns - self.recorded_ns)
            payload += stk.tagged(stk.LOSS, loss.SerializeToString())
        parts: list[bytes] = []
        first = self.first.end_ns, replace(self.first, payload=payload).encode()
        for end_ns, block in first, *self.others:
            place = struct.pack("<QQq", self.run_id, self.sequence, end_ns + shift_ns)
            header = block[:16] + place + block[40:52]
            parts += header, struct.pack("<I", zlib.crc32(header)), block[56:]
            self.sequence += 1
        self.now_ns += self.length_ns
        return b"".join(parts)

    def write(self, folder: Path, files: int, minutes: int) -> Path:
        """Gives the last file, which still lacks a segment."""
        first_minutes = self.lot.randrange(minutes) + 1
        last_minutes = max(minutes - first_minutes, 1)
        self.now_ns += (minutes - first_minutes - last_minutes) * self.length_ns
        for length in first_minutes, *[minutes] * (files - 2), last_minutes:
            path: Path = path_in(folder, self.name, self.now_ns, self.run_id, self.sequence)
            segments = b"".join(self.next_segment() for _ in range(length))
            path.write_bytes(stk.file_header(open_ended=True) + segments)
        return path


def write_folder(options: argparse.Namespace, trace: Path, folder: Path) -> None:
    segment = stk.split_segments(trace.read_bytes())[0]
    pids = [sample.thread.pid for sample in stk.samples(segment)]
    busiest = sorted(set(pids), key=pids.count)[-len(PROGRAMS) :]
    hosts = [Host(n, stk.parse_blocks(segment), busiest) for n in range(options.hosts)]
    growing = [host.write(folder, options.files, options.minutes) for host in hosts]

    start, waiting = time.monotonic(), list(folder.glob("*/*.stk"))
    collect = "collect", "--listen", f"127.0.0.1:{free_port()}", "-o", folder
    with running(options.build / "bin" / "stacktap", *collect) as collector:
        while waiting and collector.poll() is None:
            time.sleep(0.5)
            waiting = [path for path in waiting if not index_of(path).exists()]
    seconds = time.monotonic() - start
    for host, path in zip(hosts, growing):
        with open(path, "ab") as file:
            file.write(host.next_segment())
    os.sync()

    traces, indexes = ([p.stat().st_size for p in folder.glob(g)] for g in ("*/*.stk", "*/.*"))
    print(f"{len(traces):,} files of {len(hosts)} hosts: {sum(traces) / 1e6:,.0f} MB")
    print(f"their indexes: {sum(indexes) / 1e6:,.1f} MB, made in {seconds:.1f} s")


def measure(options: argparse.Namespace, work: Path) -> bool:
    trace, folder, bare = options.recording or work / "host.stk", work / "traces", work / "bare"
    if not trace.exists():
        record(options.build / "bin" / "stacktap-agent", trace)
    write_folder(options, trace, folder)
    os.environ["XDG_CACHE_HOME"] = "/dev/null"

    top = options.build / "bin" / "stacktap", "top"
    middle = stk.START_NS // stk.SECOND + options.files * options.minutes * 30
    start, end = (time.strftime("%FT%TZ", time.gmtime(middle + s)) for s in (-150, 150))
    times = {"--from, --to": ("--from", start, "--to", end), "--last 5m": ("--last", "5m")}

    def timed(title: str, *question: object, whole: float = 0, repeats: int = 1) -> float:
        seconds = statistics.median(cost_of(*top, *question).seconds for _ in range(repeats))
        print(f"{title:42}{seconds:7.2f} s", f" 1/{whole / seconds:.1f}" if whole else "")
        return seconds

    def ask(label: str, whole: float, repeats: int) -> float:
        return max(
            timed(
                f"{label}, {title}", folder, "--where", label, *words, whole=whole, repeats=repeats
            )
            for title, words in times.items()
        )

    whole = timed("all of it", folder)
    share = max(ask(label, whole, REPEATS) for label in ("service=team3", "unit=app3")) / whole
    print("For comparison, a unit that every host has:")
    ask("unit=everywhere", whole, 1)

    print("A tenth of the hosts, with no indexes:")
    for host in (f"host{number}" for number in range(max(options.hosts // 10, 4))):
        ignore = shutil.ignore_patterns(".*")
        shutil.copytree(folder / host, bare / host, ignore=ignore, copy_function=os.link)
    question = "--where", "unit=app3", *times["--from, --to"]
    whole, expected = timed("all of it", bare), output_of(*top, bare, *question)
    os.environ["XDG_CACHE_HOME"] = str(work / "cache")
    for title in "unit=app3, the first time", "and again":
        timed(title, bare, *question, whole=whole)
    is_same = (
        output_of(*top, *(folder / host for host in sorted(os.listdir(bare))), *question)
        == expected
    )
    print("The answer with indexes is", "the same" if is_same else "DIFFERENT")
    return is_same and share <= MOST_SHARE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=os.environ.get("STACKTAP_BUILD", "build"))
    parser.add_argument("--hosts", type=int, default=500)
    parser.add_argument("--files", type=int, default=20, help="of each host")
    parser.add_argument("--minutes", type=int, default=5, help="in a file")
    parser.add_argument("--recording", type=Path, help="kept here, and used again")
    with tempfile.TemporaryDirectory() as work:
        return 0 if measure(parser.parse_args(), Path(work)) else 1


if __name__ == "__main__":
    sys.exit(main())
