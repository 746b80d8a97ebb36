"""Why threads wait, and who wakes them."""

import json
import signal
import subprocess
import time
from pathlib import Path

import postgres
import pytest
from harness import compile_workload, folded, info, running, stacktap
from recording import has_chain, recording, wait_until
from wait_states import check_states, longest_wait, state_of

SLOWLY = "-F", 99
PYTHON_THREADS = """
import queue, socket, sys, threading, time
held = threading.Lock()
held.acquire()
reader, writer = socket.socketpair()
reader.settimeout(600)
def take_lock(): held.acquire()
def take_item(): queue.Queue().get()
def take_line(): reader.makefile().readline()
def take_permit(): threading.Semaphore(0).acquire()
for run in take_lock, take_item, take_line, take_permit:
    threading.Thread(target=run, name=run.__name__).start()
print(flush=True)
time.sleep(600)
"""


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("states")
    trace, quiet = folder / "a.stk", {"stdout": subprocess.PIPE}
    with (
        running(compile_workload("states.c", folder / "states"), folder, **quiet) as native,
        running("/usr/bin/python3", "-c", PYTHON_THREADS, **quiet) as python,
    ):
        native.stdout.readline(), python.stdout.readline()
        with recording(trace, *SLOWLY, "--off-cpu", "-p", f"{native.pid},{python.pid}"):
            time.sleep(0.8)  # several naps, and long waits for the others
            native.send_signal(signal.SIGUSR1)
            subprocess.run(["tee", folder / "fifo"], input=b"x", check=True, **quiet)
            tasks = Path(f"/proc/{native.pid}/task")
            wait_until(lambda: len(list(tasks.iterdir())) == 9, "the woken threads")
    return trace


def test_states_and_wakers(trace):
    check_states(trace)


def test_pythons_locks_are_told_from_its_conditions(trace):
    threads = "take_lock", "take_permit", "take_line", "take_item"

    assert [state_of(trace, thread) for thread in threads] == ["lock", "lock", "io", "sleep"]


def test_the_states_add_up_to_all_waits_and_samples_of_the_clock_have_none(trace):
    def total(*options):
        return sum(folded(trace, "--metric", "wait", *options).values())

    states = {label["value"] for label in info(trace)["labels"] if label["key"] == "state"}

    assert {"io", "lock", "sleep"} <= states <= {"io", "lock", "sleep", "runnable"}
    assert sum(total("--where", f"state={state}") for state in states) == total()
    assert not any(folded(trace, "--metric", "cpu", "--where", "state=lock").values())


def test_a_state_that_no_wait_has_lists_those_there_are(trace):
    error = stacktap("top", trace, "--where", "state=throttled", status=1).stderr

    assert "--where leaves no sample" in error and "state=lock" in error


def test_top_ranks_waits_by_the_function_that_waited(trace):
    def first(*options):
        return stacktap("top", trace, "-n", 1, *options).stdout.split()[-1]

    assert first() == "wait_in_way"
    assert first("--thread", "take_item") == "take_item"
    assert first("--thread", "mutex", "--wakers") == "release_mutex"


def test_a_waker_that_is_no_target_gives_its_name_only(trace):
    assert longest_wait(trace, "fifo", "--wakers")[-1] == "[woken by tee]"
    (outsider,) = [line for line in stacktap("dump", trace).stdout.splitlines() if '"tee"' in line]
    assert "pid=0 tid=0" in outsider


def test_wakers_change_no_total_and_are_left_out_unless_asked_for(trace):
    plain = folded(trace)

    assert sum(folded(trace, "--wakers").values()) == sum(plain.values())
    assert not any(name.startswith("[woken") for stack in plain for name in stack)
    assert "wakeups" not in [metric["name"] for metric in info(trace)["metrics"]]


def test_a_row_lock_in_postgresql(tmp_path):
    trace = tmp_path / "a.stk"
    with (
        postgres.server() as (server, folder),
        postgres.connection(folder) as holder,
        postgres.connection(folder) as waiter,
    ):
        holder.send("create table stock as select 1 as amount")
        holder.ask("begin; update stock set amount = 2 returning amount")
        with recording(trace, *SLOWLY, "--off-cpu", "-p", server.pid):
            for _ in range(15):
                waiter.ask("select 1")
                time.sleep(0.04)
            waiter.send("update stock set amount = 3 returning amount")
            time.sleep(0.5)
            holder.send("commit")
            waiter.answer()

    stalls = json.loads(stacktap("stalls", "--json", trace).stdout)
    (stall,) = [stall for stall in stalls if "XactLockTableWait" in stall["stack"]]
    assert (stall["pid"], stall["state"], stall["waker"]["tid"]) == (waiter.pid, "lock", holder.pid)
    assert has_chain(stall["waker"]["stack"], "main", "CommitTransactionCommand", "ProcLockWakeup")
