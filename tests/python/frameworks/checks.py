"""Runs the `check_` functions of some modules on this rank, and has what they share. The reference is a bare loop.

checks.py FOLDER MODULE...
"""

import gc
import importlib
import logging
import os
import sys
import traceback
import warnings
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import BatchSampler, Dataset, SequentialSampler, WeightedRandomSampler

import ringfeed

SIZE = 37  # 5 steps of 2 times 4 samples, of which the last is padded.
STEPS = 5


class Items(Dataset):
    def __len__(self):
        return SIZE

    def __getitem__(self, index):
        return {"labels": index, "noise": torch.rand(())}


class Rolled:
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __len__(self):
        return SIZE

    def __iter__(self):
        return iter(torch.arange(SIZE).roll(self.epoch).tolist())


ORDERS = {
    "weighted": lambda: {"sampler": ringfeed.Weighted()},
    "per_rank": lambda: {"sampler": ringfeed.Weighted(per_rank=True)},
    "torch_weighted": lambda: {"sampler": WeightedRandomSampler(range(1, SIZE + 1), SIZE), "distributed": True},
    "balanced": lambda: {"sampler": ringfeed.Balanced([i % 3 for i in range(SIZE)])},
    "shuffled": lambda: {"shuffle": True, "distributed": True},
    "own": lambda: {"sampler": Rolled(), "distributed": True},
    "own_batches": lambda: {
        "batch_sampler": BatchSampler(SequentialSampler(range(SIZE)), 4, False),
        "batch_size": 1,
        "distributed": True,
    },
    "bucketed": lambda: {"batch_sampler": ringfeed.Bucketed(range(1, SIZE + 1), 120), "batch_size": 1},
}


def make(order="weighted", **changes):
    """A loader. Its seed is drawn from a generator that differs by rank, unless one is given."""
    generator = torch.Generator().manual_seed(changes.pop("draw", 0) + int(os.environ.get("RANK", 0)))
    usual = {"batch_size": 4, "return_indices": True, "generator": generator, "timeout": 30}
    return ringfeed.DataLoader(Items(), **{**usual, **(ORDERS[order]() if order else {}), **changes})


def weights_for(indices, step):
    return 1.0 + (indices * (step + 3)) % 11


def take(loader, item, step):
    """One training step's dealings with the loader. Returns what it saw."""
    batch, indices = item
    assert batch["labels"].tolist() == indices.tolist()
    if loader._client.order.is_weighted:
        loader.update_weights(indices, weights_for(indices, step))
    return list(zip(indices.tolist(), batch["noise"].tolist(), strict=True))


def bare(loader, epochs=3, limit=None):
    seen = []
    for _ in range(epochs):
        for _, item in zip(range(limit or SIZE), loader, strict=False):
            seen.append(take(loader, item, len(seen)))
    return seen


def indices_of(seen):
    return [[index for index, _ in batch] for batch in seen]


def of_both_ranks(batches):
    gathered = [None, None]
    dist.all_gather_object(gathered, batches)
    return sorted(index for own in gathered for batch in own for index in batch)


def main(folder, *modules):
    dist.init_process_group("gloo", timeout=timedelta(seconds=60))
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for module in modules:
        for name, check in list(vars(importlib.import_module(module)).items()):
            if not name.startswith("check_"):
                continue
            (own := Path(folder, f"{module}.{name.removeprefix('check_')}")).mkdir(exist_ok=True)
            os.chdir(own)
            gc.freeze()  # The frameworks collect garbage at every run, which takes long with their modules about.
            try:
                check()
                outcome = "passed"
            except BaseException:
                outcome = traceback.format_exc()
            Path(f"{own}.rank{dist.get_rank()}").write_text(outcome)
            dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
