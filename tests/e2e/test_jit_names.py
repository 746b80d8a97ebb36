"""Generated code has one name, whether the agent or perf recorded it."""

import pytest
from harness import compile_workload, folded
from perf_data import USER, mapping, piped, sample
from recording import recording
from test_jit_maps import generator

SHOWN = {
    "$lists:map/2": ("lists:map/2",),
    "$'Elixir.A':b/0-CodeInfoPrologue": ("A.b/0",),
    "JS:*parse /app.js:12:3": ("parse",),
    "JS:~ /app.js:2:9": ("(anonymous app.js:2)",),
    "JS:wasm-function[3]-3-liftoff": ("wasm-function[3]",),
    "p.A::run->p.B::step": ("p.A.run", "p.B.step"),
    "int A.b(int, int)": ("A.b",),
}


def generated_frames(path, *options):
    names = sum(SHOWN.values(), ())
    return {tuple(f for f in stack if f in names) for stack in folded(path, *options)} - {()}


def by_agent(folder):
    program = compile_workload("generated.c", folder / "generated")
    with generator(program, "private") as jit, recording(folder / "in", "-p", jit.pid):
        for name in SHOWN:
            jit.append(jit.line(name))
            jit.run()


def by_perf(folder):
    places = {0x1000 + 16 * i: name for i, name in enumerate(SHOWN)}
    (folder / "perf-7.map").write_text("".join(f"{at:x} 10 {n}\n" for at, n in places.items()))
    samples = (sample(at, USER, at + 1) for at in places)
    (folder / "in").write_bytes(piped(mapping(0x1000, b"//anon", 1), *samples))


def by_perf_script(folder):
    lines = (f"app 7 1.0: cycles:\n\t7f00001000 {n}+0x1 (/tmp/perf-7.map)\n\n" for n in SHOWN)
    (folder / "in").write_text("".join(lines))


@pytest.mark.parametrize(
    "record", [pytest.param(by_agent, marks=pytest.mark.sampled), by_perf, by_perf_script]
)
def test_every_recorder_gives_the_same_names(tmp_path, record):
    record(tmp_path)

    assert generated_frames(tmp_path / "in") == set(SHOWN.values())
    assert generated_frames(tmp_path / "in", "--module", "lists") == {("lists:map/2",)}
