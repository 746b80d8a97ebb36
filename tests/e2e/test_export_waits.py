"""States, wakers, stalls and the waits of tasks in every format but the report."""

import json

import pytest

import firefox
import incident
import readers
from harness import run, stacktap
from incident import METRICS, MS, SECOND, owner, wait, woken_by
from profiles import Sample, describe, export_lines, output_paths

TASK_METRICS = {"task_wait": "nanoseconds", **METRICS}


def bars_of(svg, name):
    [box] = [text for text in svg.read_text().splitlines() if f"<title>{name} (" in text]
    rects = readers.ElementTree.fromstring(box).findall("rect")
    return [(r.get("class").split()[0], round(float(r.get("width")))) for r in rects]


@pytest.mark.parametrize("metric", ["wall", "task_wait"])
def test_samples_that_differ_only_in_state_or_waker_add_up(tmp_path, metric):
    values = (SECOND, 0, 0, 0, 0) if metric == "task_wait" else (0, SECOND, 0, 0, SECOND)
    causes = [("lock", ()), ("io", ()), *(("lock", woken_by(name, "unlock")) for name in "ab")]
    samples = [
        Sample(["main", "get"], values, owner(7, "app", state), waker, (n * SECOND, 0))
        for n, (state, waker) in enumerate(causes, 1)
    ]
    outputs = output_paths(tmp_path)
    others = [tmp_path / name for name in ("out.json", "out.speedscope.json", "out.dot")]

    export_lines(describe(samples, TASK_METRICS), "--metric", metric, *outputs, *others)

    stacks = {("app", "main", "get"): 4 * SECOND}
    assert readers.read_folded(outputs.folded) == readers.svg_stacks(outputs.svg) == stacks
    assert readers.pprof_costs(outputs.pprof, metric).own == {"get": 4 * SECOND}
    assert readers.pprof_costs(outputs.pprof, metric, "-tagfocus=state=io").own == {"get": SECOND}
    assert readers.callgrind_costs(outputs.callgrind, f"{metric}_us").own == {"get": 4_000_000}
    assert bars_of(outputs.svg, "get") == [("waiting", 1167), ("io", 292), ("lock", 875)]
    document, speedscope = (json.loads(path.read_text()) for path in others[:2])
    [thread] = document["threads"]
    leaves = [firefox.frames_of(document, row)[-1] for row in thread["samples"]["stack"]]
    assert [(leaf["name"], leaf["category"], leaf["color"]) for leaf in leaves[:2]] == [
        ("get", "Waiting: lock", "red"),
        ("get", "Waiting: io", "blue"),
    ]
    assert thread["samples"]["weight"] == [1000] * 4
    assert [sum(profile["weights"]) for profile in speedscope["profiles"]] == [4 * SECOND]
    assert r"total 4.00 s (100%)\nio 1.00 s (25.0%)\nlock 3.00 s (75.0%)" in others[2].read_text()


@pytest.mark.parametrize("options", [(), ("--inverted",)])
def test_a_state_has_its_colour_and_a_wakers_frames_keep_theirs(tmp_path, options):
    locked = wait(["main", "serve"], "lock", 0, SECOND)
    locked.stack.extend(woken_by("flusher", "flush"))
    svg, dot = tmp_path / "out.svg", tmp_path / "out.dot"

    export_lines(describe([locked], METRICS), *options, svg, dot)

    colours = {box.path[-1]: box.colour for box in readers.svg_boxes(svg) if box.path}
    assert (colours["serve"], colours["flush"]) == ("lock", "native")
    assert len(bars_of(svg, "flush")) == 1 and bars_of(svg, "app")[1][0] == "lock"
    nodes = json.loads(run("dot", "-Tjson", dot).stdout)["objects"]
    fills = {node["label"].split("\\")[0]: node["fillcolor"] for node in nodes}
    assert (fills["serve"], fills["flush"]) == ("#c0392b", "#fcd2ab")


@pytest.mark.surroundings
def test_the_flame_graph_has_the_same_colours_in_a_browser(tmp_path):
    svg = incident.export(tmp_path / "out.svg")

    with readers.chromium() as browser:
        browser.do("open", svg)
        page = browser.do("hover", "store")

    drawn = sorted(box["colour"] for box in page["boxes"])
    assert drawn == sorted(box.colour for box in readers.svg_boxes(svg))
    assert {"lock", "sleep", "waiting", "native"} <= set(drawn)
    assert page["tooltip"][-2:] == ["throttled 1.00 s, 7.2%", "io 3.00 s, 21.6%"]


@pytest.mark.surroundings
def test_stalls_are_markers_in_the_firefox_profiler(tmp_path):
    path = incident.export("--metric", "cpu", tmp_path / "out.json")

    with firefox.loaded(path) as loader:
        locked, busy = loader.ask("markers --list")["flatMarkers"]
        details = loader.command("marker", "info", locked["handle"])

    assert [(m["name"], m["label"], round(m["duration"])) for m in (locked, busy)] == [
        ("Stall", "lock in serve", 398),
        ("Stall", "running in rehash", 300),
    ]
    assert all(text in details for text in ("main > serve", "flusher", "helper > flush"))


def stall_markers(path):
    document = json.loads(path.read_text())
    strings = document["shared"]["stringArray"]
    return [
        (thread["name"], round(marker["startTime"]), strings[marker["data"]["state"]])
        for thread in document["threads"]
        for marker in firefox.rows(thread["markers"])
    ]


def test_a_file_that_is_read_back_has_each_stall_once(tmp_path):
    """Its samples are enough to find the stall on the CPU a second time."""
    samples = [incident.work("serve", ms * MS) for ms in range(0, 10_000, 20)]
    samples += [incident.work("rehash", ms * MS) for ms in range(7201, 7500) if ms % 20]
    lines = describe(samples, METRICS)
    first, second, third = (tmp_path / f"{n}.json" for n in range(3))
    export_lines(lines, "--metric", "samples", first)

    stacktap("convert", first, "-o", second)
    stacktap("convert", second, "-o", third)

    assert stall_markers(first) == [] and len(stall_markers(second)) == 1
    assert stall_markers(third) == stall_markers(second)
