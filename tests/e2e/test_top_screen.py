"""The screen and the keys of `stacktap top TARGET`, with a stand-in agent whose trace is known."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import stk
from harness import STACKTAP, run, running, stacktap
from recording import wait_until
from screens import on_screen

UP, DOWN, LEFT, END = "\x1b[A", "\x1b[B", "\x1b[D", "\x1b[4~"
STACKS = {
    ("main", "parse", "copy"): 50,
    ("main", "send", "copy"): 20,
    ("main", "retry", "send", "copy"): 10,
    ("main", "parse"): 15,
    ("main", "walk", "walk", "walk"): 5,
}
# It ends as the agent does, and by itself with the status in a file.
STAND_IN = """#!/bin/sh
echo $$ > pid
trap 'kill $! 2>/dev/null; exit 0' INT TERM HUP
cat feed 2>/dev/null &
wait
cat words >&2
exit $(cat status)
"""


class Feed:
    """Hands blocks of a second each to the stand-in."""

    def __init__(self, pipe, **options):
        self.pipe, self.sent = pipe, 0
        self.writer = stk.Writer(run_id=1, **options)
        pipe.write(stk.file_header())
        self.add({})

    def add(self, stacks, *others, seconds=1):
        start_ns = self.writer.now_ns
        end_ns = start_ns + seconds * stk.SECOND
        samples = [stk.Sample(stack, weight=count) for stack, count in stacks.items()]
        for item in *samples, *others:
            if isinstance(item, stk.Loss):
                self.writer.add_loss(item._replace(from_ns=start_ns + 1, to_ns=end_ns))
            else:
                self.writer.add(item._replace(time_ns=end_ns - 1))
        (self.writer.end_segment if self.sent % 4 == 3 else self.writer.flush)(end_ns)
        self.send()

    def finish(self):
        self.writer.finish()
        self.send()
        self.pipe.close()

    def send(self):
        block = self.writer.blocks[self.sent]
        block.run_id = 1
        self.pipe.write(block.encode())
        self.sent += 1


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    (folder / "stacktap-agent").write_text(STAND_IN)
    (folder / "stacktap-agent").chmod(0o755)
    return shutil.copy(STACKTAP, folder)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("feed")
    Path("words").touch()
    Path("status").write_text("0")


@contextlib.contextmanager
def watching(program, *options, stacks=STACKS, trace={}, **size):
    with on_screen(program, "top", "-p", 100, *options, **size) as (process, terminal):
        with open("feed", "wb", buffering=0) as pipe:
            feed = Feed(pipe, **trace)
            terminal.wait_for("waiting for the first samples")
            feed.add(stacks)
            terminal.wait_for(" in the last ")
            yield process, terminal, feed


def rows(terminal):
    """SELF, TOTAL and the name."""
    pattern = r"^ +([\d,]+) +\S+% +([\d,]+) +\S+% +\S+ +(.+)$"
    return [(int(a), int(b), name) for a, b, name in re.findall(pattern, terminal.text, re.M)]


def expect_rows(terminal, *wanted):
    terminal.wait_until(lambda: rows(terminal)[: len(wanted)] == list(wanted))


def agent_is_gone():
    return not Path("/proc", Path("pid").read_text().strip()).exists()


def test_sorting_moving_and_help(program):
    with watching(program) as (_, terminal, feed):
        expect_rows(terminal, (80, 80, "copy"), (15, 65, "parse"), (5, 5, "walk"), (0, 100, "main"))
        terminal.type("s")
        expect_rows(terminal, (0, 100, "main"), (80, 80, "copy"), (15, 65, "parse"))
        terminal.type(DOWN + "j" + DOWN + UP)
        terminal.wait_until(lambda: terminal.chosen.endswith("parse"))
        feed.add({("main", "parse"): 100})
        expect_rows(terminal, (0, 200, "main"), (115, 165, "parse"))
        terminal.wait_until(lambda: terminal.chosen.endswith("parse"))
        terminal.type("?")
        terminal.wait_for("the callers of this function", "any key goes back")
        terminal.type("x")
        expect_rows(terminal, (0, 200, "main"))


def test_callers_follow_the_path(program):
    with watching(program) as (_, terminal, feed):
        terminal.type("\r")
        expect_rows(terminal, (50, 50, "parse"), (30, 30, "send"))
        feed.add({("main", "other", "send"): 7})  # a caller of send, but not on the way to copy
        terminal.wait_for("107 samples")
        terminal.type(DOWN + "\r")
        terminal.wait_for("Callers of copy < send", "CALLER (1 of 2)")
        expect_rows(terminal, (20, 20, "main"), (10, 10, "retry"))
        terminal.type("\r")
        expect_rows(terminal, (20, 20, "[no caller]"))
        terminal.type(LEFT * 3 + "jjj\r")
        terminal.wait_for("Callers of walk", "CALLER (1 of 1)")
        expect_rows(terminal, (5, 5, "main"))


def test_the_table_forgets_pauses_and_looks_further_back(program):
    with watching(program, "--last", "2s") as (_, terminal, feed):
        for _ in range(9):
            feed.add({("main", "later"): 3})
        terminal.wait_for("6 samples in the last 2.00 s")
        assert "copy" not in terminal.text
        terminal.type(" ")
        terminal.wait_for("PAUSED")
        feed.add({("main", "unseen"): 50})
        terminal.take(0.2)
        terminal.type("s")
        expect_rows(terminal, (6, 6, "later"), (0, 6, "main"))
        terminal.type("s ")
        expect_rows(terminal, (50, 50, "unseen"), (3, 3, "later"))
        terminal.type("++")
        expect_rows(terminal, (80, 80, "copy"), (50, 50, "unseen"), (27, 27, "later"))


def test_it_follows_the_size_of_the_terminal(program):
    stacks = {("main", f"function_{n}"): 100 - n for n in range(60)}
    with watching(program, stacks=stacks, rows=12) as (_, terminal, _):
        terminal.wait_for("function_5\n", "q quit")
        assert "function_6" not in terminal.text
        terminal.resize(40, 120)
        terminal.wait_for("function_33\n", "q quit")
        terminal.resize(10, 34)
        terminal.type(END + UP)
        terminal.wait_until(lambda: terminal.chosen.split() == ["1.0%", "1.0%", "function_59"])
        terminal.resize(1, 1)
        terminal.wait_until(lambda: terminal.text == "…")


def test_names_stay_text(program):
    stacks = {("\x1b[2J\x1b]0;title\x07",): 3, ("漢" * 80,): 2, ("a\nb",): 1}
    with watching(program, stacks=stacks, columns=81) as (_, terminal, _):
        terminal.wait_for("q quit", r"a\x0ab")

        assert rows(terminal)[0][2] == r"\x1b[2J\x1b]0;title\x07" and not terminal.screen.title
        assert re.fullmatch("漢+…漢+", rows(terminal)[1][2])


def test_loss_and_truncation_are_shown(program):
    with watching(program) as (_, terminal, feed):
        terminal.wait_for("0% truncated, 0 lost")
        feed.add({}, stk.Sample(("deep",), weight=25, end=2), stk.Loss(125, 0, 0))
        terminal.wait_for("20.0% truncated, 125 lost", "50.0% of samples were lost")


def test_a_selection_that_is_empty_for_a_while(program):
    with on_screen(program, "top", "-p", 100, "--focus", "rare") as (_, terminal):
        with open("feed", "wb", buffering=0) as pipe:
            feed = Feed(pipe)
            feed.add(STACKS)
            terminal.wait_for("--focus leaves no sample")
            feed.add({("main", "rare"): 2})
            expect_rows(terminal, (2, 2, "rare"), (0, 2, "main"))


def test_waits_count_for_the_function_that_waited(program):
    kernel = stk.Frame("schedule", stk.Module("[kernel]", stk.MODULE_KERNEL), stk.KERNEL)
    wait = stk.Sample(("main", "nap", kernel), weight=stk.SECOND // 2, kind=stk.BLOCKED)
    trace = {"metrics": stk.CLOCK_METRICS + stk.WAIT_METRICS, "records_waits": True}
    with watching(program, "--off-cpu", trace=trace) as (_, terminal, feed):
        feed.add({}, wait)
        terminal.wait_until(lambda: re.search("500 ms .* nap$", terminal.chosen))
        terminal.type("m")
        expect_rows(terminal, (80, 80, "copy"))


@pytest.mark.parametrize("way", ["q", "Ctrl-C", "SIGTERM", "SIGKILL", "end", "failure"])
def test_every_way_out_gives_the_terminal_back(program, way):
    with watching(program) as (process, terminal, feed):
        assert terminal.is_taken and not terminal.is_as_before
        if way == "end":
            feed.finish()
        elif way == "failure":
            Path("words").write_text("the agent's last words\n")
            Path("status").write_text("1")
            feed.pipe.close()
        elif way.startswith("SIG"):
            process.send_signal(getattr(signal, way))
        else:
            terminal.type({"q": "q", "Ctrl-C": "\x03"}[way])

        assert terminal.status_of(process) == {"SIGKILL": -9, "failure": 1}.get(way, 0)
        if way == "SIGKILL":
            terminal.wait_until(lambda: terminal.is_as_before and agent_is_gone())
        else:
            assert terminal.is_as_before and agent_is_gone()
            assert re.search(r"80 +80.0% .* copy\n", terminal.left_behind)
            assert ("last words" in terminal.left_behind) == (way == "failure")


def test_ctrl_z_gives_the_terminal_back_and_fg_takes_it_again(program):
    with on_screen("dash", "-i") as (_, terminal):
        terminal.type(f"{program} top -p 100\n")
        with open("feed", "wb", buffering=0) as pipe:
            feed = Feed(pipe)
            feed.add(STACKS)
            expect_rows(terminal, (80, 80, "copy"))
            terminal.type("\x1a")
            terminal.wait_until(lambda: not terminal.is_taken and "Stopped" in terminal.left_behind)
            assert terminal.is_as_before
            terminal.type("fg\n")
            feed.add({("main", "again"): 500})
            expect_rows(terminal, (500, 500, "again"))
            terminal.type("q")
            terminal.wait_until(lambda: terminal.is_as_before and agent_is_gone())


def test_a_pipe_gets_one_table_after_another_until_it_closes(program):
    words = "top -p 100 -n 1 --sort total --interval 2s --last 2s".split()
    with running(program, *words, stdout=subprocess.PIPE, text=True) as process:
        with open("feed", "wb", buffering=0) as pipe:
            feed = Feed(pipe)
            for count in 1, 2:
                feed.add({("main", "work"): count})
                feed.add({("main", "rest"): 10})
                summary, titles, row, gap = (process.stdout.readline() for _ in range(4))

                assert summary.endswith(
                    f"1{count} samples in the last 2.00 s, 0% truncated, 0 lost\n"
                )
                assert (titles.split()[-1], row.split()[-1], gap) == ("FUNCTION", "main", "\n")
            process.stdout.close()
            feed.add(STACKS, seconds=2)

            assert process.wait(60) == 0 and agent_is_gone()


def test_a_wrong_metric_ends_it(program):
    with running(program, "top", "-p", 100, "--metric", "heat", stderr=subprocess.PIPE) as process:
        with open("feed", "wb", buffering=0) as pipe:
            Feed(pipe).add(STACKS)

            assert process.wait(60) == 2 and b"no 'heat'" in process.stderr.read()
            wait_until(agent_is_gone, "the agent's end")


def test_names_found_refresh_by_refresh_are_those_found_at_once(program):
    """Inlined lambdas of one line differ only by a number, which each search makes up."""
    lambdas = "".join(
        f"[]() __attribute__((always_inline)) {{ x = {n}; x = 0; }}();" for n in range(6)
    )
    Path("a.cc").write_text(f"volatile int x; int main() {{ {lambdas} }}")
    run("g++", "-O1", "-g", "-Wl,--build-id", "a.cc")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", "a.out").stdout)[1]
    module = stk.Module(os.path.abspath("a.out"), build_id=build_id)
    code = run("objdump", "--disassemble=main", "--no-show-raw-insn", "a.out").stdout
    addresses = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", code, re.M)]

    with running(program, "top", "-p", 100, "--last", "1h", stdout=subprocess.PIPE) as process:
        with open("feed", "wb", buffering=0) as pipe:
            feed = Feed(pipe)
            for count, address in enumerate(addresses):
                feed.add({(stk.Frame(module=module, start=address),): 2**count})
                table = b"".join(iter(process.stdout.readline, b"\n")).decode()
            Path("whole.stk").write_bytes(stk.join(feed.writer.blocks))
            process.terminate()
            process.communicate()
    at_once = stacktap("top", "whole.stk").stdout.splitlines()

    assert sum("lambda" in line for line in at_once) == 6
    assert [line.split()[:5] for line in table.splitlines()[1:]] == [
        line.split()[:5] for line in at_once
    ]
