"""Opens Firefox profiles with Firefox's own loader, and writes them in any version's layout."""

import contextlib
import json
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harness import ROOT, run, running

START_MS = 1_700_000_000_000
CATEGORIES = [
    {"name": "Other", "color": "grey", "subcategories": ["Other"]},
    {"name": "Layout", "color": "purple", "subcategories": ["Other", "Reflow"]},
]
LIB = {"name": "app", "path": "/opt/app", "debugName": "app", "debugPath": "/opt/app"}
# In a network namespace of its own, where there is nobody to contact.
PROGRAM = "unshare", "--net", "node", ROOT / "node_modules/.bin/profiler-cli"


class Loader:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment

    def command(self, *words: object) -> str:
        """Asks again while the daemon is busy with a large profile."""
        deadline = time.monotonic() + 600
        while True:
            result = run(*PROGRAM, *words, "--session", "s", env=self.environment, status=None)
            is_busy = "still loading" in result.stderr or "Timed out" in result.stderr
            if not is_busy or time.monotonic() > deadline:
                assert result.returncode == 0, result.stderr
                return str(result.stdout)

    def ask(self, question: str, track: int = 0) -> Any:
        """One thread at a time, because the loader drops the weights of threads that it joins."""
        return json.loads(
            self.command("thread", *question.split(), "--json", "--thread", f"t-{track}")
        )

    def stacks(self, track: int = 0) -> dict[tuple[str, ...], float]:
        tree = self.ask("samples-top-down --include-idle --max-lines 100000", track)
        found: Counter[tuple[str, ...]] = Counter()
        pending: list[tuple[tuple[str, ...], Any]] = [((), tree["regularCallTree"])]
        while pending:
            path, node = pending.pop()
            found[path] += node["selfSamples"]
            pending += [((*path, child["name"]), child) for child in node["children"]]
        return {path: value for path, value in found.items() if value}


@contextlib.contextmanager
def loaded(path: Path) -> Iterator[Loader]:
    """Runs the daemon in the foreground: `load` gives it only 500 ms to start, on any machine."""
    # The folder holds a socket, whose path must be short.
    with tempfile.TemporaryDirectory() as folder:
        settings = {"PROFILER_CLI_SESSION_DIR": folder, "PROFILER_CLI_NO_SYMBOLICATE": "1"}
        environment = {**os.environ, **settings}
        with running(*PROGRAM, "--daemon", path, "--session", "s", env=environment) as daemon:
            while not (Path(folder, "s.json").exists() and Path(folder, "s.sock").exists()):
                assert daemon.poll() is None
                time.sleep(0.02)
            yield Loader(environment)


def rows(table: dict[str, Any]) -> list[dict[str, Any]]:
    columns = {key: cells for key, cells in table.items() if isinstance(cells, list)}
    assert all(len(cells) == table["length"] for cells in columns.values())
    return [dict(zip(columns, cells)) for cells in zip(*columns.values())]


def frames_of(document: Any, stack: int | None) -> list[dict[str, Any]]:
    """Of a version 60 profile, from the root, with names in the place of numbers."""
    shared, frames = document["shared"], []
    while stack is not None:
        row = shared["stackTable"]["frame"][stack]
        frame = {key: cells[row] for key, cells in shared["frameTable"].items() if key != "length"}
        category = document["meta"]["categories"][frame["category"]]
        frame["name"] = shared["stringArray"][shared["funcTable"]["name"][frame["func"]]]
        frame["category"], frame["color"] = category["name"], category["color"]
        frame["subcategory"] = category["subcategories"][frame["subcategory"]]
        frames.append(frame)
        stack = shared["stackTable"]["prefix"][stack]
    return frames[::-1]


class Frame(NamedTuple):
    name: str
    file: str | None = None
    line: int | None = None
    address: int = -1
    inlined: int = 0
    category: int | None = None
    subcategory: int | None = None


class Marker(NamedTuple):
    name: str
    startTime: float | None
    endTime: float | None = None
    phase: int = 0
    data: dict[str, Any] | None = None
    category: int = 0


def table(columns: str, cells: list[tuple[Any, ...]]) -> dict[str, Any]:
    names = columns.split()
    return {"length": len(cells), **{n: [row[i] for row in cells] for i, n in enumerate(names)}}


def number(known: dict[Any, int], key: Any) -> int:
    return known.setdefault(key, len(known))


def flag_nulls(columns: dict[str, Any], flags: list[int], bits: dict[str, int]) -> None:
    """From version 71 on, a cell that is absent holds 0, and a bit tells so."""
    for key, bit in bits.items():
        for row, cell in enumerate(columns[key]):
            flags[row] |= bit if cell not in (None, -1) else 0
            columns[key][row] = max(cell or 0, 0)
    columns["flags"] = flags


