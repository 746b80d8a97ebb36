"""Stripped Go programs as they run: lines, inlined functions, hidden callers and pprof labels."""

import collections
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import go_switches
import pytest
import readers
import stk
from chance import expect_count, expect_share
from go_programs import go_fixture  # noqa: F401
from go_programs import STRIPPED, attach, expect_job, labels_in, names_of, once_known
from harness import Share, folded, info, run, share, stacktap
from recording import chain_share, record, user_stacks
from symbolizers import section

pytestmark = pytest.mark.sampled
ROUTES = {"parse": 3 / 6, "render": 2 / 6, "store": 1 / 6}
SPIN = "main.(*counter).spin"


class Chains(NamedTuple):
    trace: Path
    account: list[tuple[str, ...]]  # by runtime.CallersFrames, as `convert --lines` would spell it


def without_shapes(stack):
    return tuple(re.sub(r"\[.*\]", "[...]", name) for name in stack)


@pytest.fixture(scope="module")
def chains(go, tmp_path_factory):
    """The process and its file are gone."""
    folder = tmp_path_factory.mktemp("chains")
    program = Path(shutil.copy(go.build("go_chains", STRIPPED), folder))
    lines, _ = attach(folder / "a.stk", [program, 60_000], "700ms")
    program.unlink()
    account = [re.findall(r"(\S+) \S*/(\S+:\d+)\t", line)[::-1] for line in lines]
    return Chains(folder / "a.stk", [tuple(f"{f} ({at})" for f, at in row) for row in account])


def test_stacks_are_as_the_runtime_itself_tells_them(chains):
    stacks = user_stacks(chains.trace, "--lines")
    busy = {stack: count for stack, count in stacks.items() if "main.main" in str(stack)}
    facts = info(chains.trace)

    def is_known(stack):
        return any(without_shapes(stack[1:])[: len(c)] == c for c in chains.account)

    assert len(chains.account) == 3 and "main.inner" in chains.account[0][-1]
    expect_share(Share(facts["whole"], facts["user_stacks"])).at_least(0.99)
    expect_share(share(busy, is_known)).at_least(0.97)
    assert all(is_known(stack) for stack in busy if SPIN in str(stack))
    assert any(stack[-1].startswith("main.mix (go_chains.go:") for stack in busy)
    assert "no debug" not in stacktap("info", chains.trace).stdout


def test_inlined_functions_are_marked_and_can_be_left_out(chains):
    chain = "main.parse", "main.outer_[i]", "main.inner_[i]", SPIN, "main.mix_[i]"
    assert any(stack[-5:] == chain for stack in folded(chains.trace, "--annotate"))
    assert any(stack[-2:] == ("main.parse", SPIN) for stack in folded(chains.trace, "--no-inline"))


def test_labels_select_group_and_reach_pprof(chains, tmp_path):
    grouped = user_stacks(chains.trace, "--group-by", "label:route")
    spinning = {stack: count for stack, count in grouped.items() if SPIN in stack}
    for route, expected in ROUTES.items():
        own = {stack: n for stack, n in grouped.items() if stack[0] == f"route={route}"}
        assert all(f"main.{route}" in stack for stack in own if SPIN in stack)
        expect_share(share(spinning, own.__contains__)).about(expected, within=0.05)

    selected = user_stacks(chains.trace.parent, "--where", "route=store", "--where", "city=Zürich")
    assert sum(selected.values()) == sum(n for s, n in grouped.items() if s[0] == "route=store")
    stacktap("convert", chains.trace, "-o", tmp_path / "a.pb.gz")
    costs = readers.pprof_costs(tmp_path / "a.pb.gz", "samples", "-tagfocus=route=store")
    assert "main.store" in costs.inclusive and "main.parse" not in costs.inclusive


def test_no_symbols_leaves_all_names_to_the_file(go, tmp_path):
    program = Path(shutil.copy(go.build("go_chains", STRIPPED), tmp_path))
    trace = record(tmp_path / "a.stk", "--no-symbols", "--", program, 150)
    payloads = b"".join(block.payload for block in stk.parse_blocks(trace.read_bytes()))

    assert b"main." not in payloads and b".go" not in payloads and b"parse" in payloads
    assert chain_share(user_stacks(trace), "main.parse", "main.outer", "main.inner", SPIN) > 0


def test_perf_data_gains_the_same_from_the_file(go, tmp_path):
    data, program = tmp_path / "perf.data", go.build("go_chains", STRIPPED)
    options = "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 999, "-g"
    run("perf", "record", *options, "-o", data, program, 150)
    stacks = [";".join(stack) for stack in folded(data, "--lines")]

    assert any(re.search(r";main\.serve \(go_chains.go:\d+\);.*;main\.mix \(", s) for s in stacks)


def jobs(go, tmp_path, duration, *names, options=()):
    trace, program = tmp_path / "a.stk", go.build("go_labels", STRIPPED)
    _, said = attach(trace, [program, 60_000, *names], duration, *options)
    return stk.samples(trace.read_bytes()), said


