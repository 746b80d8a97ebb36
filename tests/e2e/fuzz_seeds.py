"""Makes the first inputs of each fuzz target, from this project's files and programs alone.

usage: fuzz_seeds.py FOLDER
"""

import gzip
import json
import struct
import sys
import tempfile
from pathlib import Path
import zipfile

import firefox
import fleets
import perf_data
import stk
import v8_profiles
import wire
from dwarf_layouts import dwarf_seeds
from harness import DATA, compile_workload, run, stacktap
from listings import listing_seeds
from native_replay import NO_TABLES, PROTECTED
from processors import OTHER, compile_for
from test_edit import AUTO, LABELS
from test_import_spans import jaeger, otlp
from test_import_speedscope import FRAMES, evented, sampled
from test_import_v8 import FORMS, STACKS

SPANS = [(1, 0, 0, 9000), (2, 1, 1000, 3000), (3, 1, 2000, 7000), (4, 3, 2500, 2600)]
PERF_FIELDS = "-Fip,sym", "-GFcomm,tid,period,ip,sym,insn", "-LF+misc,+flags", "--deltatime"

# Go's own programs are too large to start from. This has its table of functions, with one in it.
GO_PROGRAM = """
.globl _start
_start: push %rbp; sub $16, %rsp; call _start; add $16, %rsp; pop %rbp; ret
.section .gopclntab, "a"
.balign 8
head: .quad 0x08010000fffffff1, 1, 1, _start, names - head, units - head, files - head
.quad depths - head, index - head
names: .asciz "runtime.systemstack"
inlined: .asciz "main.inner"
units: .long 0
files: .asciz "a.go"
depths: .byte 0, 2, 1, 16, 4, 32, 9, 31, 1, 15, 1, 0
in_file: .byte 2, 16, 0
lines: .byte 20, 5, 8, 11, 0
calls: .byte 0, 5, 2, 11, 0
index: .long 0, 12, 16, 0, 0, 0, 0, 1, in_file - depths, lines - depths, 3, 0, 9, 4 << 24
.long 0, 0, calls - depths, -1, -1, -1, 0
trees: .long 0, inlined - names, 1, 12
.section .go.module, "aw"
.balign 8
.quad head, names; .fill 38, 8, 0; .quad trees; .fill 7, 8, 0
.section .go.buildinfo, "aw"
.fill 32, 1, 0; .ascii "\\6go1.26"
"""


def made_up_blocks():
    library = stk.Module("/opt/example/lib.so", build_id="ab12", segments=((0, 4096, 9000, True),))
    frames = [
        stk.Frame("_ZN1a1bEv", library, stk.RETURN, 16, 64, 8),
        stk.Frame("run", stk.Module("python3", stk.MODULE_INTERPRETED), stk.INTERPRETED, file="a"),
        stk.Frame("$m:f/1", stk.Module("[jit]", stk.MODULE_JIT), stk.JIT),
        stk.Frame("schedule", stk.Module("[kernel]", stk.MODULE_KERNEL), stk.KERNEL),
    ]
    metrics = *stk.CLOCK_METRICS, *stk.WAIT_METRICS, *stk.CALL_METRICS
    metrics += stk.Metric(4, "held", "bytes", stk.ROLE_LEVEL), stk.Metric(5, "cpu", "jiffies")
    metrics += stk.HEAP_METRICS
    writer = stk.Writer(labels={"zone": "a"}, records_waits=True, metrics=metrics)
    for kind in range(7):
        writer.add(stk.Sample(tuple(frames[: kind + 1]), kind=kind, weight=5, end=kind))
    inventory = stk.Inventory(1, 100, 0, stk.START_NS + 9000, 2)
    held = stk.Sample(("main", "_Znwm"), inventory.time_ns, 64, stk.HELD, objects=2, joined=1)
    writer.add(held._replace(kind=stk.ALLOCATED))
    writer.add(held._replace(inventory=inventory, born_ns=stk.START_NS + 1))
    writer.add_inventory(inventory._replace(number=2, pid=7, entries=0))
    writer.add_resident(100, 4096)
    writer.add_loss(stk.Loss(3, stk.START_NS, stk.START_NS + 1000))
    writer.flush()
    writer.add(stk.Sample(("main",), thread=stk.Thread(7, 8)))
    writer.end_segment()
    writer.add(held._replace(inventory=inventory))
    writer.add_resident(100, 0)
    writer.add(stk.Sample(("main", "main")))
    writer.finish()
    return writer.blocks


