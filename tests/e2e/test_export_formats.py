"""What is particular to folded stacks, pprof and callgrind."""

import random
import re
from collections import Counter, defaultdict

import pytest

import readers
from harness import STACKTAP
from profiles import INTERPRETED, JIT, KERNEL, Frame, Module, Owner, Sample
from profiles import describe, export, export_lines

TIMES = {"samples": "count", "cpu": "nanoseconds"}
LIBC = Module("/lib/libc.so.6", "c0ffee", offset=0x26000, address=0x26000)
START = Frame("__libc_start_main", module=LIBC, address=0x27000)
MAIN = Frame("main", file="/s/main.c", start_line=10, line=12, address=0x401020)
PARSE = Frame(
    "ns::parse<int>(char)", "_ZN2ns5parseIiEEvc", "/s/parse.cc", 20, line=25, address=0x401100
)
PEEK = Frame("peek", file="/s/peek.h", start_line=2, line=3, address=0x401100, inlined=1)
READ = Frame("vfs_read", module=Module("[kernel.kallsyms]"), kind=KERNEL)
WORKER = Owner(7, 8, "app", "io/0", ("route", "/a"))
OTHER = Owner(9, 9, "app", "app", ("pid", "mine"))
SAMPLES = [
    Sample([START, MAIN], (1, 1_000_000)),
    Sample([START, MAIN._replace(line=14, address=0x401030), PARSE, PEEK], (6, 6_000_000), WORKER),
    Sample([START, MAIN, READ], (3, 3_000_000), OTHER),
]


def export_example(folder, *options):
    return export(folder, SAMPLES, *options, metrics=TIMES)


@pytest.mark.parametrize(
    "grouping, roots",
    [
        ([], {"app": 10}),
        (["--group-by", "none"], {"__libc_start_main": 10}),
        (["--group-by", "process"], {"app (pid 7)": 7, "app (pid 9)": 3}),
        (["--group-by", "thread"], {"app (tid 7)": 1, "io/0 (tid 8)": 6, "app (tid 9)": 3}),
        (["--group-by", "label:route"], {"route=/a": 6, "__libc_start_main": 4}),
    ],
)
def test_groups_are_the_roots(tmp_path, grouping, roots):
    out = export_example(tmp_path, *grouping)

    stacks = readers.read_folded(out.folded)
    found = Counter()
    for stack, value in stacks.items():
        found[stack[0]] += value
    assert found == roots
    assert readers.svg_stacks(out.svg) == stacks
    if grouping:
        assert readers.pprof_costs(out.pprof) == readers.costs_of(stacks)


def test_folded_lines_inverted_and_annotated(tmp_path):
    out = export_example(tmp_path, "--lines", "--inverted", "--annotate", "--metric", "cpu")

    assert out.folded.read_text().splitlines() == [
        "app;main (main.c:12);__libc_start_main 1000000",
        "app;peek (peek.h:3)_[i];ns::parse<int>(char) (parse.cc:25);main (main.c:14);"
        "__libc_start_main 6000000",
        "app;vfs_read_[k];main (main.c:12);__libc_start_main 3000000",
    ]


def test_folded_joins_what_reads_the_same(tmp_path):
    samples = [
        (["f", "g"], 1),
        ([Frame("f", inlined=1), "g"], 2),
        ([Frame("f", kind=JIT), "g"], 4),
        ([Frame("f", kind=INTERPRETED), "g"], 8),
        (["a;b"], 16),
        (["a:b"], 32),
        (["gone"], 0),
        (["less"], -3),
    ]
    lines = describe(samples)

    export_lines(
        lines, "--group-by", "none", tmp_path / "a.folded", "--annotate", tmp_path / "b.folded"
    )

    assert (tmp_path / "a.folded").read_text() == "a:b 48\nf;g 15\nless -3\n"
    assert (tmp_path / "b.folded").read_text() == "a:b 48\nf;g 9\nf_[i];g 2\nf_[j];g 4\nless -3\n"


