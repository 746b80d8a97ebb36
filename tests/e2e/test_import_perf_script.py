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
        "Pool 1 x 12",
    ],
)
def test_headers(header):
    assert stacks(f"{header}\n{FRAMES}\n", "--group-by", "thread") == {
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
