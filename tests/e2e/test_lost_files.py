"""A file that is emptied, deleted, renamed or replaced under its writer."""

import os
import re
import shutil
import socket

import pytest

import wire
from harness import AGENT, STACKTAP, compile_workload, folded, info, running, stacktap
from recording import free_port, wait_until
from wire import Sender, collecting, encoded, make_blocks, stored_blocks, stored_files


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    program = compile_workload("shares.c", tmp_path_factory.mktemp("workload") / "shares")
    with running(program, 300) as process:
        program.unlink()  # so that names can come only from the trace
        yield process.pid


def replace(path):
    path.with_name("other").write_text("another program's")
    path.with_name("other").replace(path)


MISHAPS = {
    "emptied": lambda path: os.truncate(path, 0),
    "deleted": lambda path: shutil.rmtree(path.parent),
    "renamed": lambda path: path.rename(path.with_name("old")),
    "replaced": replace,
}


def has_samples(path):
    return "burn" in stacktap("top", path, status=None).stdout


@pytest.mark.parametrize("layout", [(), ("--ring", "1M")])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_agent_carries_on_in_a_new_file(tmp_path, busy, mishap, layout):
    path = tmp_path / "folder" / "a.stk"
    path.parent.mkdir()
    with wire.logged(AGENT, "-p", busy, "-F", 999, "-o", path, *layout) as agent:
        wait_until(lambda: "  sample " in stacktap("dump", path, status=None).stdout, "a sample")
        MISHAPS[mishap](path)
        if mishap == "emptied":
            agent.await_log("carrying on")  # the others show that the last block notices too
        log = wire.stop(agent)

    assert f"{path} was {mishap}" in log
    if mishap == "replaced":
        assert path.read_text() == "another program's"
        path = path.with_name(f"a.{agent.pid}.stk")
    report = info(path, *path.parent.glob("old"))
    assert report["samples"] == int(re.search(r"([\d,]+) samples in", log)[1].replace(",", ""))
    assert info(path)["gaps"] == report["gaps"] == [] and has_samples(path)


def test_what_went_with_the_file_is_counted(tmp_path):
    """Here the writer is `pull`, which can be given whole segments without a minute's wait."""
    path, blocks = tmp_path / "a.stk", make_blocks(12)
    with socket.create_server(("127.0.0.1", 0)) as server, wire.logged(
        STACKTAP, "pull", f"127.0.0.1:{server.getsockname()[1]}", "-o", path
    ) as pull, wire.Peer(server.accept()[0]) as agent:
        agent.send(wire.hello(wire.SENDER, 1, b"web1"))
        agent.expect(wire.RESUME)
        agent.send(b"".join(wire.frame(wire.BLOCK, block) for block in encoded(blocks[:10])))
        while agent.expect_position(wire.ACK) < 10:
            pass
        path.unlink()
        agent.send(b"".join(wire.frame(wire.BLOCK, block) for block in encoded(blocks[10:])))
        assert pull.wait(60) == 0 and "lacks 8 samples" in pull.log()

    (gap,) = info(path)["gaps"]
    assert gap["samples"] == 8 and "deleted" in gap["description"]
    assert folded(path) == {("app", "main", f"step{n}"): 1 for n in range(9, 13)}


def test_record_converts_after_its_command_has_cleaned_up(tmp_path):
    (tmp_path / "out").mkdir()
    command = "sh", "-c", "sleep 0.1; rm -r out; mkdir out"
    result = stacktap("record", "-o", "out/x.svg", "--", *command, cwd=tmp_path)

    assert "out/x.stk was deleted" in result.stderr
    assert sorted(os.listdir(tmp_path / "out")) == ["x.stk", "x.svg"]


@pytest.mark.parametrize("mishap", ["emptied", "deleted", "replaced"])
def test_collector_carries_on_in_a_new_file(tmp_path, mishap):
    store, blocks = tmp_path / "store", make_blocks(8)
    with collecting(store) as collector:
        with Sender(collector.port) as sender:
            sender.deliver(blocks[:2])
            (file,) = stored_files(store)
            MISHAPS[mishap](file.parent if mishap == "deleted" else file)
            sender.send_blocks(blocks[2:3])
            sender.expect(wire.GOODBYE)
        with Sender(collector.port) as sender:
            assert sender.resume == 0
            sender.deliver(blocks)
        assert mishap in collector.log() and "carries on" in collector.log()
        second = stacktap("collect", "--listen", f"[::1]:{free_port()}", "-o", store, status=1)
        assert "another collector" in second.stderr

    if mishap == "replaced":
        assert file.read_text() == "another program's"
        file.unlink()
    assert stored_blocks(*stored_files(store)) == encoded(blocks)