def test_folded_names_stay_plain_unless_namesakes_have_one_caller(tmp_path):
    samples = [(["a", Frame("helper", file="a.c")], 1), (["b", Frame("helper", file="b.c")], 2)]

    assert export(tmp_path, samples).folded.read_text() == "app;a;helper 1\napp;b;helper 2\n"


def test_folded_and_svg_do_not_depend_on_the_order_of_samples(tmp_path):
    chance = random.Random(3)
    samples = [
        (chance.choices(["a", "a b", "B", "é"], k=chance.randint(1, 5)), 1) for _ in range(200)
    ]
    first = export(tmp_path, samples)
    folded, svg = first.folded.read_bytes(), first.svg.read_bytes()

    second = export(tmp_path, samples[::-1])

    assert (second.folded.read_bytes(), second.svg.read_bytes()) == (folded, svg)
    assert list(readers.read_folded(first.folded)) == sorted(readers.read_folded(first.folded))


def test_pprof_has_mappings_inlines_metrics_times_and_labels(tmp_path):
    raw = readers.pprof(export_example(tmp_path).pprof, "-raw")

    lines = [" ".join(line.split()) for line in raw.splitlines()]
    assert lines[:2] == ["PeriodType: cpu nanoseconds", "Period: 1000000"]
    assert re.match(r"Time: 2023-11-1[45] \d\d:\d\d:20 ", lines[2]) and lines[3] == "Duration: 10s"
    assert "samples/count[dflt] cpu/nanoseconds" in lines
    assert "pid:[7] process:[app] route:[/a] thread:[io/0] tid:[8]" in lines
    assert "pid:[mine] process:[app] thread:[app] tid:[9]" in lines
    inlined = lines.index("3: 0x401100 M=1 peek /s/peek.h:3 s=2()")
    assert lines[inlined + 1] == "ns::parse<int>(char) /s/parse.cc:25 s=20(_ZN2ns5parseIiEEvc)"
    assert lines[lines.index("Mappings") + 1 :][:2] == [
        "1: 0x401000/0x501000/0x1000 /opt/app/bin/app 0123456789abcdef [FN][FL][LN][IN]",
        "2: 0x26000/0x126000/0x26000 /lib/libc.so.6 c0ffee [FN]",
    ]


def test_pprof_shows_the_chosen_metric_and_filters_by_label(tmp_path):
    out = export_example(tmp_path, "--metric", "cpu")

    assert "Type: cpu\n" in readers.pprof(out.pprof, "-top")
    assert readers.pprof_costs(out.pprof, "samples", "-tagfocus=thread=io/0").own == {"peek": 6}


def test_pprof_starts_with_the_costliest_program_and_keeps_its_names(tmp_path):
    on_disk = Module(str(STACKTAP), is_executable=1, address=0x1000)
    samples = [(["main"], 1), ([START, Frame("recorded", module=on_disk, address=0x9000)], 2)]

    top = readers.pprof(export(tmp_path, samples).pprof, "-top")

    assert top.startswith("File: stacktap\n") and "  recorded\n" in top


def test_pprof_keeps_an_inlined_frame_whose_caller_was_filtered_out(tmp_path):
    raw = readers.pprof(export(tmp_path, [([MAIN, PEEK], 1)]).pprof, "-raw")

    assert "0x401100 M=1 peek" in raw and "0x401020 M=1 main" in raw


def test_callgrind_annotates_source_lines(tmp_path):
    source, header = tmp_path / "main.c", tmp_path / "body.h"
    source.write_text("one\ntwo\nthree\nfour\n")
    header.write_text("included\n")
    main = Frame("main", file=str(source), start_line=1)
    samples = [
        ([main._replace(line=2)], (2, 2_000_000)),
        ([main._replace(line=3), Frame("work", file=str(source), start_line=4, line=4)], (5, 5000)),
        ([main._replace(line_file=str(header), line=1)], (7, 7000)),
    ]

    out = export(tmp_path, samples, "--metric", "cpu", metrics=TIMES)

    report = readers.callgrind_annotate(out.callgrind, "--auto=yes")
    lines = [" ".join(line.split()) for line in report.splitlines()]
    assert "Calls: calls= holds sample counts, not numbers of calls" in lines
    assert "Events recorded: cpu_us samples" in lines
    assert {"2,000 2 two", "5 5 four", "7 7 included"} <= set(lines)
    assert re.fullmatch(r"5 5 => .*main\.c:work \(5x\)", lines[lines.index(". . three") + 1])


