"""A metric that the converter has never heard of, in every output and through every road."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

import comparing
import firefox
import readers
import stk
from harness import ROOT, TOOLS, compile_workload, folded, info, run, stacktap
from pushing import pushing_fixture, server_fixture  # noqa: F401
from recording import wait_until
from reports import costs
from test_export_dot import number, texts
from wire import Sender, stop


class Measured(NamedTuple):
    path: Path  # of a trace of the last hour, with clock samples too
    name: str  # one word
    unit: str  # likewise, and neither a time nor a size, so that every reader shows whole numbers
    own: dict[str, int]  # the self cost of each function that has one

    @property
    def total(self):
        return sum(self.own.values())

    @property
    def arguments(self):
        return self.path, "--metric", self.name, "--group-by", "none"


def measure(folder, *options):
    """With an agent whose made-up source adds 7 for each tick in the program's own code."""
    path = folder / "heat.stk"
    program = compile_workload("kitchen.c", folder / "kitchen")
    run(TOOLS / "agent_with_heat", "-F", 999, "-o", path, *options, "--", program)
    ticks = self_costs(folded(path))
    assert ticks["boil"] and ticks["cook"]
    return Measured(path, "heat", "joules", {name: 7 * ticks[name] for name in ("boil", "cook")})


@pytest.fixture(scope="module", name="measured")
def measured_fixture(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("measured"))


def self_costs(stacks):
    return readers.costs_of(stacks).own


def check_svg(path, measured, _):
    assert self_costs(readers.svg_stacks(path)) == measured.own
    assert f"{measured.total:,} {measured.unit} ({measured.name})" in path.read_text()
    assert " Hz" not in path.read_text(), "that is the rate of the clock"
    readers.svg_to_png(path)


def check_pprof(path, measured, _):
    top = readers.pprof(path, "-top", "-nodefraction=0")
    rows = re.findall(rf"^ *(\d+){measured.unit} .*%  (\S+)", top, re.M)
    assert f"Type: {measured.name}\n" in top
    assert {name: int(own) for own, name in rows} == measured.own


def check_html(path, measured, request):
    browser = request.getfixturevalue("browser")
    page = browser.do("open", path)
    assert measured.name in page["pressed"] and "samples" in page["metrics"]
    assert page["total"] == f"{measured.total:,} {measured.unit}"
    own = {name: number(cost) for name, (cost, _) in costs(page).items()}
    assert +Counter(own) == measured.own
    assert browser.do("boxes")["result"][0][0][1].startswith(f"{measured.total:,} {measured.unit}")
    assert browser.do("drag", 0.0005, 0.9995)["tooltip"][1] == f"Total {page['total']}"
    browser.do("release")
    assert f"of {measured.name} ({measured.unit})" in browser.do("press", "q")["dialog"][1]


def check_folded(path, measured, _):
    assert self_costs(readers.read_folded(path)) == measured.own


def check_speedscope(path, measured, _):
    script = ROOT / "tests/browser/speedscope.mjs"
    shown = json.loads(run("node", script, shutil.which("chromium"), path).stdout)
    own = {name: number(cost.split()[0]) for _, cost, name in shown["rows"]}
    assert (+Counter(own), shown["problems"]) == (measured.own, [])
    assert f"{measured.name} ({measured.unit})" in shown["text"]


def check_firefox(path, measured, _):
    with firefox.loaded(path) as loader:
        assert self_costs(loader.stacks()) == measured.own
    [panel] = json.loads(path.read_text())["meta"]["extra"]
    assert f"weights: {measured.name} ({measured.unit})" in panel["entries"][0]["value"]


def check_dot(path, measured, _):
    graph = json.loads(run("dot", "-Tjson", path).stdout)
    nodes = [texts(node) for node in graph["objects"]]
    own = {n[0]: number(line.split()[1]) for n in nodes for line in n if line.startswith("self ")}
    assert own == measured.own
    assert f"Total: {measured.total:,} {measured.unit} ({measured.name})" in texts(graph)


