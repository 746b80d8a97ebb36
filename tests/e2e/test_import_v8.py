"""V8's .cpuprofile, and the CPU samples in Chrome traces."""

import json
import shutil
from collections import Counter

import pytest
import stk
from chance import expect_count, expect_share
from harness import ROOT, WORKLOADS, Share, folded, info, run, stacktap
from imports import convert_to_every_format, refusal_under_cap
from recording import record
from v8_profiles import GC, IDLE, START_US, chunked, cpuprofile, nested

MS = 10**6
MAIN = "main", "file:///srv/my%20app.js", 0, 0
WORK = "", "file:///srv/my%20app.js", 11, 4
STACKS = [(MAIN,), (MAIN, WORK), IDLE, IDLE, GC, (MAIN, WORK), ("(program)",)]
CPU = {
    ("main",): MS,
    ("main", "(anonymous my app.js:12)"): 2 * MS,
    ("[gc]",): MS,
    ("(program)",): MS,
}
SPAN = {"ph": "X", "name": "task", "pid": 1, "tid": 2, "ts": START_US, "dur": 9000}


@pytest.fixture
def save(tmp_path):
    def write(document, name="profile"):
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name

    return write


def stacks_of(*arguments):
    return folded(*arguments, "--group-by", "none")


def without(profile, *keys):
    return {key: value for key, value in profile.items() if key not in keys}


def whole_event(profile):
    args = {"data": {"cpuProfile": profile}}
    return [{"ph": "I", "name": "CpuProfile", "pid": 1, "tid": 2, "ts": 9, "args": args}]


