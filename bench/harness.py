"""The cores that a run may use, and its daemons on them."""

import contextlib
import os
import subprocess
import sysconfig
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from processes import Group

PROGRAM = Path(sysconfig.get_path("scripts")) / "ringfeed"
CPUS = tuple(sorted(os.sched_getaffinity(0)))
CORES = len(CPUS)


def start_daemon(socket: str, cpus: Sequence[int] = CPUS, arguments: Sequence[str] = ()) -> Group:
    """A daemon on those cores, which no other job shares."""
    daemon = Group([PROGRAM, "serve", f"--socket={socket}", *arguments], cpus, stderr=subprocess.PIPE)
    assert daemon.stderr is not None
    if b"is listening" not in (line := daemon.stderr.readline()):
        daemon.end()
        raise SystemExit(f"The daemon did not start: {line.decode()}")
    threading.Thread(target=daemon.stderr.read, daemon=True).start()  # A full pipe would block it.
    return daemon


@contextlib.contextmanager
def own_daemon(arguments: Sequence[str] = ()) -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="ringfeed-", dir="/tmp") as folder:
        socket = os.environ["RINGFEED_SOCKET"] = f"{folder}/bench.sock"
        daemon = start_daemon(socket, arguments=arguments)
        try:
            yield
        finally:
            daemon.end()
            del os.environ["RINGFEED_SOCKET"]
