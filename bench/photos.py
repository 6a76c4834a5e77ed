"""The photo workload: ImageNet's training augmentation on JPEG files."""

import contextlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import photo_files
import torch
from harness import CORES, Contender, Workload
from torch.utils.data import DataLoader, Dataset
from torchvision.datasets.folder import pil_loader
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

import ringfeed

BATCH_SIZE = 64
# A DataLoader's worker makes whole batches, so a shorter epoch would leave many of them idle.
EPOCH_SIZE = 8 * BATCH_SIZE * CORES


class Files(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, paths: list[str], read: Callable[[str], Any], transform: Callable[[Any], torch.Tensor]) -> None:
        self.paths, self.read, self.transform = paths, read, transform

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.transform(self.read(self.paths[index])), 0


def read_tensor(path: str) -> Any:
    return decode_image(path, ImageReadMode.RGB)


def peer(name: str, data: Files) -> Contender:
    """Its workers live through all rounds, and rest between epochs."""
    loader = DataLoader(data, BATCH_SIZE, shuffle=True, num_workers=CORES, persistent_workers=True, in_order=False)
    return Contender(name, lambda: contextlib.nullcontext(loader))


def workload(folder: Path | None, scratch: Path) -> Workload:
    files, origin = photo_files.choose(folder, scratch)
    paths = list(itertools.islice(itertools.cycle(map(str, files)), EPOCH_SIZE))
    augment = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
    from_pillow = v2.Compose([*augment, v2.PILToTensor()])
    data = ringfeed.Images(paths, [0] * len(paths), from_pillow)
    return Workload(
        title=f"Photos: RandomResizedCrop(224) and flip, uint8, batch {BATCH_SIZE}, shuffled\n"
        f"{len(paths):,} images an epoch, from {len(set(paths)):,} {origin}",
        unit="img/s",
        # A new loader for each turn, since one that stayed open would work ahead while the clock is off.
        ringfeed=Contender("ringfeed", lambda: ringfeed.DataLoader(data, BATCH_SIZE, shuffle=True, cache=False)),
        peers=[
            peer("DataLoader, Pillow", Files(paths, pil_loader, from_pillow)),
            peer("DataLoader, decode_image", Files(paths, read_tensor, v2.Compose(augment))),
        ],
    )
