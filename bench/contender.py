"""One loader in one workload: its trainers, its daemon if it has one, and how a turn of it is measured."""

import dataclasses
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from harness import CPUS, start_daemon
from processes import Group, cpu_seconds, memory, wait_for_rest
from runners import Runner, Runners
from task import Task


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


@dataclasses.dataclass(frozen=True)
class Timing:
    rate: float  # Samples per second, of all jobs together.
    cpu: float  # Seconds for each sample.


class Contender:
    def __init__(self, entry: Entry) -> None:
        self.entry, self.setting = entry, entry.settings[0]
        self.runners: list[Runner] = []
        self.daemon: Group | None = None
        self.folder = tempfile.TemporaryDirectory(prefix="ringfeed-", dir="/tmp")  # A socket's path must be short.
        self.socket = f"{self.folder.name}/bench.sock"
        self.turns: list[Timing] = []
        self.peak = 0

    @property
    def groups(self) -> list[Group]:
        return [runner.group for runner in self.runners] + ([self.daemon] if self.daemon else [])

    def call(self, method: str, *arguments: object) -> list[Any]:
        for runner in self.runners:
            runner.send(method, arguments)
        return [runner.result() for runner in self.runners]

    def start(self, runners: Runners) -> None:
        self.runners = [runners.take(self.entry.module, self.entry.cpus) for _ in range(self.entry.jobs)]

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
            return found.rate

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
        self.turns.append(self.timed(seconds))

    def warm_up(self, batches: int) -> None:
        self.call("begin")
        self.call("check", batches)
        self.call("end")
        wait_for_rest(self.groups)

    def timed(self, seconds: float) -> Timing:
        self.call("begin")
        before = cpu_seconds(self.groups)
        samples, starts, ends = zip(*self.call("run", seconds), strict=True)
        used = cpu_seconds(self.groups) - before
        self.note_memory()
        self.call("end")
        wait_for_rest(self.groups)
        return Timing(rate=sum(samples) / (max(ends) - min(starts)), cpu=used / sum(samples))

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
            runners.give_back(self.runners.pop())

    def end(self) -> None:
        for group in self.groups:
            group.end()
        self.folder.cleanup()
