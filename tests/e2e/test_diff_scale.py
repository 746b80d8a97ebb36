"""The rule by which `stacktap diff` brings two recordings to one length."""

import os
import subprocess

import pytest
import stk
from chance import expect_count
from comparing import COSTS, below_main, causes, lead, result, table, verdicts, window, write_sides
from harness import AGENT, DATA, agent, compile_workload, running, stacktap
from recording import record
from stk import Sample

SLOWER = {**COSTS, "parse": 40_000}


def test_whole_runs_compare_as_they_are(tmp_path):
    before = {"solve": 17_000, "load": 1000, "check": 1000, "save": 1000}
    write_sides(tmp_path, below_main(before), below_main({**before, "solve": 34_000}))

    assert lead("old.stk", "new.stk", cwd=tmp_path) == [
        "Before: old.stk has 20,000 samples in 4.00 ms",
        "After: new.stk has 37,000 samples in 4.00 ms",
        "Compared as they are, since both are whole runs. In all: +85.0%.",
        "1 function changed beyond noise. With it, so did 1 caller or callee.",
    ]
    rows = table(tmp_path / "old.stk", tmp_path / "new.stk")
    assert rows[0][:5] == ("slower", "17,000", "34,000", "+17,000", "+100.0%")
    assert [(row.verdict, row.name) for row in rows[1:2]] == [("(slower)", "main")]
    assert {(row.verdict, row.change) for row in rows[2:]} == {("noise", "0")}


def test_attached_recordings_compare_per_second(tmp_path):
    before = dict.fromkeys(("parse", "render", "checksum", "audit"), 1000)
    after = {**dict.fromkeys(before, 4000), "audit": 2000}
    found = result(
        *write_sides(tmp_path, window(below_main(before), 20), window(below_main(after), 40))
    )
    assert (found["normalize"], found["scale"]) == ("duration", 2)
    assert causes(found) == dict.fromkeys(("parse", "render", "checksum"), "slower")
    assert "audit" not in verdicts(found)


def test_time_that_was_not_recorded_does_not_count(tmp_path):
    later = stk.START_NS + 5000 * stk.SECOND
    halves = window(below_main(COSTS), 500) + window(below_main(COSTS), 500, start_ns=later)
    found = result(*write_sides(tmp_path, window(below_main(COSTS), 500), halves))
    assert (found["scale"], found["changed"]) == (2, 0)


def test_part_of_a_whole_run_is_none(tmp_path):
    run = [Sample(("a",))] * 2000
    paths = write_sides(tmp_path, run, run)
    assert result(*paths)["before"]["whole_run"]
    assert not result(*paths, "--last", "1s")["before"]["whole_run"]
    assert not result(*paths, "--to", "+1s")["before"]["whole_run"]

    writer = stk.Writer(whole_run=True)
    writer.end_segment(stk.START_NS + stk.SECOND)
    writer.add(run[0])
    paths[0].write_bytes(stk.join(stk.split_segments(writer.finish())[1:]))
    assert not result(*paths)["before"]["whole_run"]


def test_folders_of_whole_runs_compare_per_run(tmp_path):
    """The collector may split a run over files, and an input may repeat another."""
    for side, costs, count in ("old", COSTS, 2), ("new", SLOWER, 3):
        (tmp_path / side).mkdir()
        for run in range(count):
            writer = stk.Writer(run_id=run + 1, whole_run=True)
            writer.end_segment()
            for stack, weight in below_main(costs).items():
                writer.add(Sample(stack, weight=weight))
            first, last = stk.split_segments(writer.finish())
            for name, part in ("a", first), ("b", last), ("c", first + last):
                (tmp_path / side / f"{run}{name}.stk").write_bytes(stk.join([part], name == "a"))

    found = result(tmp_path / "old", tmp_path / "new")

    assert (found["normalize"], found["scale"]) == ("runs", 1.5)
    assert causes(found) == {"parse": "slower"}


def test_a_pprof_file_stays_a_whole_run(tmp_path):
    old, new = write_sides(tmp_path, below_main(COSTS), below_main(SLOWER))
    stacktap("convert", old, "-o", tmp_path / "old.pb.gz")
    found = result(tmp_path / "old.pb.gz", new)
    assert (found["reason"], causes(found)) == ("since both are whole runs", {"parse": "slower"})