def test_labels_and_callers_on_other_stacks(go, tmp_path):
    names = "systemStack", "systemCalls", "growth", "unlabelled", "constant", "faults"
    samples, said = jobs(go, tmp_path, "800ms", *names)
    growing = [names_of(s) for s in once_known(samples) if "runtime.copystack" in names_of(s)]
    joined = [stack for stack in growing if stack[0] == "runtime.goexit"]

    assert "warning" not in said
    expect_job(samples, "systemStack", "main.systemStack", "runtime.Stack", "runtime.systemstack")
    expect_job(samples, "systemCalls", "main.systemCalls", "syscall.Read")
    expect_job(samples, "growth", "main.descend", "runtime.morestack", "runtime.newstack")
    expect_job(samples, "unread", "main.constant")
    expect_job(samples, "faults", "runtime.goexit", "main.faults", "main.fetch", "runtime.sigpanic")
    assert set(labels_in(samples, "main.unlabelled")) == {()}
    assert set(labels_in(samples, "runtime.sysmon")) <= {()}
    expect_share(Share(len(joined), len(growing))).at_least(0.99)


def test_a_new_label_for_each_request_is_never_stale(go, tmp_path):
    samples, _ = jobs(go, tmp_path, "500ms", "requests")
    ids = set()
    for parity, function in enumerate(["main.even", "main.odd"]):
        for labels in map(dict, filter(None, labels_in(samples, function))):
            assert labels["id"] == labels["again"] and int(labels["id"]) % 2 == parity
            ids.add(labels["id"])
    order = [int(dict(s.thread.labels)["id"]) for s in samples if s.thread.labels]

    expect_count(len(ids)).at_least(50)
    assert order == sorted(order)
    assert (tmp_path / "a.stk").stat().st_size < 20_000 + 60 * len(samples)


def test_a_ring_keeps_labels_and_lines(go, tmp_path):
    ring = tmp_path / "a.ring"
    attach(ring, [go.build("go_chains", STRIPPED), 60_000], "200ms", "--ring", "1M")
    stacks = user_stacks(ring, "--where", "route=parse", "--last", "1m")

    expect_share(chain_share(stacks, "main.parse", "main.outer", SPIN)).at_least(0.9)


def test_the_limits_on_labels(go, tmp_path):
    samples, said = jobs(go, tmp_path, "400ms", "counts", "texts")
    counts = set()
    for labels in filter(None, labels_in(samples, "main.counts")):
        count = int(labels[0][1].split("/")[0])
        assert set(labels) <= {(f"k{i}", f"{count}/{i}") for i in range(count)}
        assert len(labels) == min(count, 32)
        counts.add(count)
    texts = (
        ("bytes", "a\ufffdb\ufffdc"),
        ("fits", "f" * 256),
        ("k" * 255 + "…", "v"),
        ("long", "x" + "é" * 127 + "…"),
    )

    expect_count(len(counts)).at_least(8)
    assert set(labels_in(samples, "main.texts", "main.even")) - {()} == {texts}
    assert {len(labels) for labels in labels_in(samples, "main.texts", "main.odd")} - {0} == {9}
    assert said.count("more than 32 pprof labels, or 2048 bytes") == 1


def test_what_is_no_set_of_labels_does_no_harm(go, tmp_path):
    samples, _ = jobs(go, tmp_path, "200ms", "impostor")
    found = labels_in(samples, "main.impostor")

    expect_share(Share(found[()], found.total())).at_least(0.95)


def test_waits_have_their_goroutines_labels(go, tmp_path):
    samples, _ = jobs(go, tmp_path, "400ms", "blocked", "naps", options=["--off-cpu"])
    waits = collections.Counter()
    for sample in (sample for sample in samples if sample.thread.tid):
        job = [name[5:] for name in names_of(sample) if name in ("main.blocked", "main.naps")]
        assert sample.thread.labels in ((), tuple(("job", name) for name in job))
        waits[sample.thread.labels] += sample.weight * (sample.kind == stk.BLOCKED)

    for job in "blocked", "naps":
        assert 0.2e9 < waits[(("job", job),)] < 0.6e9


def test_cgo(go, tmp_path):
    run("strip", "-o", tmp_path / "a", go.build("go_cgo"))
    attach(tmp_path / "a.stk", [tmp_path / "a", 60_000], "400ms")
    samples = stk.samples((tmp_path / "a.stk").read_bytes())

    go_switches.judge_cgo(samples)
    # This one has a wrapper of the same name.
    assert chain_share(user_stacks(tmp_path / "a.stk"), "runtime.cgocallbackg") > 0


def newer_version(data, program):
    start, _ = section(program, ".go.buildinfo")
    at = data.index(b"go1.", start)
    data[at : at + 6] = b"go1.99"


def older_table(data, program):
    """The runtime would refuse another table, so only its section's header leads elsewhere."""
    data[:] = data.replace(b".gopclntab\0", b".gopclntaX\0")


@pytest.mark.parametrize("change, has_lines", [(newer_version, True), (older_table, False)])
def test_an_unknown_runtime_gets_one_message(go, tmp_path, change, has_lines):
    original, program = go.build("go_chains", STRIPPED), tmp_path / "a"
    change(data := bytearray(original.read_bytes()), original)
    program.write_bytes(data)
    program.chmod(0o755)
    _, said = attach(tmp_path / "a.stk", [program, 60_000], "100ms")
    samples = stk.samples((tmp_path / "a.stk").read_bytes())

    assert said.count("is not that of Go 1.18 to 1.26") == 1 and ("lines" in said) != has_lines
    assert not any(sample.thread.labels for sample in samples)
    assert any("main.mix" in names_of(sample) for sample in samples) == has_lines
