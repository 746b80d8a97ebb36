"""speedscope output, checked by speedscope's schema and opened in its viewer."""

import json
import shutil
from collections import Counter

import pytest
import stk
from harness import ROOT, run, stacktap
from profiles import Frame, Owner, Sample, describe, export_lines
from test_export import HOSTILE_NAMES

pytestmark = pytest.mark.thorough
VALIDATE = """
const ajv = new (require("ajv"))();
const schema = require("speedscope/dist/release/file-format-schema.json");
if (!ajv.validate(schema, require(process.argv[1]))) throw new Error(ajv.errorsText());
"""


def read(path):
    run("node", "-e", VALIDATE, path, cwd=ROOT)
    return json.loads(path.read_text())


def in_order(document, index=0):
    frames, profile = document["shared"]["frames"], document["profiles"][index]
    stacks = [tuple(frames[frame]["name"] for frame in stack) for stack in profile["samples"]]
    assert profile["endValue"] == sum(profile["weights"])
    return list(zip(stacks, profile["weights"], strict=True))


def test_the_viewer_shows_hostile_names_recursion_and_namesakes(tmp_path):
    path = tmp_path / "a.speedscope.json"
    samples = [([Frame(name, file=name)], 1) for name in HOSTILE_NAMES]
    samples += [(["a", "b"] * 1500, 50), (["a", "a"], 30), ([], 1)]
    samples += [([Frame("helper", file="a.c")], 3), ([Frame("helper", file="b.c")], 4)]

    export_lines(describe(samples), path)

    assert Counter(dict(in_order(read(path)))).total() == 100
    script = ROOT / "tests/browser/speedscope.mjs"
    shown = json.loads(run("node", script, shutil.which("chromium"), path).stdout)
    assert shown["problems"] == []
    assert {name: (total.split()[0], own.split()[0]) for total, own, name in shown["rows"]} == {
        **{text or name: ("1", "1") for name, text in HOSTILE_NAMES.items()},
        "a": ("80", "30"),
        "b": ("50", "50"),
        "helper [a.c]": ("3", "3"),
        "helper [b.c]": ("4", "4"),
        "[no stack]": ("1", "1"),
    }


def test_each_thread_has_its_samples_in_order_and_waits_are_marked(tmp_path):
    trace, path = tmp_path / "a.stk", tmp_path / "a.speedscope.json"
    wait = stk.Sample(("main", "read"), stk.START_NS + 10**7, 5_000_001, stk.BLOCKED)
    other = stk.Sample(("loop",), weight=9, thread=stk.Thread(100, 101, "app", "worker"))
    trace.write_bytes(stk.trace([("main", "b"), ("main", "a"), wait, ("main", "b"), other]))

    stacktap("convert", trace, "-o", path)

    document = read(path)
    assert [(profile["name"], profile["unit"]) for profile in document["profiles"]] == [
        ("app (100)", "nanoseconds"),
        ("worker (101)", "nanoseconds"),
    ]
    assert in_order(document) == [
        (("main", "b"), 10**6),
        (("main", "a"), 10**6),
        (("main", "read", "[waiting]"), 5_000_001),
        (("main", "b"), 10**6),
    ]
    assert in_order(document, document["activeProfileIndex"]) == [(("loop",), 9 * 10**6)]


def test_lines_and_grouping(tmp_path):
    path = tmp_path / "a.speedscope.json"
    samples = [Sample([Frame("f", file="/s/a.c", line=n)], n, Owner(tid=n)) for n in (3, 4)]

    export_lines(describe(samples), "--lines", "--group-by", "none", path)

    document = read(path)
    assert in_order(document) == [(("f (a.c:3)",), 3), (("f (a.c:4)",), 4)]
    assert document["shared"]["frames"][0] == {"name": "f (a.c:3)", "file": "/s/a.c", "line": 3}


def test_no_samples_and_negative_values(tmp_path):
    path = tmp_path / "a.speedscope.json"

    export_lines(describe([]), path)

    assert in_order(read(path)) == []
    refusal = export_lines(describe([(["a"], -1)]), path, status=1).stderr
    assert "negative values, which speedscope cannot show" in refusal
