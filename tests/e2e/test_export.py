"""What holds in every format, as each one's real reader shows it."""

import gzip
import random
import re
from collections import Counter

import pytest

import readers
from harness import WORKLOADS, agent, info, stacktap
from profiles import APP, TRUNCATED, Frame, Module, Owner, Sample, describe, export, export_lines
from profiles import output_paths

TIMES = {"samples": "count", "cpu": "nanoseconds"}


def first_visits(costs):
    """Without callgrind's root, and with f'2 and f'3 counted as the f that they are."""
    own = Counter()
    for name, cost in costs.own.items():
        own[re.sub(r"'\d+$", "", name)] += cost
    later = re.compile(r"\[all\]|.*'\d+")
    inclusive = {name: cost for name, cost in costs.inclusive.items() if not later.fullmatch(name)}
    return readers.Costs(costs.total, dict(own), inclusive)


def test_readers_agree_on_every_function_under_any_recursion(tmp_path):
    chance = random.Random(2)
    stacks = Counter()
    for _ in range(300):
        stacks[tuple(chance.choices("abcdef", k=chance.randint(1, 12)))] += chance.randint(1, 9)
    expected = readers.costs_of(stacks)

    out = export(tmp_path, list(stacks.items()), "--group-by", "none")

    assert readers.read_folded(out.folded) == stacks
    assert readers.svg_stacks(out.svg) == stacks
    assert readers.pprof_costs(out.pprof) == expected
    callgrind = readers.callgrind_costs(out.callgrind)
    assert first_visits(callgrind) == expected
    assert max(callgrind.inclusive.values()) == expected.total


def test_readers_agree_on_a_recording_of_python(tmp_path):
    trace, out = tmp_path / "python.stk", output_paths(tmp_path)
    python = ["timeout", "1", "/usr/bin/python3", WORKLOADS / "interpreter.py"]
    agent("-F", "499", "-o", trace, "--", *python, status=124)

    stacktap("convert", trace, *(word for path in out for word in ("-o", path)))

    total = info(trace)["samples"]
    pprof, callgrind = readers.pprof_costs(out.pprof), readers.callgrind_costs(out.callgrind)
    folded = readers.costs_of(readers.read_folded(out.folded))
    picture = readers.svg_boxes(out.svg)[0]
    assert 0 < total == pprof.total == callgrind.total == folded.total == picture.total
    assert first_visits(callgrind).own == pprof.own
    assert max(pprof.inclusive.values()) <= total
    assert max(callgrind.inclusive.values()) == total
    nanoseconds = readers.pprof_costs(out.pprof, "cpu").total
    assert readers.callgrind_costs(out.callgrind, "cpu_us").total == (nanoseconds + 500) // 1000


def test_times_agree_though_no_sample_is_a_whole_microsecond(tmp_path):
    samples = [Sample(["main", f"f{i}"], (1, 1_001_499)) for i in range(1000)]

    out = export(tmp_path, samples, "--metric", "cpu", metrics=TIMES)

    assert sum(readers.read_folded(out.folded).values()) == 1_001_499_000
    assert readers.svg_boxes(out.svg)[0].total == 1_001_499_000
    assert readers.pprof_costs(out.pprof, "cpu").total == 1_001_499_000
    callgrind = readers.callgrind_costs(out.callgrind, "cpu_us")
    assert (
        callgrind.total == callgrind.inclusive["main"] == sum(callgrind.own.values()) == 1_001_499
    )
    assert set(callgrind.own.values()) == {1001, 1002}


HOSTILE_NAMES = {
    "<[u8; 32] as Hash>::hash": None,
    "two words": None,
    "worker 12": None,
    "line\nbreak\r 7\nfn=(1) x": "line\\x0abreak\\x0d 7\\x0afn=(1) x",
    "a && b &amp; \"c\" 'd' \\": None,
    "</script><script>alert(1)</script>": None,
    "]]><!-- <image href='x'/>": None,
    "\x1b[2J\u202eevil": "\\x1b[2J\\u202eevil",
    "ééééééééé".encode()[:15]: "ééééééé\ufffd",
    "(7) operator()": None,
    "main::{lambda(int)#2}::operator()(int) const": None,
    "%s%n": None,
}


