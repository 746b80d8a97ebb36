"""What Go's own table says of an address, against its DWARF and `go tool addr2line`."""

import random
import re

import pytest
from go_programs import STRIPPED, go_fixture  # noqa: F401
from harness import run
from symbolizers import code_addresses, function_symbols, section, symbolize

pytestmark = pytest.mark.thorough
LLD_PIE = "-buildmode=pie", "-ldflags=-linkmode=external -extldflags=-fuse-ld=lld"


def stripped(program, tmp_path):
    run("strip", "-o", tmp_path / "stripped", program)
    return tmp_path / "stripped"


def some_addresses(program):
    return sorted({*code_addresses(program, r"^main\."), *code_addresses(program)})


def places(answer):
    return {at: [(f.name, f.file, f.line) for f in stack] for at, stack in answer.stacks.items()}


def test_lines_are_those_of_addr2line(go, tmp_path):
    program = go.build("go_chains")
    addresses = some_addresses(program)
    answer = symbolize(addresses, stripped(program, tmp_path))
    text = "".join(f"{address:#x}\n" for address in addresses)
    lines = go.run("tool", "addr2line", program, input=text).stdout.splitlines()
    ours = [(s[0].name, f"{s[-1].file}:{s[-1].line}") for s in map(answer.stacks.get, addresses)]

    assert ours == list(zip(lines[::2], lines[1::2]))
    assert (answer.module.names, answer.warnings) == ("debug_info", [])


@pytest.mark.parametrize("name, flags", [("go_chains", ()), ("names", LLD_PIE)], ids=["own", "lld"])
def test_a_function_has_one_name_with_and_without_dwarf(go, tmp_path, name, flags):
    program = go.build(name, *flags)
    run("objcopy", "--only-keep-debug", program, tmp_path / "debug")
    addresses = code_addresses(program, r"^(main|runtime|sync|time)\.")
    addresses += code_addresses(program, r"^main\.")
    whole = symbolize(addresses, program)
    table = symbolize(addresses, stripped(program, tmp_path))
    dwarf = symbolize(addresses, tmp_path / "debug")
    in_table, in_dwarf = places(table), places(dwarf)

    assert places(whole) == in_table and dwarf.names <= table.names
    assert len(table.functions(r"main\.(mix|\(\*counter\)\.spin)")) == 2
    assert any(re.fullmatch(r"main\.repeat\[go\.shape.*", f.system_name) for f in whole.frames)
    # Go's DWARF lacks what is inlined into a wrapper, and has a few lines wrong.
    assert sum(in_table[at] != in_dwarf[at] for at in in_table) < 0.005 * len(in_table)


def test_a_damaged_table_gives_no_made_up_name(go, tmp_path):
    """The names stay whole, so any other than theirs would have been cut out of one."""
    program = go.build("go_chains", STRIPPED)
    data = program.read_bytes()
    start, size = section(program, ".gopclntab")
    after_names = start + int.from_bytes(data[start + 40 : start + 48], "little")
    names = set(data[start:after_names].decode(errors="replace").split("\0"))
    addresses = [symbol.address + 9 for symbol in function_symbols(go.build("go_chains"))]
    for seed in range(6):
        damaged, rng = bytearray(data), random.Random(seed)
        for _ in range(10 << 2 * seed):
            damaged[rng.randrange(after_names, start + size)] = rng.randrange(256)
        (tmp_path / "damaged").write_bytes(damaged)
        answer = symbolize(addresses, tmp_path / "damaged")

        assert len(answer.stacks) == len(set(addresses))
        assert {frame.name for frame in answer.frames if frame.line} <= names