def write_folded(folder, *sides):
    paths = folder / "old.folded", folder / "new.folded"
    for path, side in zip(paths, sides):
        path.write_text("".join(f"{';'.join(stack)} {n}\n" for stack, n in side.items()))
    return paths


def test_inputs_with_no_length_compare_as_they_are(tmp_path):
    old, new = write_folded(tmp_path, below_main(COSTS), below_main(SLOWER))
    trace, _ = write_sides(tmp_path, window(below_main(COSTS), 500))

    assert "Compared as they are, since neither says how long it ran." in lead(old, new)[2]
    assert "since After does not say how long it ran" in lead(trace, new)[2]
    assert causes(result(old, new)) == causes(result(trace, new)) == {"parse": "slower"}
    assert result(old, new)["before"]["duration_ns"] is None
    error = stacktap("diff", trace, new, "--normalize", "duration", status=1).stderr
    assert "new.folded does not say how long it is" in error


def filling(total, costs):
    return below_main(costs, total / sum(costs.values()))


@pytest.mark.parametrize("share", [25, 50, 85])
@pytest.mark.parametrize("factor, verdict", [(2, "more"), (0.5, "less")])
@pytest.mark.parametrize("cpus", [1, 4, 0.5, None], ids=["a CPU", "all", "a quota", "folded"])
def test_at_a_limit_nothing_is_faster(tmp_path, share, factor, verdict, cpus):
    before = {"solve": share, **dict.fromkeys("abc", (100 - share) / 3)}
    after = {**before, "solve": factor * share}
    sides = [filling(20_000 * (cpus or 1), side) for side in (before, after)]
    if cpus:
        paths = write_sides(tmp_path, *(window(side, 20) for side in sides))
    else:
        paths = write_folded(tmp_path, *sides)

    found = result(*paths)

    rule = {0.5: "duration", None: "none"}.get(cpus, "total")
    assert (found["normalize"], causes(found)) == (rule, {"solve": verdict})
    assert {row["verdict"] for row in found["functions"]} <= {"more", "less", "noise"}
    said = "Only shares are compared" if rule == "total" else "may come from the load"
    assert said in " ".join(lead(*paths))


@pytest.mark.parametrize("rest", [0.6, 0.55, 0.45, 0.3])
@pytest.mark.parametrize("total", [0.97, 1.06, 1.12])
def test_a_dominant_function_that_crowds_out_the_rest_leads(tmp_path, total, rest):
    before = {"parse": 3200, "render": 380, "encode": 190}
    after = {name: n * rest for name, n in before.items()}
    after["parse"] = total * sum(before.values()) - 570 * rest
    found = result(*write_sides(tmp_path, *(window(below_main(s), 5) for s in (before, after))))
    assert found["functions"][0]["name"] == "parse"
    assert "faster" not in {row["verdict"] for row in found["functions"]}


def test_whole_runs_of_a_given_time_compare_by_shares(tmp_path):
    sides = {"parse": 4850, "render": 150}, {"parse": 4950, "render": 50}
    paths = write_sides(tmp_path, *(window(below_main(s), 5, whole_run=True) for s in sides))
    found = result(*paths)
    assert (found["normalize"], causes(found)) == ("total", {"parse": "more"})


@pytest.mark.parametrize("grown", [5200, 7000, 9000])
def test_changes_that_cancel_do_not_set_the_scale(tmp_path, grown):
    sides = {"a": 6000, "b": 2000, "c": 2000}, {"a": 1000, "b": 2000, "c": grown}
    found = result(*write_sides(tmp_path, *map(below_main, sides)))
    assert (found["scale"], causes(found)) == (1, {"a": "faster", "c": "slower"})
    assert "b" not in verdicts(found)


def test_a_service_that_does_less_of_everything_is_not_faster(tmp_path):
    paths = write_sides(tmp_path, *(window(below_main(COSTS, part), 200) for part in (1, 0.3)))
    assert causes(result(*paths)) == {"main": "less"}


