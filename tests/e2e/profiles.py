"""Profiles with known contents, exported through tests/tools/export_profile.c."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from harness import TOOLS, run

NATIVE, KERNEL, JIT, INTERPRETED, SYNTHETIC = range(5)
START_NS = 1_700_000_000 * 10**9
DURATION_NS = 10 * 10**9
PERIOD_NS = 10**6
COUNTS = {"samples": "count"}


class Module(NamedTuple):
    path: str
    build_id: str = ""
    is_executable: int = 0
    offset: int = 0x1000
    address: int = 0x401000
    size: int = 0x100000


APP = Module("/opt/app/bin/app", "0123456789abcdef", is_executable=1)


class Frame(NamedTuple):
    name: str | bytes
    system_name: str = ""
    file: str = ""
    start_line: int = 0
    discriminator: int = 0
    module: Module | None = APP
    address: int = 0x401000
    line_file: str = ""
    line: int = 0
    kind: int = NATIVE
    inlined: int = 0


TRUNCATED = Frame("[truncated]", module=None, address=0, kind=SYNTHETIC)


class Owner(NamedTuple):
    pid: int = 7
    tid: int = 7
    process: str | bytes = "app"
    thread: str | bytes = "app"
    labels: tuple[str, ...] = ()  # key, value, key, value...


class Sample(NamedTuple):
    stack: list[Frame | str]  # from the root
    values: int | tuple[int, ...] = 1
    owner: Owner = Owner()
    waker: tuple[Frame | str, ...] = ()  # from [woken by THREAD]
    time: tuple[int, int] | None = None  # the end, from START_NS, and the length
    is_idle: bool = False
    stall: tuple[int, int] | None = None  # from START_NS: one that is mostly spent here


class Outputs(NamedTuple):
    folded: Path
    pprof: Path
    callgrind: Path
    svg: Path


def record(*fields) -> str:
    return "\t".join(quote(f if isinstance(f, bytes) else str(f)) for f in fields)


def describe(
    samples: list[Sample],
    metrics: dict[str, str] = COUNTS,
    name: str = "",
    duration_ns: int = DURATION_NS,
) -> list[str]:
    """The lines for export_profile. Frames are numbered from 0 as they first appear."""
    lines = [record("profile", name, PERIOD_NS, START_NS, START_NS + duration_ns)]
    lines += [record("metric", *metric) for metric in metrics.items()]
    modules: dict[Module | None, int] = {None: 0}
    frames: dict[Frame, int] = {}
    for stack, values, owner, waker, time, is_idle, stall in (Sample(*s) for s in samples):
        whole, woke = ([Frame(f) if isinstance(f, str) else f for f in s] for s in (stack, waker))
        for frame in whole + woke:
            if frame.module and frame.module not in modules:
                modules[frame.module] = len(modules)
                lines.append(record("module", *frame.module))
            if frame not in frames:
                frames[frame] = len(frames)
                lines.append(record("frame", *frame[:5], modules[frame.module], *frame[6:]))
        lines.append(record("owner", *owner[:4], *owner.labels))
        if woke:
            lines.append(record("waker", " ".join(str(frames[frame]) for frame in woke)))
        if time:
            lines.append(record("time", START_NS + time[0], time[1]))
        numbers = [values] if isinstance(values, int) else list(values)
        lines.append(" ".join(map(str, numbers + [frames[frame] for frame in whole])))
        if is_idle:
            lines.append("idle")
        if stall:
            lines.append(record("stall", *(START_NS + end for end in stall)))
    return lines


def export_lines(lines: list[str], *arguments, **options):
    return run(TOOLS / "export_profile", *arguments, input="\n".join(lines) + "\n", **options)


def output_paths(folder: Path) -> Outputs:
    return Outputs(*(folder / f"out.{ending}" for ending in Outputs._fields))


def export(folder: Path, samples: list[Sample], *options: str, **profile) -> Outputs:
    """Writes the profile in every format. `options` are those of `stacktap convert`."""
    outputs = output_paths(folder)
    export_lines(describe(samples, **profile), *options, *outputs)
    return outputs
