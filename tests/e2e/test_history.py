"""A collector's folder: a selection opens only the files that can match, and loses nothing."""

import gzip
import os
import random
import re
import shutil
import stat
import time

import pytest

import stk
import wire
from fleets import SECONDS, SERVICES, UNITS, index_of, make_indexes, store, write_fleet
from harness import STACKTAP, folded, info, run, stacktap
from recording import wait_until
from stk import SECOND, START_NS, Loss, Sample, Thread

OUTPUTS = "a.folded", "a.pb.gz", "a.html", "a.json", "a.speedscope.json", "a.svg"


def at(second):
    whole, fraction = divmod(START_NS + int(second * SECOND), SECOND)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(whole)) + f".{fraction // 1000:06}Z"


def draw_selection(lot):
    start = lot.uniform(-10, SECONDS * 0.7)
    end = start + lot.choice([3, 20, 60])
    times = [("--from", at(start), "--to", at(end))] * 3 + [("--to", at(end)), ()]
    times += [("--from", at(start)), ("--last", f"{lot.randrange(5, 99)}s"), ("--to", "+40s")]
    labels = [f"unit={unit}" for unit in UNITS] * 2 + [f"service={name}" for name in SERVICES]
    labels += ["host=web1", "host=alias", "container=c0ffee", "tenant=shop", "state=sleep"]
    words = [
        word
        for label in lot.sample(labels, lot.choice([0, 1, 1, 1, 2]))
        for word in ("--where", label)
    ]
    return *lot.choice(times), *words, *lot.choice([(), (), (), ("--wakers",), ("--pid", 101)])


def results(home, inputs, selection, with_outputs):
    environment = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}

    def said(*arguments):
        result = stacktap(*arguments, *inputs, *selection, cwd=home, env=environment, status=None)
        # Of a skipped file, the choices are those of all its time.
        return result.returncode, result.stdout, "" if result.returncode == 1 else result.stderr

    found = {"json": said("info", "--json")}
    if with_outputs and found["json"][0] == 0:
        found["text"] = said("info")
        found["convert"] = said("convert", *(f"--output={name}" for name in OUTPUTS))
        found.update((name, (home / name).read_bytes()) for name in OUTPUTS)
    return found


def disturb(lot, folder, stored):
    """What may happen to files after their index was made."""
    grown, deleted, damaged, touched, cut, torn, swapped, other, copied = lot.sample(
        list(stored), 9
    )
    whole = grown.read_bytes()
    grown.write_bytes(stk.join(stk.split_segments(whole)[:1], open_ended=True))
    make_indexes(folder)
    grown.write_bytes(whole[: lot.choice([None, -9])])
    deleted.unlink()
    data = bytearray(damaged.read_bytes())
    data[lot.randrange(12, len(data))] ^= 1
    damaged.write_bytes(data)
    os.utime(touched)
    os.truncate(cut, cut.stat().st_size - 20)
    os.truncate(index_of(torn), lot.randrange(200))
    shutil.copy(index_of(other), index_of(swapped))
    (folder / lot.choice(["a.stk.gz", "z.stk.gz"])).write_bytes(gzip.compress(copied.read_bytes()))
    (folder / "by hand.stk").write_bytes(stk.trace([("f",)], start_ns=START_NS + 50 * SECOND))


@pytest.mark.parametrize(
    "seed",
    [
        0,
        *(pytest.param(seed, marks=pytest.mark.thorough) for seed in (*range(1, 8), 17)),
    ],
)
def test_skipping_changes_no_result(tmp_path, seed):
    lot, indexed, plain = random.Random(seed), tmp_path / "indexed", tmp_path / "plain"
    stored = write_fleet(lot, indexed / "traces")
    if seed % 2:
        disturb(lot, indexed / "traces", stored)
    elif seed % 4 == 0:
        make_indexes(indexed / "traces")
    shutil.copytree(indexed, plain, ignore=shutil.ignore_patterns(".*"))
    (plain / "cache").touch()
    named = sorted(path.relative_to(plain) for path in plain.glob("traces/*/*"))

    answered = 0
    for number in range(24):
        inputs = lot.choice([["traces"]] * 4 + [named, ["traces/web1", "traces"]])
        question = inputs, draw_selection(lot), number % 3 == 0
        expected = results(plain, *question)
        assert results(indexed, *question) == expected, question
        answered += expected["json"][0] == 0
    assert answered >= 8


