"""Our unwind rules beside libdw's, at every instruction of some of the system's libraries."""

import pytest
from harness import TOOLS, run

LIBRARIES = ["libc.so.6", "libglib-2.0.so.0", "libzstd.so.1"]


def compare(source, library):
    result = run(TOOLS / "compare_unwind_rules", source, f"/usr/lib/x86_64-linux-gnu/{library}")
    return [int(count) for count in result.stdout.split()]


@pytest.mark.parametrize("library", LIBRARIES)
def test_call_frame_information_is_read_as_libdw_reads_it(library):
    agree, differ, unknown = compare("cfi", library)

    assert agree > 50000 and (differ, unknown) == (0, 0)


@pytest.mark.parametrize("library", LIBRARIES)
def test_rules_worked_out_from_the_code_alone(library):
    agree, differ, unknown = compare("code", library)

    assert differ < 0.005 * agree and unknown < 0.03 * agree
