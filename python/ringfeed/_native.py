"""Describes a dataset object to the daemon, or says why the daemon cannot stand in for it."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset, Subset, TensorDataset

from ringfeed import _transforms
from ringfeed._arguments import integers
from ringfeed._arrays import Arrays, Patches
from ringfeed._datasets import ImageFolder, Images, Named
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._pixels import describe_pixels, holds_pixels
from ringfeed._rows import Chosen, Indices, Joined, Rows, Table
from ringfeed._shards import Shards

Description = dict[str, Any]


def _pack_paths(paths: Sequence[Any]) -> bytes:
    try:
        return os.fsencode("\0".join([*map(os.fspath, paths), ""]))
    except TypeError as error:
        raise ArgumentError(f"The dataset holds something that is not a path: {error}") from error


def _pack_samples(samples: Sequence[tuple[Any, Any]]) -> tuple[bytes, bytes]:
    labels = [label for _, label in samples]
    if others := set(map(type, labels)) - {int, np.int64}:
        raise UnsupportedError(
            f"The daemon needs int labels, and `samples` has labels of type {others.pop().__name__}."
        )
    return _pack_paths([path for path, _ in samples]), np.array(labels, np.int64).tobytes()


def _pack_indices(indices: Any, samples: int) -> tuple[bytes, Indices]:
    chosen = integers("Subset: indices", indices)
    chosen = np.where((chosen < 0) & (chosen >= -samples), chosen + samples, chosen)
    return chosen.tobytes(), chosen


def _as_tuples(rows: Any) -> list[Any]:
    return list(map(tuple, rows))


class Describer:
    """Reads a dataset as it is now. Long lists are packed again only when they have changed."""

    def __init__(self, needs_labels: bool) -> None:
        self._needs_labels = needs_labels
        self._packed: dict[object, tuple[list[Any], Any]] = {}
        self._earlier = self._packed

    def describe(self, dataset: Any) -> tuple[Description, Rows | None]:
        """What the daemon needs to know, and how to gather the samples that it does not have."""
        self._earlier, self._packed = self._packed, {}
        try:
            return self._describe(dataset)
        finally:
            self._earlier = self._packed

    def _describe(self, dataset: Any) -> tuple[Description, Rows | None]:
        if type(dataset) is TensorDataset:
            table = Table(tuple(dataset.tensors))
            labels = table.labels().tobytes() if self._needs_labels else None
            return {"indices": {"size": len(dataset), "labels": labels, "fingerprint": table.fingerprint()}}, table
        if type(dataset) is Subset:
            part, rows = self._describe(dataset.dataset)
            samples = len(dataset.dataset)  # type: ignore[arg-type]
            packed, indices = self._pack(
                (id(dataset), samples), dataset.indices, partial(_pack_indices, samples=samples)
            )
            return {"subset": {"datasets": [part], "indices": packed}}, rows and Chosen(rows, indices)
        if type(dataset) is ConcatDataset:
            parts, each = zip(*map(self._describe, dataset.datasets), strict=True)
            starts = np.cumsum([0, *map(len, dataset.datasets[:-1])])  # type: ignore[arg-type]
            return {"concat": {"datasets": parts}}, Joined(each, starts) if any(each) else None
        return self._describe_files(dataset), None

    def _describe_files(self, dataset: Any) -> Description:
        if type(dataset) in (Images, ImageFolder):
            paths = self._pack(id(dataset), dataset.paths, _pack_paths)
            labels = integers("Images: labels", dataset.targets).tobytes()
            return _images(paths, labels, dataset.transform, dataset.apply_exif_orientation)
        if type(dataset) in (Arrays, Patches):
            return dict(dataset._describe())
        if type(dataset) is Named:
            return {"named": dataset.name}
        if type(dataset) is Shards:
            return dataset.describe(_transforms.describe(dataset.transform))
        if holds_pixels(dataset):
            return describe_pixels(dataset, _transforms.describe(_torchvision_transform(dataset)))
        vision = sys.modules.get("torchvision.datasets")
        if vision is not None and type(dataset) in (vision.ImageFolder, vision.ImageNet):
            if dataset.loader not in (vision.folder.default_loader, vision.folder.pil_loader):
                raise UnsupportedError("The daemon cannot run a dataset's custom `loader`. Leave it at its default.")
            paths, labels = self._pack(id(dataset), dataset.samples, _pack_samples, _as_tuples)
            return _images(paths, labels, _torchvision_transform(dataset), False)
        raise UnsupportedError(
            f"The daemon cannot run a dataset of type {type(dataset).__qualname__}. It runs torchvision's ImageFolder, "
            "ImageNet, MNIST, FashionMNIST, KMNIST, CIFAR10 and CIFAR100, ringfeed's ImageFolder, Images, Shards, "
            "Arrays, Patches and Named, and torch's TensorDataset, Subset and ConcatDataset, but no subclass of them."
        )

    def _pack(
        self, key: object, rows: Any, pack: Callable[[Any], Any], freeze: Callable[[Any], list[Any]] = list
    ) -> Any:
        if type(rows) is not list:
            return pack(rows)
        # Comparing is quick, since the rows that have not changed are the very same objects.
        known = self._packed.get(key) or self._earlier.get(key)
        if known is None or known[0] != rows:
            known = freeze(rows), pack(rows)
        self._packed[key] = known
        return known[1]


def _torchvision_transform(dataset: Any) -> object:
    if dataset.target_transform is not None:
        raise UnsupportedError("The daemon cannot run a `target_transform`. Change the dataset's labels instead.")
    if dataset.transform is None:
        raise UnsupportedError("Without a transform, the samples are PIL images. Add v2.PILToTensor().")
    return dataset.transform


def _images(paths: bytes, labels: bytes, transform: object, apply_exif_orientation: bool) -> Description:
    steps = _transforms.describe(transform)
    return {
        "images": {
            "paths": paths,
            "labels": labels,
            "transform": steps,
            "apply_exif_orientation": apply_exif_orientation,
        }
    }
