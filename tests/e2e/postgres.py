"""Debian's PostgreSQL, with a database of its own that takes no TCP."""

import contextlib
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import run, running
from recording import wait_until

AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]


def program(name):
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


def psql(folder):
    return [program("psql"), "-XqAt", "-h", folder, "-U", "nobody", "postgres"]


@contextlib.contextmanager
def server():
    """Gives its process, and the folder of its socket."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        data = Path(folder) / "data"
        run(*AS_NOBODY, program("initdb"), "--no-sync", "--no-locale", "-D", data, cwd=folder)
        command = [program("postgres"), "-D", data, "-k", folder, "-c", "listen_addresses="]
        with running(*AS_NOBODY, *command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            wait_until(
                lambda: not run(*psql(folder), "-c", "select 1", status=None).returncode,
                "PostgreSQL",
            )
            try:
                yield process, folder
            finally:
                process.send_signal(signal.SIGQUIT)  # which takes the backends along
                process.wait()


class Connection:
    def __init__(self, process):
        self.process = process
        self.pid = int(self.ask("select pg_backend_pid()"))

    def send(self, statement):
        self.process.stdin.write(statement + ";\n")
        self.process.stdin.flush()

    def answer(self):
        return self.process.stdout.readline().strip()

    def ask(self, statement):
        self.send(statement)
        return self.answer()


@contextlib.contextmanager
def connection(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(*psql(folder), **pipes) as process:
        yield Connection(process)
