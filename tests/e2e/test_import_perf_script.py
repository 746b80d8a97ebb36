"""The text of perf script as input."""

import pytest
from harness import folded, info, stacktap

FRAMES = (
    "\tffffffff81000010 sys_read+0x10 ([kernel.kallsyms])\n"
    "\t            11a0 helper+0x4 (inlined)\n"
    "\t            11a0 run(void (*)(int))+0x20 (/opt/my app (deleted))\n"
    "\t    7f0000001000 LFoo;.bar (/tmp/perf-7.map)\n"
    "\t            2b30 [unknown] (/lib/libc.so.6)\n"
)
STACK = ("libc.so.6+0x2b30", "LFoo:.bar_[j]", "run(void (*)(int))", "helper_[i]", "sys_read_[k]")
CLEAN = f"app 7 1.000001: 1000 cpu-clock:\n{FRAMES}\napp 7 1.000002: 1000 cpu-clock:\n{FRAMES}"


def stacks(text, *options):
    return folded_from_text(text, "--annotate", "--strict", *options)


def folded_from_text(text, *options):
    result = stacktap("convert", "-", "-f", "folded", "-o", "-", *options, input=text)
    pairs = [line.rsplit(" ", 1) for line in result.stdout.splitlines()]
    return {tuple(stack.split(";")): int(value) for stack, value in pairs}


@pytest.mark.parametrize(
    "header",
    [
        "Pool 1 x  12 [001] 5.000001:  250 cpu-clock:u: ",
        "        Pool 1 x 11/12  5.000000001: cycles:",
        "Pool 1 x\t12\t250\tcycles:",
        "Pool 1 x 12 [001] K 5.000001: sched:sched_switch: prev_comm=a prev_pid=12",
        "Pool 1 x 12 5.000001:",
        "Pool 1 x    12",
        "Pool 1 x 12 15000.000001: 250 cycles:",
        "Pool 1 x    12        250 ",
        "Pool 1 x      11/12      [001] U     2026-01-02 03:04:05.678901        250 cycles: ",
        "Pool 1 x    12   1 5.000001:        250                0",
    ],
)
def test_headers(header):
    assert stacks(f"{header}\n{FRAMES}\n", "--group-by", "thread", "--metric", "samples") == {
        ("Pool 1 x (tid 12)", *STACK): 1
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\n\n"),
        CLEAN[:-1],
        CLEAN.replace("\t", "        "),
        CLEAN.replace("(inlined)\n", "\n  a.c:3 (inlined)\n"),
    ],
    ids=["clean", "crlf", "bom", "blank-lines", "no-last-newline", "spaces", "srcline"],
)
def test_however_it_was_saved(text):
    assert stacks(text) == {("app", *STACK): 2}


def test_events_without_callchains_and_side_band():
    text = (
        "  app 7 1.000000: 1000 cpu-clock:  401000 f+0x1 (/app)\n"
        "  app 7 1.000001:    3 page-faults:  402000 g (/app)\n"
        "  app 7 1.000002: PERF_RECORD_SWITCH OUT\n"
        "  app 7 1.000007: PERF_RECORD_SWITCH IN\n"
    )

    assert stacks(text) == {("app", "f"): 1000, ("app", "[blocked]"): 5000}
    assert stacks(text, "--metric", "page-faults") == {("app", "g"): 3}


def test_a_file_that_is_cut_in_a_stack(tmp_path):
    path = tmp_path / "cut.txt"
    path.write_text(CLEAN[:-8])

    [gap] = info(path)["gaps"]
    assert "line 13" in gap["description"] and "samples kept: 2" in gap["description"]
    assert {stack[1] for stack in folded(path)} == {STACK[0], "[truncated]"}


CHAIN = "\t            11d3 hot+0x9a (/opt/app)\n\t            1200 main+0xe (/opt/app)\n"
BARE_CHAIN = "\t            11d3 hot\n\t            1200 main\n"
LONE = "             app    70  1.000001:    5000000 cpu-clock: "


@pytest.mark.parametrize(
    "sample",
    [
        f"\n{BARE_CHAIN}\n",
        f"app    70    5000000 \n{BARE_CHAIN}\n",
        f"dd    70 \n{CHAIN} ABI:2    SP:0x7ffc10 \n",
        f"app 70 cycles:\n{CHAIN} 0x401136/0x401150/P/-/-/0  0x401100/0x401120/M/-/-/3 \n",
        f"app 70 1.000001: cycles:\n{CHAIN} insn: 3d 3f\n|3        int hot(void)\n",
        f"app 70 cycles:\n{CHAIN}\n",
    ],
    ids=["no-header", "no-time", "registers", "branches", "code", "event"],
)
@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\t", "    "),
        str.rstrip,
    ],
    ids=["clean", "crlf", "blank-lines", "spaces", "no-last-newline"],
)
def test_other_fields_however_they_were_saved(sample, save):
    found = stacks(save(sample * 3), "--group-by", "none", "--metric", "samples")

    assert found == {("main", "hot"): 3}


