"""The flame graph, as a plain image and in Chromium."""

import itertools
import re
from xml.etree import ElementTree

import pytest

import readers
from harness import stacktap
from profiles import INTERPRETED, JIT, KERNEL, TRUNCATED, Frame, Owner, Sample
from profiles import describe, export, export_lines, output_paths

pytestmark = pytest.mark.thorough
FULL_WIDTH = 1199  # in the browser's window, less the gap between boxes
PARSE = Frame("parse", file="/s/parse.c", start_line=20)
SAMPLES = [
    (["main"], 100),
    (["main", PARSE], 150),
    (["main", PARSE, Frame("peek", inlined=1)], 200),
    (["main", PARSE, "expression", PARSE], 50),
    (["main", "render", Frame("vfs_write", kind=KERNEL)], 300),
    (["main", "render", Frame("hot.js", kind=JIT), PARSE], 125),
    (["main", Frame("script.py", kind=INTERPRETED)], 50),
    ([TRUNCATED, "lost"], 25),
]


@pytest.fixture(scope="module")
def browser():
    with readers.chromium() as driven:
        yield driven


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return export(tmp_path_factory.mktemp("example"), SAMPLES, name="Example").svg


def widths(page):
    return {(box["label"], round(box["width"])) for box in page["boxes"]}


def marked(page, mark):
    return sorted(box["label"] for box in page["boxes"] if mark in box["marks"])


def header(svg):
    root = ElementTree.parse(svg)
    legend = root.iterfind(f"*[@id='legend']/{readers.SVG}text")
    return "".join(root.find("*[@id='summary']/*").itertext()), [text.text for text in legend]


def test_the_picture_has_widths_colours_and_a_legend(example):
    boxes = {box.path[-1]: box for box in readers.svg_boxes(example)[1:]}

    assert (boxes["render"].x, boxes["render"].width) == (512.4, 495.4)
    assert boxes["render"].text == "render" and boxes["script.py"].text == "script…"
    names = ["main", "peek", "vfs_write", "hot.js", "script.py", "[truncated]"]
    kinds = ["native", "inlined", "kernel", "JIT", "interpreted", "truncated"]
    assert [boxes[name].colour for name in names] == [kind.lower() for kind in kinds]
    assert header(example) == (
        "1,000 samples at 1000 Hz over 10.0 s · 2023-11-14 22:13:20 UTC",
        kinds,
    )
    assert readers.svg_to_png(example).stat().st_size > 10_000


def test_zoom_and_reset(browser, example):
    whole = browser.do("open", example)
    assert {("all", FULL_WIDTH), ("render", 509), ("vfs_write", 359)} <= widths(whole)
    assert not whole["canReset"]

    page = browser.do("click", "render")

    callers = {(label, FULL_WIDTH) for label in ("all", "app", "main", "render")}
    assert widths(page) == callers | {("hot.js", 352), ("parse", 352), ("vfs_write", 846)}
    assert marked(page, "caller") == ["all", "app", "main"]
    assert ("render", 522) in widths(browser.do("click", "main"))
    assert browser.do("reset")["boxes"] == whole["boxes"]
    browser.do("click", "peek")
    assert browser.do("press", "Escape")["boxes"] == whole["boxes"]


def test_search_counts_each_sample_once(browser, example):
    browser.do("open", example)

    page = browser.do("search", "^parse$")
    assert page["status"] == "Matched 52.5% (525 samples)"
    assert marked(page, "match") == ["parse"] * 3
    page = browser.do("click", "render")
    assert page["status"] == "Matched 52.5% (525 samples)" and marked(page, "match") == ["parse"]
    assert browser.do("search", r"peek|\.py")["status"] == "Matched 25.0% (250 samples)"
    assert browser.do("search", "^all$")["status"] == "Matched 0% (0 samples)"
    page = browser.do("search", "parse(")
    assert page["status"].startswith("Not a regular expression") and not marked(page, "miss")


@pytest.mark.parametrize("key", ["/", "Control+f"])
def test_search_from_the_keyboard(browser, example, key):
    hint = browser.do("open", example)["status"]

    browser.do("press", key)

    assert browser.do("type", "lost")["status"] == "Matched 2.5% (25 samples)"
    assert browser.do("press", "Escape")["status"] == hint


def test_tooltips(browser, example):
    assert browser.do("open", example)["tooltip"] is None

    assert browser.do("hover", "parse")["tooltip"] == [
        "parse",
        "native · app · /s/parse.c:20",
        "Total 400 samples, 40.0%",
        "Self 150 samples, 15.0%",
    ]
    page = browser.do("hover", "script.py")
    assert page["tooltip"][1] == "interpreted · app" and page["tooltipFits"]
    assert browser.do("search", "x")["tooltip"] is None


def test_it_fills_the_window_and_labels_stay_in_their_boxes(browser, tmp_path):
    samples = [([letter * 400], 1) for letter in "iWé"]
    browser.do("open", export(tmp_path, samples).svg)

    wide = browser.do("resize", 1847, 700)
    page = browser.do("resize", 1247, 700)

    assert ("all", FULL_WIDTH + 600) in widths(wide) and ("all", FULL_WIDTH) in widths(page)
    assert len(page["boxes"]) == 2 + len(samples)
    for box in page["boxes"][2:]:
        assert box["text"].endswith("…") and box["width"] - 30 < box["textWidth"] < box["width"] - 4


