"""Makes HTML reports, and reads them through conftest.py's `browser`."""

import base64
import gzip
import re

import stk
from harness import stacktap
from profiles import INTERPRETED, JIT, KERNEL, TRUNCATED, Frame, Owner, describe, export_lines

MS = 10**6
WORKER, DATABASE = Owner(7, 8, "app", "worker"), Owner(9, 9, "db", "db")


def parse(line):
    return Frame("parse", file="/s/parse.c", start_line=20, line=line)


SAMPLES = [
    (["main"], (100, 0)),
    (["main", parse(21)], (150, 1024)),
    (["main", parse(22), Frame("peek", inlined=1)], (200, 0)),
    (["main", parse(23), "expression", parse(23), "expression", parse(21)], (50, 3072)),
    (["main", "render", Frame("vfs_write", kind=KERNEL)], (300, 0), WORKER),
    (["main", "render", Frame("hot.js", kind=JIT), parse(21)], (100, 0), WORKER),
    ([Frame("query.py", kind=INTERPRETED)], (60, 0), DATABASE),
    ([TRUNCATED, "lost"], (40, 0), DATABASE),
]
METRICS = {"samples": "count", "heap": "bytes"}


def write(folder, samples, *options, **profile):
    export_lines(describe(samples, **profile), *options, folder / "report.html")
    return folder / "report.html"


def convert(folder, samples, *options, end_ns=None):
    writer = stk.Writer()
    for count, item in enumerate(samples, 1):
        (writer.add_loss if isinstance(item, stk.Loss) else writer.add)(item)
        if count % 400 == 0:
            writer.end_segment()
    (folder / "in.stk").write_bytes(writer.finish(end_ns))
    stacktap("convert", folder / "in.stk", *options, "-o", folder / "report.html")
    return folder / "report.html"


def data_of(path):
    """The JSON that a report has in compressed form."""
    return gzip.decompress(base64.b64decode(re.search(rb'gzip">([^<]*)', path.read_bytes())[1]))


def graph(browser):
    """Each row in sight, as "name width" with widths in percent."""
    rows = browser.do("boxes")["result"]
    return [", ".join(f"{name} {width}" for name, _, width in row) for row in rows]


def costs(page):
    """The table, as {function: (self, total)}."""
    return {row[4]: (row[0], row[2]) for row in page["table"]}


def colours(browser, *points, canvas="flames"):
    """Points are (share of the width, y). In the graph, a row is 18 pixels high."""
    return [" ".join(names) for names in browser.do("colours", canvas, points)["result"]]


def at(milliseconds):
    return stk.START_NS + milliseconds * MS


def write_example(folder):
    return write(folder, SAMPLES, metrics=METRICS, name="Example")
