"""CPython's collector and its waits for the GIL keep a frame when the interpreter is folded."""

import pytest
import stk
from chance import expect_share, expect_time
from harness import WORKLOADS, agent, folded, run, share
from pythons import PYTHONS, copy_of, pythons_where, spelled
from recording import chain_share
from stk import Frame, Module
from test_python import having, stacks_of

GC, GIL = "[gc]", "[waiting for the GIL]"
NATIVE, SCRIPT = Module("/opt/python3"), Module("/opt/python3", stk.MODULE_INTERPRETED)
LIBC = Module("/opt/libc.so.6")
PERIOD_NS = 1e9 / 999


@pytest.fixture(scope="module", params=PYTHONS)
def python(request):
    return request.param


@pytest.fixture(scope="module")
def recorded(python, tmp_path_factory):
    """The trace of a stripped program, and the collector's share as the program measured it."""
    folder = tmp_path_factory.mktemp("chores")
    trace, program = folder / "a.stk", copy_of(python, folder)
    run("strip", program)
    command = program, "-Xgil=1", WORKLOADS / "python_chores.py"
    return trace, float(agent("-F", 999, "--off-cpu", "-o", trace, "--", *command).stdout)


# With the interpreter's frames the converter adds no mark, so these need no name from a debug file.
BOTH_WAYS = pytest.mark.parametrize("options", [(), ("--interpreter-frames",)])


@pytest.mark.sampled
@BOTH_WAYS
def test_the_collector_has_the_share_that_it_measures(recorded, options):
    trace, measured = recorded
    stacks = having(stacks_of(trace, "--metric", "cpu", *options), "churn")

    assert measured > 0.2
    expect_share(chain_share(stacks, "churn", GC), PERIOD_NS).about(measured, within=0.06)
    assert all(stack.count(GC) <= 1 for stack in stacks)


@pytest.mark.sampled
@BOTH_WAYS
def test_only_the_thread_that_collects_is_marked(python, recorded, options):
    (finalizer,) = spelled(python, "Cycle.__del__")
    stacks = stacks_of(recorded[0], "--metric", "cpu", *options)

    marked = chain_share(having(stacks, finalizer), "finalize", GC, finalizer)
    expect_share(marked, PERIOD_NS).above(0.95)
    assert chain_share(having(stacks, "bystander"), GC) == 0


@pytest.mark.sampled
@BOTH_WAYS
def test_a_wait_for_the_gil_is_told_from_other_waits(recorded, options):
    stacks = stacks_of(recorded[0], "--metric", "wait", *options)
    on_a_lock = having(stacks, "on_a_lock")

    expect_time(chain_share(having(stacks, "handler"), "handler", GIL)).above(0.5)
    expect_time(chain_share(on_a_lock, GIL)).below(0.1)
    assert not any("nanosleep" in name for stack in having(stacks, GIL) for name in stack)


@pytest.mark.sampled
def test_the_wait_follows_the_function_that_waits(recorded):
    stacks = having(having(stacks_of(recorded[0], "--metric", "wait"), "handler"), GIL)

    expect_time(share(stacks, lambda stack: stack[stack.index("handler") + 1] == GIL)).above(0.95)


# Debian's own Python has a GIL.
if FREE_THREADED := pythons_where(lambda facts: facts.is_free_threaded):

    @pytest.mark.sampled
    @pytest.mark.parametrize("python", FREE_THREADED)
    def test_without_the_gil_the_threads_that_a_collection_stops_are_marked(python, tmp_path):
        trace, command = tmp_path / "a.stk", [python, WORKLOADS / "python_stopped.py"]
        agent("-F", 999, "--off-cpu", "-o", trace, "--", *command)
        waits, work = (stacks_of(trace, "--metric", metric) for metric in ("wait", "cpu"))

        expect_time(chain_share(having(waits, "spin"), "spin", GC)).above(0.5)
        assert chain_share(having(waits, "on_a_lock"), GC) == 0
        assert chain_share(waits, GIL) == 0
        expect_share(chain_share(having(work, "collect"), "collect", GC), PERIOD_NS).above(0.9)


def python_stack(*names):
    """Below a Python function. Names in brackets and __del__ are interpreted, too."""

    def frame(name):
        if name.startswith(("[", "__del__", "work")):
            return Frame(name, SCRIPT, stk.INTERPRETED)
        return Frame(name, LIBC if name.startswith("pthread") else NATIVE)

    return tuple(map(frame, ("_start", "_PyEval_EvalFrameDefault", "work", *names)))


def test_a_trace_without_marks_gains_them_from_names(tmp_path):
    stacks = {
        python_stack("_PyObject_GC_New", "gc_collect_main.lto_priv.0", "visit_decref"): 1,
        python_stack(GC, "gc_collect_with_callback", "gc_collect_main"): 2,
        python_stack("_PyGC_Collect", "slot_tp_finalize", "__del__"): 4,
        python_stack("take_gil", "pthread_cond_timedwait"): 8,
        python_stack("take_gil", GIL, "pthread_cond_timedwait"): 16,
        python_stack("take_gil", "pthread_mutex_lock"): 32,
        python_stack("take_gilded_lock", "pthread_cond_wait"): 64,
    }
    (tmp_path / "a.stk").write_bytes(stk.trace(stacks))

    assert {stack[3:]: count for stack, count in folded(tmp_path / "a.stk").items()} == {
        (GC,): 1 + 2,
        (GC, "__del__"): 4,
        (GIL, "pthread_cond_timedwait"): 8 + 16,
        ("pthread_mutex_lock",): 32,
        ("pthread_cond_wait",): 64,
    }
