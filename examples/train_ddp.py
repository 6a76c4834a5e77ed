"""Trains a classifier with DDP. Each epoch draws its samples in proportion to their latest losses.

torchrun --nproc-per-node 2 train_ddp.py FOLDER, where FOLDER holds train/CLASS/* and val/CLASS/*
"""

import argparse
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torchvision.transforms import v2
from tqdm import tqdm

import ringfeed


def make_model(classes: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 3, stride=2, padding=1), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.ReLU()),
        *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()),
        *(nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(32, classes)),
    )


def train(model: nn.Module, optimizer: torch.optim.Optimizer, loader: ringfeed.DataLoader[Any], classes: int) -> Tensor:
    """Runs one epoch, and returns each class's share of all ranks' samples."""
    drawn = torch.zeros(classes)
    for (images, labels), indices in tqdm(loader, leave=False, disable=True if dist.get_rank() else None):
        losses = nn.functional.cross_entropy(model(images), labels, reduction="none")
        optimizer.zero_grad()
        torch.autograd.backward(losses.mean())
        optimizer.step()
        loader.update_weights(indices, losses.detach())  # Every rank's reports shape the next epoch.
        drawn += labels.bincount(minlength=classes)
    dist.all_reduce(drawn)
    return drawn / drawn.sum()


@torch.no_grad()
def evaluate(model: nn.Module, loader: ringfeed.DataLoader[Any], classes: int) -> tuple[Tensor, Tensor]:
    """Returns each class's right answers and samples, over all ranks."""
    counts = torch.zeros(2, classes)
    for images, labels in loader:
        counts[0] += labels[model(images).argmax(1) == labels].bincount(minlength=classes)
        counts[1] += labels.bincount(minlength=classes)
    dist.all_reduce(counts)
    return counts[0], counts[1]


def main(folder: Path, epochs: int, floor: float) -> None:
    dist.init_process_group("gloo")
    torch.manual_seed(0)

    to_floats = [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5] * 3, [0.25] * 3)]
    augment = [v2.RandomResizedCrop(32, scale=(0.7, 1)), v2.RandomHorizontalFlip()]
    train_set = ringfeed.ImageFolder(folder / "train", v2.Compose([*augment, *to_floats]))
    val_set = ringfeed.ImageFolder(folder / "val", v2.Compose([v2.Resize(32), v2.CenterCrop(32), *to_floats]))
    loader = ringfeed.DataLoader(train_set, batch_size=32, sampler=ringfeed.Weighted(floor=floor), return_indices=True)
    # even=False: no padding, so every held-out image counts once.
    val_loader = ringfeed.DataLoader(val_set, batch_size=64, distributed=True, even=False)

    names = train_set.classes
    rarest = torch.tensor(train_set.targets).bincount().argsort(stable=True)[:5].tolist()
    model = nn.parallel.DistributedDataParallel(make_model(len(names)))
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)

    for epoch in range(epochs):
        waited = loader.stats()["wait_seconds"]
        mix = train(model, optimizer, loader, len(names))
        schedule.step()
        # Without the DDP wrapper, since the ranks may get different numbers of batches here.
        right, total = evaluate(model.module, val_loader, len(names))
        if dist.get_rank() == 0:
            print(
                f"epoch {epoch}",
                "drew " + " ".join(f"{names[label]} {mix[label]:4.0%}" for label in rarest),
                f"accuracy {right.sum() / total.sum():4.0%}, on {names[rarest[0]]} {(right / total)[rarest[0]]:4.0%}",
                f"waited {loader.stats()['wait_seconds'] - waited:.2f} s",
                sep=" | ",
                flush=True,
            )
    dist.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--floor", type=float, default=0.3, help="the share of draws that stays uniform")
    main(**vars(parser.parse_args()))
