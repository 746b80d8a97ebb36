#!/usr/bin/python3
"""How often `stacktap diff` is right about a fleet, and what 500 hosts cost it.

`made-up` takes seeded fleets, `real` records python3 under ten hosts' names, which needs root, and
`size` measures memory and time. Traces that the folder already has are used again.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import stk  # noqa: E402
import varied_hosts  # noqa: E402
from harness import STACKTAP, agent, stacktap  # noqa: E402

SECONDS = 300
FACTORS = 1.05, 1.1, 1.3, 2
Stay = tuple[float, float]  # a start and a length, in seconds; a length of 0 for none
BEFORE, AFTER, AWAY = (0, SECONDS), (SECONDS, SECONDS), (0, 0)


def deploy(number: int, count: int) -> tuple[Stay, Stay]:
    return BEFORE, AFTER


def rolling(number: int, count: int) -> tuple[Stay, Stay]:
    moment = 2 * SECONDS * (number + 0.5) / count
    return (0, moment), (moment, 2 * SECONDS - moment)


def churning(number: int, count: int) -> tuple[Stay, Stay]:
    """Of every five hosts one goes, one comes, and one comes late."""
    return {0: (BEFORE, AWAY), 1: (AWAY, AFTER), 2: ((200, 100), AFTER)}.get(
        number % 5, (BEFORE, AFTER)
    )


def apart(after: int) -> Callable[[int, int], tuple[Stay, Stay]]:
    return lambda number, count: (AWAY, BEFORE) if number >= count - after else (BEFORE, AWAY)


SETTINGS = {
    "2 paired": (2, deploy),
    "3 paired": (3, deploy),
    "5 paired": (5, deploy),
    "20 paired": (20, deploy),
    "20 rolling": (20, rolling),
    "25 come and go": (25, churning),
    "10 against 10": (20, apart(10)),
    "47 against 3": (50, apart(3)),
}


class Case(NamedTuple):
    factor: float = 1  # of the culprit, on every host
    odd_factor: float = 1  # on the last host
    load: float = 1


def compare(*arguments: Any) -> dict[str, Any]:
    return dict(json.loads(stacktap("diff", *arguments, "--json").stdout))


def causes(found: dict[str, Any]) -> list[str]:
    return [row["name"] for row in found["functions"] if row["cause"]]


def odd_hosts(found: dict[str, Any]) -> list[str]:
    return [odd["host"] for odd in found["hosts"]["odd"]]


def write_fleet(folder: Path, setting: str, case: Case, seed: str) -> str:
    """Gives the name of the host that may be odd."""
    count, stays = SETTINGS[setting]
    hosts = varied_hosts.make_hosts(count, (setting, case, seed))
    if stays is rolling:  # the worst order: those on which the culprit costs most go first
        stack = next(stack for stack in hosts[0].shares if stack[-1] == varied_hosts.CULPRIT)
        hosts.sort(key=lambda host: -host.load * host.shares[stack])
    if folder.exists():
        return hosts[-1].name
    load = case.load * hosts[0].vary(0.015)
    for number, host in enumerate(hosts):
        factor = case.factor * (case.odd_factor if host is hosts[-1] else 1)
        for side, (start, seconds) in enumerate(stays(number, count)):
            if seconds:
                costs = host.costs(seconds, *((factor, load) if side else ()))
                labels = {"version": str(side)}
                varied_hosts.write_run(
                    folder.with_suffix(".new"), host.name, costs, start, seconds, labels
                )
    folder.with_suffix(".new").rename(folder)
    return hosts[-1].name


def try_made_up(root: Path, trials: int, seed: str) -> bool:
    def try_fleet(setting: str, case: Case, number: int) -> dict[str, Any]:
        folder = root / f"{setting} {tuple(case)} {seed} {number}".replace(".", "_")
        last = write_fleet(folder, setting, case, f"{seed}-{number}")
        return compare(folder, "--by", "version=0,1") | {"last": last}

    def run(setting: str, case: Case, count: int = trials) -> list[dict[str, Any]]:
        return [try_fleet(setting, case, number) for number in range(count)]

    print(f"Of {5 * trials} equal fleets: any mark; a host named. Of {trials} with a fifth more")
    print("load: a cause other than main. With one odd host: any mark; it is named.")
    print(f"With the culprit at {FACTORS}: it is the first cause; another is one too.")
    false_marks = 0
    for setting in SETTINGS:
        equal, odd = run(setting, Case(), 5 * trials), run(setting, Case(odd_factor=4))
        marks = sum(found["changed"] > 0 for found in equal)
        cells = [
            f"{marks}; {sum(bool(odd_hosts(found)) for found in equal)}",
            str(sum(causes(found) not in ([], ["main"]) for found in run(setting, Case(load=1.2)))),
            f"{sum(found['changed'] > 0 for found in odd)}; "
            f"{sum(found['last'] in odd_hosts(found) for found in odd)}",
        ]
        for factor in FACTORS:
            blamed = [causes(found) for found in run(setting, Case(factor))]
            first = sum(names[:1] == [varied_hosts.CULPRIT] for names in blamed)
            cells.append(
                f"{first}; {sum(bool(set(names) - {varied_hosts.CULPRIT}) for names in blamed)}"
            )
        print(f"{setting:15}", *(f"{cell:>7}" for cell in cells), flush=True)
        false_marks += marks
    return false_marks <= 0.02 * 5 * trials * len(SETTINGS)


SERVICE = """
import difflib, json, re, sys, textwrap
document = {str(i): [i, "word " * 5] for i in range(60)}
text = json.dumps(document)
def encode(): json.loads(json.dumps(document))
def search(): sorted(re.findall(r"[0-9]+", text))
def wrap(): textwrap.fill(text[:900], 40)
def match(): difflib.SequenceMatcher(None, text[:70], text[30:100]).ratio()
rates = dict(zip((encode, search, wrap, match), map(float, sys.argv[1:])))
for turn in range(200):
    for job, rate in rates.items():
        for _ in range(int((turn + 1) * rate) - int(turn * rate)):
            job()
