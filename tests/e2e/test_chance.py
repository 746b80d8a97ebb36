"""What earns a test a second try, and what does not."""

import os
import shutil
import sys

import chance
import pytest
from chance import expect_count, expect_share, expect_time
from harness import ROOT, Share, run

PASSES, NEAR, FAILS = "passes", "near miss", "fails"


def verdict(check):
    try:
        check()
        chance.raise_near_misses()
    except chance.NearMiss:
        return NEAR
    except AssertionError:
        return FAILS
    return PASSES


def verdicts(check, *figures):
    return [verdict(lambda: check(figure)) for figure in figures]


@pytest.mark.parametrize(
    "total, least, least_near", [(200, 199, 197), (10_000, 9950, 9929), (1, 1, None)]
)
def test_more_samples_leave_less_to_chance(total, least, least_near):
    def check(part):
        expect_share(Share(part, total)).at_least(0.995)

    assert verdicts(check, least, 0) == [PASSES, FAILS]
    near = [part for part in range(least) if verdicts(check, part) == [NEAR]]
    assert near == list(range(least_near or least, least))


def test_a_share_of_cpu_time_is_judged_by_its_samples():
    def check(part):
        expect_share(Share(part * 10**6, 200 * 10**6), weight=10**6).at_least(0.995)

    assert verdicts(check, 199, 197, 196) == [PASSES, NEAR, FAILS]


@pytest.mark.parametrize(
    "bound, expected",
    [
        ("at_least", [FAILS, NEAR, PASSES, PASSES, PASSES]),
        ("above", [FAILS, NEAR, NEAR, PASSES, PASSES]),
        ("at_most", [PASSES, PASSES, PASSES, NEAR, FAILS]),
        ("below", [PASSES, PASSES, NEAR, NEAR, FAILS]),
    ],
)
def test_each_bound_on_a_count(bound, expected):
    def check(count):
        getattr(expect_count(count), bound)(100)

    assert verdicts(check, 69, 70, 100, 130, 131) == expected


def test_nothing_at_all_is_never_near():
    assert verdicts(lambda count: expect_count(count).above(5), 1, 0) == [NEAR, FAILS]
    assert verdict(lambda: expect_share(Share(0, 0)).at_most(0.5)) == FAILS
    assert verdict(lambda: expect_time(float("nan")).at_most(1)) == FAILS


def test_times():
    def check_share(part):
        expect_time(Share(part, 1000)).above(0.9)

    expected = [PASSES, NEAR, FAILS]
    assert verdicts(lambda time: expect_time(time).at_most(1), 1, 1.25, 1.26) == expected
    assert verdicts(lambda time: expect_time(time).about(100, 8), 108, 110, 111) == expected
    assert verdicts(lambda time: expect_time(time).about(100, 8), 92, 90, 89) == expected
    assert verdicts(check_share, 901, 876, 874) == expected


@pytest.mark.parametrize("stolen, most", [(0, 104), (3, 107), (10, 114), (1000, 114)])
def test_steal_time_excuses_at_most_a_tenth(stolen, most):
    def check(time):
        expect_time(time).about(100, within=4, stolen=stolen)

    assert verdicts(check, most, most + 1, most + 2) == [PASSES, NEAR, FAILS]


SUITE = """
import pytest
from chance import expect_share, expect_time
from harness import Share

pytestmark = pytest.mark.sampled

@pytest.fixture(scope="module")
def recordings():
    with open("recordings", "a") as file:
        file.write(".")
        return file.tell()

def miss_until(recording, recordings):
    expect_share(Share(200 if recordings >= recording else 198, 200)).at_least(0.995)

def test_passes(recordings):
    assert recordings == 1

@pytest.mark.parametrize("copy", range({copies}))
def test_case(recordings, copy):
    {body}
"""


@pytest.mark.parametrize(
    "body, copies, tries, passes",
    [
        ("miss_until(2, recordings)", 5, 2, True),
        ("miss_until(3, recordings)", 1, 2, False),
        ("miss_until(2, recordings)", 6, 1, False),
        ("miss_until(2, recordings); assert recordings == 2", 1, 1, False),
        ("miss_until(2, recordings) if copy else pytest.fail()", 2, 1, False),
        ("expect_share(Share(0, 250)).at_least(0.995)", 1, 1, False),
        ("expect_time(30).at_most(1)", 1, 1, False),
        ("assert 3000 > 2500 and []", 1, 1, False),
    ],
)
def test_only_near_misses_get_one_second_try(tmp_path, body, copies, tries, passes):
    shutil.copy(ROOT / "tests/e2e/conftest.py", tmp_path)
    (tmp_path / "test_suite.py").write_text(SUITE.format(body=body, copies=copies))
    settings = {"PYTHONPATH": str(ROOT / "tests/e2e"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [ROOT / "tests/second_try.sh", sys.executable, "-B", "-m", "pytest", "--tb=line"]

    result = run(*command, cwd=tmp_path, env={**os.environ, **settings}, status=None)

    assert len((tmp_path / "recordings").read_text()) == tries, result.stdout
    assert (result.returncode == 0) == passes, result.stdout
