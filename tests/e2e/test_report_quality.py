"""How good a profile is, as the report, `info` and the last lines of `convert` say it."""

import pytest

import stk
from harness import info, stacktap
from reports import MS, at, colours, convert, write

pytestmark = pytest.mark.thorough


def summary_of(browser, report):
    browser.do("open", report)
    return browser.do("press", "q")["dialog"]


def test_the_quality_summary_names_faults_and_cures(browser, tmp_path):
    samples = [
        stk.Sample(("main",), at(1), 80),
        stk.Sample(("cut",), at(2), 20, end=stk.NO_UNWIND_INFO),
        stk.Loss(25, at(400), at(600)),
    ]
    page = browser.do("open", convert(tmp_path, samples, end_ns=at(1000)))

    assert (page["title"], page["verdict"]) == ("app (pid 100)", "Read with care")
    assert colours(browser, (0.5, 38), (0.7, 38), canvas="timeline") == ["bad", ""]
    lines = browser.do("click", "#open-quality")["dialog"]
    assert lines[1:4] == ["samples 100", "lost 25", "whole stacks 80.0%"]
    text = "\n".join(lines)
    assert "20.0% of samples were lost" in text and "host: example" in text
    assert "20.0% in app: the code has no unwind information" in text
    assert "do not tell its frame Fix: give its assembly .cfi directives" in text


def test_an_empty_report_gives_the_notes_of_its_trace(browser, tmp_path):
    (tmp_path / "in.stk").write_bytes(stk.trace([], notes=["no process was named <b>app</b>"]))
    stacktap("convert", tmp_path / "in.stk", "-o", tmp_path / "report.html")

    page = browser.do("open", tmp_path / "report.html")

    assert page["empty-cause"].endswith("Note: no process was named <b>app</b>")


def test_the_notes_of_the_agent_and_of_importers_are_shown(browser, tmp_path):
    (tmp_path / "in.stk").write_bytes(stk.trace({("main",): 5}, notes=["start node with a flag"]))
    (tmp_path / "in.folded").write_text("main;work 1.5\n")
    stacktap("convert", "in.stk", "in.folded", "-o", "report.html", cwd=tmp_path)
    notes = info(tmp_path / "in.stk", tmp_path / "in.folded")["notes"]

    assert len(notes) == 2 and set(notes) <= set(summary_of(browser, tmp_path / "report.html"))
    assert browser.do("press", "Escape")["verdict"] == "100% whole stacks, 0 lost · 2 notes"


@pytest.mark.parametrize("name", ["in.pb.gz", "in.folded", "in.json"])
def test_stacks_that_another_format_marks_as_truncated_are_a_fault(browser, tmp_path, name):
    samples = [stk.Sample(("main",), at(1), 20), stk.Sample(("cut",), at(2), 10, end=stk.TOO_DEEP)]
    convert(tmp_path, samples, "-o", tmp_path / name)

    result = stacktap("convert", name, "-o", "report.html", "--strict", cwd=tmp_path, status=3)

    fault = "33.3% of stacks are truncated (the limit is 5%)"
    assert browser.do("open", tmp_path / "report.html")["verdict"].startswith("Read with care")
    assert {fault, "truncated stacks 33.3%"} <= set(browser.do("press", "q")["dialog"])
    assert "33.3% of stacks end early: the input marks them [truncated]" in result.stderr
    facts = info(tmp_path / name)
    assert (facts["faults"], facts["whole"]) == ([fault], 0)
    assert [(cut["reason"], cut["samples"]) for cut in facts["truncated"]] == [("marked", 10)]


def test_a_few_marked_stacks_do_not_make_the_others_whole(browser, tmp_path):
    report = write(tmp_path, [(["main"], 99), (["[truncated]", "cut"], 1)])

    assert browser.do("open", report)["verdict"] == "1.0% truncated stacks"