def test_waiting_time(browser, tmp_path):
    metrics = {"wall": "nanoseconds", "wait": "nanoseconds"}
    samples = [(["main", "poll"], (3 * 10**9, 3 * 10**9)), (["main", "work"], (10**9, 0))]
    svg = export(tmp_path, samples, metrics=metrics).svg

    browser.do("open", svg)
    page = browser.do("hover", "main")

    colours = ["group", "group", "native", "waiting", "native"]
    assert [box["colour"] for box in page["boxes"]] == colours
    assert [box.colour for box in readers.svg_boxes(svg)] == colours
    assert page["tooltip"][2:] == ["Total 4.00 s, 100%", "Self 0 ns, 0%", "Waiting 3.00 s, 75.0%"]
    assert header(svg)[0].startswith("4.00 s (wall)") and header(svg)[1] == ["native", "waiting"]


def test_names_stay_text_in_the_browser(browser, tmp_path):
    names = ["</script><script>alert(1)</script>", "]]><image href='x.png'/>", '\\"&lt;']
    samples = [Sample([Frame(name, file=name)], 1, Owner(process="p")) for name in names]

    assert browser.do("open", export(tmp_path, samples, name=names[0]).svg)["heading"] == names[0]

    for name in names:
        assert browser.do("hover", name)["tooltip"][:2] == [name, f"native · app · {name}"]


def test_frames_too_narrow_to_draw_can_be_found_and_reached(browser, tmp_path):
    samples = [(["main", "big"], 99_900)] + [(["main", f"tiny{i}"], 10) for i in range(100)]
    browser.do("open", export(tmp_path, samples).svg)

    page = browser.do("search", "tiny7$")
    assert page["status"] == "Matched <0.1% (10 samples)"
    assert marked(page, "holds-match") == ["[narrow frames]"]
    assert ("tiny7", 11) in widths(browser.do("click", "[narrow frames]"))


def test_every_one_of_5000_equal_callees_can_be_reached(browser, tmp_path):
    browser.do("open", export(tmp_path, [([f"f{i:04}"], 1) for i in range(5000)]).svg)

    browser.do("click", "[narrow frames]")
    browser.do("click", "[narrow frames]", 25)

    assert browser.do("hover", "f4999")["tooltip"][2] == "Total 1 sample, <0.1%"


def test_a_stack_3000_deep_opens(browser, tmp_path):
    browser.do("open", export(tmp_path, [([f"level{i}" for i in range(3000)], 3)]).svg)

    page = browser.do("hover", "level2999")

    assert len(page["boxes"]) == 3002 and page["tooltipFits"]
    assert page["tooltip"][2:] == ["Total 3 samples, 100%", "Self 3 samples, 100%"]


def test_long_names_and_large_values_stay_below_2_mb(tmp_path):
    metrics = {"wall": "nanoseconds", "wait": "nanoseconds"}
    samples = [([f"{i}" + "<&" * 1500, "leaf"], (10**15, 10**14)) for i in range(600)]

    svg = export(tmp_path, samples, metrics=metrics).svg

    assert svg.stat().st_size <= 2_000_000
    stacks = readers.svg_stacks(svg)
    assert sum(stacks.values()) == 600 * 10**15 and ("app", "[pruned]") in stacks


def test_a_million_distinct_stacks(browser, tmp_path):
    names = [f"function_{i}" for i in range(100)]
    lines = describe([(names, 0), (["hot"], 250_000)])
    lines += (f"1 {a} {b} {c}" for a, b, c in itertools.product(range(100), repeat=3))
    out = output_paths(tmp_path)

    export_lines(lines, *out)

    assert out.folded.read_bytes().count(b"\n") == 1_000_001
    assert readers.callgrind_costs(out.callgrind).inclusive["[all]"] == 1_250_000
    assert out.svg.stat().st_size <= 2_000_000
    stacks = readers.svg_stacks(out.svg)
    assert sum(stacks.values()) == 1_250_000 and stacks.pop(("app", "hot")) == 250_000
    assert all(stack[-1] == "[pruned]" for stack in stacks) and "pruned" in header(out.svg)[1]
    readers.svg_to_png(out.svg)
    browser.do("open", out.svg)
    assert browser.do("hover", "function_0")["tooltip"][2] == "Total 10,000 samples, 0.8%"
    status = browser.do("search", "^hot$")["status"]
    assert re.match(r"Matched at least 20.0% \(250,000 samples\); what was pruned", status)


def test_a_fault_of_the_profile_is_in_the_header(tmp_path):
    (tmp_path / "in.folded").write_text("main;work 20\n[truncated];work 10\n")
    stacktap("convert", tmp_path / "in.folded", "-o", tmp_path / "out.svg")
    assert "Read with care: 33.3% of stacks are truncated" in (tmp_path / "out.svg").read_text()