@pytest.mark.parametrize("header", ["app 70 cycles:", "cc1 70 1.000001:", "cc1 70"])
def test_frames_with_no_indent(header):
    text = f"{header}\n11d3 hot (/opt/app)\n1200 main (/opt/app)\n\n" * 2

    assert stacks(text) == {(header[:3], "main", "hot"): 2}


@pytest.mark.parametrize(
    "rest, stack",
    [
        ("               0     55d4b88bc1d3 hot+0x9a (/opt/app)", ("hot",)),
        ("0 55d4b88bc1d3 hot+0x9a (/opt/app)", ("hot",)),
        ("     55d4b88bc1d3 add       1df42cba8 4K 4K", ("add",)),
        ("     7f0000001000 StubRoutines (1)", ("StubRoutines (1)",)),
        ("    7ff3cec3fba8 _DYNAMIC", ("[no stack]",)),
        ("work struct 00000000deadbeef: function flush", ("[no stack]",)),
    ],
    ids=["addr", "squeezed", "phys_addr", "no-module", "only-addr", "tracepoint"],
)
def test_the_frame_of_a_sample_with_no_callchain(rest, stack):
    text = f"{LONE}     55d4b88bc1d3 main\n" * 2 + f"{LONE}{rest}\n"

    assert stacks(text, "--group-by", "none") == {("main",): 2, stack: 1}


def test_inlined_java_methods():
    def frames(name, *options):
        text = f"java 7 1.0: cycles:\n\t7f00001000 {name} (/tmp/perf-7.map)\n\n"
        [stack] = folded_from_text(text, *options)
        return stack[1:]

    assert frames("p.A::run->p.B::mid->p.C::leaf") == ("p.A.run", "p.B.mid", "p.C.leaf")
    assert frames("p.A::run->p.B::mid->p.C::leaf", "--no-inline") == ("p.A.run",)
    assert frames("a::P::operator->()::b") == ("a::P::operator->()::b",)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "\napp 7 1.000003: 1000 cpu-clock:\n\tffffffff81000010 sys_re",
        CLEAN + "\napp 7 1.000003: 1000 cpu-clock:\n\t            11a0 run(void (*)",
        CLEAN + "\napp 7 1.000003: 1000 cpu-cl",
        f"\n{BARE_CHAIN}\n\n{BARE_CHAIN[:-3]}",
        f"{LONE}     55d4b88bc1d3 hot (/opt/app)\n{LONE}     55d4b88bc1d3 ho",
        CLEAN[:-20] + CLEAN,
    ],
    ids=["first-frame", "parenthesis", "header", "no-modules", "lone-frame", "joined"],
)
def test_a_cut_is_reported_and_makes_up_no_name(tmp_path, text):
    path = tmp_path / "cut.txt"
    path.write_text(text)
    whole = {name.split("_[")[0] for name in STACK} | {"app", "hot", "main", "[truncated]"}

    [gap] = info(path)["gaps"]
    assert gap["description"] in stacktap("top", path).stderr
    names = {name for stack in folded(path) for name in stack}
    assert names and names <= whole


@pytest.mark.parametrize(
    "times", [(0, 30, 50, 90, 100), (0, 30, 20, 40, 10)], ids=["reltime", "deltatime"]
)
def test_relative_times(times):
    text = "".join(f"app 7 0.{time:03}000: 1000 cpu-clock:\n{CHAIN}\n" for time in times)

    assert "5 samples over 100 ms" in stacktap("top", "-", input=text).stderr


def test_a_command_line_with_line_breaks_in_the_header():
    header = "# captured on : now\n# cmdline : perf record python3 -c if 1:\n  add = 1\n# ====\n"

    assert stacks(header + CLEAN) == {("app", *STACK): 2}


@pytest.mark.parametrize("trailer", ["", " ABI:2    AX:0xfe68 "])
@pytest.mark.parametrize(
    "header, count", [("app 17790 [000]   cpu-clock: ", 500), ("app 17790 ", 50), ("app ", 50)]
)
def test_samples_with_empty_callchains_come_first(header, count, trailer):
    text = f"{header}\n{trailer}\n" * count + f"{header}\n{FRAMES}{trailer}\n" * 2

    assert folded_from_text(text, "--annotate")[("app", *STACK)] == 2


def test_text_with_no_names_says_what_to_print():
    result = stacktap("top", "-", input="app 7 1.000001: 1000 cpu-clock:\n\t            11d3\n\n")

    assert "names no functions; print it with -F +ip,+sym,+dso" in result.stderr


def test_lines_that_end_in_cr_alone_are_refused():
    result = stacktap("top", "-", input=CLEAN.replace("\n", "\r"), status=1)

    assert "line 1 has CR where LF should end a line" in result.stderr