def test_mixed_rates_in_before(tmp_path):
    slow = stk.trace(below_main(COSTS, 0.1), frequency=100, whole_run=True)
    fast = stk.trace(below_main(COSTS), frequency=1000, whole_run=True)
    found = result(*write_sides(tmp_path, slow + fast, fast))
    assert (found["metric"], found["scale"], found["changed"]) == ("cpu", 0.5, 0)


def test_going_from_one_busy_cpu_to_two_is_no_limit(tmp_path):
    sides = ({"parse": parse, "render": 5000} for parse in (5000, 15_000))
    found = result(*write_sides(tmp_path, *(window(below_main(side), 10) for side in sides)))
    assert (found["normalize"], causes(found)) == ("duration", {"parse": "slower"})


def test_a_service_whose_clients_wait_has_nothing_faster(tmp_path):
    """It takes 40% of the time, and then thrice as long to parse, so it gets fewer requests."""
    before = {"parse": 30_000, "render": 5000, "encode": 5000}
    sides = below_main(before), below_main({**before, "parse": 90_000}, 1 / 1.6)
    found = result(*write_sides(tmp_path, *(window(side, 100) for side in sides)))
    assert found["normalize"] == "duration"
    assert causes(found)["parse"] == "slower"
    assert verdicts(found)["render"].strip("()") == "less"


@pytest.mark.parametrize(
    "by, before",
    [("steady", "3,000"), ("total", "4,000"), ("duration", "6,000"), ("none", "2,000")],
)
def test_normalizations_allow_for_the_rate(tmp_path, by, before):
    old = window(dict.fromkeys(zip("abc"), 1000), 10, frequency=100)
    new = window(dict(zip(zip("abc"), [3000, 3000, 6000])), 30, frequency=200)
    paths = write_sides(tmp_path, old, new)
    assert {row.before for row in table(*paths, "--normalize", by)} == {before}
    assert result(*paths, "--normalize", by)["normalize"] == by


def test_steady_is_not_set_by_a_function_with_most_of_the_cost(tmp_path):
    before, after = {**COSTS, "render": 300_000}, {**COSTS, "render": 200_000}
    paths = write_sides(tmp_path, below_main(before), below_main(after, 3))
    found = result(*paths, "--normalize", "steady")
    assert (found["scale"], causes(found)) == (3, {"render": "faster"})


def test_a_released_trace_is_not_taken_for_a_whole_run():
    trace = next(DATA.glob("**/*.stk"))
    assert not result(trace, trace)["before"]["whole_run"]


@pytest.fixture(scope="module")
def culprit(tmp_path_factory):
    return compile_workload("culprit.c", tmp_path_factory.mktemp("diff") / "culprit")


@pytest.mark.sampled
def test_real_runs(culprit, tmp_path):
    old, new = (
        record(tmp_path / f"{factor}.stk", "--", culprit, "caller", 50, factor, 400)
        for factor in (1, 3)
    )
    cut = tmp_path / "cut.stk"
    agent("-d", "300ms", "-o", cut, "--", culprit, "leaf", 50, 1, 900)

    found = result(old, new)

    assert (found["reason"], result(old, cut)["after"]["whole_run"]) == (
        "since both are whole runs",
        False,
    )
    assert next(iter(causes(found).items())) == ("parse", "slower")


@pytest.mark.sampled
def test_a_target_that_shares_its_cpu_has_all_that_it_can_get(culprit, tmp_path):
    pinned = "taskset", "-c", min(os.sched_getaffinity(0)), culprit, "leaf", 50, 1, 10**9
    with running(*pinned) as busy, running(*pinned), running(*pinned[3:], 25_000) as paced:
        with running(
            *(AGENT, "-d", "2.5s", "-o", tmp_path / "paced.stk", "-p", paced.pid),
            stderr=subprocess.DEVNULL,
        ) as other:
            agent("-d", "2.5s", "-o", tmp_path / "busy.stk", "-p", busy.pid)
            assert other.wait(60) == 0

    found = result(tmp_path / "busy.stk", tmp_path / "paced.stk")

    expect_count(found["before"]["total"]).below(0.7 * 99 * 2.5)
    assert (found["before"]["saturated"], found["after"]["saturated"]) == (True, False)
