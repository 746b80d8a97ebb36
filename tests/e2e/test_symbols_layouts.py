"""The rarer layouts of debug information agree with llvm-symbolizer too."""

import pytest
from dwarf_layouts import build
from harness import run
from symbolizers import code_addresses, differences, symbolize


@pytest.mark.parametrize(
    "flags", ["-gdwarf-2", "-gdwarf-3", "-m32", "-m32 -gdwarf-4", "-fdebug-types-section"]
)
def test_layout(flags, tmp_path):
    library = build(tmp_path, "gcc", *flags.split())
    answer = symbolize(code_addresses(library, "run"), library)
    assert answer.warnings == [] and answer.names >= {
        "run(int)",
        "(anonymous namespace)::twice(Pair)",
    }
    assert differences(answer, library) == []


def test_a_local_go_type_is_no_damage(tmp_path):
    """The function that compares it has "·" in its DWARF name, and "." in its symbol."""
    source, program = tmp_path / "local.go", tmp_path / "local"
    source.write_text(
        "package main\nvar sink any\nfunc main() { type t struct{ a, b string }; sink = t{} }"
    )
    run("go", "build", "-o", program, source)
    answer = symbolize(code_addresses(program, r"eq\.main\.t|^main\.main"), program)
    assert answer.warnings == [] and any("main.t·1" in name for name in answer.names)
