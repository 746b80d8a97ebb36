"""Stack listings.

Those in tests/data/listings are real: what Debian 12's bpftrace 0.17, bcc 0.26 and libbpf-tools
0.26 wrote to a file on Linux 6.1, of tests/workloads/shop.cc. COMMANDS says how. Those in this file
and in the tests are written from the sources of DTrace and of the others, and were never printed.
"""

from harness import DATA

REAL = DATA / "listings"
_PROBES = "kprobe:pipe_write,kprobe:do_nanosleep /pid == PID/"
_MAPS = f"""{_PROBES} {{ @calls[ustack, kstack] = count(); @bytes[ustack(2)] = sum(100);
    @n[comm] = count(); @h[ustack(1)] = hist(5); @s[ustack(1)] = stats(7);
    @last[tid] = ustack(2) }}"""
_TICKS = f"{_PROBES} {{ @[ustack(2)] = count(); @all = count() }} interval:ms:500"
COMMANDS = {
    "bcc-memleak.txt": "memleak-bpfcc -p PID 1 2",
    "bcc-offcputime.txt": "offcputime-bpfcc -p PID -d 1",
    "bcc-offwaketime.txt": "offwaketime-bpfcc -p PID -d 1",
    "bcc-profile.txt": "profile-bpfcc -p PID -d 2",
    "bcc-stackcount.txt": "stackcount-bpfcc -p PID -i 1 -D 2 -T -d pipe_write",
    "bcc-stackcount-v.txt": "stackcount-bpfcc -p PID -D 1 -s -v pipe_write",
    "bcc-wakeuptime.txt": "wakeuptime-bpfcc -p PID 1",
    "bpftrace.txt": "profile:hz:99 /pid == PID/ { @[kstack, ustack, comm] = count() }",
    "bpftrace-cleared.txt": _TICKS + " { time(); print(@); clear(@) }",
    "bpftrace-maps.json": "-f json " + _MAPS,
    "bpftrace-maps.txt": _MAPS,
    "bpftrace-perf.txt": _PROBES + " { @[comm, pid, ustack(perf), kstack(perf), probe] = count() }",
    "bpftrace-running.txt": _TICKS + " { print(@) }",
    "libbpf-offcputime.txt": "offcputime -p PID 1",
    "libbpf-offcputime-v.txt": "offcputime -v -p PID 1",
    "libbpf-wakeuptime.txt": "wakeuptime -p PID 1",
}


def bpftrace_entry(value, *frames, name="@"):
    return f"{name}[\n" + "".join(f"    {frame}\n" for frame in frames) + f"]: {value}\n"


class Pid(int):
    """A field of 32 bits."""


def dtrace_entry(*fields):
    """As dt_print_aggs() prints it. A list is a stack, and the last field is the value."""

    def spell(field):
        if isinstance(field, list):
            return "\n" + "".join(f"{'':14}{frame}\n" for frame in field)
        if isinstance(field, str):
            return f"  {field:50}"
        return f" {field:8}" if isinstance(field, Pid) else f" {field:16}"

    return "".join(map(spell, fields)) + "\n"


DTRACE_HEAD = f"CPU     ID {'FUNCTION:NAME':>32}\n  0  64091 {':tick-60s':>32} \n\n"
DTRACE_KERNEL = ["zfs`zfs_read+0x2b", "genunix`read+0x1a", "unix`sys_syscall+0x17a"]
DTRACE_USER = ["libc.so.1`__read+0xa", "app`Table<int, char>::operator+(int)+0x1f", "app`main"]
DTRACE_HISTOGRAM = """
           value  ------------- Distribution ------------- count
             < 1 |                                         0
               1 |@@@@@@@@@@                               2
               2 |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@           6

"""
DTRACE = DTRACE_HEAD + "".join(
    [
        dtrace_entry("app", Pid(7), [], DTRACE_USER, 2),
        dtrace_entry("sched", Pid(0), DTRACE_KERNEL, [], 3),
        dtrace_entry("app", Pid(7), [], [], 4),
        dtrace_entry("my app", Pid(8), DTRACE_KERNEL, DTRACE_USER, 5),
    ]
)
LATER_BPFTRACE = """Attached 1 probe
^C

@[
        [inlined] helper+0@/src/a b.c:7
        work+12@/src/a b.c:20
        main+3@/src/a b.c:31
]: 3
@[
ffffffff81000e46
,
55d0c0de1000
7f12ab340000
]: 4
@s[
        main+3
]: { .count = 2, .average = 7, .total = 14 }
"""
LATER_MEMLEAK = """[10:00:05] Top 1 stacks with outstanding allocations:
640 bytes in 2 allocations from stack
\taddr = 0x55d0c0de2000 size = 320
\t0 [<000055d0c0de122c>] leak+0x22 [/opt/app]
\t1 [<000055d0c0de135a>] main+0x6c /src/app.c:12
\t2 [<00007f62aaac724a>] [/usr/lib/libc.so.6]
\t3 [<00007f62aaac7000>] <null sym>
"""


def listing_seeds():
    for path in sorted(REAL.iterdir()):
        target = "bpftrace" if path.name.startswith("bpftrace") else "bcc"
        target = "memleak" if "memleak" in path.name else target
        yield target + "_json" * (path.suffix == ".json"), path.read_bytes()
    yield "bpftrace", LATER_BPFTRACE.encode()
    yield "memleak", LATER_MEMLEAK.encode()
    yield "dtrace", DTRACE.encode()
    yield "dtrace", (dtrace_entry(DTRACE_USER, 1) * 2 + "  a`b\n" + DTRACE_HISTOGRAM).encode()
