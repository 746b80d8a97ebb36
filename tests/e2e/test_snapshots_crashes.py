"""--trigger crash: what counts as one, and the stack that its snapshot has."""

import os
import signal
import subprocess
import sys

import pytest
from harness import AGENT, agent, compile_workload, run, running
from recording import ROOTS, has_chain
from rings import wait_for_block
from snapshots import crashes_in, snapshot_options

NO_CORE = ["prlimit", "--core=0"]


@pytest.fixture(scope="module")
def ends(tmp_path_factory):
    return compile_workload("ends.c", tmp_path_factory.mktemp("ends") / "ends")


def crash_options(folder):
    return [*snapshot_options(folder), "--trigger", "crash"]


def crashes_of(folder, script, *arguments):
    command = [*NO_CORE, "sh", "-c", f"{script}; true", *arguments]
    agent(*crash_options(folder), "--", *command, cwd=folder, stdin=subprocess.DEVNULL)
    return crashes_in(folder)


def test_each_way_to_end(tmp_path, ends):
    expected = {
        "fault": ("was killed by SIGSEGV", "write_nowhere"),
        "stray-call": ("was killed by SIGSEGV", "call_nowhere"),
        "raise-again": ("was killed by SIGSEGV", "write_nowhere"),
        "handler-aborts": ("was killed by SIGABRT after SIGSEGV", "write_nowhere"),
        "handler-exits": ("exited with status 11 after SIGSEGV", "write_nowhere"),
    }
    script = f"""for way in {" ".join(expected)} recover abort no-such-way; do $0 $way; done
        for signal in TERM INT HUP PIPE USR1 KILL; do
            timeout --foreground -s $signal 0.1 $0 wait; done"""

    *faults, aborted, killed = crashes_of(tmp_path, script, ends)

    assert [(what, stack[-1]) for _, what, stack in faults] == list(expected.values())
    assert all(stack[0] in ROOTS and stack[-2] == "serve" for _, _, stack in faults)
    assert aborted[1] == "was killed by SIGABRT" and has_chain(aborted[2], "serve", "give_up")
    assert killed[1] == "was killed by SIGKILL, sent by timeout"


PYTHON = """
import ctypes, faulthandler, os
def écrase():
    ctypes.string_at(0)
def serve(depth):
    serve(depth - 1) if depth else écrase()
if not os.fork():
    faulthandler.enable()
    print(flush=True)
    input()
    serve(1)
os.wait()
serve(50)
"""
NODE = """
const fs = require("fs");
function culprit() { process.kill(process.pid, "SIGSEGV"); }
class Shop { checkout() { culprit(); } }
exports.serve = function () { new Shop().checkout(); };
fs.writeSync(1, "\\n");
fs.readSync(0, Buffer.alloc(1));
exports.serve();
"""


def test_runtimes_that_no_sample_has_seen_are_named_after_their_death(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}

    with (
        running(*NO_CORE, sys.executable, "-c", PYTHON, **pipes) as python,
        running(*NO_CORE, "node", "-e", NODE, **pipes) as node,
    ):
        assert python.stdout.readline() and node.stdout.readline()
        options = [*crash_options(tmp_path), "-F", 1, "-p", f"{python.pid},{node.pid}"]
        with running(AGENT, *options) as recorder:
            wait_for_block(tmp_path / "app.ring", recorder)
            recorder.send_signal(signal.SIGSTOP)
            os.waitpid(recorder.pid, os.WUNTRACED)
            for target in (python, node):
                target.communicate(b"\n")
            recorder.send_signal(signal.SIGCONT)
            assert recorder.wait(60) == 0

    crashes = crashes_in(tmp_path)
    assert all(what == "was killed by SIGSEGV" and stack[0] in ROOTS for _, what, stack in crashes)
    child, parent, script = (stack for _, _, stack in crashes)
    for stack, depth in ((child, 2), (parent, 51)):
        assert has_chain(stack, "<module>", "serve", "écrase", "string_at", "ffi_call")
        assert stack.count("serve") == depth
    assert has_chain(script, "exports.serve", "checkout", "culprit") and "[unknown]" not in script


GO = """package main
import "os"
var nowhere *int
//go:noinline
func culprit() { *nowhere = 1 }
func main() {
    if len(os.Args) > 1 { defer func() { recover(); os.Exit(1) }() }
    culprit()
}
"""


def test_go_panics_at_a_fault_unless_it_recovers(tmp_path):
    (tmp_path / "panics.go").write_text(GO)
    run("go", "build", "panics.go", cwd=tmp_path)

    ((_, what, stack),) = crashes_of(tmp_path, "./panics recover; ./panics")

    assert what == "exited with status 2 after SIGSEGV"
    assert stack == ("runtime.goexit", "runtime.main", "main.main", "main.culprit")
