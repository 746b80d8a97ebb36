"""Delivery over a network that fails, in namespaces of the tests' own."""

import contextlib
import time

import stk
import wire
from harness import AGENT, STACKTAP, compile_workload, info, run, running
from recording import wait_until
from wire import collecting, logged, stored_blocks, stored_files

HERE, THERE = "192.0.2.1", "192.0.2.2"
DEAF_NAME_SERVER = """
import socket, sys
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
print("ready", file=sys.stderr)
while server.recv(512):
    print("asked", file=sys.stderr)
"""


@contextlib.contextmanager
def namespace():
    """The process that holds it, with `enter` to put before a command."""
    with logged("unshare", "--net", "sh", "-c", "echo ready >&2; exec sleep 600") as holder:
        holder.await_log("ready")
        holder.enter = "nsenter", f"--net=/proc/{holder.pid}/ns/net"
        yield holder


def link(here, there):
    run(*here.enter, *"ip link add wire type veth peer name wire netns".split(), there.pid)
    for side, address in (here, HERE), (there, THERE):
        run(*side.enter, "ip", "address", "add", f"{address}/24", "dev", "wire")
        run(*side.enter, "ip", "link", "set", "wire", "up")


def test_the_collector_and_a_pull_get_exactly_the_local_samples(tmp_path):
    store, local, pulled = tmp_path / "store", tmp_path / "local.stk", tmp_path / "pulled.stk"
    key = "--key-file", wire.make_key(tmp_path / "key")
    named = compile_workload("named.c", tmp_path / "named")

    def await_more_stored():
        def size():
            return sum(path.stat().st_size for path in stored_files(store))

        before = size()
        wait_until(lambda: size() > before + 100, "a block")

    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        here, there = enter(namespace()), enter(namespace())
        link(here, there)

        def start_collector():
            return enter(collecting(store, *key, host=THERE, port=7400, through=there.enter))

        collector = start_collector()
        target = enter(running(named, 600_000))
        options = "-F", 999, "-o", local, "--send", f"{THERE}:7400", "--listen", "[::]:7401", *key
        agent = enter(logged(*here.enter, AGENT, "-p", target.pid, *options))
        await_more_stored()
        pull = enter(logged(*there.enter, STACKTAP, "pull", f"{HERE}:7401", "-o", pulled, *key))
        await_more_stored()

        collector.kill()
        collector.wait()
        with stored_files(store)[-1].open("ab") as file:
            file.write(stored_blocks(local)[-1][:70])  # as if it had been in the middle of a write
        collector = start_collector()
        agent.await_log("sending to")

        # Without its address, one side drops every packet and answers none.
        run(*there.enter, "ip", "address", "del", f"{THERE}/24", "dev", "wire")
        time.sleep(10)
        run(*there.enter, "ip", "address", "add", f"{THERE}/24", "dev", "wire")
        await_more_stored()
        pull.await_log("pulling from")

        said = wire.stop(agent)
        assert "silent for 8 s" in said and "not delivered" not in said
        assert "silent for 8 s" in collector.log()
        assert pull.wait(60) == 0

    (file,) = stored_files(store)
    assert stored_blocks(file) == stored_blocks(local) == stored_blocks(pulled)
    assert stk.samples(file.read_bytes()) == stk.samples(local.read_bytes())
    assert info(file)["samples"] > 1000


def test_a_name_server_that_never_answers_stalls_nothing(tmp_path):
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    local, named = tmp_path / "local.stk", compile_workload("named.c", tmp_path / "named")
    mount = 'mount --bind "$0/resolv.conf" /etc/resolv.conf && exec "$@"'
    with namespace() as here:
        run(*here.enter, "ip", "link", "set", "lo", "up")
        with logged(*here.enter, "/usr/bin/python3", "-c", DEAF_NAME_SERVER) as server:
            server.await_log("ready")
            command = AGENT, "-F", 999, "-o", local, "--send", "collector.test:7400", "--insecure"
            through = *here.enter, "unshare", "--mount", "sh", "-c", mount, tmp_path
            said = run(*through, *command, "--", named, 200, timeout=60).stderr
            server.await_log("asked")
    samples = info(local)["samples"]
    assert samples > 100 and f"{samples} samples were not delivered to collector.test" in said