def test_hostile_names_stay_text(tmp_path):
    samples = [
        Sample([Frame(name, name), "leaf"], value, Owner(value, value, name, name))
        for value, name in enumerate(HOSTILE_NAMES, 1)
    ]
    shown = {text or name: value for value, (name, text) in enumerate(HOSTILE_NAMES.items(), 1)}
    total = sum(shown.values())

    out = export(tmp_path, samples, name="</title>\n\x1b[0m")

    folded = {name: name.replace(";", ":").replace("worker 12", "worker_12") for name in shown}
    assert readers.read_folded(out.folded) == {
        (folded[name], folded[name], "leaf"): value for name, value in shown.items()
    }
    assert readers.svg_stacks(out.svg) == {(name, name, "leaf"): shown[name] for name in shown}
    assert readers.pprof_costs(out.pprof).inclusive == {**shown, "leaf": total}
    assert first_visits(readers.callgrind_costs(out.callgrind)).inclusive == {
        **shown,
        "leaf": total,
    }
    tags = readers.pprof(out.pprof, "-tags")
    assert all(name in tags for name in shown)
    assert b"\x1b[" not in gzip.decompress(out.pprof.read_bytes())
    assert not any(b"\x1b" in path.read_bytes() for path in (out.folded, out.callgrind, out.svg))


def test_hostile_file_module_metric_and_label_names_stay_text(tmp_path):
    evil = "x\n</script>]]>\x1b[1m&"
    frame = Frame("f", file=evil, line=3, module=Module(evil))
    samples = [Sample([frame], 5, Owner(labels=("k", evil)))]

    out = export(tmp_path, samples, "--lines", "--group-by", "label:k", metrics={evil: evil})

    group = "k=x\\x0a</script>]]>\\x1b[1m&"
    expected = {(group, "f (script>]]>\\x1b[1m&:3)"): 5}
    assert readers.read_folded(out.folded) == readers.svg_stacks(out.svg) == expected
    assert group in readers.pprof(out.pprof, "-traces")
    assert re.search(r"^ *5 +PROGRAM TOTALS", readers.callgrind_annotate(out.callgrind), re.M)
    assert not any(b"\x1b" in path.read_bytes() for path in (out.folded, out.callgrind, out.svg))


@pytest.mark.parametrize(
    "first, second, names",
    [
        ({"file": "/s/a.c"}, {"file": "/s/b.c"}, ["a.c", "b.c"]),
        ({"file": "/s/x/util.c"}, {"file": "/s/y/util.c"}, ["/s/x/util.c", "/s/y/util.c"]),
        ({"file": "a.c", "start_line": 3}, {"file": "a.c", "start_line": 9}, ["a.c:3", "a.c:9"]),
        ({"discriminator": 0x10}, {"discriminator": 0x90}, ["app+0x10", "app+0x90"]),
        ({"module": Module("/l/a.so")}, {"module": Module("/l/b.so")}, ["a.so", "b.so"]),
        ({"module": Module("[kernel]")}, {"file": "/s/lib.c"}, ["kernel", "lib.c"]),
    ],
)
def test_static_functions_with_one_name_are_not_merged(tmp_path, first, second, names):
    samples = [(["main", Frame("helper", **first)], 3), (["main", Frame("helper", **second)], 5)]
    expected = {f"helper [{names[0]}]": 3, f"helper [{names[1]}]": 5}

    out = export(tmp_path, samples, "--group-by", "none")

    assert readers.costs_of(readers.read_folded(out.folded)).own == expected
    assert readers.pprof_costs(out.pprof).own == expected
    assert readers.callgrind_costs(out.callgrind).own == expected
    boxes = [box.total for box in readers.svg_boxes(out.svg) if box.path == ("main", "helper")]
    assert boxes == [3, 5]