def unchecked(block):
    """With the checksums that the fuzz program takes for right."""
    encoded = block.encode()
    return encoded[:48] + bytes(8) + encoded[56:]


def ring_start(blocks):
    entries, segment, end_ns = b"", 0, 0
    for block in blocks:
        position = len(entries)
        entries += struct.pack("<4sIQQq", b"\xb7rng", 0, position, segment, end_ns)
        entries += unchecked(block)
        segment = position if block.flags & stk.FIRST_OF_SEGMENT else segment
        end_ns = block.end_ns
    fields = 1, 1 << 20, 5, 0, len(entries), segment, end_ns, 0, 0
    return struct.pack("<8s9Q", b"\x89STR\r\n\x1a\n", *fields) + entries


def trace_seeds(folder):
    blocks = made_up_blocks()
    real = stk.parse_blocks((DATA / "version1.stk").read_bytes())
    yield "trace", stk.join(map(unchecked, blocks))
    yield "trace", stk.join(map(unchecked, real))
    yield "trace_records", blocks[0].payload
    yield "trace_records", real[0].payload
    part = folder / "slice.stk"
    stacktap("convert", DATA / "version1-heap.stk", "--from", "+1s", "--focus", "main", "-o", part)
    sliced = stk.parse_blocks(part.read_bytes())
    yield "trace", stk.join(map(unchecked, sliced))
    yield "trace_records", sliced[0].payload
    yield "ring", ring_start(blocks)
    yield "index", stk.join(map(unchecked, blocks), open_ended=True)
    stored = fleets.store(folder / "store", "web1", blocks[:2])
    fleets.make_indexes(folder / "store")
    index = fleets.index_of(stored).read_bytes()
    index = index[:24] + bytes(8) + index[32:-8] + bytes(8)
    yield "index", index
    yield "index", stk.join(map(unchecked, blocks), open_ended=True) + index
    frames = [wire.frame(wire.BLOCK, unchecked(block)) for block in blocks]
    ending = wire.position(wire.ACK, 3) + wire.frame(wire.GOODBYE, b"\x0a\x01x")
    yield "wire", wire.hello(wire.SENDER, blocks[0].run_id, b"web1") + b"".join(frames) + ending
    (folder / "a.stk").write_bytes(stk.join(blocks))
    for name in ("pprof", "folded", "firefox", "speedscope"):
        options = "-f", name, "--annotate", "-o", folder / name
        stacktap("convert", folder / "a.stk", *options)
        saved = (folder / name).read_bytes()
        yield name, saved
        if name == "pprof":
            yield name, gzip.decompress(saved)
    yield "folded", b"a;b 1.5 2\r\n\na;c d 3 4"


