#!/usr/bin/python3
"""How often `stacktap diff` is right on real recordings. Needs root.

Recordings that the folder already has are used again.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import agent, compile_workload, stacktap  # noqa: E402

FREQUENCY = 4999
SCRIPT = """
import json, re
for n in range(9000):
    text = json.dumps({str(i): [i, n] for i in range(60)})
    sorted(re.findall(r"[0-9]+", text) + list(json.loads(text)))
"""


def record(trace: Path, *command: object) -> Path:
    if not trace.exists():
        agent("-F", FREQUENCY, "-o", trace, "--", *command)
    return trace


def compare(*arguments: object) -> list[list[str]]:
    return [row.split() for row in stacktap("diff", *arguments).stdout.splitlines()[1:]]


def is_quiet(rows: list[list[str]]) -> bool:
    return all(row[0] == "noise" for row in rows)


def try_once(folder: Path, n: int, rounds: int, old: Path, new: Path) -> dict[str, bool]:
    one, other = (record(folder / f"{side}{n}.stk", old, rounds) for side in "ab")
    slower = record(folder / f"slower{n}.stk", new, rounds)
    python = (record(folder / f"py-{s}{n}.stk", sys.executable, "-c", SCRIPT) for s in "ab")
    results = {"python3: no marks between equal runs": is_quiet(compare(*python))}
    # The stages share one inlined loop, so by default only their totals tell them apart.
    views: dict[str, list[str]] = {"shared callee": [], "own cost": ["--no-inline"]}
    for view, options in views.items():
        first = compare(one, slower, *options)[0]
        results[f"{view}: the slower function is first"] = first[-1] == "parse"
        results[f"{view}: it is also marked"] = first[-1] == "parse" and "slower" in first[0]
        results[f"{view}: no marks between equal runs"] = is_quiet(compare(one, other, *options))
    return results


def main(folder: Path, tries: int, rounds: int) -> bool:
    folder.mkdir(exist_ok=True)
    old = compile_workload("stages.c", folder / "stages-old")
    new = compile_workload("stages.c", folder / "stages-new", "-DSLOWER=10")
    results = [try_once(folder, n, rounds, old, new) for n in range(tries)]
    counts = {claim: sum(result[claim] for result in results) for claim in results[0]}
    for claim, count in counts.items():
        print(f"{count} of {tries}  {claim}")
    return all(count >= 0.9 * tries for claim, count in counts.items() if "also" not in claim)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tries", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=40000, help="of the workload; 3,000 take 1 s")
    sys.exit(not main(**vars(parser.parse_args())))
