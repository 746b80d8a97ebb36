"""`convert -o OUT.stk`: a slice says what the same selection of its originals says, and no more."""

import os
import random
import re
import stat

import fleets
import pytest
import rings
import stk
from harness import DATA, folded, stacktap
from slices import answer, choose_selection, facts, outputs, texts_in, write_fleet

SEEDS = int(os.environ.get("SEEDS", 8))
MIDDLE = "--from", "2023-11-14T22:13:21.234567Z", "--to", "2023-11-14T22:13:22.9Z"


def seeds(quick):
    slow = (pytest.param(seed, marks=pytest.mark.thorough) for seed in range(quick, SEEDS))
    return pytest.mark.parametrize("seed", [*range(quick), *slow])


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    return write_fleet(tmp_path_factory.mktemp("fleet"), 0)


@pytest.fixture
def cut(tmp_path):
    def cut(*arguments, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.stk"
        stacktap("convert", *arguments, "-o", path, **options)
        return path

    return cut


def draw(lot, inputs, choose):
    """A selection that leaves something."""
    while True:
        selection = choose(lot)
        if stacktap("info", *inputs, *selection, status=None).returncode == 0:
            return selection


@seeds(quick=2)
def test_any_selection_gives_the_same_outputs(fleet, cut, tmp_path, seed):
    if seed % 4 == 3:
        fleet = write_fleet(tmp_path / "no waits", seed, waits=False)
    inputs = [fleet] if seed % 3 else sorted(fleet.rglob("*.stk"))
    originals = *inputs, *draw(random.Random(seed), inputs, choose_selection)
    shape = ["--metric", "cpu" if seed % 4 == 3 else "wall"]
    shape += [] if {"--focus", "--ignore"} & set(originals) else ["--wakers"]
    part = cut(*originals)

    found, expected = facts(part), facts(*originals)
    if re.search("--focus|--ignore|state=", " ".join(map(str, originals))):
        # These are measured before stacks and states are selected.
        for each in found, expected:
            each.update(starved=None, services=[row["name"] for row in each["services"]])
    assert found == expected
    assert answer("stalls", part) == answer("stalls", *originals)
    assert stacktap("top", part).stdout == stacktap("top", *originals).stdout
    assert outputs(tmp_path / "x", part, *shape) == outputs(tmp_path / "y", *originals, *shape)
    assert facts(cut(part)) == facts(part)


@seeds(quick=0)
def test_a_collectors_folder_whose_files_are_skipped(cut, tmp_path, seed):
    lot, folder = random.Random(seed), tmp_path / "traces"
    fleets.write_fleet(lot, folder)
    fleets.make_indexes(folder)

    def choose(lot):
        start = lot.randrange(100_000)
        label = lot.choice(["unit=web.service", "unit=db.service", "service=shop", "host=web1"])
        times = "--from", f"+{start + 1}ms", "--to", f"+{start + lot.choice([9, 60]) * 1000}ms"
        return *lot.choice([times, times, ()]), *lot.choice([("--where", label), ()])

    for _ in range(3):
        selection = draw(lot, [folder], choose)
        part = cut(folder, *selection)
        found, expected = facts(part), facts(folder, *selection)
        for host in found["hosts"] + expected["hosts"] if "--to" in selection else []:
            del host["start"], host["end"]  # a slice's leave out a gap at an end of the range
        assert found == expected, selection
        assert facts(part, folder)["lost"] == facts(folder)["lost"] or "--to" in selection


def write_minute(folder, host, units, lost=0):
    """`units` gives those that have a sample in each second. A segment has three blocks."""
    writer = stk.Writer(labels={"zone": f"{host}-zone"}, host=host)
    for second in range(60):
        start_ns = stk.START_NS + second * stk.SECOND
        for pid, unit in enumerate(units(second), 100):
            thread = stk.Thread(pid, pid, unit=unit)
            stack = "main", "new" if second >= 40 else "old"
            writer.add(stk.Sample(stack, start_ns + stk.SECOND // 2, thread=thread))
        if lost and second == 31:
            writer.add_loss(stk.Loss(lost, start_ns, start_ns + stk.SECOND))
        (writer.end_segment if second % 3 == 2 else writer.flush)(start_ns + stk.SECOND)
    writer.finish()
    fleets.store(folder, host, writer.blocks)


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    """The unit `shop` runs on two of four hosts, and comes to one of them late."""
    folder = tmp_path_factory.mktemp("shops")
    write_minute(folder, "early", lambda _: ["shop"])
    write_minute(folder, "late", lambda second: ["cron", "shop"][: 1 + (second >= 20)])
    write_minute(folder, "bystander", lambda _: ["cron"])
    write_minute(folder, "lossy", lambda _: ["cron"], lost=7)
    fleets.make_indexes(folder)
    return folder


@pytest.mark.parametrize("selection", [("--where", "unit=shop"), ("--pid", 101)])
def test_another_host_is_named_only_for_what_it_lost(shops, cut, selection):
    part = cut(shops, *selection)
    found = facts(part)

    assert b"bystander" not in texts_in(part) and b"bystander" in texts_in(cut(shops))
    assert found == facts(shops, *selection) == facts(cut(part))
    assert "label: zone=late-zone" in found["origin"] and "host: lossy" not in found["origin"]
    assert found["lost"] == 7 and "on lossy: " in str(found["gaps"])


def test_a_skipped_files_loss_counts_once(shops, cut):
    part = cut(shops, "--where", "unit=shop")

    assert facts(part, shops)["lost"] == facts(shops, part)["lost"] == 7


@pytest.mark.parametrize("focus", [(), ("--focus", "new")])
def test_diff_times_a_slices_unit_from_when_it_came(shops, cut, focus):
    selection, at = ("--where", "unit=shop", *focus), ("--at", "+50s")
    found = answer("diff", cut(shops, *selection), *at)
    expected = answer("diff", shops, *selection, *at)

    assert expected["scale"] == pytest.approx((10 + 10) / (50 + 30), rel=0.03)
    assert found["scale"] == expected["scale"]


def test_a_part_of_a_slice_has_its_part_of_the_samples_that_were_left_out(shops, cut):
    part, early = cut(shops, "--where", "unit=shop"), ("--to", "+36s")
    verdict = stacktap("info", part, *early).stdout

    assert f"Lost          7 ({7 / (7 + 4 * 36 + 16):.1%})" in verdict


@pytest.mark.parametrize("hosts", [("web",), ("web", "db")])
def test_a_choice_of_stacks_keeps_the_default_metric(cut, tmp_path_factory, hosts):
    folder = tmp_path_factory.mktemp("mixed")
    for host in hosts:
        heap = [stk.Sample(("main", "grow"), weight=64, kind=stk.ALLOCATED)] * (host == "web")
        metrics = *stk.CLOCK_METRICS, *stk.HEAP_METRICS * bool(heap)
        samples = [("main", "grow"), ("main", host), *heap]
        (folder / f"{host}.stk").write_bytes(stk.trace(samples, host=host, metrics=metrics))
    expected = "alloc_space" if len(hosts) == 1 else "samples"

    for selection in ("--focus", "web"), ("--ignore", "db", "--ignore", "web"), ("--ignore", "db"):
        assert facts(folder, *selection)["default_metric"] == expected
        assert facts(cut(folder, *selection))["default_metric"] == expected


@pytest.mark.parametrize("name", ["version1.stk", "version1-heap.stk"])
def test_traces_of_earlier_releases(cut, name):
    originals = DATA / name, "--from", "+50ms"

    assert facts(cut(*originals)) == facts(*originals)


@pytest.mark.thorough
def test_a_ring_that_has_wrapped(cut, tmp_path):
    ring = tmp_path / "a.ring"
    assert rings.fill(ring, 6000) > 0

    part = cut(ring, "--last", "3s")

    assert facts(part) == facts(ring, "--last", "3s")
    assert rings.numbers(part) == rings.numbers(ring, "--last", "3s")


def test_from_a_pipe_to_a_pipe_beside_another_output(fleet, tmp_path):
    trace, other = fleet / "web1/a.stk", tmp_path / "a.folded"
    words = "--last", "2s", "--metric", "wall", "-o", other, "-f", "stk", "-o", "-"
    piped = stacktap("convert", "-", *words, input=trace.read_bytes(), encoding=None).stdout
    again = "convert", "-", "--metric", "wall", "-f", "folded", "-o", "-"

    assert stacktap(*again, input=piped, encoding=None).stdout == other.read_bytes() != b""


def test_a_stall_is_found_without_the_samples_around_it(fleet, cut):
    part = cut(fleet, "--where", "state=lock")

    assert len(answer("stalls", part)) >= 8
    for longer in "50ms", "200ms":
        expected = answer("stalls", fleet, "--where", "state=lock", "--longer-than", longer)
        assert answer("stalls", part, "--longer-than", longer) == expected
    assert not any(name in texts_in(part) for name in (b"epoll", b"rehash", b"work_", b"timer"))


@pytest.mark.parametrize(
    "selection, absent",
    [
        (["--where", "host=web1"], ["web2"]),
        (["--pid", "200"], ["app100", "t100", "t101", "u100"]),
        (["--thread", "*101"], ["_100", "t100", "app200"]),
        (["--where", "task=red"], ["blue", "t100", "named200"]),
        (["--ignore", "rehash"], ["rehash"]),
        (["--from", "+1ms", "--to", "+600ms"], ["web2app", "web2t", "rehash", "mutex"]),
    ],
)
def test_nothing_is_there_that_was_selected_away(fleet, cut, selection, absent):
    everything, part = texts_in(cut(fleet)), texts_in(cut(fleet, *selection))

    for name in absent:
        assert name.encode() in everything and name.encode() not in part, name


def test_a_note_names_no_other_program(cut, tmp_path):
    notes = ["--heap: secret job grew, and app too.", "/opt/x/python3.8: see /proc/sys/a"]
    other = stk.Sample(("f",), thread=stk.Thread(7, 7, "secret job", "secret job"))
    (trace := tmp_path / "a").write_bytes(stk.trace([("main",), other], notes=notes))

    assert facts(cut(trace))["notes"] == notes
    assert facts(cut(trace, "--pid", 100))["notes"] == [
        "--heap: [left out] grew, and app too.",
        "[left out]: see /proc/sys/a",
    ]


def totals(*inputs):
    found = facts(*inputs)
    waits = folded(*inputs, "--metric", "wall")
    return {metric["name"]: metric["total"] for metric in found["metrics"]}, waits


@pytest.mark.parametrize("selection", [MIDDLE, ("--pid", "200"), ("--focus", "serve", *MIDDLE)])
def test_beside_its_originals_a_slice_adds_nothing_and_hides_nothing(fleet, cut, selection):
    part, expected = cut(fleet, *selection), totals(fleet)

    assert totals(part, fleet) == totals(fleet, part) == totals(cut(part, fleet)) == expected


@pytest.mark.thorough
def test_slices_add_up_to_their_union(fleet, cut):
    early, late = cut(fleet, *MIDDLE[2:]), cut(fleet, *MIDDLE[:2])
    one, other = cut(fleet, "--pid", 100), cut(fleet, "--pid", 200)

    assert totals(early, late) == totals(late, one, early, late) == totals(fleet)
    assert totals(one, other) == totals(fleet)
    assert facts(one, other)["lost"] == facts(fleet)["lost"] > 0


@pytest.mark.thorough
def test_a_slice_of_a_slice(fleet, cut):
    host = "--where", "host=web1"

    assert facts(cut(cut(fleet), *host)) == facts(fleet, *host)
    assert totals(cut(cut(fleet, *MIDDLE), "--pid", 100)) == totals(fleet, *MIDDLE, "--pid", 100)


@pytest.mark.thorough
@pytest.mark.parametrize("selection", [("--pid", "100"), MIDDLE], ids=["whole run", "window"])
def test_diff_compares_slices_as_their_originals(fleet, cut, tmp_path, selection):
    whole = fleet / "web1/a.stk"
    sides = [whole, write_fleet(tmp_path / "other", 1) / "web1/a.stk"]
    parts = [cut(side, *selection) for side in sides]
    expected = stacktap("diff", "--json", *sides, *selection).stdout

    for side, part in zip(sides, parts):
        expected = expected.replace(str(side), str(part))
    assert stacktap("diff", "--json", *parts).stdout == expected


def test_frames_keep_what_debug_files_need(fleet, cut):
    def stacks(path):
        return {sample.stack for sample in stk.samples(path.read_bytes()) if sample.kind == stk.CPU}

    assert stacks(cut(fleet / "web1/a.stk")) == stacks(fleet / "web1/a.stk")


@pytest.mark.thorough
def test_a_block_that_grows_too_large_is_split(cut, tmp_path):
    """The last block's stacks were described in those before it, which are left out."""
    lot, writer = random.Random(1), stk.Writer()
    stacks = [(lot.randbytes(8000).hex(),) for _ in range(160)]
    for number, stack in enumerate(stacks * 2):
        writer.add(stk.Sample(stack))
        if number < 160:
            writer.flush()
    (trace := tmp_path / "a").write_bytes(writer.finish())

    assert folded(cut(trace, "--last", "160ms")) == folded(trace, "--last", "160ms")


def test_it_is_private_and_replaces_no_recording(fleet, cut, tmp_path):
    (part := tmp_path / "a.stk").write_text("not a trace")
    stacktap("convert", fleet, "-o", part)
    before = part.read_bytes()

    assert stat.S_IMODE(part.stat().st_mode) == 0o600
    assert "never overwritten" in stacktap("convert", fleet, "-o", part, status=1).stderr
    assert "also an input" in stacktap("convert", part, "-o", part, status=2).stderr
    stacktap("convert", fleet, "--pid", 7, "-o", tmp_path / "b.stk", status=1)
    assert part.read_bytes() == before and list(tmp_path.iterdir()) == [part]


@pytest.mark.parametrize(
    "words, cure",
    [
        (["--hide", "f", "-o", "a.svg"], "give it when you read the trace"),
        (["--module", "f"], "give it when you read the trace"),
        (["--metric", "cpu"], "give it when you read the trace"),
        (["--debug-dir", "."], "give it when you read the trace"),
        (["--wakers", "--focus", "f", "-o", "a.svg"], "give --wakers when you read it"),
    ],
)
def test_an_option_that_a_trace_cannot_honour(tmp_path, words, cure):
    result = stacktap("convert", "absent", *words, "-o", "a.stk", cwd=tmp_path, status=2)

    assert cure in result.stderr and not list(tmp_path.iterdir())


def test_other_formats_and_other_verbs_are_refused(tmp_path):
    (tmp_path / "a").write_text("main;f 1\n")
    options = {"cwd": tmp_path, "status": 2}

    assert "*.pb.gz" in stacktap("convert", "a", "-o", "a.stk", **options).stderr
    assert "*.pb.gz" in stacktap("convert", "-", "-o", "a.stk", input="f 1\n", **options).stderr
    assert "--trace" in stacktap("record", "-o", "a.stk", "--", "true", **options).stderr
    assert "only convert" in stacktap("diff", "a", "a", "-o", "a.stk", **options).stderr
