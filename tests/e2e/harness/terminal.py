"""Runs the program on a pseudo-terminal of a given size."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios

from .recorder import BINARY


def on_terminal(*arguments, columns=80, lines=24, **environment):
    """Return what it wrote to stdout."""
    controller, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "PAGER": "cat", **environment}
    process = subprocess.Popen([BINARY, *map(str, arguments)], stdout=terminal, env=environment)
    os.close(terminal)
    output = b""
    with contextlib.suppress(OSError):  # how Linux reports that the other end has closed
        while chunk := os.read(controller, 65536):
            output += chunk
    os.close(controller)
    assert process.wait() == 0
    return output.decode().replace("\r\n", "\n")
