"""Runs the built programs and the workloads. STACKTAP_BUILD names the build folder."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STACKTAP_BUILD", ROOT / "build")).resolve()
STACKTAP = BUILD / "bin" / "stacktap"
AGENT = BUILD / "bin" / "stacktap-agent"
TOOLS = BUILD / "tests"
WORKLOADS = ROOT / "tests" / "workloads"
DATA = ROOT / "tests" / "data"
# No test expects this status, so a sanitizer's report cannot pass for an ordinary failure.
SANITIZER_STATUS = 99


def run(*command, status=0, **options):
    """Runs a command to its end. `status=None` accepts any exit status, but no crash."""
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 300, **options}
    result = subprocess.run([str(word) for word in command], **options)
    crashed = result.returncode < 0 or result.returncode == SANITIZER_STATUS
    as_wanted = not crashed if status is None else result.returncode == status
    assert as_wanted, (result.returncode, result.stderr)
    return result


def stacktap(*arguments, **options):
    return run(STACKTAP, *arguments, **options)


def agent(*arguments, **options):
    return run(AGENT, *arguments, **options)


@contextlib.contextmanager
def running(*command, **options):
    """A process that is killed, if it still runs, when the block ends."""
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def compile_workload(source, output, *flags, compiler="gcc"):
    """Builds tests/workloads/SOURCE as users build their programs: optimised, no frame pointers."""
    run(compiler, "-O2", "-g", "-D_GNU_SOURCE", "-o", output, WORKLOADS / source, *flags)
    return output


def info(*arguments):
    return json.loads(stacktap("info", "--json", *arguments).stdout)


def folded(*arguments):
    """The profile as {(root, ..., leaf): value}."""
    lines = stacktap("convert", *arguments, "-f", "folded", "-o", "-").stdout.splitlines()
    pairs = [line.rsplit(" ", 1) for line in lines]
    stacks = {tuple(stack.split(";")): int(value) for stack, value in pairs}
    assert len(stacks) == len(lines), "a stack is listed twice"
    return stacks


class Share(float):
    """A fraction that remembers what it is a fraction of, which cannot be nothing."""

    def __new__(cls, part, total):
        assert total > 0, "a share of no samples"
        share = super().__new__(cls, part / total)
        share.part, share.total = part, total
        return share


def share(stacks, holds):
    """The part of a folded profile, from 0 to 1, whose stacks satisfy `holds`."""
    part = sum(value for stack, value in stacks.items() if holds(stack))
    return Share(part, sum(stacks.values()))
