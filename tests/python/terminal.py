"""The ringfeed command on a terminal of its own."""

import os
import pty
import select
import subprocess
import termios

from daemons import PROGRAM, wait_for


class Terminal:
    def __init__(self, *arguments, rows=40):
        self._screen, self._device = pty.openpty()
        termios.tcsetwinsize(self._device, (rows, 200))
        self.mode_before = self.mode()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self._device)
        self.process = subprocess.Popen([PROGRAM, *map(str, arguments)], **streams)
        self._shown = b""

    def mode(self):
        return termios.tcgetattr(self._device)

    def shown(self):
        """All that it has written so far."""
        while select.select([self._screen], [], [], 0)[0]:
            self._shown += os.read(self._screen, 65536)
        return self._shown.decode(errors="replace")

    def type(self, keys):
        os.write(self._screen, keys)

    def exit_status(self):
        wait_for(lambda: self.shown() and self.process.poll() is not None)
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)
        os.close(self._device)
