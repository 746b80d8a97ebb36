"""Seeded, made-up fleets of one service, whose hosts differ as real ones do."""

import math
import random
from pathlib import Path
from typing import NamedTuple, Optional

import stk

FREQUENCY = 100
USUAL_CPUS = 0.4
CULPRIT = "leaf_1_0"  # about a tenth of the whole
BURSTY = "compact"


class Differences(NamedTuple):
    """Standard deviations of logarithms."""

    load: float = 0.3  # between hosts
    mix: float = 0.2  # of requests, between hosts
    machine: float = 0.05  # of each function, between hosts
    load_in_time: float = 0.08  # of one host, between two stretches of time
    mix_in_time: float = 0.04
    function_in_time: float = 0.02
    bursts: float = 0.6


def usual_shares() -> dict[tuple[str, ...], float]:
    weights = {
        ("main", "serve", f"handler_{handler}", f"leaf_{handler}_{leaf}"): 1
        / ((handler + 1) ** 0.7 * (leaf + 1) ** 1.6)
        for handler in range(8)
        for leaf in range(6)
    }
    whole = sum(weights.values()) / 0.97
    return {stack: weight / whole for stack, weight in weights.items()} | {("main", BURSTY): 0.03}


class Host:
    def __init__(self, name: str, chance: random.Random, differences: Differences) -> None:
        self.name, self.chance, self.differences = name, chance, differences
        self.load = self.vary(differences.load)
        self.shares = self.shuffle(usual_shares(), differences.mix, differences.machine)

    def vary(self, deviation: float) -> float:
        return self.chance.lognormvariate(0, deviation)

    def shuffle(
        self, shares: dict[tuple[str, ...], float], of_callers: float, of_leaves: float
    ) -> dict[tuple[str, ...], float]:
        callers = {caller: self.vary(of_callers) for caller in sorted({s[:-1] for s in shares})}
        return {s: share * callers[s[:-1]] * self.vary(of_leaves) for s, share in shares.items()}

    def draw(self, mean: float) -> int:
        """From Poisson's distribution."""
        if mean > 30:
            return max(round(self.chance.gauss(mean, math.sqrt(mean))), 0)
        count, time = 0, self.chance.expovariate(1)
        while time < mean:
            count, time = count + 1, time + self.chance.expovariate(1)
        return count

    def costs(
        self, seconds: float, factor: float = 1, load: float = 1
    ) -> dict[tuple[str, ...], int]:
        """`factor` is the culprit's."""
        spread = self.differences
        whole = seconds * FREQUENCY * USUAL_CPUS * self.load * load * self.vary(spread.load_in_time)
        odd = {CULPRIT: factor, BURSTY: self.vary(spread.bursts)}
        shares = self.shuffle(self.shares, spread.mix_in_time, spread.function_in_time)
        counts = {s: self.draw(whole * share * odd.get(s[-1], 1)) for s, share in shares.items()}
        return {stack: count for stack, count in counts.items() if count}


def make_hosts(count: int, seed: object, differences: Differences = Differences()) -> list[Host]:
    chance = random.Random(str(seed))
    return [Host(f"web{number}", chance, differences) for number in range(count)]


def write_run(
    folder: Path,
    host: str,
    costs: dict[tuple[str, ...], int],
    start: float,
    seconds: float,
    labels: Optional[dict[str, str]] = None,
    whole_run: bool = False,
) -> None:
    """One run of an agent. `start` is in seconds from stk.START_NS."""
    start_ns = stk.START_NS + int(start * stk.SECOND)
    writer = stk.Writer(start_ns, FREQUENCY, labels, whole_run=whole_run, host=host)
    for stack, count in costs.items():
        writer.add(stk.Sample(stack, start_ns + 1000, count))
    folder.mkdir(exist_ok=True)
    path = folder / f"{host}-{start}-{len(costs)}.stk".replace("/", "_")
    path.write_bytes(writer.finish(start_ns + int(seconds * stk.SECOND)))
