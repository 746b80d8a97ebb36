"""Resident sizes: in the agent, in info, on the report's timeline and in Firefox."""

import json
import subprocess
from pathlib import Path

import pytest

import stk
from harness import info, running, stacktap
from heaps import at, saved
from recording import recording, wait_until

MIB = 1 << 20
GROWS = """
import sys
for line in sys.stdin:
    kept = b"x" * int(line)
    print(flush=True)
"""


def sizes(*arguments):
    return {
        row["process"]: tuple(row[f"{key}_bytes"] // MIB for key in ("first", "peak", "last"))
        for row in info(*arguments)["resident"]
    }


@pytest.fixture(name="trace")
def trace_fixture(tmp_path):
    """`app` peaks in its third second, `helper` ends in its second, and `idle` never runs."""
    writer = stk.Writer()
    writer.add_resident(300, 5 << 10, "idle")
    for second, (app, helper) in enumerate([(10, 20), (None, 0), (70, None), (40, None)], 1):
        writer.add(stk.Sample(("main",), at(second - 0.5)))
        for pid, name, mib in (100, "app", app), (200, "helper", helper):
            if mib is not None:
                writer.add_resident(pid, mib << 10, name)
        writer.flush(at(second))
    writer.add(stk.Sample(("help",), at(0.5), thread=stk.Thread(200, 200, "helper", "helper")))
    return saved(tmp_path, writer.finish(at(5)))


def test_info_follows_the_selection(trace):
    assert sizes(trace) == {"app": (10, 70, 40), "helper": (20, 20, 20), "idle": (5, 5, 5)}
    assert sizes(trace, trace, "--pid", "200") == {"helper": (20, 20, 20)}
    assert sizes(trace, "--from", "+2.2s", "--to", "+3.7s") == {
        "app": (10, 70, 70),
        "idle": (5, 5, 5),
    }
    assert "app (pid 100): 10.0 MiB at first, 70.0 MiB at most" in stacktap("info", trace).stdout
    assert [metric["name"] for metric in info(trace)["metrics"]] == ["samples", "cpu"]


def test_a_size_ends_with_its_run(trace, tmp_path):
    later = saved(tmp_path, stk.trace([("main",)], start_ns=at(100)), "later.stk")

    assert sizes(trace, later, "--from", "+50s") == {}


def test_of_very_many_readings_the_peak_stays(tmp_path):
    writer = stk.Writer()
    for second in range(1, 136):
        for pid in range(2000):
            writer.add_resident(
                pid, 99 << 10 if (pid, second) == (7, 50) else 1024 + second, f"p{pid}"
            )
        writer.add(stk.Sample(("main",)))
        writer.flush(at(second))

    found = sizes(saved(tmp_path, writer.finish()))

    assert len(found) == 2000 and next(iter(found.items())) == ("p7", (1, 99, 1))


def test_the_report_draws_the_chosen_process(trace, tmp_path, browser):
    stacktap("convert", trace, "-o", tmp_path / "out.html")

    def caption(fragment):
        browser.do("open", tmp_path / "out.html", fragment)
        return browser.do("inSight", "#resident")["result"]

    assert caption("") == ["Resident, all processes: 15.0 MiB to 75.0 MiB"]
    assert browser.do("colours", "timeline", [(0.64, 6), (0.3, 6)])["result"] == [["less"], []]
    assert caption("#thread=p200") == ["Resident: 20.0 MiB"]


def test_firefox_has_a_memory_track_for_each_process(trace, tmp_path):
    stacktap("convert", trace, "-o", tmp_path / "out.json")

    document = json.loads((tmp_path / "out.json").read_text())
    found = {
        document["threads"][counter["mainThreadIndex"]]["name"]: counter["samples"]
        for counter in document["counters"]
    }

    assert list(found) == ["app", "helper"]
    assert found["app"]["time"] == [1000, 1000, 3000, 4000, 5000]
    assert [count // MIB for count in found["app"]["count"]] == [0, 10, 60, -30, 0]


def test_the_agent_follows_a_process_and_writes_only_changes(tmp_path):
    trace = tmp_path / "out.stk"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "ascii"}

    def written():
        lines = stacktap("dump", trace).stdout.splitlines()
        return [line for line in lines if line.startswith("  resident ")]

    with running("python3", "-c", GROWS, **pipes) as target:
        with running("sleep", "60") as idle, recording(trace, "-p", f"{target.pid},{idle.pid}"):
            print(100 * MIB, file=target.stdin, flush=True)
            target.stdout.readline()
            wait_until(lambda: sizes(trace).get("python3", [0])[-1] >= 100, "the growth")
            status = Path(f"/proc/{target.pid}/status").read_text()
            target.kill()
            wait_until(lambda: f"pid={target.pid} kib=0 " in "".join(written()), "the end")

    true_kib = int(status.split("VmRSS:")[1].split()[0])
    assert sizes(trace)["python3"][1] == pytest.approx(true_kib >> 10, abs=2)
    rows = [row for row in written() if f"pid={idle.pid} " in row]
    assert rows and all(one != other for one, other in zip(rows, rows[1:]))
