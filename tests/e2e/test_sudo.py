"""Under sudo, no other user steers root's writes, and `record` parses without root's rights."""

import http.server
import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

import rings
import stk
import wire
from harness import AGENT, STACKTAP, compile_workload, info, run, running
from recording import free_port, wait_until
from sudo import CALLER, STRANGER, Host, link, make_folder
from wire import Sender, make_blocks

# The output is at OUT. The first six replace a file that is there.
WRITERS = {
    "agent": (AGENT, "-o OUT --overwrite -- true"),
    "ring": (AGENT, "-o OUT --ring 1M --overwrite -- true"),
    "record": (STACKTAP, "record -f svg -o OUT --trace kept.stk -- true"),
    "convert": (STACKTAP, "convert ../a.stk -f svg -o OUT"),
    "diff": (STACKTAP, "diff ../a.stk ../a.stk -f svg -o OUT"),
    "snapshot": (STACKTAP, "snapshot ../a.ring -o OUT"),
    "trace": (STACKTAP, "record -o kept.svg --trace OUT -- true"),
    "keygen": (STACKTAP, "keygen -o OUT"),
    "pull": (STACKTAP, "pull ADDRESS -o OUT"),
    "collect": (STACKTAP, "collect --listen ADDRESS -o OUT"),
}


@pytest.fixture
def host():
    # The caller cannot reach pytest's own folders.
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        Path(top, "a.stk").write_bytes(stk.join(make_blocks(4)))
        rings.fill(Path(top, "a.ring"), 100)
        yield Host(Path(top))


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    return compile_workload("shares.c", tmp_path_factory.mktemp("workload") / "shares")


def write(host, writer, output, **options):
    program, words = WRITERS[writer]
    words = words.replace("OUT", str(output)).replace("ADDRESS", f"127.0.0.1:{free_port()}")
    limit = ("timeout", 5) if writer == "collect" else ()
    return host.sudo(*limit, program, *words.split(), **options)


def link_to_the_file(host):
    return link(host.home / "out", host.secret)


def link_to_a_new_name(host):
    return link(host.home / "out", host.vault / "new")


def link_to_the_folder(host):
    return link(host.home / "folder", host.vault) / "secret"


def new_name_behind_a_link(host):
    return link(host.home / "folder", "../vault") / "new"


def link_behind_roots_link(host):
    return link(host.system / "out", link_to_the_file(host), owner=0)


def roots_link_that_the_caller_has_moved(host):
    return link(host.home / "out", host.secret, owner=0)


def strangers_link_in_a_public_folder(host):
    return link(host.public / "out", host.secret, owner=STRANGER)


def hard_link(host):
    """Anyone can make one while fs.protected_hardlinks is 0."""
    os.link(host.secret, host.home / "out")
    return host.home / "out"


def roots_folder_that_the_caller_has_renamed(host):
    host.vault = host.vault.rename(host.home / "folder")
    return host.vault / "secret"


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    "trap",
    [
        link_to_the_file,
        link_to_a_new_name,
        link_to_the_folder,
        new_name_behind_a_link,
        link_behind_roots_link,
        roots_link_that_the_caller_has_moved,
        strangers_link_in_a_public_folder,
        hard_link,
        roots_folder_that_the_caller_has_renamed,
    ],
)
def test_no_writer_is_led_to_roots_file(host, writer, trap):
    output = trap(host)
    with host.untouched():
        result = write(host, writer, output, status=None)

    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and str(output) in line


@pytest.mark.parametrize(
    "words, status",
    [
        ((STACKTAP, "record", "-f", "svg", "-o", "out/secret", "--trace", "a.stk"), 1),
        ((STACKTAP, "record", "-o", "out/new.svg"), 1),
        ((AGENT, "-o", "out/new"), 0),
        ((AGENT, "-o", "out/new", "--ring", "1M"), 0),
    ],
)
def test_command_swaps_the_folder_for_a_link(host, words, status):
    make_folder(host.home / "out", CALLER, 0o755)
    with host.untouched():
        script = "sleep 0.1; mv out moved; ln -s ../vault out"
        result = host.sudo(*words, "--", "sh", "-c", script, status=None)

    assert result.returncode == status and "a link that user caller controls" in result.stderr
    assert status or info(host.home / "moved" / "new")["gaps"] == []


