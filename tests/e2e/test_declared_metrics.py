"""What a trace's declarations of metrics mean, and what comes of wrong ones."""

import json

import pytest

import comparing
import readers
import stk
from harness import folded, info, run, stacktap
from imports import convert_to_every_format
from pushing import deliver, pushing_fixture, server_fixture  # noqa: F401
from reports import MS, at
from stk import Metric, Sample
from test_export_dot import texts
from wire import stop

HEAT = Metric(9, "heat", "joules")


@pytest.fixture(name="write")
def write_fixture(tmp_path):
    def write(samples, *metrics, name="in.stk", **options):
        data = stk.trace(samples, metrics=(*stk.CLOCK_METRICS, *metrics), **options)
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def of_kind(kind, weight=1, **fields):
    return Sample(("main", f"k{kind}"), kind=kind, weight=weight, **fields)


def totals(*arguments):
    """Of the metrics that are not 0."""
    return {m["name"]: m["total"] for m in info(*arguments)["metrics"] if m["total"]}


def test_it_is_the_default_when_nothing_else_has_samples(write):
    path = write([of_kind(9)], Metric(8, "unused"), Metric(9, "warmth", "celsius"))

    assert folded(path, "--group-by", "none") == {("main", "k9"): 1}
    assert "1 celsius (warmth)" in stacktap("convert", path, "-f", "svg", "-o", "-").stdout
    assert folded(path, "--metric", "unused") == {}


def test_the_figures_are_those_of_the_metric_that_is_shown(write):
    hot = [of_kind(9, 1000)] * 60 + [of_kind(9, end=stk.TOO_DEEP)] * 20
    path = write([Sample(("main",), weight=18), *hot, stk.Loss(2, at(1), at(2))], HEAT)

    clock, heat = info(path), info(path, "--metric", "heat")

    keys = "samples", "user_stacks", "whole", "unwound_in_kernel", "lost"
    assert [clock[key] for key in keys] == [18, 18, 18, 18, 2]
    assert [heat[key] for key in keys] == [80, 80, 60, 80, 2]
    lost = "2.0% of samples were lost (the limit is 1%)"
    assert clock["faults"] == [
        lost,
        "25.0% of the stacks of 'heat' are truncated (the limit is 5%)",
    ]
    assert heat["faults"] == [lost, "25.0% of stacks are truncated (the limit is 5%)"]
    assert info(path, "--metric", "heat", "--ignore", "truncated")["user_stacks"] == 60


def test_only_the_role_of_waits_adds_to_wall(write):
    parked = Metric(8, "task_wait", "nanoseconds", weight=stk.DURATION)
    locked = Metric(9, "lock_wait", "nanoseconds", stk.ROLE_WAIT, stk.DURATION)
    samples = [Sample(("main",), at(1))]
    samples += [of_kind(8, 90 * MS, time_ns=at(100)), of_kind(9, 20 * MS, time_ns=at(100))]
    path = write(samples, parked, locked)

    in_ms = {"cpu": 1, "task_wait": 90, "lock_wait": 20, "wait": 20, "wall": 21}
    assert totals(path) == {"samples": 1, **{name: ms * MS for name, ms in in_ms.items()}}
    assert totals(path, "--from", "+40ms")["task_wait"] == 60 * MS


@pytest.mark.parametrize(
    "role, rule", [(stk.ROLE_LEVEL, "none"), (0, "duration"), (77, "duration")]
)
def test_diff_scales_by_role_and_not_by_name(role, rule, tmp_path):
    sides = []
    for seconds in 1, 2:
        writer = stk.Writer(
            metrics=[Metric(9, "held" if rule == "none" else "inuse_x", "bytes", role)]
        )
        writer.add(of_kind(9, 100))
        sides.append(writer.finish(at(1000 * seconds)))

    assert comparing.result(*comparing.write_sides(tmp_path, *sides))["normalize"] == rule


def test_samples_of_an_undeclared_kind_are_reported(write, browser, tmp_path):
    path = write([of_kind(0), of_kind(7, 50), of_kind(7), of_kind(stk.BLOCKED)])
    words = f"3 samples left out: {path}: no metric is declared for sample kind 7 and others"

    result = stacktap("convert", path, "-o", tmp_path / "out.html", "--strict", status=3)

    assert f"warning: {words}" in result.stderr and words in stacktap("info", path).stdout
    report = info(path)
    assert [(gap["kind"], gap["samples"]) for gap in report["gaps"]] == [("undeclared", 3)]
    assert (report["samples"], report["lost"]) == (1, 0)
    browser.do("open", tmp_path / "out.html")
    assert words in "\n".join(browser.do("press", "q")["dialog"])
    assert info(path, "--to", "+3ms")["gaps"][0]["samples"] == 1


