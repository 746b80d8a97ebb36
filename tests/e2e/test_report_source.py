"""--source puts the hot lines into the report, and nothing else does."""

import os
import re

import pytest

import stk
from harness import stacktap
from reports import data_of

pytestmark = pytest.mark.thorough

SCRIPT = stk.Module("/usr/bin/python3", stk.MODULE_INTERPRETED)


def sample(name, first, line, weight, file="app.py", route="a"):
    place = dict(file=f"/build/src/{file}", line=first, sources=(stk.Source(line),))
    frame = stk.Frame(name, SCRIPT, stk.INTERPRETED, position=line, **place)
    return stk.Sample(("main", frame), weight=weight, thread=stk.Thread(labels=(("task", route),)))


SAMPLES = [
    sample("work", 10, 20, 6000),
    sample("work", 10, 20, 2000, route="b"),
    sample("work", 10, 22, 1000),
    sample("work", 10, 60, 495),
    sample("rare", 80, 85, 5),
    sample("gone", 1, 2, 500, file="gone.py"),
]


def numbered(count, **starts):
    lines = [f"    text_{n}_()".encode() for n in range(1, count + 1)]
    for name, number in starts.items():
        lines[number - 1] = f"def {name}():".encode()
    return lines


def prepare(folder, samples, lines):
    """A trace from elsewhere, and a checkout that is older."""
    (folder / "src").mkdir()
    (folder / "src" / "app.py").write_bytes(b"\n".join(lines) + b"\n")
    os.utime(folder / "src" / "app.py", (0, 0))
    (folder / "in.stk").write_bytes(stk.trace(samples, whole_run=True))


def report(folder, *options, verb=("convert", "in.stk")):
    said = stacktap(*verb, *options, "-o", "report.html", cwd=folder).stderr
    return folder / "report.html", said


def contents(path):
    """The file, and what it has in compressed form."""
    return path.read_bytes() + data_of(path)


def embedded(path):
    return {int(number) for number in re.findall(rb"text_(\d+)_", contents(path))}


def select(browser, path, name, more=""):
    browser.do("open", path, f"#search=^{name}${more}")
    return browser.do("click", "#functions tr")


WITH_SOURCE = "--source", "--source-dir", "src"


@pytest.fixture
def checkout(tmp_path):
    prepare(tmp_path, SAMPLES, numbered(100, work=10, rare=80))
    return tmp_path


def test_without_the_option_no_source_is_in_the_file(browser, checkout):
    path, said = report(checkout, "--source-dir", "src")
    page = select(browser, path, "work")

    assert not embedded(path) and b"def work" not in contents(path) and "source" not in said
    assert page["line-notes"] == "To read these lines here, convert with --source."
    assert page["holds-source"] is None and page["open-source"] is None


def test_only_lines_near_those_of_hot_functions_go_in(browser, checkout):
    path, said = report(checkout, *WITH_SOURCE)

    assert embedded(path) == {*range(17, 26), *range(57, 64)}
    assert "src/app.py (17 of 100 lines)" in said
    assert "warning: /build/src/gone.py was not found" in said
    page = select(browser, path, "rare")
    assert page["holds-source"] == "Holds source code: 17 lines of 1 file"
    assert "only of its hottest functions" in page["line-notes"]
    assert select(browser, path, "gone")["line-notes"].startswith("/build/src/gone.py was not")
    assert "src/app.py: 17 lines" in browser.do("click", "#holds-source")["dialog"]


def test_a_click_shows_the_line_with_the_costs_of_the_view(browser, checkout):
    path, _ = report(checkout, *WITH_SOURCE)
    select(browser, path, "work", "&metric=cpu&where=task=a")
    page = browser.do("click", "#lines button:nth-child(2)")

    assert page["source"][0] == ["", "", "10", "def work():"]
    assert [row for row in page["source"] if row[0]] == [
        ["6.00 s", "6.00 s", "20", "    text_20_()"],
        ["1.00 s", "1.00 s", "22", "    text_22_()"],
        ["495 ms", "495 ms", "60", "    text_60_()"],
    ]
    assert browser.do("inSight", "#source [aria-current] code")["result"] == ["    text_22_()"]
    assert browser.do("open", path, page["fragment"])["source"] == page["source"]
    assert not browser.do("press", "Escape")["source"]
    assert browser.do("press", "c")["source"] == page["source"]
    assert not browser.do("back")["source"]


