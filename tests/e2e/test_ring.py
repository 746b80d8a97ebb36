"""Reading rings: wrapped, live, piped, damaged and by time."""

import lzma
import os
import random
import stat
from datetime import datetime

import pytest
import rings
from harness import DATA, STACKTAP, info, run, running, stacktap
from rings import PAGE, START, is_unbroken, numbers

SAMPLES = 10_000


@pytest.fixture
def ring(tmp_path):
    path = tmp_path / "app.ring"
    assert rings.fill(path, SAMPLES) >= 2
    return path


def gap_kinds(*arguments):
    return [gap["kind"] for gap in info(*arguments)["gaps"]]


def test_a_ring_that_wrapped_100_times_has_all_names(tmp_path):
    ring = tmp_path / "app.ring"
    assert rings.fill(ring, 400_000) >= 100
    found = numbers(ring, "--strict")
    assert is_unbroken(found) and found[-1] == 399_999
    assert gap_kinds(ring) == []
    assert ring.stat().st_size == 1 << 20
    segments = rings.segments(ring)
    sizes = [sum(entry.size for entry in segment) for segment in segments]
    assert max(sizes) <= (1 << 20) / 8 and sum(sizes) > (1 << 20) * 7 / 8
    assert len(found) == sum(entry.samples for segment in segments for entry in segment)


def test_a_version_1_ring_stays_readable_and_writable(tmp_path):
    ring = tmp_path / "v1.ring"
    ring.write_bytes(lzma.decompress((DATA / "version1.ring.xz").read_bytes()))
    assert numbers(ring, "--to", "+3s") == list(range(30))
    assert numbers(ring, "--last", "3s") == list(range(10))
    rings.fill(ring, 50, start=START + 120)
    assert info(ring)["samples"] == 90
    assert gap_kinds(ring) == ["not_recording"] * 2


def test_every_command_sees_one_state_of_a_ring_that_is_wrapping(ring, tmp_path):
    with running(rings.FILL_RING, ring, "1M", START + 1000, 10**9) as writer:
        rings.wait_for_block(ring, writer)
        ends = set()
        for attempt in range(4):
            copy = tmp_path / f"{attempt}.stk"
            assert stacktap("snapshot", ring, "-o", copy).stderr == ""
            report = info(ring)
            ends.add(report["end"])
            assert report["samples"] > 1000
            assert set(gap_kinds(copy) + gap_kinds(ring)) <= {"not_recording"}
        assert len(ends) > 1
        assert is_unbroken(numbers(ring, "--strict"))
        assert "root" in stacktap("top", ring, "-n", 100_000).stdout
        assert "\ngap" not in stacktap("dump", ring).stdout


@pytest.mark.parametrize("words", [["dump"], ["convert", "--last=5s", "-f", "folded", "-o", "-"]])
def test_a_ring_is_read_from_a_pipe(ring, words):
    piped = stacktap(*words, "-", input=ring.read_bytes(), encoding=None).stdout
    assert piped and piped == stacktap(*words, ring, encoding=None).stdout


def test_time_ranges_and_the_gap_between_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "CET-1")
    ring = tmp_path / "app.ring"
    rings.fill(ring, 2000)
    rings.fill(ring, 1000, start=START + 100)
    assert numbers(ring, "--last", "2s") == list(range(800, 1000))
    assert numbers(ring, "--from", "+5s", "--to", "+12s") == list(range(500, 1200))
    assert numbers(ring, "--from", "23:13:39", "--to", "23:15:01") == [
        *range(100),
        *range(1900, 2000),
    ]
    assert numbers(ring, "--to", "2023-11-14T22:13:21Z") == list(range(100))
    assert gap_kinds(ring, "--last", "20s") == ["not_recording"]
    assert gap_kinds(ring, "--last", "5s") == []
    assert "the input runs from" in stacktap("top", ring, "--from", "+1h", status=1).stderr

    report = info(ring)
    (gap,) = report["gaps"]
    moments = [report["start"], gap["start"], gap["end"], report["end"]]
    assert [round(datetime.fromisoformat(text).timestamp()) - START for text in moments] == [
        0,
        20,
        100,
        110,
    ]
    assert "CET (+01:00)" in stacktap("info", ring).stdout.splitlines()[0]


