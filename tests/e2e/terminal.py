"""Runs stacktap as a user at a terminal does."""

import contextlib
import errno
import fcntl
import os
import termios

from harness import STACKTAP, running


@contextlib.contextmanager
def at_terminal(*command, **options):
    """Gives the process and the keyboard's end of the terminal that controls it."""
    keyboard, line = os.openpty()
    options = {"stdin": line, "stdout": line, "stderr": line, **options}
    with open(keyboard, "r+b", buffering=0) as screen, running(
        *command,
        env={**os.environ, "TERM": "xterm"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(line, termios.TIOCSCTTY, 0),
        **options,
    ) as process:
        os.close(line)
        yield process, screen


def read_screen(screen):
    """All that is shown until the last program has closed the terminal."""
    shown = b""
    try:
        while chunk := screen.read(65536):
            shown += chunk
    except OSError as error:
        assert error.errno == errno.EIO
    return shown.decode().replace("\r\n", "\n")


def stacktap_at_terminal(*arguments, status=0, **options):
    with at_terminal(STACKTAP, *arguments, **options) as (process, screen):
        shown = read_screen(screen)
        assert process.wait() == status, shown
    return shown
