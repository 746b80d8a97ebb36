"""Firefox profiles as inputs."""

import json
import random
import re
from collections import Counter

import pytest

import firefox
import stk
from firefox import Frame, Marker, profile, thread
from harness import compile_workload, folded, info, run, stacktap
from imports import convert_to_every_format, corpus
from profiles import describe, export_lines

MAIN = Frame("main", "a.c", 10, 0x1004, category=1, subcategory=1)
HELPER = Frame("helper", "a.c", 3, 0x1004, inlined=1)
THREADS = [
    thread([((MAIN, HELPER), 1, 3), ((MAIN,), 2.5, 1)]),
    thread([(("idle",), 4, 2), ((MAIN, HELPER), 5, 4)], name="worker", tid=8, isMainThread=False),
]
STACKS = {("main", "helper"): 7, ("main",): 1, ("idle",): 2}


def save(folder, document, **layout):
    (folder / "in.json").write_text(json.dumps(document, **layout))
    return folder / "in.json"


def rewrite(folder, document, *options):
    stacktap("convert", save(folder, document), "-o", folder / "out.json", *options)
    return json.loads((folder / "out.json").read_text())


def stacks_of(*arguments):
    return folded(*arguments, "--group-by", "none")


def markers_of(document, index=0):
    strings, found = document["shared"]["stringArray"], []
    for row in firefox.rows(document["threads"][index]["markers"]):
        data = {k: v if k == "type" else strings[v] for k, v in (row["data"] or {}).items()}
        found.append((strings[row["name"]], row["startTime"], row["endTime"], data))
    return found


@pytest.mark.parametrize("version", [41, 49, 50, 56, 58, 60, 66, 70, 71, 75])
def test_each_layout_gives_the_same_profile(tmp_path, version):
    document = rewrite(tmp_path, profile(THREADS, version))

    assert folded(tmp_path / "in.json", "--lines", "--annotate", "--thread", "main") == {
        ("app", "main (a.c:10)", "helper (a.c:3)_[i]"): 3,
        ("app", "main (a.c:10)"): 1,
    }
    assert document == rewrite(tmp_path, profile(THREADS))
    assert [(t["name"], t["tid"], t["samples"]["time"]) for t in document["threads"]] == [
        ("main", "7", [0, 1.5]),
        ("worker", "8", [3, 4]),
    ]
    assert document["meta"]["startTime"] == firefox.START_MS + 1
    frames = firefox.frames_of(document, document["threads"][0]["samples"]["stack"][0])
    assert [(f["category"], f["color"], f["subcategory"], f["address"]) for f in frames] == 2 * [
        ("Layout", "purple", "Reflow", 0x1004)
    ]
    assert document["libs"][0]["path"] == "/opt/app"


@pytest.mark.parametrize("version", [58, 75])
def test_firefox_reads_those_layouts_as_we_do(tmp_path, version):
    path = save(tmp_path, profile(THREADS, version))

    with firefox.loaded(path) as loader:
        assert Counter(loader.stacks(0)) + Counter(loader.stacks(1)) == stacks_of(path) == STACKS


@pytest.mark.parametrize("version", [49, 75])
def test_members_in_any_order_with_a_bom_and_crlf(tmp_path, version):
    document = dict(reversed(profile(THREADS, version).items()))
    text = json.dumps(document, indent=1).replace("\n", "\r\n")
    (tmp_path / "in.json").write_bytes(b"\xef\xbb\xbf\r\n" + text.encode() + b"\r\n\r\n")

    assert stacks_of(tmp_path / "in.json") == STACKS
    assert stacks_of(save(tmp_path, document, sort_keys=True)) == STACKS


def test_a_profile_from_samply(tmp_path):
    path = corpus("firefox/ls-profile.json")
    convert_to_every_format(path, tmp_path)
    original = json.loads(path.read_text())["threads"][1]["samples"]

    stacktap("convert", path, "-o", tmp_path / "out.json")

    [samples] = [t["samples"] for t in json.loads((tmp_path / "out.json").read_text())["threads"]]
    assert (samples["length"], sum(samples["weight"]), info(path)["samples"]) == (
        5130,
        13083,
        13083,
    )
    assert sum(samples["threadCPUDelta"]) == 1000 * sum(original["threadCPUDelta"])
    assert stacks_of(tmp_path / "out.json") == stacks_of(path)