def test_command_swaps_the_trace_for_a_link_to_roots(host):
    shutil.copy(host.home.parent / "a.stk", host.vault)
    script = "sleep 0.1; mv x.stk moved.stk; ln -s ../vault/a.stk x.stk"
    with host.untouched():
        host.sudo(STACKTAP, "record", "-o", "x.folded", "--", "sh", "-c", script)

    assert "step1" in run(STACKTAP, "top", host.vault / "a.stk").stdout
    assert "step1" not in (host.home / "x.folded").read_text()


@pytest.mark.parametrize("verb", ["convert -f svg -", "diff -f svg - ../a.stk", "snapshot -"])
def test_folder_is_swapped_after_the_check(host, verb):
    folder = make_folder(host.home / "out", CALLER, 0o755)
    ring = (host.home.parent / "a.ring").read_bytes()
    words = STACKTAP, *verb.split(), "-o", "out/secret"
    with host.untouched(), host.started(*words, stdin=subprocess.PIPE) as process:
        process.stdin.write(ring)  # more than a pipe holds, so it is being read
        folder.rename(host.home / "moved")
        link(folder, host.vault)
        process.stdin.close()
        assert process.wait(60) == 0, process.log()

    assert (host.home / "moved" / "secret").stat().st_uid == CALLER


@pytest.mark.parametrize("swapped", ["folder", "host's folder", "file", "file, for a hard link"])
def test_collector_keeps_to_its_folder(host, swapped):
    port, store, blocks = free_port(), host.home / "store", make_blocks(8)
    with host.started(STACKTAP, "collect", "--listen", f"127.0.0.1:{port}", "-o", store) as process:
        process.await_log("listening on")
        with Sender(port) as sender:
            sender.deliver(blocks[:2])
            (file,) = wire.stored_files(store)
            assert {path.stat().st_uid for path in (store, file.parent, file)} == {CALLER}
            twin = Path(shutil.copytree(store, host.vault / "store"), "web1", file.name)
            levels = {"folder": 2, "host's folder": 1}.get(swapped, 0)
            mine, roots = ((path, *path.parents)[levels] for path in (file, twin))
            mine.rename(host.home / "moved")
            (os.link if "hard" in swapped else os.symlink)(roots, mine)
            with host.untouched():
                sender.send_blocks(blocks[2:])
                process.await_log("not acknowledging")


def test_a_read_only_descriptor_is_not_opened_for_writing(host):
    with host.untouched(), open(host.secret) as secret:
        assert (
            "only for reading" in write(host, "agent", "/dev/stdin", stdin=secret, status=1).stderr
        )


@pytest.mark.parametrize("writer", ["agent", "convert", "snapshot"])
def test_an_existing_file_is_never_handed_over(host, writer):
    write(host, writer, host.secret)

    assert host.secret.read_bytes() != b"root's own\n" and host.secret.stat().st_uid == 0


@pytest.mark.parametrize("writer", ["agent", "ring", "record", "snapshot", "keygen"])
def test_the_caller_gets_new_files_where_they_could_have_made_them(host, writer):
    write(host, writer, link(host.home / "folder", host.public) / "out")

    assert (host.public / "out").stat().st_uid == CALLER


def test_the_caller_gets_no_file_in_a_system_folder(host):
    write(host, "keygen", host.system / "key")

    assert ((host.system / "key").stat().st_uid, (host.system / "key").stat().st_mode) == (
        0,
        0o100600,
    )


def test_roots_ring_is_an_input_and_the_callers_file_is_replaced(host):
    ring = (host.home.parent / "a.ring").rename(host.vault / "a.ring")
    (host.home / "real").write_text("old")
    os.chown(host.home / "real", CALLER, CALLER)
    host.sudo(STACKTAP, "snapshot", ring, "-o", link(host.home / "out", "real"))

    assert info(host.home / "real")["samples"] == 100
    assert (host.home / "real").stat().st_uid == CALLER


