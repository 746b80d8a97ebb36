"""--event on arm64, whose emulated processor has a hardware counter."""

import pytest
from arm64 import cross_compile, whole_share
from chance import expect_share
from harness import folded
from recording import chain_share, user_stacks

pytestmark = pytest.mark.sampled


def build(folder):
    cross_compile("named.c", folder / "first", "-DNAME=first")


def total(trace, metric):
    return sum(folded(trace, "--metric", metric).values())


def test_cycles_go_where_the_time_goes(guest, symbols):
    trace = guest / "cycles.stk"
    stacks = user_stacks(trace, "--metric", "cycles", *symbols)

    # Under emulation, starting the program takes a good part.
    assert chain_share(stacks, "_start", "main", "first") > 0.5
    expect_share(whole_share(trace, "--metric", "cycles")).at_least(0.99)
    # The emulated counter runs at 1 GHz.
    assert total(trace, "cycles") == pytest.approx(2e9, rel=0.5)


def test_page_faults(guest):
    assert total(guest / "cycles.stk", "page-faults") > 10
    expect_share(whole_share(guest / "cycles.stk", "--metric", "page-faults")).at_least(0.99)


def test_a_counter_that_is_not_there(guest):
    assert "this machine has no such hardware counter" in (guest / "absent.txt").read_text()