"""
REAL_HOSTS = 10
EQUAL_VERSIONS = "a", "b", "c", "d", "e"
CHANGED_VERSIONS = {"x1.15": 1.15, "x1.5": 1.5, "odd": 1}


def record_real(folder: Path) -> None:
    """Each host has a load and a mix of its own. The versions take turns, as the machine drifts."""
    for number in range(REAL_HOSTS):
        chance = random.Random(number)
        load = chance.lognormvariate(0, 0.3)
        usual = [6 * load * chance.lognormvariate(0, 0.2) for _ in range(4)]
        for version in *EQUAL_VERSIONS, *CHANGED_VERSIONS:
            factor = 4 if (version, number) == ("odd", 7) else CHANGED_VERSIONS.get(version, 1)
            rates = *usual[:2], usual[2] * factor, usual[3]
            labels = "--label", f"host=web{number}", "--label", f"version={version}"
            trace = folder / f"web{number}-{version}.stk"
            if not trace.exists():
                agent("-F", 999, *labels, "-o", trace, "--", sys.executable, "-c", SERVICE, *rates)


def try_real(folder: Path) -> bool:
    record_real(folder)
    pairs = list(itertools.combinations(EQUAL_VERSIONS, 2))
    marks = sum(compare(folder, "--by", f"version={a},{b}")["changed"] > 0 for a, b in pairs)
    print(f"equal versions with any mark: {marks} of {len(pairs)}")
    for version in CHANGED_VERSIONS:
        by = [f"version={before},{version}" for before in EQUAL_VERSIONS]
        fleet = [compare(folder, "--by", each) for each in by]
        alone = [
            compare(folder, "--by", by[0], "--where", f"host=web{n}") for n in range(REAL_HOSTS)
        ]
        print(
            f"{version}: first causes {[causes(found)[:1] for found in fleet]},",
            f"hosts named {[odd_hosts(found) for found in fleet]};",
            f"{sum(found['changed'] > 0 for found in alone)} of {REAL_HOSTS} hosts alone get one",
        )
    return bool(marks <= 1)


def write_large_fleet(folder: Path) -> None:
    """500 hosts, each with 10,000 single samples a side, on some 2,000 of 20,000 stacks."""
    chance = random.Random(1)
    frames = [
        stk.Frame(f"f{n}", stk.Module(build_id="ab" * 20), start=16 * n, size=16)
        for n in range(4000)
    ]
    stacks: list[tuple[stk.Frame, ...]] = [(frames[0],)]
    while len(stacks) < 20_000:
        stacks.append((*chance.choice(stacks[-len(stacks) // 2 :]), chance.choice(frames)))
    weights = [1 / rank**1.1 for rank in range(1, len(stacks) + 1)]
    chance.shuffle(weights)
    # Only the host's name differs between the files of one shape, which is quick to write.
    for version, shape in itertools.product("01", range(10)):
        writer = stk.Writer(frequency=50, labels={"version": version}, host="hostNNN")
        for count, stack in enumerate(chance.choices(stacks, weights, k=10_000)):
            writer.add(stk.Sample(stack, stk.START_NS + count * stk.SECOND // 30))
        writer.finish()
        (block,) = writer.blocks
        payload = block.payload
        for number in range(shape, 500, 10):
            block.payload = payload.replace(b"hostNNN", b"host%03d" % number)
            block.run_id = 1 + 2 * number + int(version)
            (folder / f"{number}-{version}.stk").write_bytes(stk.join([block]))


def try_size(folder: Path) -> bool:
    if not any(folder.iterdir()):
        write_large_fleet(folder)
    costs = []
    for words in ("top",), ("diff", "--by", "version=0,1"):
        quiet = subprocess.DEVNULL
        child = subprocess.Popen([STACKTAP, *words, folder], stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
        print(f"{words[0]}: {costs[-1][0]:.1f} s of CPU, {costs[-1][1]:.0f} MiB")
    time, memory = (of_diff / of_top for of_top, of_diff in zip(*costs))
    print(f"diff takes {time:.1f} times the time of top, and {memory:.1f} times its memory")
    return bool(max(time, memory) < 4)


def main(folder: Path, parts: list[str], trials: int, seed: str) -> bool:
    trial = {
        "made-up": lambda root: try_made_up(root, trials, seed),
        "real": try_real,
        "size": try_size,
    }
    for part in parts:
        (folder / part).mkdir(parents=True, exist_ok=True)
    return all([trial[part](folder / part) for part in parts])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", default=["made-up", "real", "size"])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", default="1")
    sys.exit(not main(**vars(parser.parse_args())))
