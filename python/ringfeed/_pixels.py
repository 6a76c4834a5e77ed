"""Describes torchvision's datasets that hold their pixels in memory: the MNIST family and CIFAR."""

import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ringfeed import _core
from ringfeed._arguments import integers
from ringfeed._errors import ArgumentError, UnsupportedError

_GREY = ("MNIST", "FashionMNIST", "KMNIST")
_COLOUR = ("CIFAR10", "CIFAR100")


@dataclass(frozen=True)
class _Pixels:
    """Stands for an array's bytes in a description, so that no rank has to keep a copy just to notice an edit."""

    planes: NDArray[np.uint8] = field(compare=False)
    strides: tuple[int, ...]
    digest: str

    @staticmethod
    def of(planes: NDArray[np.uint8]) -> "_Pixels":
        # In the order of memory, which takes no copy of an array whose axes are only permuted.
        return _Pixels(planes, planes.strides, _core.fingerprint(planes.ravel("K")))

    def packed(self) -> bytes:
        return self.planes.tobytes()


def _is_one_of(dataset: object, names: tuple[str, ...]) -> bool:
    vision = sys.modules.get("torchvision.datasets")
    return vision is not None and any(type(dataset) is getattr(vision, name) for name in names)


def holds_pixels(dataset: object) -> bool:
    return _is_one_of(dataset, _GREY + _COLOUR)


def _planes(dataset: Any) -> NDArray[np.uint8]:
    """A view of `data` with the axes image, channel, row and column."""
    data = dataset.data
    if getattr(data, "dtype", None) is torch.uint8:
        data = data.numpy(force=True)
    grey = _is_one_of(dataset, _GREY)
    if isinstance(data, np.ndarray) and data.dtype == np.uint8:
        if data.ndim == 3:
            return data[:, np.newaxis]
        if data.ndim == 4 and data.shape[3] == 3 and not grey:
            return data.transpose(0, 3, 1, 2)
    found = f"{data.dtype} of shape {tuple(data.shape)}" if hasattr(data, "dtype") else type(data).__name__
    raise UnsupportedError(
        f"{type(dataset).__name__}: the daemon needs `data` to be uint8 of shape (N, H, W{'' if grey else ', 3'}), "
        f"and it is {found}."
    )


def channels_of(dataset: Any) -> int:
    return int(_planes(dataset).shape[1])


def _labels(dataset: Any, samples: int) -> NDArray[np.int64]:
    what = f"{type(dataset).__name__}: targets"
    try:
        labels = integers(what, dataset.targets)
    except ArgumentError as error:
        raise UnsupportedError(str(error)) from None
    if len(labels) < samples:
        raise ArgumentError(f"{what} has {len(labels)} entries, and data has {samples}.")
    # torchvision takes its length from `data` alone.
    return labels[:samples]


def describe_pixels(dataset: Any, steps: list[dict[str, Any]]) -> dict[str, Any]:
    """Reads `data` and `targets` as they are now. Equal descriptions have equal content."""
    planes = _planes(dataset)
    samples, channels, height, width = planes.shape
    return {
        "raw_images": {
            "pixels": _Pixels.of(planes),
            "channels": channels,
            "height": height,
            "width": width,
            "labels": _labels(dataset, samples).tobytes(),
            "transform": steps,
        }
    }
