"""How `stacktap diff` pairs functions, and its outputs."""

from xml.etree import ElementTree

import pytest
import readers
import stk
from comparing import COSTS, below_main, lead, result, table, window, write_sides
from harness import stacktap
from stk import Frame, Module, Sample, Thread


@pytest.fixture
def inputs(tmp_path):
    return lambda *sides: write_sides(tmp_path, *sides)


def build(name, shift, suffix, costs):
    app = Module(f"/opt/{name}", build_id=f"{shift:08x}", is_executable=True)
    library = Module(f"/lib/libz.so.1.{shift}", build_id=f"{shift:016x}")
    leaves = [
        Frame("helper", app, start=0x1000 + shift, size=16),
        Frame("helper", app, start=0x2000 + shift, size=16),
        Frame("helper", library, start=0x1000 + shift, size=16),
        Frame(f"hash.llvm.{suffix}", app, start=0x3000 + shift, size=16),
        Frame("", library, position=0x4000 + shift),
        Frame("tick", app, stk.JIT, file=f"/{name}/a.js", line=shift),
        Frame("tick", app, stk.JIT, file=f"/{name}/b.js", line=shift),
    ]
    main, thread = Frame("main", app, start=shift, size=16), Thread(shift, shift, name, name)
    return [Sample((main, leaf), weight=cost, thread=thread) for leaf, cost in zip(leaves, costs)]


def test_functions_match_across_builds(inputs, tmp_path):
    costs = [1000 * n for n in range(1, 8)]
    paths = inputs(
        build("old", 16, 123, costs), build("new", 64, 456, [1000, 4000, *costs[2:]])[::-1]
    )

    rows = table(*paths)
    stacktap("diff", *paths, "--group-by", "thread", "-o", tmp_path / "diff.svg")

    assert len(rows) == 8
    assert (rows[0].name, rows[0].growth) == ("helper [new+0x2040]", "+100.0%")
    assert {row.self_change for row in rows[1:]} == {"0"}
    assert picture(tmp_path / "diff.svg")["new (28,000 → 30,000 samples, +7.1%)"]


CHANGED = {"render": 30_000, "parse": 26_000, "encode": 10_000, "verify": 5000, "<new>": 900}


def test_pprof_has_the_base_subtracted(inputs, tmp_path):
    out = tmp_path / "diff.pb.gz"
    before = {("main", f"via{n}", "thin"): 1 for n in range(300)}
    before.update(below_main({**COSTS, "old": 500}, 3))

    stacktap(
        "diff",
        *inputs(before, below_main({**CHANGED, "thin": 100})),
        "-o",
        out,
        "--normalize",
        "steady",
    )

    changes = {"parse": 6000, "<new>": 900, "old": -500}
    assert readers.pprof_costs(out).own == changes
    assert readers.pprof_costs(out).total == 65_600  # of the base, as under -diff_base
    assert readers.pprof_costs(out, "cpu").own["parse"] == 6000 * 10**6


def picture(path):
    groups = ElementTree.parse(path).iterfind(f"{readers.SVG}g[@id='frames']/{readers.SVG}g")
    return {group[0].text: group[1].get("class").split()[0] for group in groups}


def test_flame_graph(inputs, tmp_path):
    out = tmp_path / "diff.svg"
    stacktap("diff", *inputs(below_main({**COSTS, "old": 2000}), below_main(CHANGED)), "-o", out)

    boxes = picture(out)
    assert boxes["parse (20,000 → 26,000 samples, +30.0%)"] == "slower2"
    assert boxes["render (30,000 → 30,000 samples, 0.0%)"] == "noise"
    assert boxes["<new> (0 → 900 samples, new)"] == "slower3"
    assert boxes["old (2,000 → 0 samples, gone)"] == "faster3"
    readers.svg_to_png(out)
    with readers.chromium() as browser:
        browser.do("open", out)
        page = browser.do("hover", "parse")
    figures = ["Before 20,000 samples", "After 26,000 samples", "Change +30.0%, slower"]
    assert page["tooltip"][2:] == figures
    drawn = {box["label"]: box for box in page["boxes"]}
    assert (drawn["parse"]["colour"], drawn["old"]["colour"]) == ("slower2", "faster3")
    assert drawn["parse"]["width"] / drawn["render"]["width"] == pytest.approx(23 / 30, 0.01)


