"""torch's DataLoader, with either of torchvision's decoders."""

import contextlib
from collections.abc import Iterator
from functools import partial

import torch
from task import Task, Turn
from torch.utils.data import DataLoader, Dataset
from torchvision.datasets.folder import pil_loader
from torchvision.io import ImageReadMode, decode_image

from loaders.recipes import transform


class Files(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, task: Task, pillow: bool) -> None:
        self.paths, self.transform = task.files, transform(task.recipe, from_pillow=pillow)
        self.read = pil_loader if pillow else partial(decode_image, mode=ImageReadMode.RGB)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.transform(self.read(self.paths[index])), 0


@contextlib.contextmanager
def opened(task: Task, workers: int, pillow: bool) -> Iterator[Turn]:
    """Its workers live through all rounds, and rest between epochs."""
    data = Files(task, pillow)
    loader = DataLoader(data, task.batch_size, True, num_workers=workers, persistent_workers=True, in_order=False)
    yield lambda: contextlib.nullcontext(loader)
