"""stacktap record, with the real agent."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import AGENT, STACKTAP, compile_workload, folded, info, run, running, share, stacktap
from terminal import at_terminal, read_screen

NOBODY = 65534


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    return compile_workload("shares.c", tmp_path_factory.mktemp("workload") / "shares")


@pytest.fixture
def busy(shares):
    with running(shares, 300) as process:
        yield process.pid


def wait_for_samples(trace):
    deadline = time.monotonic() + 60
    while "burn" not in stacktap("top", trace, status=None).stdout:
        assert time.monotonic() < deadline
        time.sleep(0.1)


def assert_whole_recording(folder):
    assert "burn" in (folder / "x.folded").read_text()
    assert not [gap for gap in info("x.stk")["gaps"] if gap["kind"] != "loss"]


def test_attach(folder, busy):
    what = "-F", 997, "-d", "500ms", "--label", "a=1", "--label", "b=2"
    stacktap("record", "-p", busy, *what, "-o", "x.folded", "-o", "x.svg", "--no-inline")
    assert sorted(os.listdir()) == ["x.folded", "x.stk", "x.svg"]
    assert_whole_recording(folder)
    report = info("x.stk")
    assert round(1e9 / report["period_ns"]) == 997 and {"a", "b"} <= {
        label["key"] for label in report["labels"]
    }

    # The same trace shows what the options that need debug information do.
    with_inlines = share(folded("x.stk", "--annotate"), lambda stack: "inner_inline_[i]" in stack)
    without = folded("x.stk", "--no-inline")
    assert 0 < with_inlines <= share(without, lambda stack: "through_inlines" in stack)
    assert not share(without, lambda stack: "inner_inline" in stack)
    assert "inner_inline" not in (folder / "x.folded").read_text()
    assert "burn (shares.c:" in stacktap("top", "x.stk", "--lines").stdout


def test_command_keeps_its_words_streams_and_status(folder):
    command = "sh", "-c", 'cat; echo "$@"; exit 7', "sh", "--help", "-o", "--", "a b"
    result = stacktap("record", "-o", "x.svg", "--strict", "--", *command, input="in ", status=7)
    assert result.stdout == "in --help -o -- a b\n" and (folder / "x.svg").exists()


def test_command_does_not_write_into_the_output():
    result = stacktap("record", "-o", "-", "-f", "svg", "--", "echo", "chatter")
    run("xmllint", "--noout", "-", input=result.stdout)
    assert "chatter" in result.stderr and os.listdir() == ["stacktap.stk"]


def test_ctrl_c(folder, busy):
    with at_terminal(STACKTAP, "record", "-p", busy, "-o", "x.folded") as (process, screen):
        wait_for_samples("x.stk")
        screen.write(b"\x03")
        assert "wrote x.folded; the trace is kept in x.stk" in read_screen(screen)
        assert process.wait() == 0
    assert_whole_recording(folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_to_record_alone(folder, busy, number):
    with running(STACKTAP, "record", "-p", busy, "-o", "x.folded") as process:
        wait_for_samples("x.stk")
        process.send_signal(number)
        assert process.wait(60) == 0
    assert_whole_recording(folder)


def test_agent_ends_when_record_is_killed(busy):
    with running(STACKTAP, "record", "-p", busy, "-o", "x.svg", stderr=subprocess.PIPE) as process:
        wait_for_samples("x.stk")
        process.kill()
        assert b"whole stacks" in process.communicate(timeout=60)[1]


def test_with_no_output_a_report_goes_beside_the_trace(folder):
    (folder / "stacktap.html").write_text("earlier")
    (folder / "stacktap-2.stk").write_text("earlier")
    result = stacktap("record", "--", "true")

    assert "wrote stacktap-3.html; the trace is kept in stacktap-3.stk" in result.stderr
    assert (folder / "stacktap-3.html").read_text().lower().startswith("<!doctype html>")
    assert len(os.listdir()) == 4 and (folder / "stacktap.html").read_text() == "earlier"


@pytest.mark.thorough
@pytest.mark.parametrize(
    "words, made",
    [
        ("-f svg", "stacktap.stk stacktap.svg"),
        ("--trace d/app.stk", "d/app.html d/app.stk"),
        ("--trace d/app.stk -f callgrind", "d/app.stk d/callgrind.out.app"),
        ("--trace app.html", "app-2.html app.html"),
    ],
)
def test_format_or_trace_alone(folder, words, made):
    (folder / "d").mkdir()
    stacktap("record", *words.split(), "--", "true")

    assert sorted(str(path) for path in Path().rglob("*.*")) == made.split()


def test_a_file_that_takes_the_reports_name_meanwhile_stays(folder):
    result = stacktap("record", "--", "sh", "-c", "echo mine > stacktap.html")

    assert (folder / "stacktap.html").read_text() == "mine\n"
    assert "wrote stacktap-2.html; the trace is kept in stacktap.stk" in result.stderr


@pytest.mark.thorough
def test_runs_that_start_together_choose_different_names():
    with running(STACKTAP, "record", "--", "true") as first:
        stacktap("record", "--", "true")
        assert first.wait() == 0

    assert sorted(os.listdir()) == [
        f"stacktap{number}.{ending}" for number in ("-2", "") for ending in ("html", "stk")
    ]


def test_traces_are_never_overwritten(folder):
    (folder / "out.d").mkdir()
    for name in "app.stk", "app-2.stk":
        (folder / "out.d" / name).write_text("earlier")
    stacktap("record", "-o", "out.d/app.pb.gz", "--", "true")
    assert [(folder / "out.d" / name).read_text() for name in ("app.stk", "app-2.stk")] == [
        "earlier"
    ] * 2
    assert info("out.d/app-3.stk")["start"]
    result = stacktap("record", "-o", "x.svg", "--trace", "out.d/app.stk", "--", "true", status=1)
    assert "out.d/app.stk exists" in result.stderr


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("-f wat", 2, "is not a format"),
        ("-o x.stk", 2, "record keeps its own with --trace"),
        ("-o no/x.svg", 1, "No such file"),
        ("-o x.svg --trace no/x.stk", 1, "No such file"),
        ("-o x.svg --trace ./x.svg", 2, "both the trace and an output"),
        ("-o x.svg --trace -", 2, "needs a file"),
        ("-o x.svg --group-by cpu", 2, "not a grouping"),
        ("-o x.svg --debug-dir no", 2, "not a folder"),
        ("-o x.svg stray", 2, "'stray' is not an option"),
        ("-o x.svg -F fast", 2, "-F"),
    ],
)
def test_mistakes_are_found_before_the_command_runs(words, status, cause):
    result = stacktap("record", *words.split(), "--", "touch", "ran", status=status)
    (line,) = result.stderr.splitlines()
    assert cause in line and not os.listdir()


@pytest.mark.parametrize("words", [["--no-children"], ["--budget", "2.5"]])
def test_options_reach_the_agent(folder, words):
    alone = Path(shutil.copy(STACKTAP, ".")).resolve()
    (folder / "stacktap-agent").write_text('#!/bin/sh\necho "$@"; exit 1\n')
    (folder / "stacktap-agent").chmod(0o755)
    result = run(alone, "record", "-p", 1, *words, "-o", "x.svg", status=1)
    assert result.stdout.split() == ["-p", "1", *words, "-o", "x.stk"]


def test_no_target():
    assert "name a target" in stacktap("record", "-o", "x.svg", status=2).stderr
    with running("true") as gone:
        gone.wait()
    (line,) = stacktap("record", "-p", gone.pid, "-o", "x.svg", status=1).stderr.splitlines()
    assert str(gone.pid) in line and not os.listdir()


def test_failed_conversion_keeps_the_trace():
    result = stacktap("record", "-o", "x.svg", "--metric", "wat", "--", "true", status=2)
    assert "the trace is kept in x.stk" in result.stderr and os.listdir() == ["x.stk"]


def test_agent_is_found_on_path():
    alone = Path(shutil.copy(STACKTAP, ".")).resolve()
    command = alone, "record", "-o", "x.svg", "--", shutil.which("true")
    result = run(*command, env={**os.environ, "PATH": "/nowhere"}, status=1)
    assert "cannot find stacktap-agent" in result.stderr
    run(*command, env={**os.environ, "PATH": str(AGENT.parent)})


def test_files_belong_to_the_caller_of_sudo(busy):
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "SUDO_USER": "nobody"}
    stacktap("record", "-p", busy, "-d", "100ms", "-o", "x.svg", env=sudo)
    assert [os.stat(name).st_uid for name in ("x.svg", "x.stk")] == [NOBODY, NOBODY]
