"""--trigger crash on arm64."""

from arm64 import cross_compile
from snapshots import crashes_in


def build(folder):
    cross_compile("ends.c", folder / "ends", "-mbranch-protection=standard")


def test_each_crash_has_its_stack(guest):
    *faults, (_, fate, hoarding) = crashes_in(guest)

    assert fate == "was killed by the OOM killer" and "hoard" in hoarding
    assert [(what, stack[-2:]) for _, what, stack in faults] == [
        ("was killed by SIGSEGV", ("serve", "write_nowhere")),
        ("was killed by SIGSEGV", ("serve", "call_nowhere")),
        ("exited with status 11 after SIGSEGV", ("serve", "write_nowhere")),
    ]