def check_callgrind(path, measured, _):
    assert readers.callgrind_costs(path, measured.name)[:2] == (measured.total, measured.own)
    assert f"event: {measured.name} : {measured.name} ({measured.unit})\n" in path.read_text()


def check_stk(path, measured, _):
    assert self_costs(folded(path, *measured.arguments[1:])) == measured.own


def formats():
    refusal = stacktap("convert", "-", "-f", "?", "-o", "-", status=2).stderr
    return sorted(set(re.findall(r"(\w+) \(\S*\*\S*\)", refusal)))


@pytest.mark.parametrize("name", formats())
def test_every_format_shows_it(name, measured, tmp_path, request):
    path = tmp_path / {"firefox": "out.json", "speedscope": "out.json"}.get(name, f"out.{name}")
    arguments = [measured.path] if name == "stk" else measured.arguments
    stacktap("convert", *arguments, "-f", name, "-o", path)

    globals()[f"check_{name}"](path, measured, request)


def test_top_info_and_dump_show_it(measured):
    name, unit = measured.name, measured.unit
    top = stacktap("top", *measured.arguments)
    rows = [line.split() for line in top.stdout.splitlines()[1:]]

    assert +Counter({row[-1]: number(row[0]) for row in rows}) == measured.own
    assert f"samples of {name} ({unit})" in top.stderr
    assert {"name": name, "unit": unit, "total": measured.total} in info(measured.path)["metrics"]
    assert info(measured.path)["default_metric"] == "samples"
    assert f", {name} {measured.total:,} {unit}" in stacktap("info", measured.path).stdout
    dump = stacktap("dump", measured.path).stdout
    [kind] = set(re.findall(rf'metric kind=(\d+) name="{name}" unit="{unit}" role=none', dump))
    weights = re.findall(rf"sample .*kind={kind} weight=(\d+)", dump)
    assert sum(map(int, weights)) == measured.total


def test_diff_compares_it(measured, tmp_path):
    once, twice = measured.path, tmp_path / "twice.stk"
    blocks = stk.parse_blocks(once.read_bytes())
    for block in blocks:
        block.run_id ^= 1
    twice.write_bytes(once.read_bytes() + stk.join(blocks))
    arguments = once, twice, "--metric", measured.name, "--normalize", "none"

    found = comparing.result(*arguments)

    assert (found["metric"], found["unit"]) == (measured.name, measured.unit)
    own = {row["name"]: (row["self"]["before"], row["self"]["after"]) for row in found["functions"]}
    assert {name: own[name] for name in measured.own} == {
        name: (cost, 2 * cost) for name, cost in measured.own.items()
    }
    assert f"{measured.total:,} {measured.unit} ({measured.name})" in comparing.lead(*arguments)[0]


def test_it_comes_through_a_ring(tmp_path):
    ring = measure(tmp_path, "--ring", "1M")
    stacktap("snapshot", ring.path, "-o", tmp_path / "snapshot.stk")

    for path in ring.path, tmp_path / "snapshot.stk":
        assert self_costs(folded(path, "--metric", ring.name)) == ring.own


def test_the_collector_stores_and_pushes_it(measured, server, pushing, tmp_path):
    def pushes():
        return [push for push in server.compacted() if push.labels["__name__"] == measured.name]

    blocks = stk.parse_blocks(measured.path.read_bytes())
    with pushing() as collector:
        with Sender(collector.port, blocks[0].run_id) as sender:
            sender.deliver(blocks)
        wait_until(lambda: sum(push.total for push in pushes()) == measured.total, "the push")
        assert "warning" not in stop(collector)

    assert self_costs(folded(tmp_path / "store", "--metric", measured.name)) == measured.own
    paths = [tmp_path / f"{index}.pb.gz" for index in range(len(pushes()))]
    for path, push in zip(paths, pushes()):
        path.write_bytes(push.pprof)
    run("go", "tool", "pprof", "-proto", "-output", tmp_path / "all.pb.gz", *paths)
    check_pprof(tmp_path / "all.pb.gz", measured, None)
