"""Reads what `stacktap annotate` prints, and what its peers say of the same functions."""

import collections
import re
from typing import NamedTuple

import stk
from harness import run, stacktap
from readers import pprof
from symbolizers import build_id

COSTS = 30  # the columns before a row's text
# Where Capstone and objdump choose different names for one instruction.
SPELLINGS = {"movq": "movd", "b.cs": "b.hs", "b.cc": "b.lo", "mov": "ins"}
SYNONYMS = {("nop", "xchg"), ("hint", "bti"), ("hint", "paciasp"), ("hint", "autiasp")}
OTHER_CONSTANTS = {("movz", "mov"), ("movn", "mov"), ("orr", "mov")}


class Row(NamedTuple):
    self: int
    total: int
    text: str


class Listing(NamedTuple):
    name: str
    lines: dict[tuple[str, int], Row]  # by file and number
    inlined: list[Row]
    instructions: dict[int, Row]
    places: dict[int, int]  # by address, the last line of its own that stands above it


def amount(cell):
    return int(cell.replace(",", "").strip(" .") or 0)


def read_listing(text):
    title, _, *rows = text.split("\n")
    listing = Listing(title.split("  in ")[0], {}, [], {}, {})
    file, line = None, 0
    for row in filter(None, rows):
        rest = row[COSTS:]
        if row[:10].strip() == "SELF":
            file = rest.removeprefix("  LINE  ") if rest.startswith("  LINE") else None
            continue
        costs = amount(row[:10]), amount(row[11:21])
        if found := re.fullmatch(r" *([0-9a-f]+):(?:  (.*))?", rest):
            listing.instructions[int(found[1], 16)] = Row(*costs, found[2] or "")
            listing.places[int(found[1], 16)] = line
        elif found := re.fullmatch(r" *(\d+|\?)(?:  (.*))?", rest):
            line = amount(found[1].strip("?"))
            if file is not None:
                listing.lines[file, line] = Row(*costs, found[2] or "")
        elif "↳" in rest and file is not None:
            listing.inlined.append(Row(*costs, rest))
    return listing


def read_listings(text):
    return [read_listing(part) for part in re.split(r"^== ", text, flags=re.M)[1:]]


def annotate(*arguments, **options):
    """The listings, and the warnings."""
    result = stacktap("annotate", *arguments, **options)
    return read_listings(result.stdout), re.findall(r"warning: (.*)", result.stderr)


def pprof_lines(path):
    """{(function, file, line): Row} by `go tool pprof -list`, where it has the source."""
    found = collections.defaultdict(dict)
    report = pprof(path, "-list=.", "-sample_index=samples", "-symbolize=none")
    for row in report.splitlines():
        if heading := re.fullmatch(r"ROUTINE =+ (.*) in (\S+)", row):
            lines = found[heading.groups()]
        elif line := re.fullmatch(r" *([\d.]+) +([\d.]+) +(\d+):(.*)", row):
            lines[int(line[3])] = Row(amount(line[1]), amount(line[2]), line[4])
    return {(*key, number): row for key, rows in found.items() for number, row in rows.items()}


def objdump(path, processor):
    """{address: text}"""
    command = [f"{processor}-linux-gnu-objdump", "-d", "--no-show-raw-insn", "-z", path]
    rows = re.findall(r"^ *([0-9a-f]+):\t(.*)", run(*command).stdout, re.M)
    return {int(address, 16): text for address, text in rows}


def essence(instruction):
    """Its operation, its registers and its numbers, without what is only a way to write them."""
    text = re.sub(r"\s+(# |// ).*", "", instruction)
    text = re.sub(r"(?<=\s)([0-9a-f]+) <.*>$", r"0x\1", text)
    text = re.sub(r" <.*>$|\b(data16|cs|notrack|bnd) |%[cde]s:|%st(?!\()", "", text)
    operation, _, operands = re.sub(r"^(rep\w*|lock) ", r"\1_", " ".join(text.split())).partition(
        " "
    )
    register = r"%[a-z]\w*|\b(?:[xwqdsbhvz]\d+(?:\.\w+)?|[xw]zr|sp)\b"
    numbers = re.findall(r"-?(?:0x[0-9a-f]+|\d+)", re.sub(register, "", operands))
    # A scale of 1 and an offset of 0 may be left out, and -1 may be 0xff.
    values = [int(number, 16 if "x" in number else 10) for number in numbers]
    kept = [value & 0xFF if not 0 <= value < 0xFF00 else value for value in values]
    return operation, re.findall(register, operands), [value for value in kept if value > 1]


def is_same_instruction(ours, theirs):
    (operation, registers, numbers), (other, *rest) = essence(ours), essence(theirs)
    if (operation, other) in SYNONYMS:
        return True
    if (operation, other) in OTHER_CONSTANTS:
        return registers[0] == rest[0][0]
    # objdump leaves out the size where a register tells it.
    spellings = other, SPELLINGS.get(other), *(other + size for size in "bwlq")
    return [registers, numbers] == rest and operation in spellings


def module_of(path):
    """Of a file that is linked so that its offsets are its addresses."""
    return stk.Module(str(path), build_id=build_id(path), segments=((0, 0, 1 << 30, True),))


def trace_of_addresses(path, addresses, **options):
    module = module_of(path)
    return stk.trace([(stk.Frame(module=module, start=at),) for at in addresses], **options)
