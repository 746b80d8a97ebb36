"""A profile that is too large for a report: each figure is exact, or marked as a lower bound."""

import random
import re

import pytest

import stk
from profiles import Owner
from reports import at, convert, costs, write

pytestmark = pytest.mark.thorough


def test_what_does_not_fit_is_marked_and_self_costs_stay_exact(browser, tmp_path):
    samples = [(["main", "big"], 7000)]
    samples += [
        (["main", f"{n:04}" * 1000, f"leaf{n % 2}"], 1, Owner(7, 10 + n)) for n in range(3000)
    ]
    page = browser.do("open", write(tmp_path, samples), "#search=^(big|leaf.|main)$")

    assert (page["total"], page["legend"]) == ("10,000 samples", ["native", "pruned"])
    assert costs(page) == {
        "big": ("7,000", "7,000"),
        "leaf0": ("1,500", "1,500"),
        "leaf1": ("1,500", "1,500"),
        "main": ("0", "10,000"),
    }
    assert re.match(r"10\.\d% of this view passes through \[pruned\] frames", page["notices"][0])
    assert "\u2003the others · 10.0%" in page["threads"]
    assert browser.do("fill", "#search", "^big")["matched"] == "≥ 70.0%"
    assert browser.do("fill", "#search", "^big$")["matched"] == "70.0%"
    assert browser.do("fill", "#search", "run")["matched"] == "none outside [pruned]"
    assert browser.do("hover", 3, 0.95)["tooltip"][0] == "[pruned]"
    assert re.fullmatch(r"1,9\d\d narrow frames", browser.do("hover", 3, 0.1)["tooltip"][0])
    assert "Self costs are still exact" in " ".join(browser.do("click", "#open-quality")["dialog"])


def make_stacks():
    """One a millisecond. Long names fill the report, and `steady` is in every second one."""
    pick = random.Random(3)
    stacks = []
    for n in range(4000):
        middle = ["steady"] * (n % 2) + pick.sample(["red", "green", "blue"], pick.randrange(3))
        leaf = pick.choice(["red", "leaf"])
        stacks.append(("main", "serve" if n % 4 else "tidy", f"{n:04}" * 1000, *middle, leaf))
    return stacks


STACKS = make_stacks()


@pytest.fixture(scope="module")
def pruned(tmp_path_factory):
    samples = [stk.Sample(stack, at(n)) for n, stack in enumerate(STACKS)]
    return convert(tmp_path_factory.mktemp("pruned"), samples, end_ns=at(len(STACKS)))


def number(figure):
    return int(re.match(r"(?:≥ |Up to )?([\d,]+)", figure)[1].replace(",", ""))


def holds(figure, true_value):
    return number(figure) <= true_value if figure[0] == "≥" else number(figure) == true_value


def test_focus_on_a_pruned_function_is_a_lower_bound_and_says_so(browser, pruned):
    page = browser.do("open", pruned, "#focus=^steady$")

    assert re.fullmatch(r"≥ [\d,]+ samples, ≥ [\d.]+% of the profile", page["total"])
    assert number(page["total"]) < 2000 <= number(page["total"]) + number(page["notices"][0])
    assert browser.do("hover", 2, 0.5)["tooltip"][2].startswith("Total ≥ ")
    assert browser.do("fill", "#focus", "^tidy$")["total"] == "1,000 samples, 25.0% of the profile"


def test_pruning_takes_as_much_from_early_stacks_as_from_late_ones(browser, pruned):
    ranges = [f"#focus=^steady$&range={first}-{first + 200}" for first in range(0, 800, 200)]

    quarters = [number(browser.do("open", pruned, view)["total"]) for view in ranges]

    assert 150 < min(quarters) and max(quarters) < 1.25 * min(quarters) and sum(quarters) < 1500


@pytest.mark.parametrize(
    "focus, ignore, hide",
    [
        ("", "", ""),
        ("^serve$", "", ""),
        ("", "^tidy$", ""),
        ("green", "", ""),
        ("", "^green$", ""),
        ("^red$", "^blue$", ""),
        ("", "", "leaf|run"),
    ],
)
def test_no_figure_is_too_high_and_only_marked_ones_are_too_low(
    browser, pruned, focus, ignore, hide
):
    def has(pattern, stack):
        return any(pattern and re.search(pattern, name[:10]) for name in stack)

    left = [s for s in STACKS if (not focus or has(focus, s)) and not has(ignore, s)]
    left = [[name for name in stack if not has(hide, [name])] for stack in left]

    browser.do("open", pruned, f"#focus={focus}&ignore={ignore}&hide={hide}&search=^[a-z]")
    page = browser.do("click", "#functions >> text=steady")

    assert holds(page["total"], len(left))
    assert {"main", "steady", "red"} <= set(costs(page))
    for name, (own, total) in costs(page).items():
        assert holds(own, sum(stack[-1] == name for stack in left)), name
        assert holds(total, sum(name in stack for stack in left)), name
    assert page["callees"]
    for value, _, name in page["callees"]:
        assert holds(value, sum(("steady", name) in zip(s, s[1:]) for s in left)), name
    assert costs(page)["main"][1] == page["total"].partition(" samples")[0]
