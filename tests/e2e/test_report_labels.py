"""The report picks and groups by label, and agrees with --where and --group-by."""

import collections
import random
from urllib.parse import urlencode

import pytest

import stk
from harness import stacktap
from profiles import Owner, describe, export_lines, record
from reports import MS, at, convert, costs, data_of, graph, write

pytestmark = pytest.mark.thorough

ROUTES = {"/cart": ("serve", "cart"), "/search": ("serve", "search", "scan"), "": ("collect",)}


def host_trace(number, count=120, **labels):
    """Host n is busy from second n on, and each route has its own stack."""
    pick = random.Random(number)
    samples = []
    for n in range(count):
        route = pick.choice(list(ROUTES))
        thread = stk.Thread(tid=100 + n % 2, labels=(("task", route),) if route else ())
        stack = ("main", *ROUTES[route], pick.choice(["copy", "hash"]))
        samples.append(stk.Sample(stack, at(1000 * number + n + 1), thread=thread))
    origin = dict(host=f"web{number}", labels=labels, labels_threads=True)
    return stk.trace(samples, start_ns=at(1000 * number), **origin)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    for number, zone in enumerate(["eu", "eu", "us"]):
        (folder / f"{number}.stk").write_bytes(host_trace(number, 120 + 40 * number, zone=zone))
    report = tmp_path_factory.mktemp("report") / "report.html"
    stacktap("convert", folder, "-o", report)
    return folder, report


def address(*labels, **view):
    return "#" + urlencode([("where", label) for label in labels] + list(view.items()))


def converted_costs(folder, *options):
    """As costs() gives them, by the command line."""
    own, total = collections.Counter(), collections.Counter()
    folded = stacktap("convert", folder, *options, "--group-by", "none", "-f", "folded", "-o", "-")
    for line in folded.stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        own[stack.split(";")[-1]] += int(count)
        total.update(dict.fromkeys(stack.split(";"), int(count)))
    return {name: (f"{own[name]:,}", f"{total[name]:,}") for name in total}


@pytest.mark.parametrize(
    "labels",
    [["host=web0", "task=/cart", "host=web2"], ["task=", "zone=eu", "other="]],
)
def test_picks_agree_with_where(browser, fleet, labels):
    folder, report = fleet
    expected = converted_costs(folder, *(f"--where={label}" for label in labels))

    assert costs(browser.do("open", report, address(*labels))) == expected
    assert costs(browser.do("press", "b", "b")) == expected  # whatever the groups


@pytest.mark.parametrize("direction", ["top-down", "inverted"])
def test_groups_agree_with_group_by(browser, fleet, tmp_path, direction):
    folder, report = fleet
    stacktap("convert", folder, "--group-by", "label:task", "-o", tmp_path / "routes.html")

    def boxes(path, **view):
        browser.do("open", path, address("zone=eu", direction=direction, **view))
        rows = browser.do("boxes")["result"]
        return [sorted((name, total) for name, total, _ in row) for row in rows]

    expected = boxes(tmp_path / "routes.html")
    assert browser.do("press", "g")["groups"] == ["By task", "By host", "By zone"]
    assert boxes(report, group="task") == expected
    assert [name for name, _ in expected[1]][-2:] == ["task=/cart", "task=/search"]


def test_keys_pick_values_and_the_other_controls_follow(browser, fleet):
    browser.do("open", fleet[1])
    page = browser.do("press", "l")
    assert page["labelKeys"] == ["host", "task", "zone"]
    assert page["labelValues"] == [
        ["web2", "200", "41.7%"],
        ["web1", "160", "33.3%"],
        ["web0", "120", "25.0%"],
    ]

    page = browser.do("press", "ArrowDown", "Space", "ArrowDown", "ArrowDown", "Enter")
    assert (page["checked"], page["picks"]) == (["web2", "web0"], ["host: web2, web0"])
    assert page["total"] == "320 samples, 66.7% of the profile"
    assert page["labelValues"][1] == ["web1", "160", "33.3%"]
    assert "app (pid 100) on web1 · 0%" in page["threads"]
    assert page["fragment"] == address("host=web2", "host=web0")
    page = browser.do("press", "ArrowLeft")
    assert page["labelValues"] == [["us", "200", "62.5%"], ["eu", "120", "37.5%"]]

    browser.do("type", "E")
    assert browser.do("press", "Enter", "Escape")["total"] == "120 samples, 25.0% of the profile"
    bars = browser.do("colours", "timeline", [(0.03, 30), (0.48, 30), (0.95, 30)])["result"]
    assert [bool(colours) for colours in bars] == [True, False, False]
    assert browser.do("back")["picks"] == ["host: web2, web0"]
    assert browser.do("click", "#picks button")["total"] == "480 samples"


def test_a_zoom_into_a_group_outlasts_a_pick(browser, fleet):
    browser.do("open", fleet[1], "#group=host")
    assert graph(browser)[1] == "host=web0 25, host=web1 33, host=web2 42"
    browser.do("zoom", 1, 0.4)
    browser.do("press", "l")
    browser.do("type", "web")
    assert browser.do("click", "#pick-found")["picks"] == ["host: web2, web1, web0"]
    browser.do("press", "Escape")
    assert graph(browser)[:2] == ["all 100", "host=web1 100"]


