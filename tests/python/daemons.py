"""Real daemon processes for tests."""

import contextlib
import json
import shutil
import struct
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

PROGRAM = str(Path(sysconfig.get_path("scripts")) / "ringfeed")


def wait_for(condition, seconds=20):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.005)
    return value


def cli(*arguments, program=PROGRAM, **options):
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, timeout=30, **options)


def status_at(socket):
    return json.loads(cli("status", "--json", "--socket", socket, check=True).stdout)


class Daemon:
    """`ringfeed serve` on a socket in a folder of its own, which is short enough for one."""

    def __init__(self, *arguments, socket=None, program=PROGRAM, **options):
        self.folder = Path(tempfile.mkdtemp(prefix="rf-", dir="/tmp"))
        self.socket = socket or str(self.folder / "test.sock")
        self.process = subprocess.Popen([program, "serve", "--socket", self.socket, *map(str, arguments)], **options)
        self.pid = self.process.pid
        wait_for(lambda: self.process.poll() is not None or cli("status", "--socket", self.socket).returncode == 0)
        assert self.process.poll() is None, "the daemon did not start"

    def status(self):
        return status_at(self.socket)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.wait(20)
        shutil.rmtree(self.folder)


def settled(*paths):
    """The daemon trusts the times of files, and of those in folders, only once they are a moment old."""
    newest = max(file.stat().st_ctime for path in paths for file in [path, *path.rglob("*")])
    wait_for(lambda: time.time() > newest + 0.05)
    return paths


def frame(version, size=0):
    """The header of a message of that many bytes."""
    return struct.pack("<4sHHII", b"RFED", version, 0, 1, size)


@contextlib.contextmanager
def short_folder():
    """One whose path leaves room for a socket's name."""
    with tempfile.TemporaryDirectory(prefix="rf-", dir="/tmp") as name:
        yield Path(name)
