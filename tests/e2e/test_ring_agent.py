"""The agent's side of --ring: restarts, refusals and rights."""

import os
import signal
import stat
import struct
import zlib

import pytest
import rings
from harness import AGENT, agent, compile_workload, folded, info, run, running, share, stacktap

NOBODY = 65534


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    return compile_workload("named.c", tmp_path_factory.mktemp("workload") / "named")


def record(ring, *options, size="1M", command=("true",), **settings):
    return agent("-F", 999, "-o", ring, "--ring", size, *options, "--", *command, **settings)


def refusal(*arguments, status=1, **settings):
    (line,) = record(*arguments, status=status, **settings).stderr.splitlines()
    return line


def test_a_restarted_agent_carries_on(tmp_path, named):
    ring = tmp_path / "app.ring"
    for run_name in ("first", "second"):
        record(ring, "--label", f"run={run_name}", command=(named, 200), umask=0)
        status = ring.stat()
        assert (status.st_size, stat.S_IMODE(status.st_mode)) == (1 << 20, 0o600)
        assert status.st_blocks * 512 >= 1 << 20
        ring.chmod(0o644)
    for run_name in ("first", "second"):
        stacks = folded(ring, "--where", f"run={run_name}")
        assert share(stacks, lambda stack: "named" in stack[1:]) > 0.8
    assert [gap["kind"] for gap in info(ring)["gaps"]] == ["not_recording"]


@pytest.mark.parametrize("mishap", ["header", "allocation"])
def test_a_restarted_agent_mends_the_ring(tmp_path, mishap):
    ring = tmp_path / "app.ring"
    rings.fill(ring, 500)
    if mishap == "header":
        rings.overwrite(ring, 0, bytes(rings.PAGE))
    else:
        os.truncate(ring, 500_000)
    assert ("rebuilt" in record(ring).stderr) == (mishap == "header")
    assert rings.segments(ring) and stacktap("dump", ring).stderr == ""
    assert rings.numbers(ring, "--to", "+1h") == list(range(500))


def test_a_second_writer_is_refused_while_readers_work(tmp_path, named):
    ring = tmp_path / "app.ring"
    with running(named, 60_000) as target:
        with running(AGENT, "-p", target.pid, "-o", ring, "--ring", "1M") as first:
            rings.wait_for_block(ring, first)
            assert "another agent" in refusal(ring)
            assert "another agent" in refusal(ring, "--overwrite")
            rings.wait_for_block(ring, first)
            stacktap("snapshot", ring, "-o", tmp_path / "copy.stk")
            assert "named" in stacktap("top", tmp_path / "copy.stk").stdout
            assert info(ring)["gaps"] == []
            first.send_signal(signal.SIGTERM)
            assert first.wait(60) == 0


@pytest.mark.parametrize("kind", ["ring", "trace", "text"])
def test_another_file_is_replaced_only_on_request(tmp_path, kind):
    path = tmp_path / "app.ring"
    if kind == "ring":
        rings.fill(path, 100, size="2M")
        assert "exists" in agent("-o", path, "--", "true", status=1).stderr
    elif kind == "trace":
        agent("-o", path, "--", "true")
    else:
        path.write_text("notes\n")
    before = path.read_bytes()
    assert "--overwrite" in refusal(path)
    refusal(path, "--overwrite", command=[tmp_path / "absent"])
    assert path.read_bytes() == before
    record(path, "--overwrite")
    assert len(rings.segments(path)) == 1
    assert (path.stat().st_size, stat.S_IMODE(path.stat().st_mode)) == (1 << 20, 0o600)


def test_under_sudo_the_caller_owns_the_ring(tmp_path):
    ring = tmp_path / "app.ring"
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    with running("sleep", 60) as target:
        words = ("-p", target.pid, "-d", "10ms", "-o", ring, "--ring", "1M")
        agent(*words, env=sudo)
        agent(*words, env=sudo)
        assert ring.stat().st_uid == NOBODY
        assert "another user" in agent(*words, status=1).stderr


@pytest.mark.parametrize(
    "limit, cause",
    [("mount -t tmpfs -o size=1m none disk", "has room for 1"), ("ulimit -f 100", "too large")],
)
def test_a_ring_that_does_not_fit_fails_at_once_and_leaves_nothing(tmp_path, limit, cause):
    (tmp_path / "disk").mkdir()
    script = f'{limit} && "$0" -o disk/app.ring --ring 2M -- touch disk/ran; echo $?; ls -A disk'
    result = run("unshare", "--mount", "sh", "-c", script, AGENT, cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert result.stdout == "1\n" and "disk/app.ring" in line and cause in line


def test_wrong_sizes_and_places(tmp_path):
    for size in ("1023K", "17T", "big", ""):
        assert "--ring" in refusal(tmp_path / "app.ring", size=size, status=2)
    assert "needs a file" in refusal("-", status=2)
    assert not list(tmp_path.iterdir())
    os.mkfifo(tmp_path / "pipe")
    assert "regular file" in refusal(tmp_path / "pipe")


def test_a_ring_whose_making_was_cut_short_opens_and_is_finished(tmp_path):
    ring = tmp_path / "app.ring"
    header = struct.pack("<8s8Q", b"\x89STR\r\n\x1a\n", 1, 1 << 20, 7, 0, 0, 0, 0, 0)
    ring.write_bytes(header + struct.pack("<Q", zlib.crc32(header)))
    assert (info(ring)["samples"], info(ring)["gaps"]) == (0, [])
    record(ring)
    assert len(rings.segments(ring)) == 1
