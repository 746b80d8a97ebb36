"""Bounds on figures that chance has a part in. See CONTRIBUTING.md for when to use them.

    expect_share(rooted_share(stacks)).at_least(0.995)
    expect_count(facts["samples"]).about(500, within=50)

A figure that is far from its bound fails at once. A near miss is only noted, so that the rest of
the test still runs. conftest.py then fails the test with NearMiss, which earns it a second try.
"""

import math
import sys
from pathlib import Path

from harness import Share

# A figure whose true value is on its bound strays further than this once in about 700 runs.
STANDARD_ERRORS = 3
# A time has no number of samples. A near miss exceeds what the bound allows by this part of it.
TIME_OVERRUN = 0.25
# Steal time excuses at most this part of the figure that is expected.
MOST_STOLEN = 0.1

# pytest then blames the line of the test.
__tracebackhide__ = True

near_misses = []


class NearMiss(Exception):
    """Nothing failed but sampled figures, each by no more than chance explains."""


def raise_near_misses():
    if near_misses:
        words = "; ".join(near_misses)
        near_misses.clear()
        raise NearMiss(words)


class Figure:
    def __init__(self, value, words, reach):
        """`reach(bound, allowed)` is how far chance can carry the figure past a bound."""
        self.value, self.words, self.reach = value, words, reach

    def at_least(self, bound):
        self._judge(self.value >= bound, f"at least {bound:g}", bound)

    def above(self, bound):
        self._judge(self.value > bound, f"above {bound:g}", bound)

    def at_most(self, bound):
        self._judge(self.value <= bound, f"at most {bound:g}", bound)

    def below(self, bound):
        self._judge(self.value < bound, f"below {bound:g}", bound)

    def about(self, expected, within, stolen=0):
        """`stolen` is the steal time during the recording, in the figure's unit."""
        leeway = within + min(stolen, MOST_STOLEN * expected)
        wanted = f"{expected:g} ± {leeway:g}" + (f", with {stolen:g} stolen" if stolen else "")
        bound = expected + math.copysign(leeway, self.value - expected)
        self._judge(abs(self.value - expected) <= leeway, wanted, bound, within)

    def _judge(self, holds, wanted, bound, allowed=None):
        if holds:
            return
        words = f"{self.words} is not {wanted}"
        # However low the bound is, to find nothing at all is no bad luck.
        if not self.value or not abs(self.value - bound) <= self.reach(bound, allowed):
            raise AssertionError(words)
        caller = sys._getframe(2)
        near_misses.append(f"{Path(caller.f_code.co_filename).name}:{caller.f_lineno}: {words}")


def expect_share(share, weight=1):
    """A Share of samples, which is binomial. `weight` is what one sample adds to its total."""
    samples = share.total / weight

    def reach(bound, _):
        return STANDARD_ERRORS * math.sqrt(bound * (1 - bound) / samples)

    return Figure(share, f"a share of {share:g} in {samples:.0f} samples", reach)


def expect_count(count):
    """A number of samples, which varies no more than a Poisson count does."""

    def reach(bound, _):
        return STANDARD_ERRORS * math.sqrt(bound)

    return Figure(count, f"a count of {count:g}", reach)


def expect_time(time):
    """A time that the scheduler has a say in, or a share of such times."""

    def reach(bound, allowed):
        if allowed is None:
            allowed = min(bound, 1 - bound) if isinstance(time, Share) else bound
        return TIME_OVERRUN * allowed

    return Figure(time, f"a time of {time:g}", reach)
