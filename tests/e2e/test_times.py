"""The ways to write a TIME."""

import datetime
import re

import pytest
import stk
from harness import folded, stacktap
from stk import SECOND, START_NS, Sample

# Spelled out, so that no zone file is needed. The second changes its clocks at midnight.
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
SAO_PAULO = "<-03>3<-02>,M10.3.0/0,M2.3.0/0"
TENTH = SECOND // 10
HOUR = 3600 * SECOND


def ticks(path, count, step, start):
    writer = stk.Writer(start_ns=start)
    for n in range(count):
        writer.add(Sample((str(n),), start + n * step + step // 2))
    path.write_bytes(writer.finish(start + count * step))
    return path


def hours(path, start):
    return ticks(path, 6, HOUR, int(datetime.datetime.fromisoformat(start).timestamp()) * SECOND)


def first(trace, *words):
    return min(int(stack[-1]) for stack in folded(trace, *words))


def refusal(trace, *words):
    return stacktap("top", trace, *words, status=2).stderr


@pytest.fixture(autouse=True)
def berlin(monkeypatch):
    monkeypatch.setenv("TZ", BERLIN)


@pytest.fixture(scope="module")
def minute(tmp_path_factory):
    """Tenths of a second, from 2023-11-14 23:13:20 in Berlin."""
    return ticks(tmp_path_factory.mktemp("times") / "a.stk", 600, TENTH, START_NS)


@pytest.mark.parametrize(
    "time, tenths",
    [
        ("2023-11-14 23:14", 400),
        ("2023-11-14T22:14Z", 400),
        ("2023-11-14 17:14-05:00", 400),
        ("2023-11-15 03:44 +0530", 400),
        ("2023-11-14 23:13:27,800", 78),
        ("2023/11/14 23:13:27.8 +0100 CET", 78),
        ("2023-11-14 23:13:27.800 CET", 78),
        ("2023-11-14", 0),
        ("20231114T221327.800Z", 78),
        (" 23:13:27.8\r", 78),
        ("11:14 pm", 400),
        ("22:13:27.800 UTC", 78),
        ("01:13:27.800 +03 (+03:00)", 78),
        ("11-14 17:13:27 UTC-05:00", 70),
        ("17:14-05:00", 400),
        ("-5s", 550),
        ("-1m", 0),
        ("+7.8 s", 78),
        ("+0:00:07.8", 78),
        ("1700000007.8", 78),
        ("@1700000007", 70),
        ("1700000007800", 78),
        ("1700000007800000", 78),
        ("@1700000007800000000", 78),
        ("@5", 0),
    ],
)
def test_forms(minute, time, tenths):
    assert first(minute, "--from", time) == tenths


def test_times_before_the_end(minute):
    assert len(folded(minute, "--from=-5s", "--to", "-2s")) == 30
    assert len(folded(minute, "--from", "-1s", "--to", "-0")) == 10
    assert (
        "Before: a.stk until -20s has 400 samples"
        in stacktap("diff", minute, "--at", "-20s").stdout
    )


def test_what_info_prints_can_be_pasted_in_another_zone(minute, monkeypatch):
    text = stacktap("info", minute, "--from", "+1.2s", "--to", "+7.8s").stdout
    start, end, zone = re.search(r"(2023\S+ \S+) to (\S+) (\w+ \S+\))", text).groups()
    assert len(folded(minute, "--from", start, "--to", f"{end} {zone}")) == 66
    monkeypatch.setenv("TZ", SAO_PAULO)
    assert len(folded(minute, "--from", f"{start} {zone}", "--to", f"{end} {zone}")) == 66


@pytest.mark.parametrize(
    "time, cure",
    [
        ("5", "as +5s or -5m"),
        ("1153", "a time of day as 11:53"),
        ("20231114", "a date as 2025-03-01"),
        ("17000000078", "10, 13, 16 or 19 digits"),
        ("5m", "write +5m for so long after the input's start, or -5m"),
        ("2023-02-29 11:53", "no such day"),
        ("2023-14-11", "no such day"),
        ("11/12 11:53", "write one such as"),
        ("23:60", "a clock runs from"),
        ("23:13 IST", "write its zone as UTC or as an offset"),
        ("11:53-12:00", "give a range as --from and --to"),
        (
            "2023-10-29 02:30",
            "comes twice here, since the clocks change then; add its zone, +02:00 or +01:00",
        ),
        ("2024-03-31 02:30", "never comes here"),
        ("", "write one such as"),
    ],
)
def test_no_guess(minute, time, cure):
    assert cure in refusal(minute, "--from", time)


def test_summer_time(tmp_path, monkeypatch):
    autumn = hours(tmp_path / "a", "2023-10-29T00:00+02:00")
    assert first(autumn, "--from", "2023-10-29 02:00 CEST") == 2
    assert first(autumn, "--from", "2023-10-29 02:00 CET") == 3
    assert first(autumn, "--from", "02:00+02:00") == 2
    assert first(autumn, "--from", "2023-10-29 03:00") == 4
    spring = hours(tmp_path / "b", "2024-03-31T00:00+01:00")
    assert first(spring, "--from", "03:00") == first(spring, "--from", "2024-03-31 03:00") == 2
    assert "the clocks jump over that time" in refusal(spring, "--from", "02:30")
    monkeypatch.setenv("TZ", SAO_PAULO)
    assert first(hours(tmp_path / "c", "2017-10-14T21:00-03:00"), "--from", "2017-10-15") == 3
