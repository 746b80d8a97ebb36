"""The programs against stk.py, which knows the format only from its specification."""

import collections
import json
import random
import re
import struct
import zlib
from dataclasses import replace

import pytest
import stk
from harness import DATA, TOOLS, folded, info, run, stacktap
from stk import SECOND, START_NS, Frame, Loss, Sample

FIXTURE = DATA / "version1.stk"
EXPECTED = json.loads((DATA / "version1.json").read_text())


@pytest.fixture(name="save")
def save_fixture(tmp_path):
    def write(data, name="input.stk"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def stacks(*arguments):
    return folded(*arguments, "--group-by", "none")


def gaps(*arguments):
    return [gap["kind"] for gap in info(*arguments)["gaps"]]


def nine_blocks(**options):
    """Three segments of three blocks of a second. Block N has one sample, in a function bN."""
    writer = stk.Writer(**options)
    for number in range(9):
        writer.add(Sample(("main", f"b{number}")))
        end = (
            writer.finish
            if number == 8
            else writer.end_segment
            if number % 3 == 2
            else writer.flush
        )
        end(options.get("start_ns", START_NS) + (number + 1) * SECOND)
    return writer.blocks


def from_blocks(numbers):
    return {("main", f"b{number}"): 1 for number in numbers}


@pytest.mark.parametrize("metric", EXPECTED)
def test_version_1_stays_readable_and_the_writer_agrees_with_it(metric, save):
    fresh = save(run(TOOLS / "write_trace", encoding=None).stdout)
    expected = {tuple(stack.split(";")): value for stack, value in EXPECTED[metric].items()}
    for path in FIXTURE, fresh:
        assert stacks(path, "--metric", metric, "--annotate") == expected


def test_the_writer_follows_the_specification():
    data = run(TOOLS / "write_trace", encoding=None).stdout
    first, second = stk.decode(data)
    app = stk.Module("/opt/example/app", 0, "abcdef01", ((0x1000, 0x401000, 0x1000, True),), True)
    kernel = stk.Module("[kernel]", stk.MODULE_KERNEL)
    start = first.origin.start_unix_ns
    assert first.samples[1] == Sample(
        (
            Frame("_start", app, stk.RETURN, 0x1000, 0x20, 0x20),
            Frame("main", app, stk.RETURN, 0x1100, 0x80, 0x15),
            Frame("_Z4worki", app, stk.EXACT, 0x1200, 0x400, 0x3F0),
            Frame("do_syscall_64", kernel, stk.KERNEL, 0, 0x100, 0x31),
        ),
        start + 18_000_000,
        weight=2,
        thread=stk.Thread(100, 101, "app", "worker"),
    )
    assert [s.time_ns - start for s in first.samples] == [n * 9_000_000 for n in range(1, 17)]
    assert [s._replace(time_ns=0) for s in first.samples] == 2 * [
        s._replace(time_ns=0) for s in second.samples
    ]
    for origin in first.origin, second.origin:
        declared = [
            (m.sample_kind, m.name.decode(), m.unit.decode(), m.role, m.weight)
            for m in origin.metrics
        ]
        assert declared == [*stk.CLOCK_METRICS, *stk.WAIT_METRICS, *stk.CALL_METRICS]
        assert origin.records_waits
    start = second.origin.start_unix_ns
    assert second.losses == [Loss(7, start, start + 1_000_000)]
    headers = [(b.sequence, b.flags, b.samples, b.lost) for b in stk.parse_blocks(data)]
    assert headers == [(0, 1, 6, 0), (1, 0, 6, 0), (2, 3, 6, 7)]


def test_the_fixtures_quality_and_origin():
    report = info(FIXTURE)
    counts = [report[key] for key in ("samples", "whole", "lost", "unwound_in_kernel")]
    assert counts == [18, 12, 7, 12]
    assert report["default_metric"] == "wall"
    assert {"host: example", "kernel: 6.1.0", "rate: 100 Hz"} <= set(report["origin"])
    assert stacks(FIXTURE, "--where", "service=shop") == stacks(FIXTURE)


@pytest.mark.parametrize("seed", range(3))
def test_random_traces_convert_exactly(seed, save):
    rng, writer, expected = random.Random(seed), stk.Writer(), collections.Counter()
    for _ in range(2000):
        stack = tuple(f"f{rng.randrange(3 ** (seed + 1))}" for _ in range(rng.randint(1, 8)))
        weight, end = rng.randint(1, 1000), rng.choice([stk.WHOLE, stk.TOO_DEEP])
        writer.add(Sample(stack, weight=weight, end=end))
        expected[("[truncated]",) * bool(end) + stack] += weight
        if rng.random() < 0.02:
            rng.choice([writer.flush, writer.flush, writer.end_segment])()
    assert stacks(save(writer.finish())) == expected


def test_unknown_records_columns_fields_and_flags_are_skipped(save):
    def extend(kind, body):
        if kind >= stk.FUNCTIONS:
            rows = stk.read_varint(body, 0)[1]
            return stk.tagged(kind, body[:rows] + stk.tagged(300, b"\xff" * 5) + body[rows:])
        return stk.tagged(kind, body + stk.tagged(99 << 3 | 2, b"a new field"))

    blocks = stk.parse_blocks(FIXTURE.read_bytes())
    for block in blocks:
        records = [extend(*record) for record in stk.split_tagged(block.payload)]
        block.payload = stk.tagged(1000, b"\x80new").join(records)
        block.flags |= 0x8000
    path = save(stk.join(blocks))
    assert stacks(path) == stacks(FIXTURE)
    assert gaps(path) == ["loss"]
    text = stacktap("dump", path).stdout
    assert "unknown record kind=1000 size=4" in text
    assert "unknown column record=8 tag=300 size=5" in text


def test_unknown_kinds_and_causes(save):
    odd = Frame("odd", stk.Module("x", kind=77), kind=77)
    items = [Sample((odd,)), Sample(("a",), kind=77), Sample(("b",), end=77)]
    path = save(stk.trace([*items, Loss(5, START_NS, START_NS, cause=77)]))
    assert stacks(path) == {("odd",): 1, ("[truncated]", "b"): 1}
    report = info(path)
    assert report["lost"] == 5 and report["truncated"][0]["reason"] == "unknown"
    assert {gap["kind"]: "newer" in gap["fix"] for gap in report["gaps"]} == {
        "loss": True,
        "undeclared": True,
    }
    said = stacktap("top", path).stderr
    for what in "stacks that end for", "frames of", "modules of":
        assert re.search(f"note: .*input.stk: {what} an unknown .*: 1;", said)
    assert "kind=77" in stacktap("dump", path).stdout


@pytest.mark.parametrize("header", [stk.file_header(), stk.file_header(open_ended=True), b""])
def test_each_segment_converts_alone(header, save):
    segments = stk.split_segments(FIXTURE.read_bytes())
    paths = [save(header + segment, f"{n}.stk") for n, segment in enumerate(segments)]
    whole = stacks(FIXTURE)
    for path, thirds in zip(paths, (2, 1), strict=True):
        assert stacks(path) == {stack: value // 3 * thirds for stack, value in whole.items()}
    assert gaps(paths[0]) == ([] if header == stk.file_header(open_ended=True) else ["cut_short"])


@pytest.mark.parametrize("where", ["file", "block"])
@pytest.mark.parametrize("command", [["dump"], ["convert", "-f", "folded", "-o", "-"]])
def test_a_newer_version_is_refused_in_one_line(where, command, save):
    blocks = nine_blocks()
    blocks[3].version = 2 if where == "block" else 1
    header = stk.file_header(version=2 if where == "file" else 1)
    path = save(header + stk.join(blocks)[stk.FILE_HEADER_SIZE :])
    (line,) = stacktap(*command, path, status=1).stderr.splitlines()
    assert str(path) in line and "version 2" in line and "upgrade" in line


@pytest.mark.parametrize("open_ended", [False, True])
def test_a_cut_trace_converts_with_a_warning(open_ended, save):
    path = save(stk.join(nine_blocks(), open_ended)[:-1])
    assert stacks(path) == from_blocks(range(8))
    assert "cut short" in stacktap("convert", path, "-f", "folded", "-o", "-").stderr


def test_damage_is_reported_with_its_place_and_time(save):
    blocks = [block.encode() for block in nine_blocks()]
    blocks[4] = blocks[4][:-9]
    path = save(stk.join(blocks))
    assert stacks(path) == from_blocks([0, 1, 2, 3, 6, 7, 8])
    (gap,) = info(path)["gaps"]
    assert f"damaged at byte {len(stk.join(blocks[:4]))}" in gap["description"]
    assert (gap["start"][17:19], gap["end"][17:19]) == ("24", "26")


@pytest.mark.parametrize(
    "order, kept, expected_gaps",
    [
        ("012678", "012678", ["missing"]),
        ("01235678", "0123678", ["missing"]),
        ("45678", "678", ["missing"]),
        ("345678", "345678", []),
        ("001122334455667788", "012345678", []),
        ("01234345678", "012345678", []),
        ("0123412345678", "012345678", []),
        ("01234012345678", "012345678", []),
    ],
)
def test_missing_and_repeated_blocks(order, kept, expected_gaps, save):
    blocks = nine_blocks()
    path = save(stk.join(blocks[int(digit)] for digit in order))
    assert stacks(path) == from_blocks(kept)
    assert gaps(path) == expected_gaps


def test_overlapping_inputs_count_each_block_once(save):
    blocks = nine_blocks()
    early, late = save(stk.join(blocks[:5], True), "a.stk"), save(stk.join(blocks[3:]), "b.stk")
    assert stacks(early, late) == stacks(late, early) == from_blocks(range(9))


def test_runs_in_one_input(save):
    first, second = nine_blocks(), nine_blocks(start_ns=START_NS + 60 * SECOND)
    joined = save(stk.join(first) + stk.join(second))
    assert sum(stacks(joined).values()) == 18
    assert gaps(joined) == ["not_recording"]
    assert gaps(save(stk.join(first[:5] + second))) == ["cut_short"]
    assert gaps(save(stk.join(first[:5] + second[:5], open_ended=True))) == ["not_recording"]


def test_a_time_range_selects_samples_waits_and_losses(save):
    def at(seconds):
        return START_NS + int(seconds * SECOND)

    items = [Sample((f"s{second}",), at(second)) for second in range(1, 6)]
    items.append(Sample(("sleep",), at(5), weight=2 * SECOND, kind=stk.BLOCKED))
    items += [Loss(1000, at(0), at(1)), Loss(100, at(1), at(3)), Loss(1, at(3.5), at(3.5))]
    arguments = save(stk.trace(items)), "--from", "+2s", "--to", "+4s"
    assert stacks(*arguments) == {("s2",): 10**6, ("s3",): 10**6, ("sleep",): SECOND}
    assert info(*arguments)["lost"] == 51


def claiming(stored, inflated):
    header = stk.HEADER.pack(stk.BLOCK_MAGIC, 1, 1, stored, inflated, 9, 0, 0, 0, 0, 0)
    return header + struct.pack("<I", zlib.crc32(header))


def opening_with(records):
    (block,) = stk.parse_blocks(stk.trace([("a",)]))
    block.payload = stk.tagged(*next(stk.split_tagged(block.payload))) + records
    return block.encode()


PAST_A_LIMIT = {
    "stored": lambda: claiming(2**32 - 1, 1),
    "inflated": lambda: opening_with(stk.tagged(99, bytes(4 << 20))),
    "rows": lambda: opening_with(stk.tagged(stk.SAMPLES, stk.varint(2**60))),
    "threads": lambda: opening_with(stk.tagged(stk.THREAD, b"") * (2**20 + 1)),
    "message": lambda: opening_with(stk.tagged(stk.THREAD, b"\x08\x01" * (2**16 + 1))),
    "depth": lambda: stk.trace([("a",) * 8193]),
    "false headers": lambda: claiming(1 << 20, 1) * 50_000,
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_what_passes_a_limit_is_damage(limit, save):
    path = save(stk.join([PAST_A_LIMIT[limit](), bytes(1 << 20), *nine_blocks()]))
    assert stacks(path) == from_blocks(range(9))
    assert gaps(save(stk.join([PAST_A_LIMIT[limit]()]))) == ["damage"]


def test_a_segment_may_inflate_to_64_mib(save):
    first, *_, last = nine_blocks()[6:]
    padding = replace(first, flags=0, payload=stk.tagged(99, bytes((4 << 20) - 8)))
    for count, expected in (15, []), (16, ["damage"]):
        blocks = [first, *[padding] * count, replace(last, payload=b"")]
        assert (
            gaps(save(stk.join(replace(b, sequence=n) for n, b in enumerate(blocks)))) == expected
        )


def test_dump_keeps_names_on_one_harmless_line(save):
    name = 'a\x1b[2J\n"b\udcff'
    thread = stk.Thread(1, 1, name, name)
    sample = Sample((Frame(name, stk.Module(name), file=name),), thread=thread)
    text = stacktap("dump", save(stk.trace([sample], labels={name: name}, host=name))).stdout
    words = [line.split()[0] for line in text.splitlines()]
    assert words == "block segment label module thread function frame node sample".split()
    assert "\x1b" not in text and text.count("\\x1b") == 8
