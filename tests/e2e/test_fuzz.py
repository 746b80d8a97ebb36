"""Replays the fuzzers' first inputs, and all that they have found."""

import os

import pytest

from fuzz_seeds import write_seeds
from harness import ROOT, TOOLS, run

pytestmark = pytest.mark.thorough
FUZZ = TOOLS / "fuzz"
FINDINGS = ROOT / "tests" / "fuzz" / "findings"
TARGETS = run(FUZZ).stdout.split()


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    write_seeds(folder)
    return folder


def test_every_input_has_a_target(seeds):
    assert {path.name for path in seeds.iterdir()} == set(TARGETS)
    assert {path.name for path in FINDINGS.glob("*")} <= set(TARGETS)


@pytest.mark.parametrize("target", TARGETS)
def test_replay(seeds, target):
    inputs = [*(seeds / target).iterdir(), *FINDINGS.glob(f"{target}/*")]
    assert inputs
    run(FUZZ, *inputs, env={**os.environ, "STACKTAP_FUZZ_TARGET": target}, errors="replace")
