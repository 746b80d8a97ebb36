#!/usr/bin/python3
"""What writing a trace again costs as the input grows, beside converting it to folded stacks."""

import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from measuring import built_programs, cost_of

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import stk  # noqa: E402


def minute() -> list[stk.Block]:
    """Of 8 threads with 24,000 samples in 2,000 stacks."""
    lot, writer = random.Random(1), stk.Writer(frequency=400, time_unit_ns=1000)
    stacks = [tuple(f"f{lot.randrange(300)}" for _ in range(12)) for _ in range(2000)]
    for second in range(60):
        for _ in range(400):
            thread = stk.Thread(100 + lot.randrange(2), 100 + lot.randrange(4))
            writer.add(stk.Sample(lot.choice(stacks), thread=thread))
        (writer.finish if second == 59 else writer.flush)()
    return writer.blocks


def main() -> None:
    stacktap, blocks = built_programs(__doc__) / "stacktap", minute()
    for runs in 10, 100:
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "a")
            copies = (replace(block, run_id=run) for run in range(runs) for block in blocks)
            trace.write_bytes(stk.join(copies))
            for number, selection in enumerate([(), ("--pid", 100), ("--focus", "^f1$")]):
                part = Path(folder, f"{number}.stk")
                own = cost_of(stacktap, "convert", trace, *selection, "-o", part)
                peer = cost_of(stacktap, "convert", trace, *selection, "-o", f"{part}.folded")
                back = cost_of(stacktap, "convert", part, "-o", f"{part}.folded")
                print(
                    f"{runs * 24_000:>9,} samples {' '.join(map(str, selection)):13}"
                    f" CPU {own.cpu_seconds:.2f} s, {own.cpu_seconds / peer.cpu_seconds:.1f}x;"
                    f" memory {own.megabytes:.0f} MB, {own.megabytes / peer.megabytes:.2f}x;"
                    f" size {part.stat().st_size / trace.stat().st_size:.2f}x;"
                    f" read again in {back.megabytes:.0f} MB"
                )


if __name__ == "__main__":
    main()
