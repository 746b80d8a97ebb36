"""--snapshots and --trigger: each planted event fires once, and its snapshot holds the cause."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime

import pytest
from harness import AGENT, agent, folded, info, run, running, stacktap
from recording import has_chain, wait_until
from rings import wait_for_block
from snapshots import ASK, firings, kept, snapshot_options

# It has 80 MiB for a moment, and spins. When both triggers are armed again it keeps 90 MiB,
# and so does its fork.
SURGES = """
import os, signal, sys, time
def surge():
    end = time.process_time() + 0.5
    while time.process_time() < end:
        sum(range(1000))
agent = os.getppid()
time.sleep(0.5)
b"x" * (80 << 20)
surge()
while os.getppid() == agent and not os.listdir(sys.argv[1]):
    time.sleep(0.05)
hoard = b"x" * (90 << 20)
time.sleep(0.6)
child = os.fork()
time.sleep(0.6)
if not child:
    os._exit(0)
os.kill(agent, signal.SIGUSR1)
"""


@pytest.fixture(scope="module", autouse=True)
def surges(tmp_path_factory):
    """It mostly waits, so it runs beside the other tests and is judged in the last."""
    folder = tmp_path_factory.mktemp("surges")
    triggers = ["--trigger", " CPU = 15 % ,rss=60 MiB", "--trigger", "rss=1G"]
    command = [sys.executable, "-c", SURGES, folder / "kept"]

    with running(AGENT, *snapshot_options(folder), *triggers, "--", *command) as recorder:
        yield folder, recorder
        assert recorder.wait(60) == 0


def test_redis_stalls_grows_and_crashes(tmp_path):
    socket = tmp_path / "redis.sock"
    settings = ["--port", 0, "--unixsocket", socket, "--save", "", "--hz", 100]
    settings += ["--enable-debug-command", "yes", "--crash-memcheck-enabled", "no"]
    options = [*snapshot_options(tmp_path), "--off-cpu", "--trigger", "stall=700ms,rss=40M,crash"]

    def debug(*words):
        run("redis-cli", "-s", socket, "debug", *words, status=None)

    with running("redis-server", *settings, stdout=subprocess.DEVNULL, cwd=tmp_path) as redis:
        wait_until(socket.exists, "redis")
        with running(AGENT, *options, "-p", redis.pid) as recorder:
            for _ in range(4):
                wait_for_block(tmp_path / "app.ring", recorder)
            slept = time.time()
            debug("sleep", 1.2)
            debug("populate", 500, "key", 100000)
            time.sleep(0.6)
            debug("segfault")
            assert recorder.wait(60) == 0

    fired = [firing for snapshot in kept(tmp_path) for firing in firings(snapshot)]
    stalls = [firing for firing in fired if firing.condition == "stall=700ms"]
    rss, crash = (firing for firing in fired if firing not in stalls)
    assert {firing.pid for firing in fired} == {redis.pid}
    assert (rss.condition, crash.what) == ("rss=40M", "was killed by SIGSEGV")
    (stack,) = folded(kept(tmp_path)[-1], "--metric", "crashes")
    assert has_chain(stack, "main", "aeMain", "processCommand") and stack[-1] == "debugCommand"

    # A busy machine may add a stall of its own, to both lists.
    listed = stacktap("stalls", kept(tmp_path)[-1], "--longer-than", "700ms", "--json").stdout
    starts = {
        datetime.fromisoformat(stall["start"]).timestamp(): stall["stack"]
        for stall in json.loads(listed)
        if stall["tid"] == redis.pid
    }
    assert [firing.time for firing in stalls] == pytest.approx(sorted(starts), abs=0.005, rel=0)
    (planted,) = (
        start
        for start, stack in starts.items()
        if "debugCommand" in stack and "nanosleep" in "".join(stack)
    )
    assert planted > slept - 0.1


def test_the_folder_is_bounded_across_runs_and_only_snapshots_go(tmp_path):
    agent(*snapshot_options(tmp_path), *ASK)
    (real,) = kept(tmp_path)
    folder = real.parent
    old = [folder / f"snapshot-20200101T0000{i:02}.000Z-cpu.stk" for i in range(10, 45)]
    rare, trace, text, link, theirs = (
        folder / f"snapshot-20190101T00000{i}.000Z-{kind}.stk"
        for i, kind in enumerate(["crash", "cpu", "cpu", "cpu", "cpu"])
    )
    renamed = folder / f"keep-{old[0].name}"
    for copy in (*old, rare, renamed, theirs):
        shutil.copy(real, copy)
    stacktap("snapshot", tmp_path / "app.ring", "-o", trace)
    text.write_text("minutes of the incident")
    link.symlink_to(real)
    os.chown(theirs, 12345, 12345)
    before = set(folder.iterdir())

    agent(*snapshot_options(tmp_path), *ASK)

    # There were 37, and 31 may stay beside the new one.
    assert before - set(folder.iterdir()) == set(old[:6])
    assert len(set(folder.iterdir()) - before) == 1


def test_a_full_disk_leaves_the_ring_and_no_file(tmp_path):
    (tmp_path / "kept").mkdir()
    script = """mount -t tmpfs -o size=256k none kept
        cat /dev/zero >kept/filler 2>/dev/null; "$@" && ls -A kept && rm kept/filler &&
        "$@" && ls -A kept"""

    command = [AGENT, *snapshot_options(tmp_path), *ASK]
    result = run("unshare", "-m", "sh", "-c", script, "sh", *command, cwd=tmp_path)

    assert re.fullmatch(r"filler\nsnapshot-\S+-signal\.stk\n", result.stdout)
    assert len(re.findall("warning: cannot write .*: the disk is too full", result.stderr)) == 1
    assert {gap["kind"] for gap in info(tmp_path / "app.ring")["gaps"]} == {"not_recording"}


def test_a_folder_that_cannot_be_made_is_tried_again(tmp_path):
    (tmp_path / "kept").write_text("in the way")
    script = 'rm "$0" && kill -USR1 $PPID'

    refused = agent(*snapshot_options(tmp_path), *ASK).stderr
    agent(*snapshot_options(tmp_path), "--", "sh", "-c", script, tmp_path / "kept")

    assert "snapshots cannot be written in" in refused and "warning: cannot write" in refused
    assert [firing.condition for firing in firings(*kept(tmp_path))] == ["SIGUSR1"]


def test_under_sudo_the_caller_owns_them(tmp_path):
    os.chown(tmp_path, 65534, 65534)
    sudo = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534"}

    with running(AGENT, *snapshot_options(tmp_path), "-p", os.getpid(), env=sudo) as recorder:
        wait_for_block(tmp_path / "app.ring", recorder)
        recorder.send_signal(signal.SIGUSR1)
        recorder.terminate()
        assert recorder.wait(60) == 0

    (snapshot,) = kept(tmp_path)
    assert snapshot.stat().st_uid == (tmp_path / "app.ring").stat().st_uid == 65534


def test_the_signal_alone_only_warns_and_the_command_can_still_get_it(tmp_path):
    script = "kill -USR1 $PPID; kill -USR1 $$"

    result = agent("-o", tmp_path / "a.stk", "--", "sh", "-c", script, status=128 + signal.SIGUSR1)

    assert "SIGUSR1 asks for a snapshot, which needs --ring and --snapshots" in result.stderr


def test_wrong_usage_shows_the_forms(tmp_path):
    malformed = ["", "cpu", "cpu=", "cpu=0", "cpu=-5", "cpu>80", "cpu=80%%", "cpu=80,5", "cpu=nan"]
    malformed += ["rss=500", "rss=2X", "stall=0", "stall=1h30", "crash=1", "crash,", "memory=1G"]
    cases = [[*snapshot_options(tmp_path), "--trigger", text] for text in malformed]
    cases += [
        ["-o", "app.ring", "--ring", "1M", "--trigger", "crash"],
        ["-o", "app.ring", "--ring", "1M", "--snapshots", ""],
        ["-o", "app.stk", "--snapshots", "kept"],
        ["--snapshots", "kept"],
    ]

    for options in cases:
        result = agent(*options, "--", "true", status=2, cwd=tmp_path)
        assert "cpu=PERCENT | rss=SIZE | stall=DURATION | crash" in result.stderr
    assert not list(tmp_path.iterdir())


def test_levels_fire_once_for_each_rise(surges):
    folder, recorder = surges
    recorder.wait(60)

    first, second = kept(folder)
    cpu, rss = sorted(firings(first), key=lambda firing: firing.condition)
    assert (cpu.condition, rss.condition) == ("cpu=15 %", "rss=60 MiB") and cpu.pid == rss.pid
    assert re.fullmatch(r"had [6-9]\d\.\d MiB of resident memory", rss.what)
    assert any("surge" in stack for stack in folded(first))
    assert datetime.fromisoformat(info(first)["end"]).timestamp() >= cpu.time + 3
    assert first.stat().st_mode & 0o777 == 0o600 and not info(first)["gaps"]
    # It has the first one's time too, but not its firings. Pages can cost CPU time.
    later = [firing for firing in firings(second) if not firing.condition.startswith("cpu")]
    assert [firing.condition for firing in later] == ["rss=60 MiB", "SIGUSR1"]
    assert later[0].time > rss.time + 2
    assert info(second)["start"] == info(first)["start"]
    assert not firings(folder / "app.ring")
