"""`stacktap top TARGET` with the real agent. test_top_screen.py has its screen and keys."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import stk
from harness import STACKTAP, compile_workload, run, running, stacktap
from recording import wait_until
from screens import on_screen
from sudo import CALLER, Host


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    return compile_workload("shares.c", tmp_path_factory.mktemp("workload") / "shares")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def descendants(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [each for child in children for each in (int(child), *descendants(child))]


def test_tables_of_a_process_and_each_file_is_opened_once(shares):
    watch = "strace", "-f", "-o", "opened", "-e", "trace=openat", "-b", "execve"
    with running(shares, 300) as target:
        words = "top", "-p", target.pid, "-F", 499, "-d", "1.8s", "--lines", "-n", 0
        environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}  # it cannot be traced
        result = run(*watch, STACKTAP, *words, env=environment)
    *tables, rest = result.stdout.split("\n\n")

    assert len(tables) >= 2 and not rest and "\x1b" not in result.stdout
    assert re.search(r"shares +burn \(shares.c:\d+\)$", tables[-1].splitlines()[2])
    assert "inner_inline (shares.c:" in tables[-1]
    assert Path("opened").read_text().count(f'"{shares}"') == 1
    assert os.listdir() == ["opened"]


def test_a_command_keeps_its_output_and_its_status():
    script = "echo first; printf 'then \\033[2J\\n' >&2; read word < go; exit 7"
    os.mkfifo("go")
    with on_screen(STACKTAP, "top", "--", "sh", "-c", script) as (process, terminal):
        terminal.wait_for(r"then \x1b[2J", "q quit")
        Path("go").write_text("\n")

        assert terminal.status_of(process) == 7 and terminal.is_as_before
        assert terminal.left_behind.startswith("first\nthen \x1b[2J\n")


def test_q_ends_the_command_and_all_else():
    with on_screen(STACKTAP, "top", "--off-cpu", "--", "sleep", 300) as (process, terminal):
        terminal.wait_for("(wall) in the last", "q quit")
        started = descendants(process.pid)
        terminal.type("q")

        assert terminal.status_of(process) == 0 and terminal.is_as_before
        assert [pid for pid in started if Path(f"/proc/{pid}").exists()] == []


def test_a_command_that_runs_on_can_still_write():
    script = "read word < go; echo still here"
    os.mkfifo("go")
    shell = '"$0" top -- sh -c "$1" & echo $! > pid; wait; echo ended; read word'
    with on_screen("sh", "-c", shell, STACKTAP, script) as (_, terminal):
        terminal.wait_for("q quit")
        wait_until(lambda: Path("pid").read_text(), "its PID")
        run("sh", "-c", "kill $(cat pid)")
        terminal.wait_for("the command runs on", "ended")
        Path("go").write_text("\n")
        terminal.wait_until(lambda: "ended\nstill here" in terminal.left_behind)


def test_an_agent_that_cannot_start_leaves_only_its_message():
    with on_screen(STACKTAP, "top", "-p", 4194303) as (process, terminal):
        assert terminal.status_of(process) == 1
        assert b"\x1b" not in terminal.received and "there is no process" in terminal.text


def test_under_sudo_it_has_no_rights_and_still_ends_the_agent(shares):
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        host = Host(Path(top))
        with running(shutil.copy(shares, host.vault), 300) as target:
            words = STACKTAP, "top", "-p", target.pid, "--lines"
            with running(*host.through, *words, stdout=subprocess.PIPE, text=True) as sudo:
                assert any("burn (shares.c:" in line for line in sudo.stdout)
                started = descendants(sudo.pid)
                status = Path(f"/proc/{started[0]}/status").read_text()
                sudo.terminate()

                assert sudo.wait(60) == 0
    assert re.search(rf"^Uid:(\t{CALLER}){{4}}$.*^CapPrm:\t0+$", status, re.M | re.S)
    assert [pid for pid in started if Path(f"/proc/{pid}").exists()] == []


def test_pid_selects_from_an_input():
    other = stk.Sample(("other",), thread=stk.Thread(7, 7))
    Path("-a.stk").write_bytes(stk.trace([("main",), other]))

    for words in ["./-a.stk", "--pid", 7], ["--pid", 7, "--", "-a.stk"]:
        assert re.findall(r"\w+$", stacktap("top", *words).stdout, re.M) == ["FUNCTION", "other"]


@pytest.mark.parametrize(
    "words, cause",
    [
        ("", "name an input, - for standard input, or a target"),
        ("--off-cpu", "or a target such as -p PID"),
        ("a.stk -d 1s", "--duration is for a running target, and 'a.stk' was taken as an input"),
        ("a.stk --interval 1s", "--interval is for a running target"),
        ("-p 4194303 --from +1s", "--from and --to are for inputs"),
        ("-p 4194303 --interval soon", "--interval"),
        ("-p 4194303 -F 0", "-F: '0' is not a whole number"),
    ],
)
def test_wrong_usage(words, cause):
    assert cause in stacktap("top", *words.split(), status=2).stderr
