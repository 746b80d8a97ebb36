"""stacktap diff. tests/bench/diff_trials.py tries it on real recordings."""

import random
from typing import NamedTuple
from xml.etree import ElementTree

import pytest
import readers
import stk
from harness import stacktap
from stk import Frame, Module, Sample, Thread

COSTS = {"render": 30_000, "parse": 20_000, "encode": 10_000, "verify": 5000}


class Row(NamedTuple):
    verdict: str
    before: str
    after: str
    change: str
    growth: str
    noise: str
    total_change: str
    total_growth: str
    module: str
    name: str


def below_main(costs, factor=1):
    return {("main", name): round(cost * factor) for name, cost in costs.items()}


@pytest.fixture
def inputs(tmp_path):
    def write(*sides):
        paths = tmp_path / "old.stk", tmp_path / "new.stk"
        for path, side in zip(paths, sides):
            path.write_bytes(side if isinstance(side, bytes) else stk.trace(side))
        return paths

    return write


def table(*arguments):
    lines = stacktap("diff", *arguments).stdout.splitlines()[1:]
    return [Row(*line.split(maxsplit=9)) for line in lines]


def marks(rows):
    return {row.name: (row.verdict, row.growth) for row in rows if row.verdict != "noise"}


def test_a_longer_run_with_one_slower_function(inputs):
    rows = table(*inputs(below_main(COSTS), below_main({**COSTS, "parse": 22_000}, 3)))
    assert rows[0][:5] == ("slower", "60,000", "66,000", "+6,000", "+10.0%")
    assert marks(rows) == {"parse": ("slower", "+10.0%")}
    assert {row.change for row in rows[1:]} == {"0"}


def test_a_function_with_most_of_the_cost_does_not_set_the_scale(inputs):
    before, after = {**COSTS, "render": 300_000}, {**COSTS, "render": 240_000}
    rows = table(*inputs(below_main(before), below_main(after)))
    assert marks(rows) == {"render": ("faster", "-20.0%")}


def test_of_two_functions_the_slower_is_first(inputs):
    before, after = {"a": 5000, "b": 5000}, {"a": 4990, "b": 5500, "stray": 15}
    assert table(*inputs(below_main(before), below_main(after)))[0].name == "b"


