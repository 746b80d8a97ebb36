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


class Outputs(NamedTuple):
    folded: Path
    pprof: Path
    callgrind: Path
    svg: Path


def record(*fields) -> str:
    return "\t".join(quote(f if isinstance(f, bytes) else str(f)) for f in fields)


def describe(samples: list[Sample], metrics: dict[str, str] = COUNTS, name: str = "") -> list[str]:
    """The lines for export_profile. Frames are numbered from 0 as they first appear."""
    lines = [record("profile", name, PERIOD_NS, START_NS, START_NS + DURATION_NS)]
    lines += [record("metric", *metric) for metric in metrics.items()]
    modules: dict[Module | None, int] = {None: 0}
    frames: dict[Frame, int] = {}
    for stack, values, owner in (Sample(*sample) for sample in samples):
        whole = [Frame(frame) if isinstance(frame, str) else frame for frame in stack]
        for frame in whole:
            if frame.module and frame.module not in modules:
                modules[frame.module] = len(modules)
                lines.append(record("module", *frame.module))
            if frame not in frames:
                frames[frame] = len(frames)
                lines.append(record("frame", *frame[:5], modules[frame.module], *frame[6:]))
        lines.append(record("owner", *owner[:4], *owner.labels))
        numbers = [values] if isinstance(values, int) else list(values)
        lines.append(" ".join(map(str, numbers + [frames[frame] for frame in whole])))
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
