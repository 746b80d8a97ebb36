"""Names in the flame graph: how they are shortened, and how they are found."""

import json

import pytest

import readers
from harness import stacktap
from profiles import Owner, Sample, export

pytestmark = pytest.mark.thorough
MAP = "std::map<std::basic_string<char>, std::vector<int> >"
# What is left of each name in 28 columns, and in 9.
SHORTENED = {
    f"{MAP}::find(std::string const&) const": ("std::map<…>::find(…) const", "…>::find"),
    f"{MAP} shop::billing::internal::total<{MAP} >(int)": (
        "…p::billing::internal::total",
        "…l::total",
    ),
    f"(anonymous namespace)::Table<{MAP} >::operator<<(int)": (
        "(…)::Table<…>::operator<<(…)",
        "operator…",
    ),
    f"shop::billing::internal::operator<< <{MAP} >(int)": (
        "…lling::internal::operator<<",
        "operator…",
    ),
    f"shop::billing::internal::operator+<{MAP} >": ("…illing::internal::operator+", "operator+"),
    "engine::scheduler::Pool::work(int)::{lambda(int)#1}::operator()(int)": (
        "…gine::scheduler::Pool::work",
        "…ol::work",
    ),
    "<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop": ("<…>::drop", "<…>::drop"),
    "tokio::runtime::task::harness::poll::{{closure}}": (
        "…untime::task::harness::poll",
        "…ss::poll",
    ),
    "github.com/shop/server/internal.(*Cart).Add": ("…hop/server/internal.(…).Add", "….(…).Add"),
    "int java.util.concurrent.Map.get(java.lang.Object)": (
        "…ava.util.concurrent.Map.get",
        "….Map.get",
    ),
    "java.util.concurrent.locks.Lock$Node.await": ("…rrent.locks.Lock$Node.await", "…de.await"),
    "java.util.concurrent.locks.Lock.<init>": ("…l.concurrent.locks.Lock.<…>", "…Lock.<…>"),
    "a_plain_function_with_a_long_name.cold": ("a_plain_function_with_a_lon…", "a_plain_…"),
    "geometry::shapes::circles::größe": ("…try::shapes::circles::größe", "…s::größe"),
    "unpaired::brackets<in::a_long_name": ("unpaired::brackets<in::a_lo…", "unpaired…"),
    "日本語の名前空間::とても長い名前::method(int)": ("…間::とても長い名前::method", "…::method"),
}


@pytest.fixture(scope="module")
def browser():
    with readers.chromium() as driven:
        yield driven


def matches(page):
    return sorted(box["label"] for box in page["boxes"] if "match" in box["marks"])


@pytest.mark.parametrize("which, pixels", [(0, 197), (1, 71)])
def test_a_long_name_keeps_its_method(browser, tmp_path, which, pixels):
    samples = [(list(SHORTENED), pixels), (["rest"], 1168 - pixels)]
    svg = export(tmp_path, samples).svg
    browser.do("open", svg)

    page = browser.do("resize", 1215, 700)

    expected = {name: texts[which] for name, texts in SHORTENED.items()}
    drawn = {box["label"]: box["text"] for box in page["boxes"]}
    assert {name: drawn[name] for name in expected} == expected
    assert {
        box.path[-1]: box.text for box in readers.svg_boxes(svg)[1:]
    }.items() >= expected.items()


def test_so_does_one_too_long_for_the_file(browser, tmp_path):
    name = f"Table<{', '.join([MAP] * 100)}, Hidden>::insert(int)"
    browser.do("open", export(tmp_path, [([name], 1), (["rest"], 3)]).svg)

    assert browser.do("search", "insert")["status"] == "Matched 25.0% (1 sample)"
    assert browser.do("search", "Hidden")["status"].startswith("Matched at least 0% ")


def test_a_tooltip_fits_in_a_small_window(browser, tmp_path):
    name = f"Table<{', '.join([MAP] * 25)}>::insert(int)"
    browser.do("open", export(tmp_path, [([name], 1)]).svg)
    assert browser.do("hover", name)["tooltip"][0] == name

    browser.do("resize", 400, 500)
    page = browser.do("hover", name)

    assert page["tooltipFits"] and page["tooltip"][0] == "Table<…>::insert(…)"


def test_a_name_is_found_as_it_is_shown(browser, tmp_path):
    names = ["spin(int)", "spin(long)", "Spin", "v::operator[](int)", "[unknown]", "a+b", "A$b"]
    browser.do("open", export(tmp_path, [([name], 1) for name in names]).svg)

    for typed, expected in {
        **{name: [name] for name in names},
        "spin(": ["spin(int)", "spin(long)"],
        "spin(…)": ["spin(int)", "spin(long)"],
        "operator[]": ["v::operator[](int)"],
        r"^spin\((int|char)": ["spin(int)"],
        "(?i)^SPIN": ["Spin", "spin(int)", "spin(long)"],
        "(?i)SPIN(INT)": ["spin(int)"],
    }.items():
        assert matches(browser.do("search", typed)) == expected, typed


def test_a_program_does_not_count_for_the_function_that_it_is_named_after(browser, tmp_path):
    samples = [
        Sample(["spin"], 1, Owner(process="spin")),
        Sample(["rest"], 2, Owner(process="spin")),
    ]
    samples.append(Sample(["rest"], 1, Owner(8, 8, "other")))
    browser.do("open", export(tmp_path, samples).svg)

    assert browser.do("search", "spin")["status"] == "Matched 25.0% (1 sample)"
    assert browser.do("search", "other")["status"] == "Matched 25.0% (1 sample)"


def test_a_share_of_a_pruned_graph_is_exact_or_a_lower_bound(browser, tmp_path):
    wide = [(["serve", f"{i}" + "x" * 1500, "run"], 1) for i in range(1000)]
    browser.do("open", export(tmp_path, [*wide, (["idle"], 1000)]).svg)

    assert browser.do("search", "serve")["status"] == "Matched 50.0% (1,000 samples)"
    assert browser.do("search", "idle")["status"].startswith("Matched at least 50.0% ")
    # "[pruned]" holds these letters, but is no function.
    assert browser.do("search", "pru")["status"].startswith("Matched at least 0% ")


def test_spans_are_not_called_native(browser, tmp_path):
    spans = [{"name": "GET /cart", "ph": "X", "ts": 0, "dur": 5, "pid": 1, "tid": 1}]
    (tmp_path / "spans.json").write_text(json.dumps(spans))
    stacktap("convert", tmp_path / "spans.json", "-o", tmp_path / "spans.svg")
    browser.do("open", tmp_path / "spans.svg")

    page = browser.do("hover", "GET /cart")

    assert page["tooltip"][:3] == ["GET /cart", "span", "Total 5.00 µs, 100%"]
    assert page["legend"] == ["span"]
