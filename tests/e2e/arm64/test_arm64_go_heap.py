"""Go's own heap profile on arm64."""

import pytest
from arm64 import cross_compile_go
from go_heaps import judge_against_own
from go_programs import STRIPPED

pytestmark = pytest.mark.sampled


def build(folder):
    cross_compile_go("go_heap.go", folder / "go_heap", STRIPPED)


def test_stacks_and_amounts_are_those_of_the_programs_own_profile(guest):
    judge_against_own(guest / "heap.stk", guest / "own.pb.gz")
