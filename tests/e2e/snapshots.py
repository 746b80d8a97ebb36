"""Has the agent take snapshots, and reads what they say has fired."""

import re
from datetime import datetime
from typing import NamedTuple

from harness import folded, info

ASK = ["--", "sh", "-c", "kill -USR1 $PPID"]
NOTE = re.compile(r"snapshot: (.+?) fired at (\S+Z)(?:: process (\d+) \((.*?)\) (.+))?")


class Firing(NamedTuple):
    condition: str
    time: float
    pid: int
    process: str
    what: str


def snapshot_options(folder):
    return ["-o", folder / "app.ring", "--ring", "1M", "--snapshots", folder / "kept"]


def kept(folder):
    return sorted((folder / "kept").iterdir())


def firings(trace):
    notes = (NOTE.fullmatch(note) for note in info(trace)["notes"])
    return [
        Firing(
            note[1],
            datetime.fromisoformat(note[2]).timestamp(),
            int(note[3] or 0),
            *note.group(4, 5)
        )
        for note in notes
        if note
    ]


def crashes_in(folder):
    """For each process that has crashed, in order: its name, what happened, and the stack."""
    found = []
    for snapshot in kept(folder):
        for firing in firings(snapshot):
            ((stack, count),) = folded(snapshot, "--metric", "crashes", "--pid", firing.pid).items()
            assert count == 1
            found.append((firing.process, firing.what, stack[1:]))
    return found
