"""Names in the HTML report: how they are shown, and how a reader finds them."""

import json

import pytest

import stk
from harness import folded, stacktap
from profiles import Frame, Module, Owner, Sample
from reports import convert, costs, graph, write
from test_export import HOSTILE_NAMES

pytestmark = pytest.mark.thorough


def test_hostile_names_stay_text(browser, tmp_path):
    evil = "</script><img src=x>\n]]>&amp;"
    shown_evil = evil.replace("\n", "\\x0a")
    samples = [
        Sample([Frame(name, file=evil, line=3, module=Module(evil))], n, Owner(n, n, name, name))
        for n, name in enumerate(HOSTILE_NAMES, 1)
    ]
    shown = {text or name: str(n) for n, (name, text) in enumerate(HOSTILE_NAMES.items(), 1)}
    report = write(tmp_path, samples, name=evil, metrics={evil: "__proto__"})
    page = browser.do("open", report)

    assert costs(page) == {name: (value, value) for name, value in shown.items()}
    assert (page["title"], page["table"][0][5]) == (shown_evil, shown_evil.split("/")[-1])
    assert page["total"] == "78 __proto__"
    assert {text.rpartition(" (pid")[0] for text in page["threads"][1:]} == set(shown)
    _, *rows = browser.do("boxes")["result"]
    assert rows
    for row in rows:
        assert {name: total.split()[0] for name, total, _ in row} == shown
    for name in "alert(1)", "{lambda":
        browser.do("click", f"#functions >> text={name}")
        page = browser.do("press", "x")
    assert page["total"].startswith("61 ")
    assert b"alert" not in report.read_bytes()


def test_namesakes_stay_apart(browser, tmp_path):
    first, second = Frame("helper", file="a.c"), Frame("helper", file="b.c")
    page = browser.do("open", write(tmp_path, [(["main", first], 3), (["main", second], 1)]))

    assert list(costs(page)) == ["helper [a.c]", "helper [b.c]", "main"]
    assert graph(browser)[3] == "helper 75, helper 25"
    assert browser.do("fill", "#search", r"a\.c")["matched"] == "no match"
    browser.do("press", "Escape")
    assert browser.do("press", "t", "ArrowDown", "f")["total"].startswith("3 samples")


def test_focus_on_one_programs_main_leaves_the_others(browser, tmp_path):
    def main_of(name):
        return Frame("main", file="main.c", module=Module(f"/bin/{name}"))

    samples = [([main_of("cc")], 3, Owner(1, 1, "cc")), ([main_of("ld")], 1, Owner(2, 2, "ld"))]
    page = browser.do("open", write(tmp_path, samples))

    assert list(costs(page)) == ["main [cc]", "main [ld]"]
    browser.do("zoom", 2, 0.9)
    assert costs(browser.do("click", "#focus-selected")) == {"main [ld]": ("1", "1")}
    assert browser.do("fill", "#focus", "^main$")["total"] == "4 samples"


# Each name has its own bit of the total.
TYPED = {
    ("spin(int)",): 1,
    ("app::spin(int) const",): 2,
    ("Grid::operator[](int)",): 4,
    ("main.(*Server).Run",): 8,
    ("[truncated]", "lost"): 16,
    (stk.Frame("helper", stk.Module("/lib/a.so")),): 32,
    (stk.Frame("helper", stk.Module("/lib/b.so")),): 64,
    ("operator|(Set, Set)",): 128,
    ("copy(char const*, char**)",): 256,
}


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    samples = [stk.Sample(stack, weight=weight) for stack, weight in TYPED.items()]
    return convert(tmp_path_factory.mktemp("typed"), samples)


