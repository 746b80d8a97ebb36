"""Erlang dbg traces. tests/workloads/calls.erl made the fixture."""

import gzip
import re

from harness import DATA, folded, stacktap
from imports import convert_to_every_format
from readers import callgrind_annotate, callgrind_costs

TRACE = DATA / "calls.trace.gz"
NAMES = ["calls:worker/1", "calls:fib/1", "calls:even/1", "calls:odd/1", "calls:nap/0"]


def counts(path, *options):
    stacktap("convert", TRACE, "-o", path, *options)
    own = callgrind_costs(path, "calls").own
    return [own[name] for name in NAMES]


def test_counts_are_exact_merged_and_by_process(tmp_path):
    path = tmp_path / "x.callgrind"
    processes = {stack[0] for stack in folded(TRACE, "--group-by", "thread")}
    each = sorted(counts(path, "--thread", process) for process in processes)
    assert each == [[1, 15, 26, 25, 1], [1, 177, 51, 50, 1]]
    for metric in ("cpu", "wall"):
        assert counts(path, "--metric", metric) == [2, 192, 77, 75, 2]
        report = callgrind_annotate(path, "--tree=calling", "--auto=no")
        assert "real numbers of calls" in report
        assert sorted(re.findall(r"calls:fib/1 \((\d+)x\)", report)) == ["190", "2"]


def test_time_scheduled_out_is_wait():
    cpu, wait, wall = (folded(TRACE, "--metric", name) for name in ("cpu", "wait", "wall"))
    assert sum(ns for stack, ns in wait.items() if stack[-1] == "calls:nap/0") >= 99e6
    assert wall == {stack: cpu.get(stack, 0) + wait.get(stack, 0) for stack in cpu | wait}
    assert max(map(len, wall)) <= 6


def test_a_cut_file_says_what_was_kept(tmp_path):
    (tmp_path / "cut").write_bytes(gzip.decompress(TRACE.read_bytes())[:-3])
    report = stacktap("top", tmp_path / "cut", "--strict", status=3).stderr
    assert re.search(r"cut short at byte [\d,]+; messages kept: \d+", report)


def test_a_trace_is_not_said_to_have_samples():
    assert re.search(r"^stacktap: \d+ stacks over", stacktap("top", TRACE).stderr, re.MULTILINE)


def test_converts_to_every_format(tmp_path):
    convert_to_every_format(TRACE, tmp_path)
