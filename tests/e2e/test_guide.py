"""Runs the commands of docs/guide.md in order, with the installed programs."""

import contextlib
import os
import re
import socket
import subprocess
import time

import pytest

from harness import ROOT, WORKLOADS, info, run, running
from recording import free_port, wait_until
from reports import data_of
from test_packaging import prefix  # noqa: F401

pytestmark = pytest.mark.surroundings

# What each command must print, or write to the file that it names.
ANSWERS = {
    "-o app.html": "rehash",
    "annotate app.stk": "# the hot line",
    "-o web1.html": "rehash",
    "stalls app.ring": "rehash",
    "top leaks.stk": "remember",
    "diff app.stk": "rehash",
    "diff app.ring": "rehash",
    "info traces": "service=app|app ",
    "-o fleet.html": "rehash",
    "diff traces": "rehash",
}


def commands(pid, name):
    """With this test's names and shorter times. It runs as root, on one machine."""
    address = f"127.0.0.1:{free_port()}"
    changes = {
        r"\s+#.*|sudo |ssh web1 ": "",
        "1234": str(pid),
        "--name app": f"--name {name}",
        r"-d \d+s": "-d 1500ms",
        "--at -5m": "--at -2s",
        r"'\[::\]:7400'|collector:7400": address,
        "host=web1": f"host={socket.gethostname()}",
    }
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.S)
    for command in "".join(blocks).replace("\\\n", "").splitlines():
        for old, new in changes.items():
            command = re.sub(old, new, command)
        if "version=1.4 &" in command:
            yield command.replace("1.4 &", "1.3 -d 1500ms")
        yield command


def test_every_command(prefix, tmp_path):  # noqa: F811
    name = f"guide-{os.getpid()}"
    path = f"{prefix}/bin:{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": {**os.environ, "PATH": path}}
    service = "/usr/bin/python3", WORKLOADS / "guide_service.py", name
    unanswered = dict(ANSWERS)

    with contextlib.ExitStack() as started:
        target = started.enter_context(running(*service, stdout=subprocess.PIPE))
        target.stdout.readline()
        for command in commands(target.pid, name):
            if command.endswith("&"):
                process = started.enter_context(
                    running("sh", "-c", f"exec {command[:-1]}", **options)
                )
                if "collect" in command.split():
                    wait_until((tmp_path / "traces").exists, "the collector")
                else:
                    time.sleep(3.5)
                assert process.poll() is None, command
                continue
            text = run("sh", "-c", command, **options).stdout
            for key in [key for key in unanswered if key in command]:
                is_report = key.startswith("-o")
                answer = data_of(tmp_path / key[3:]).decode("latin-1") if is_report else text
                assert re.search(unanswered.pop(key), answer), (command, answer[:3000])

    assert not unanswered
    assert info(tmp_path / "ticket.stk")["samples"] > 0
