"""What top's columns say of a runtime's functions, and how they take long names."""

import re
import subprocess
import unicodedata

import pytest
import stk
from harness import STACKTAP, stacktap
from screens import on_screen
from stk import Frame, Module, Sample, Thread

PYTHON = Module("/usr/bin/python3", stk.MODULE_INTERPRETED)
LIBRARY = "lib" + "long_" * 12 + "name.so"
METHOD = "org.example.web.servlet.method.annotation.RequestMappingHandlerAdapter.invoke"
CXX = "ns::parse(" + ", ".join(["std::string const&"] * 8) + ")"
WIDE = "漢字" * 30


def script(name, file, line=1):
    return Frame(name, PYTHON, stk.INTERPRETED, file=file, line=line)


def width(text):
    return sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in text)


def starts(line):
    """The columns at which its names begin."""
    names = re.split(r"%  +(?!.*%)", line)[1]
    first = len(line) - len(names)
    return [width(line[: first + name.start()]) for name in re.finditer(r"(^|(?<=  ))\S", names)]


@pytest.mark.parametrize("through", [None, "pprof"])
def test_a_runtimes_function_has_its_file(through, tmp_path):
    frames = {
        script("main", "/srv/app.py"): ("app.py", "main"),
        script("main", "/srv/tool.py"): ("tool.py", "main"),
        script("parse", "/lib/re/_parser.py"): ("re/_parser.py", "parse"),
        script("parse", "/lib/tomllib/_parser.py"): ("tomllib/_parser.py", "parse"),
        script("loads", "/lib/json/__init__.py"): ("json/__init__.py", "loads"),
        script("A.f", "A.java", 3): ("A.java", "A.f [line 3]"),
        script("A.f", "A.java", 9): ("A.java", "A.f [line 9]"),
        script("load", "node:internal/loader"): ("node:internal/loader", "load"),
        script("[gc]", ""): ("python3", "[gc]"),
        Frame("encode", Module("/opt/libc.so"), file="/src/a.c"): ("libc.so", "encode"),
    }
    path = tmp_path / "a.stk"
    path.write_bytes(stk.trace([(frame,) for frame in frames]))
    if through:
        stacktap("convert", path, "-f", through, "-o", path := tmp_path / "b")

    rows = stacktap("top", path).stdout.splitlines()[1:]
    shown = sorted(tuple(re.split("  +", row)[-2:]) for row in rows)
    assert [file for file, _ in shown] == sorted(file for file, _ in frames.values())
    assert through or shown == sorted(frames.values())  # pprof's names have their files in them


@pytest.fixture(scope="module")
def long_names(tmp_path_factory):
    samples = [
        Sample((Frame(CXX, Module("/opt/" + LIBRARY)),), weight=4),
        Sample((script(METHOD, "RequestMappingHandlerAdapter.java"),), weight=3),
        Sample((script(WIDE, WIDE + ".py"),), weight=2, thread=Thread(100, 101, "app", WIDE)),
        Sample(("f",)),
    ]
    path = tmp_path_factory.mktemp("top") / "a.stk"
    path.write_bytes(stk.trace(samples))
    return path


def test_a_pipe_gets_whole_names_in_columns(long_names):
    table = stacktap("top", long_names, "--group-by", "thread").stdout

    assert all(name in table for name in (LIBRARY, METHOD, CXX, WIDE + ".py", WIDE + " (tid 101)"))
    (columns,) = {tuple(starts(line)) for line in table.splitlines()}
    assert len(columns) == 3


@pytest.mark.parametrize("columns, names", [(45, 2), (80, 3), (131, 3)])
def test_a_terminal_gets_a_line_for_each_row(long_names, columns, names):
    command = STACKTAP, "top", long_names, "--group-by", "thread"
    with on_screen(*command, columns=columns, stderr=subprocess.DEVNULL) as (process, terminal):
        assert terminal.status_of(process) == 0
    lines = terminal.text.rstrip().splitlines()

    assert len(lines) == 5
    (found,) = {tuple(starts(line)) for line in lines}
    assert len(found) == names
    assert lines[1].endswith("ns::parse(…)") and lines[2].endswith(".invoke")