class Tables:
    def __init__(self, version: int, strings: dict[str, int]) -> None:
        self.version, self.strings = version, strings
        self.frames: dict[Frame, int] = {}
        self.stacks: dict[tuple[int | None, int], int] = {}

    def stack(self, frames: tuple[Frame | str, ...]) -> int | None:
        row = None
        for frame in frames:
            whole = Frame(frame) if isinstance(frame, str) else frame
            row = number(self.stacks, (row, number(self.frames, whole)))
        return row

    def finish(self, sources: dict[int, int]) -> dict[str, Any]:
        known: dict[tuple[Any, ...], int] = {}
        cells = []
        for frame in self.frames:
            file = number(self.strings, frame.file) if frame.file else None
            if file is not None and self.version >= 58:
                file = number(sources, file)
            lib = -1 if frame.address < 0 else 0
            function = number(known, (number(self.strings, frame.name), file, lib))
            cells.append((function, *frame[2:], lib, None, None, None, 0, None))
        frames = table(
            "func line address inlineDepth category subcategory lib column nativeSymbol"
            " implementation innerWindowID originalLocation",
            cells,
        )
        functions = table(
            f"name {'source' if self.version >= 58 else 'fileName'} resource isJS relevantForJS"
            " lineNumber columnNumber originalLocation",
            [(*key, False, False, None, None, None) for key in known],
        )
        stacks = table("prefix frame category subcategory", [(*key, 0, 0) for key in self.stacks])
        resources = table("lib name host type", [(0, number(self.strings, "app"), None, 1)])
        if self.version >= 66:
            prefixes = enumerate(stacks.pop("prefix"))
            stacks["prefixOffset"] = [0 if up is None else row - up for row, up in prefixes]
        del (resources if self.version >= 70 else frames)["lib"]
        if self.version >= 71:
            bits = dict(address=2, lib=2, category=4, subcategory=4, nativeSymbol=8, line=16)
            flag_nulls(frames, frames.pop("inlineDepth"), {**bits, "column": 32})
        if self.version >= 75:
            del functions["isJS"], functions["relevantForJS"]
            bits = dict(resource=4, source=8, lineNumber=16, columnNumber=32, originalLocation=64)
            flag_nulls(functions, [0] * len(known), bits)
        return {
            "frameTable": frames,
            "funcTable": functions,
            "stackTable": stacks,
            "resourceTable": resources,
            "nativeSymbols": table("libIndex address name functionSize", []),
        }


def thread(samples: list[Any], markers: list[Marker] = [], **members: Any) -> dict[str, Any]:
    """Each sample is a stack from the root, a time in ms, and a weight."""
    identity = {"name": "main", "processName": "app", "pid": "7", "tid": 7, "isMainThread": True}
    life = {"processStartupTime": 0, "registerTime": 0, "pausedRanges": []}
    ends = {"processShutdownTime": None, "unregisterTime": None, "processType": "default"}
    return {**identity, **life, **ends, "samples": samples, "markers": markers, **members}


def profile(threads: list[dict[str, Any]], version: int = 60, **meta: Any) -> dict[str, Any]:
    strings: dict[str, int] = {}
    sources: dict[int, int] = {}
    tables, written, shared = Tables(version, strings), [], {}
    for given in threads:
        if version < 60:
            strings = strings if version >= 56 else {}
            tables = Tables(version, strings)
        cells = [(tables.stack(stack), *rest) for stack, *rest in given["samples"]]
        samples = {**table("stack time weight", cells), "weightType": "samples"}
        if version >= 50:
            times = samples.pop("time")
            samples["timeDeltas"] = [now - before for before, now in zip([0, *times], times)]
        cells = [(number(strings, name), *rest) for name, *rest in given["markers"]]
        markers = table(" ".join(Marker._fields), cells)
        own = tables.finish(sources) if version < 60 else {}
        if version < 56:
            own["stringArray"] = list(strings)
        pid = given["pid"] if version >= 47 else int(given["pid"])
        written.append({**given, "pid": pid, "samples": samples, "markers": markers, **own})
    if version >= 60:
        shared = tables.finish(sources)
    shared["sources"] = table(
        f"filename {'id' if version >= 61 else 'uuid'} startLine startColumn sourceMapURL content",
        [(name, None, 1, 1, None, None) for name in sources],
    )
    shared["sourceLocationTable"] = table("source line column", [])
    usual = {"version": 24, "product": "example", "interval": 1, "startTime": START_MS}
    usual.update(processType=0, stackwalk=1, symbolicated=True, markerSchema=[])
    return {
        "meta": {**usual, "categories": CATEGORIES, "preprocessedProfileVersion": version, **meta},
        "libs": [{**LIB, "breakpadId": "", "codeId": None, "arch": None}],
        **({"shared": {**shared, "stringArray": list(strings)}} if version >= 56 else {}),
        "threads": written,
    }
