"""The rules of docs/architecture.md on which folder or file may use which."""

import graphlib
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT

pytestmark = pytest.mark.surroundings


def headers_included(path):
    return map(Path, re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE))


def folders_included():
    graph = {}
    for top in ("agent", "bpf", "common", "converter"):
        for path in (ROOT / top).rglob("*.[ch]"):
            folder = path.parent.relative_to(ROOT)
            graph.setdefault(folder, set()).update(h.parent for h in headers_included(path))
            graph[folder].discard(folder)
    return graph


def test_folders_make_no_circle():
    order = list(graphlib.TopologicalSorter(folders_included()).static_order())

    assert order.index(Path("common/base")) < order.index(Path("agent"))


def test_the_programs_share_only_common():
    allowed = {"agent": {"bpf", "common"}, "bpf": {"common"}, "converter": {"common"}}
    for folder, others in folders_included().items():
        top = folder.parts[0]
        assert {other.parts[0] for other in others} <= {top, *allowed.get(top, ())}, folder


def format_of(folder):
    parts = folder.parts
    is_format = parts[:2] in (("converter", "import"), ("converter", "export")) and len(parts) > 2
    return parts[:3] if is_format and parts[2] != "shared" else None


def test_formats_know_nothing_of_each_other():
    graph = folders_included()

    assert len({format_of(folder) for folder in graph}) > 15
    for folder, others in graph.items():
        if folder.parts[:2] in (("converter", "import"), ("converter", "export")):
            assert {format_of(other) for other in others} <= {format_of(folder), None}, folder


def test_only_commands_and_the_collector_know_of_formats():
    known = {("converter", "import"), ("converter", "export")}
    for folder, others in folders_included().items():
        if folder.parts[:2] not in (("converter", "commands"), ("converter", "collect")):
            assert not {other.parts[:2] for other in others} & known - {folder.parts[:2]}, folder


def test_one_file_knows_metrics_by_their_names():
    word = r'"(samples|cpu|wait|wall|calls|time|contentions|cycles|inuse_\w*|count|nanoseconds)"'
    by_name = [
        r'profile_find_metric\([^;()]*"',
        rf"profile_add_metric\([^,]*,\s*{word}",
        rf"(g_str_\w+|strn?cmp|g_strcmp0|strstr)\([^;\"]*(name|unit|metric)[^;\"]*{word}",
        r"[mM]etric\.(name|unit)( [!=]== [\"'`]|\.(startsWith|endsWith|includes))",
    ]
    sources = [path for path in (ROOT / "converter").rglob("*") if path.suffix in (".c", ".js")]
    found = {path.name for path in sources if re.search("|".join(by_name), path.read_text())}

    assert found == {"metric_traits.c"}


# Words of identifiers and comments. "sp", "fp" and "ip" are roles that every processor has.
X86_WORDS = re.compile(
    r"[re]?(bx|bp)|[re](ax|cx|dx|si|di|sp|ip)|r(8|9|1[0-5])|[fg]sbase|x86|amd64|endbr64|sigreturn"
)
# Escaped opcodes: of a system call, a wide operation, and the indirect jumps and calls.
X86_BYTES = re.compile(r"\\x(0f\\x05|48\\x8)|\b0x(25ff|15ff|4889e5|488bec)\b")


def words_of(text):
    text = text.replace("x86-64", "")  # the processor's name, in a message for users
    return set(re.findall(r"[a-z0-9]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", text).lower()))


def test_only_its_folders_and_the_tables_know_x86():
    tables = {"common/arch/arches.c", "bpf/arch/arch.h", "converter/annotate/disassembler.c"}
    knowing = {}
    for top in ("agent", "bpf", "common", "converter"):
        for path in (ROOT / top).rglob("*.[ch]"):
            text = path.read_text()
            found = {word for word in words_of(text) if X86_WORDS.fullmatch(word)}
            if found or X86_BYTES.search(text):
                knowing[str(path.relative_to(ROOT))] = found
    outside = {path: found for path, found in knowing.items() if not re.search("/arch/.+/", path)}

    assert "bx" in knowing["common/arch/x86_64/registers.h"]
    assert outside == {table: {"x86"} for table in tables}


def units_used(top):
    """A unit is a .c file with its header. It uses those that it includes or links to."""
    graph, objects = {}, {}
    folders = list((BUILD / top / "CMakeFiles").glob("*.dir"))
    for path in (ROOT / top).rglob("*.[ch]"):
        unit = path.relative_to(ROOT).with_suffix("")
        graph.setdefault(unit, set()).update(h.with_suffix("") for h in headers_included(path))
        for folder in folders:
            if (built := folder / f"{path.relative_to(ROOT / top)}.o").exists():
                objects[f"{built}:"] = unit

    listing = subprocess.check_output(["nm", "-AgP", *(o[:-1] for o in objects)], text=True)
    symbols = re.findall(r"^(.+:) (\S+) (\S)", listing, re.MULTILINE)
    homes = {name: objects[built] for built, name, kind in symbols if kind != "U"}
    assert len(homes) > 100
    for built, name, _ in symbols:
        if name in homes:
            graph[objects[built]].add(homes[name])
    return {unit: used - {unit} for unit, used in graph.items()}


@pytest.mark.parametrize("top", ["agent", "common", "converter"])
def test_files_make_no_circle(top):
    try:
        graphlib.TopologicalSorter(units_used(top)).prepare()
    except graphlib.CycleError as circle:
        pytest.fail(" uses ".join(map(str, reversed(circle.args[1]))))


def test_only_its_folders_and_the_tables_know_python():
    knowing = {
        str(path.relative_to(ROOT))
        for top in ("agent", "bpf", "common", "converter")
        for path in (ROOT / top).rglob("*.*")
        if words_of(path.read_text()) & {"python", "cpython", "py", "gil"}
    }
    tables = {"agent/runtime/runtimes.c", "converter/runtime/runtimes.c", "common/stalls/purpose.c"}
    tables |= {"bpf/runtime/ids.h", "bpf/runtime/runtimes.h"}

    assert "converter/runtime/python/python.c" in knowing
    assert {path for path in knowing if "/runtime/python/" not in path} == tables


@pytest.mark.parametrize("name", ["recorder.c", "recorder.h", "intake.c", "target_code.c"])
def test_the_recorder_knows_no_runtime_and_no_source(name):
    text = (ROOT / "agent" / name).read_text()
    runtimes = {"python", "beam", "erlang", "jvm", "java", "v8", "node", "jit", "perf"}
    sources = {"waits", "calls", "ledger", "probe", "probes", "visit", "ticks", "cpus"}

    assert not re.search(r'#include "\w+/(runtime|source)/\w+/|\b(RAW|SAMPLE)_[A-Z]|off.cpu', text)
    assert not words_of(text) & (runtimes | sources)


def test_the_manual_has_every_folder_and_names_only_what_exists():
    manual = (ROOT / "docs/architecture.md").read_text()
    named = set(re.findall(r"`((?:agent|bpf|common|converter|tests)/[\w/.]*)`", manual))
    folders = {"/".join(folder.parts[:2]) + "/" for folder in folders_included()}

    assert folders <= named
    assert [path for path in named if "NAME" not in path and not (ROOT / path).exists()] == []
