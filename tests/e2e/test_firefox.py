"""Firefox Profiler output, as Firefox's own loader shows it."""

import gzip
import json
import random
from collections import Counter

import pytest

import firefox
import readers
import stk
from harness import folded, stacktap
from profiles import KERNEL, TRUNCATED, Frame, Module, Owner, Sample, describe, export_lines
from test_export import HOSTILE_NAMES

MS = 10**6
WORKER = stk.Thread(100, 101, "app", "worker")


def export(folder, samples, *options, **profile):
    export_lines(describe(samples, **profile), *options, folder / "out.json")
    return json.loads((folder / "out.json").read_text())


def convert(folder, samples, *options, **origin):
    (folder / "in.stk").write_bytes(stk.trace(samples, **origin))
    stacktap("convert", folder / "in.stk", "-o", folder / "out.json", *options)
    return json.loads((folder / "out.json").read_text())


def test_recursion_hostile_names_and_no_stack_without_times(tmp_path):
    chance = random.Random(5)
    stacks = Counter()
    for _ in range(200):
        stacks[tuple(chance.choices("abcd", k=chance.randint(1, 9)))] += chance.randint(1, 9)
    samples = [*stacks.items(), ([], 4), ([TRUNCATED, "a"], 2)]
    stacks.update({("[no stack]",): 4, ("[truncated]", "a"): 2})
    for value, (name, shown) in enumerate(HOSTILE_NAMES.items(), 1):
        frame = Frame(name, file=name, module=Module(name))
        samples.append(Sample([frame], value, Owner(value + 10, value + 10, name, name)))
        stacks[(shown or name,)] = value

    document = export(tmp_path, samples, name="</title>\x1b[0m")
    assert b"\x1b" not in (tmp_path / "out.json").read_bytes()
    export(tmp_path, samples, "--group-by", "none")

    with firefox.loaded(tmp_path / "out.json") as loader:
        assert loader.stacks() == stacks
        functions = loader.ask("functions --limit 100")["functions"]
    assert {f["name"]: f["totalSamples"] for f in functions} == readers.costs_of(stacks).inclusive
    assert [thread["name"] for thread in document["threads"][1:]] == [
        shown or name for name, shown in HOSTILE_NAMES.items()
    ]
    assert "no times" in json.dumps(document["meta"]["extra"])
    assert "select one thread at a time" in json.dumps(document["meta"]["extra"])


def test_namesakes_stay_apart_and_a_stack_3000_deep_opens(tmp_path):
    deep = [f"level{depth}" for depth in range(3000)]
    namesakes = [{"file": "a.c"}, {"file": "b.c"}, {"discriminator": 16}, {"discriminator": 32}]
    samples = [([Frame("helper", **place)], 2**i) for i, place in enumerate(namesakes)]

    export(tmp_path, [(deep, 100), *samples])

    with firefox.loaded(tmp_path / "out.json") as loader:
        functions = loader.ask("functions --limit 4000")["functions"]
    assert [(f["name"], f["selfSamples"]) for f in functions if f["selfSamples"]] == [
        ("level2999", 100),
        ("helper [app+0x20]", 8),
        ("helper [app+0x10]", 4),
        ("helper", 2),
        ("helper", 1),
    ]
    assert sum(f["totalSamples"] == 100 for f in functions) == 3000


def test_inlines_lines_addresses_and_categories(tmp_path):
    library = Module("/l/ld.so", "9a9c6aeba5df4178de168e26fe30ddcdab47d374")
    place = {"module": library, "address": 0x401234, "file": "a.c"}
    stack = [
        Frame("main", line=10, **place),
        Frame("outer", line=20, inlined=1, **place),
        Frame("inner", line=30, inlined=1, line_file="included.h", **place),
        Frame("read", kind=KERNEL, module=Module("[kernel]"), address=2**63),
    ]

    document = export(tmp_path, [(stack, 3)])

    frames = firefox.frames_of(document, document["threads"][0]["samples"]["stack"][0])
    assert [(f["inlineDepth"], f["line"], f["address"], f["category"]) for f in frames] == [
        (0, 10, 0x1234, "Native"),
        (1, 20, 0x1234, "Native"),
        (2, None, 0x1234, "Native"),
        (0, None, -1, "Kernel"),
    ]
    assert document["libs"][0]["breakpadId"] == "EB6A9C9ADFA57841DE168E26FE30DDCD0"
    with firefox.loaded(tmp_path / "out.json") as loader:
        [main] = loader.ask("samples-top-down")["regularCallTree"]["children"]
    assert (main["nameWithLibrary"], main.get("inlineStatus")) == ("ld.so!main", None)
    assert main["children"][0]["inlineStatus"] == "inlined"


