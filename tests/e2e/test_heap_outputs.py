"""Heaps and events in each output, from hand-made traces."""

import gzip
import json
import re
import time

import pytest

import comparing
import firefox
import readers
import stk
from harness import folded, info, run, stacktap
from heaps import METRICS, HeapWriter, amounts, at, in_use, saved
from imports import convert_to_every_format
from pushing import pushing_fixture, server_fixture  # noqa: F401
from pyroscope import Profile
from reports import costs
from test_export_dot import texts
from wire import Sender, stop

MIB = 1 << 20
LEAK, CHURN, OLD, WORK = (("main", name) for name in ("leak", "churn", "old", "work"))
GO_TYPES = ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"]
FAULTS = stk.Metric(stk.FIRST_EVENT, "page-faults", role=stk.ROLE_EVENT)


def leaking(writer):
    for second in range(4):
        writer.add(stk.Sample(WORK, at(second + 0.1), 10))
        writer.allocate(second + 0.2, LEAK, MIB, 256)
        writer.allocate(second + 0.3, CHURN, 8 * MIB, 1000, end=stk.NO_UNWIND_INFO)
        writer.add_resident(100, (7 + second) << 10)
        writer.flush(at(second + 0.35))
    held = [(second + 0.2, LEAK, MIB, 256) for second in range(4)]
    writer.inventory(4, [*held, (None, OLD, 2 * MIB, 2)])
    return writer.finish(at(4))


@pytest.fixture(name="trace")
def trace_fixture(tmp_path):
    return saved(tmp_path, leaking(HeapWriter()))


def test_every_format_shows_what_is_in_use(trace, tmp_path, browser):
    expected = {("app", *LEAK): 4 * MIB, ("app", *OLD): 2 * MIB}
    convert_to_every_format(trace, tmp_path)

    assert folded(trace) == readers.svg_stacks(tmp_path / "x.svg") == expected
    assert "6.00 MiB (inuse_space)" in (tmp_path / "x.svg").read_text()
    callgrind = readers.callgrind_costs(tmp_path / "callgrind.out.x", "inuse_space")
    assert callgrind.own == {"leak": 4 * MIB, "old": 2 * MIB}
    graph = json.loads(run("dot", "-Tjson", tmp_path / "x.dot").stdout)
    assert "4.00 MiB" in "".join(text for node in graph["objects"] for text in texts(node))
    assert costs(browser.do("open", tmp_path / "x.html"))["leak"] == ("4.00 MiB", "4.00 MiB")
    table = stacktap("top", trace)
    assert re.search(r"4\.00 MiB .* leak", table.stdout) and "takes samples, cpu," in table.stderr
    speedscope = json.loads(stacktap("convert", trace, "-f", "speedscope", "-o", "-").stdout)
    assert [(p["unit"], sum(p["weights"])) for p in speedscope["profiles"]] == [("bytes", 6 * MIB)]


def test_firefox_has_bytes_when_they_were_allocated_and_a_memory_track(trace, tmp_path):
    stacktap("convert", trace, "-o", tmp_path / "x.json")
    samples = json.loads((tmp_path / "x.json").read_text())["threads"][0]["samples"]

    assert (samples["weightType"], samples["time"]) == ("bytes", [0, 200, 1200, 2200, 3200])
    assert "threadCPUDelta" not in samples
    with firefox.loaded(tmp_path / "x.json") as loader:
        assert loader.stacks() == {LEAK: 4 * MIB, OLD: 2 * MIB}
        (counter,) = json.loads(loader.command("counter", "list", "--json"))["counters"]
    assert (counter["label"], counter["pid"]) == ("Memory", "100")
    assert sorted(set(counter["graph"]))[:4] == [0, 7 * MIB, 8 * MIB, 9 * MIB]


def test_pprof_sees_a_heap_profile_as_one_of_go(trace, tmp_path):
    out = tmp_path / "heap.pb.gz"
    stacktap("convert", trace, "-o", out)

    raw = readers.pprof(out, "-raw")
    assert "PeriodType: space bytes" in raw
    assert (
        "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes[dflt]\n" in raw
    )
    assert "work" not in readers.pprof(out, "-traces")
    assert "of 6MB total" in readers.pprof(out, "-top", "-unit=MB")
    assert "of 36MB total" in readers.pprof(out, "-top", "-unit=MB", "-alloc_space")
    assert "of 1026 total" in readers.pprof(out, "-top", "-inuse_objects")


def test_the_clock_is_judged_and_counted_alone(trace):
    report = info(trace, "--metric", "cpu")

    assert (report["samples"], report["whole"], report["faults"]) == (40, 40, [])
    assert stacktap("stalls", trace, "--strict").stderr.count("40 samples") == 1
    assert "truncated" in info(trace, "--metric", "alloc_space")["faults"][0]


def test_the_default_is_what_was_asked_for_unless_that_hides_something(trace, tmp_path):
    def default(*samples, beside=()):
        data = stk.trace([WORK, *samples], metrics=(*METRICS, FAULTS))
        return info(saved(tmp_path, data, "other.stk"), *beside)["default_metric"]

    fault = stk.Sample(WORK, kind=stk.FIRST_EVENT)
    plain = saved(tmp_path, stk.trace([WORK]), "plain.stk")

    assert default() == "samples"
    assert default(fault) == "page-faults"
    assert default(fault, stk.Sample(WORK, kind=stk.ALLOCATED)) == "alloc_space"
    assert default(fault, beside=[trace]) == "inuse_space"
    assert default(fault, beside=[trace, plain]) == "samples"


