"""The call graph, as Graphviz reads it."""

import json
import random
from collections import Counter

import readers
from harness import run
from profiles import Frame, Sample, describe, export_lines
from test_export import HOSTILE_NAMES


def texts(element):
    return [step["text"] for step in element.get("_ldraw_", []) if step["op"] == "T"]


def number(text):
    return int(text.replace(",", ""))


class Graph:
    """What Graphviz draws."""

    def __init__(self, folder, samples, *options, **profile):
        path = folder / "out.dot"
        export_lines(describe(samples, **profile), "--group-by", "none", *options, path)
        drawn = run("dot", "-Tjson", path)
        assert drawn.stderr == ""
        graph = json.loads(drawn.stdout)
        self.caption, self.own, self.inclusive = texts(graph), {}, {}
        names = []
        for node in graph.get("objects", []):
            *lines, total = texts(node)
            own = lines.pop() if lines[-1].startswith("self ") else None
            names.append("".join(lines))
            self.inclusive[names[-1]] = number(total.split()[1])
            if own:
                self.own[names[-1]] = number(own.split()[1])
        edges = {(names[e["tail"]], names[e["head"]]): e for e in graph.get("edges", [])}
        self.edges = {ends: number(edge["label"]) for ends, edge in edges.items()}
        self.dashed = {ends for ends, edge in edges.items() if edge.get("style") == "dashed"}


def test_a_sample_counts_once_under_any_recursion(tmp_path):
    chance = random.Random(3)
    stacks = Counter(tuple(chance.choices("abcd", k=chance.randint(1, 12))) for _ in range(200))
    calls = Counter()
    for stack, value in stacks.items():
        calls.update(dict.fromkeys(zip(stack, stack[1:]), value))

    graph = Graph(tmp_path, list(stacks.items()))

    assert (200, graph.own, graph.inclusive) == readers.costs_of(stacks)
    assert graph.edges == calls
    assert graph.caption == ["Total: 200 samples"]


def test_hostile_names_stay_text(tmp_path):
    names = {**HOSTILE_NAMES, "\\N\\G\\l &lt; {a|b}": None, '"] n0 [URL="x': None}
    graph = Graph(tmp_path, [Sample([Frame(name)]) for name in names], name='"\\G\n')
    assert graph.own == {text or name: 1 for name, text in names.items()}
    assert graph.caption[0] == '"\\G\\x0a'


def test_namesakes_stay_apart_and_long_names_are_cut(tmp_path):
    samples = [Sample([Frame("helper", file=file), "é" * 50_000]) for file in ("a.c", "b.c")]
    graph = Graph(tmp_path, samples, "--inverted")
    assert set(graph.edges) == {("é" * 120 + "…", f"helper [{file}]") for file in ("a.c", "b.c")}


def test_pruning_is_marked_and_keeps_the_total(tmp_path):
    samples = [Sample(["main", f"via{n}", "hot"], 3) for n in range(1000)]
    samples += [Sample(["main", f"cold{n}"]) for n in range(1000)]

    graph = Graph(tmp_path, samples)

    assert graph.inclusive == {"main": 4000, "hot": 3000}
    assert graph.edges == {("main", "hot"): 3000} and graph.dashed == {("main", "hot")}
    assert graph.caption[1].startswith("Pruned: 2,000 functions, whose own cost is 1,000 (25")


def test_a_deep_stack_keeps_its_leaf(tmp_path):
    graph = Graph(tmp_path, [Sample([f"f{n}" for n in range(3000)], 5)])
    assert graph.own == {"f2999": 5}
    assert len(graph.inclusive) == len(graph.edges) + 1 == 80