def test_waits_have_a_category_and_a_place_and_losses_a_marker(tmp_path):
    def at(ms):
        return stk.START_NS + ms * MS

    samples = [
        stk.Sample(("main", "work"), at(10)),
        stk.Sample(("main", "read"), at(111), 100 * MS + 1, stk.BLOCKED),
        stk.Sample(("main", "work"), at(120)),
        stk.Sample(("main", "work"), at(121), thread=WORKER),
        stk.Loss(7, at(130), at(135)),
    ]

    document = convert(tmp_path, samples, "-o", tmp_path / "out.json.gz", records_waits=True)

    first, *waits, last = firefox.rows(document["threads"][0]["samples"])
    assert (document["meta"]["startTime"], first["time"], last["time"]) == (at(0) // MS, 10, 120)
    assert (waits[0]["time"], waits[-1]["time"]) == pytest.approx((11, 110))
    assert sum(wait["weight"] for wait in waits if wait["time"] < 61) == pytest.approx(50)
    leaves = [firefox.frames_of(document, row["stack"])[-1] for row in (first, *waits, last)]
    categories = ["Native", *["Waiting: sleep"] * len(waits), "Native"]
    assert [leaf["category"] for leaf in leaves] == categories
    assert json.loads(gzip.decompress((tmp_path / "out.json.gz").read_bytes())) == document
    with firefox.loaded(tmp_path / "out.json.gz") as loader:
        expected = {("main", "work"): 2, ("main", "read"): 100.000001}
        assert loader.stacks() == pytest.approx(expected, abs=1e-9)
        [marker] = loader.ask("markers --list")["flatMarkers"]
    assert (marker["name"], marker["duration"]) == ("Samples lost", 5)
    assert "did not keep up" in marker["label"]


def test_samples_keep_their_times_and_tell_their_cpu_time(tmp_path):
    samples = [stk.Sample((name,), stk.START_NS + ms * MS) for name, ms in (("a", 1), ("b", 50))]

    document = convert(tmp_path, [*samples, samples[0]._replace(weight=2)], "--ignore", "^b$")

    assert [
        (row["time"], row["weight"], row["threadCPUDelta"])
        for row in firefox.rows(document["threads"][0]["samples"])
    ] == [(1, 1, MS), (1, 2, 2 * MS)]


def cpu_times(document):
    return document["threads"][0]["samples"]["threadCPUDelta"]


def test_cpu_time_that_does_not_fit_between_uneven_ticks_is_carried_on(tmp_path):
    ticks = {"a": 1000, "b": 1200, "c": 1500, "d": 4000, "e": 5000}
    samples = [stk.Sample((name,), stk.START_NS + us * 1000) for name, us in ticks.items()]

    document = convert(tmp_path, samples)

    assert cpu_times(document) == [us * 1000 for us in (1000, 200, 300, 2500, 1000)]
    assert folded(tmp_path / "out.json", "--metric", "cpu") == {("app", n): MS for n in ticks}


def test_threads_that_ran_at_once_do_not_fill_the_idle_time_after_them(tmp_path):
    busy = [stk.Sample(("a",), stk.START_NS + n * MS // 4) for n in range(1, 400)]
    idle = [stk.Sample(("b",), stk.START_NS + n * stk.SECOND) for n in (1, 2)]

    times = cpu_times(convert(tmp_path, busy + idle))

    assert sum(times) == 401 * MS and times[-2] < 10 * MS


@pytest.mark.parametrize(
    "grouping, expected",
    [
        ("thread", [("a", "7", "7", 1), ("b", "7", "8", 2), ("new", "7.1", "7.1", 4)]),
        ("process", [("app", "7", "7", 3), ("new", "7.1", "7.1", 4)]),
        ("label:k", [("k=x", "0", "0", 5), ("[no label]", "0", "0.1", 2)]),
        ("none", [("[all]", "0", "0", 7)]),
    ],
)
def test_each_group_is_a_thread_with_ids_of_its_own(tmp_path, grouping, expected):
    samples = [
        Sample(["f"], 1, Owner(7, 7, "app", "a", ("k", "x"))),
        Sample(["f"], 2, Owner(7, 8, "app", "b")),
        Sample(["f"], 4, Owner(7, 7, "new", "new", ("k", "x"))),
    ]

    threads = export(tmp_path, samples, "--group-by", grouping)["threads"]

    assert [
        (t["name"], t["pid"], t["tid"], sum(t["samples"]["weight"])) for t in threads
    ] == expected


def test_the_lightest_of_too_many_threads_are_joined(tmp_path):
    samples = [Sample(["f"], 1 + tid // 2, Owner(tid=tid)) for tid in range(2100)]

    document = export(tmp_path, samples)

    weights = [sum(thread["samples"]["weight"]) for thread in document["threads"]]
    assert weights[:-1] == [sample.values for sample in samples[101:]]
    assert weights[-1] == sum(sample.values for sample in samples[:101])
    assert document["threads"][-1]["name"] == "[others]"
    assert "the 101 lightest threads" in json.dumps(document["meta"]["extra"])


def test_an_empty_profile_opens(tmp_path):
    export(tmp_path, [])

    with firefox.loaded(tmp_path / "out.json") as loader:
        assert loader.stacks() == {}


def test_the_name_decides_on_compression_also_with_a_format(tmp_path):
    convert(tmp_path, [("main",)])

    for name, start in ("a.json.gz", b"\x1f\x8b"), ("a.txt", b'{"meta"'):
        stacktap("convert", tmp_path / "in.stk", "-f", "firefox", "-o", tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