def test_within_noise_a_likely_change_precedes_stray_samples(inputs):
    before = {name: cost // 10 for name, cost in COSTS.items()}
    after = {**before, "parse": 2040, "stray": 5}
    rows = table(*inputs(below_main(before), below_main(after)))
    assert (rows[0].verdict, rows[0].name) == ("noise", "parse")


@pytest.mark.parametrize("milliseconds, marked", [(45, set()), (55, {"stalled"})])
def test_one_stall_is_no_change(inputs, milliseconds, marked):
    costs = {name: cost // 20 for name, cost in COSTS.items()}
    sides = costs, {**costs, "stalled": milliseconds}
    traces = [stk.trace(below_main(side), frequency=1000) for side in sides]
    assert set(marks(table(*inputs(*traces)))) == marked


def test_a_caller_of_shared_code_is_found(inputs):
    def calls(costs):
        return {("main", name, name + "_inner", "burn"): cost for name, cost in costs.items()}

    rows = table(*inputs(calls(COSTS), calls({**COSTS, "parse": 23_000})))
    assert (rows[0].verdict, rows[0].name) == ("(slower)", "parse_inner")


def simulate(chance, costs, spread):
    """A run of any length, where each cost moves by `spread` and is then sampled."""
    length = chance.uniform(0.7, 2)
    means = {name: cost * length * chance.gauss(1, spread) for name, cost in costs.items()}
    counts = {name: round(chance.gauss(mean, mean**0.5)) for name, mean in means.items()}
    return below_main({name: count for name, count in counts.items() if count > 0})


MANY = {f"f{rank}": 12_000 / rank for rank in range(1, 200)}


def test_a_slower_function_is_first(inputs):
    chance, slower = random.Random(1), {**MANY, "f2": 1.1 * MANY["f2"]}
    tries = [
        table(*inputs(*(simulate(chance, c, 0.01) for c in (MANY, slower))))[0] for _ in range(10)
    ]
    assert sum(row.name == "f2" for row in tries) >= 9


@pytest.mark.parametrize("spread", [0, 0.015, 0.08])
def test_equal_programs_get_no_marks(inputs, spread):
    chance = random.Random(2)
    tries = [table(*inputs(*(simulate(chance, MANY, spread) for _ in "ab"))) for _ in range(10)]
    assert sum(not marks(rows) for rows in tries) >= 9


def test_a_function_that_wanders_within_a_run_has_more_noise(inputs):
    def stretch(*parse):
        costs = [{**COSTS, "parse": cost} for cost in parse for _ in range(24)]
        return [Sample((name,), weight=n) for each in costs for name, n in each.items()]

    steady, higher = stretch(20_000, 20_000), stretch(26_000, 26_000)
    assert marks(table(*inputs(steady, higher))) == {"parse": ("slower", "+30.0%")}
    assert marks(table(*inputs(steady, stretch(20_000, 32_000)))) == {}


def test_phases_are_not_noise(inputs):
    def phases(costs):
        return [Sample((name,), weight=100) for name, n in costs.items() for _ in range(n // 100)]

    rows = table(*inputs(phases(COSTS), phases({**COSTS, "render": 33_000})))
    assert marks(rows) == {"render": ("slower", "+10.0%")}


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
    assert {row.change for row in rows[1:]} == {"0"}
    assert picture(tmp_path / "diff.svg")["new (28,000 → 30,000 samples, +7.1%)"]


@pytest.mark.parametrize(
    "by, before",
    [("steady", "3,000"), ("total", "4,000"), ("duration", "6,000"), ("none", "2,000")],
)
def test_normalizations_allow_for_the_rate(inputs, by, before):
    def run(costs, frequency, seconds):
        writer = stk.Writer(frequency=frequency)
        for name, cost in zip("abc", costs):
            writer.add(Sample((name,), weight=cost))
        return writer.finish(stk.START_NS + seconds * stk.SECOND)

    paths = inputs(run([1000] * 3, 100, 10), run([3000, 3000, 6000], 200, 30))
    assert {row.before for row in table(*paths, "--normalize", by)} == {before}


CHANGED = {"render": 30_000, "parse": 26_000, "encode": 10_000, "verify": 5000, "<new>": 900}


def test_pprof_has_the_base_subtracted(inputs, tmp_path):
    out = tmp_path / "diff.pb.gz"
    before = {("main", f"via{n}", "thin"): 1 for n in range(300)}
    before.update(below_main({**COSTS, "old": 500}, 3))

    stacktap("diff", *inputs(before, below_main({**CHANGED, "thin": 100})), "-o", out)

    changes = {"parse": 6000, "<new>": 900, "old": -500}
    assert readers.pprof_costs(out).own == changes
    assert readers.pprof_costs(out).total == 65_600  # of the base, as under -diff_base
    assert readers.pprof_costs(out, "cpu").own["parse"] == 6000 * 10**6


def picture(path):
    groups = ElementTree.parse(path).iterfind(f"{readers.SVG}g[@id='frames']/{readers.SVG}g")
    return {group[0].text: group[1].get("class").split()[0] for group in groups}


def test_flame_graph(inputs, tmp_path):
    out = tmp_path / "diff.svg"
    stacktap("diff", *inputs(below_main({**COSTS, "old": 2000}, 2), below_main(CHANGED)), "-o", out)

    boxes = picture(out)
    assert boxes["parse (20,000 → 26,000 samples, +30.0%)"] == "slower2"
    assert boxes["render (30,000 → 30,000 samples, 0.0%)"] == "noise"
    assert boxes["<new> (0 → 900 samples, new)"] == "slower3"
    assert boxes["old (2,000 → 0 samples, gone)"] == "faster3"
    readers.svg_to_png(out)
    with readers.chromium() as browser:
        browser.do("open", out)
        page = browser.do("hover", "parse")
    assert page["tooltip"][2:] == ["Before 20,000 samples", "After 26,000 samples", "Change +30.0%"]
    drawn = {box["label"]: box for box in page["boxes"]}
    assert (drawn["parse"]["colour"], drawn["old"]["colour"]) == ("slower2", "faster3")
    assert drawn["parse"]["width"] / drawn["render"]["width"] == pytest.approx(23 / 30, 0.01)


def test_names_stay_text_in_the_table(inputs):
    assert table(*inputs({("a\n\x1b[2J",): 1}, {("a\n\x1b[2J",): 1}))[0].name == "a\\x0a\\x1b[2J"


def test_profiles_with_nothing_in_common(inputs):
    rows = table(*inputs({("a",): 1000}, {("b",): 100}))
    assert [(row.name, row.growth) for row in rows] == [("b", "new"), ("a", "gone")]


def test_mistakes(inputs, tmp_path):
    old, new = inputs(below_main(COSTS), below_main(CHANGED))
    (tmp_path / "empty.stk").write_bytes(stk.trace({}))
    for words, status, message in [
        ([old], 2, "name two inputs"),
        (["-", "-"], 2, "read only once"),
        ([old, new, "-o", tmp_path / "x.folded"], 2, "folded cannot show a difference"),
        ([old, new, "--normalize", "length"], 2, "is not one of steady"),
        ([old, new, "--focus", "<new>"], 1, "old.stk: --focus leaves no sample"),
        ([old, tmp_path / "empty.stk"], 1, "empty.stk: there is nothing to compare"),
    ]:
        assert message in stacktap("diff", *words, status=status).stderr.splitlines()[-1]
