"""What runtimes add to a trace: labels of threads, inlined frames, and a native frame's source."""

import re

import pytest
import readers
import stk
from harness import folded, info, stacktap
from stk import SECOND, START_NS, Frame, Loss, Sample, Source, Thread
from test_trace_format import gaps, save_fixture, stacks  # noqa: F401

APP = stk.Module("/opt/example/app", build_id="ab12", segments=((0, 0x1000, 0x9000, True),))
VM = stk.Module("/opt/example/vm", stk.MODULE_INTERPRETED)


def labelled(name, weight=1, **labels):
    return Sample((name,), weight=weight, thread=Thread(labels=tuple(labels.items())))


def shop(**options):
    samples = labelled("a", 1, route="cart"), labelled("b", 2, route="pay", user="7")
    return stk.trace([*samples, labelled("c", 4)], labels_threads=True, **options)


def test_labels_select_and_group_but_make_no_threads(save):
    path = save(shop(labels={"zone": "eu"}))

    assert stacks(path, "--where", "route=pay", "--where", "zone=eu") == {("b",): 2}
    assert stacks(path, "--where", "route=pay", "--where", "route=cart") == {("a",): 1, ("b",): 2}
    assert stacks(path, "--where", "route=") == {("c",): 4}
    grouped = folded(path, "--group-by", "label:route")
    assert grouped == {("route=cart", "a"): 1, ("route=pay", "b"): 2, ("c",): 4}
    assert len(info(path)["threads"]) == 1
    said = stacktap("top", path, "--where", "route=x", status=1).stderr
    assert "the labels are: route=cart, route=pay" in said


def test_the_agents_labels_win_and_empty_ones_are_none(save):
    sample = labelled("a", host="liar", zone="us", empty="", **{"": "nameless"})
    path = save(stk.trace([sample], labels={"zone": "eu"}, labels_threads=True))

    labels = {(label["key"], label["value"]) for label in info(path)["labels"]}
    assert labels == {("host", "example"), ("zone", "eu")}


def test_losses_and_notes_count_where_a_label_may_have_been(save, tmp_path):
    def host(name, lost, **options):
        items = [labelled("a", route="cart") if options else Sample(("a",))]
        items.append(Loss(lost, START_NS, START_NS + 1000))
        save(stk.trace(items, host=name, notes=[f"news of {name}"], **options), f"{name}.stk")

    host("go", 5, labels_threads=True)
    host("native", 70)
    said = stacktap("info", tmp_path, "--where", "route=cart").stdout

    assert info(tmp_path)["lost"] == 75 and info(tmp_path, "--where", "route=cart")["lost"] == 5
    assert "news of go" in said and "news of native" not in said


def test_a_run_that_begins_without_labels_has_no_gap(save):
    """As the agent writes it: a stand-in copies the latest segment's first record."""
    writer = stk.Writer(whole_run=True)
    writer.add(Sample(("early",)))
    writer.origin["labels_threads"] = True
    writer.end_segment(START_NS + SECOND)
    writer.add(labelled("dropped", route="cart"))
    writer.end_segment(START_NS + 2 * SECOND)
    writer.add(labelled("late", route="cart"))
    writer.finish(START_NS + 3 * SECOND)
    loss = Loss(9, START_NS + SECOND, START_NS + 2 * SECOND, cause=2)
    (stand_in,) = stk.parse_blocks(stk.trace([loss], start_ns=loss.from_ns, labels_threads=True))
    stand_in.flags = stk.FIRST_OF_SEGMENT | stk.STAND_IN
    stand_in.run_id, stand_in.sequence = writer.blocks[1].run_id, 1
    stand_in.end_ns = writer.blocks[1].end_ns
    whole = info(save(stk.join(writer.blocks)), "--where", "route=cart")
    writer.blocks[1] = stand_in
    lossy = info(save(stk.join(writer.blocks)), "--where", "route=cart")

    assert (whole["samples"], whole["gaps"]) == (2, [])
    assert (lossy["samples"], lossy["lost"]) == (1, 9)
    assert [gap["kind"] for gap in lossy["gaps"]] == ["loss"]


@pytest.fixture
def requests(save):
    samples = [labelled(f"f{n % 2}", id=str(n), route=str(n % 3)) for n in range(1000)]
    return save(stk.trace(samples, labels_threads=True))


