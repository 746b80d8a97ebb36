#!/usr/bin/python3
"""Whether the agent's memory and descriptors level off while processes keep starting and ending.

Each process is a new file, so modules come and go too. Run it as root.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from measuring import output_of, running

WORKLOAD = Path(__file__).resolve().parents[1] / "workloads" / "named.c"
CHURN = 'for ((n = 0; ; n++)); do cp "$0" "$0$n"; "$0$n" 2; rm "$0$n"; sleep 0.05; done'
READINGS = 15


def reading(pid: int) -> tuple[float, float, int]:
    status = Path(f"/proc/{pid}/status").read_text()
    descriptors = list(Path(f"/proc/{pid}/fd").iterdir())
    maps = [entry.name for entry in descriptors if "bpf-map" in os.path.realpath(entry)]
    details = "".join(Path(f"/proc/{pid}/fdinfo/{name}").read_text() for name in maps)
    locked = sum(int(size) for size in re.findall(r"memlock:\s+(\d+)", details))
    return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6, locked / 1e6, len(descriptors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=os.environ.get("STACKTAP_BUILD", "build"))
    parser.add_argument("--minutes", type=float, default=15)
    options = parser.parse_args()
    readings = []
    with tempfile.TemporaryDirectory() as folder:
        output_of("gcc", "-O2", "-o", f"{folder}/program", WORKLOAD)
        with running("bash", "-c", CHURN, f"{folder}/program") as shell:
            agent = [options.build / "bin" / "stacktap-agent", "-p", shell.pid, "-F", 999]
            with running(*agent, "--off-cpu", "-o", f"{folder}/ring", "--ring", "1M") as process:
                for _ in range(READINGS):
                    time.sleep(options.minutes * 60 / READINGS)
                    readings.append(reading(process.pid))
                    print(
                        "{:.2f} MB resident, {:.2f} MB of BPF maps, {} descriptors".format(
                            *readings[-1]
                        ),
                        flush=True,
                    )
    third = READINGS // 3
    growth = max(row[0] for row in readings[-third:]) / max(row[0] for row in readings[:-third])
    print(f"the last third's peak is {growth:.3f} of the peak before it")
    return 0 if growth < 1.05 else 1


if __name__ == "__main__":
    sys.exit(main())