def json_seeds():
    samples = [((firefox.Frame("main"), firefox.Frame("work")), 1, 2), ((), 2, 1)]
    for version in (41, 47, 50, 56, 60, 70):
        yield "firefox", json.dumps(firefox.profile([firefox.thread(samples)], version)).encode()
    yield "otlp", otlp(SPANS).encode()
    process = {"processes": {"p1": {"serviceName": "app"}}, "traceID": "1f"}
    yield "jaeger", json.dumps({"data": [json.loads(jaeger(SPANS))["data"][0] | process]}).encode()
    events = [
        {"ph": phase, "name": name, "pid": 1, "tid": 2, "ts": 1.5 * number, "dur": 1, "id": "0x1"}
        | {"cat": "c", "args": {"name": "main"}}
        for number, (phase, name) in enumerate(zip("MBXibeE", ["thread_name", *"abcdda"]))
    ]
    yield "chrome", json.dumps(events).encode()
    yield "chrome", json.dumps({"traceEvents": events}).encode()
    own = {"samples": [{"sf": 2, "weight": 3}], "stackFrames": {"1": {}, "2": {"parent": 1}}}
    yield "chrome", json.dumps(own | {"traceEvents": [{"ph": "P", "stack": ["a"]}]}).encode()
    profile = v8_profiles.cpuprofile(STACKS)
    profile["nodes"][1]["positionTicks"] = [{"line": 3, "ticks": 1}]
    for text in (json.dumps(form(profile)).encode() for form in FORMS.values()):
        yield "chrome" if b'"ph"' in text else "cpuprofile", text
    profiles = [kind(unit=unit) for kind in (sampled, evented) for unit in ("none", "seconds")]
    yield "speedscope", json.dumps({"shared": {"frames": FRAMES}, "profiles": profiles}).encode()


def perf_seeds(folder):
    program = compile_workload("named.c", folder / "named", "-static")
    record = "perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 199
    variants = "-g -k mono --switch-events", "--call-graph dwarf,256 --buildid-mmap", "-z -g"
    for options in variants:
        for output in (folder / "perf.data", "-"):
            command = *record, *options.split(), "-o", output, program, 30
            piped = run(*command, encoding=None).stdout
            yield "perf_data", piped if output == "-" else output.read_bytes()
        for fields in ("--header", "-F+pid,+srcline", "--show-switch-events", *PERF_FIELDS):
            text = run("perf", "script", "-i", folder / "perf.data", fields).stdout
            yield "perf_script", text[:4000].encode()
    yield "perf_data", (folder / "perf.data").read_bytes() * 2
    for made_up in (perf_data.hybrid(), perf_data.read_along(perf_data.INHERIT)):
        yield "perf_data", made_up
    yield "perf_data", perf_data.off_cpu() * 2
    yield "perf_script", (
        b"java 7 0.000000: 9 cpu_atom/cycles/P:\n\t1000 p.A::f->p.B::g (/tmp/perf-7.map)\n"
        b" ABI:2 SP:0x10  0x1/0x2/P/-/-/0\n|3 code\n"
        b"java 7 18446744069.414584: 70 offcpu-time:                0     55d4b88bc1d3 f 4K\n"
    )


def program_seeds(folder):
    output = folder / "program"
    small = "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,max-page-size=16"
    variants = {
        "gcc": ["-gdwarf-5", "-gdwarf-4", "-gz", "-fno-asynchronous-unwind-tables"],
        "clang": ["-gdwarf-5", "-gsplit-dwarf=single", "-g0 -fno-asynchronous-unwind-tables"],
    }
    for compiler, options in variants.items():
        for option in options:
            for source in ("shares.c", "names_other.cpp"):
                flags = ("-c",) if "split" in option else small
                compile_workload(source, output, *flags, *option.split(), compiler=compiler)
                yield "elf", output.read_bytes()
                yield "dwarf", output.read_bytes()
    for options in (NO_TABLES, ["-g0", PROTECTED[OTHER]]):
        compile_for(OTHER, "steps.c", output, "-DEMULATED", *small, *options)
        yield "elf", output.read_bytes()
    flags = "--target=wasm32", "-g0", "-nostdlib", "-Wl,--no-entry,--export=run"
    compile_workload("wasm_spin.c", output, *flags, compiler="clang")
    yield "edit_files", output.read_bytes()
    yield "source", "\ufeffint a::mix<int>(b)\r\n{\tmix(é);\r\n}".encode()
    run("gcc", "-static", "-nostdlib", "-Wl,-n", "-o", output, "-xassembler", "-", input=GO_PROGRAM)
    yield "elf", output.read_bytes()
    for flags in ("-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv,--no-eh-frame-hdr"):
        compile_workload("exported.c", output, *small, flags)
        run("llvm-objcopy", "--strip-sections", output)
        yield "elf", output.read_bytes()
    with zipfile.ZipFile(folder / "archive", "w") as archive:
        archive.write(output, "lib/a.so")
        archive.write(output, "b.so")
    yield "archive", (folder / "archive").read_bytes()
    yield "archive", bytes(4096) + output.read_bytes()


