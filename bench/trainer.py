"""A stand-in for a trainer: a process, in one loader's environment, that takes batches and only counts them."""

import contextlib
import ctypes
import gc
import importlib
import itertools
import os
import sys
import time
import traceback
from collections.abc import Iterable
from multiprocessing.connection import Connection
from typing import Any

from task import Task, Turn


class Trainer:
    """Its methods are called from contender.py."""

    task: Task
    turn: Turn
    loader: Iterable[Any]

    def __init__(self) -> None:
        self.opened, self.begun = contextlib.ExitStack(), contextlib.ExitStack()

    def load(self, module: str) -> None:
        self.module = importlib.import_module(f"loaders.{module}")

    def open(self, task: Task, setting: dict[str, Any], socket: str) -> None:
        os.environ["RINGFEED_SOCKET"] = socket
        self.task = task
        self.turn = self.opened.enter_context(self.module.opened(task, **setting))

    def begin(self) -> None:
        self.loader = self.begun.enter_context(self.turn())

    def check(self, batches: int) -> None:
        """Takes some batches, and makes sure that they are what was asked for."""
        import numpy as np

        size, side = self.task.batch_size, self.task.side
        for images, _ in itertools.islice(self.loader, batches):
            pixels = np.asarray(images.as_array() if hasattr(images, "as_array") else images)
            if pixels.dtype != np.uint8 or pixels.shape not in {(size, 3, side, side), (size, side, side, 3)}:
                raise ValueError(f"got a batch of {pixels.dtype} with shape {pixels.shape}")

    def run(self, seconds: float) -> tuple[int, float, float]:
        """Whole epochs, until that time has passed. Returns the samples, and the start and end on the node's clock."""
        samples, start = 0, time.monotonic()
        while True:
            epoch = sum(len(images) for images, _ in self.loader)
            if epoch != len(self.task.files):
                raise ValueError(f"got an epoch of {epoch} samples for {len(self.task.files)} files")
            samples += epoch
            if (end := time.monotonic()) - start >= seconds:
                return samples, start, end

    def end(self) -> None:
        self.begun.close()
        del self.loader

    def close(self) -> None:
        self.opened.close()
        del self.turn
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # So that the next workload's memory is its own.


def main() -> None:
    # Every trainer has torch, whatever its loader. Not imported at the top, which Grain's workers run as well.
    import torch

    torch.seed()
    torch.set_num_threads(1)  # The loader's own workers fill the cores.
    trainer = Trainer()
    with Connection(int(sys.argv[1])) as harness, contextlib.suppress(EOFError):
        while True:
            method, arguments = harness.recv()
            try:
                harness.send((getattr(trainer, method)(*arguments), None))
            except Exception as error:
                traceback.print_exc()
                harness.send((None, f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"))


if __name__ == "__main__":
    main()
