"""Which of a trace's inventories count, and for which range of time."""

import pytest
import rings
import stk
from harness import DATA, info, stacktap
from heaps import HeapWriter, amounts, at, in_use, saved

LEAK, BRIEF, OLD = ("main", "leak"), ("main", "brief"), ("main", "old")


def two_inventories():
    """The second lies in two segments, of which the last has two blocks."""
    writer = HeapWriter()
    writer.add(stk.Sample(("main", "work"), at(0.5), 7))
    writer.allocate(1, LEAK, 100, 2)
    writer.allocate(2, BRIEF, 50, 0)
    writer.inventory(3, [(1, LEAK, 100, 2), (2, BRIEF, 50, 0), (None, OLD, 9)])
    writer.end_segment(at(4))
    writer.allocate(5, LEAK, 200, 4)
    last = writer.begin_inventory(8, 3)
    writer.hold(last, 1, LEAK, 100, 2)
    writer.end_segment(at(8))
    writer.hold(last, 5, LEAK, 200, 4)
    writer.flush(at(8))
    writer.hold(last, None, OLD, 9)
    return writer.finish(at(9))


FIRST, LAST = {LEAK: 100, BRIEF: 50, OLD: 9}, {LEAK: 300, OLD: 9}


def test_only_the_last_inventory_counts(tmp_path):
    trace = saved(tmp_path, two_inventories())

    assert in_use(trace) == LAST
    assert amounts("inuse_objects", trace) == {LEAK: 6, OLD: 1}
    assert amounts("alloc_space", trace) == {LEAK: 300, BRIEF: 50}
    assert amounts("alloc_objects", trace) == {LEAK: 6}
    assert amounts("samples", trace) == {("main", "work"): 7}
    assert "inventory 1 number=2 pid=100 heap=0 entries=3" in stacktap("dump", trace).stdout


@pytest.mark.parametrize("lost", [1, 2, 3])
def test_an_inventory_that_lacks_a_block_does_not_count(tmp_path, lost):
    blocks = stk.split_blocks(two_inventories())
    trace = saved(tmp_path, stk.join(blocks[:lost] + blocks[lost + 1 :]))

    assert in_use(trace) == FIRST
    assert any("an earlier one counts" in note for note in info(trace)["notes"])


def test_its_parts_may_be_in_files_that_overlap_and_come_in_any_order(tmp_path):
    whole = two_inventories()
    parts = [
        saved(tmp_path, stk.join([segment], open_ended=True), f"{number}.stk")
        for number, segment in enumerate(stk.split_segments(whole))
    ]

    assert in_use(*reversed(parts)) == in_use(parts[1], saved(tmp_path, whole)) == LAST
    assert in_use(tmp_path) == LAST


def test_an_empty_inventory_replaces_only_its_own_heap(tmp_path):
    writer = HeapWriter()
    writer.inventory(1, [(0.5, BRIEF, 50)])
    writer.inventory(1, [(0.5, LEAK, 60)], heap=1)
    writer.inventory(1, [(0.5, OLD, 70)], pid=101)
    writer.inventory(2, [])

    assert in_use(saved(tmp_path, writer.finish())) == {LEAK: 60, OLD: 70}


@pytest.mark.parametrize("other", [{}, {"host": "other"}, {"boot_id": "other"}])
def test_the_later_of_two_runs_on_one_process_wins(tmp_path, other):
    early, late = HeapWriter(), HeapWriter(10, **other)
    early.inventory(1, [])
    early.inventory(2, [(1, BRIEF, 50)])
    late.inventory(12, [(11, LEAK, 60)])
    traces = saved(tmp_path, early.finish(), "a.stk"), saved(tmp_path, late.finish(), "b.stk")

    expected = {LEAK: 60, BRIEF: 50} if other else {LEAK: 60}
    assert in_use(*traces) == in_use(*reversed(traces)) == expected


@pytest.mark.parametrize(
    "selection, expected",
    [
        (["--to", "+3s"], {LEAK: 100, OLD: 9}),
        (["--from", "+0", "--to", "+3s"], {LEAK: 100}),
        (["--from", "+3s"], {LEAK: 200}),
        (["--last", "5s"], {LEAK: 200}),
    ],
)
def test_a_range_has_what_was_allocated_in_it_and_never_freed(tmp_path, selection, expected):
    assert in_use(saved(tmp_path, two_inventories()), *selection) == expected


def test_a_ring_is_read_past_the_range_for_what_was_freed_later(tmp_path):
    writer = HeapWriter()
    for second in range(1, 9):
        writer.inventory(second, [(0.5, LEAK, 100), *[(0.6, BRIEF, 50)] * (second < 8)])
        writer.end_segment(at(second))
    writer.finish()
    ring = saved(tmp_path, rings.of_blocks(writer.blocks), "heap.ring")

    assert in_use(ring, "--to", "+1.5s") == {LEAK: 100}
    assert stacktap("info", ring, "--strict").stderr == ""


def test_a_kept_recording_of_a_leak_stays_readable():
    trace = DATA / "version1-heap.stk"
    held = [sample for sample in stk.samples(trace.read_bytes()) if sample.inventory]
    last = [sample for sample in held if sample.inventory == held[-1].inventory]
    stacks = in_use(trace)

    assert sum(stacks.values()) == sum(s.weight for s in last) > 0
    assert {stack[-1] for stack in stacks} == {"remember_session()"}
    assert info(trace)["resident"][0]["process"] == "leak"
