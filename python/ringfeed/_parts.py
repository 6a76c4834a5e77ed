"""A dataset taken apart into what gives its samples: tensors, the daemon, or Python code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from ringfeed._finishing import FinishArrays, FinishImage

Indices: TypeAlias = NDArray[np.int64]
# A leaf, the samples wanted of it, and their places in the batch.
_Hit: TypeAlias = tuple["Leaf", Indices, Indices]


class Leaf:
    bare = False  # True for ringfeed's image datasets without a transform, whose PIL images are collated as bytes.

    def leaves(self) -> Iterator["Leaf"]:
        yield self

    def locate(self, indices: Indices, places: Indices) -> Iterator[_Hit]:
        yield self, indices, places

    def sample(self, index: int, fields: list[torch.Tensor]) -> Any:
        """What the dataset's `__getitem__` would give. `fields` are the daemon's part of it."""
        raise NotImplementedError

    def reread(self) -> None:
        """Takes up what `worker_init_fn` has done to the dataset object."""


@dataclass(frozen=True, eq=False)
class Table(Leaf):
    tensors: Sequence[torch.Tensor]

    def sample(self, index: int, fields: list[torch.Tensor]) -> Any:
        return tuple(tensor[index] for tensor in self.tensors)


@dataclass(frozen=True, eq=False)
class Foreign(Leaf):
    dataset: Any
    reason: str  # Why the daemon cannot stand in for it.
    bare: bool = False

    def sample(self, index: int, fields: list[torch.Tensor]) -> Any:
        return self.dataset[index]


@dataclass(frozen=True)
class Decoded(Leaf):
    """Samples that the daemon reads."""

    finish: FinishArrays | FinishImage
    reason: str | None = None  # Why each sample has to pass through `finish`.
    views: int | None = None  # If set, a batch has so many of its first fields in a list of their own.
    bare: bool = False

    def sample(self, index: int, fields: list[torch.Tensor]) -> Any:
        return self.finish(fields)

    def reread(self) -> None:
        self.finish.reread()


@dataclass(frozen=True)
class Chosen:
    part: "Part"
    indices: Indices

    def leaves(self) -> Iterator[Leaf]:
        return self.part.leaves()

    def locate(self, indices: Indices, places: Indices) -> Iterator[_Hit]:
        return self.part.locate(self.indices[indices], places)


@dataclass(frozen=True)
class Joined:
    parts: "Sequence[Part]"
    starts: Indices

    def leaves(self) -> Iterator[Leaf]:
        for part in self.parts:
            yield from part.leaves()

    def locate(self, indices: Indices, places: Indices) -> Iterator[_Hit]:
        numbers = np.searchsorted(self.starts, indices, side="right") - 1
        for number in np.unique(numbers):
            own = numbers == number
            yield from self.parts[number].locate(indices[own] - self.starts[number], places[own])


Part: TypeAlias = Leaf | Chosen | Joined
