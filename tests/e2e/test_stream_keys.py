"""Keys, TLS, and what is refused without them."""

import re
import socket
import subprocess

import pytest

import stk
import wire
from harness import AGENT, STACKTAP, TOOLS, run, running, stacktap
from recording import free_port
from wire import collecting, logged, make_key

# In a namespace with no way out, so that a guard that fails sends nothing.
ISOLATED = "unshare", "--net"


@pytest.fixture
def key(tmp_path):
    return make_key(tmp_path / "key")


def replay(collector, key, tmp_path, **options):
    (tmp_path / "a.stk").write_bytes(stk.join(wire.make_blocks(2)))
    command = TOOLS / "replay_agents", tmp_path / "a.stk", collector.address, key, 1, 2, 1
    return run(*command, **options)


def test_keygen(key, tmp_path):
    text = key.read_text()
    assert re.fullmatch("[0-9a-f]{64}\n", text) and key.stat().st_mode & 0o777 == 0o600
    assert text != make_key(tmp_path / "other").read_text()
    assert "exists" in stacktap("keygen", "-o", key, status=1).stderr
    assert key.read_text() == text


def test_a_key_as_an_editor_saves_it(key, tmp_path):
    saved = tmp_path / "saved"
    saved.write_text(f"\ufeff# the fleet\r\n\r\n  {key.read_text().strip().upper()}\t\r\n\r\n")
    saved.chmod(0o644)
    with collecting(tmp_path / "store", "--key-file", key) as collector:
        assert "every user can read" in replay(collector, saved, tmp_path).stderr


@pytest.mark.parametrize(
    "contents, message",
    [
        (b"", "has 0 lines"),
        (b"5ec2e7" * 10, "holds no key"),
        (b"5ec2e7" * 11, "holds no key"),
        (b"5ec2e7zz" * 8, "holds no key"),
        (b"5ec2e700" * 8 + b"\n" + b"5ec2e701" * 8, "has 2 lines"),
        (("5ec2e700" * 8).encode("utf-16"), "save it as UTF-8"),
        (b"5ec2e7" * 5000, "larger than 16 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_bad_key_file_is_named_and_not_shown(key, contents, message):
    key.write_bytes(contents)
    pull = STACKTAP, "pull", "127.0.0.1:1", "-o", "-", "--key-file", key
    said = run(*ISOLATED, *pull, status=1).stderr
    assert message in said and str(key) in said and "5ec2e7" not in said


@pytest.mark.parametrize(
    "server_key, agent_key, server_says, agent_says",
    [
        ("a", "b", "it has another key", "it has another key"),
        ("a", None, "it does not speak TLS", "--key-file"),
        (None, "a", "it speaks TLS", "it does not speak TLS"),
    ],
)
def test_a_wrong_or_missing_key(tmp_path, server_key, agent_key, server_says, agent_says):
    options = {name: ["--key-file", make_key(tmp_path / name)] for name in "ab"} | {None: []}
    store = tmp_path / "store"
    with collecting(store, *options[server_key]) as collector, running("sleep", 600) as target:
        send = "--send", collector.address, *options[agent_key]
        with logged(AGENT, "-p", target.pid, *send) as agent:
            agent.await_log(agent_says)
            collector.await_log(server_says)
            assert not list(store.iterdir())
            if server_key:
                replay(collector, tmp_path / server_key, tmp_path)


def test_openssl_sees_tls_1_3_with_a_fresh_key_exchange(key, tmp_path):
    with collecting(tmp_path / "store", "--key-file", key) as collector:
        client = "openssl", "s_client", "-connect", collector.address, "-brief"
        client += "-psk", key.read_text().strip(), "-psk_identity", "stacktap"
        options = {"stdin": subprocess.DEVNULL, "errors": "replace"}
        said = run(*client, "-allow_no_dhe_kex", **options).stderr
        assert "TLSv1.3" in said and re.search("Temp Key: (X25519|ECDH)", said)
        assert "protocol version" in run(*client, "-tls1_2", status=1, **options).stderr


def test_a_certificate_is_no_substitute_for_the_key(key, tmp_path):
    pem, address = tmp_path / "pem", f"127.0.0.1:{free_port()}"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost".split()
    run(*request, "-keyout", pem, "-out", pem)
    server = "openssl", "s_server", "-accept", address, "-cert", pem
    with running(*server, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert b"ACCEPT\n" in iter(process.stdout.readline, b"")
        said = stacktap("pull", address, "-o", "-", "--key-file", key, status=1).stderr
    assert "a certificate instead of the key" in said


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "[::]", "192.0.2.1", "[::ffff:192.0.2.1]", "localhost", "both"]
)
@pytest.mark.parametrize("use", ["--send", "--listen", "collect", "pull"])
def test_without_a_key_only_loopback(tmp_path, host, use):
    hosts = tmp_path / "hosts"
    hosts.write_text("192.0.2.1 localhost\n::1 both\n2001:db8::1 both\n")
    script = 'mount --bind "$0" /etc/hosts && exec "$@"'
    address, output = f"{host}:7400", tmp_path / "out"
    command = {
        "collect": [STACKTAP, "collect", "-o", output, "--listen", address],
        "pull": [STACKTAP, "pull", "-o", output, address],
    }.get(use, [AGENT, "-o", output, use, address, "--", "touch", output])
    said = run(*ISOLATED, "--mount", "sh", "-c", script, hosts, *command, status=2).stderr
    assert f"{address} is not a loopback address" in said and "--insecure" in said
    assert not output.exists()


def test_insecure_allows_any_address(tmp_path):
    with collecting(tmp_path, "--insecure", host="0.0.0.0", through=ISOLATED) as collector:
        assert "without TLS" in collector.log()


@pytest.mark.parametrize(
    "words, message",
    [
        ("", "say where the trace goes"),
        ("--send localhost", "is not HOST:PORT"),
        ("--listen :7400", "is not HOST:PORT"),
        ("--send ::1:7400", "[::1]:7400"),
        ("--send http://localhost:7400", "is not HOST:PORT"),
        ("--send localhost:65536", "is not a port"),
        ("--send localhost:1 --backlog 1K", "at least 128K"),
        ("--send localhost:1 --key-file k --insecure", "not both"),
        ("-o - --key-file k", "go with --send or --listen"),
    ],
)
def test_wrong_usage(words, message):
    assert message in run(*ISOLATED, AGENT, *words.split(), "--", "true", status=2).stderr


def test_pull_says_when_nothing_listens(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        said = stacktap("pull", address, "-o", tmp_path / "a.stk", status=1).stderr
    assert f"cannot pull from {address}: Connection refused" in said
    assert not list(tmp_path.iterdir())