def test_names_match_as_they_are_shown_here_and_on_the_command_line(browser, typed):
    browser.do("open", typed)
    for text, expected in {
        "spin(int)": 1 + 2,
        "::spin(int)": 2,
        "operator[]": 4,
        "(*Server).Run": 8,
        "[truncated]": 16,
        "helper [b.so]": 64,
        "helper": 32 + 64,
        "operator|(Set, Set)": 128,
        "copy(char const*, char**)": 256,
        "…::spin(…) const": 2,
        "operator|(…)": 128,
        "main.(…).Run": 8,
        "copy(ch…": 256,
        "Grid::operator[](…)": 4,
        "(?i)^GRID|^SPIN": 1 + 4,
        "^(spin|lost)": 1 + 16,
    }.items():
        assert browser.do("fill", "#focus", text)["total"].startswith(f"{expected} sample"), text
        assert sum(folded(typed.with_name("in.stk"), "--focus", text).values()) == expected, text
    for absent in ("[gc]", "[waiting for the GIL]"):
        assert browser.do("fill", "#focus", absent)["total"].startswith("0 samples")
        stacktap("top", typed.with_name("in.stk"), "--focus", absent, status=1)
    refusal = stacktap("top", typed.with_name("in.stk"), "--hide", "(*Client)", status=2)
    assert "--hide: '(*Client)' is not a regular expression" in refusal.stderr


def test_ignore_adds_to_a_name_that_was_typed(browser, typed):
    browser.do("open", typed, "#ignore=operator[]")
    browser.do("click", "#functions >> text=copy")

    assert browser.do("click", "#ignore-selected")["total"].startswith(f"{511 - 4 - 256} samples")


STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
LONG_NAMES = {
    f"void std::vector<{STRING}>::push_back<{STRING}>({STRING}&&)": "push_back",
    f"(anonymous namespace)::Map<{STRING}>::operator<<({STRING} const&)": "operator<<",
    f"app::Pool<{STRING}>::drain(int)::{{lambda(int)#1}}::operator()(int) const": "drain",
    f"Table<{', '.join([STRING] * 60)}>::rehash(unsigned long)": "rehash",
    "<alloc::collections::btree::map::BTreeMap<K,V,A> as core::ops::drop::Drop>::drop": "drop",
    "github.com/example/storage/internal/tsdb/chunks.(*headChunkWriter).flush.func1": "flush",
    "org.example.framework.web.servlet.mvc.annotation.HandlerAdapter.invoke": "invoke",
    "SequenceMatcherWithALongName.matching.<locals>.<listcomp>": "matching",
    f"{STRING} convert<{STRING}>(int)": "convert",
}


def test_long_names_keep_the_functions_own_name(browser, tmp_path):
    browser.do("open", write(tmp_path, [([name], 1) for name in LONG_NAMES]))
    expected = [LONG_NAMES[name] for name in sorted(LONG_NAMES)]

    labels = browser.do("labels")["result"][2:]
    browser.do("dragDivider", -200)
    in_table = browser.do("inSight", "#functions .own")["result"]

    assert [own for own, label in zip(expected, labels, strict=True) if own not in label] == []
    assert [text.lstrip(":.") for text in in_table] == expected
    assert browser.do("click", "#functions >> text=rehash")["selected"][0].startswith("Table<…>::")


def test_spans_are_called_spans_and_their_totals_are_explained(browser, tmp_path):
    def span(number, name, parent, end):
        times = {"startTimeUnixNano": 10**18, "endTimeUnixNano": 10**18 + end * 10**9}
        ids = {"traceId": "1" * 32, "spanId": f"{number:016}", "parentSpanId": parent}
        return {"name": name, **ids, **times}

    spans = [span(1, "deploy", "", 4)] + [span(n, "upload", f"{1:016}", 3) for n in (2, 3)]
    trace = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    (tmp_path / "in.json").write_text(json.dumps(trace))
    stacktap("convert", "in.json", "--group-by=none", "-o", "r.html", "-o", "r.svg", cwd=tmp_path)

    browser.do("open", tmp_path / "r.html")
    page = browser.do("click", "#functions >> text=deploy")

    assert (page["legend"], page["table-heading"]) == (["span"], "Spans")
    assert page["selected"] == ["deploy", "span", "Total 7.00 s 100% Self 1.00 s 14.3%"]
    assert "side by side each count in full" in page["notices"][0]
    tooltip = browser.do("hover", 1, 0.5)["tooltip"]
    assert tooltip[1] == "span" and "parallel spans" in tooltip[-1]
    svg = (tmp_path / "r.svg").read_text()
    assert ">span<" in svg and ">native<" not in svg
