"""The pause between epochs: from new weights to the first batch drawn by them."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from harness import CORES, PROGRAM, own_daemon
from torch.utils.data import DataLoader, TensorDataset, WeightedRandomSampler

import ringfeed

BATCH_SIZE = 256
SIZES = (3_000_000, 30_000_000)
TORCH_LIMIT = 2**24  # torch.multinomial refuses more weights.

Turn = Callable[[torch.Tensor], Any]


def ringfeed_turn(data: TensorDataset, replacement: bool) -> Turn:
    loader = ringfeed.DataLoader(data, BATCH_SIZE, sampler=ringfeed.Weighted(replacement=replacement))

    def turn(weights: torch.Tensor) -> Any:
        loader.set_weights(weights)
        return next(iter(loader))

    return turn


def torch_turn(data: TensorDataset, replacement: bool) -> Turn:
    sampler = WeightedRandomSampler([1.0], len(data), replacement)
    loader = DataLoader(data, BATCH_SIZE, sampler=sampler, num_workers=CORES, persistent_workers=True)

    def turn(weights: torch.Tensor) -> Any:
        sampler.weights = weights
        return next(iter(loader))

    return turn


def median_milliseconds(turns: list[Turn], size: int, rounds: int) -> list[float]:
    """The loaders take turns on fresh weights. The first round starts their workers, and does not count."""
    times: list[list[float]] = [[] for _ in turns]
    for _ in range(rounds + 1):
        weights = torch.rand(size, dtype=torch.float64) + 0.01
        for turn, own in zip(turns, times, strict=True):
            time.sleep(0.2)  # Lets the other loader finish what it had begun.
            start = time.perf_counter()
            turn(weights)
            own.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own[1:]) for own in times]


def daemon_megabytes() -> float:
    """Its resident memory, which includes the one copy of the weights that all ranks map."""
    status = json.loads(subprocess.run([PROGRAM, "status", "--json"], capture_output=True, check=True).stdout)
    fields = dict(line.split(":") for line in Path(f"/proc/{status['pid']}/status").read_text().splitlines())
    return int(fields["VmRSS"].split()[0]) * 1024 / 1e6


@own_daemon()
def run(rounds: int) -> list[dict[str, Any]]:
    results = []
    print(f"From new float64 weights to the first batch of {BATCH_SIZE} rows of a TensorDataset")
    print(f"{CORES} cores, median of {rounds} rounds\n")
    print(f"{'weights':>11} {'replacement':>12} {'ringfeed':>11} {'DataLoader':>11} {'ringfeed is':>12} {'daemon':>8}")
    for size in SIZES:
        data = TensorDataset(torch.zeros(size, 4), torch.zeros(size, dtype=torch.int64))
        for replacement in (True, False):
            turns = [make(data, replacement) for make in (ringfeed_turn, torch_turn)[: 2 if size <= TORCH_LIMIT else 1]]
            ours, *theirs = median_milliseconds(turns, size, rounds)
            peer = f"{theirs[0]:8,.0f} ms {theirs[0] / ours:11.0f}x" if theirs else f"{'refuses':>11} {'':12}"
            print(f"{size:11,} {replacement!s:>12} {ours:8.1f} ms {peer} {daemon_megabytes():5.0f} MB", flush=True)
            milliseconds = dict(zip(("ringfeed", "DataLoader"), (ours, *theirs), strict=False))
            results.append({"weights": size, "replacement": replacement, "milliseconds": milliseconds})
            del turns
    return results
