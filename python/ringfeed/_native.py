"""Describes a dataset object to the daemon, or says why the daemon cannot stand in for it."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ringfeed import _transforms
from ringfeed._arguments import integers
from ringfeed._datasets import ImageFolder, Images, Named
from ringfeed._errors import ArgumentError, UnsupportedError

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


class Describer:
    """Reads datasets as they are now. Long lists are packed again only when they have changed."""

    def __init__(self) -> None:
        self._packed: dict[int, tuple[list[Any], Any]] = {}

    def describe(self, dataset: Any) -> Description:
        if type(dataset) in (Images, ImageFolder):
            paths = self._pack(dataset, dataset.paths, _pack_paths, list)
            labels = integers("Images: labels", dataset.targets).tobytes()
            return _images(paths, labels, dataset.transform, dataset.apply_exif_orientation)
        if type(dataset) is Named:
            return {"named": dataset.name}
        vision = sys.modules.get("torchvision.datasets")
        if vision is not None and type(dataset) in (vision.ImageFolder, vision.ImageNet):
            if dataset.loader not in (vision.folder.default_loader, vision.folder.pil_loader):
                raise UnsupportedError("The daemon cannot run a dataset's custom `loader`. Leave it at its default.")
            if dataset.target_transform is not None:
                raise UnsupportedError("The daemon cannot run a `target_transform`. Change `samples` instead.")
            if dataset.transform is None:
                raise UnsupportedError("Without a transform, the samples are PIL images. Add v2.PILToTensor().")
            paths, labels = self._pack(dataset, dataset.samples, _pack_samples, lambda rows: list(map(tuple, rows)))
            return _images(paths, labels, dataset.transform, False)
        raise UnsupportedError(
            f"The daemon cannot run a dataset of type {type(dataset).__qualname__}. It runs torchvision's ImageFolder "
            "and ImageNet, and ringfeed's ImageFolder, Images and Named, but no subclass of them."
        )

    def _pack(self, owner: object, rows: Any, pack: Callable[[Any], Any], freeze: Callable[[Any], list[Any]]) -> Any:
        # Comparing is quick, since the rows that have not changed are the very same objects.
        known = self._packed.get(id(owner))
        if known is None or type(rows) is not list or known[0] != rows:
            frozen = freeze(rows)
            known = self._packed[id(owner)] = frozen, pack(frozen)
        return known[1]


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
