"""The HTML report in Chromium: each control, against known numbers. readers.Browser fails any step
that makes a request or writes to the console."""

import itertools
import random

import pytest

import stk
from profiles import Frame, Module, describe, export_lines
from reports import METRICS, MS, SAMPLES, at, colours, convert, costs, graph, write, write_example

pytestmark = pytest.mark.thorough
WHITE_GROUND, DARK_GROUND = "rgb(245, 246, 248)", "rgb(15, 18, 22)"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return write_example(tmp_path_factory.mktemp("example"))


def test_the_graph_has_widths_colours_tooltips_and_a_legend(browser, example):
    page = browser.do("open", example)

    assert (page["title"], page["total"]) == ("Example", "1,000 samples")
    assert page["summary"] == "10.0 s · 1000 Hz · 2023-11-14 22:13:20 UTC"
    assert page["legend"] == ["native", "inlined", "kernel", "JIT", "interpreted", "truncated"]
    assert not page["hasTimeline"]
    assert graph(browser) == [
        "all 100",
        "app 90, db 10",
        "main 90, [truncated] 4, query.py 6",
        "parse 40, render 40, lost 4",
        "expression 5, peek 20, hot.js 10, vfs_write 30",
        "parse 5, parse 10",
        "expression 5",
        "parse 5",
    ]
    points = (0.5, 1), (0.5, 37), (0.92, 37), (0.97, 37), (0.2, 73), (0.45, 73), (0.7, 73)
    kinds = ["group", "native", "truncated", "interpreted", "inlined", "jit", "kernel"]
    assert colours(browser, *points) == kinds
    assert browser.do("hover", 3, 0.2)["tooltip"] == [
        "parse",
        "native · app",
        "/s/parse.c:20",
        "Total 400 samples 40.0%",
        "Self 150 samples 15.0%",
        "Top line parse.c:22 20.0%",
    ]
    assert browser.do("hover", 9, 0.7)["tooltip"] == []


def test_zoom_and_its_ways_back(browser, example):
    browser.do("open", example)

    assert browser.do("zoom", 3, 0.6)["current"] == ["render"]
    assert graph(browser)[2:] == ["main 100", "render 100", "hot.js 25, vfs_write 75", "parse 25"]
    browser.do("zoom", 4, 0.1)
    browser.do("back")
    assert graph(browser)[4] == "hot.js 25, vfs_write 75"
    browser.do("zoom", 1, 0.5)
    assert graph(browser)[1:4] == ["app 100", "main 100", "parse 44, render 45"]
    assert browser.do("click", "#reset-zoom")["reset-zoom"] is None
    assert graph(browser)[1] == "app 90, db 10"


def test_the_inverted_graph_starts_at_the_leaves(browser, example):
    browser.do("open", example)
    browser.do("click", "[value=inverted]")

    assert graph(browser)[1:5] == [
        "app 90, db 10",
        "main 10, parse 30, peek 20, vfs_write 30, lost 4, query.py 6",
        "expression 5, hot.js 10, main 15, parse 20, render 30, [truncated] 4",
        "parse 5, render 10, main 20, main 30",
    ]
    assert browser.do("click", "[value=top-down]")["fragment"] == ""


def test_a_search_counts_each_stack_once(browser, example):
    browser.do("open", example)
    page = browser.do("fill", "#search", "^p(arse|eek)$")

    assert page["matched"] == "50.0%"
    assert list(costs(page)) == ["parse", "peek"]
    assert colours(browser, (0.2, 55), (0.2, 73), (0.6, 55)) == ["match", "match", ""]
    assert browser.do("fill", "#search", "absent")["matched"] == "no match"


def test_the_table_sorts_by_each_column(browser, tmp_path):
    library = Module("/lib/a.so")
    samples = [(["b", Frame("c", module=library)], 5), (["b"], 2), (["a"], 3)]
    page = browser.do("open", write(tmp_path, samples))

    assert page["table"][0] == ["5", "50.0%", "5", "50.0%", "c", "a.so"]
    assert ("".join(costs(page)), page["sorted"]) == ("cab", ["Self descending"])
    for heading, order, direction in [
        ("Self", "bac", "ascending"),
        ("Total", "bca", "descending"),
        ("Function", "abc", "ascending"),
        ("Function", "cba", "descending"),
        ("Module", "cab", "ascending"),
    ]:
        page = browser.do("click", f"th >> text={heading}")
        assert ("".join(costs(page)), page["sorted"]) == (order, [f"{heading} {direction}"])


