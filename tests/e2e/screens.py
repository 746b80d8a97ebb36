"""A terminal with an emulator behind it, so that a test sees what a user would."""

import contextlib
import fcntl
import os
import select
import struct
import termios
import time

import pyte
from harness import running

TAKEN, GIVEN_BACK = b"\x1b[?1049h", b"\x1b[?1049l"


class Terminal:
    def __init__(self, rows, columns):
        self.keyboard, self.line = os.openpty()
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""
        self.modes = termios.tcgetattr(self.line)
        self.resize(rows, columns)

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.keyboard, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def take(self, seconds):
        """Whether more has been shown."""
        if not select.select([self.keyboard], [], [], seconds)[0]:
            return False
        more = os.read(self.keyboard, 65536)
        self.received += more
        self.stream.feed(more)
        return True

    def wait_until(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline, self.text
            self.take(0.01)

    def wait_for(self, *texts):
        self.wait_until(lambda: all(text in self.text for text in texts))

    def status_of(self, process):
        self.wait_until(lambda: process.poll() is not None)
        while self.take(0):
            pass
        return process.returncode

    @property
    def lines(self):
        cells = (self.screen.buffer[row] for row in range(self.screen.lines))
        width = range(self.screen.columns)
        return ["".join(row[column].data for column in width).rstrip() for row in cells]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def chosen(self):
        """The line that is highlighted."""
        rows = enumerate(self.lines)
        return next((line for row, line in rows if self.screen.buffer[row][0].reverse), "")

    @property
    def is_taken(self):
        return self.received.rfind(TAKEN) > self.received.rfind(GIVEN_BACK)

    @property
    def is_as_before(self):
        wraps = pyte.modes.DECAWM in self.screen.mode
        is_raw = termios.tcgetattr(self.line) != self.modes
        return wraps and not (self.is_taken or self.screen.cursor.hidden or is_raw)

    @property
    def left_behind(self):
        """What was written after the screen was last given back."""
        return self.received.rpartition(GIVEN_BACK)[2].decode().replace("\r\n", "\n")


@contextlib.contextmanager
def on_screen(*command, rows=24, columns=100, **options):
    """Gives the process and the Terminal that controls it."""
    terminal = Terminal(rows, columns)
    line = terminal.line
    try:
        with running(
            *command,
            env={**os.environ, "TERM": "xterm", "PS1": "prompt> ", "HISTFILE": ""},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(line, termios.TIOCSCTTY, 0),
            **{"stdin": line, "stdout": line, "stderr": line, **options},
        ) as process:
            yield process, terminal
    finally:
        os.close(terminal.keyboard)
        os.close(line)
