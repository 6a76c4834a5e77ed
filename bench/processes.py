"""The processes of a contender: starting them on chosen cores, what they use, and when they have come to rest."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any


class Failure(Exception):
    """A contender cannot be installed or run. The others go on."""


class Group(subprocess.Popen[bytes]):
    """A process and all that it starts."""

    def __init__(self, command: Sequence[str | Path], cpus: Sequence[int], **options: Any) -> None:
        mask = ",".join(map(str, cpus))
        super().__init__(["taskset", "-c", mask, *command], stdin=subprocess.DEVNULL, process_group=0, **options)

    def end(self) -> None:
        if self.returncode is None:
            os.killpg(self.pid, signal.SIGTERM)
            self.wait()


def members(groups: Sequence[Group]) -> Iterator[Path]:
    leaders = {group.pid for group in groups}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(ProcessLookupError):
            if os.getpgid(int(name)) in leaders:
                yield Path("/proc", name)


def read(path: Path) -> str:
    """Nothing, if its process has ended meanwhile."""
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def status(task: Path) -> list[str]:
    """The fields of its stat file from the third on, which is its state."""
    return read(task / "stat").rpartition(") ")[2].split()


def memory(groups: Sequence[Group]) -> int:
    """Bytes, with a page that they share counted once. Mapped files are left out, as the page cache is."""
    lines = (line for process in members(groups) for line in read(process / "smaps_rollup").splitlines())
    return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(("Pss_Anon:", "Pss_Shmem:")))


def cpu_seconds(groups: Sequence[Group]) -> float:
    """In user code and in the kernel, since they started."""
    ticks = sum(int(count) for process in members(groups) for count in status(process)[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


def wait_for_rest(groups: Sequence[Group]) -> None:
    """Returns once none of their threads has been seen running a few times in a row."""
    deadline, calm = time.monotonic() + 60, 0
    while calm < 3:
        if time.monotonic() > deadline:
            raise Failure("it kept running between its turns")
        time.sleep(0.01)
        tasks = (task for process in members(groups) for task in process.glob("task/*"))
        calm = 0 if any(status(task)[:1] == ["R"] for task in tasks) else calm + 1
