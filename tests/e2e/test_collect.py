"""How the collector stores what it is sent."""

import glob
import json
import os
import random
import stat
import time
from pathlib import Path

import pytest

import stk
import wire
from harness import TOOLS, folded, info, run, stacktap
from recording import free_port, wait_until
from wire import Sender, collecting, encoded, make_blocks, stored_blocks, stored_files


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def large_blocks(count, **options):
    noise = random.Random(1)
    return make_blocks(count, padding=lambda: noise.randbytes(5000), **options)


def test_stores_ordinary_traces_for_the_owner_alone(store):
    with collecting(store) as collector:
        for run_id, host in enumerate([b"web1", b"web1", b"db.example.org"], 1):
            with Sender(collector.port, run_id, host) as sender:
                sender.deliver(make_blocks(6, run_id=run_id))
        assert "warning" not in wire.stop(collector)
    files = sorted(store.glob("*/*.stk"))
    assert [str(path.relative_to(store)) for path in files] == [
        "db.example.org/20231114T221321Z-0000000000000003-0.stk",
        "web1/20231114T221321Z-0000000000000001-0.stk",
        "web1/20231114T221321Z-0000000000000002-0.stk",
    ]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert folded(*files) == {("app", "main", f"step{n}"): 3 for n in range(1, 7)}


@pytest.mark.parametrize(
    "whole, extra", [(0, -12), (0, -5), (0, 0), (0, 30), (3, 1), (3, 56), (4, 0), (4, 70)]
)
def test_resumes_after_a_kill_in_the_middle_of_a_write(store, whole, extra):
    blocks = make_blocks(10)
    with collecting(store) as collector, Sender(collector.port) as sender:
        sender.deliver(blocks[:6])
        collector.kill()
        collector.wait()
    (file,) = stored_files(store)
    os.truncate(file, stk.FILE_HEADER_SIZE + sum(map(len, encoded(blocks[:whole]))) + extra)
    with collecting(store) as collector, Sender(collector.port) as sender:
        assert sender.resume == whole
        sender.deliver(blocks[whole:])
    assert file.read_bytes() == stk.join(blocks, open_ended=True)


def test_a_returning_agent_takes_over_from_its_old_connection(store):
    blocks = make_blocks(6)
    with collecting(store) as collector, Sender(collector.port) as old:
        old.deliver(blocks[:3])
        with Sender(collector.port) as new:
            assert new.resume == 3
            assert b"took over" in old.expect(wire.GOODBYE)
            new.deliver(blocks[3:])
    assert stored_blocks(*stored_files(store)) == encoded(blocks)


def test_a_file_that_is_removed_begins_again_at_a_segment(store):
    blocks = make_blocks(8)
    with collecting(store) as collector:
        with Sender(collector.port) as sender:
            sender.deliver(blocks[:6])
            stored_files(store)[0].unlink()
            sender.send_blocks(blocks[6:7])
            assert b"No such file" in sender.expect(wire.GOODBYE)
        with Sender(collector.port) as sender:
            assert sender.resume == 0
            sender.deliver(blocks[4:])
    assert stored_blocks(*stored_files(store)) == encoded(blocks[4:])


def test_keeps_to_a_size_and_deletes_only_its_own_files(store, tmp_path):
    own_name = "20200101T000000Z-0000000000000009-0.stk"
    others = [store / "web1" / "keep.stk", store / "web1" / f"{own_name}.bak", store / own_name]
    others.append(tmp_path / "outside" / own_name)
    for path in others:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(100_000))
    (store / "linked").symlink_to(tmp_path / "outside")
    (store / "web1" / own_name).symlink_to(others[0])
    others.append(store / "web1" / own_name)

    def own_files():
        return sorted(store.glob("web1/2023*.stk"))

    blocks = large_blocks(120)
    with collecting(store, "--max-size", "128K") as collector, Sender(collector.port) as sender:
        sender.deliver(blocks)
        assert wire.END_SEGMENT in sender.passed_over
        wait_until(lambda: len(own_files()) <= 6, "pruning")
    assert 100_000 < sum(path.stat().st_size for path in own_files()) <= 128 << 10
    assert stored_blocks(*own_files()) == encoded(blocks[-24:])
    assert all(path.exists() for path in others)
    for path in own_files():
        assert (info(path)["samples"], info(path)["gaps"]) == (4, [])


def test_keeps_to_an_age_also_across_a_restart(store):
    with collecting(store) as collector:
        for host in b"old", b"new":
            with Sender(collector.port, host=host) as sender:
                sender.deliver(make_blocks(2))
    os.utime(next(store.glob("old/*.stk")), (0, time.time() - 7200))
    with collecting(store, "--max-age", "1h"):
        wait_until(lambda: not (store / "old").exists(), "the old file to go")
    assert len(stored_files(store)) == 1
    with collecting(store, "--max-age", "1s") as collector, Sender(collector.port) as sender:
        sender.deliver(make_blocks(8))
        # The collector removes empty folders meanwhile, which Path.glob would trip over.
        wait_until(
            lambda: [name[-6:] for name in glob.glob("*/*", root_dir=store)] == ["-4.stk"],
            "rotation",
        )


def test_a_full_disk_is_not_acknowledged_and_loses_nothing(store):
    store.mkdir()
    script = 'mount -t tmpfs -o size=256k tmpfs "$0" && exec "$@"'
    blocks = large_blocks(30)
    with collecting(store, through=["unshare", "--mount", "sh", "-c", script, store]) as collector:
        disk = Path(f"/proc/{collector.pid}/root{store}")
        (disk / "x").write_bytes(bytes(200 << 10))
        with Sender(collector.port) as sender:
            sender.send_blocks(blocks)
            while (acknowledged := sender.expect_position(wire.ACK)) < 11:
                pass
            assert b"No space left on device" in sender.expect(wire.GOODBYE)
            assert wire.ACK not in sender.passed_over
        assert stored_blocks(*stored_files(disk)) == encoded(blocks[:acknowledged])
        assert "not acknowledging blocks" in collector.log()
        assert "free some space" in collector.log()
        (disk / "x").unlink()
        with Sender(collector.port) as sender:
            assert sender.resume == acknowledged
            sender.deliver(blocks[acknowledged:])
        assert stored_blocks(*stored_files(disk)) == encoded(blocks)


def test_1000_agents_under_a_limit_of_1024_descriptors(store, tmp_path):
    trace = tmp_path / "a.stk"
    trace.write_bytes(stk.join(make_blocks(4)))
    with collecting(store, through=["prlimit", "--nofile=1024"]) as collector:
        sent = run(TOOLS / "replay_agents", trace, collector.address, "", 1000, 4, 1).stdout
    assert len(list(store.iterdir())) == 1000
    assert sum(folded(*stored_files(store)).values()) == json.loads(sent)["samples"] == 4000


def test_says_when_the_descriptors_run_out(store):
    with collecting(store, through=["prlimit", "--nofile=17:18"]) as collector:
        with Sender(collector.port, 1) as first, Sender(collector.port, 2), wire.dial(
            collector.port
        ):
            collector.await_log("refusing connections past 2; raise the hard limit")
            first.deliver(make_blocks(2))


def test_refuses_a_folder_or_a_port_that_is_taken(store, tmp_path):
    with collecting(store) as collector:
        second = stacktap("collect", "--listen", f"[::1]:{free_port()}", "-o", store, status=1)
        assert "another collector is using" in second.stderr
        third = stacktap("collect", "--listen", collector.address, "-o", tmp_path / "b", status=1)
        assert "Address already in use; choose another port" in third.stderr
    assert not (tmp_path / "b").exists()