def test_one_function_in_two_builds_or_two_libraries_keeps_its_name(tmp_path):
    rebuilt = APP._replace(build_id="ffff")
    samples = [
        ([Frame("work", file="a.c", start_line=3)], 1),
        ([Frame("work", file="a.c", start_line=4, module=rebuilt)], 2),
        ([Frame("inline", file="a.h", start_line=7)], 4),
        ([Frame("inline", file="a.h", start_line=7, module=Module("/l/a.so"))], 8),
    ]

    out = export(tmp_path, samples)

    assert readers.read_folded(out.folded) == {("app", "work"): 3, ("app", "inline"): 12}
    assert readers.pprof_costs(out.pprof).own == {"work": 3, "inline": 12}


def test_a_stack_3000_deep(tmp_path):
    stack = tuple(f"level{depth}" for depth in range(3000))

    out = export(tmp_path, [(stack, 3), ([TRUNCATED, "level7"], 1)], "--group-by", "none")

    expected = {stack: 3, ("[truncated]", "level7"): 1}
    assert readers.read_folded(out.folded) == expected
    assert readers.pprof_costs(out.pprof) == readers.costs_of(expected)
    assert first_visits(readers.callgrind_costs(out.callgrind)) == readers.costs_of(expected)
    assert readers.svg_stacks(out.svg)[(*stack[:1798], "[pruned]")] == 3
    readers.svg_to_png(out.svg)


@pytest.mark.parametrize("samples, total", [([], 0), ([([], 4), (["main"], 1)], 5)])
def test_no_samples_and_samples_with_no_stack(tmp_path, samples, total):
    out = export(tmp_path, samples, "--group-by", "none")

    assert sum(readers.read_folded(out.folded).values()) == total
    assert readers.svg_boxes(out.svg)[0].total == total
    assert readers.pprof_costs(out.pprof).total == total
    assert f"\ntotals: {total}\n" in out.callgrind.read_text()


@pytest.mark.parametrize(
    "name, values, message",
    [
        ("a.svg", (5, -2), "negative values, which a flame graph cannot show; write pprof"),
        ("a.callgrind", (5, -2), "negative values, which callgrind cannot show; write pprof"),
        ("a.svg", (2**62, 2**62), "add up to more than 2^63"),
        ("a.folded", (2**62, 2**62), "add up to more than 2^63"),
        ("a.callgrind", (2**62, 2**62), "add up to more than 2^63"),
    ],
)
def test_values_that_a_format_cannot_hold_are_refused(tmp_path, name, values, message):
    lines = describe([(["a"], values[0]), (["b"], values[1])])

    assert message in export_lines(lines, tmp_path / name, status=1).stderr


@pytest.mark.parametrize(
    "name, start",
    [
        ("x.pb.gz", b"\x1f\x8b"),
        ("x.pprof", b"\x1f\x8b"),
        ("callgrind.out.12", b"# callgrind format\n"),
        ("callgrind.out.12.svg", b"<?xml"),
        ("X.SVG", b"<?xml"),
        ("x.folded", b"app;main 1\n"),
    ],
)
def test_the_name_tells_the_format(tmp_path, name, start):
    export_lines(describe([(["main"], 1)]), tmp_path / name)

    assert (tmp_path / name).read_bytes().startswith(start)


def test_wrong_usage_lists_the_choices(tmp_path):
    lines = describe([(["main"], 1)])

    assert "-f: svg (*.svg), pprof" in export_lines(lines, tmp_path / "x.png", status=2).stderr
    for grouping in ("cpu", "label:"):
        message = export_lines(lines, "--group-by", grouping, status=2).stderr
        assert "none, process, thread or label:KEY" in message
