"""A version that the agent has not been told of: a real interpreter, with its table patched."""

import re
import struct
import subprocess

import pytest
from chance import expect_share
from harness import TOOLS, WORKLOADS, agent, run, running
from pythons import PYTHONS, copy_of, pythons_where
from recording import chain_share
from test_python import CHAINS, check_chains, record_to_its_end, stacks_of

WITH_TABLE = pythons_where(lambda facts: facts.minor >= 13)
VERSION, TABLE_ENTRIES = 0x036300F0, 256


def file_offset(program, symbol):
    address = int(re.search(rf"(\w+) \w {symbol}\n", run("nm", "-D", program).stdout)[1], 16)
    for load in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", program).stdout):
        offset, start, size = (int(field, 16) for field in load)
        if start <= address < start + size:
            return offset + address - start
    raise LookupError(symbol)


def as_future_version(python, folder, change):
    """`change` gets the table's entries after its head. What no longer fits is dropped."""
    program = copy_of(python, folder)
    data, table = bytearray(program.read_bytes()), file_offset(program, "_PyRuntime")
    entries = struct.unpack_from(f"<{TABLE_ENTRIES}Q", data, table)
    # The runtime's own fields follow the table, and its fifth entry is one of the first.
    count = entries[4] // 8 - 3
    struct.pack_into("<Q", data, file_offset(program, "Py_Version"), VERSION)
    struct.pack_into("<Q", data, table + 8, VERSION)
    struct.pack_into(f"<{count}Q", data, table + 24, *change(list(entries[3:][:count]))[:count])
    program.write_bytes(data)
    return program


def with_other_entries(entries):
    """The runtime's size goes. So does an interpreter's, and a thread gains two fields."""
    links = next(at for at in range(len(entries)) if entries[at : at + 3] == [0, 8, 16]) + 3
    return entries[1:3] + entries[4:links] + [24, 48] + entries[links:]


def with_wrong_offsets(entries):
    return entries[:20] + [entry + 8 for entry in entries[20:]]


# Debian's own Python has no table.
if WITH_TABLE:

    @pytest.mark.sampled
    @pytest.mark.parametrize("python", WITH_TABLE)
    def test_a_table_whose_entries_have_moved(python, tmp_path):
        program = as_future_version(python, tmp_path, with_other_entries)

        trace = record_to_its_end(tmp_path / "a.stk", program, CHAINS, 1.2)

        check_chains(python, stacks_of(trace))
        assert stacks_of(trace, "--thread", "Thread-1 (in_thread)")

    @pytest.mark.sampled
    @pytest.mark.parametrize("python", WITH_TABLE)
    def test_a_table_that_is_wrong_gives_native_frames_and_one_message(python, tmp_path):
        program, trace = as_future_version(python, tmp_path, with_wrong_offsets), tmp_path / "a.stk"

        result = agent("-F", 999, "-o", trace, "--", program, CHAINS, 0.3, input="\n")

        assert result.stderr.count("is Python 3.99, whose table of offsets does not check out") == 1
        stacks = stacks_of(trace)
        expect_share(chain_share(stacks, "_start", "_PyEval_EvalFrameDefault")).above(0.6)
        assert not {"burn", "<module>", "[unknown]"} & {name for stack in stacks for name in stack}


@pytest.mark.parametrize("python", PYTHONS)
def test_damaged_memory_and_tables(python):
    """The tool says what it checks."""
    command = python, WORKLOADS / "python_still.py"
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as target:
        ident, code = target.stdout.readline().split()

        lines = run(TOOLS / "damage_python", target.pid, ident, code).stdout.splitlines()

    assert lines == ["thread: still", "code: stay"]
