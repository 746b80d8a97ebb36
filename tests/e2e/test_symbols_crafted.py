"""DWARF written by hand: what no compiler here makes, and what would hurt libdw."""

import struct

import pytest
from harness import run
from symbolizers import build_library, code_addresses, symbolize

UNIT, FUNCTION, BLOCK, CALL, SKELETON = 0x11, 0x2E, 0x0B, 0x1D, 0x4A
NAME, LINES, LOW_PC, HIGH_PC, ORIGIN, EXTERNAL, RANGES = 0x03, 0x10, 0x11, 0x12, 0x31, 0x3F, 0x55
LANGUAGE, DWO_NAME = 0x13, 0x76
ADDRESS, DATA4, STRING, UDATA, STRP, REF4 = 0x01, 0x06, 0x08, 0x0F, 0x0E, 0x13
OFFSET, PRESENT, STRX, STRP_SUP = 0x17, 0x19, 0x1A, 0x1D
EXTENT = LOW_PC, ADDRESS, HIGH_PC, DATA4
ROW, NEXT_LINE, ADVANCE, END = b"\1", b"\3\1", b"\2\4", b"\0\1\1"  # ADVANCE is by 4 bytes
UNREADABLE = "its debug information cannot be read"


def uleb(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uleb(number >> 7)


def sized(contents):
    return struct.pack("<I", len(contents)) + contents


def abbreviation(code, tag, *attributes):
    """All can have children."""
    return uleb(code) + bytes([tag, 1, *attributes, 0, 0])


def unit(entries):
    return sized(struct.pack("<HBBI", 5, 1, 8, 0) + entries)


def line_table(program, folder=b"/src\0", files=2 * [b"a.c\0\0"], form=STRING):
    header = bytes([1, 1, 1, 251, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
    header += bytes([1, 1, form, 1]) + folder
    header += bytes([2, 1, form, 2, UDATA]) + uleb(len(files)) + b"".join(files)
    return sized(struct.pack("<HBB", 5, 8, 0) + sized(header) + program)


class Crafter:
    """Gives hot_static a unit and a function. Each part can be replaced."""

    def __init__(self, folder):
        self.folder, self.library = folder, build_library(folder / "libfoo.so", "-g0")
        self.addresses = code_addresses(self.library, "hot_static")[:8]
        self.start = b"\0\x09\2" + struct.pack("<Q", self.addresses[0])
        self.extent = struct.pack("<QI", self.addresses[0], 8)
        self.root = b"\1" + self.extent + bytes(4)
        self.function = b"\2" + self.extent + b"hot_static\0"

    def write(self, path, sections):
        for name, contents in sections.items():
            (self.folder / name).write_bytes(contents)
        options = [f"--add-section=.debug_{name}={self.folder / name}" for name in sections]
        run("objcopy", *options, self.library, path)
        return path

    def ask(self, entries=None, abbreviations=b"", other_units=b"", **sections):
        table = abbreviation(1, UNIT, *EXTENT, LINES, OFFSET)
        table += abbreviation(2, FUNCTION, *EXTENT, NAME, STRING) + abbreviations + b"\0"
        info = unit(self.root + (entries or self.function)) + other_units
        line = line_table(self.start + ROW + 2 * ADVANCE + END)
        sections = {"abbrev": table, "info": info, "line": line, **sections}
        return symbolize(self.addresses, self.write(self.folder / "crafted.so", sections))


@pytest.fixture(scope="module")
def craft(tmp_path_factory):
    return Crafter(tmp_path_factory.mktemp("crafted"))


def lines_of(answer):
    assert (answer.warnings, answer.names) == ([], {"hot_static"})
    return [frame.line for frame in answer.frames]


def test_large_columns_and_discriminators(craft):
    large = b"\5" + uleb(1 << 20) + b"\0\6\4" + uleb(1 << 31)
    program = craft.start + large + ROW + ADVANCE + NEXT_LINE + ROW + ROW + ADVANCE + END
    answer = craft.ask(line=line_table(program))
    assert lines_of(answer) == 4 * [1] + 4 * [2]
    assert {frame.file for frame in answer.frames} == {"/src/a.c"}


def test_an_empty_sequence_hides_none_and_a_last_row_holds_for_nothing(craft):
    empty = craft.start + ROW + END
    short = craft.start + NEXT_LINE + ROW + ADVANCE + NEXT_LINE + ROW + END
    assert lines_of(craft.ask(line=line_table(empty + short))) == 4 * [2] + 4 * [0]


def test_embedded_sources_are_not_taken_for_long_paths(craft):
    table = line_table(craft.start + ROW + 2 * ADVANCE + END, files=1000 * [b"a.c\0\0"])
    assert lines_of(craft.ask(line=table, line_str=1_000_000 * b"x" + b"\0")) == 8 * [1]


def test_long_padding_between_sequences(craft):
    """As Zig's own linker leaves it."""
    padding = b"\0" + uleb(300) + bytes(300)
    program = padding + craft.start + NEXT_LINE + ROW + 2 * ADVANCE + END + padding
    assert lines_of(craft.ask(line=line_table(program))) == 8 * [2]


def test_paths_among_the_names_of_entries(craft):
    program = craft.start + ROW + 2 * ADVANCE + END
    table = line_table(program, bytes(4), 2 * [b"\5\0\0\0\0"], STRP)
    answer = craft.ask(line=table, str=b"/src\0b.c\0")
    assert lines_of(answer) == 8 * [1] and {frame.file for frame in answer.frames} == {"/src/b.c"}


@pytest.mark.parametrize("name", ["sub/a.c", "/usr/include/a.h"])
def test_an_empty_folder_makes_no_path_absolute(craft, name):
    table = line_table(craft.start + ROW + 2 * ADVANCE + END, b"\0", 2 * [f"{name}\0\0".encode()])
    assert {frame.file for frame in craft.ask(line=table).frames} == {name}


@pytest.mark.parametrize("language, name", [(0x23, "program"), (0x1D, "hot_static")])
def test_a_name_that_no_symbol_has_is_damage_in_c_but_not_in_fortran(craft, language, name):
    root = b"\3" + craft.root[1:] + bytes([language])
    answer = craft.ask(
        abbreviations=abbreviation(3, UNIT, *EXTENT, LINES, OFFSET, LANGUAGE, UDATA),
        info=unit(root + b"\2" + craft.extent + b"program\0"),
    )
    assert (answer.names, bool(answer.warnings)) == ({name}, name == "hot_static")


def test_a_supplement_with_nothing_but_strings(craft):
    identity = b"\4same"
    craft.write(craft.folder / "dwz", {"sup": b"\5\0\1\0" + identity, "str": b"hot_static\0"})
    named = abbreviation(3, FUNCTION, *EXTENT, NAME, STRP_SUP)
    answer = craft.ask(b"\3" + craft.extent + bytes(4), named, sup=b"\5\0\0dwz\0" + identity)
    assert lines_of(answer) == 8 * [1]


def deep_nesting(craft):
    return craft.ask(craft.function + 2000 * b"\3", abbreviation(3, BLOCK))


def a_circle_of_references(craft):
    itself = struct.pack("<I", len(unit(craft.root)))
    return craft.ask(
        b"\3" + craft.extent + itself, abbreviation(3, FUNCTION, *EXTENT, ORIGIN, REF4)
    )


def endless_attributes(craft):
    return craft.ask(craft.function + b"\3", abbreviation(3, BLOCK, *300 * [EXTERNAL, PRESENT]))


def a_name_with_no_end(craft):
    return craft.ask(craft.function[:-1], other_units=unit(craft.root))


def a_last_string_with_no_end(craft):
    named = abbreviation(3, FUNCTION, *EXTENT, NAME, STRP)
    return craft.ask(b"\3" + craft.extent + b"\2\0\0\0", named, str=b"a\0hot_static")


def an_index_behind_the_strings(craft):
    named = abbreviation(3, FUNCTION, *EXTENT, NAME, STRX)
    return craft.ask(b"\3" + craft.extent + b"\0", named, str=b"a\0", str_offsets=b"\2\0\0\0")


def a_unit_longer_than_its_section(craft):
    return craft.ask(other_units=unit(craft.root + bytes(9))[:-1])


def units_that_share_many_abbreviations(craft):
    table = b"".join(abbreviation(code, UNIT) for code in range(3, 2001))
    return craft.ask(abbreviations=table, other_units=1000 * unit(uleb(2000)))


def skeletons_that_share_a_large_split_unit(craft):
    def with_id(kind, entries):
        return sized(struct.pack("<HBBIQ", 5, kind, 8, 0, 7) + entries)

    split = with_id(5, b"\1") + 8000 * unit(b"\1")
    split_table = abbreviation(1, UNIT) + b"\0"
    craft.write(craft.folder / "a.dwo", {"info.dwo": split, "abbrev.dwo": split_table})
    roots = [b"\3" + struct.pack("<QI", address, 1) + b"a.dwo\0" for address in craft.addresses]
    info = b"".join(with_id(4, root) for root in roots)
    return craft.ask(None, abbreviation(3, SKELETON, *EXTENT, DWO_NAME, STRING), info=info)


def calls_that_share_many_ranges(craft):
    calls = craft.function + 3000 * (b"\3" + bytes(5))
    return craft.ask(
        calls, abbreviation(3, CALL, RANGES, OFFSET), rnglists=3000 * b"\4\0\0" + b"\0"
    )


def vast_lines(craft):
    return craft.ask(line=line_table(craft.start + (5 << 20) * b"\x20" + END))


def many_files_in_a_long_folder(craft):
    return craft.ask(line=line_table(b"", 100_000 * b"a" + b"\0", 100_000 * [b"a\0\0"]))


@pytest.mark.parametrize(
    "case, reason",
    [
        (deep_nesting, UNREADABLE),
        (a_circle_of_references, UNREADABLE),
        (endless_attributes, UNREADABLE),
        (a_name_with_no_end, UNREADABLE),
        (a_last_string_with_no_end, UNREADABLE),
        (an_index_behind_the_strings, UNREADABLE),
        (a_unit_longer_than_its_section, UNREADABLE),
        (units_that_share_many_abbreviations, "needs too much memory"),
        (skeletons_that_share_a_large_split_unit, "needs too much memory"),
        (calls_that_share_many_ranges, "takes too long to read"),
        (vast_lines, "more than 4,194,304 rows"),
        (many_files_in_a_long_folder, "list of source files is too large"),
    ],
)
def test_hostile_dwarf_gives_a_warning_and_symbols(craft, case, reason):
    answer = case(craft)
    (warning,) = answer.warnings
    assert "crafted.so is damaged: " in warning and reason in warning
    assert {(frame.name, frame.line) for frame in answer.frames} == {("hot_static", 0)}
