"""Under any limit on memory, a command gives its whole result, or says what it lacks."""

import gzip
import json
import os
import re
import subprocess

import pytest

import stk
from harness import STACKTAP, compile_workload, run
from symbolizers import build_id, function_symbols

pytestmark = pytest.mark.capped
MIB = 1 << 20
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
RAN_OUT = re.compile("stacktap: (out of memory|cannot read x: .*Cannot allocate memory)")
DID_WITHOUT = re.compile("stacktap: warning: (no memory for|.*Cannot allocate memory)")


def capped(size, *arguments, **options):
    env = os.environ | {"XDG_CACHE_HOME": "/dev/null"}
    return run("prlimit", f"--as={size}", STACKTAP, *arguments, status=None, env=env, **options)


@pytest.fixture(scope="module")
def least():
    """Below it, the system's loader cannot map the libraries."""

    def starts(size):
        command = ["prlimit", f"--as={size}", STACKTAP, "--version"]
        return subprocess.run(command, capture_output=True).returncode == 0

    return next(filter(starts, range(0, 512 * MIB, 2 * MIB)))


def stacks():
    return "".join(f"main;f{n % 97};g{n} {n + 1}\n" for n in range(30000)).encode()


def spans():
    events = [{"ph": "X", "name": f"s{n}", "ts": n, "dur": 1} for n in range(20000)]
    return gzip.compress(json.dumps({"long": "x" * 4 * MIB, "traceEvents": events}).encode())


def trace_in_libc():
    module = stk.Module(LIBC, build_id=build_id(LIBC))
    symbols = function_symbols(LIBC, "--dynamic")[::100]
    return stk.trace([(stk.Frame("", module, start=s.address, size=s.size),) for s in symbols])


@pytest.mark.parametrize(
    "content, verb",
    [
        (stacks, ["convert", "x", "-o", "out.html"]),
        (stacks, ["diff", "x", "x", "-o", "out.pb.gz"]),
        (spans, ["convert", "x", "-o", "out.json"]),
        (trace_in_libc, ["convert", "x", "-o", "out.callgrind"]),
        (trace_in_libc, ["top", "x"]),
    ],
)
def test_one_line_or_the_whole_result(least, content, verb, tmp_path):
    (tmp_path / "x").write_bytes(content())

    def outputs():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.name != "x"}

    ample = capped(1 << 40, *verb, cwd=tmp_path)
    whole, failures = outputs(), 0
    for name in whole:
        (tmp_path / name).unlink()

    while True:
        result = capped(least + failures**2 * MIB // 4, *verb, cwd=tmp_path)
        lines = result.stderr.splitlines()
        said_anyway = [line for line in lines if not DID_WITHOUT.match(line)]
        if result.returncode:
            assert (result.returncode, result.stdout, outputs()) == (1, "", {})
            assert RAN_OUT.match(said_anyway.pop())
            assert set(said_anyway) <= set(ample.stderr.splitlines())
        elif said_anyway == lines:
            break
        assert "damaged" not in result.stderr
        for name in outputs():
            (tmp_path / name).unlink()
        failures += 1
    assert failures
    assert (result.stdout, result.stderr, outputs()) == (ample.stdout, ample.stderr, whole)


@pytest.mark.parametrize("excess, said", [("file", "cannot map"), ("section", "cannot unpack")])
def test_a_binary_that_is_too_large_costs_only_its_lines(excess, said, tmp_path):
    program = tmp_path / "app"
    (tmp_path / "app.c").write_text("int main(void) { return 0; }")
    compile_workload(tmp_path / "app.c", program)
    if excess == "file":
        os.truncate(program, 3 << 30)
    else:
        (tmp_path / "packed").write_bytes(b"ZLIB" + (2 << 30).to_bytes(8, "big") + bytes(4 * MIB))
        run("objcopy", "--add-section", f".zdebug_addr={tmp_path}/packed", program)
    module = stk.Module(str(program), build_id=build_id(program))
    (main,) = [s for s in function_symbols(program) if s.name == "main"]
    frame = stk.Frame("", module, start=main.address, size=main.size)
    (tmp_path / "x").write_bytes(stk.trace([(frame,)]))

    result = capped(1 << 30, "top", tmp_path / "x")

    assert result.returncode == 0 and " main\n" in result.stdout
    assert f"{said} {program}: Cannot allocate memory; raise the limit" in result.stderr
