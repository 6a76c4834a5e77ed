"""Trainer processes, and what processes hold."""

import contextlib
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path


@contextlib.contextmanager
def trainer(code, *arguments, **environment):
    """Runs Python code with pipes for its three streams. An environment value of None unsets the variable."""
    variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parent), **environment}
    with subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env={name: str(value) for name, value in variables.items() if value is not None},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_line(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return line.strip()


def output_of(process):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return output


def threads(pid):
    return set(os.listdir(f"/proc/{pid}/task"))


def lasting_threads(pid):
    """Without a daemon's readers, which come and go with the files that the kernel drops from its cache."""
    names = {}
    for thread in threads(pid):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/comm") as name:
            names[thread] = name.read().strip()
    return {thread: name for thread, name in names.items() if name != "ringfeed-reader"}


def shared_mappings(pid, label="ringfeed"):
    """The inodes of the memfds that a process maps."""
    return {line.split()[4] for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if f"memfd:{label}" in line}


def holdings(pid):
    return {"fds": len(os.listdir(f"/proc/{pid}/fd")), "threads": len(threads(pid)), "maps": len(shared_mappings(pid))}


def holds_at_most(pid, baseline):
    return all(count <= baseline[name] for name, count in holdings(pid).items())


def resident_mib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def bytes_read(pid):
    return int(re.search(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def lies_in_a_ring(array):
    """Of a tensor or a numpy array in this process."""
    address = array.data_ptr() if hasattr(array, "data_ptr") else array.ctypes.data
    lines = [line for line in Path("/proc/self/maps").read_text().splitlines() if "memfd:ringfeed-ring" in line]
    return any(address in range(*(int(end, 16) for end in line.split()[0].split("-"))) for line in lines)


def blobs(pid, larger_than=2**20):
    """The inodes of the memfds of bulk data that a process holds."""
    inodes = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "ringfeed-data" in os.readlink(link) and (status := link.stat()).st_size > larger_than:
                inodes.add(status.st_ino)
    return inodes
