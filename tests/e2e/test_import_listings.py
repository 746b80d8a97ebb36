"""The stack listings of bpftrace, bcc and DTrace. listings.py says which are real."""

import re

import pytest

from harness import folded, info, stacktap
from imports import convert_to_every_format
from listings import (
    COMMANDS,
    DTRACE,
    DTRACE_HEAD,
    DTRACE_HISTOGRAM,
    DTRACE_KERNEL,
    DTRACE_USER,
    LATER_BPFTRACE,
    LATER_MEMLEAK,
    REAL,
    Pid,
    bpftrace_entry,
    dtrace_entry,
)

SPIN = (
    "shop::Table<int, char>::operator+(int) const",
    "shop::Table<int, char>::operator[](int) const",
)
ENTRY = "entry_SYSCALL_64_after_hwframe_[k]"
WRITE = (ENTRY, "do_syscall_64_[k]", "ksys_write_[k]", "vfs_write_[k]", "pipe_write_[k]")
KERNEL = ("sys_syscall_[k]", "read_[k]", "zfs_read_[k]")
USER = ("main", "Table<int, char>::operator+(int)", "__read")


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "x").write_bytes(text.encode())
        return tmp_path / "x"

    return save


def stacks(path, *options):
    return folded(path, "--annotate", *options)


def totals(path):
    return {metric["name"]: metric["total"] for metric in info(path)["metrics"]}


def refusal(path):
    (line,) = stacktap("top", path, status=1).stderr.splitlines()
    return line


def test_every_real_listing_has_its_command():
    assert {path.name for path in REAL.iterdir()} == set(COMMANDS)


@pytest.mark.parametrize("name", [n for n in COMMANDS if not re.search("maps|running|leak", n)])
def test_all_values_count_and_no_name_keeps_an_offset(name):
    values = re.findall(r"(?:^\s+|\]: )(\d+)$", (REAL / name).read_text(), re.MULTILINE)
    found = stacks(REAL / name, "--wakers")

    assert sum(found.values()) == sum(map(int, values)) * (1000 if "time" in name else 1)
    names = {frame for stack in found for frame in stack}
    assert not [name for name in names if re.search(r"\+\d|^_Z|^-+$|bpf_|^\w{12,16} ", name)]


def test_bpftrace_joins_a_functions_offsets_under_the_other_keys():
    found = stacks(REAL / "bpftrace.txt")

    assert found["shop", "0x7fa08dd5424a", "main", *SPIN] == 74
    assert {stack[0] for stack in found} == {"shop", "io worker"}


def test_bpftraces_perf_mode_with_keys_on_both_sides(tmp_path):
    path = REAL / "bpftrace-perf.txt"
    root = "shop, 101, kprobe:pipe_write"

    assert stacks(path, "--where", "key3=kprobe:pipe_write") == {
        (root, "0x7fa08dd5424a", "main", "__write", *WRITE): 29
    }
    assert re.search(r"libc\.so\.6 +__write$", stacktap("top", path).stdout, re.MULTILINE)
    convert_to_every_format(path, tmp_path)


@pytest.mark.parametrize("name, count", [("bpftrace-maps.txt", 50), ("bpftrace-maps.json", 54)])
def test_each_map_with_stacks_is_a_metric(name, count):
    expected = {"@bytes": 100 * count, "@calls": count, "@h.count": count, "@s.total": 7 * count}

    assert totals(REAL / name) == expected
    assert "--metric takes @bytes, @calls" in stacktap("top", REAL / name).stderr
    assert ("0x7fa08dd5424a", "main", "__write", *WRITE) in stacks(
        REAL / name, "--metric", "@calls"
    )


@pytest.mark.parametrize("name, note", [("cleared", "added up"), ("running", "only the last")])
def test_a_map_that_is_printed_again_counts_each_event_once(name, note, saved):
    text = (REAL / f"bpftrace-{name}.txt").read_text()
    expected = {"cleared": 68, "running": 92}[name]

    assert totals(saved(text)) == {"samples": expected}
    assert re.search(f"4 times.*{note}", stacktap("top", saved(text)).stderr)
    assert totals(saved(text + text)) == {"samples": 2 * expected}