@pytest.mark.parametrize(
    "metrics, expected, note",
    [
        ([HEAT, HEAT], {"heat": 5}, None),
        ([HEAT, Metric(9, "heat", "calories")], {"heat": 5, "heat_calories": 5}, "'heat_calories'"),
        ([Metric(9, "cpu", "jiffies")], {"cpu_jiffies": 5}, "shown as 'cpu_jiffies'"),
        ([Metric(9, "wall", "nanoseconds")], {"wall_nanoseconds": 5}, "'wall_nanoseconds'"),
        ([Metric(9, "samples", "", 77)], {"samples_count": 5}, "'samples_count'"),
        ([HEAT._replace(role=stk.ROLE_WAIT)], {"heat": 5}, "the role is ignored"),
        ([HEAT._replace(name="")], {}, "has no name"),
        ([HEAT._replace(weight=77)], {}, "newer than this stacktap"),
        ([HEAT._replace(weight=stk.PERIODS)], {}, "not the unit nanoseconds"),
    ],
)
def test_faulty_declarations(metrics, expected, note, write):
    report = info(write([of_kind(9, 5)], *metrics))

    assert {m["name"]: m["total"] for m in report["metrics"] if m["total"]} == expected
    assert [note in line for line in report["notes"]] == ([True] if note else [])
    assert [gap["kind"] for gap in report["gaps"]] == ([] if expected else ["undeclared"])


def test_inputs_add_up_by_name_and_unit_and_never_by_kind(write, tmp_path):
    first = write([of_kind(9, 1)], HEAT, name="1.stk")
    second = write(
        [of_kind(8, 20), of_kind(9, 300)], HEAT._replace(sample_kind=8), Metric(9, "heat")
    )
    third = write([of_kind(9, 4000)], Metric(9, "heat", "bytes"), name="3.stk")
    stacktap("convert", third, "-o", tmp_path / "3.pb.gz")

    assert totals(first, second, tmp_path / "3.pb.gz") == {
        "heat": 21,
        "heat_count": 300,
        "heat_bytes": 4000,
    }


def test_limits(write):
    many = [Metric(9 + n, f"m{n}") for n in range(63)]
    most = write([of_kind(9)], *many[:61], Metric(8, "n" * 128, "u" * 128), name="most.stk")
    more = write([of_kind(9 + n) for n in range(4)], *(m._replace(unit="u") for m in many[:4]))
    report = info(most, more)

    assert len(report["metrics"]) == 2 + 64 and report["gaps"][0]["samples"] == 2
    assert "more than 64 metrics" in "".join(report["notes"])
    for metrics in many, [Metric(9, "n" * 129)], [Metric(9, "n", "u" * 129)]:
        assert info(most, write([of_kind(9)], *metrics))["gaps"][0]["kind"] == "damage"


def test_sums_that_overflow_are_refused(write):
    many_periods = Metric(9, "heat", "nanoseconds", weight=stk.PERIODS)
    for metric, count in (HEAT, 2), (many_periods, 1):
        refusal = stacktap("top", write([of_kind(9, 2**62)] * count, metric), status=1).stderr
        assert "in.stk: the values of 'heat' add up to more than" in refusal


def test_names_and_units_stay_text(write, browser, tmp_path):
    name, unit = '1 <b>"a\\N;&\x1b[2J\nfn=x\udcff', "</script><i>\t'\x07 =:"
    path = write([of_kind(9, 5)], Metric(9, name, unit), Metric(9, name.replace(" ", ":"), unit))

    convert_to_every_format(path, tmp_path)

    assert readers.svg_stacks(tmp_path / "x.svg") == {("app", "main", "k9"): 5}
    events = readers.callgrind_annotate(tmp_path / "callgrind.out.x").split("Events recorded:")[1]
    assert len(set(events.split("\n")[0].split())) == 4
    graph = json.loads(run("dot", "-Tjson", tmp_path / "x.dot").stdout)
    assert '<b>"a\\N;&' in "".join(texts(graph))
    page = browser.do("open", tmp_path / "x.html")
    assert page["total"].startswith("5 </script><i>") and "<b>" in page["metrics"][2]
    for words in ["top"], ["info"], ["info", "--json"], ["dump"], ["diff", path]:
        result = stacktap(*words, path)
        shown = result.stdout + result.stderr
        assert "<b>" in shown and not any(text in shown for text in ("\x1b", "\x07", "\nfn="))


def test_the_push_makes_names_safe_and_warns_of_what_it_leaves_out(server, pushing):
    metrics = [Metric(9, "block:rq-issue", "i/o")]
    with pushing() as collector:
        deliver(collector, [of_kind(9, 5), of_kind(8)], metrics=metrics)
        collector.await_log("1 sample is not pushed")
        stop(collector)

    assert [(push.labels["__name__"], push.types, push.total) for push in server.pushes] == [
        ("block_rq_issue", ["block_rq_issue"], 5)
    ]