MIXED = [
    stk.Sample(("main", "parse"), at(1), 30),
    stk.Sample(("main", "parse"), at(2), 10, unwound_in_kernel=False),
    stk.Sample(("main", "render"), at(3), 900, thread=stk.Thread(7, 7)),
    stk.Sample(("cut",), at(4), 40, end=stk.NO_UNWIND_INFO),
    stk.Sample(("cut",), at(5), 15, end=stk.TOO_DEEP),
    stk.Sample(("nap",), at(900), 500 * MS, stk.BLOCKED, end=stk.TOO_DEEP),
    stk.Loss(5, at(10), at(20)),
]


def test_the_summary_is_of_the_stacks_that_a_filter_leaves(browser, tmp_path):
    report = convert(tmp_path, MIXED, "--focus", "parse")
    trace = tmp_path / "in.stk"

    assert browser.do("open", report)["verdict"] == "100% whole stacks, 5 lost"
    assert "unwind information" not in " ".join(browser.do("press", "q")["dialog"])
    assert len(info(trace)["faults"]) == 2
    facts = info(trace, "--focus", "parse")
    counts = [facts[key] for key in ("samples", "user_stacks", "whole", "unwound_in_kernel")]
    assert (counts, facts["truncated"], facts["faults"]) == ([40, 40, 40, 30], [], [])
    assert "end early" not in stacktap("top", trace, "--ignore", "cut|nap", "--strict").stderr
    facts = info(trace, "--focus", "cut", "--hide", "cut")
    assert [cut["samples"] for cut in facts["truncated"]] == [40, 15] and facts["whole"] == 0


@pytest.mark.parametrize("choice", ["--focus=parse", "--pid=100"])
def test_a_loss_is_a_share_of_all_threads_and_stacks(tmp_path, choice):
    convert(tmp_path, MIXED)

    assert "Lost          5 (0.5%)" in stacktap("info", tmp_path / "in.stk", choice).stdout


def test_a_report_says_which_filters_made_it(browser, tmp_path):
    options = "--hide", "a b|<i>", "--pid", "100", "--from", "+1ms", "--focus", "parse", "--lines"
    given = "--from +1ms --pid 100 --focus parse --hide 'a b|<i>'"

    page = browser.do("open", convert(tmp_path, MIXED, *options))

    assert page["filters"] == f"Filtered with {given}"
    assert browser.do("press", "q")["dialog"][-1].endswith(given)
    assert browser.do("open", convert(tmp_path, MIXED, "--lines"))["filters"] == ""


@pytest.mark.parametrize("small", [30, 12_000])
def test_the_largest_gaps_come_first_with_their_times(browser, tmp_path, small):
    """Also where there are more than a profile keeps."""
    losses = [stk.Loss(1, at(3 * n), at(3 * n + 1)) for n in range(small)]
    losses += [stk.Loss(70, at(40_000), at(40_070)), stk.Loss(900, at(50_000), at(50_900))]
    report = convert(tmp_path, [stk.Sample(("main",), at(1)), *losses], end_ns=at(60_000))

    gaps = [line.split(": ")[:2] for line in summary_of(browser, report) if " lost: " in line]

    assert len(gaps) == 10 and gaps[:3] == [
        ["At 50.0 s, for 900 ms (2023-11-14 22:14:10 UTC)", "900 samples lost"],
        ["At 40.0 s, for 70.0 ms (2023-11-14 22:14:00 UTC)", "70 samples lost"],
        ["At the start, for 1.00 ms (2023-11-14 22:13:20 UTC)", "1 sample lost"],
    ]
    lines = stacktap("info", tmp_path / "in.stk").stdout.splitlines()
    assert [line.split()[0] for line in lines if " lost: " in line][:3] == ["900", "70", "1"]
    assert info(tmp_path / "in.stk")["lost"] == small + 970


@pytest.mark.parametrize(
    "metric, unit, value, total",
    [
        ("samples", "count", 1, "1 sample"),
        ("cache-misses", "count", 1, "1 cache-miss"),
        ("delay", "microseconds", 5, "5.00 µs"),
        ("space", "bytes", 116_044_559_690, "108 GiB"),
    ],
)
def test_numbers_read_as_in_the_terminal(browser, tmp_path, metric, unit, value, total):
    page = browser.do("open", write(tmp_path, [(["main"], value)], metrics={metric: unit}))

    assert (page["total"], page["table"][0][0]) == (total, total if unit != "count" else "1")
