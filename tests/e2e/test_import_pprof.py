"""pprof as an input."""

import os
import random
import re

import pytest

from harness import compile_workload, folded, run, stacktap
from imports import convert_to_every_format, corpus, refusal_under_cap
from profiles import Owner, Sample, export

HEAP = {"alloc_objects": 310797348, "alloc_space": 116044559690}
TOTALS = {
    "sample.cpu": {"samples": 176, "cpu": 1760000000},
    "cppbench.cpu_no_samples_type": {"cpu": 7120000000},
    "fib.pb.gz": {"samples": 2974},
    "profile-with-labels.pb.gz": {"samples": 462},
    "alloc_objects.pb.gz": {**HEAP, "inuse_objects": 74172, "inuse_space": 14730706},
}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number * 8) + varint(value)
    return varint(number * 8 + 2) + varint(len(value)) + value


def message(*values):
    return b"".join(field(number, value) for number, value in enumerate(values, 1))


def header(*strings):
    texts = ["", "samples", "count", *strings]
    return field(1, message(1, 2)) + b"".join(field(6, str(text).encode()) for text in texts)


@pytest.mark.parametrize("name", TOTALS)
def test_corpus(name, tmp_path):
    path = corpus(f"pprof/{name}")
    for metric, total in TOTALS[name].items():
        assert sum(folded(path, "--metric", metric).values()) == total
    convert_to_every_format(path, tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_round_trip(seed, tmp_path):
    pick = random.Random(seed)
    owners = [Owner(1 + n % 2, 5 + n, f"p{n % 2}", f"t{n}", ("zone", f"z{n}")) for n in range(4)]
    names = ["main", "f<int>(char)", "é", "a b", "g"]
    stacks = [pick.choices(names, k=pick.randint(1, 9)) for _ in range(200)]
    samples = [Sample(stack, pick.randint(1, 10**12), pick.choice(owners)) for stack in stacks]
    written = export(tmp_path, samples).pprof
    for grouping in ("process", "thread", "label:zone"):
        (tmp_path / grouping).mkdir()
        expected = export(tmp_path / grouping, samples, "--group-by", grouping).folded
        back = stacktap("convert", written, "--group-by", grouping, "-f", "folded", "-o", "-")
        assert back.stdout == expected.read_text()


@pytest.mark.parametrize("flag", ["-pie", "-no-pie", "-Wl,-z,max-page-size=0x200000"])
@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_bare_addresses_are_named_by_build_id(flag, linker, tmp_path):
    options = flag, f"-fuse-ld={linker}", "-Wl,--build-id"
    program = compile_workload("shares.c", tmp_path / "program", *options)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    offset = int(
        re.search(r"<main> \(File Offset: (\w+)\):", run("objdump", "-dF", program).stdout)[1], 16
    )
    start, page = 0x7F0000001000, offset & ~0xFFF
    (tmp_path / "bare").write_bytes(
        header("/gone/program", build_id)
        + field(3, message(9, start, start + 0x10000, page, 3, 4))
        + field(4, message(7, 9, start + offset - page))
        + field(2, message(7, 3))
    )
    assert folded(tmp_path / "bare") == {(f"program+{offset:#x}",): 3}
    assert folded(tmp_path / "bare", "--debug-dir", tmp_path, "--no-inline") == {("main",): 3}
    run("objcopy", "--only-keep-debug", program)
    assert folded(tmp_path / "bare", "--debug-dir", tmp_path, "--no-inline") == {("main",): 3}


def test_damage_and_limits(tmp_path):
    path, start = tmp_path / "x", header() + field(4, message(1, 0, 64))
    path.write_bytes(start + field(2, message(1, 3)) + b"\x12" + varint(1 << 60))
    assert "samples kept: 1" in stacktap("top", path, "--strict", status=3).stderr
    path.write_bytes(start + field(2, message(b"\x01" * 200000, 3)))
    assert "100,000 frames" in refusal_under_cap(path)


def test_a_file_that_shrinks_under_the_reader_is_named(tmp_path):
    path, output = tmp_path / "x", tmp_path / "old.svg"
    path.write_bytes(header() + field(4, message(1, 0, 64)) + field(2, message(1, 3)))
    output.write_text("kept")
    shim = compile_workload("shrink_when_mapped.c", tmp_path / "shim.so", "-shared", "-fPIC")
    sanitizer = os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    changed = {"LD_PRELOAD": str(shim), "SHRINK": str(path), "ASAN_OPTIONS": sanitizer}

    result = stacktap("convert", path, "-o", output, env=os.environ | changed, status=1)

    assert f"{path} shrank" in result.stderr
    assert output.read_text() == "kept"