@pytest.mark.parametrize("declared", ["src/main.c", ""])
def test_a_function_is_listed_once_however_its_file_is_spelled(tmp_path, declared):
    main = Frame("main", file=declared, start_line=1, line_file="/build/src/main.c", line=2)

    out = export(tmp_path, [([main], 1), ([main._replace(line_file="", line=0)], 2)])

    report = readers.callgrind_annotate(out.callgrind, "--inclusive=yes", "--auto=no")
    assert re.findall(r"(\d+) +(\S+):main ", report) == [("3", "/build/src/main.c")]
    files = re.findall(r"main (\S*):\d+ s=1", readers.pprof(out.pprof, "-raw"))
    assert files == ["/build/src/main.c"] * 2


def read_graph(path):
    """Each (object, function)'s own, incoming and outgoing cost, as KCachegrind binds names."""
    names, now = defaultdict(dict), {}
    own, incoming, outgoing = Counter(), Counter(), Counter()
    for line in path.read_text().splitlines():
        if match := re.fullmatch(r"(c?(ob|fn))=\((\d+)\)(?: (.*))?", line):
            key, kind, number, name = match.groups()
            if name:
                assert int(number) == len(names[kind]) + 1
                owner = now.get("cob", now.get("ob")) if key == "cfn" else now.get("ob")
                names[kind][number] = name if kind == "ob" else (owner, name)
            now[key] = names[kind][number]
        elif line[:1].isdigit():
            cost = int(line.split()[1])
            assert now["fn"][0] == now["ob"]
            (outgoing if "cfn" in now else own)[now["fn"]] += cost
            if "cfn" in now:
                incoming[now.pop("cfn")] += cost
                now.pop("cob", None)
    return own, incoming, outgoing


def test_callgrind_costs_balance_under_recursion(tmp_path):
    samples = [(list("abab"), 1), (list("aaab"), 2), (list("ba"), 4), (["a", START, "a"], 8)]

    own, incoming, outgoing = read_graph(export(tmp_path, samples).callgrind)

    assert (own + outgoing) - incoming == {("???", "[all]"): 15}
    assert not incoming - (own + outgoing)
    assert incoming == {
        ("app", "a"): 15,
        ("app", "b"): 7,
        ("app", "a'2"): 9,
        ("app", "b'2"): 1,
        ("libc.so.6", "__libc_start_main"): 8,
    }


@pytest.mark.parametrize(
    "grouping, objects",
    [
        ("process", {"app (pid 7)": 7, "app (pid 9)": 3}),
        ("thread", {"app (tid 7)": 1, "io|0 (tid 8)": 6, "app (tid 9)": 3}),
    ],
)
def test_callgrind_makes_each_group_an_object(tmp_path, grouping, objects):
    out = export_example(tmp_path, "--group-by", grouping)

    _, incoming, _ = read_graph(out.callgrind)
    assert {owner: cost for (owner, name), cost in incoming.items() if name == "main"} == objects
    assert {owner for owner, _ in incoming} == set(objects)
    assert readers.callgrind_costs(out.callgrind).inclusive["main"] == 10


def test_callgrind_without_sample_counts(tmp_path):
    metrics = {"alloc space": "bytes", "alloc-space": "count"}

    out = export(tmp_path, [(["main", "grow"], (4096, 2))], metrics=metrics)

    assert "calls= is always 1" in readers.callgrind_annotate(out.callgrind)
    assert readers.callgrind_costs(out.callgrind, "alloc_space").own == {"grow": 4096}
    assert readers.callgrind_costs(out.callgrind, "alloc_space_2").own == {"grow": 2}