def python_code():
    """A code object, its name, its file and its line table, at the address that the target uses."""
    base, code = 0x500000000000, stk.Writer.add.__code__
    head = struct.pack("<I64xI40xQ8xQQ", 1, code.co_firstlineno, base + 256, base + 320, base + 416)
    file = struct.pack("<16xQ8xI4x", 4, 0x64) + b"a.py"
    name = struct.pack("<16xQ8xI20x", 2, 0x28) + "\u03c0r".encode("utf-16-le")
    lines = struct.pack("<16xQ8x", len(code.co_linetable)) + code.co_linetable
    return head.ljust(256, b"\0") + file.ljust(64, b"\0") + name.ljust(96, b"\0") + lines


def beam_memory():
    """A module with m:m/1, its line and its file, at the address that the target uses."""
    base, memory = 0x500000000000, bytearray(1024)
    words = {
        0: [base + 112, 1, 1, base + 112],  # a list of ranges
        96: [base + 104, base + 128, base + 256, base + 1024],  # the atoms, and that range
        152: [1, base + 168, ord("m")],  # the atom
        256: [1],
        328: [base + 400, 0, 0, base + 512, base + 600],  # the lines and the functions
        400: [base + 456, 2, base + 464, base + 440, base + 448, base + 552, base + 600],
        456: [base + 473, 7, ord("f") << 4 | 15, 0x3B],  # the file, and the line
        528: [0x0B, 0x0B, 1],
    }
    for offset, values in words.items():
        struct.pack_into(f"<{len(values)}Q", memory, offset, *values)
    memory[552:565] = bytes.fromhex("4883ec10 7402 ffe0 4883c410 c3")
    return bytes(memory)


def jitdump():
    def record(kind, body):
        return struct.pack("<IIQ", kind, 16 + len(body), 5) + body

    source = record(2, struct.pack("<QQQII", 4096, 1, 4096, 3, 0) + b"a.js\0")
    load = record(0, struct.pack("<16xQQQ", 4096, 2, 0) + b"f\0\x90\xc3")
    move = record(1, struct.pack("<16xQQQQ", 4096, 8192, 2, 0))
    return struct.pack("<III28x", 0x4A695444, 1, 40) + source + load + move


def small_seeds():
    yield "appdash", (DATA / "deploy.trace").read_bytes()
    yield "erlang", gzip.decompress((DATA / "calls.trace.gz").read_bytes())[:3000]
    yield from listing_seeds()
    yield "beam_memory", beam_memory()
    yield "beam_memory", b"'Elixir.A':'-f/1-fun-0-'/2"
    yield "python_code", python_code()
    yield "name_lists", jitdump()
    yield "name_lists", b"1000 20 first\n0x1010 0x40 LazyCompile:*f a.js:3\r\n"
    yield "name_lists", b"ffffffff81000000 T _text\nffffffffc0000000 t f\t[ext4]\n"
    yield "edit_files", (LABELS + AUTO % ("{C}.{m}", "dom::{C}_Binding::{m:pascal}(")).encode()
    words = "1h30m 64MiB [::1]:80 label:a 14:05:30 +10s 2023-11-14T22:14:00.5+01:00 _ZN1a1bEv.cold"
    for word in words.split():
        yield "words", word.encode()


def write_seeds(into):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        makers = trace_seeds(folder), json_seeds(), perf_seeds(folder), program_seeds(folder)
        for maker in (*makers, dwarf_seeds(folder), small_seeds()):
            for target, seed in maker:
                (into / target).mkdir(parents=True, exist_ok=True)
                (into / target / str(len(list((into / target).iterdir())))).write_bytes(seed)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
