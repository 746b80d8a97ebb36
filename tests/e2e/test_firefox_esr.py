"""The report and the flame graph work in Firefox too. All else about them is tested in Chromium."""

import pytest

import incident
import readers
from harness import stacktap

pytestmark = pytest.mark.surroundings

STACKS = "main;parse;peek 250\nmain;render;paint 750\n"
ROW_HEIGHT = 18


@pytest.fixture(scope="module")
def firefox():
    with readers.browser("firefox", "firefox.mjs") as driven:
        yield driven


@pytest.mark.parametrize(
    "name, graph, matched", [("out.svg", "#frames", "#status"), ("out.html", "#flames", "#matched")]
)
def test_it_draws_zooms_and_searches(firefox, tmp_path, name, graph, matched):
    (tmp_path / "in.folded").write_text(STACKS)
    stacktap("convert", tmp_path / "in.folded", "--group-by", "none", "-o", tmp_path / name)

    firefox.do("open", tmp_path / name, graph)

    area = firefox.do("area", graph)["result"]
    left, right = (area["x"] + share * area["width"] for share in (0.1, 0.9))
    third_row = area["y"] + 2.5 * ROW_HEIGHT
    row = {"x": area["x"], "y": third_row - 4, "width": area["width"], "height": 8}
    assert firefox.do("coloured", row)["result"] > 0.8
    assert firefox.do("point", right, third_row)["result"].startswith("render")
    tooltip = firefox.do("point", left, third_row)["result"]
    assert tooltip.startswith("parse") and "250" in tooltip and "25.0%" in tooltip

    firefox.do("type", "#search", "paint")
    firefox.do("see", matched, "75.0%")

    firefox.do("click", left, third_row)
    assert firefox.do("point", right, third_row + ROW_HEIGHT)["result"].startswith("peek")
    firefox.do("screenshot", tmp_path / "firefox.png")


def test_the_flame_graph_scrolls_below_its_controls(firefox, tmp_path):
    (tmp_path / "in.folded").write_text(";".join(f"level{i}" for i in range(50)) + " 1\n")
    stacktap("convert", tmp_path / "in.folded", "-o", tmp_path / "out.svg")
    firefox.do("open", tmp_path / "out.svg", "#frames")
    firefox.do("point", 600, 400)

    firefox.do("wheel", 700, "g[aria-label=level49]")

    assert firefox.do("area", "#heading")["result"]["bottom"] < 0
    assert firefox.do("area", "#search")["result"]["top"] >= 0


def test_stalls_switches_and_the_heat_map(firefox, tmp_path):
    firefox.do("open", incident.export(tmp_path / "out.html"), "#heat-map")

    heat = firefox.do("area", "#heat-map")["result"]
    spike = {"x": heat["x"] + 0.72 * heat["width"], "y": heat["y"] + 25, "width": 20, "height": 20}
    assert firefox.do("coloured", spike)["result"] == 1
    assert firefox.do("coloured", {**spike, "x": heat["x"] + 0.92 * heat["width"]})["result"] < 0.3
    firefox.do("click", spike["x"], spike["y"])
    firefox.do("see", "#range", "22:13:27.200 – 22:13:27.500 UTC")

    firefox.do("clickOn", "button.stall")
    firefox.do("see", "#total", "398 ms")
    firefox.do("clickOn", "#wakers")
    firefox.do("see", "#functions", "futex_wake")
    firefox.do("clickOn", "#clear-range")
    firefox.do("press", "d")
    firefox.do("see", "#total", "884 ms")
    firefox.do("screenshot", tmp_path / "firefox.png")
