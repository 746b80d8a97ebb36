"""--from, --to, --last, --pid, --thread and --where."""

import os

import pytest
import stk
from harness import folded, info, stacktap
from stk import SECOND, START_NS, Sample, Thread

HOUR = 3600 * SECOND
# Berlin's rules, spelled out so that no zone file is needed.
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.fixture(autouse=True)
def utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


def ticks(path, count, step=SECOND, start=START_NS):
    """A trace whose sample number n is in a function "n", half a step after n steps."""
    writer = stk.Writer(start_ns=start)
    for n in range(count):
        writer.add(Sample((str(n),), start + n * step + step // 2))
    path.write_bytes(writer.finish(start + count * step))
    return path


def kept(*arguments):
    return sorted(int(stack[-1]) for stack in folded(*arguments))


def refusal(*arguments, status):
    (line,) = stacktap("top", *arguments, status=status).stderr.splitlines()
    return line


@pytest.mark.parametrize(
    "words, first, end",
    [
        ("--last 10s", 50, 60),
        ("--last 2h", 0, 60),
        ("--from +10s", 10, 60),
        ("--from +0s --to +1500ms", 0, 1),
        ("--from +500ms --to +2.5s", 0, 2),
        ("--from 2023-11-14T22:13:30Z --to 2023-11-14T23:13:35+01:00", 10, 15),
        ("--from 2023-11-14t22:13:30.75z --to +20s", 11, 20),
        ("--to 2023-11-14T22:13:25", 0, 5),
        ("--from 0001-01-01T00:00:00Z --to 9999-01-01T00:00:00Z", 0, 60),
        ("--from 22:14", 40, 60),
        ("--from 22:13:50 --to 22:14:05", 30, 45),
        ("--from 22:00 --to 22:30", 0, 60),
    ],
)
def test_time_forms(tmp_path, words, first, end):
    assert kept(ticks(tmp_path / "a", 60), *words.split()) == list(range(first, end))


def test_relative_times_span_all_inputs_and_work_on_pipes(tmp_path, monkeypatch):
    early = ticks(tmp_path / "early", 20, start=START_NS - HOUR)
    late = ticks(tmp_path / "late", 10)
    assert kept(late, early, "--last", "2s") == [8, 9]
    assert kept(late, early, "--to", "+2s") == [0, 1]
    (tmp_path / "spool").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "spool"))
    for name in "-", "/dev/stdin":
        words = "convert", name, "--last", "1s", "-f", "folded", "-o", "-"
        assert stacktap(*words, input=late.read_bytes(), encoding=None).stdout == b"app;9 1\n"
    assert not os.listdir(tmp_path / "spool")


def test_time_of_day_is_its_latest_occurrence(tmp_path):
    days = ticks(tmp_path / "a", 72, HOUR)  # it ends at 22:13:20
    assert kept(days, "--from", "20:00") == [70, 71]
    assert kept(days, "--from", "23:00", "--to", "01:00") == [49, 50]
    assert kept(days, "--from", "21:00", "--to", "23:00") == [71]


def test_time_of_day_is_local_and_knows_summer_time(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", BERLIN)
    assert kept(ticks(tmp_path / "a", 60), "--from", "23:14:18") == [58, 59]
    # From 01:00 on 29 October 2023, when the hour after 02:00 came twice.
    autumn = ticks(tmp_path / "b", 4, HOUR, start=1_698_534_000 * SECOND)
    assert kept(autumn, "--from", "02:00") == [2, 3]
    assert (
        "2023-10-29 01:00:00.000 CEST (+02:00) to 04:00:00.000 CET (+01:00)"
        in stacktap("info", autumn).stdout
    )


def test_info_gives_times_that_select_the_same(tmp_path):
    trace = ticks(tmp_path / "a", 60)
    part = info(trace, "--last", "5s")
    assert part["start"] == "2023-11-14T22:14:15.000000+00:00"
    assert (part["samples"], part["whole"]) == (5, 5)
    assert info(trace, "--from", part["start"], "--to", part["end"]) == part


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("--from yesterday", 2, "--from: 'yesterday' is not a time"),
        ("--to 25:00", 2, "--to: '25:00' is not a time"),
        ("--from 10s", 2, "not a time"),
        ("--from +soon", 2, "not a duration"),
        ("--last 0", 2, "not a duration"),
        ("--last 1s --from +1s", 2, "without --from"),
        ("--from +2s --to +1s", 2, "earlier than --to"),
        ("--from 22:14 --to 22:13:30", 2, "earlier than --to"),
        ("--from +2m", 1, "runs from 2023-11-14 22:13:20.000 to 22:14:20.000 UTC (+00:00)"),
        ("--from 23:00", 1, "no sample is in the selected time"),
        ("--to 2020-01-01T00:00:00Z", 1, "no sample is in the selected time"),
    ],
)
def test_bad_times(tmp_path, words, status, cause):
    assert cause in refusal(ticks(tmp_path / "a", 60), *words.split(), status=status)


@pytest.fixture
def services(tmp_path):
    """Two traces. Each thread has one sample, in a function named after its ID."""
    threads = {
        "eu": [Thread(1, 1, "web", "web"), Thread(1, 2, "web", "worker-a")],
        "us": [Thread(3, 3, "db", "worker-b"), Thread(4, 4, "db", "pöol[1]")],
    }
    for zone, members in threads.items():
        samples = [Sample((str(thread.tid),), thread=thread) for thread in members]
        (tmp_path / zone).write_bytes(stk.trace(samples, labels={"zone": zone, "q": "a=b"}))
    return tmp_path / "eu", tmp_path / "us"


@pytest.mark.parametrize(
    "words, tids",
    [
        (["--pid", "1"], [1, 2]),
        (["--pid", "1,4"], [1, 2, 4]),
        (["--pid", "3 4\n"], [3, 4]),
        (["--pid", "3", "--pid", "4"], [3, 4]),
        (["--thread", "worker-*"], [2, 3]),
        (["--thread", "pöol[1]", "--thread", "2"], [2, 4]),
        (["--thread", "worker-[ab]", "--pid", "3"], [3]),
        (["--where", "zone=us"], [3, 4]),
        (["--where", "zone=us", "--where", "zone=eu"], [1, 2, 3, 4]),
        (["--where", "zone=eu", "--where", "q=a=b"], [1, 2]),
    ],
)
def test_filters(services, words, tids):
    assert kept(*services, *words) == tids
    assert info(*services, *words)["whole"] == len(tids)


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("--pid web", 2, "not a list of PIDs"),
        ("--pid=", 2, "not a list of PIDs"),
        ("--where zone", 2, "KEY=VALUE"),
        ("--pid 9", 1, "--pid leaves no sample; the processes are: 1 (web), 3 (db), 4 (db)"),
        ("--pid 1 --thread x", 1, "--thread leaves no sample; the threads are: web, worker-a"),
        ("--where zone=asia", 1, "zone=eu"),
        ("--where zone=us --where q=c", 1, "--where leaves no sample"),
        ("--where zone=us --pid 1", 1, "no sample of the selected processes"),
    ],
)
def test_bad_filters(services, words, status, cause):
    assert cause in refusal(*services, *words.split(), status=status)
