"""An epoch of each sampler, of 10 and of 10 million samples, and on 1 rank and 8. A batch is only its indices."""

import multiprocessing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from harness import own_daemon
from torch.utils.data import DataLoader, Dataset, DistributedSampler, TensorDataset, WeightedRandomSampler

import ringfeed
from sweep.timing import Row, Timer


class Bare(Dataset[Any]):
    """The cheapest dataset that torch's loader can have."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __len__(self) -> int:
        return self.size

    def __getitems__(self, indices: list[int]) -> list[int]:
        return indices


class SortedBatches:
    """A batch sampler as users write one: shuffle, sort by a key, cut, and shuffle the batches."""

    def __init__(self, keys: torch.Tensor, batch_size: int) -> None:
        self.keys, self.batch_size = keys, batch_size

    def __iter__(self) -> Iterator[list[int]]:
        order = torch.randperm(len(self.keys))
        batches = order[self.keys[order].argsort(stable=True)].split(self.batch_size)  # type: ignore[no-untyped-call]
        return (batches[number].tolist() for number in torch.randperm(len(batches)).tolist())


def torchs(size: int, **options: Any) -> DataLoader[Any]:
    return DataLoader(Bare(size), collate_fn=torch.tensor, **options)


def pairs(size: int, batch_size: int) -> dict[str, tuple[dict[str, Any], dict[str, Any]]]:
    """Each loader's arguments."""
    lengths, labels = (1 + torch.arange(size) % period for period in (97, 5))
    weights = lengths.double()

    def batched(sampler: object) -> dict[str, Any]:
        return {"sampler": sampler, "batch_size": batch_size}

    def drawn(replacement: bool) -> dict[str, Any]:
        return batched(WeightedRandomSampler(weights, size, replacement))  # type: ignore[arg-type]

    shuffled, listed = batched(None) | {"shuffle": True}, batched(list(range(size)))
    return {
        "sequential": (batched(None), batched(None)),
        "shuffle": (shuffled, shuffled),
        "Weighted": (batched(ringfeed.Weighted(weights)), drawn(True)),
        "Weighted without replacement": (batched(ringfeed.Weighted(weights, replacement=False)), drawn(False)),
        "Balanced": (batched(ringfeed.Balanced(labels)), drawn(True)),
        "Grouped": (batched(ringfeed.Grouped(labels)), {"batch_sampler": SortedBatches(labels, batch_size)}),
        "Bucketed": (
            batched(ringfeed.Bucketed(lengths, 97 * batch_size)),
            {"batch_sampler": SortedBatches(lengths, batch_size)},
        ),
        "a list": (listed, listed),
    }


def slowest_rank(ranks: int, work: Callable[[int], float]) -> float:
    context = multiprocessing.get_context("fork")
    results, start = context.SimpleQueue(), context.Barrier(ranks)

    def run(rank: int) -> None:
        torch.set_num_threads(1)
        start.wait()
        results.put(work(rank))

    torch.multiprocessing.start_processes(run, nprocs=ranks, start_method="fork")  # type: ignore[attr-defined,no-untyped-call]
    return float(max(results.get() for _ in range(ranks)))


def on_ranks(timer: Timer, ranks: int, size: int, batch_size: int, times: int) -> Row:
    data = TensorDataset(torch.arange(size))
    options: dict[str, Any] = {"batch_size": batch_size, "shuffle": True, "distributed": True, "job": "sweep"}

    def theirs(rank: int) -> float:
        return timer.epoch(torchs(size, batch_size=batch_size, sampler=DistributedSampler(data, ranks, rank)), times)

    return Row(
        f"{ranks} rank{'s' * (ranks > 1)}: {size:,} samples, batch {batch_size:,}",
        slowest_rank(ranks, lambda rank: timer.our_epoch(data, times, rank=rank, world_size=ranks, **options)),
        timer.cpp("epoch", size, "shuffle", batch_size, times, ranks),
        slowest_rank(ranks, theirs),
    )


def rows(timer: Timer, _: Path) -> Iterator[Row]:
    with own_daemon():
        for size, batch_size, times in [(10, 1, 100), (10_000_000, 4096, 1)]:
            data = TensorDataset(torch.arange(size))
            for name, (ours, theirs) in pairs(size, batch_size).items():
                yield Row(
                    f"{name}: {size:,} samples, batch {batch_size:,}",
                    timer.our_epoch(data, times, **ours),
                    timer.cpp("epoch", size, name, batch_size, times),
                    timer.epoch(torchs(size, **theirs), times),
                )
        for ranks in (1, 8):
            yield on_ranks(timer, ranks, 80, 1, times=50)
            yield on_ranks(timer, ranks, 1_000_000, 256, times=1)