def test_callers_callees_and_lines_count_recursion_once(browser, example):
    browser.do("open", example)
    page = browser.do("click", "#functions >> text=parse")

    assert page["selected"] == [
        "parse",
        "native · app · parse.c:20",
        "Total 500 50.0% Self 300 30.0%",
    ]
    assert page["callers"] == [
        ["400", "40.0%", "main"],
        ["100", "10.0%", "hot.js"],
        ["50", "5.0%", "expression"],
    ]
    assert page["callees"] == [["200", "20.0%", "peek"], ["50", "5.0%", "expression"]]
    assert page["lines"] == [
        ["parse.c:21", "300", "30.0%", "300", "30.0%"],
        ["parse.c:22", "200", "20.0%", "0", "0%"],
        ["parse.c:23", "50", "5.0%", "0", "0%"],
    ]
    page = browser.do("click", "#callees >> text=expression")
    assert page["current"] == ["expression"]
    assert page["callers"] == page["callees"] == [["50", "5.0%", "parse"]]


def test_the_table_agrees_with_a_count_of_random_recursive_stacks(browser, tmp_path):
    rng = random.Random(5)
    stacks = {tuple(rng.choices("abcdefgh", k=rng.randint(1, 9))): 1 + n % 3 for n in range(300)}
    report = write(tmp_path, [(list(stack), value) for stack, value in stacks.items()])
    left = {s: v for s, v in stacks.items() if {"a", "b"} & set(s) and "c" not in s}
    shown = [(tuple(name for name in s if name not in "bd"), v) for s, v in left.items()]

    browser.do("open", report, "#focus=a|b&ignore=c&hide=[bd]")
    page = browser.do("click", "#functions >> text='e'")

    def total(holds):
        return str(sum(value for stack, value in shown if holds(stack)))

    assert costs(page) == {
        name: (total(lambda s: s[-1:] == (name,)), total(lambda s: name in s)) for name in "aefgh"
    }
    assert {name: value for value, _, name in page["callers"]} == {
        name: total(lambda s: (name, "e") in itertools.pairwise(s)) for name in "aefgh"
    }
    assert {name: value for value, _, name in page["callees"]} == {
        name: total(lambda s: ("e", name) in itertools.pairwise(s)) for name in "aefgh"
    }


def test_every_metric_process_and_thread_is_there(browser, example):
    page = browser.do("open", example)

    assert page["metrics"] == ["samples", "heap"]
    assert [text.strip() for text in page["threads"]] == [
        "All threads",
        "app (pid 7) · 90.0%",
        "app (tid 7) · 50.0%",
        "worker (tid 8) · 40.0%",
        "db (pid 9) · 10.0%",
    ]
    assert browser.do("choose", "#thread", 1)["total"] == "900 samples, 90.0% of the profile"
    assert costs(browser.do("choose", "#thread", 3))["parse"] == ("100", "100")
    page = browser.do("click", "#metric >> text=heap")
    assert page["empty-cause"] == "Nothing is left by the chosen thread."
    page = browser.do("choose", "#thread", 0)
    assert (page["total"], costs(page)["expression"]) == ("4.00 KiB", ("0 B", "3.00 KiB"))


def test_focus_ignore_and_hide(browser, example):
    browser.do("open", example)

    assert browser.do("fill", "#focus", "pars")["total"] == "500 samples, 50.0% of the profile"
    assert browser.do("fill", "#ignore", r"\.js$")["total"] == "400 samples, 40.0% of the profile"
    assert costs(browser.do("fill", "#hide", "peek|expr")) == {
        "parse": ("400", "400"),
        "main": ("0", "400"),
    }
    assert graph(browser)[2:] == ["main 100", "parse 100", "parse 12", "parse 12"]


def test_buttons_filter_by_the_selected_function(browser, example):
    browser.do("open", example)
    for name, button in ("render", "focus"), ("hot.js", "ignore"), ("main", "hide"):
        browser.do("click", f"#functions >> text={name}")
        page = browser.do("click", f"#{button}-selected")

    assert list(page["fields"].values()) == ["^render$", r"^hot\.js$", "^main$", ""]
    assert costs(page) == {"vfs_write": ("300", "300"), "render": ("0", "300")}


