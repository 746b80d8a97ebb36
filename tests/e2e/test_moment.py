"""`stacktap stacks`: every thread and task at one moment, in groups."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from go_programs import go_fixture  # noqa: F401
from harness import STACKTAP, WORKLOADS, agent, compile_workload, run, running, stacktap
from recording import has_chain, wait_until
from runtimes import programs
from sudo import Host

ON_A_CPU_OR_WAITING_FOR_ONE = "running", "runnable"


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    name = f"crowd{os.getpid()}"  # for --name
    return compile_workload("crowd.c", tmp_path_factory.mktemp("workload") / name, "-pthread")


def states_of(pid):
    files = Path(f"/proc/{pid}/task").glob("*/stat")
    return {int(path.parent.name): path.read_text().rpartition(")")[2].split()[0] for path in files}


@contextlib.contextmanager
def settled(*command, spinners=1):
    """Gives the PID once all other threads are asleep."""
    with running(*command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        assert process.stdout.readline() == b"ready\n"
        wait_until(lambda: [*states_of(process.pid).values()].count("R") <= spinners, "sleep")
        yield process.pid


def groups_of(*arguments):
    return json.loads(stacktap("stacks", "--json", *arguments).stdout)


def functions(group):
    return [frame["function"] for frame in group["stack"]]


def group_in(groups, function):
    (group,) = (group for group in groups if function in functions(group))
    return group


def place_of(group, function):
    frame = group["stack"][functions(group).index(function)]
    return Path(frame["file"]).name, frame["line"]


def sleepers_line(source):
    lines = (WORKLOADS / source).read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if "the line of the sleepers" in line)
    return Path(source).name, number


def tids(groups):
    return sorted(member["tid"] for group in groups for member in group["members"])


def test_a_thousand_threads_each_once_and_none_is_woken(crowd):
    with settled(crowd, 1000, "spin") as pid:
        status = Path(f"/proc/{pid}/status")
        before = re.findall(r".*ctxt_switches.*", status.read_text())
        groups = groups_of("-p", pid)

        assert re.findall(r".*ctxt_switches.*", status.read_text()) == before
        assert tids(groups) == sorted(states_of(pid))
    assert [group["count"] for group in groups] == [1000, 2, 1, 1, 1]
    assert {member["name"] for member in groups[0]["members"]} == {
        f"sleeper-{n}" for n in range(1000)
    }
    assert (groups[0]["state"], place_of(groups[0], "doze")) == ("sleep", sleepers_line("crowd.c"))
    assert group_in(groups, "take_lock")["state"] == "lock"
    assert group_in(groups, "spin")["state"] in ON_A_CPU_OR_WAITING_FOR_ONE
    assert has_chain(functions(group_in(groups, "hold_lock")), "_start", "main", "hold_lock")
    assert not any(group["truncated"] or group["remark"] for group in groups)


def test_lines_agree_with_eu_stack(crowd):
    with settled(crowd, 2, spinners=0) as pid:
        groups = groups_of("-p", pid)
        peer = run("eu-stack", "-i", "-s", "-p", pid).stdout
    theirs = {
        int(text.partition(":")[0]): re.findall(r"([^/\s:]+):(\d+)(?::\d+)?$", text, re.M)
        for text in peer.split("TID ")[1:]
    }
    ours = {
        member["tid"]: [(Path(f["file"]).name, str(f["line"])) for f in frames if f["line"]]
        for group in groups
        for frames in [group["stack"][::-1]]
        for member in group["members"]
    }

    assert len(ours) == 6 and all(ours.values()) and ours == theirs


def test_the_text_for_several_processes(crowd):
    with settled(crowd, 3, spinners=0) as one, settled(crowd, 2, spinners=0) as other:
        result = stacktap("stacks", "--name", crowd.name, "-n", 4)
        only_locks = stacktap("stacks", "-p", one, "--where", "state=lock", "--kernel").stdout
    largest = result.stdout.split("\n\n")[0].splitlines()

    assert largest[0] == "5 threads, sleep" and largest[3] == "  and 1 more"
    assert {int(re.search(r"\(pid (\d+)\): sleeper-\d \(", line)[1]) for line in largest[1:3]} == {
        one,
        other,
    }
    assert re.fullmatch(r"    #2  doze at /.*/%s:%d" % sleepers_line("crowd.c"), largest[6])
    assert r"\x1b[2J读者" in result.stdout and "\x1b" not in result.stdout
    assert result.stderr == "stacktap: 13 threads in 4 groups; -n 0 names all\n"
    assert re.findall(r"^\d.*", only_locks, re.M) == ["2 threads, lock"]
    assert only_locks.count("[kernel]") > 2 and "".join(largest).count("[kernel]") == 1


def test_a_thread_with_no_stack_is_listed_with_the_reason(crowd):
    with settled(crowd, 1, "orphans", spinners=0) as pid:
        wait_until(lambda: states_of(pid)[pid] == "Z", "the main thread's end")
        text = stacktap("stacks", "-p", pid).stdout

    assert re.search(rf"1 thread, ended \(no stack: it has ended.*\n.*\({pid}\)\n(\n|$)", text)
    assert " doze at " in text


def test_a_stopped_process_stays_stopped(crowd):
    with settled(crowd, 1, "spin") as pid:
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: set(states_of(pid).values()) == {"T"}, "the stop")
        spinner = group_in(groups_of("-p", pid), "spin")

        assert set(states_of(pid).values()) == {"T"}
    assert spinner["state"] == "sleep" and spinner["stack"][-1]["kernel"]


def test_a_truncated_stack_says_why(tmp_path):
    source = tmp_path / "lost.c"
    source.write_text(
        "#include <stdio.h>\n#include <unistd.h>\n"
        "int main(void) { ((void *volatile *)__builtin_frame_address(0))[1] = (void *)8;\n"
        'puts("ready"); fflush(stdout); for (;;) pause(); }\n'
    )
    run("gcc", "-g", "-o", tmp_path / "lost", source)
    with settled(tmp_path / "lost", spinners=0) as pid:
        result = stacktap("stacks", "-p", pid)

    assert re.search(r"main at .*\n.* \[truncated\]: a function's return address", result.stdout)
    assert "1 with a stack that is truncated" in result.stderr


@pytest.mark.parametrize("python", programs("python", "python3"))
def test_python(python):
    with settled(python, WORKLOADS / "crowd.py", 300) as pid:
        groups = groups_of("-p", pid)

    assert {member["name"] for member in groups[0]["members"]} == {
        f"sleeper-{n}" for n in range(300)
    }
    assert place_of(groups[0], "doze") == sleepers_line("crowd.py")
    assert has_chain(functions(groups[1]), "<module>", "spin")


def test_java():
    java = "java", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1"
    with settled(*java, WORKLOADS / "java/Crowd.java", 200) as pid:
        groups = groups_of("-p", pid)

    assert (groups[0]["count"], place_of(groups[0], "Crowd.doze")) == (
        200,
        sleepers_line("java/Crowd.java"),
    )
    assert group_in(groups, "Crowd.takeLock")["state"] == "lock"
    assert has_chain(functions(group_in(groups, "Crowd.spin")), "Crowd.main", "Crowd.spin")


def test_node(tmp_path):
    script = tmp_path / "stuck.js"
    script.write_text("\nfunction spin() { console.log('ready'); for (;;); }\nspin();\n")
    with settled("node", script) as pid:
        spinner = group_in(groups_of("-p", pid), "spin")
    frame = spinner["stack"][functions(spinner).index("spin")]

    assert (frame["file"], frame["start_line"]) == (str(script), 2)


def test_goroutines(go):
    with settled(go.build("crowd"), 1000) as pid:
        wait_until(lambda: groups_of("-p", pid)[0]["count"] == 1000, "all to be parked")
        groups = groups_of("-p", pid)

    assert (groups[0]["kind"], place_of(groups[0], "main.doze")) == (
        "task",
        sleepers_line("crowd.go"),
    )
    assert has_chain(functions(groups[0]), "main.doze", "runtime.chanrecv")
    assert group_in(groups, "runtime.bgsweep")["remark"] == "the runtime's own"


def test_erlang_processes():
    doze = "fun() -> timer:sleep(infinity) end"
    script = (
        f"register(dozer, spawn({doze})), [spawn({doze}) || _ <- lists:seq(2, 300)],"
        'timer:sleep(100), io:format("ready~n")'
    )
    with settled("erl", "-noshell", "+S", 1, "-eval", script) as pid:
        largest = groups_of("-p", pid)[0]
    names = {member["name"] for member in largest["members"]}

    assert (largest["kind"], largest["state"], largest["count"]) == ("task", "sleep", 300)
    assert place_of(largest, "timer:sleep/1")[0] == "timer.erl"
    assert len(names) == 300 and any(re.fullmatch(r"<0\.\d+\.0> dozer", name) for name in names)


def test_under_sudo_it_names_a_program_that_only_root_can_open(crowd):
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        host = Host(Path(top))
        with settled(shutil.copy(crowd, host.vault), 1, spinners=0) as pid:
            text = host.sudo(STACKTAP, "stacks", "-p", pid).stdout

        assert "%s:%d" % sleepers_line("crowd.c") in text
        assert {path.stat().st_uid for path in host.home.rglob("*")} <= {host.home.stat().st_uid}


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("", 2, "name a target"),
        ("1234", 2, "put -p before its PID"),
        ("-p 4194303 -n few", 2, "not a number"),
        ("-p 4194303", 1, "there is no process 4194303"),
        ("--name no-such-name", 1, "no process matched --name"),
    ],
)
def test_refusals(words, status, cause):
    result = stacktap("stacks", *words.split(), status=status)

    assert cause in result.stderr and not result.stdout


def test_the_agent_refuses_a_moment_that_lasts():
    assert (
        "leave out --off-cpu"
        in agent("--moment", "--off-cpu", "-p", 4194303, "-o", "-", status=2).stderr
    )
    assert "runs already" in agent("--moment", "-o", "-", "--", "true", status=2).stderr
