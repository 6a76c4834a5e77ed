"""What a loader is asked to do, and what the files in loaders/ give back. Imported in every peer's environment."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

# train:   RandomResizedCrop(224) and a flip.
# augment: the same, then TrivialAugmentWide and RandomErasing.
# eval:    Resize(256) and CenterCrop(224).
# small:   RandomCrop(32, padding=4) and a flip.
Recipe = Literal["train", "augment", "eval", "small"]
CROP, RESIZE = 224, 256
SMALL, PADDING = 32, 4
ERASING = 0.1

# Called for each turn, off the clock. Gives something that yields one epoch of (images, labels) each time it is
# iterated, and that has none of those batches ready beforehand.
Turn = Callable[[], AbstractContextManager[Iterable[Any]]]


@dataclass(frozen=True)
class Task:
    files: list[str]  # Whole batches of them.
    recipe: Recipe
    batch_size: int
    scratch: Path
    antialias: bool

    @property
    def batches(self) -> int:
        return len(self.files) // self.batch_size

    @property
    def side(self) -> int:
        return SMALL if self.recipe == "small" else CROP