def test_a_bad_regex_and_an_empty_selection_are_explained(browser, example):
    page = browser.do("open", example, "#focus=(&ignore=[a&hide=*&search=)")

    assert page["invalid"] == ["focus", "ignore", "hide", "search"]
    assert page["notices"][1].startswith("Focus is not a regular expression (unterminated group)")
    assert page["total"] == "1,000 samples"
    assert browser.do("fill", "#focus", "x1")["empty-cause"] == "Focus “x1” matches no function."
    browser.do("fill", "#focus", "peek")
    page = browser.do("fill", "#ignore", "parse")
    assert page["empty-cause"] == "Nothing is left by Focus “peek” and Ignore “parse”."
    assert page["table"] == []
    page = browser.do("click", "#clear-filters")
    assert (page["empty-cause"], page["total"]) == (None, "1,000 samples")


def test_the_address_brings_the_view_back(browser, example):
    browser.do("open", example, "#hide=peek&search=%26|expr&sort=-name&theme=dark")
    browser.do("choose", "#thread", 1)
    browser.do("press", "g")
    browser.do("click", "[value=inverted]")
    browser.do("zoom", 2, 0.4)
    before = browser.do("hover", 15, 0.5), graph(browser)

    after = browser.do("open", example, before[0]["fragment"]), graph(browser)

    assert before[1][2:4] == ["parse 100", "expression 10, hot.js 20, main 70"]
    for page, _ in before, after:
        del page["focused"]
        page.pop("result", None)
    assert after == before
    nonsense = "#metric=x&zoom=9999.x&selected=-1&sort=%&range=5-2&direction=up&what=1"
    assert browser.do("open", example, nonsense)["total"] == "1,000 samples"


