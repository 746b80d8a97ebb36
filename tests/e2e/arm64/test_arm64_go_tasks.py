"""Parked goroutines on arm64."""

import go_tasks
import pytest
from arm64 import cross_compile_go
from go_programs import STRIPPED

pytestmark = pytest.mark.sampled


def build(folder):
    cross_compile_go("go_tasks.go", folder / "go_tasks", STRIPPED)


def test_each_kind_of_wait(guest):
    go_tasks.judge_still(go_tasks.tasks_of(guest / "still.stk"))


def test_goroutines_that_move(guest):
    go_tasks.judge_moving(go_tasks.tasks_of(guest / "moving.stk"))
