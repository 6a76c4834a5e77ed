"""Datasets that run in Python under both loaders, so that only the way from a sample to the trainer differs."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from harness import CORES, own_daemon
from PIL import Image
from side_by_side import Contender, Workload, compare
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

import ringfeed


@dataclass
class Samples(Dataset[tuple[Any, int]]):
    make: Callable[[int], Any]
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.make(index), index % 10


def pad(samples: list[tuple[torch.Tensor, int]]) -> list[Any]:
    sounds, labels = zip(*samples, strict=True)
    return [pad_sequence(list(sounds), batch_first=True), [str(label) for label in labels], torch.tensor(labels)]


def cases() -> list[tuple[str, Samples, dict[str, Any]]]:
    random = np.random.default_rng(0)
    arrays = random.random((256, 3, 224, 224), np.float32)
    rows = torch.rand(50_000, 32)
    sounds = [torch.rand(length) for length in random.integers(2000, 16_000, 500).tolist()]
    pixels = random.integers(0, 256, (1000, 32, 32, 3), np.uint8)
    augment = v2.Compose([v2.RandomCrop(32, 4), v2.RandomHorizontalFlip(), v2.PILToTensor()])
    return [
        ("float32 arrays of 3 x 224 x 224", Samples(lambda i: arrays[i % 256], 4096), {"batch_size": 32}),
        ("rows of 32 floats", Samples(rows.__getitem__, 50_000), {"batch_size": 64}),
        ("rows of 32 floats", Samples(rows.__getitem__, 2000), {"batch_size": 1}),
        (
            "sounds padded by a collate_fn",
            Samples(lambda i: sounds[i % 500], 16_000),
            {"batch_size": 32, "collate_fn": pad},
        ),
        (
            "32-pixel PIL images, cropped and flipped at random",
            Samples(lambda i: augment(Image.fromarray(pixels[i % 1000])), 4096),
            {"batch_size": 64},
        ),
    ]


def contender(kind: type[DataLoader[Any]], data: Samples, workers: int, options: dict[str, Any]) -> Contender:
    loader = kind(data, shuffle=True, num_workers=workers, persistent_workers=workers > 0, **options)
    name = "ringfeed" if kind is ringfeed.DataLoader else "DataLoader"
    return Contender(f"{name}, {workers} workers", lambda: contextlib.nullcontext(loader))


@own_daemon()
def run(rounds: int) -> list[dict[str, Any]]:
    results = []
    for what, data, options in cases():
        ours, *others = (
            contender(kind, data, workers, options)
            for kind in (ringfeed.DataLoader, DataLoader)
            for workers in (CORES, 0)
        )
        title = f"A Python dataset of {what}, batch {options['batch_size']}"
        results.append(compare(Workload(title, "per s", ours, others), rounds, epochs=1))
        print()
    return results
