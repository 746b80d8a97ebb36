"""Kills the agent at random moments. STACKTAP_KILLS sets how often; -s shows the figures."""

import os
import random
import statistics
import subprocess
import time
from datetime import datetime

import rings
import pytest
from chance import expect_share, expect_time
from harness import AGENT, compile_workload, folded, info, running, share

pytestmark = pytest.mark.sampled
KILLS = int(os.environ.get("STACKTAP_KILLS", 12))


@pytest.mark.thorough
def test_a_killed_agent_loses_at_most_the_last_second(tmp_path):
    ring = tmp_path / "app.ring"
    assert rings.fill(ring, 10_000) >= 2, "so that every block overwrites an older one"
    program = compile_workload("named.c", tmp_path / "named")
    moments = random.Random(1)
    missing = []
    with running("nice", program, 3_600_000) as target:
        for kill in range(KILLS):
            command = (AGENT, "-p", target.pid, "-F", 999, "--label", f"kill={kill}")
            with running(*command, "-o", ring, "--ring", "1M", stderr=subprocess.PIPE) as agent:
                # Every fourth is killed while it starts. The others count from their first block.
                starting = kill % 4 == 0
                if not starting:
                    rings.wait_for_block(ring, agent)
                began = time.time()
                time.sleep(moments.uniform(0, 0.15 if starting else 2))
                assert agent.poll() is None, agent.stderr.read()
                killed = time.time()
            report = info(ring)
            assert {gap["kind"] for gap in report["gaps"]} <= {"not_recording"}
            assert ring.stat().st_size == 1 << 20
            if not starting:
                missing.append(killed - datetime.fromisoformat(report["end"]).timestamp())
                expect_time(missing[-1]).at_most(1)
            if killed - began > 1:
                stacks = folded(ring, "--where", f"kill={kill}", "--last", "0.3s")
                expect_share(share(stacks, lambda stack: "named" in stack[1:])).above(0.9)
    print(
        f"\n{KILLS} kills; missing after the {len(missing)} of a running agent: "
        f"median {statistics.median(missing):.2f} s, most {max(missing):.2f} s"
    )