def minute_file(host, minute, units, **options):
    """Each unit has a process, with a sample every 10 s."""
    writer = stk.Writer(START_NS + minute * 60 * SECOND, host=host, **options)
    for _ in range(6):
        for pid, unit in enumerate(units, 100):
            writer.add(Sample((unit,), thread=Thread(pid, pid, unit=unit)))
        writer.end_segment((writer.now_ns // SECOND + 10) * SECOND)
    for number, block in enumerate(writer.blocks):
        block.run_id, block.sequence = ord(host), minute * 6 + number
    return writer.blocks


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Hosts a, b and c have a file for each of four minutes. In b2 alone, `cron` has run."""
    folder = tmp_path_factory.mktemp("original")
    for host, service in ("a", "shop"), ("b", "shop"), ("c", "search"):
        for minute in range(4):
            units = ["web", "cron"] if (host, minute) == ("b", 2) else ["web"]
            store(folder, host, minute_file(host, minute, units, labels={"service": service}))
    make_indexes(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "traces")


def opened(*arguments, status=0):
    """The traces, as host and minute."""
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}  # which cannot be traced
    command = "strace", "-e", "trace=open,openat", STACKTAP, "top", *arguments
    calls = run(*command, env=environment, status=status).stderr
    found = re.findall(r'/(\w)/\w+-\w+-(\d+)\.stk"', calls)
    return " ".join(sorted({f"{host}{int(sequence) // 6}" for host, sequence in found}))


@pytest.mark.parametrize(
    "selection, files",
    [
        (("--from", at(70), "--to", at(130)), "a1 a2 b1 b2 c1 c2"),
        (("--last", "30s"), "a3 b3 c3"),
        (("--where", "service=search"), "c0 c1 c2 c3"),
        (("--where", "service=shop", "--to", "+30s"), "a0 b0"),
        (("--where", "unit=cron"), "b2"),
        (("--where", "unit=cron", "--last", "95s"), "b2"),
    ],
)
def test_only_files_that_can_match_are_opened(original, selection, files):
    assert opened(original, *selection) == files
    assert opened(*original.glob("*/*.stk"), *selection) == files


def test_an_empty_selection_says_what_there_is_without_opening_any(original):
    for label, choices in ("unit=db", "unit=web, unit=cron"), ("host=d", "host=a, host=b, host=c"):
        for times in (), ("--last", "200s"):
            selection = original, "--where", label, *times

            assert stacktap("top", *selection, status=1).stderr.endswith(f"are: {choices}\n")
            assert opened(*selection, status=1) == ""


def test_the_share_of_lost_samples_counts_those_of_skipped_files(folder):
    lost = Loss(10, START_NS + 140 * SECOND, START_NS + 141 * SECOND)
    (folder / "lossy.stk").write_bytes(stk.trace([lost]))
    selection = "--where", "unit=cron", "--from", at(130.0015), "--to", at(150.0015)

    # Two samples of cron, and two of each host's web.
    assert "10 (55.6%)" in stacktap("info", folder, *selection).stdout


def test_copies_keep_their_indexes_and_reading_leaves_nothing(original, tmp_path):
    run("tar", "-C", original, "-cf", tmp_path / "all.tar", ".")
    (unpacked := tmp_path / "unpacked").mkdir()
    run("tar", "-C", unpacked, "-xf", tmp_path / "all.tar")
    run("cp", "-r", original, copied := tmp_path / "copied")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    assert opened(unpacked, "--where", "unit=cron") == "b2"
    assert info(copied, "--where", "unit=cron") == info(original, "--where", "unit=cron")
    assert opened(copied, "--where", "unit=cron") == "b2"
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_an_index_of_another_user_is_not_believed(folder):
    os.chown(index_of(next(folder.glob("a/*-0.stk"))), 12345, 12345)

    assert opened(folder, "--where", "unit=cron") == "a0 b2"


def test_an_older_collectors_files_are_read_once(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for index in list(folder.glob("*/.*")):
        index.unlink()

    assert len(opened(folder, "--last", "30s").split()) == 12
    assert opened(folder, "--where", "unit=cron") == "b2"
    assert not list(folder.glob("*/.*"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("cache/*/*/*")} == {0o600}


def index_reach(path):
    return (
        int.from_bytes(index_of(path).read_bytes()[16:24], "little")
        if index_of(path).exists()
        else 0
    )


def test_a_growing_file_is_indexed_segment_by_segment(tmp_path):
    blocks = minute_file("a", 0, ["web"]) + minute_file("a", 1, ["web", "cron"])
    with wire.collecting(tmp_path) as collector:
        with wire.Sender(collector.port, ord("a"), b"a") as sender:
            sender.deliver(blocks[:7])
            (path,) = wire.stored_files(tmp_path)
            wait_until(lambda: index_reach(path) == len(stk.join(blocks[:6])), "the index")
            assert folded(tmp_path, "--where", "unit=cron") == {("app", "cron"): 1}
            sender.deliver(blocks[7:])
    assert index_reach(path) == path.stat().st_size
    assert stat.S_IMODE(index_of(path).stat().st_mode) == 0o600
    assert opened(tmp_path, "--where", "unit=db", status=1) == ""


def test_indexes_count_towards_the_limit_and_go_with_their_traces(tmp_path):
    for minute in range(40):
        store(tmp_path, "a", minute_file("a", minute, ["web"]))
    orphan, *paths = wire.stored_files(tmp_path)
    make_indexes(tmp_path)
    orphan.unlink()

    def size(pattern):
        return sum(os.path.getsize(path) for path in tmp_path.glob(pattern))

    assert size("a/*.stk") < 64 << 10 < size("a/*") - 4096
    with wire.collecting(tmp_path, "--max-size", "64K"):
        wait_until(lambda: not paths[0].exists(), "pruning")
    assert size("a/*") <= 64 << 10
    assert set(tmp_path.glob("a/.*")) == set(map(index_of, wire.stored_files(tmp_path)))


def test_info_lists_hosts_and_services_with_their_times(original):
    def rows(key, *selection):
        listed = info(original, *selection)[key]
        return [
            (row["name"], row["start"][14:19], row["end"][14:19], row["value"], row.get("hosts"))
            for row in listed
        ]

    assert [row[:4] for row in rows("hosts")] == [
        (host, "13:20", "17:20", samples) for host, samples in (("b", 30), ("a", 24), ("c", 24))
    ]
    assert rows("services") == [
        ("web", "13:20", "17:10", 72, ["a", "b", "c"]),
        ("shop", "13:20", "17:10", 54, ["a", "b"]),
        ("search", "13:20", "17:10", 24, ["c"]),
        ("cron", "15:20", "16:10", 6, ["b"]),
    ]
    assert rows("hosts", "--where", "unit=cron") == [("b", "13:20", "17:20", 6, None)]
    assert [row[3] for row in rows("hosts", "--from", at(0.0005), "--to", at(5))] == [1, 1, 1]
    text = stacktap("info", original, env={**os.environ, "TZ": "UTC"}).stdout
    assert "7.7%  22:15:20 to 22:16:10  unit=cron on b\n" in text
    assert "service=shop on 2 hosts\n" in text


def test_info_stays_short_with_many_hosts_and_names_those_that_fell_silent(tmp_path):
    with open(tmp_path / "all.stk", "wb") as file:
        for number in range(500):
            writer = stk.Writer(host=f"web{number}\x1b", run_id=number)
            if number != 7:
                writer.add(Sample(("f",), thread=Thread(unit=f"u{number % 3}")))
            file.write(writer.finish(START_NS + (60 if number == 7 else 600) * SECOND))
    text = stacktap("info", tmp_path).stdout

    assert len(text.splitlines()) < 100 and "\x1b" not in text
    assert "Hosts (10 of 500; --json has all)" in text
    assert re.search(r"Hosts that end early\n +0%.* web7\S+\n\n", text)
    assert len(info(tmp_path)["hosts"]) == 500