@pytest.mark.parametrize(
    "printed, expected",
    [
        ("| a1 a1 b2 a3 b3", dict(a=5, b=5)),  # one printing, of several processes
        ("a5 a9 | a9", dict(a=9)),
        ("a1 a2 b4 a2 a4 b8 | a3 a6 b9", dict(a=9, b=9)),  # running totals of several
        ("a3 b4 t c5 b6 | a4 c6 b7", dict(a=4, b=7, c=6)),  # print(@, 2)
        ("a1 b2 a2 b4 | x3 y5", dict(x=3, y=5)),  # the process has ended, and its names are lost
        ("a1 b2 c2 b2 | a1 b2 c2", dict(a=1, b=2, c=2)),  # ties hide where a printing ends
        ("a1 b1 c1 d1 b1 e1 c1 d1 b1 e1 | c1 d1 b1 e1", dict(b=1, c=1, d=1, e=1)),  # a has ended
        ("a1 b1 t a1 c1 d1", dict(a=2, b=1, c=1, d=1)),
        ("a1 b1 c1 t a1 d1 | a1", dict(a=3, b=1, c=1, d=1)),
    ],
)
def test_printings(printed, expected, saved):
    text = "".join(
        {"|": "\n\n", "t": "10:00:00\n"}.get(word) or bpftrace_entry(word[1:], word[0] + "+1")
        for word in printed.split()
    )

    assert {stack[0]: value for stack, value in folded(saved(text)).items()} == expected


def test_one_key_shows_which_field_is_the_kernels_in_all(saved):
    entry = "@[\n    main+1\n, \n    {}+1\n]: 1\n".format
    text = "@[, ]: 1\n" + entry("memcpy") + entry("do_syscall_64")

    assert stacks(saved(text)) == {
        ("[no stack]",): 1,
        ("main", "memcpy_[k]"): 1,
        ("main", "do_syscall_64_[k]"): 1,
    }


@pytest.mark.parametrize(
    "name",
    [
        "operator+(A const&, A const&)",
        "f<1+2>(int (&) [3])",
        "g() [clone .cold]",
        "h[abi:cxx11](std::map<int, int>)",
        "<[u8; 4] as core::ops::Add>::add",
        "face",
        "A::operator() (int)",
    ],
)
def test_names_stay_whole(name, saved):
    texts = [
        bpftrace_entry(1, name + "+12") + bpftrace_entry(2, name + "+0"),
        f"@[\n\t401136 {name}+12 (/opt/g++/app (deleted))\n]: 3\n",
        f"    {name}\n    -                app (7)\n        3\n",
        dtrace_entry([f"libstdc++.so.6`{name}+0x1f"], 1)
        + dtrace_entry([f"libstdc++.so.6`{name}"], 2),
    ]
    for text in texts:
        (row,) = stacktap("top", saved(text)).stdout.splitlines()[1:]
        assert row.split()[0] == "3" and row.endswith("  " + name)


def test_later_bpftraces_lines_inlines_and_raw_mode(saved):
    assert stacks(saved(LATER_BPFTRACE), "--lines") == {
        ("main (a b.c:31)", "work (a b.c:20)", "helper (a b.c:7)_[i]"): 3,
        ("0x7f12ab340000", "0x55d0c0de1000", "0xffffffff81000e46_[k]"): 4,
    }
    assert totals(saved(LATER_BPFTRACE))["@s.total"] == 14


def test_a_stack_at_the_kernels_limit_is_truncated(saved):
    text = bpftrace_entry(1, *["f+1"] * 126) + bpftrace_entry(2, *["f+1"] * 127)
    text += bpftrace_entry(3, *["f+1"] * 9000)

    assert {(stack[0], len(stack)) for stack in folded(saved(text))} == {
        ("f", 126),
        ("[truncated]", 128),
        ("[truncated]", 8193),
    }