@pytest.mark.parametrize("seed", range(6))
def test_stacks_and_totals_survive_a_round_trip(tmp_path, seed):
    chance, samples = random.Random(seed), []
    names = ["a", "b<c>", 'q"\\', "é", "x y", stk.Frame("a", start=64), stk.Frame(start=128)]
    for _ in range(300):
        kind = chance.choice([stk.CPU, stk.BLOCKED][: 1 + seed % 2])
        weight = chance.randint(1, 5 if kind == stk.CPU else 10**9)
        owner = stk.Thread(chance.randint(1, 2), chance.randint(1, 3), "app", chance.choice("tu"))
        stack = tuple(chance.choices(names, k=chance.randint(1, 6)))
        samples.append(stk.Sample(stack, None, weight, kind, owner))
    trace, once, twice = (tmp_path / name for name in ("in.stk", "1.json.gz", "2.json"))
    trace.write_bytes(stk.trace(samples))

    stacktap("convert", trace, "-o", once)
    stacktap("convert", once, "-o", twice)

    def totals(path):
        """A name that only an address sets apart comes back with that address."""
        found = Counter()
        for stack, value in folded(path, "--thread", "t", "--pid", "1").items():
            found[tuple(re.sub(r" \[app\+0x\w+\]$", "", name) for name in stack)] += value
        return found

    assert totals(trace) == totals(once) == totals(twice)
    assert folded(once) == folded(twice)
    assert len(folded(once)) == len(folded(trace))
    assert sum(folded(once).values()) == sum(folded(trace).values())


def test_a_profile_without_times_gets_none_and_keeps_its_metric(tmp_path):
    stacks = {("a", "b"): 2**50 + 1, ("a",): -3}
    export_lines(describe(list(stacks.items()), {"space": "bytes"}), tmp_path / "a.json")

    assert stacks_of(tmp_path / "a.json", "--metric", "space") == stacks
    assert "has no times" in stacktap("top", tmp_path / "a.json", "--last", "1s", status=1).stderr


def test_markers_keep_their_times_categories_and_fields(tmp_path):
    fields = [{"key": "url", "format": "unique-string"}, {"key": "size", "format": "bytes"}]
    markers = [
        Marker("tick", 0, category=1),
        Marker("load", 1, 3, 1, {"type": "Network", "url": 0, "size": 12, "name": "a\nb"}),
        Marker("paint", 4, None, 2, {"type": "tracing", "side": "start", "only": "here"}),
        Marker("paint", 5, None, 2),
        Marker("paint", None, 6, 3),
        Marker("paint", None, 7, 3, {"type": "tracing", "side": "end"}),
        Marker("unfinished", 8, None, 2, {"type": "Text", "cause": {"stack": 0}, "deep": [1]}),
    ]
    threads = [thread([(("f",), 0, 1), (("f",), 9, 1)], markers)]
    schemas = [{"name": "Network", "display": [], "fields": fields}]
    given = {**profile(threads, markerSchema=schemas), "counters": [{"name": "malloc"}]}

    document = rewrite(tmp_path, given)

    payload = {"type": "stacktap:Network", "name": "a\\x0ab", "url": "tick", "size": "12"}
    assert markers_of(document) == [
        ("tick", 0, 0, {}),
        ("load", 1, 3, payload),
        ("paint", 4, 7, {"type": "stacktap:tracing", "side": "end", "only": "here"}),
        ("paint", 5, 6, {}),
        ("unfinished", 8, 9, {"type": "stacktap:Text"}),
    ]
    category = document["threads"][0]["markers"]["category"][0]
    assert document["meta"]["categories"][category]["name"] == "Layout"
    with firefox.loaded(tmp_path / "out.json") as loader:
        [found] = loader.ask("markers --list --search url:tick")["flatMarkers"]
    assert (found["name"], found["duration"]) == ("load", 2)
    said = stacktap("convert", tmp_path / "in.json", "-o", tmp_path / "x.json").stderr
    assert "not carried over: counters, the stacks of markers, nested or long fields" in said
    assert markers_of(rewrite(tmp_path, document)) == markers_of(document)


