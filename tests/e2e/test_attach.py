"""The main job: attach to a running program, and get whole stacks in the right amounts."""

import re
import resource
import subprocess

import pytest
from chance import expect_count, expect_share
from harness import (
    AGENT,
    STACKTAP,
    WORKLOADS,
    Share,
    compile_workload,
    folded,
    info,
    run,
    running,
    share,
)
from recording import (
    chain_share,
    free_port,
    record,
    recording,
    rooted_share,
    stolen_seconds,
    user_stacks,
    wait_until,
)

pytestmark = pytest.mark.sampled


def test_known_shares(tmp_path):
    with running(compile_workload("shares.c", tmp_path / "shares"), 60) as target:
        stacks = user_stacks(record(tmp_path / "a.stk", "-p", target.pid, "-d", "8s"))

    expect_share(rooted_share(stacks, {"_start"})).at_least(0.995)
    for expected, chain in [
        (0.50, ("through_inlines", "outer_inline", "inner_inline", "burn")),
        (0.30, ("through_libc", "compare", "burn")),
        (0.15, ("deep",) * 300 + ("burn",)),
        (0.05, ("through_signal", "on_signal", "burn")),
    ]:
        expect_share(chain_share(stacks, "main", *chain)).about(expected, within=0.02)


def test_python(tmp_path):
    with running("/usr/bin/python3", WORKLOADS / "interpreter.py") as target:
        trace = record(tmp_path / "a.stk", "-p", target.pid, "-d", "10s")

    expect_share(rooted_share(user_stacks(trace), {"_start"})).at_least(0.995)
    warm = info(trace, "--from", "+5s")
    expect_share(Share(warm["unwound_in_kernel"], warm["samples"])).at_least(0.95)


def test_redis(tmp_path):
    port = free_port()
    with running(
        "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", cwd=tmp_path
    ) as server:
        wait_until(
            lambda: not run("redis-cli", "-p", port, "ping", status=None).returncode, "redis"
        )
        with recording(tmp_path / "a.stk", "-p", server.pid):
            run("redis-benchmark", "-p", port, "-n", 20000, "-t", "set,get,lpush,lrange_100,zadd")

    stacks = user_stacks(tmp_path / "a.stk")
    expect_share(rooted_share(stacks)).at_least(0.995)
    expect_share(chain_share(stacks, "main", "aeMain")).at_least(0.95)


def test_compiler(tmp_path):
    source = tmp_path / "a.cc"
    source.write_text(
        '#include <regex>\nbool f(char *s) { return regex_match(s, std::regex("a")); }'
    )
    trace = record(tmp_path / "a.stk", "--", "g++", "-O2", "-S", "-o", tmp_path / "a.s", source)

    stacks = {stack: count for stack, count in user_stacks(trace).items() if stack[0] == "cc1plus"}
    expect_share(rooted_share(stacks)).at_least(0.995)


def test_follows_threads_children_dlopen_and_exec(tmp_path):
    family = compile_workload("family.c", tmp_path / "family")
    library = compile_workload(
        "named.c", tmp_path / "a.so", "-shared", "-fPIC", "-DNAME=in_library"
    )
    program = compile_workload("named.c", tmp_path / "successor", "-DNAME=after_exec")
    trace = tmp_path / "a.stk"
    with running(program, 60000), running(
        family, library, program, stdin=subprocess.PIPE
    ) as target:
        with recording(trace, "-p", target.pid):
            target.communicate(b"\n")

    stacks = user_stacks(trace)
    expect_share(rooted_share(stacks)).at_least(0.99)
    for chain in [
        ("family", "start_thread", "in_thread"),
        ("family", "main", "in_child"),
        ("family", "main", "in_library"),
        ("successor", "main", "after_exec"),
    ]:
        expect_share(chain_share(stacks, *chain)).about(0.25, within=0.05)
    expect_share(chain_share(user_stacks(trace, "--thread", "worker"), "in_thread")).at_least(0.98)
    assert chain_share(user_stacks(trace, "--pid", target.pid), "in_child") == 0


def test_short_programs_get_their_due(tmp_path):
    program = compile_workload("named.c", tmp_path / "short")
    loop = f"for i in $(seq 600); do {program} 3; done"
    with running("bash", "-c", f"read; {loop}", stdin=subprocess.PIPE) as target:
        with recording(tmp_path / "a.stk", "-p", target.pid):
            before, stolen_before = resource.getrusage(resource.RUSAGE_CHILDREN), stolen_seconds()
            target.communicate(b"\n")
            after = resource.getrusage(resource.RUSAGE_CHILDREN)

    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    due, stolen = 999 * seconds, 999 * (stolen_seconds() - stolen_before)
    expect_count(info(tmp_path / "a.stk")["samples"]).about(due, 0.1 * due, stolen=stolen)


def test_kernel_frames_follow_the_system_call(tmp_path):
    command = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=200"]
    stacks = folded(record(tmp_path / "a.stk", "--", *command), "--annotate")

    found = chain_share(stacks, "__libc_start_call_main", "do_syscall_64_[k]", "vfs_read_[k]")
    expect_share(found).at_least(0.9)


def test_pipe_into_the_converter(tmp_path):
    program = compile_workload("named.c", tmp_path / "piped")
    pipeline = (
        f"{AGENT} -F 999 --label service=café -o - -- sh -c 'echo words; {program} 200' | "
        f"{STACKTAP} convert - --group-by label:service -f folded -o -"
    )
    result = run("bash", "-o", "pipefail", "-c", pipeline)

    assert "words" in result.stderr
    lines = dict(line.rsplit(" ", 1) for line in result.stdout.splitlines())
    stacks = {stack: int(count) for stack, count in lines.items()}
    expect_share(share(stacks, lambda stack: "café" in stack and ";named" in stack)).at_least(0.9)


def test_bpf_programs_that_are_gone_have_their_own_names(tmp_path):
    program = compile_workload("bpf_programs.c", tmp_path / "programs")
    stacks = folded(record(tmp_path / "a.stk", "--", program))

    for name in ("first", "second", "third"):
        pattern = re.compile(f"bpf_prog_[0-9a-f]+_{name}")
        found = share(stacks, lambda stack: pattern.fullmatch(stack[-1]))
        expect_share(found).about(0.32, within=0.04)
