"""A made-up fleet with all that a trace can hold, and what the verbs say of a selection of it."""

import gzip
import json
import random
import re

import lives
import stk
from harness import stacktap
from reports import data_of
from lives import MS, Spell, blocked

LENGTH_MS = 4000
POLL = "main;wait;epoll_wait;do_epoll_wait_[k]"
MUTEX = "main;serve;pthread_mutex_lock;futex_wait_[k]"
OUTPUTS = "a.folded a.svg a.dot a.callgrind a.pb.gz a.json a.speedscope.json a.html".split()
EVENT = stk.Metric(stk.FIRST_EVENT, "faults", role=stk.ROLE_EVENT)
METRICS = stk.CLOCK_METRICS + lives.METRICS + stk.HEAP_METRICS + stk.CALL_METRICS + (EVENT,)


def own_frame(thread):
    """Its function and its module tell whose it is."""
    mark = f"{thread.process_name}_{thread.tid}"
    module = stk.Module(f"/opt/{mark}.so", build_id=f"{thread.pid:08x}")
    sources = stk.Source(5), stk.Source(9, (f"inlined_{mark}", "a.h", 7))
    return stk.Frame(f"work_{mark}", module, stk.RETURN, 64, 32, 4, "a.c", 3, sources)


def life_of(chance):
    """A server's loop, with a stall on a lock and one on the CPU."""
    turn = [Spell("main;serve", 3), blocked(POLL, 9, waker="timer;tick"), Spell("main", 1, 2)]
    lock = blocked(MUTEX, 350, waker="holder;unlock")
    stalls = [lock, Spell("main;serve;rehash", 250)]
    chance.shuffle(stalls)
    return turn * chance.randint(60, 90) + stalls[:1] + turn * 70 + stalls[1:] + turn * 130


def samples_of(thread, chance, waits):
    for sample in lives.sample_life(life_of(chance), thread, chance, waits):
        if sample.kind == stk.CPU:
            labels = (("task", chance.choice(["red", "blue"])),) if thread.tid % 2 else ()
            is_named = chance.random() < 0.1
            name = f"named{thread.tid}" if is_named else thread.name
            sample = sample._replace(
                stack=(*sample.stack, own_frame(thread)),
                thread=thread._replace(labels=labels, name=name, is_named_by_runtime=is_named),
                end=chance.choice([stk.WHOLE] * 9 + [stk.NO_UNWIND_INFO]),
            )
            if chance.random() < 0.2:
                kind = chance.choice([stk.CALLS, stk.ALLOCATED, stk.FIRST_EVENT])
                yield sample._replace(kind=kind, weight=64, objects=2, sleeps=stk.UNTOLD)
        yield sample


def add_inventory(writer, number, threads, chance, start_ns):
    inventory = stk.Inventory(number, threads[0].pid, 0, writer.now_ns, 12)
    for _ in range(inventory.entries):
        thread, born_ns = chance.choice(threads), chance.randint(start_ns, writer.now_ns)
        held = {"objects": 1, "inventory": inventory, "born_ns": chance.choice([0] + [born_ns] * 5)}
        stack = "main", "serve", own_frame(thread)
        writer.add(stk.Sample(stack, writer.now_ns, 4096, stk.HELD, thread, **held))


def run_of(host, chance, waits=True, start_ms=0, whole_run=False):
    """The blocks of one run: two processes of two threads, in four segments of four blocks."""
    threads = [
        stk.Thread(pid, pid + index, f"{host}app{pid}", f"{host}t{pid + index}", f"u{pid}.service")
        for pid in (100, 200)
        for index in (0, 1)
    ]
    start_ns = stk.START_NS + start_ms * MS
    samples = sorted(
        (sample for thread in threads for sample in samples_of(thread, chance, waits)),
        key=lambda sample: -sample.time_ns,
    )
    writer = stk.Writer(
        start_ns,
        100,
        {"zone": f"{host}zone"},
        notes=[f"{host} lacks something"],
        whole_run=whole_run,
        metrics=[metric for metric in METRICS if waits or metric not in lives.METRICS],
        host=host,
        records_waits=waits,
        labels_threads=True,
        time_unit_ns=1000,
    )
    for block in range(1, 17):
        end_ns = start_ns + block * LENGTH_MS * MS // 16
        while samples and samples[-1].time_ns + start_ms * MS <= end_ns:
            sample = samples.pop()
            writer.add(sample._replace(time_ns=sample.time_ns + start_ms * MS))
        for thread in threads[::2]:
            if chance.random() < 0.3:
                writer.add_resident(thread.pid, chance.randint(1, 10**6), thread.process_name)
        if chance.random() < 0.2:
            writer.add_loss(stk.Loss(20, end_ns - 200 * MS, end_ns))
        if block % 7 == 0:
            add_inventory(writer, block, threads[:2], chance, start_ns)
            add_inventory(writer, block + 1, threads[2:], chance, start_ns)
        (writer.finish if block == 16 else writer.flush if block % 4 else writer.end_segment)(
            end_ns
        )
    return writer.blocks


def write_fleet(folder, seed, waits=True):
    """web1 has a whole run and later another. web2's files overlap, and one lacks a block."""
    chance = random.Random(seed)
    first, later = run_of("web1", chance, waits, 0, True), run_of("web1", chance, waits, 4500)
    other = run_of("web2", chance, waits, 700)
    files = {
        "web1/a.stk": stk.join(first),
        "web1/b.stk": stk.join(later)[:-5],
        "web2/a.stk": stk.join(other[:6], open_ended=True),
        "web2/b.stk": stk.join(other[4:10] + other[11:]),
    }
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def choose_selection(chance):
    start, length = chance.randint(0, 2_500_000), chance.randint(900_000, 6_000_000)
    since, until = ["--from", f"+{start}us"], ["--to", f"+{start + length}us"]
    times = [[], since, until, since + until, since + until, ["--last", f"{length}us"]]
    owners = [["--pid", "200"], ["--thread", "*101"], ["--thread", "named*"], [], []]
    labels = ["host=web1", "zone=web2zone", "unit=u200.service", "task=red", "state=running"]
    stacks = [["--focus", "serve"], ["--ignore", "rehash|wait"], ["--where", "state=lock"]]
    wheres = [["--where", label] for label in labels]
    groups = times, owners, wheres + [[]] * 3, stacks + [[]] * 4
    return [word for group in groups for word in chance.choice(group)]


def answer(verb, *arguments):
    return json.loads(stacktap(verb, "--json", *arguments).stdout)


def facts(*arguments):
    """All of `info` but the size of the input."""
    return {**answer("info", *arguments), "input_bytes": None}


def contents(path):
    data = path.read_bytes()
    if path.suffix == ".html":
        return data_of(path)
    return gzip.decompress(data) if path.suffix == ".gz" else data


def outputs(folder, *arguments):
    """Every format, where the patterns of --ignore are as a slice has them."""
    folder.mkdir(exist_ok=True)
    stacktap("convert", *arguments, *(f"--output={folder / name}" for name in OUTPUTS))
    ignored = re.compile(rb"--ignore [^ <\"]+")
    return {name: ignored.sub(b"--ignore", contents(folder / name)) for name in OUTPUTS}


def texts_in(path):
    return b"".join(block.payload for block in stk.parse_blocks(path.read_bytes()))
