"""The report's clock, heat map, stalls, switches and states, on the service of incident.py."""

import subprocess

import pytest

import incident
from harness import TOOLS, stacktap
from incident import METRICS, MS, SECOND, owner, wait, work
from profiles import Sample
from reports import colours, costs, graph, write, write_example

pytestmark = pytest.mark.surroundings

LOCKED = "22:13:24.102 – 22:13:24.500 UTC (398 ms)"
BUSY = "22:13:27.200 – 22:13:27.500 UTC (300 ms)"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return incident.export(tmp_path_factory.mktemp("incident") / "report.html")


def test_a_stall_selects_its_thread_and_exactly_its_time(browser, report):
    page = browser.do("open", report, "#metric=cpu")
    assert page["stalls"] == [
        ["22:13:24.102", "398 ms", "loop (tid 7)", "lock", "serve", "flush in flusher"],
        ["22:13:27.200", "300 ms", "loop (tid 7)", "running", "rehash"],
    ]

    page = browser.do("click", "button.stall")

    assert (page["range"], page["currentStall"]) == (LOCKED, ["22:13:24.102"])
    assert page["pressed"][0] == "wall" and "thread=t0" in page["fragment"]
    assert costs(page)["schedule"] == ("398 ms", "398 ms") and "rehash" not in costs(page)
    assert browser.do("open", report, page["fragment"])["table"] == page["table"]
    page = browser.do("press", "s", "ArrowDown")
    assert page["range"] == BUSY
    assert costs(page) == {"rehash": ("300 ms", "300 ms"), "main": ("0 ns", "300 ms")}
    assert browser.do("back")["range"] == LOCKED


def test_the_switches(browser, report):
    page = browser.do("open", report, "#thread=t0")
    assert page["switches"] == {"heat": True, "idle": False, "wakers": False}
    assert "poll" in costs(page) and "flush" not in costs(page)
    assert browser.do("fill", "#search", "flush")["matched"] == "no match"

    page = browser.do("click", "#idle")
    assert page["total"].startswith("884 ms") and "poll" not in costs(page)
    page = browser.do("press", "w")
    assert page["total"].startswith("884 ms") and page["matched"] == "45.0%"
    assert costs(page)["flush"] == ("0 ns", "398 ms")
    assert graph(browser)[5:7] == ["[woken by flusher] 45", "helper 45"]
    assert page["fragment"] == "#thread=t0&idle=hidden&wakers=on&search=flush"
    assert browser.do("back")["switches"] == {"heat": True, "idle": True, "wakers": False}
    assert browser.do("click", "[value=cpu]")["switches"] == {"heat": True}
    page = browser.do("click", "#heat")
    assert page["heat-caption"] is None and "heat=off" in page["fragment"]


def test_wakers_that_are_joined_already_start_on(browser, tmp_path):
    joined = wait(["main"], "lock", 0, SECOND, stall=(0, SECOND))
    joined.stack.extend(incident.woken_by("<b>x]", "unlock"))

    page = browser.do("open", write(tmp_path, [joined], metrics=METRICS))

    assert page["switches"]["wakers"] and costs(page)["unlock"][0] == "1.00 s"
    assert page["stalls"][0][3:] == ["lock", "main", "unlock in <b>x]"]
    assert costs(browser.do("press", "w")).keys() == {"main", "schedule"}


def test_a_pruned_wait_is_the_same_without_its_waker(browser, tmp_path):
    waits = [
        wait(["main", f"{n:04}" * 1000], "lock", 0, MS, waker=incident.woken_by("w", f"{n}" * 999))
        for n in range(2500)
    ]

    page = browser.do("open", write(tmp_path, waits, metrics=METRICS), "#search=^schedule$")

    assert "[pruned]" in page["notices"][0] and costs(page)["schedule"][0] == "2.50 s"
    page = browser.do("open", tmp_path / "report.html", "#wakers=on&search=woken+by")
    assert (page["total"], page["matched"]) == ("2.50 s", "100%")


def test_a_box_has_a_states_colour_only_if_it_is_all_in_that_state(browser, report):
    page = browser.do("open", report, "#focus=store")

    assert page["legend"][-3:] == ["throttled", "io", "waiting in several states"]
    mixed = colours(browser, (0.9, 56), (0.2, 69), (0.3, 69))
    assert mixed == ["waiting", "throttled", "io"]
    assert browser.do("hover", 3, 0.5)["tooltip"][-2:] == [
        "throttled 1.00 s 25.0%",
        "io 3.00 s 75.0%",
    ]
    assert colours(browser, (0.1025, 30), (0.3525, 30), canvas="timeline") == ["io", "throttled"]
    browser.do("open", report, "#focus=flush&wakers=on")
    assert colours(browser, (0.9, 56), (0.9, 128), (0.9, 141)) == ["lock", "native", "native"]


