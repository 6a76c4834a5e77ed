"""Trains one small model on real digits, in a script that differs only in the loader's class."""

import gzip
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from harness import own_daemon
from torch import nn
from torch.utils.data import DataLoader, Subset
from torchvision import transforms
from torchvision.datasets import MNIST

import ringfeed

TRAINING = 8000  # Of MNIST's 10,000 test digits. The others are held out.


def train(loader_class: type[DataLoader[Any]], root: Path, seed: int) -> float:
    """Returns the accuracy in percent."""
    torch.manual_seed(seed)
    plain = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.1307,), (0.3081,))])
    augmented = transforms.Compose([transforms.RandomAffine(10, translate=(0.1, 0.1)), plain])
    model = nn.Sequential(nn.Conv2d(1, 16, 5, 2), nn.ReLU(), nn.Conv2d(16, 32, 5, 2), nn.ReLU(), nn.Flatten())
    model.append(nn.Linear(512, 10))
    optimizer = torch.optim.Adam(model.parameters())
    training = loader_class(Subset(MNIST(root, transform=augmented), range(TRAINING)), 64, shuffle=True, num_workers=1)
    held_out = loader_class(Subset(MNIST(root, transform=plain), range(TRAINING, 10_000)), 500)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, epochs=3, steps_per_epoch=len(training))

    for _ in range(3):
        for images, labels in training:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            schedule.step()
    right = torch.cat([model(images).argmax(1) == labels for images, labels in held_out])
    return 100 * right.float().mean().item()


@own_daemon()
def run(seeds: int) -> dict[str, list[float]]:
    files = list(Path(os.environ.get("RINGFEED_TEST_DATA", ""), "mnist").glob("t10k-*.gz"))
    if len(files) != 2:
        raise SystemExit("This needs MNIST's two t10k-*.gz files in $RINGFEED_TEST_DATA/mnist.")
    torch.set_num_threads(1)
    results = {}
    with tempfile.TemporaryDirectory() as root:
        (raw := Path(root, "MNIST", "raw")).mkdir(parents=True)
        for file in files:
            for split in ("train", "t10k"):
                (raw / file.stem.replace("t10k", split)).write_bytes(gzip.decompress(file.read_bytes()))
        for name, kind in (("DataLoader", DataLoader), ("ringfeed", ringfeed.DataLoader)):
            start = time.perf_counter()
            scores = results[name] = [train(kind, Path(root), seed) for seed in range(seeds)]
            spread = f"{statistics.mean(scores):.2f}% +- {statistics.stdev(scores):.2f} over {seeds} seeds"
            print(f"{name:12} {spread}, in {(time.perf_counter() - start) / seeds:.1f} s each", flush=True)
    return results
