"""The rarer layouts of debug information agree with llvm-symbolizer too."""

import pytest
from dwarf_layouts import build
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