def test_edits_go_from_profile_to_profile(tmp_path):
    wanted = [Marker("Load", 0)]
    threads = [
        thread([((MAIN,), 0, 3)], wanted),
        thread([((MAIN, HELPER), 10, 5)], wanted, pid="8", tid=8),
        thread([(("other",), 20, 1)], [Marker("Paint", 20)], pid="9", tid=9),
    ]
    (tmp_path / "labels.toml").write_text('[[labels]]\nname = "Help"\nfuncPrefixes = ["helper"]')

    document = rewrite(
        tmp_path,
        profile(threads),
        *("--only-keep-threads-with-markers-matching", "load", "--set-name", "Tidy"),
        *("--merge-non-overlapping-threads-by-name", "--insert-label-frames"),
        tmp_path / "labels.toml",
    )

    [merged] = document["threads"]
    assert (merged["samples"]["time"], merged["samples"]["weight"]) == ([0, 10], [3, 5])
    assert [marker[0] for marker in markers_of(document)] == ["Load", "Load"]
    frames = firefox.frames_of(document, merged["samples"]["stack"][1])
    assert [(frame["name"], frame["category"]) for frame in frames[1:]] == [
        ("main", "Layout"),
        ("Help", "Label"),
        ("helper", "Layout"),
    ]
    assert document["meta"]["product"] == "Tidy"


@pytest.mark.parametrize("flag, base", [("-pie", 0), ("-no-pie", 0x400000)])
def test_bare_addresses_are_named_from_the_binary(tmp_path, flag, base):
    binary = compile_workload("named.c", tmp_path / "app", flag)
    address = int(re.search(r"^(\w+) T main$", run("nm", binary).stdout, re.M)[1], 16) - base
    document = profile([thread([((Frame(hex(address), address=address),), 0, 1)])])
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]
    document["libs"][0].update(path=str(binary), codeId=build_id)

    assert stacks_of(save(tmp_path, document)) == {("main",): 1}


@pytest.mark.parametrize(
    "path, value, message",
    [
        ("meta preprocessedProfileVersion", 76, "version 76, and stacktap reads 41 to 75; use a"),
        ("meta preprocessedProfileVersion", 40, "version 40, and stacktap reads 41 to 75; open"),
        ("meta preprocessedProfileVersion", None, "is not a processed Firefox profile"),
        ("shared stackTable prefix", [1, 0, None], "caller of stack 0 is not an earlier stack"),
        ("shared stackTable prefix", [None], "columns of stackTable differ in length"),
        ("shared stackTable frame", [0, 1, 1e18], "stack 2 has no frame"),
        ("shared stringArray", [], "frame 0 has no function with a name"),
        ("threads 1 samples stack", [0, 3], "has a stack that is not in stackTable"),
        ("threads 1 samples weight", [1], "samples differ in length"),
    ],
)
def test_bad_profiles_are_refused_with_the_cause(tmp_path, path, value, message):
    place = document = profile(THREADS)
    *steps, last = (int(step) if step.isdigit() else step for step in path.split())
    for step in steps:
        place = place[step]
    place[last] = value

    [line] = stacktap("top", save(tmp_path, document), status=1).stderr.splitlines()

    assert "in.json" in line and message in line


def test_a_file_cut_short_keeps_its_whole_threads(tmp_path):
    text, path = json.dumps(profile(THREADS)), tmp_path / "in.json"

    path.write_text(text[:-20])
    assert stacks_of(path) == {("main", "helper"): 3, ("main",): 1}
    assert "only the threads before that were kept" in json.dumps(info(path)["gaps"])

    path.write_text(text[: text.index('"samples"')])
    assert "in.json, line 1" in stacktap("top", path, status=1).stderr


def test_tables_past_the_memory_limit_are_refused(tmp_path):
    document = {"threads": [{"stackTable": {}}] * 140_000, "meta": {}}

    assert "more than 512 MiB" in stacktap("top", save(tmp_path, document), status=1).stderr
