"""What the tests of Node share."""

import contextlib
import subprocess
from pathlib import Path

from harness import running
from runtimes import programs

NODES = programs("node", "node")


@contextlib.contextmanager
def warm(folder, *command, **options):
    """A workload that has said it is ready. After the block, it and its perf map are gone."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(*command, cwd=folder, **pipes, **options) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
        finally:
            process.kill()
            process.wait()
            Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)