FORMS = {
    "bare": lambda profile: profile,
    "wrapped": lambda profile: {"profile": profile},
    "answer": lambda profile: {"id": 3, "result": {"profile": profile}},
    "reversed": lambda profile: dict(
        reversed((profile | {"nodes": profile["nodes"][::-1]}).items())
    ),
    "no times": lambda profile: without(profile, "timeDeltas"),
    "only hits": lambda profile: without(profile, "timeDeltas", "samples"),
    "nested": nested,
    "chunks": chunked,
    "chunks out of order": lambda profile: {"traceEvents": chunked(profile)[::-1]},
    "two profilers": lambda profile: chunked(profile) + chunked(profile, id="0x2"),
    "event": whole_event,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_and_idle_time_is_no_cpu_time(form, save):
    path = save(FORMS[form](cpuprofile(STACKS)))

    assert stacks_of(path) == stacks_of(path, "--metric", "cpu", "--strict") == CPU
    assert stacks_of(path, "--metric", "samples") == {s: ns // MS for s, ns in CPU.items()}
    assert stacks_of(path, "--metric", "wall") == CPU | {("(idle)",): 2 * MS}


def test_functions_pair_with_the_agents(save, tmp_path):
    module = stk.Module("/usr/bin/node", stk.MODULE_JIT)
    places = ("main", 1), ("(anonymous my app.js:12)", 12)
    ours = [stk.Frame(name, module, stk.JIT, file="/srv/my app.js", line=n) for name, n in places]
    stack = *ours, stk.Frame("[regexp]", module, stk.JIT)
    (tmp_path / "a.stk").write_bytes(stk.trace({stack: 3}))
    theirs = save(cpuprofile([(MAIN, WORK, "RegExp: a+")] * 3))

    options = "--normalize", "none", "--json"
    rows = json.loads(stacktap("diff", tmp_path / "a.stk", theirs, *options).stdout)["functions"]

    assert {row["name"] for row in rows} == {frame.name for frame in stack}
    assert len(rows) == 3 and all(row["total"]["before"] and row["total"]["after"] for row in rows)


def test_names_of_eval_data_urls_and_minified_scripts(save):
    functions = [("", "", 0, 0), ("", "data:text/javascript,secret", 2, 0)]
    functions += [("e", "https://a.test/min.js", 0, column) for column in (4095, 8191)]

    assert {name for name, in stacks_of(save(cpuprofile([(f,) for f in functions])))} == {
        "(anonymous <eval>:1)",
        "(anonymous data::3)",
        "e [min.js:1+0x1000]",
        "e [min.js:1+0x2000]",
    }


def test_samples_are_put_in_order_and_selected_by_time(save):
    path = save(cpuprofile([("a",), ("c",), ("b",), ("d",)], [50_000, 1200, -200, 1200]))

    assert stacks_of(path) == {("a",): MS, ("b",): MS // 5, ("c",): MS, ("d",): MS}
    assert set(stacks_of(path, "--from", "+1ms", "--to", "+2ms")) == {("b",), ("c",)}


def test_a_pause_is_a_wait_of_the_sample_that_ends_it_unless_it_is_a_long_call(save):
    spawn = "spawnSync", "node:internal/child_process", 5, 0
    stacks = [(MAIN,)] * 41 + [(WORK,), ("read",), (spawn,)]
    path = save(cpuprofile(stacks, [0] + [1000] * 15 + [4000] * 25 + [31_000, 21_000, 1000]))
    work = ("(anonymous my app.js:12)",)

    assert stacks_of(path) == {("main",): 41 * MS, work: MS, ("read",): 21 * MS}
    waits = stacks_of(path, "--metric", "wait")
    assert waits == {("main",): 75 * MS, work: 30 * MS, ("spawnSync",): MS}


@pytest.mark.parametrize("form", ["bare", "only hits"])
def test_lines_have_their_ticks(form, save):
    profile = cpuprofile([(MAIN,)] * 10)
    profile["nodes"][1]["positionTicks"] = [{"line": 3, "ticks": 7}, {"line": 5, "ticks": 3}]

    assert stacks_of(save(FORMS[form](profile)), "--lines") == {
        ("main (my app.js:3)",): 7 * MS,
        ("main (my app.js:5)",): 3 * MS,
    }


def test_stacks_that_v8_cut_are_marked(save):
    stacks = [("deep",) * 254, ("main",), ("main",) + ("deep",) * 260]

    assert Counter(s[0] for s in stacks_of(save(cpuprofile(stacks)))) == {
        "[truncated]": 1,
        "main": 2,
    }


def test_workers_are_threads_and_can_stall(save, tmp_path):
    rest = ([(MAIN,)] * 2 + [IDLE] * 8) * 15
    main = save(cpuprofile(rest), "CPU.20260102.030405.77.0.001.cpuprofile")
    stalled = cpuprofile(rest + [(MAIN, WORK)] * 200 + rest)
    worker = save(stalled, "CPU.20260102.030405.77.1.002.cpuprofile")

    assert sum(folded(main, worker, "--pid", 77, "--thread", "main").values()) == 30 * MS
    (stall,) = json.loads(stacktap("stalls", main, worker, "--json").stdout)
    assert (stall["thread"], stall["state"]) == ("worker 1", "running")
    convert_to_every_format(worker, tmp_path)


def test_damage(save):
    profile = cpuprofile(STACKS)
    path = save(profile)
    path.write_text(path.read_text().partition('"timeDeltas"')[0][:-8])
    assert stacks_of(path) == CPU
    assert "cut short; samples kept: 7" in stacktap("top", path, "--strict", status=3).stderr

    path.write_text('{"nodes": [{"id": 1, "callFrame": {"fun')
    assert f"{path}, line 1" in stacktap("top", path, status=1).stderr

    profile["samples"][0] = 404
    profile["nodes"][2]["children"] = [2]
    assert "node or time is missing" in stacktap("top", save(profile), "--strict", status=3).stderr
    assert "[truncated]" in {stack[0] for stack in stacks_of(path)}


def test_limit_of_depth(save):
    nodes = [{"id": n + 1, "parent": n or None, "callFrame": {}} for n in range(20_001)]

    assert "limit of 20,000" in refusal_under_cap(save({"nodes": nodes}))


def test_samples_lead_in_a_trace_and_its_spans_stay_as_they_are(save):
    name = {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "page"}}
    other = chunked(cpuprofile([("other",)] * 2), pid=5)
    path = save([SPAN, *chunked(cpuprofile(STACKS)), *other, name])

    assert stacks_of(path, "--thread", "page") == CPU
    assert stacks_of(path, "--pid", 5) == {("other",): 2 * MS}
    assert stacks_of(path, "--lines")[("main (my app.js:1)",)] == MS
    assert "--metric time" in stacktap("top", path).stderr
    assert (
        stacks_of(path, "--metric", "time") == stacks_of(path, "-g", "1ms") == {("task",): 9 * MS}
    )
    assert stacks_of(path, "-g", "1ms", "--metric", "samples") == {("task",): 9}


def test_a_trace_that_lost_its_nodes_shows_its_spans(save):
    path = save([SPAN, *chunked(cpuprofile(STACKS))[2:]])

    assert stacks_of(path) == {("task",): 9 * MS}
    assert "missing, left out: 6" in stacktap("top", path, "--strict", status=3).stderr


def test_the_trace_formats_own_samples(save):
    frames = {"2": {"name": "b", "parent": 1}, "1": {"name": "a"}}
    samples = [
        {"tid": 2, "ts": "10", "sf": 2, "weight": "3", "name": ""},
        {"tid": 2, "ts": 11, "sf": "1"},
        {"tid": 2, "ts": 12, "sf": 2, "weight": 500, "name": "cycles"},
    ]
    event = {"ph": "P", "name": "tick", "pid": 1, "tid": 2, "ts": 13, "stack": ["a", "c"]}
    path = save({"samples": samples, "stackFrames": frames, "traceEvents": [event]})

    assert stacks_of(path, "--pid", 1) == {("a", "b"): 3, ("a",): 1, ("a", "c"): 1}
    assert stacks_of(path, "--metric", "cycles") == {("a", "b"): 500}


SCRIPT = """function outer() { inner(); return 1; }
function inner() { for (const end = Date.now() + 150; Date.now() < end; ); }
outer();"""


def samples_in_inner(trace):
    """By the file itself."""
    events = json.loads(trace.read_text())["traceEvents"]
    parts = [
        ((event["pid"], event["id"]), event["args"]["data"].get("cpuProfile", {}))
        for event in events
        if event["name"] == "ProfileChunk"
    ]
    inner = {
        (key, node["id"])
        for key, part in parts
        for node in part.get("nodes", [])
        if node["callFrame"]["functionName"] == "inner"
    }
    return sum((key, id) in inner for key, part in parts for id in part.get("samples", []))


def check_real_trace(trace):
    stacks = folded(trace, "--metric", "samples", "--strict")
    found = sum(count for stack, count in stacks.items() if stack[-2:] == ("outer", "inner"))

    assert found == samples_in_inner(trace) > 0
    assert info(trace)["default_metric"] == "cpu"


def test_a_trace_by_node(tmp_path):
    options = json.dumps({"categories": ["disabled-by-default-v8.cpu_profiler"]})
    start = f'require("node:trace_events").createTracing({options}).enable();'
    run("node", "-e", start + SCRIPT, cwd=tmp_path)

    check_real_trace(tmp_path / "node_trace.1.log")


@pytest.mark.thorough
def test_a_trace_by_chromium(tmp_path):
    page, trace = tmp_path / "page.html", tmp_path / "trace.json"
    page.write_text(f"<script>{SCRIPT}</script>")

    script = ROOT / "tests/browser/trace.mjs"
    run("node", script, shutil.which("chromium"), page, trace, '"functionName":"inner"')

    check_real_trace(trace)


def shares_of(stacks, functions):
    """Of the time in those functions: each one's own, with what it calls of others, and total."""
    own, total = Counter(), Counter()
    for stack, value in stacks.items():
        names = [name for shown in stack if (name := shown.split(" [")[0]) in functions]
        if names and "[gc]" not in stack:
            own[names[-1]] += value
            total.update(dict.fromkeys(names, value))
    return [{name: Share(n, own.total()) for name, n in c.most_common()} for c in (own, total)]


@pytest.mark.thorough
@pytest.mark.sampled
def test_node_and_the_agent_agree_on_a_run_of_the_typescript_compiler(tmp_path):
    command = "node", "--cpu-prof", "--cpu-prof-dir", tmp_path, WORKLOADS / "node_tsc.js", 0, 1
    trace = record(tmp_path / "a.stk", "--", *command)
    (profile,) = tmp_path.glob("*.cpuprofile")
    frames = {frame for sample in stk.samples(trace.read_bytes()) for frame in sample.stack}
    functions = {frame.name for frame in frames if frame.file.endswith("typescript.js")}
    functions -= {frame.name for frame in frames if not frame.file.endswith("typescript.js")}

    ours, nodes = (shares_of(folded(p, "--metric", "samples"), functions) for p in (trace, profile))

    for (own, total), (other_own, other_total) in (ours, nodes), (nodes, ours):
        for name in list(total)[:30]:
            expect_share(other_total[name]).about(total[name], within=0.1)
        # Its profile is flat: no function has more than a few percent of its own.
        expect_count(len(set(list(own)[:10]) & set(list(other_own)[:40]))).at_least(6)
    assert any(name.startswith("(anonymous typescript.js:") for name in nodes[1])