def test_a_time_range_reads_only_its_segments(tmp_path):
    ring = tmp_path / "app.ring"
    rings.fill(ring, 40_000, size="16M")
    whole = info(ring)["input_bytes"]
    assert info(ring, "--last", "1s")["input_bytes"] < whole / 3
    assert info(ring, "--from", "+100s", "--to", "+101s")["input_bytes"] < whole / 2


def test_damage_costs_the_rest_of_its_segment_and_is_reported(ring, tmp_path):
    intact, total = ring.read_bytes(), info(ring)["samples"]
    choices = random.Random(1)
    for segment in rings.segments(ring):
        for index in (0, choices.randrange(len(segment))):
            entry = segment[index]
            place = entry.offset - PAGE + choices.randrange(entry.size)
            offset = PAGE + place % (len(intact) - 2 * PAGE)
            ring.write_bytes(intact)
            rings.overwrite(ring, offset, bytes([intact[offset] ^ 1]))
            report = info(ring)
            assert [gap["kind"] for gap in report["gaps"]] == ["damage"]
            assert total - report["samples"] == sum(entry.samples for entry in segment[index:])
    assert "damaged" in stacktap("snapshot", ring, "-o", tmp_path / "copy.stk").stderr
    assert gap_kinds(tmp_path / "copy.stk") == ["damage"]


def test_last_counts_from_the_end_of_what_is_readable(ring):
    newest = rings.segments(ring)[-1]
    rings.overwrite(ring, newest[0].offset, b"????")
    end = SAMPLES - sum(entry.samples for entry in newest)
    assert numbers(ring, "--last", "1s")[-1] == end - 1


def test_a_ring_without_its_first_page_loses_nothing(ring):
    expected = numbers(ring)
    rings.overwrite(ring, 0, bytes(PAGE))
    assert numbers(ring) == expected
    assert numbers(ring, "--last", "1s") == expected[-100:]
    assert "header" in stacktap("info", ring).stderr
    result = stacktap("convert", DATA / "version1.stk", "-f", "svg", "-o", ring, status=1)
    assert "never overwritten" in result.stderr


def test_a_ring_that_was_cut_short_says_so(ring):
    expected = set(numbers(ring))
    os.truncate(ring, 600_000)
    assert set() < set(numbers(ring)) < expected
    assert "damage" in gap_kinds(ring)
    os.truncate(ring, 40)
    assert "cut short" in stacktap("info", ring, status=1).stderr


def test_a_snapshot_is_a_private_trace_with_the_same_samples(ring, tmp_path):
    copy = tmp_path / "copy.stk"
    stacktap("snapshot", ring, "-o", copy, umask=0)
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    assert copy.read_bytes().startswith(b"\x89STK")
    assert numbers(copy, "--strict") == numbers(ring)
    assert stacktap("snapshot", ring, "-o", "-", encoding=None).stdout == copy.read_bytes()
    assert numbers(ring, copy) == numbers(ring), "what two inputs share counts once"

    stacktap("snapshot", ring, "--last", "10s", "-o", tmp_path / "last.stk")
    found = numbers(tmp_path / "last.stk")
    assert is_unbroken(found) and found[-1] == SAMPLES - 1
    longest = max(sum(entry.samples for entry in segment) for segment in rings.segments(ring))
    assert 1000 <= len(found) <= 1000 + longest


def test_a_snapshot_destroys_nothing_and_is_whole_or_absent(ring, tmp_path):
    copy = tmp_path / "copy.stk"
    stacktap("snapshot", ring, "-o", copy)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "never overwritten" in stacktap("snapshot", ring, "-o", copy, status=1).stderr
    assert "also an input" in stacktap("snapshot", ring, "-o", ring, status=2).stderr
    assert (
        "never overwritten" in stacktap("convert", copy, "-f", "svg", "-o", ring, status=1).stderr
    )
    assert "not a ring" in stacktap("snapshot", copy, "-o", tmp_path / "b.stk", status=1).stderr
    assert "-o FILE" in stacktap("snapshot", ring, status=2).stderr
    limited = ("prlimit", "--fsize=100000", STACKTAP, "snapshot", ring, "-o", tmp_path / "b.stk")
    assert "cannot write" in run(*limited, status=1).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
