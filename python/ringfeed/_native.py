"""Describes a dataset object to the daemon, and finds out which of its parts stay in Python."""

import sys
from collections.abc import Callable, Sized
from functools import partial
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset, Subset, TensorDataset

from ringfeed import _core, _tables
from ringfeed._arguments import from_the_end, integers, length_of
from ringfeed._arrays import Arrays, Patches
from ringfeed._datasets import ImageFolder, Images, Named
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._finishing import FinishArrays, FinishImage
from ringfeed._parts import Chosen, Decoded, Foreign, Indices, Joined, Part, Table
from ringfeed._pixels import channels_of, describe_pixels, holds_pixels
from ringfeed._shards import Shards

Description = dict[str, Any]


def _pack_indices(indices: Any, samples: int) -> tuple[bytes, Indices]:
    chosen = from_the_end(integers("Subset: indices", indices), samples)
    return chosen.tobytes(), chosen


def _as_tuples(rows: Any) -> list[Any]:
    return list(map(tuple, rows))


def _labels_of(dataset: Any) -> Indices:
    if type(dataset) is TensorDataset:
        return _tables.labels(dataset.tensors)
    name = next((name for name in ("targets", "labels") if hasattr(dataset, name)), None)
    if name is None:
        raise ArgumentError(f"Balanced: {type(dataset).__name__} has no `targets` or `labels`. Pass labels.")
    return integers(f"Balanced: the dataset's {name}", getattr(dataset, name))


def _is_bare(dataset: Any) -> bool:
    return isinstance(dataset, Images | Shards) and dataset.transform is None


def _decoded_images(dataset: Any, channels: int = 3) -> tuple[list[Any], Decoded]:
    finish = FinishImage(dataset, channels)
    reason = finish.split.reason or (None if finish.target_transform is None else "The dataset has a target_transform.")
    return finish.split.steps, Decoded(finish, reason, finish.split.views, _is_bare(dataset))


class Describer:
    """Reads a dataset as it is now. Long lists are packed again only when they have changed.

    `native` is the loader's argument. A dataset may lack a length only if the user's own sampler gives its keys.
    """

    def __init__(self, needs_labels: bool, needs_length: bool, native: bool | None) -> None:
        self._needs_labels = needs_labels
        self._needs_length = needs_length
        self._native = native
        self._packed: dict[object, tuple[list[Any], Any]] = {}
        self._earlier = self._packed

    def describe(self, dataset: Any) -> tuple[Description, Part]:
        if not isinstance(dataset, Sized) and self._needs_length:
            raise ArgumentError(f"{type(dataset).__name__} has no __len__. Add one, or give the loader a sampler.")
        self._earlier, self._packed = self._packed, {}
        try:
            return self._describe(dataset)
        finally:
            self._earlier = self._packed

    def _describe(self, dataset: Any) -> tuple[Description, Part]:
        if type(dataset) is Subset:
            return self._describe_subset(dataset)
        if type(dataset) is ConcatDataset:
            described, parts = zip(*map(self._describe, dataset.datasets), strict=True)
            starts = np.cumsum([0, *map(len, dataset.datasets[:-1])])  # type: ignore[arg-type]
            return {"concat": {"datasets": described}}, Joined(parts, starts)
        try:
            if self._native is not None and not self._native:
                raise UnsupportedError("The loader has native=False.")
            return self._describe_natively(dataset)
        except UnsupportedError as error:
            if self._native:
                raise
            return self._held(dataset), Foreign(dataset, str(error), _is_bare(dataset))

    def _describe_subset(self, subset: Any) -> tuple[Description, Part]:
        described, part = self._describe(subset.dataset)
        if isinstance(part, Table | Foreign) and getattr(subset.indices, "ndim", 1) != 1 and not self._native:
            return self._held(subset), Foreign(subset, "A Subset's indices have several axes, which its samples keep.")
        samples = length_of(subset.dataset)
        try:
            packed, indices = self._pack((id(subset), samples), subset.indices, partial(_pack_indices, samples=samples))
        except ArgumentError:
            if not isinstance(part, Foreign):
                raise
            packed, indices = b"", np.array([-1])
        if isinstance(part, Foreign) and not ((indices >= 0) & (indices < samples)).all():
            return self._held(subset), Foreign(subset, part.reason)  # They are keys, which the dataset may know.
        return {"subset": {"datasets": [described], "indices": packed}}, Chosen(part, indices)

    def _held(self, dataset: Any) -> Description:
        """For samples that the trainer fetches."""
        return {
            "indices": {
                "size": len(dataset) if self._needs_length else length_of(dataset),
                "labels": _labels_of(dataset).tobytes() if self._needs_labels else None,
                "fingerprint": _tables.fingerprint(dataset.tensors) if type(dataset) is TensorDataset else "",
            }
        }

    def _describe_natively(self, dataset: Any) -> tuple[Description, Part]:
        if type(dataset) is TensorDataset:
            return self._held(dataset), Table(tuple(dataset.tensors))
        if type(dataset) in (Arrays, Patches):
            reason = None if dataset.transform is None else "The dataset has a transform."
            return dataset._describe(), Decoded(FinishArrays(dataset), reason)
        if type(dataset) is Named:
            return {"named": dataset.name}, Decoded(FinishArrays(dataset))
        if type(dataset) is Shards:
            steps, part = _decoded_images(dataset)
            return dataset._describe(steps), part
        if holds_pixels(dataset):
            steps, part = _decoded_images(dataset, channels_of(dataset))
            return describe_pixels(dataset, steps), part
        paths, labels = self._files_of(dataset)
        steps, part = _decoded_images(dataset)
        turn = isinstance(dataset, Images) and bool(dataset.apply_exif_orientation)
        return {"images": {"paths": paths, "labels": labels, "transform": steps, "apply_exif_orientation": turn}}, part

    def _files_of(self, dataset: Any) -> tuple[bytes, bytes]:
        if type(dataset) in (Images, ImageFolder):
            paths = self._pack(id(dataset), dataset.paths, _core.pack_paths)
            return paths, integers("Images: labels", dataset.targets).tobytes()
        vision = sys.modules.get("torchvision.datasets")
        if vision is None or type(dataset) not in (vision.ImageFolder, vision.ImageNet):
            raise UnsupportedError(
                f"The daemon cannot run a dataset of type {type(dataset).__qualname__}. It runs torchvision's "
                "ImageFolder, ImageNet, MNIST, FashionMNIST, KMNIST, CIFAR10 and CIFAR100, ringfeed's datasets, and "
                "torch's TensorDataset, Subset and ConcatDataset, but no subclass of them."
            )
        if dataset.loader not in (vision.folder.default_loader, vision.folder.pil_loader):
            raise UnsupportedError("The daemon cannot run a dataset's custom `loader`.")
        packed: tuple[bytes, bytes] = self._pack(id(dataset), dataset.samples, _core.pack_samples, _as_tuples)
        return packed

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
