"""How the agent ends, and how it refuses."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import AGENT, agent, compile_workload, info, run, running
from recording import record, recording, wait_until

SUMMARY = re.compile(
    r"stacktap-agent: ([\d,]+) samples in .*, [\d.]+% whole stacks, 0 lost, [\d.]+ \w+ written; "
    r"the agent used [\d.]+ \w+ of CPU and [\d.]+ MiB of memory\n"
)
NOBODY = 65534


@pytest.fixture(scope="module")
def burner(tmp_path_factory):
    return compile_workload("named.c", tmp_path_factory.mktemp("burner") / "burner")


def bpf_objects(pid):
    text = "".join(entry.read_text() for entry in Path(f"/proc/{pid}/fdinfo").iterdir())
    return set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", text, re.MULTILINE))


def all_bpf_objects():
    return {
        (kind, str(entry.get("id")))
        for kind in ("prog", "map", "link")
        for entry in json.loads(run("/usr/sbin/bpftool", "-j", kind, "show", status=None).stdout)
    }


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "exit of the target"])
def test_each_ending_leaves_a_whole_trace(tmp_path, burner, ending):
    trace = tmp_path / "a.stk"
    with running(burner, 60000) as target, recording(trace, "-p", target.pid) as process:
        first_size = trace.stat().st_size
        wait_until(lambda: trace.stat().st_size > first_size, "a second block")
        if ending.startswith("SIG"):
            process.send_signal(signal.Signals[ending])
        else:
            target.kill()
        summary = SUMMARY.fullmatch(process.communicate()[1].decode())

    facts = info(trace)
    assert facts["samples"] == int(summary[1].replace(",", "")) > 0
    assert facts["gaps"] == []
    assert trace.stat().st_mode & 0o777 == 0o600


def test_nothing_stays_in_the_kernel_even_after_a_kill(tmp_path, burner):
    trace = tmp_path / "a.stk"
    with running(burner, 60000) as target, running(AGENT, "-p", target.pid, "-o", trace) as process:
        wait_until(lambda: trace.exists() and trace.stat().st_size, "the agent")
        objects = bpf_objects(process.pid)
        assert objects and objects <= all_bpf_objects()
        process.kill()
        wait_until(lambda: not objects & all_bpf_objects(), "the kernel to free the programs")
        assert target.poll() is None


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -TERM $$", 143)])
def test_exits_as_the_command_does(tmp_path, script, status):
    record(tmp_path / "a.stk", "--", "sh", "-c", script, status=status)


def test_command_runs_on_after_the_duration(tmp_path):
    trace = tmp_path / "a.stk"
    command = [AGENT, "-d", "100ms", "-o", trace, "--", "sh", "-c", "read status; exit $status"]
    with running(*command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert any(b" samples in " in line for line in process.stderr)
        assert info(trace)["gaps"] == []
        process.communicate(b"5\n")
        assert process.returncode == 5


def test_command_and_trace_belong_to_the_caller_of_sudo(tmp_path):
    trace = tmp_path / "a.stk"
    environment = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    result = agent("-o", trace, "--", "sh", "-c", "id -u; id -G; echo $USER", env=environment)

    assert result.stdout.split() == [str(NOBODY), str(NOBODY), "nobody"]
    assert trace.stat().st_uid == NOBODY


def test_command_inherits_nothing_of_the_agent(tmp_path):
    script = "ulimit -n; ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status"
    limited = ["prlimit", "--nofile=500:4000"]

    alone = run(*limited, "sh", "-c", script)
    assert run(*limited, AGENT, "-o", "/dev/null", "--", "sh", "-c", script).stdout == alone.stdout


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["-p", 4194303], 1, "no process 4194303"),
        (["-p", "nginx"], 2, "--name"),
        (["-p", ""], 2, "no PID"),
        (["--name", ""], 2, "--name is empty"),
        (["--cgroup", "/no/such"], 1, "no version 2 cgroup /no/such"),
        (["--frequenzy", 99, "--", "true"], 2, "--frequenzy; see stacktap-agent --help"),
        (["-F", 0, "--", "true"], 2, "-F: '0'"),
        (["-d", "soon", "--", "true"], 2, "-d"),
        (["--label", "plain", "--", "true"], 2, "KEY=VALUE"),
        (["--label", "a=1", "--label", "a=2", "--", "true"], 2, "twice"),
        (["-p", os.getpid(), "--", "true"], 2, "one target"),
        ([], 2, "one target"),
        (["1234"], 2, "-p before a PID"),
        (["--", "no-such-\x1b[2Jprogram"], 1, "cannot run no-such-\\x1b[2Jprogram"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(tmp_path, arguments, status, words):
    (line,) = agent("-o", tmp_path / "a.stk", *arguments, status=status).stderr.splitlines()

    assert words in line
    assert not list(tmp_path.iterdir())


def test_without_privileges(tmp_path):
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    result = run(*unprivileged, AGENT, "-p", os.getpid(), "-o", tmp_path / "a.stk", status=1)

    assert result.stderr.count("\n") == 1 and "sudo" in result.stderr


def test_full_disk():
    result = agent("-p", os.getpid(), "--no-children", "-o", "/dev/full", status=1)

    assert result.stderr.count("\n") == 1
    assert "/dev/full: No space left on device; free some space" in result.stderr


def test_what_was_written_before_a_failure_converts(tmp_path, burner):
    trace = tmp_path / "a.stk"
    with running(burner, 60000) as target:
        arguments = "-p", target.pid, "-F", 999, "-o", trace
        with running(AGENT, *arguments, stderr=subprocess.PIPE, text=True) as process:
            wait_until(lambda: trace.exists() and trace.stat().st_size, "the agent")
            wait_until(lambda: info(trace)["samples"], "a block with samples")
            written = info(trace)["samples"]
            # Past a block's header, so that the next block is cut short.
            limit = trace.stat().st_size + 60
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, limit))
            assert process.wait(60) == 1 and "File too large" in process.stderr.read()

    assert info(trace)["samples"] >= written > 0


def test_a_trace_is_replaced_only_on_request_and_only_by_another(tmp_path):
    trace = record(tmp_path / "a.stk", "--", "true")
    before = trace.read_bytes()

    assert "--overwrite" in agent("-o", trace, "--", "true", status=1).stderr
    agent("-o", trace, "--overwrite", "--", "no-such-program", status=1)
    assert trace.read_bytes() == before
    record(trace, "--overwrite", "--", "true")
    assert trace.read_bytes() != before and info(trace)["gaps"] == []


def test_a_trace_being_written_is_not_replaced(tmp_path):
    with recording(tmp_path / "a.stk", "-p", os.getpid()):
        result = agent("-o", tmp_path / "a.stk", "--overwrite", "--", "true", status=1)

    assert "another agent" in result.stderr


def test_pids_as_pgrep_prints_them(tmp_path, burner):
    with running(burner, 60000) as first, running(sys.executable, "-c", "while 1: pass") as second:
        trace = record(tmp_path / "a.stk", "-p", f"{first.pid}\n{second.pid}\n", "-d", "300ms")

    assert all(info(trace, "--pid", target.pid)["samples"] for target in (first, second))
