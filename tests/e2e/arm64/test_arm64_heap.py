"""--heap on arm64."""

import pytest
from arm64 import cross_compile
from heap_runs import check_each_form

pytestmark = pytest.mark.sampled


def build(folder):
    cross_compile("heap.c", folder / "heap", "-g0", "-lm")


def test_each_way_to_allocate(guest, symbols):
    check_each_form(guest, *symbols)
