"""Builds and starts the Erlang workloads."""

import contextlib
import subprocess
from pathlib import Path

from harness import WORKLOADS, compile_workload, run, running

# Schedulers that spin while they wait would only take the agent's CPU.
QUIET = ["+sbwt", "none", "+sbwtdcpu", "none", "+sbwtdio", "none"]


class Erlang:
    def __init__(self, erl, folder):
        self.erl, self.folder = Path(erl), folder
        (self.emulator,) = self.erl.resolve().parents[1].glob("erts-*/bin/beam.smp")
        headers = self.emulator.parents[1] / "include"
        run(
            self.erl.with_name("erlc"), WORKLOADS / "chain.erl", WORKLOADS / "cases.erl", cwd=folder
        )
        library = folder / "erlang_nifs.so"
        compile_workload("erlang_nifs.c", library, "-shared", "-fPIC", f"-I{headers}")

    def command(self, case, *flags):
        entry = ["chain", "main"] if case == "chain" else ["cases", "main", case]
        return [self.erl, *flags, "-noshell", "-run", *entry]

    def start(self, case, *flags):
        return started(self.folder, *self.command(case, *flags))


@contextlib.contextmanager
def started(folder, *command):
    """Gives the PID of a workload that is ready, and the words that it has printed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(*command, cwd=folder, **pipes) as process:
        try:
            line = process.stdout.readline()
            assert line.endswith("\n")
            yield process.pid, line.strip().split(",")
        finally:
            Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)
