"""Turns for a loader that runs on from one epoch into the next."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any


class Endless:
    def __init__(self, batches: Iterator[Any], per_epoch: int, ahead: int) -> None:
        """`ahead` is the most batches that the loader makes without being asked."""
        self.batches, self.per_epoch, self.ahead = batches, per_epoch, ahead

    def __iter__(self) -> Iterator[Any]:
        return itertools.islice(self.batches, self.per_epoch)

    @contextlib.contextmanager
    def turn(self) -> Iterator["Endless"]:
        for _ in range(self.ahead):
            next(self.batches)  # Made off the clock, so it must not count.
        yield self
