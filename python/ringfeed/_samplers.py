"""ringfeed's samplers. They only describe an order: the daemon draws it. Each copies what it is given."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Sampler

from ringfeed import _core
from ringfeed._arguments import Numbers, integer, integers, reals
from ringfeed._errors import ArgumentError


class NativeSampler(Sampler[int]):
    def _describe(self) -> dict[str, Any]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[int]:
        raise ArgumentError(f"{type(self).__name__} is drawn by the daemon: give it to ringfeed.DataLoader itself.")


class Weighted(NativeSampler):
    """Draws samples in proportion to their weights, which the loader can change between epochs.

    Args:
        weights: One per sample. Without any, the draw starts uniform, and samples that were never reported take
            the largest reported weight, so that none starves.
        num_samples: Draws per epoch in the whole job. The default is the dataset's size.
        replacement: Whether a sample can be drawn more than once in an epoch.
        floor: The share of draws that is kept uniform.
        per_rank: Each rank draws from weights of its own.
    """

    def __init__(
        self,
        weights: Numbers | None = None,
        num_samples: int | None = None,
        replacement: bool = True,
        floor: float = 0,
        per_rank: bool = False,
    ) -> None:
        self.weights = None if weights is None else reals("Weighted: weights", weights).astype(np.float64)
        self.num_samples, self.replacement, self.floor, self.per_rank = num_samples, replacement, floor, per_rank
        vars(self).update(self._arguments())
        if self.weights is not None:
            self.weights.flags.writeable = False  # An edit in place would go unnoticed. Assigning new ones works.
        if self.weights is not None and self.weights.size == 0:
            raise ArgumentError("Weighted: weights is empty. Give one per sample, or None to start uniform.")
        _core.check_sampler(self._describe(), self.weights)

    def _arguments(self) -> dict[str, Any]:
        """As plain values, also where they were assigned since."""
        try:
            floor = float(self.floor)
        except (TypeError, ValueError):
            raise ArgumentError(f"Weighted: floor must be a number from 0 to 1, not {self.floor!r}.") from None
        draws = None if self.num_samples is None else integer("Weighted: num_samples", self.num_samples)
        return {
            "num_samples": draws,
            "replacement": bool(self.replacement),
            "floor": floor,
            "per_rank": bool(self.per_rank),
        }

    def _describe(self) -> dict[str, Any]:
        return {"weighted": self._arguments()}


class Balanced(NativeSampler):
    """A quota of each class per epoch. A sample repeats only after all others of its class have come.

    Args:
        labels: One number or name per sample. The default is the dataset's, through Subset and ConcatDataset.
        per_class: The size of the smallest class, the mean size, that of the largest, a number, or a mapping from
            label to number. A class that a mapping leaves out keeps its size.
    """

    def __init__(
        self,
        labels: Numbers | Sequence[str] | None = None,
        per_class: Literal["min", "mean", "max"] | int | Mapping[Any, int] = "mean",
    ) -> None:
        self._labels = None if labels is None else _Categories("Balanced: labels", labels)
        self._per_class: object
        if isinstance(per_class, Mapping):
            self._per_class = [
                (
                    integer("Balanced: a key of per_class", key) if self._labels is None else self._labels.code_of(key),
                    integer("Balanced: a quota", count),
                )
                for key, count in per_class.items()
            ]
        else:
            self._per_class = per_class if isinstance(per_class, str) else integer("Balanced: per_class", per_class)
        _core.check_sampler(self._describe(), None)

    def _describe(self) -> dict[str, Any]:
        return {"balanced": {"labels": self._labels and self._labels.packed, "per_class": self._per_class}}


class Grouped(NativeSampler):
    """Every batch comes from one group, and all ranks are on the same group in a step.

    Args:
        groups: One number or name per sample.
        weights: One per group, as a mapping or in the groups' sorted order: each step's group is drawn by them.
            Without any, an epoch has every sample once.
    """

    def __init__(self, groups: Numbers | Sequence[str], weights: Numbers | Mapping[Any, float] | None = None) -> None:
        self._groups = _Categories("Grouped: groups", groups)
        if isinstance(weights, Mapping):
            by_code = {self._groups.code_of(group): weight for group, weight in weights.items()}
            weights = [by_code[code] for code in sorted(by_code)]
        self._weights = None if weights is None else reals("Grouped: weights", weights).tolist()
        if self._weights == []:
            raise ArgumentError("Grouped: weights is empty. Give one per group, or None for every sample once.")
        _core.check_sampler(self._describe(), None)

    def _describe(self) -> dict[str, Any]:
        return {"grouped": {"groups": self._groups.packed, "weights": self._weights}}


class Bucketed(NativeSampler):
    """Batches of similar length, which are similar across ranks in a step, and equally many in each epoch.

    It may be the loader's `batch_sampler` or its `sampler`. A `batch_size` above 1 limits a batch's samples as well.

    Args:
        lengths: One whole number per sample.
        max_length: The limit for a batch's padded size: its samples times its longest length.
    """

    def __init__(self, lengths: Numbers, max_length: int) -> None:
        self._lengths = integers("Bucketed: lengths", lengths).tobytes()
        self._max_length = integer("Bucketed: max_length", max_length)
        _core.check_sampler(self._describe(), None)

    def _describe(self) -> dict[str, Any]:
        return {"bucketed": {"lengths": self._lengths, "max_length": self._max_length}}


class _Categories:
    """Labels of any sortable kind, as their ranks among the distinct ones."""

    def __init__(self, what: str, labels: Numbers | Sequence[str]) -> None:
        self._what = what
        try:
            array: NDArray[Any] = labels.numpy(force=True) if isinstance(labels, torch.Tensor) else np.asarray(labels)
            self._distinct, codes = np.unique(array, return_inverse=True)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"{what} must be one number or name per sample: {error}") from error
        if array.size == 0 or array.shape[1:] not in [(), (1,)] or array.ndim == 0:
            raise ArgumentError(f"{what} must be one per sample, but have the shape {array.shape}.")
        self.packed = codes.astype(np.int64).tobytes()

    def code_of(self, label: Any) -> int:
        found = np.flatnonzero(self._distinct == label)
        if found.size == 0:
            raise ArgumentError(f"{self._what} do not include {label!r}.")
        return int(found[0])