def header(path):
    texts = ElementTree.parse(path).iterfind(f"{readers.SVG}g[@id='summary']/{readers.SVG}text")
    return ["".join(text.itertext()) for text in texts]


def test_a_box_is_coloured_only_where_it_changed(inputs, tmp_path):
    out, others = tmp_path / "diff.svg", below_main({"flush": 3000})
    before = {("main", "parse", "hash"): 3000, ("main", "render", "hash"): 3000, **others}
    after = {("main", "parse", "hash"): 9000, ("main", "render", "hash"): 3020, **others}
    paths = inputs(before, after)

    stacktap("diff", *paths, "-o", out)

    boxes = picture(out)
    assert boxes["hash (3,000 → 9,000 samples, +200.0%)"] == "slower3"
    assert boxes["hash (3,000 → 3,020 samples, +0.7%)"] == "noise"
    assert boxes["main (9,000 → 15,020 samples, +66.9%)"] == "slower3"
    assert boxes["all (9,000 → 15,020 samples, +66.9%)"] == "unjudged"
    assert header(out)[:5] == [*lead(*paths), "parse: slower, +200.0%"]


def test_the_flame_graph_has_the_tables_words_and_faults(inputs, tmp_path):
    out = tmp_path / "diff.svg"
    cut = Sample(("lost",), weight=9000, end=stk.NO_UNWIND_INFO)
    after = [cut, *(Sample(stack, weight=n) for stack, n in below_main(CHANGED).items())]
    paths = inputs(below_main(COSTS), after)

    stacktap("diff", *paths, "--normalize", "total", "-o", out)

    assert header(out)[3].startswith("Fault in After: 11.1% of stacks are truncated")
    assert "much more" in out.read_text() and "much slower" not in out.read_text()


def test_json(inputs, tmp_path):
    old, new = inputs(*(window(below_main(c), 200, whole_run=True) for c in (COSTS, CHANGED)))

    found = result(old, new, "-n", 1, "-o", tmp_path / "diff.svg")

    (row,) = found.pop("functions")
    facts = {"duration_ns": 200 * stk.SECOND, "whole_run": True, "saturated": False, "faults": []}
    facts["hosts"] = 1
    assert found == {
        "metric": "samples",
        "unit": "count",
        "before": {"input": str(old), "total": 65_000, **facts},
        "after": {"input": str(new), "total": 71_900, **facts},
        "normalize": "none",
        "reason": "since both are whole runs",
        "scale": 1,
        "exact": False,
        "hosts": None,
        "changed": 3,
    }
    assert 0 < row["total"].pop("noise") == row["self"].pop("noise") < 6000
    costs = {"before": 20_000, "after": 26_000}
    assert row == dict(
        name="parse", module="app", verdict="slower", cause=True, total=costs, self=costs
    )
    assert picture(tmp_path / "diff.svg")


def test_names_stay_text_in_the_table(inputs):
    assert table(*inputs({("a\n\x1b[2J",): 1}, {("a\n\x1b[2J",): 1}))[0].name == "a\\x0a\\x1b[2J"


def test_profiles_with_nothing_in_common(inputs):
    rows = table(*inputs({("a",): 1000}, {("b",): 100}))
    assert [(row.name, row.growth) for row in rows] == [("a", "gone"), ("b", "new")]


def test_mistakes(inputs, tmp_path):
    old, new = inputs(below_main(COSTS), below_main(CHANGED))
    (tmp_path / "empty.stk").write_bytes(stk.trace({}))
    for words, status, message in [
        ([old], 2, "name two inputs"),
        (["-", "-"], 2, "read only once"),
        ([old, new, "-o", tmp_path / "x.folded"], 2, "folded cannot show a difference"),
        ([old, new, "--normalize", "length"], 2, "is not one of auto"),
        ([old, new, "--json", "-f", "svg", "-o", "-"], 2, "--json takes standard output"),
        ([old, new, "--focus", "<new>"], 1, "old.stk: --focus leaves no sample"),
        ([old, tmp_path / "empty.stk"], 1, "empty.stk: there is nothing to compare"),
    ]:
        assert message in stacktap("diff", *words, status=status).stderr.splitlines()[-1]
