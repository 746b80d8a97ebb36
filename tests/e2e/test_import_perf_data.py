"""perf.data as input: fresh recordings, and made-up ones for what is hard to provoke."""

import json
import shutil
import struct

import pytest
from chance import expect_share
from harness import folded, info, run, share, stacktap
from perf_data import DEFERRED, KERNEL, ROUND, USER, mapping, piped, sample, side_band

pytestmark = pytest.mark.sampled
PYTHON = ["/usr/bin/python3", "-c", "import time; sum(range(10**7)); time.sleep(0.2)"]
RECORD = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 999]


def test_python_against_perf_script(tmp_path):
    data = tmp_path / "perf.data"
    options = ["-z", "--call-graph", "dwarf", "--switch-events", "--sample-cpu"]
    run(*RECORD, *options, "-o", data, *PYTHON)
    text = run("perf", "script", "-i", data, "--no-inline").stdout
    theirs = text.strip().split("\n\n")

    report = info(data)

    assert report["samples"] == len(theirs) > 20
    assert report["whole"] >= sum(" _start" in s.splitlines()[-1] for s in theirs) > 20
    waits = folded(data, "--metric", "wait")
    assert waits["python3", "[blocked]"] >= 0.199e9
    found = share(folded(data, "--metric", "samples"), lambda s: "Py_BytesMain" in s)
    expect_share(found).above(0.8)


@pytest.mark.parametrize("options", [["-z"], ["--buildid-mmap"]])
def test_another_build_is_never_used(tmp_path, options):
    program, data = tmp_path / "program", tmp_path / "perf.data"
    shutil.copy(PYTHON[0], program)
    run(*RECORD, *options, "-o", data, program, "-c", "sum(range(3 * 10**6))")
    names = set(leaves(data))
    assert any(name.startswith(("Py", "_Py")) for name in names)

    shutil.copy("/bin/bash", program)

    # A debug file with the recorded build ID may still give the right names.
    assert all(name in names or name.startswith("program+0x") for name in leaves(data))
    assert any(name.startswith("program+0x") for name in leaves(data)) or options != ["-z"]


def leaves(path):
    return {stack[-1]: count for stack, count in folded(path).items()}


def test_records_take_effect_in_time_order_and_losses_count(tmp_path):
    path = tmp_path / "perf.data"
    path.write_bytes(
        piped(
            mapping(0x1000, b"/none/a.so", 1),
            sample(40, USER, 0x1010),
            ROUND,
            mapping(0x1000, b"/none/b.so", 30),
            sample(20, USER, 0x1020),
            side_band(2, struct.pack("<QQ", 0, 5), 50),
        )
    )

    assert leaves(path) == {"a.so+0x20": 1, "b.so+0x10": 1}
    assert info(path)["lost"] == 5


def test_deferred_callchains_and_an_unknown_kernel(tmp_path):
    path = tmp_path / "perf.data"
    with open("/proc/kallsyms") as symbols:
        address = int(symbols.readline().split()[0], 16) or 0xFFFFFFFF81000000
    path.write_bytes(
        piped(
            mapping(0x1000, b"/none/a.so", 1),
            sample(2, KERNEL, address - 2**64, DEFERRED, 9, misc=1),
            side_band(22, struct.pack("<3Q", 9, 1, 0x1010), 3),
        )
    )

    assert folded(path) == {("[truncated]", "a.so+0x10", f"[kernel]+{address:#x}"): 1}


def test_jit_names(tmp_path):
    def load(time, name):
        return struct.pack("<IIQ16xQQQ8s", 0, 64, time, 0x1000, 16, 0, name)

    path = tmp_path / "perf.data"
    code = [mapping(0x1000, b"//anon", 1), sample(15, USER, 0x1001), sample(25, USER, 0x1001)]
    (tmp_path / "perf-7.map").write_text("1000 10 mapped\n")
    header = struct.pack("<III28x", 0x4A695444, 1, 40)
    (tmp_path / "jit-7.dump").write_bytes(header + load(10, b"first") + load(20, b"second"))

    path.write_bytes(piped(*code))
    assert leaves(path) == {"mapped": 2}
    path.write_bytes(piped(mapping(0x9000, b"/none/jit-7.dump", 1), *code))
    assert leaves(path) == {"first": 1, "second": 1}


def test_stdin_and_an_interrupted_recording(tmp_path):
    data = tmp_path / "perf.data"
    run(*RECORD, "-g", "-o", data, "/usr/bin/python3", "-c", "pass")
    whole, samples = bytearray(data.read_bytes()), info(data)["samples"]
    result = stacktap("info", "--json", "-", input=bytes(whole), encoding=None)
    assert json.loads(result.stdout)["samples"] == samples > 0

    offset, size = struct.unpack_from("<QQ", whole, 40)
    whole[48:56] = bytes(8)
    data.write_bytes(whole[: offset + size - 3])

    report = info(data)
    assert report["samples"] >= samples - 1
    assert "perf was interrupted; samples kept" in report["gaps"][0]["description"]


@pytest.mark.parametrize("output", ["file", "pipe"])
def test_a_second_recording_that_is_joined_on(tmp_path, output):
    data = tmp_path / "perf.data"
    made = run(*RECORD, "-o", "-" if output == "pipe" else data, *PYTHON[:2], "0", encoding=None)
    first = made.stdout or data.read_bytes()
    data.write_bytes(first)
    alone = info(data)
    data.write_bytes(first + first)

    [gap] = info(data)["gaps"]
    assert f"a second recording joined to it at byte {len(first):,}," in gap["description"]
    assert gap["description"] in stacktap("top", data).stderr
    assert info(data)["samples"] == alone["samples"] and alone["gaps"] == []


def test_inlined_java_methods(tmp_path):
    path = tmp_path / "perf.data"
    (tmp_path / "perf-7.map").write_text("1000 10 p.A::run->p.B::step\n")
    path.write_bytes(piped(mapping(0x1000, b"//anon", 1), sample(15, USER, 0x1001)))

    assert folded(path) == {("[truncated]", "p.A.run", "p.B.step"): 1}
    assert folded(path, "--no-inline") == {("[truncated]", "p.A.run"): 1}