def test_bccs_profile_has_cpu_time_and_its_process():
    path = REAL / "bcc-profile.txt"

    assert totals(path) == {"samples": 31, "cpu": 31 * (10**9 // 49)}
    assert stacks(path, "--group-by", "process")["shop (pid 100)", "[unknown]", "main", *SPIN] == 30


def test_the_kernels_frames_are_known_with_no_delimiter(saved):
    for name in ("bcc-profile.txt", "bcc-offcputime.txt", "bcc-offwaketime.txt"):
        text, count = re.subn(r"(?m)^    --?\n", "", (REAL / name).read_text())

        assert count and stacks(saved(text), "--wakers") == stacks(REAL / name, "--wakers")


@pytest.mark.parametrize("name", ["bcc-offcputime.txt", "libbpf-offcputime.txt"])
def test_time_off_the_cpu_counts_for_the_function_that_waited(name):
    table = stacktap("top", REAL / name)

    assert [row.split()[-1] for row in table.stdout.splitlines()[1:3]] == [
        "read",
        "clock_nanosleep",
    ]
    assert ("has no banner" in table.stderr) == name.startswith("libbpf")
    assert {stack[0] for stack in folded(REAL / name, "--where", "state=io")} == {"io worker"}
    assert any(SPIN[1] in stack for stack in folded(REAL / name, "--where", "state=runnable"))


def test_offwaketimes_wakers_follow_with_the_option():
    path = REAL / "bcc-offwaketime.txt"
    (stack,) = stacks(path, "--wakers", "--thread", "io worker")

    waker = stack[stack.index("[woken by shop]") + 1 :]
    assert waker[:2] == ("[unknown]", "main") and waker[2:7] == WRITE
    assert list(stacks(path, "--thread", "io worker")) == [stack[: -len(waker) - 1]]


@pytest.mark.parametrize(
    "name, expected", [("bcc", 759541 + 197801), ("libbpf", 909616)], ids=["bcc", "libbpf"]
)
def test_wakeuptime_shows_the_waker_from_its_root(name, expected):
    found = stacks(REAL / f"{name}-wakeuptime.txt", "--thread", "io worker")

    assert sum(found.values()) == 1000 * expected
    for stack in found:
        assert stack[1].startswith("[woken by swapper/")
        assert stack[2] == "secondary_startup_64_no_verify_[k]"


def test_bccs_layouts_of_2016(saved):
    waits = "Tracing off-CPU time (us) by kernel stack.\n    schedule\n    sys_read\n    my db\n"
    wakes = "Tracing blocked time (us) by kernel stack.\n    target:          db\n"
    wakes += "    pollwake\n    pipe_write\n    sys_write\n    waker:           sh\n"
    waker = "[woken by sh]", "sys_write_[k]", "pipe_write_[k]", "pollwake_[k]"

    assert stacks(saved(waits + "        7\n"), "--thread", "my db") == {
        ("my db", "sys_read_[k]", "schedule_[k]"): 7000
    }
    assert stacks(saved(wakes + "        7\n")) == {("db", *waker): 7000}


def test_averages_and_extremes_are_not_added_up(saved):
    names = "@max_us", "@lat_avg", "@minor", "@admin"
    path = saved("".join(bpftrace_entry(3, "f+1", name=name) for name in names))

    assert totals(path) == {"@minor": 3, "@admin": 3}
    assert "@max_us is left out" in stacktap("top", path).stderr


def test_stackcount_counts_calls(saved):
    text = (REAL / "bcc-stackcount.txt").read_text()
    stack = ("[unknown]", "main", "__write", *WRITE)

    assert totals(saved(text)) == {"calls": 47}
    each = text.replace("  [unknown]\n", "  [unknown]\n    b'my app' [7]\n")
    assert stacks(saved(each), "--group-by", "process") == {("my app (pid 7)", *stack): 47}


def test_missed_stacks_stay_visible(saved):
    text = (
        "Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.\n^C\n"
        "    vfs_read_[k]\n    [Missed User Stack]\n    -                a (7)\n        1\n\n"
        "    [Missed Kernel Stack]\n    main\n    -                a (7)\n        2\n\n"
        "WARNING: 2 stack traces could not be displayed.\n"
    )

    assert stacks(saved(text)) == {
        ("a", "[truncated]", "[Missed User Stack]", "vfs_read_[k]"): 1,
        ("a", "main", "[Missed Kernel Stack]_[k]"): 2,
    }
    stacktap("top", "--strict", saved(text), status=3)


def test_only_memleaks_last_report_counts(saved):
    path = REAL / "bcc-memleak.txt"

    assert totals(path) == {"inuse_space": 5400, "inuse_objects": 54}
    assert folded(path) == {("[libc.so.6]", "main", "shop::leak(int, char)"): 5400}
    assert folded(saved(LATER_MEMLEAK)) == {("0x7f62aaac7000", "[libc.so.6]", "main", "leak"): 640}
    assert "only the largest" in stacktap("top", saved(LATER_MEMLEAK)).stderr


def test_dtrace_with_leading_keys_and_empty_stacks(saved):
    # Folded stacks join a number at the end of a name to it.
    assert stacks(saved(DTRACE), "--strict") == {
        ("app,_7", *USER): 2,
        ("sched,_0", *KERNEL): 3,
        ("app,_7",): 4,
        ("my app,_8", *USER, *KERNEL): 5,
    }


@pytest.mark.parametrize(
    "fields, root",
    [
        ([DTRACE_KERNEL, DTRACE_USER], ()),
        ([DTRACE_USER, DTRACE_KERNEL], ()),
        ([Pid(7), DTRACE_KERNEL, DTRACE_USER], ("7",)),
        ([123456, DTRACE_KERNEL, DTRACE_USER], ("123456",)),
        ([DTRACE_KERNEL, 123456, DTRACE_USER], ("123456",)),
        ([DTRACE_KERNEL, DTRACE_USER, "a", Pid(7)], ("a,_7",)),
    ],
)
def test_dtraces_keys_are_not_taken_for_values(fields, root, saved):
    empty = [[] if isinstance(field, list) else field for field in fields]
    only_user = [[] if field is DTRACE_KERNEL else field for field in fields]
    text = dtrace_entry(*fields, 1) + dtrace_entry(*only_user, 2)
    expected = {(*root, *USER, *KERNEL): 1, (*root, *USER): 2}
    if 123456 not in fields[1:]:
        text += dtrace_entry(*empty, 3)
        expected[root or ("[no stack]",)] = 3

    assert stacks(saved("\n" + text), "--strict") == expected


def test_dtraces_other_aggregations_are_kept_apart(saved):
    table = dtrace_entry("read", 10) + dtrace_entry("write", 20)
    with_stacks = dtrace_entry([], 1) + dtrace_entry(DTRACE_USER, 2)
    histogram = dtrace_entry(DTRACE_KERNEL)[:-1] + DTRACE_HISTOGRAM

    for before in (table, dtrace_entry(30), ""):
        assert totals(saved(DTRACE_HEAD + before + with_stacks + table)) == {"samples": 3}
    text = with_stacks + dtrace_entry("app", DTRACE_USER, 700) + histogram
    assert totals(saved(text)) == {"samples": 3, "aggregation2": 700, "aggregation3": 8}


def test_jstack(saved):
    below = ["StubRoutines (1)", "0xfffffd7fff001000", "libjvm.so`0xfffffd7ffe001000"]
    text = dtrace_entry(["a/B.run()V*", *below], 1) + dtrace_entry(["a/B.run()V", *below], 2)

    assert stacks(saved(text)) == {
        ("[libjvm.so]", "0xfffffd7fff001000", "StubRoutines (1)", "a/B.run()V"): 3
    }


@pytest.mark.parametrize("name", ["bpftrace-perf.txt", "libbpf-offcputime.txt", "dtrace"])
def test_a_listing_as_people_save_it_and_cut_short(name, saved):
    text = DTRACE if name == "dtrace" else (REAL / name).read_text()
    whole = folded(saved(text))

    assert folded(saved("\ufeff" + text.rstrip().replace("\n", "\r\n"))) == whole
    cut = stacktap("top", "--strict", saved(text.rstrip().rsplit("\n", 2)[0]), status=3)
    assert re.search(r"line \d+ ends a stack that has no value.*stacks kept", cut.stderr)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("Attaching 1 probe...\n\n\n@[bash]: 3\n@[sshd]: 4\n", "no map in it has a stack"),
        ("@n[bash]: 3\n@n[sshd]: 4\n", "no map in it has a stack"),
        ('{"type": "map", "data": {"@": {"bash": 3}}}\n', "no map in it has a stack"),
        ('{"type": "stats", "data": {"@a": {"\\n    f+1\\n": 5}}}\n', "cannot be added up"),
        (bpftrace_entry(5, "f+1", name="@min"), "@min is left out"),
        (DTRACE_HEAD + dtrace_entry("read", 10), "no aggregation in it has a stack"),
        ('Tracing 2 functions for "vfs_*"...\nFUNC COUNT\nvfs_read 3\n', "lists no stacks"),
        (DTRACE.replace("\n", "\r"), "lines must end in LF or CRLF"),
        (bpftrace_entry(2**63, "f+1"), "line 3 has a value that is no whole number"),
        (bpftrace_entry(2**62, "f+1") * 2, "samples"),
        (f"Tracing off-CPU time (us) of a\n    f\n    -     a (1)\n        {2**62}\n", "wait"),
    ],
)
def test_refusals(text, cause, saved):
    assert cause in refusal(saved(text))


def test_json_that_is_cut_short_keeps_its_whole_maps(saved):
    text = (REAL / "bpftrace-maps.json").read_text()

    assert totals(saved(text[: text.index("@calls") + 20])) == {"@bytes": 5400}


def test_limits(saved):
    (stack,) = folded(saved("@[" + "a," * 100 + " \n    f+1\n]: 1\n"))
    assert stack == (", ".join("a" * 32), "f")

    text = "".join(bpftrace_entry(1, "f+1", name=f"@m{number}") for number in range(257))
    assert "past the limit of 256" in stacktap("top", "--strict", saved(text), status=3).stderr

    assert "limit of 16 MiB" in refusal(saved(bpftrace_entry(1, *["f" * 2**20] * 17)))