WRAPPERS = [
    ("_Znam", "_Znwm"),
    ("_ZNSt15__new_allocatorIiE8allocateEmPKv", "_ZnwmSt11align_val_t", "aligned_alloc"),
    ("_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE", "__rust_realloc", "__rdl_realloc"),
    ("alloc::boxed::Box<T>::new", "<alloc::alloc::Global as core::alloc::Allocator>::allocate"),
    ("runtime.makeslice", "runtime.mallocgc"),
    ("PyMem_Malloc", "_PyObject_Malloc.lto_priv.0", "__libc_calloc"),
]


def test_only_a_heaps_innermost_wrappers_are_dropped(tmp_path):
    def called(*names):
        return tuple(stk.Frame(name, kind=stk.RETURN, position=1) for name in names)

    writer = HeapWriter()
    for names in WRAPPERS:
        writer.allocate(1, called("main", *names), 10)
    kept = [("main", "zmalloc"), ("main", "calloc", "hook"), ("main", "malloc_table"), ("malloc",)]
    for names in kept:
        writer.allocate(1, called(*names), 1)
    writer.add(stk.Sample(("main", "calloc")))
    trace = saved(tmp_path, writer.finish())

    assert amounts("alloc_space", trace) == {("main",): 60, **dict.fromkeys(kept, 1)}
    assert amounts("samples", trace) == {("main", "calloc"): 1}


def growing(leaks):
    """Has `leaks[name](second)` samples of each stack in each of 30 seconds."""
    writer = HeapWriter()
    held = [
        (second + 0.5, ("main", name), MIB, 1000)
        for second in range(30)
        for name, rate in leaks.items()
        for _ in range(rate(second))
    ]
    for second in range(30):
        writer.add(stk.Sample(WORK, at(second), 100))
    writer.inventory(30, [*held, (None, OLD, 900 * MIB)])
    return writer.finish(at(30))


def test_diff_finds_the_leak_that_began_and_allows_for_length_and_chance(tmp_path):
    leaks = {
        "steady": lambda second: 10,
        "begins": lambda second: 5 * (second >= 10),
        "rare": lambda second: second in (3, 12, 15, 18, 22, 27),
    }
    trace = saved(tmp_path, growing(leaks))

    found = comparing.result(trace, "--at", "+10s")

    assert (found["metric"], found["normalize"], found["scale"]) == ("inuse_space", "duration", 2)
    assert comparing.causes(found) == {"begins": "more"}
    assert (found["before"]["total"], found["after"]["total"]) == (101 * MIB, 305 * MIB)
    assert comparing.result(trace, trace)["normalize"] == "none"
    assert comparing.result(trace, "--at", "+10s", "--to", "+20s")["scale"] == 1


def test_diff_takes_a_side_with_no_leak(tmp_path):
    trace = saved(tmp_path, growing({"ends": lambda second: 9 * (second < 10)}))
    outputs = [word for name in ("d.svg", "d.html", "d.pb.gz") for word in ("-o", tmp_path / name)]

    found = comparing.result(trace, "--at", "+10s", *outputs)

    assert (found["metric"], comparing.causes(found)) == ("inuse_space", {"ends": "less"})
    assert "alike" not in comparing.lead(trace, "--at", "+10s")[-1]
    assert "-180MB" in readers.pprof(tmp_path / "d.pb.gz", "-top", "-unit=MB")
    assert in_use(trace, "--from", "+10s") == {}


@pytest.mark.parametrize(
    "words, status, complaint",
    [
        (["--at", "soon"], 2, "--at: 'soon' is not a time"),
        (["--at", "+1s", "--from", "+2s"], 2, "--at must lie inside"),
        (["--at", "+1h"], 1, "no sample is in the selected time"),
        (["-", "--at", "+1s"], 2, "--at reads its input twice"),
    ],
)
def test_diff_refuses_a_bad_time(trace, words, status, complaint):
    assert complaint in stacktap("diff", trace, *words, status=status).stderr


def test_pyroscope_gets_increments_and_levels_of_its_memory_type(server, pushing, tmp_path):
    now = (time.time_ns() - stk.START_NS) // stk.SECOND - 60
    labels = {f"label{number}": "x" for number in range(26)}
    writer = HeapWriter(now, run_id=1, labels=labels)
    writer.allocate(now + 1, LEAK, 100)
    writer.flush()
    writer.inventory(now + 2, [(now + 1, CHURN, 999)])
    split = writer.begin_inventory(now + 3, 2)
    writer.hold(split, now + 1, (*LEAK, "malloc"), 100)
    writer.flush()
    writer.allocate(now + 4, LEAK, 30)
    writer.hold(split, None, OLD, 5)
    writer.finish()

    # Each end of a collector pushes what it has, so the second inventory lies in two pushes.
    for block in writer.blocks:
        with pushing() as collector:
            with Sender(collector.port, 1, b"example") as sender:
                sender.deliver([block])
            stop(collector)

    assert {push.labels["__name__"] for push in server.pushes} == {"memory"}
    assert [push.types for push in server.pushes] == [GO_TYPES[:2], GO_TYPES, GO_TYPES]
    profiles = [Profile.FromString(gzip.decompress(push.pprof)) for push in server.pushes]
    sums = [[sum(row) for row in zip(*(s.values for s in p.samples))] for p in profiles]
    assert sums == [[1, 100], [0, 0, 1, 999], [1, 30, 2, 105]]
    raw = readers.pprof(saved(tmp_path, server.pushes[-1].pprof, "last.pb.gz"), "-raw")
    assert "PeriodType: space bytes" in raw and "malloc" not in raw