def test_times_are_on_a_clock_that_names_its_zone(browser, report):
    browser.do("open", report, "#range=420-450")

    assert browser.do("axis")["result"][:2] == ["22:13:20 UTC", "22:13:22"]
    page = browser.do("click", "#clock")
    assert page["range"] == "03:43:24.200 – 03:43:24.500 UTC+05:30 (300 ms)"
    assert (page["stalls"][0][0], page["clock"]) == ("03:43:24.102", "UTC+05:30")
    assert browser.do("click", "#clock")["range"] == "4.2 s – 4.5 s (300 ms)"
    assert browser.do("back")["clock"] == "UTC+05:30"


def test_the_heat_map_follows_the_controls_and_chooses_a_range(browser, report):
    page = browser.do("open", report, "#thread=t0")
    spots = (0.45, 30), (0.75, 30), (0.75, 60), (0.15, 30)

    assert page["heat-caption"].startswith("“wall”, without idle waits. A column is 1.00 s")
    assert colours(browser, *spots, canvas="heat-map") == ["heat-high", "heat-high", "", ""]
    assert browser.do("dragInHeatMap", (0.75, 30))["range"] == BUSY
    page = browser.do("dragInHeatMap", (0.75, 41), (0.85, 9))
    assert page["range"] == "22:13:27.400 – 22:13:28.100 UTC (700 ms)"
    assert (costs(page)["rehash"][0], costs(page)["poll"][1]) == ("100 ms", "588 ms")
    page = browser.do("press", "ArrowLeft", "ArrowUp", "Shift+ArrowDown")
    assert page["range"] == "22:13:26.380 – 22:13:26.420 UTC (40.0 ms)"
    assert browser.do("press", "Enter")["range"] == BUSY
    browser.do("fill", "#search", "rehash")
    assert colours(browser, *spots[:2], canvas="heat-map") == ["", "heat-high"]


def test_a_day_says_how_fine_it_is_and_keeps_its_spike(browser, tmp_path):
    samples = [work("serve", minute * 60 * SECOND) for minute in range(24 * 60)]
    samples += [work("rehash", 50_000 * SECOND + (100 + ms) * MS) for ms in range(300)]
    samples += [work("serve", 50_000 * SECOND + 450 * MS)]
    day = write(tmp_path, samples, metrics=METRICS, duration_ns=86_400 * SECOND)

    page = browser.do("open", day, "#metric=samples")

    assert "A column is 5.00 min" in page["heat-caption"]
    assert "the busiest 200 ms of its 6.00 s" in page["heat-caption"]
    assert "only to 500 ms" in browser.do("dragInHeatMap", (0.2, 50), (0.3, 50))["time-note"]
    page = browser.do("press", "Enter")
    assert page["range"] == "11-15 12:06:40.000 – 11-15 12:06:40.400 UTC (400 ms)"
    assert (page["time-note"], costs(page).keys()) == ("", {"main", "rehash"})
    assert "A column is 1.00 s" in browser.do("press", "z")["heat-caption"]
    assert "whatever the controls say" in browser.do("fill", "#focus", "serve")["heat-caption"]


def test_a_spike_is_exact_among_rows_that_were_merged(browser, tmp_path):
    with open(tmp_path / "long.stk", "wb") as trace:
        command = [TOOLS / "write_long_trace", "1100000", "2000", "100"]
        subprocess.run(command, stdout=trace, check=True)
    stacktap("convert", tmp_path / "long.stk", "-o", tmp_path / "long.html")
    browser.do("open", tmp_path / "long.html")

    assert "knows times only to" in browser.do("dragInHeatMap", (0.8, 50))["time-note"]
    page = browser.do("press", "Enter")

    steady, spike = (int(costs(page)[f"function_{n}"][0].replace(",", "")) for n in (76, 79))
    assert page["time-note"] == "" and 1100 <= spike <= 1200 and abs(steady - 1200) <= 100


def test_the_waits_of_tasks_count_where_they_were_added_up(browser, tmp_path):
    metrics = {"task_wait": "nanoseconds"}
    parked = [
        Sample(["main", "get"], 2400 * MS, owner(0, "", "lock"), time=(n * 800 * MS, 0))
        for n in range(1, 6)
    ]

    page = browser.do("open", write(tmp_path, parked, metrics=metrics), "#range=100-110")

    assert page["total"].startswith("300 ms") and page["legend"] == ["native", "lock"]
    assert "added up over 800 ms" in page["time-note"]


def test_controls_appear_only_with_data_and_fit_a_narrow_window(browser, report, tmp_path):
    page = browser.do("open", write_example(tmp_path))
    assert (page["switches"], page["stall-count"], page["clock"]) == ({}, None, None)

    browser.do("open", report)
    browser.do("click", "button.stall")
    narrow = browser.do("resize", 360, 700)
    browser.do("resize", 1280, 800)

    assert narrow["fits"] and narrow["stall-count"] == "2" and len(narrow["switches"]) == 3