def test_a_doubtful_file_says_why(browser, checkout):
    os.utime(checkout / "src" / "app.py")
    select(browser, report(checkout, *WITH_SOURCE)[0], "work")

    assert "app.py is newer than the recording" in browser.do("press", "c")["source-doubts"]


def test_lines_of_several_builds_are_in_doubt(browser, checkout):
    frame = SAMPLES[0].stack[1]._replace(kind=stk.EXACT)
    stacks = [(frame._replace(module=stk.Module(build_id=digit * 40)),) for digit in "12"]
    (checkout / "in.stk").write_bytes(stk.trace(stacks))
    select(browser, report(checkout, *WITH_SOURCE)[0], "work")

    assert browser.do("press", "c")["source-doubts"].startswith("Several builds")


def test_a_profile_from_elsewhere_cannot_name_a_file_here(browser, checkout):
    frame = SAMPLES[0].stack[1]._replace(file=str(checkout / "src" / "app.py"))
    (checkout / "in.stk").write_bytes(stk.trace([stk.Sample((frame,))]))
    path, said = report(checkout, "--source")
    page = select(browser, path, "work")

    assert not embedded(path) and "the report holds no source code" in said
    assert page["holds-source"] == "No source code could be included"
    assert "is left out" in page["line-notes"]


def test_source_stays_text(browser, tmp_path):
    markup = "</script><img src=x onerror=alert(1)><!--"
    odd = [markup.encode(), "\x1b[2J\u202e\tx".encode(), b"\xff\xc3(", b"a;" * 500_000]
    prepare(tmp_path, [sample("work", 1, 2, 1)], [b"def work():", *odd])
    path, _ = report(tmp_path, *WITH_SOURCE)
    select(browser, path, "work")
    page = browser.do("press", "c")
    texts = [row[3] for row in page["source"]]

    assert texts[1] == markup and re.fullmatch(r"\\x1b\[2J\\u202e +x", texts[2])
    assert texts[3:] == ["\ufffd\ufffd(", "a;" * 200 + "…"]
    assert page["fits"]


def test_past_a_megabyte_the_coldest_lines_are_left_out(browser, tmp_path):
    lines = [line.ljust(400, b"\1") for line in numbered(1000, work=1)]  # each takes 1.6 kB
    prepare(tmp_path, [sample("work", 1, n, n) for n in range(7, 1000, 7)], lines)
    path, said = report(tmp_path, *WITH_SOURCE)
    kept = embedded(path)

    assert 630 < len(kept) < 650 and min(kept) > 350 and "room for 1 MB of source" in said
    select(browser, path, "work")
    assert browser.do("press", "c")["source"][1] == ["7", "7", "7", "not in this file"]
    assert browser.do("inSight", "#source [aria-current] .aside")["result"] == ["994"]


def test_a_comparison_has_the_later_source_and_its_costs(browser, checkout):
    earlier = [sample("work", 10, line, 1000) for line in (20, 40, 400)]  # in a longer file
    earlier.append(sample("removed", 30, 31, 1000))
    (checkout / "old.stk").write_bytes(stk.trace(earlier, whole_run=True))
    path, _ = report(checkout, *WITH_SOURCE, verb=("diff", "old.stk", "in.stk"))

    assert 20 in embedded(path) and 40 not in embedded(path)
    page = select(browser, path, "work", "&widths=before")
    assert page["line-notes"] == "A line that only Before has cannot be shown."
    page = browser.do("press", "c")
    assert ["8,000", "8,000", "20", "    text_20_()"] in page["source"]
    assert not page["source-doubts"]
    assert "costs are After's" in page["source-note"] and "10,000 samples" in page["source-note"]
