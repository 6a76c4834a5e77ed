"""Turns what the daemon has read of a sample into what the dataset would give."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from numpy.typing import NDArray

from ringfeed import _core
from ringfeed._errors import ArgumentError
from ringfeed._parcels import as_tensor
from ringfeed._transforms import Split, split

_DTYPES: list[torch.dtype] = [getattr(torch, name.replace("boolean", "bool")) for name in _core.dtype_names()]


def unstack(fields: list[NDArray[Any]], samples: int) -> list[list[torch.Tensor]]:
    """Each sample's fields, from a batch that is not stacked. They are copies, since the user's code may keep them."""
    unstacked: list[list[torch.Tensor]] = [[] for _ in range(samples)]
    if fields:
        flat, table = fields
        for sample, offset, number, channels_last, axes, *extents in table.tolist():
            dtype, shape = _DTYPES[number], extents[:axes]
            elements = flat[offset : offset + math.prod(shape) * dtype.itemsize].copy()
            if channels_last:
                unstacked[sample].append(as_tensor(elements, dtype, (*shape[1:], shape[0])).permute(2, 0, 1))
            else:
                unstacked[sample].append(as_tensor(elements, dtype, tuple(shape)))
    return unstacked


@dataclass
class FinishArrays:
    dataset: Any = field(compare=False)
    transform: Callable[[Any], Any] | None = field(init=False)

    def __post_init__(self) -> None:
        self.reread()

    def reread(self) -> None:
        self.transform = getattr(self.dataset, "transform", None)

    def __call__(self, fields: list[torch.Tensor]) -> Any:
        return tuple(fields) if self.transform is None else self.transform(tuple(fields))


@dataclass
class FinishImage:
    dataset: Any = field(compare=False)
    channels: int
    split: Split = field(init=False)
    target_transform: Callable[[Any], Any] | None = field(init=False)

    def __post_init__(self) -> None:
        self.split = split(self.dataset.transform, self.channels)
        self.target_transform = getattr(self.dataset, "target_transform", None)

    def reread(self) -> None:
        steps = self.split.steps
        self.__post_init__()
        if self.split.steps != steps:
            raise ArgumentError("The steps of the transform that the daemon runs were changed. Pass native=False.")

    def __call__(self, fields: list[torch.Tensor]) -> Any:
        image, label = self.split.finish(fields[:-1]), int(fields[-1])
        return image, label if self.target_transform is None else self.target_transform(label)
