"""A program on a real pseudo-terminal, and the keyboard of its user."""

import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time

from harness.server import PATIENCE

PROMPT = "(stepscope) "
CONTROL_C, TAB, UP, DOWN = "\x03", "\t", "\x1b[A", "\x1b[B"
_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z@]|[\r\a]")


class Terminal:
    def __init__(self, argv, home, rows=200, columns=160, cwd=None, **environment):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        inherited = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "XDG_STATE_HOME")}
        environment = {**inherited, "HOME": str(home), "TERM": "xterm", "LC_ALL": "C.UTF-8", **environment}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, argv)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=environment,
            cwd=cwd or home,
        )
        os.close(slave)
        self.home, self.raw = home, b""
        self._seen = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._master)  # a hang-up
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    @property
    def text(self):
        """All that was printed, without colours and cursor movements."""
        return _SEQUENCE.sub("", self.raw.decode(errors="ignore"))

    @property
    def foreground(self):
        """The process group that the keyboard goes to."""
        return os.tcgetpgrp(self._master)

    def _read(self, deadline):
        """False once the program has closed the terminal."""
        assert select.select([self._master], [], [], max(deadline - time.monotonic(), 0))[0], self.text[
            -3000:
        ]
        with contextlib.suppress(OSError):
            self.raw += (more := os.read(self._master, 1 << 16))
            return bool(more)
        return False

    def expect(self, wanted):
        """Waits for the text, and returns what came before it since the last wait."""
        deadline = time.monotonic() + PATIENCE
        while (at := self.text.find(wanted, self._seen)) < 0:
            assert self._read(deadline), f"it ended without {wanted!r}:\n{self.text[-3000:]}"
        before, self._seen = self.text[self._seen : at], at + len(wanted)
        return before

    def forget(self):
        self.raw, self._seen = b"", 0

    def type(self, keys):
        os.write(self._master, keys.encode())

    def enter(self, line=""):
        """Ends the line, and returns the output up to the next prompt."""
        self.type(line + "\r")
        self.expect("\n")
        return self.expect(PROMPT)

    def finish(self):
        """Waits for the end, and returns the exit status."""
        deadline = time.monotonic() + PATIENCE
        while self._read(deadline):
            pass
        return self.process.wait(PATIENCE)
