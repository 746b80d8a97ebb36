"""The rules of docs/architecture.md on which folder may include which."""

import graphlib
import re
from pathlib import Path

from harness import ROOT


def folders_included():
    graph = {}
    for top in ("agent", "bpf", "common", "converter"):
        for path in (ROOT / top).rglob("*.[ch]"):
            folder = path.parent.relative_to(ROOT)
            headers = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
            graph.setdefault(folder, set()).update({Path(h).parent for h in headers} - {folder})
    return graph


def test_folders_make_no_circle():
    order = list(graphlib.TopologicalSorter(folders_included()).static_order())

    assert order.index(Path("common/base")) < order.index(Path("agent"))


def test_the_programs_share_only_common():
    allowed = {"agent": {"bpf", "common"}, "bpf": {"common"}, "converter": {"common"}}
    for folder, others in folders_included().items():
        top = folder.parts[0]
        assert {other.parts[0] for other in others} <= {top, *allowed.get(top, ())}, folder


def format_of(folder):
    parts = folder.parts
    is_format = parts[:2] in (("converter", "import"), ("converter", "export")) and len(parts) > 2
    return parts[:3] if is_format and parts[2] != "shared" else None


def test_formats_know_nothing_of_each_other():
    graph = folders_included()

    assert len({format_of(folder) for folder in graph}) > 15
    for folder, others in graph.items():
        if folder.parts[:2] in (("converter", "import"), ("converter", "export")):
            assert {format_of(other) for other in others} <= {format_of(folder), None}, folder


def test_only_commands_and_the_collector_know_of_formats():
    known = {("converter", "import"), ("converter", "export")}
    for folder, others in folders_included().items():
        if folder.parts[:2] not in (("converter", "commands"), ("converter", "collect")):
            assert not {other.parts[:2] for other in others} & known - {folder.parts[:2]}, folder


def test_one_file_knows_metrics_by_their_names():
    word = r'"(samples|cpu|wait|wall|calls|time|contentions|cycles|inuse_\w*|count|nanoseconds)"'
    by_name = [
        r'profile_find_metric\([^;()]*"',
        rf"profile_add_metric\([^,]*,\s*{word}",
        rf"(g_str_\w+|strn?cmp|g_strcmp0|strstr)\([^;\"]*(name|unit|metric)[^;\"]*{word}",
        r"[mM]etric\.(name|unit)( [!=]== [\"'`]|\.(startsWith|endsWith|includes))",
    ]
    sources = [path for path in (ROOT / "converter").rglob("*") if path.suffix in (".c", ".js")]
    found = {path.name for path in sources if re.search("|".join(by_name), path.read_text())}

    assert found == {"metric_traits.c"}