def test_values_that_nobody_asks_for_are_limited(requests):
    labels = [(label["key"], label["value"]) for label in info(requests)["labels"]]

    assert {value for key, value in labels if key == "id"} == {*map(str, range(256)), "[other]"}
    assert {value for key, value in labels if key == "route"} == {"0", "1", "2"}
    assert stacks(requests) == {("f0",): 500, ("f1",): 500}


def test_values_that_are_asked_for_are_all_there(requests, tmp_path):
    assert stacks(requests, "--where", "id=999") == {("f1",): 1}
    assert stacks(requests, "--where", "id=999", "--last", "1s") == {("f1",): 1}
    assert len(folded(requests, "--group-by", "label:id")) == 1000
    stacktap("top", requests, "--where", "id=", status=1)
    stacktap("convert", requests, "-o", tmp_path / "a.pb.gz")
    tags = readers.pprof(tmp_path / "a.pb.gz", "-tags", "-tagshow=^id$")
    assert len(re.findall(r"\): \d+$", tags, re.MULTILINE)) == 1000


def test_labels_past_their_limit_are_damage(save):
    for count, expected in (2048, []), (2049, ["damage"]):
        sample = labelled("a", **{f"k{n}": "v" for n in range(count)})
        assert gaps(save(stk.trace([sample], labels_threads=True))) == expected


def compiled(name, kind, line):
    return Frame(name, VM, kind, position=line, file="shop.js", line=line // 10 * 10)


def test_an_inlined_frame_is_one_with_its_function(save, tmp_path):
    outer = compiled("outer", stk.JIT, 11)
    inlined, own = (compiled("inner", kind, 22) for kind in (stk.INLINED, stk.JIT))
    path = save(stk.trace({(outer, inlined): 3, (outer, own): 4}))

    assert stacks(path) == {("outer", "inner"): 7}
    assert stacks(path, "--lines") == {("outer (shop.js:11)", "inner (shop.js:22)"): 7}
    assert stacks(path, "--no-inline") == {("outer",): 3, ("outer", "inner"): 4}
    assert stacks(path, "--annotate") == {("outer_[j]", "inner_[j]"): 7}
    assert "kind=inlined" in stacktap("dump", path).stdout and info(path)["notes"] == []
    stacktap("convert", path, "-o", tmp_path / "a.pb.gz")
    assert readers.pprof_costs(tmp_path / "a.pb.gz").own == {"inner": 7}


def native(kind, *sources):
    return Frame("outer", APP, kind, 0x100, 0x80, len(sources), "outer.go", 10, sources)


INNER = Source(22, ("inner", "inner.go", 20))


def test_a_native_frame_with_its_source(save):
    generated = native(stk.EXACT, Source(5, file="rules.y"))
    caller = native(stk.RETURN, Source(11), INNER)
    data = stk.trace({(caller, generated): 1})
    path = save(data)

    assert stk.samples(data)[0].stack == (caller, generated)
    lines = "outer (outer.go:11)", "inner (inner.go:22)", "outer (rules.y:5)"
    assert stacks(path, "--lines") == {lines: 1}
    assert stacks(path, "--annotate") == {("outer", "inner_[i]", "outer"): 1}
    assert [module["names"] for module in info(path)["modules"]] == ["debug_info"]
    assert "no file of this build" not in str(info(path))
    dump = stacktap("dump", path).stdout
    assert "source 2 line=22 function=2" in dump and "sources=1-2" in dump


def test_a_probe_at_an_entry_has_nothing_inlined(save):
    path = save(stk.trace({(native(stk.ENTRY, Source(10), INNER),): 1}))

    assert stacks(path) == {("outer",): 1}


def test_sources_that_a_segment_lacks_or_too_many_are_damage(save):
    (block,) = stk.parse_blocks(stk.trace([(native(stk.EXACT, Source(11)),)]))
    records = [stk.tagged(*r) for r in stk.split_tagged(block.payload) if r[0] != stk.SOURCES]
    block.payload = b"".join(records)

    assert gaps(save(stk.join([block]))) == ["damage"]
    assert gaps(save(stk.trace([(native(stk.EXACT, Source(11), *[INNER] * 127),)]))) == []
    assert gaps(save(stk.trace([(native(stk.EXACT, Source(11), *[INNER] * 128),)]))) == ["damage"]