@pytest.mark.parametrize("writer", ["agent", "record"])
def test_streams(host, writer):
    def stream(output):
        (host.home / "kept.stk").unlink(missing_ok=True)
        return write(host, writer, output, encoding=None).stdout

    start = stream("-")[:4]
    assert start and stream("/dev/stdout").startswith(start) and not stream("/dev/null")
    os.mkfifo(host.home / "fifo")
    os.chown(host.home / "fifo", CALLER, CALLER)
    with running("cat", host.home / "fifo", stdout=subprocess.PIPE) as reader:
        stream("fifo")
        assert reader.stdout.read().startswith(start)


def test_caches_and_copies_do_not_follow_the_callers_links(host):
    link(host.home / ".cache", host.vault)
    work = "sum(len(str(n)) for n in range(300000))"
    host.sudo(AGENT, "-F", 999, "-o", "a.stk", "--", "/usr/bin/python3", "-c", work)
    ask = "--debuginfod", f"http://127.0.0.1:{free_port()}"
    with host.untouched():
        host.sudo(f"HOME={host.home}", STACKTAP, "top", "a.stk", "--interpreter-frames", *ask)
        with open(host.home / "a.stk") as trace:
            words = f"TMPDIR={host.home}/.cache", STACKTAP, "top", "-", "--last", "1s"
            assert "TMPDIR" in host.sudo(*words, stdin=trace, status=1).stderr


@pytest.mark.parametrize("is_under_sudo", [True, False])
def test_record_has_no_rights_while_it_names_frames(host, shares, is_under_sudo):
    seen = []

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status = Path("/proc", (host.home / "pid").read_text().strip(), "status").read_text()
            seen.append(dict(line.split(":", 1) for line in status.splitlines()))
            self.send_error(404)

    run("strip", "-g", "-o", host.home / "bare", shares)
    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        words = f"record --debuginfod http://127.0.0.1:{server.server_port} -o x.svg -F 999"
        script = f'echo $$ > pid; exec "$0" {words} -- timeout 0.2 ./bare 9'
        through = host.through if is_under_sudo else host.enter
        try:
            run(*through, "sh", "-c", script, STACKTAP, cwd=host.home, status=124)
        finally:
            server.shutdown()

    assert set(seen[0]["Uid"].split()) == {str(CALLER if is_under_sudo else 0)}
    assert (int(seen[0]["CapPrm"], 16), int(seen[0]["NoNewPrivs"])) == (0, 1)
    assert not is_under_sudo or (host.home / ".cache").stat().st_uid == CALLER


@pytest.mark.parametrize("layout", ["program", "split DWARF", "debug folder", "container"])
def test_record_names_a_program_that_only_root_can_open(host, shares, layout):
    program, options, through = Path(shutil.copy(shares, host.vault)), ["--no-symbols"], ()
    if layout == "split DWARF":
        compile_workload("shares.c", program, "-gsplit-dwarf")
    elif layout == "debug folder":
        run("strip", program)
        options += "--debug-dir", shares.parent
    elif layout == "container":
        program.unlink()
        script = f'mount -t tmpfs none {host.vault} && cp {shares} "$0" && exec "$0" "$@"'
        options, through = [], ("unshare", "--mount", "sh", "-c", script)
    with running(*through, program, 300) as target:
        wait_until(lambda: os.readlink(f"/proc/{target.pid}/exe") == str(program), "the target")
        what = "-p", target.pid, "-F", 999, "-d", "300ms", "--lines"
        host.sudo(STACKTAP, "record", *what, *options, "-o", "x.folded")

    assert ("burn" if through else "burn (shares.c:") in (host.home / "x.folded").read_text()


def test_record_opens_nothing_but_programs_for_its_unprivileged_half(host, shares):
    program = Path(shutil.copy(shares, host.home))
    shutil.copy(shares, host.system / "shares.debug")
    run("objcopy", "-g", f"--add-gnu-debuglink={host.system}/shares.debug", program)
    core = bytearray(shares.read_bytes())
    core[16] = 4  # e_type: ET_CORE
    host.secret.write_bytes(core)
    link(host.home / "shares.debug", host.secret)
    words = "record -F 999 --lines -o x.folded -- timeout 0.2".split()
    result = host.sudo(STACKTAP, *words, program, 9, status=124)

    assert "shares.debug is not an ELF file" in result.stderr
    assert "shares.c:" not in (host.home / "x.folded").read_text()
