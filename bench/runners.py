"""The processes in which loaders run."""

import contextlib
import multiprocessing
import sys
import tempfile
from pathlib import Path
from typing import Any

import peers
from processes import Failure, Group

PATIENCE = 900  # Seconds for one step, the longest of which is FFCV's conversion.


class Runner:
    """Runs trainer.py in a loader's environment, and calls its methods."""

    def __init__(self, module: str, cpus: tuple[int, ...], scratch: Path) -> None:
        python = peers.environment(module) if module in peers.OUTSIDE else sys.executable
        self.connection, far_end = multiprocessing.Pipe()
        with far_end, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as log:
            command = [python, Path(__file__).with_name("trainer.py"), str(far_end.fileno())]
            self.group = Group(command, cpus, pass_fds=[far_end.fileno()], stdout=log, stderr=log)
        self.kind, self.log = (module, cpus), Path(log.name)

    def send(self, method: str, arguments: tuple[object, ...]) -> None:
        with contextlib.suppress(ConnectionError):  # Then its result has the cause.
            self.connection.send((method, arguments))

    def result(self) -> Any:
        try:
            if not self.connection.poll(PATIENCE):
                raise Failure(f"no answer in {PATIENCE} seconds")
            value, error = self.connection.recv()
        except (EOFError, ConnectionError):
            last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            self.group.end()
            raise Failure(f"its process ended with status {self.group.returncode}: {last_words}") from None
        if error:
            raise Failure(error)
        return value


class Runners:
    """Keeps runners from one workload to the next, since each takes seconds to import torch."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.idle: dict[tuple[str, tuple[int, ...]], list[Runner]] = {}

    def take(self, module: str, cpus: tuple[int, ...]) -> Runner:
        idle = self.idle.setdefault((module, cpus), [])
        return idle.pop() if idle else Runner(module, cpus, self.scratch)

    def give_back(self, runner: Runner) -> None:
        self.idle[runner.kind].append(runner)

    def close(self) -> None:
        for runners in self.idle.values():
            for runner in runners:
                runner.group.end()
