"""`stalls` on real programs. test_stalls.py has the rules, on traces that are made by hand."""

import json
import signal
import subprocess
import time
from datetime import datetime

import pytest
from chance import expect_time
from harness import compile_workload, run, running, stacktap
from recording import free_port, has_chain, recording, wait_until

pytestmark = pytest.mark.sampled
DEFAULT_RATE = "-F", 99
ON_THE_CPU = "running", "runnable"  # on a busy machine it mostly waits for its turn


def stalls_in(trace):
    return json.loads(stacktap("stalls", "--json", trace).stdout)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The planted stalls' times by kind, and one run's traces with waits and without."""
    folder = tmp_path_factory.mktemp("stalls")
    program = compile_workload("stalling.c", folder / "stalling")
    traces = folder / "waits.stk", folder / "cpu.stk"
    stopped = "sh", "-c", 'read -r _; exec "$0"', program
    with running(*stopped, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as target:
        with (
            recording(traces[0], *DEFAULT_RATE, "-p", target.pid, "--off-cpu") as first,
            recording(traces[1], *DEFAULT_RATE, "-p", target.pid) as second,
        ):
            lines = target.communicate("\n")[0].splitlines()
            first.wait(60), second.wait(60)
    return {kind: tuple(map(float, times)) for kind, *times in map(str.split, lines)}, *traces


def check_times(stall, planted):
    start = datetime.fromisoformat(stall["start"]).timestamp()

    expect_time(1 + start - planted[0]).about(1, within=0.02)
    expect_time(stall["duration_ns"] / 1e9).about(planted[1] - planted[0], within=0.02)


def test_exactly_the_planted_stalls(recorded):
    planted, trace, _ = recorded
    cpu, lock, chatter = sorted(stalls_in(trace), key=lambda stall: stall["start"])

    assert cpu["state"] in ON_THE_CPU and (lock["state"], chatter["state"]) == ("lock", "sleep")
    assert has_chain(cpu["stack"], "_start", "main", "rehash")
    assert has_chain(lock["stack"], "_start", "main", "contend", "serve")
    assert has_chain(chatter["stack"], "_start", "main", "ask_backend")
    assert lock["waker"]["thread"] == "holder"
    assert has_chain(lock["waker"]["stack"], "start_thread", "holder", "flush_under_lock")
    for kind, stall in ("cpu", cpu), ("lock", lock), ("chatter", chatter):
        check_times(stall, planted[kind])


def test_without_waits_the_one_on_the_cpu(recorded):
    planted, _, trace = recorded
    (stall,) = stalls_in(trace)

    assert stall["state"] in ON_THE_CPU and stall["thread"] == "stalling"
    assert "rehash" in stall["stack"]
    check_times(stall, planted["cpu"])
    assert "--off-cpu" in stacktap("stalls", trace).stderr


def test_the_text_names_the_function_and_the_waker(recorded):
    text = stacktap("stalls", recorded[1]).stdout

    assert "\n    in serve < contend < main" in text
    assert ") in flush_under_lock < holder" in text


def test_a_redis_that_has_no_time_to_sleep(tmp_path):
    port, trace = free_port(), tmp_path / "a.stk"
    options = "--bind", "127.0.0.1", "--port", port, "--enable-debug-command", "local"
    options += "--hz", 100  # so that it shows its idle wait before the load begins
    client, quiet = ("redis-cli", "-p", port), {"stdout": subprocess.DEVNULL}
    with running("redis-server", *options, cwd=tmp_path, **quiet) as server:
        wait_until(lambda: "PONG" in run(*client, "ping", status=None).stdout, "redis")
        with recording(trace, *DEFAULT_RATE, "--off-cpu", "-p", server.pid):
            time.sleep(0.3)
            with running("redis-benchmark", "-p", port, "-l", "-P", 16, "-t", "set", **quiet):
                time.sleep(1.5)
                run(*client, "debug", "sleep", 0.3)
                time.sleep(0.5)
                server.send_signal(signal.SIGSTOP)
                time.sleep(0.2)
                server.send_signal(signal.SIGCONT)
                time.sleep(0.5)

    slept, stopped = (stall for stall in stalls_in(trace) if stall["state"] != "runnable")
    assert "debugCommand" in slept["stack"] and "do_signal_stop" in stopped["stack"]
    expect_time(slept["duration_ns"]).about(0.3e9, within=0.05e9)