def test_a_label_that_the_file_lacks_is_named(browser, fleet, tmp_path):
    stacktap("convert", fleet[0], "--where", "zone=us", "-o", tmp_path / "us.html")
    page = browser.do("open", tmp_path / "us.html", address("host=web0"))

    assert page["notices"] == ["This file has no label host=web0."]
    assert page["empty-cause"] == "Nothing is left by the picked labels."
    assert page["groups"] == ["By process", "By task"]
    assert browser.do("click", "#clear-filters")["total"] == "200 samples"


def test_states_are_labels_and_picks_narrow_the_stalls(browser, tmp_path):
    samples = [
        (["main", name], n * 100 * MS, Owner(7, n, labels=("state", name)), (), (n * 10**9, MS))
        + (False, (n * 10**9 - n * 100 * MS, n * 10**9))
        for n, name in enumerate(["lock", "io", "lock"], 1)
    ]
    report = write(tmp_path, samples, metrics={"wait": "nanoseconds"})
    page = browser.do("open", report, address("state=lock"))

    assert page["total"] == "400 ms, 66.7% of the profile"
    assert (len(page["stalls"]), page["stall-count"]) == (2, "2 with these labels, of 3")
    assert len(browser.do("press", "s", "ArrowDown")["currentStall"]) == 1


def test_a_comparison_is_narrowed_on_both_sides(browser, tmp_path):
    for name, slow in ("old", 1000), ("new", 3000):
        weights = {"a": slow, "b": 1000}
        samples = [
            stk.Sample(
                ("main", "work"), weight=weight, thread=stk.Thread(labels=(("task", value),))
            )
            for value, weight in weights.items()
        ]
        (tmp_path / f"{name}.stk").write_bytes(stk.trace(samples, whole_run=True))
    stacktap("diff", tmp_path / "old.stk", tmp_path / "new.stk", "-o", tmp_path / "diff.html")
    page = browser.do("open", tmp_path / "diff.html", address("task=b", group="task"))

    assert page["total"] == "1,000 samples → 1,000 samples"
    assert {row[0] for row in page["table"]} == {"noise"}
    assert browser.do("press", "l")["labelValues"] == [
        ["a", "1,000 → 3,000", "+200.0%"],
        ["b", "1,000 → 1,000", "0.0%"],
    ]


def test_values_stay_text(browser, tmp_path):
    values = ["</script><img src=x onerror=alert(1)>", "a=b&c#d+ %41", "__proto__", "\u202e\n"]
    samples = [(["f"], 4 - n, Owner(labels=("<k>=", value))) for n, value in enumerate(values)]
    browser.do("open", write(tmp_path, samples, "--group-by", "label:<k>="))
    shown = values[:3] + ["\\u202e\\x0a"]

    assert [row[0] for row in browser.do("press", "l")["labelValues"]] == shown
    page = browser.do("press", *["ArrowDown", "Space"] * 4, "ArrowUp", "Space", "Escape")
    page = browser.do("open", tmp_path / "report.html", page["fragment"])
    assert page["total"] == "8 samples, 80.0% of the profile"
    assert graph(browser)[1].startswith(f"<k>=={values[0]} 50")


def test_past_the_limit_the_lightest_values_are_added_up(browser, tmp_path):
    samples = [(["f"], 1 + (n >= 1000), Owner(labels=("unit", f"v{n}."))) for n in range(6000)]
    page = browser.do("open", write(tmp_path, samples), address("unit=v5999.", "unit=[other]"))

    assert page["total"] == "1,002 samples, 9.1% of the profile"
    assert page["notices"][0].startswith("This file has room for 5,000 values of “unit”")
    page = browser.do("press", "l")
    assert page["labelValues"][0] == ["[other]", "1,000", "9.1%"]
    assert page["checked"] == ["[other]", "v5999."]
    assert page["label-note"].startswith("4,800 more: type to find them. This file has room")


def test_values_that_overfill_the_graph_share_a_box_until_they_are_picked(browser, tmp_path):
    *lines, _, deep = describe([(["f"] * 1000, 2)])
    for n in range(2010):
        lines += [record("owner", 7, 7, "app", "app", "unit", n), deep]
    export_lines(lines, tmp_path / "report.html")
    page = browser.do("open", tmp_path / "report.html", "#group=unit")

    assert costs(page) == {"f": ("4,020", "4,020")}
    assert page["notices"][0].startswith("The graph has no room for the lightest 11 values")
    browser.do("press", "l")
    browser.do("type", "2009")
    assert not browser.do("press", "Enter", "Escape")["notices"]
    browser.do("click", "#above")
    assert "unit=2009" in browser.do("labels")["result"]


def test_a_programs_own_label_is_left_out_unless_it_is_named(browser, tmp_path):
    users = [stk.Thread(labels=(("user", f"name{n}"), ("query", "secret"))) for n in range(600)]
    samples = [stk.Sample(("f",), thread=user) for user in users]
    data = data_of(convert(tmp_path, samples)).decode("latin-1")
    assert "name1" not in data and "secret" not in data and "--group-by label:user" in data

    report = convert(tmp_path, samples, "--group-by", "label:user")
    page = browser.do("open", report, address("user=name599"))
    assert (page["total"], page["notices"]) == ("1 sample, 0.2% of the profile", [])
    assert "secret" not in data_of(report).decode("latin-1")
