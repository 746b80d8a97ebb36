#!/usr/bin/python3
"""Naming a recording from DWARF, beside llvm-symbolizer and an earlier stacktap.

Run it as root on an idle machine. It records python3, which needs python3-dbg, and Ceph's tools,
which are C++. Those are downloaded from Debian (0.8 GB) and unpacked in FOLDER, not installed.
The recordings are kept there too.
"""

import argparse
import os
import re
import shutil
import struct
import subprocess
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

from measuring import Figures, compare, cost_of, output_of

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "e2e"))
import stk  # noqa: E402

SYSTEM_DEBUG_FILES = Path("/usr/lib/debug")
# Neither command needs a cluster. Start-up runs a little of most units, which is the hard case.
CEPH_WORK = (
    "for n in $(seq 100); do radosgw-admin --help; ceph-conf -c /dev/null --show-config; done"
)


def unpack_ceph(root: Path) -> None:
    plan = output_of("apt-get", "install", "--simulate", "--no-install-recommends", "ceph-common")
    packages = {"ceph-common", "ceph-common-dbg", "librados2", "librados2-dbg"}
    packages |= set(re.findall(r"^Inst (\S+)", plan, re.MULTILINE))
    downloads = root.with_name("downloads")
    downloads.mkdir(exist_ok=True)
    subprocess.run(["apt-get", "-qq", "download", *packages], cwd=downloads, check=True)
    for package in list(downloads.glob("*.deb")):
        output_of("dpkg", "--extract", package, downloads / "root")
    (downloads / "root").rename(root)
    shutil.rmtree(downloads)


def ceph_command(root: Path) -> list[object]:
    libraries = ":".join(str(path) for path in {lib.parent for lib in root.rglob("lib*.so.*")})
    settings = f"LD_LIBRARY_PATH={libraries}", f"PATH={root}/usr/bin:{os.environ['PATH']}"
    return ["env", *settings, "sh", "-c", CEPH_WORK]


def sampled_addresses(trace: Path) -> dict[str, set[int]]:
    """By build ID."""
    addresses = defaultdict(set)
    for stack in {tuple(sample.stack) for sample in stk.samples(trace.read_bytes())}:
        for frame in stack:
            assert isinstance(frame, stk.Frame)
            offset = frame.start + frame.position - (frame.kind == stk.RETURN)
            for start, address, size, _ in frame.module.segments:
                if 0 <= offset - start < size:
                    addresses[frame.module.build_id].add(offset - start + address)
    return addresses


def dwarf_megabytes(path: Path) -> float:
    """When inflated."""
    headers = output_of("readelf", "--section-headers", "--wide", path)
    total = 0
    with path.open("rb") as file:
        for offset, size, flags in re.findall(
            r" \.debug_\w+ +\w+ +\w+ (\w+) (\w+) \w+ +(\D*)", headers
        ):
            file.seek(int(offset, 16))
            total += struct.unpack("<8xQ", file.read(16))[0] if "C" in flags else int(size, 16)
    return total / 1e6


def write_questions(trace: Path, debug_files: Path) -> Path:
    """For llvm-symbolizer: the distinct addresses of each module that has a debug file."""
    lines = []
    for build_id, addresses in sampled_addresses(trace).items():
        for folder in {debug_files, SYSTEM_DEBUG_FILES}:
            path = folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
            if path.exists():
                print(f"{len(addresses):,} addresses in {dwarf_megabytes(path):.0f} MB of DWARF")
                lines += [f"{path} {address:#x}\n" for address in sorted(addresses)]
    questions = trace.with_suffix(".addresses")
    questions.write_text("".join(lines))
    return questions


def figures_of(*command: object, stdin: Path = Path(os.devnull)) -> Figures:
    with stdin.open() as lines:
        cost = cost_of("env", "DEBUGINFOD_URLS=", *command, stdin=lines)
    return {"seconds": cost.seconds, "CPU, s": cost.cpu_seconds, "resident, MB": cost.megabytes}


def convert(stacktap: Path, trace: Path, debug_files: Path, cache: Path, is_cold: bool) -> Figures:
    if is_cold:
        shutil.rmtree(cache, ignore_errors=True)
    options = "--interpreter-frames", "--debug-dir", debug_files, "-o", trace.with_suffix(".pb.gz")
    return figures_of(f"XDG_CACHE_HOME={cache}", stacktap, "convert", trace, *options)


def measure(trace: Path, debug_files: Path, programs: dict[str, Path], rounds: int) -> None:
    print(f"\n{trace.stem}")
    llvm = partial(figures_of, "llvm-symbolizer", stdin=write_questions(trace, debug_files))
    caches = {name: trace.with_name(f"cache of {name}") for name in programs}
    for state in ("cold", "warm"):
        contenders = {
            name: partial(convert, program, trace, debug_files, caches[name], state == "cold")
            for name, program in programs.items()
        }
        compare(f"{trace.stem}, {state} cache", rounds, {**contenders, "llvm-symbolizer": llvm})
    for cache in caches.values():
        shutil.rmtree(cache)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--build", type=Path, default=os.environ.get("STACKTAP_BUILD", "build"))
    parser.add_argument("--earlier", type=Path, help="another stacktap program to compare with")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    folder, ceph = options.folder.resolve(), options.folder.resolve() / "ceph"
    programs = {"stacktap": options.build / "bin" / "stacktap"}
    if options.earlier:
        programs["earlier stacktap"] = options.earlier
    folder.mkdir(parents=True, exist_ok=True)
    if not ceph.exists():
        unpack_ceph(ceph)

    python: list[object] = [
        "timeout",
        10,
        "/usr/bin/python3",
        TESTS / "workloads" / "interpreter.py",
    ]
    for name, command, rate, debug_files in [
        ("python3", python, 999, SYSTEM_DEBUG_FILES),
        ("ceph", ceph_command(ceph), 9973, ceph / "usr/lib/debug"),
    ]:
        trace = folder / f"{name}.stk"
        if not trace.exists():
            agent = [options.build / "bin" / "stacktap-agent", "-F", rate, "-o", trace]
            output_of(*agent, "--", "sh", "-c", '"$@" >/dev/null; true', "sh", *command)
        measure(trace, debug_files, programs, options.rounds)


if __name__ == "__main__":
    main()
