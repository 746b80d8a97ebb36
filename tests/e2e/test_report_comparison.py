"""The report of a comparison, in a browser."""

import random

import pytest
import stk
from comparing import COSTS, below_main, lead, result, table, write_sides
from harness import stacktap
from reports import colours, graph
from stk import Sample

pytestmark = pytest.mark.thorough


@pytest.fixture
def compare(browser, tmp_path):
    def compare(before, after, *options):
        paths = write_sides(tmp_path, before, after)
        stacktap("diff", *paths, *options, "-o", tmp_path / "d.html")
        return paths, browser.do("open", tmp_path / "d.html")

    return compare


def verdicts(page):
    return [(row[0], row[-2]) for row in page["table"]]


def test_changes_and_noise(browser, compare):
    steady = {("main", f"steady{n}"): 2000 for n in range(3)}
    before = {**steady, ("main", "grew"): 1000, ("main", "left"): 1000, ("main", "wobbly"): 2000}
    after = {**steady, ("main", "grew"): 2010, ("main", "wobbly"): 1990}
    paths, page = compare({s: 2 * v for s, v in before.items()}, after, "--normalize", "steady")

    assert (page["title"], page["metrics"]) == ("old.stk → new.stk", ["samples", "cpu"])
    words = lead(*paths, "--normalize", "steady")
    assert (page["summary"], page["rule"]) == (" · ".join(words[:2]), " ".join(words[2:]))
    assert page["legend"] == ["slower", "within noise", "faster"]
    assert [row[:3] + row[5:6] for row in page["table"][:2]] == [
        ["slower", "+1,011", "+101.3%", "grew"],
        ["faster", "-999", "gone", "left"],
    ]
    assert colours(browser, (0.1, 55), (0.9, 55)) == ["slower", "group"]
    assert browser.do("hover", 3, 0.1)["tooltip"][2:] == [
        "Before 999 samples",
        "After 2,010 samples",
        "Change +1,011 +101.3%",
        "Verdict slower",
    ]
    assert browser.do("hover", 3, 0.9)["tooltip"][-1] == "Verdict within noise"
    assert "Verdict" not in browser.do("hover", 0, 0.5)["tooltip"][-1]
    assert browser.do("click", "[value=before]")["table"] == page["table"]
    assert graph(browser)[3].startswith("grew 10, left 10, steady0 20")
    assert colours(browser, (0.15, 55)) == ["faster"]
    callees = browser.do("click", "#functions >> text=main")["callees"]
    assert [row[1] for row in callees[:3]] == ["+101.3%", "gone", "noise"]
    page = browser.do("fill", "#hide", "grew")
    assert verdicts(page)[:3] == [("faster", "left"), ("(slower)", "main"), ("noise", "wobbly")]


def with_calls(stacks, calls):
    samples = [Sample(stack, weight=count) for stack, count in stacks.items()]
    return samples + [Sample(("main", name), None, n, stk.CALLS) for name, n in calls.items()]


def test_each_metric_has_the_tables_verdicts_in_its_order(browser, compare):
    before = {**below_main(COSTS), **{("main", "parse", name): 9000 for name in ("lex", "ast")}}
    after = {stack: n * (2 if "parse" in stack else 1) for stack, n in before.items()}
    after["main", "verify"] = 2000
    calls = {"parse": 500, "render": 500}
    paths, page = compare(with_calls(before, calls), with_calls(after, {**calls, "render": 501}))

    assert verdicts(page)[:2] == [("slower", "parse"), ("faster", "verify")]
    assert verdicts(page) == [(row.verdict, row.name) for row in table(*paths)]
    assert verdicts(browser.do("click", "[value=cpu]")) == verdicts(page)
    page = browser.do("click", "[value=calls]")
    assert verdicts(page)[0] == ("more", "render")
    assert verdicts(page) == [(row.verdict, row.name) for row in table(*paths, "--metric", "calls")]
    assert page["legend"] == ["more", "within noise", "less"]
    assert page["rule"] == " ".join(lead(*paths, "--metric", "calls")[2:])


def test_equal_runs_are_grey_in_every_metric_and_under_filters(browser, compare):
    chance = random.Random(1)
    sides = ({name: round(chance.gauss(n, n**0.5)) for name, n in COSTS.items()} for _ in "ab")
    compare(*map(below_main, sides))
    points = [(x / 10, y) for x in range(1, 10) for y in (40, 55)]
    for action in ("click", "[value=cpu]"), ("fill", "#focus", "parse|verify"):
        page = browser.do(*action)
        assert {verdict for verdict, _ in verdicts(page)} == {"noise"}
        assert set(colours(browser, *points)) == {"group"}


def test_a_box_is_coloured_only_where_it_changed(browser, compare):
    before = {("main", "parse", "hash"): 3000, ("main", "render", "hash"): 3000}
    compare(before, {("main", "parse", "hash"): 9000, ("main", "render", "hash"): 3020})
    assert colours(browser, (0.5, 40), (0.5, 74), (0.9, 74)) == ["slower", "slower", "group"]
    assert browser.do("hover", 2, 0.5)["tooltip"][-1] == "Verdict slower"
    page = browser.do("fill", "#focus", "render")
    assert {verdict for verdict, _ in verdicts(page)} == {"noise"}


def test_a_wrapper_has_only_moved(browser, compare):
    paths, page = compare(below_main(COSTS), {("main", "wrap", f): n for f, n in COSTS.items()})
    assert verdicts(page)[0] == ("moved", "wrap") == (table(*paths)[0][0], table(*paths)[0].name)
    assert colours(browser, (0.5, 55)) == ["group"]
    assert browser.do("hover", 3, 0.5)["tooltip"][-1] == "Verdict moved"


def test_a_fault_in_before_is_shown(browser, compare):
    samples = [Sample(stack, weight=count) for stack, count in below_main(COSTS).items()]
    cut = Sample(("lost",), weight=35_000, end=stk.NO_UNWIND_INFO)
    paths, page = compare([*samples, cut], samples)

    (fault,) = result(*paths)["before"]["faults"]
    assert page["notices"] == [f"Fault in Before: {fault}."]
    assert page["verdict"] == "Before: Read with care · After: 100% whole stacks, 0 lost"
