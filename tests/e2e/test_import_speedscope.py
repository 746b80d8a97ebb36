"""speedscope's files as an input: other programs', and our own."""

import json

import pytest
import stk
from harness import DATA, folded, info, stacktap
from imports import convert_to_every_format, refusal_under_cap

FRAMES = [{"name": "a"}, {"name": "b", "file": "b.py", "line": 3}]
EVENTS = [("O", 0, 10), ("O", 1, 11), ("C", 1, 13), ("C", 0, 14), ("O", 0, 18), ("C", 0, 19)]


def sampled(samples=([0], [0, 1], [], [0]), weights=(1, 2, 4, 2), **keys):
    return {"type": "sampled", "samples": samples, "weights": weights, "unit": "none", **keys}


def evented(events=EVENTS, **keys):
    listed = [{"type": kind, "frame": frame, "at": at} for kind, frame, at in events]
    return {"type": "evented", "events": listed, "unit": "none", "endValue": 25, **keys}


@pytest.fixture
def save(tmp_path):
    def write(*profiles, frames=FRAMES, **keys):
        document = {"profiles": profiles, "shared": {"frames": frames}, **keys}
        (tmp_path / "x").write_text(json.dumps(document))
        return tmp_path / "x"

    return write


@pytest.mark.parametrize("kind", [sampled, evented])
def test_each_unit(kind, save):
    for unit, metric, scale in [
        ("none", "samples", 1),
        ("bytes", "bytes", 1),
        ("nanoseconds", "time", 1),
        ("microseconds", "time", 10**3),
        ("milliseconds", "time", 10**6),
        ("seconds", "time", 10**9),
    ]:
        path = save(kind(unit=unit))

        assert folded(path, "--strict") == {("a",): 3 * scale, ("a", "b"): 2 * scale}
        assert info(path)["default_metric"] == metric


def test_profiles_are_threads_and_the_active_one_has_the_default_metric(save, tmp_path):
    times = [kind(name=kind.__name__, unit="seconds") for kind in (sampled, evented)]
    path = save(*times, sampled([[1]], [64], unit="bytes"), activeProfileIndex=2)

    assert folded(path) == {("b",): 64}
    assert sum(folded(path, "--metric", "time").values()) == 10 * 10**9
    options = "--metric", "time", "--thread", "evented", "--from", "+12s", "--to", "+13s"
    assert folded(path, *options) == {("a", "b"): 10**9}
    convert_to_every_format(path, tmp_path)


def test_fractions_and_large_weights_are_not_lost(save):
    path = save(sampled([[0]] * 10 + [[1]], [0.4] * 10 + [0.001]))
    assert folded(path) == {("a",): 4}
    assert folded(path, "--metric", "millionths") == {("a",): 4_000_000, ("b",): 1000}
    assert folded(save(sampled([[0]], [2**62 + 1]))) == {("a",): 2**62 + 1}
    assert "2^63" in stacktap("top", save(sampled([[0]], [1e30])), status=1).stderr


def test_a_line_starts_a_function_except_in_py_spy(save):
    frames = [{"name": "f", "file": "a.py", "line": line} for line in (3, 9)]
    profile = sampled([[0], [1]], [1, 2])

    assert folded(save(profile, frames=frames)) == {("f [a.py:3]",): 1, ("f [a.py:9]",): 2}
    path = save(profile, frames=frames, exporter="py-spy@0.4.2")
    assert folded(path) == {("f",): 3}
    assert folded(path, "--lines") == {("f (a.py:3)",): 1, ("f (a.py:9)",): 2}


def test_damage(save):
    for profile, words, kept in [
        (sampled([[0], [7, 0]], [1, 2]), "not in shared.frames", 1),
        (sampled([[0], [0]], [1]), "do not pair", 1),
        (sampled([[0], [0]], [1e-9, -2], unit="seconds"), "negative time", 1),
        (evented([("O", 0, 0), ("O", 1, 2), ("C", 0, 3), ("C", 1, 4)]), "the wrong frame", 2),
        (evented([("O", 0, 5), ("C", 0, 7), ("O", 1, 6), ("C", 1, 9)]), "out of order", 2),
    ]:
        path = save(profile)

        assert words in stacktap("top", path, "--strict", status=3).stderr
        assert folded(path) == {("a",): kept}
    assert "unit is none of" in stacktap("top", save(sampled(unit="ms"))).stderr
    assert folded(save(evented(EVENTS[:1]))) == {("a",): 15}
    path.write_text(path.read_text().partition('"shared"')[0])
    assert "cut short" in stacktap("top", path, status=1).stderr
    assert "limit of 20,000" in refusal_under_cap(save(sampled([[0] * 20_001], [1])))


def made_up_trace():
    other = stk.Thread(200, 201, "db", "writer")
    module = stk.Module("node", stk.MODULE_JIT)
    namesakes = [stk.Frame("f", module, stk.JIT, file=name, line=4) for name in ("a.js", "")]
    samples = [("main", "b"), ("main", namesakes[0]), ("main", "b"), ("main", namesakes[1])]
    samples += [stk.Sample(("main", "read"), stk.START_NS + 10**7, 5_000_001, stk.BLOCKED)]
    samples += [stk.Sample(("loop",), weight=9, thread=other, end=stk.WHOLE + 3)]
    return stk.trace(samples)


@pytest.mark.parametrize(
    "source, metric",
    [
        *(("made up", metric) for metric in ("samples", "cpu", "wait", "wall")),
        ("version1.stk", "samples"),
        ("version1-heap.stk", "inuse_space"),
        ("deploy.trace", "time"),
    ],
)
def test_what_we_write_reads_back_as_it_was(source, metric, tmp_path):
    (tmp_path / "made up").write_bytes(made_up_trace())
    original = tmp_path / source if source == "made up" else DATA / source
    first, second = tmp_path / "1.speedscope.json", tmp_path / "2.speedscope.json"

    stacktap("convert", original, "--metric", metric, "-o", first)
    stacktap("convert", first, "-o", second)

    assert json.loads(second.read_text()) == json.loads(first.read_text())
    assert info(first)["default_metric"] == metric
    for options in [], ["--group-by", "thread"], ["--from", "+2ms"]:
        assert folded(first, *options) == folded(original, "--metric", metric, *options)
    if metric == "wall":
        assert folded(first, "--metric", "cpu") == folded(original, "--metric", "cpu")
