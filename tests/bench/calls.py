#!/usr/bin/python3
"""What --calls costs beside an earlier build: a counted call, and the agent's start and exit.

Run it as root. The earlier build is that of `git archive 850cc5e`.
"""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import Figures, compare, output_of, running

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
SHAPES = "with_frame", "with_branch", "leaf", "leaf_by_pointer"
CALLS = 10_000  # so few that no probe is removed for its cost
PROBES = 256


@contextlib.contextmanager
def counting(agent: Path, program: Path, glob: str) -> Iterator["subprocess.Popen[str]"]:
    trace = program.with_suffix(".stk")
    trace.unlink(missing_ok=True)
    with running(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1) as target:
        time_calls(target, "leaf")
        request = f"{program.name}:{glob}"
        with running(agent, "-F", 1, "-p", target.pid, "--calls", request, "-o", trace) as process:
            while not (trace.exists() and trace.stat().st_size):
                assert process.poll() is None, "the agent failed"
                time.sleep(0.002)
            yield target


def time_calls(target: "subprocess.Popen[str]", shape: str) -> float:
    assert target.stdin and target.stdout
    print(shape, CALLS, file=target.stdin)
    return float(target.stdout.readline())


def cost_of_call(agent: Path, program: Path, shape: str) -> Figures:
    with counting(agent, program, shape) as target:
        return {"ns a call": time_calls(target, shape)}


def start_and_exit(agent: Path, program: Path) -> Figures:
    began = time.monotonic()
    with counting(agent, program, "many_*"):
        started = time.monotonic()
    return {"seconds to start": started - began, "seconds to exit": time.monotonic() - started}


def build(folder: Path) -> Path:
    program, many = folder / "call_cost", folder / "many.c"
    function = "long helper(long); long many_{0}(long n) {{ return helper(n + {0}) * n; }}\n"
    many.write_text("".join(function.format(number) for number in range(PROBES)))
    flags = "-O2", "-fcf-protection", "-D_GNU_SOURCE"
    output_of("gcc", *flags, "-o", program, WORKLOADS / "call_cost.c", many)
    return program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="its build folder")
    parser.add_argument("--build", type=Path, default=os.environ.get("STACKTAP_BUILD", "build"))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    builds = {"stacktap": options.build, "earlier": options.earlier}
    agents = {name: folder / "bin" / "stacktap-agent" for name, folder in builds.items()}

    with tempfile.TemporaryDirectory() as folder:
        program = build(Path(folder))
        for shape in SHAPES:
            compare(
                f"A counted call of {shape}",
                options.rounds,
                {name: partial(cost_of_call, a, program, shape) for name, a in agents.items()},
            )
        compare(
            f"{PROBES} probes",
            min(options.rounds, 3),
            {name: partial(start_and_exit, agent, program) for name, agent in agents.items()},
        )


if __name__ == "__main__":
    main()
