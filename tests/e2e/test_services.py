"""Which processes are recorded: services that already run, and targets that give nothing."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from chance import expect_count, expect_share
from harness import BUILD, agent, compile_workload, info, run, running, stacktap
from recording import (
    chain_share,
    free_port,
    recording,
    rooted_share,
    stolen_seconds,
    user_stacks,
    wait_until,
)

pytestmark = pytest.mark.sampled
NGINX_SETTINGS = """
daemon off; worker_processes 2; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; gzip on; gzip_types *;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{ listen 127.0.0.1:{port} reuseport; root .; }}
}}
"""


def unpacked(*packages):
    """Debian's own build, without the service that installing it would start."""
    folder = BUILD / "packages" / packages[0]
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=BUILD) as work:
            run("apt-get", "download", "-o", "APT::Sandbox::User=root", *packages, cwd=work)
            for package in Path(work).glob("*.deb"):
                run("dpkg-deb", "-x", package, f"{work}/files")
            folder.parent.mkdir(exist_ok=True)
            shutil.move(f"{work}/files", folder)
    return folder


@pytest.fixture
def open_folder():
    """One that a service's own user can use."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        os.chmod(folder, 0o755)
        yield Path(folder)


@contextlib.contextmanager
def service(*command, **options):
    """Unlike SIGKILL, SIGINT has a master take its workers along."""
    with running(*command, **options) as master:
        try:
            yield master
        finally:
            master.send_signal(signal.SIGINT)
            master.wait(30)


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def cpu_seconds(pids):
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e9


def check_workers_cpu_time(trace, master, load):
    """The load is held while the agent starts and stops, so that both figures are of one span."""
    time.sleep(0.5)
    load.send_signal(signal.SIGSTOP)
    workers = children(master.pid)
    with recording(trace, "-p", master.pid):
        before, stolen_before = cpu_seconds(workers), stolen_seconds()
        load.send_signal(signal.SIGCONT)
        time.sleep(3)
        load.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
        seconds = cpu_seconds(workers) - before

    due, stolen = 999 * seconds, 999 * (stolen_seconds() - stolen_before)
    assert seconds > 0.5
    expect_count(info(trace)["samples"]).about(due, 0.05 * due, stolen=stolen)
    expect_share(rooted_share(user_stacks(trace))).at_least(0.99)


def test_nginx(tmp_path, open_folder):
    port = free_port()
    (open_folder / "nginx.conf").write_text(NGINX_SETTINGS.format(port=port))
    shutil.copy(__file__, open_folder / "page")
    nginx = [unpacked("nginx") / "usr/sbin/nginx", "-e", "stderr", "-p", open_folder]
    # On a shared CPU, the kernel bills the end of each reply to the client that it wakes.
    cpus = sorted(os.sched_getaffinity(0))
    with service("taskset", "-c", cpus[0], *nginx, "-c", "nginx.conf") as master:
        wait_until(lambda: len(children(master.pid)) == 2, "the workers")
        wrk = [
            "taskset",
            "-c",
            cpus[-1],
            "wrk",
            "-t1",
            "-c16",
            "-d60",
            "-H",
            "Accept-Encoding: gzip",
        ]
        with running(*wrk, f"http://127.0.0.1:{port}/page") as load:
            check_workers_cpu_time(tmp_path / "a.stk", master, load)


@pytest.fixture
def gunicorn(tmp_path):
    """Its master, with two workers that burn from their start."""
    (tmp_path / "app.py").write_text("def spin():\n    while True: pass\nspin()\n")
    with running(
        "gunicorn", "-w", 2, "-b", f"unix:{tmp_path}/socket", "app", cwd=tmp_path
    ) as master:
        wait_until(lambda: len(children(master.pid)) == 2, "the workers")
        workers = children(master.pid)
        try:
            wait_until(lambda: all(cpu_seconds([pid]) > 0.1 for pid in workers), "their work")
            yield master
        finally:
            master.kill()
            master.wait()
            for pid in workers:
                os.kill(pid, signal.SIGKILL)


def test_gunicorn_with_and_without_its_workers(tmp_path, gunicorn):
    words = ["-F", 999, "-d", "500ms", "-p", gunicorn.pid, "-o"]
    all_of_it = agent(*words, tmp_path / "a.stk").stderr
    alone = agent("--no-children", *words, tmp_path / "b.stk").stderr

    assert " from 3 processes, " in all_of_it.splitlines()[-1]
    assert {thread["pid"] for thread in info(tmp_path / "a.stk")["threads"]} >= set(
        children(gunicorn.pid)
    )
    assert " from 1 process, " in alone.splitlines()[-1]
    assert {thread["pid"] for thread in info(tmp_path / "b.stk")["threads"]} <= {gunicorn.pid}


@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.parametrize("options, wanted", [([], {"before", "after"}), (["--no-children"], set())])
def test_descendants_old_and_new(tmp_path, by_name, options, wanted):
    before, after = (compile_workload("named.c", tmp_path / name) for name in ("before", "after"))
    shell, trace = shutil.copy("/bin/bash", tmp_path / f"boss{os.getpid()}"), tmp_path / "a.stk"
    # Both are grandchildren, under a shell of another name.
    script = f"sh -c '{before} 60000 & echo $!; wait' & read; sh -c '{after} 200; :'; echo; read"
    with running(
        shell, "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as boss:
        grandchild = int(boss.stdout.readline())
        try:
            target = ["--name", Path(shell).name] if by_name else ["-p", boss.pid]
            with recording(trace, *target, *options):
                boss.stdin.write(b"\n")
                boss.stdout.readline()
        finally:
            os.kill(grandchild, signal.SIGKILL)

    assert {thread["process"] for thread in info(trace)["threads"]} & {"before", "after"} == wanted


def test_a_name_is_a_target_from_its_first_moment(tmp_path):
    program = compile_workload("named.c", tmp_path / f"brief{os.getpid()}")
    with recording(tmp_path / "a.stk", "--name", f"b?ie[a-f]*{os.getpid()}"):
        run("sh", "-c", f"for i in $(seq 100); do {program} 5; done")

    stacks = user_stacks(tmp_path / "a.stk")
    expect_count(chain_share(stacks, "main", "named").part).about(500, within=75)


def cause_of_silence(trace, *arguments):
    """The same in the agent's words and in the converter's."""
    words = agent("-o", trace, *arguments).stderr
    (cause,) = re.findall("no CPU samples: (.*)", words)
    result = stacktap("info", trace, status=None)
    assert cause in result.stdout + result.stderr and "idle" not in words
    return cause


def test_a_name_that_matches_nothing_gets_near_ones(tmp_path):
    with running(shutil.copy("/bin/sleep", tmp_path / "gunicorn: worker"), 60):
        cause = cause_of_silence(tmp_path / "a.stk", "-d", "200ms", "--name", "gunicorn")

    assert cause.startswith("no process matched --name 'gunicorn'") and "'gunicorn: worke'" in cause


def test_a_target_that_only_waits(tmp_path):
    with running("sh", "-c", "cat; :", stdin=subprocess.PIPE) as target:
        wait_until(lambda: children(target.pid), "its child")
        time.sleep(0.1)
        words = ["-d", "200ms", "-p", target.pid]
        plain = cause_of_silence(tmp_path / "a.stk", *words)
        alone = cause_of_silence(tmp_path / "b.stk", "--no-children", *words)

    assert "only waited" in plain and "--off-cpu" in plain
    assert "--no-children left out its children" in alone


def test_a_master_that_takes_its_name_late_brings_its_workers(tmp_path):
    worker, name = compile_workload("named.c", tmp_path / "worker"), f"late{os.getpid()}"
    script = f"sh -c '{worker} 300 on_a_line; :' <&0 & echo; read;"
    script += f"printf {name} >/proc/$$/comm; echo; wait"
    with running(
        "bash", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as master:
        master.stdout.readline()
        # The worker reads the other line, so it must not be able to take both.
        wait_until(lambda: children(master.pid) and children(children(master.pid)[0]), "the worker")
        (pid,) = children(children(master.pid)[0])
        os.kill(pid, signal.SIGSTOP)
        with recording(tmp_path / "a.stk", "--name", name):
            master.stdin.write(b"\n\n")
            master.stdout.readline()
            os.kill(pid, signal.SIGCONT)
            master.wait(60)

    expect_count(info(tmp_path / "a.stk", "--pid", pid)["samples"]).at_least(200)


def test_no_children_leaves_out_a_fork_from_its_exec(tmp_path):
    other = compile_workload("named.c", tmp_path / "other")
    shell = Path(shutil.copy("/bin/bash", tmp_path / f"boss{os.getpid()}"))
    with recording(tmp_path / "a.stk", "--name", shell.name, "--no-children"):
        run(
            shell,
            "-c",
            f"for i in 1 2 3; do (for j in {{1..30000}}; do :; done; exec {other} 50); done",
        )

    assert {thread["process"] for thread in info(tmp_path / "a.stk")["threads"]} == {shell.name}


def test_it_says_when_a_descendant_outlives_the_target(tmp_path):
    with running(
        "bash", "-c", "sleep 60 & echo $!; read", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        child = int(parent.stdout.readline())
        with recording(tmp_path / "a.stk", "-p", parent.pid) as process:
            parent.stdin.close()
            process.wait(60)
            os.kill(child, signal.SIGKILL)
            assert f"their descendant {child} runs on" in process.stderr.read().decode()
