"""How a row of the sweep is timed."""

import collections
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from harness import CORES
from peers import ROOT
from torch.utils.data import DataLoader, Dataset

import ringfeed

CPP = ROOT / "build/dev/bin/loader_bench"
LONG_SECONDS = 0.5  # No further round begins after this.


@dataclass(frozen=True)
class Row:
    """In seconds."""

    name: str
    python: float
    cpp: float | None
    torch: float

    @property
    def ratio(self) -> float:
        return self.torch / self.python


@dataclass(frozen=True)
class Timer:
    rounds: int

    def call(self, action: Callable[[], object], times: int = 1) -> float:
        def once() -> float:
            start = time.perf_counter()
            for _ in range(times):
                action()
            return (time.perf_counter() - start) / times

        seconds = [once()]
        while len(seconds) < self.rounds and sum(seconds) * times < LONG_SECONDS:
            seconds.append(once())
        return statistics.median(seconds)

    def epoch(self, loader: Iterable[Any], times: int = 1) -> float:
        """A short first epoch is off the clock. The others follow at once, so that nothing is made in a pause."""
        if (first := Timer(1).call(lambda: collections.deque(loader, 0))) > 2 * LONG_SECONDS:
            return first
        return self.call(lambda: collections.deque(loader, 0), times)

    def our_epoch(self, data: Dataset[Any], times: int = 1, **options: Any) -> float:
        """Where the dataset runs in Python, with the same choice of workers as torch."""
        with ringfeed.DataLoader(data, cache=False, **options) as loader:
            seconds = self.epoch(loader, times)
            if loader.native:
                return seconds
        with ringfeed.DataLoader(data, num_workers=CORES, persistent_workers=True, **options) as loader:
            return min(seconds, self.epoch(loader, times))

    def torchs_epoch(self, data: Dataset[Any], times: int = 1, **options: Any) -> float:
        """With no workers or with one per core, whichever is quicker."""
        loaders = (DataLoader(data, num_workers=n, persistent_workers=n > 0, **options) for n in (0, CORES))
        return min(self.epoch(loader, times) for loader in loaders)

    def cpp(self, what: str, dataset: object, sampler: str, batch_size: int, times: int = 1, ranks: int = 1) -> float:
        """See loader_bench.cpp."""
        command = list(map(str, [CPP, what, dataset, sampler, batch_size, times, self.rounds]))
        places = ({**os.environ, "RANK": str(rank), "WORLD_SIZE": str(ranks)} for rank in range(ranks))
        with ThreadPoolExecutor(ranks) as pool:
            return max(pool.map(lambda place: float(subprocess.check_output(command, env=place)), places))
