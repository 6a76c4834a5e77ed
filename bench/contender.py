"""One loader in one workload: its trainers, its daemon if it has one, and how a turn of it is measured."""

import contextlib
import dataclasses
import multiprocessing
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import peers
from harness import CPUS, start_daemon
from processes import Failure, Group, memory, wait_for_rest
from task import Task

PATIENCE = 900  # Seconds for one step, the longest of which is FFCV's conversion.


@dataclasses.dataclass(frozen=True)
class Entry:
    name: str
    module: str  # In loaders/.
    settings: list[dict[str, Any]]  # For its `opened`. The fastest is used.
    task: Task
    jobs: int = 1
    cpus: tuple[int, ...] = CPUS
    daemon: list[str] | None = None  # Arguments for `ringfeed serve`.
    warm_epochs: int = 0
    first_epoch: bool = False  # A turn is one epoch, with a new daemon.


class Runner:
    """The near end of runner.py."""

    def __init__(self, module: str, cpus: tuple[int, ...], scratch: Path) -> None:
        python = peers.environment(module) if module in peers.OUTSIDE else sys.executable
        self.connection, far_end = multiprocessing.Pipe()
        with far_end, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as log:
            command = [python, Path(__file__).with_name("runner.py"), str(far_end.fileno())]
            self.group = Group(command, cpus, pass_fds=[far_end.fileno()], stdout=log, stderr=log)
        self.log = Path(log.name)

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

    def take(self, entry: Entry) -> Runner:
        idle = self.idle.setdefault((entry.module, entry.cpus), [])
        return idle.pop() if idle else Runner(entry.module, entry.cpus, self.scratch)

    def give_back(self, entry: Entry, runner: Runner) -> None:
        self.idle[entry.module, entry.cpus].append(runner)

    def close(self) -> None:
        for runners in self.idle.values():
            for runner in runners:
                runner.group.end()


class Contender:
    def __init__(self, entry: Entry) -> None:
        self.entry, self.setting = entry, entry.settings[0]
        self.runners: list[Runner] = []
        self.daemon: Group | None = None
        self.folder = tempfile.TemporaryDirectory(prefix="ringfeed-", dir="/tmp")  # A socket's path must be short.
        self.socket = f"{self.folder.name}/bench.sock"
        self.rates: list[float] = []
        self.peak = 0

    @property
    def groups(self) -> list[Group]:
        return [runner.group for runner in self.runners] + ([self.daemon] if self.daemon else [])

    def call(self, method: str, *arguments: object) -> list[Any]:
        for runner in self.runners:
            with contextlib.suppress(ConnectionError):  # Then its result has the cause.
                runner.connection.send((method, arguments))
        return [runner.result() for runner in self.runners]

    def start(self, runners: Runners) -> None:
        self.runners = [runners.take(self.entry) for _ in range(self.entry.jobs)]

    def load(self) -> None:
        """Waits for its imports, which must not overlap anyone's timing."""
        self.call("load", self.entry.module)

    def tune(self) -> None:
        """Tries each setting briefly, with smaller batches unless the samples are so small that batches matter."""
        task = self.entry.task
        size = task.batch_size if task.recipe == "small" else max(1, task.batch_size // 8)
        batches = min(2 * task.batches, 16 * len(self.entry.cpus)) // self.entry.jobs or 1
        trial = dataclasses.replace(task, batch_size=size, files=task.files[: batches * size])

        def rate(setting: dict[str, Any]) -> float:
            self.call("open", trial, setting, self.socket)
            self.warm_up(batches=1)
            found = self.timed(seconds=0.3)
            self.call("close")
            return found

        self.setting = max(self.entry.settings, key=rate)

    def prepare(self) -> None:
        """What is off the clock: conversion, compiling, starting workers and, where asked for, filling the cache."""
        if len(self.entry.settings) > 1:
            self.tune()
        self.new_daemon()
        self.call("open", self.entry.task, self.setting, self.socket)
        for _ in range(self.entry.warm_epochs):
            self.timed(seconds=0)
        # Reading a process's memory takes time from it, so it is watched here, and only looked at after a timed turn.
        self.peak = 0
        with ThreadPoolExecutor(1) as thread:
            warming = thread.submit(self.warm_up, batches=2 * len(self.entry.cpus))
            while wait([warming], timeout=0.05).not_done:
                self.note_memory()
            warming.result()

    def turn(self, seconds: float) -> None:
        if self.entry.first_epoch:
            self.new_daemon()
            seconds = 0
        elif self.daemon:
            seconds *= 3  # Its loader starts on the clock, where a peer's workers are already there.
        self.rates.append(self.timed(seconds))

    def warm_up(self, batches: int) -> None:
        self.call("begin")
        self.call("check", batches)
        self.call("end")
        wait_for_rest(self.groups)

    def timed(self, seconds: float) -> float:
        """Samples per second, of all jobs together."""
        self.call("begin")
        samples, starts, ends = zip(*self.call("run", seconds), strict=True)
        self.note_memory()
        self.call("end")
        wait_for_rest(self.groups)
        return float(sum(samples) / (max(ends) - min(starts)))

    def note_memory(self) -> None:
        self.peak = max(self.peak, memory(self.groups))

    def new_daemon(self) -> None:
        if self.daemon:
            self.daemon.end()
        if self.entry.daemon is not None:
            self.daemon = start_daemon(self.socket, self.entry.cpus, self.entry.daemon)

    def finish(self, runners: Runners) -> None:
        self.call("close")
        while self.runners:
            runners.give_back(self.entry, self.runners.pop())

    def end(self) -> None:
        for group in self.groups:
            group.end()
        self.folder.cleanup()
