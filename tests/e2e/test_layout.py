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