def test_the_keyboard_reaches_everything(browser, example):
    browser.do("open", example)

    page = browser.do("press", "g", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight")
    assert page["tooltip"][0] == "render"
    assert browser.do("press", "ArrowLeft", "ArrowUp")["tooltip"][0] == "main"
    assert browser.do("press", "ArrowDown", "Enter")["current"] == ["parse"]
    assert browser.do("press", "Backspace")["current"] == ["main"]
    page = browser.do("press", "/", *"hif", "Backspace", "Backspace", "Enter")
    assert (page["matched"], page["focused"]) == ("10.0%", "graph")
    assert browser.do("press", "Escape", "Escape", "Escape")["fragment"] == ""
    assert browser.do("press", "t", *["ArrowDown"] * 4, "ArrowUp")["current"] == ["peek"]
    page = browser.do("press", "x", "ArrowDown", "f", "h")
    assert list(page["fields"].values()) == ["^parse$", "^peek$", "^parse$", ""]
    assert browser.do("press", "i", "m")["pressed"] == ["heap", "Inverted"]
    assert browser.do("press", "?")["dialog"] == ["Keys"]
    assert browser.do("press", "Escape", "q")["dialog"][0] == "Quality of this profile"
    assert browser.do("press", "Escape", "Control+f")["focused"] == "search"


def test_themes_sizes_and_help(browser, example):
    page = browser.do("open", example)
    height = page["graphHeight"]

    assert page["ground"] == WHITE_GROUND
    assert browser.do("click", "#theme")["ground"] == DARK_GROUND
    assert colours(browser, (0.5, 1)) == ["group"]
    assert browser.do("click", "#theme")["fragment"] == ""
    assert browser.do("scheme", "dark")["ground"] == DARK_GROUND
    assert colours(browser, (0.5, 1)) == ["group"]
    browser.do("scheme", "light")
    assert browser.do("dragDivider", 100)["graphHeight"] == pytest.approx(height + 100, abs=2)
    assert browser.do("press", "ArrowUp")["graphHeight"] == pytest.approx(height + 60, abs=2)
    assert browser.do("click", "#open-help")["dialog"] == ["Keys"]
    assert browser.do("click", "#help .close")["dialog"] == []
    browser.do("resize", 360, 700)
    page = browser.do("hover", 2, 0.97)
    browser.do("resize", 1280, 800)
    assert page["fits"] and page["tooltip"][0] == "query.py"


def test_the_command_line_sets_the_first_view(browser, tmp_path):
    options = "--inverted", "--lines", "--metric", "heap", "--group-by", "none"
    page = browser.do("open", write(tmp_path, SAMPLES, *options, metrics=METRICS))

    assert (page["pressed"], page["fragment"]) == (["heap", "Inverted"], "")
    assert graph(browser)[1:3] == ["parse (parse.c:21) 100", "expression 75, main 25"]


def test_dragging_in_the_timeline_redraws_the_graph(browser, tmp_path):
    samples = [stk.Sample(("main", "load" if ms < 250 else "run"), at(ms)) for ms in range(1000)]
    browser.do("open", convert(tmp_path, samples, end_ns=at(1000)))

    page = browser.do("drag", 0.4975, 0.2025)
    assert page["range"] == "22:13:20.200 – 22:13:20.500 UTC (300 ms)"
    assert page["tooltip"][1] == "Total 300 samples"
    assert costs(page) == {"run": ("250", "250"), "load": ("50", "50"), "main": ("0", "300")}
    assert browser.do("release")["fragment"] == "#range=40-100"
    assert graph(browser)[3] == "load 17, run 83"
    page = browser.do("press", "ArrowLeft", "Shift+ArrowRight")
    assert page["range"] == "22:13:20.150 – 22:13:20.500 UTC (350 ms)"
    assert browser.do("click", "#clear-range")["total"] == "1,000 samples"
    browser.do("fill", "#search", "load")
    assert colours(browser, (0.102, 30), (0.802, 30), canvas="timeline") == ["match", "narrow"]
    browser.do("drag", 0.1, 0.2)
    browser.do("release")
    assert browser.do("click", "#timeline")["range"] is None


def test_a_wait_has_its_colour_and_is_spread_over_its_time(browser, tmp_path):
    samples = [stk.Sample(("main", "run"), at(ms)) for ms in range(200)]
    samples.append(stk.Sample(("main", "sleep"), at(1000), 800 * MS, stk.BLOCKED))
    report = convert(tmp_path, samples, end_ns=at(1000))
    page = browser.do("open", report)

    assert (page["pressed"][0], page["legend"]) == ("wall", ["native", "sleep"])
    assert colours(browser, (0.5, 55), (0.7, 52), (0.9, 52)) == ["sleep", "sleep", "native"]
    assert "sleep 800 ms 80.0%" in browser.do("hover", 2, 0.5)["tooltip"]
    page = browser.do("open", report, "#range=20-100")
    assert (costs(page)["run"][0], costs(page)["sleep"][0]) == ("100 ms", "300 ms")


def test_a_stack_3000_deep_can_be_read_to_its_end(browser, tmp_path):
    names = [f"f{n}" for n in range(3000)]
    page = browser.do("open", write(tmp_path, [(names, 1), (names[:30], 1)]))

    assert (page["total"], page["above"]) == ("2 samples", "↑ 29 more rows")
    assert graph(browser)[2:4] == ["f29 100", "f30 50"]
    assert browser.do("scrollToEnd")["result"] == 3002 * 18
    assert graph(browser)[-1] == "f2999 50"
    browser.do("click", "#above")
    assert graph(browser)[0] == "all 100"
    page = browser.do("click", "#more")
    assert (len(page["table"]), page["more"]) == (200, "Show more (2,800 left)")


def test_the_policy_bars_requests(browser, example):
    browser.do("open", example)

    assert browser.do("tryFetch")["result"] == "connect-src"


def test_empty_and_damaged_reports_say_so(browser, example, tmp_path):
    page = browser.do("open", write(tmp_path, []))
    assert page["empty-cause"] == "This profile has no samples."

    whole = example.read_bytes()
    for damaged in whole[:-200], whole[:-200] + whole[-100:]:
        (tmp_path / "cut.html").write_bytes(damaged)
        assert "damaged or cut short" in browser.do("open", tmp_path / "cut.html")["loading"]


def test_a_metric_with_negative_values_is_refused_or_left_out(browser, tmp_path):
    lines = describe([(["main"], (1, -5))], METRICS)

    refusal = export_lines(lines, "--metric", "heap", tmp_path / "report.html", status=1)
    export_lines(lines, tmp_path / "report.html")

    assert "'heap' has negative values, which a report cannot show" in refusal.stderr
    assert browser.do("open", tmp_path / "report.html")["metrics"] == ["samples"]
    assert "The metric 'heap'" in " ".join(browser.do("press", "q")["dialog"])
