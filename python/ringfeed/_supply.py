"""Runs the user's own sampler for the C++ client."""

import operator
import weakref
from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ringfeed._errors import ArgumentError

_Arrays: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int64]]


class _Counted(int):
    """An epoch that the loader set, as opposed to the same number from the user."""

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


class Supply:
    """C++ refers to this object and its readers only weakly, since the garbage collector cannot see through C++."""

    def __init__(self, sampler: Iterable[Any], whole_batches: bool, dataset: Sized, dealt: bool) -> None:
        self.whole_batches = whole_batches
        self.is_sized = hasattr(sampler, "__len__")
        self.reader: Callable[[int], _Arrays] | None = None
        self._sampler: Any = sampler
        self._dataset = dataset
        # A batch sampler usually leaves the epoch to the sampler that it wraps.
        inner = sampler if hasattr(sampler, "set_epoch") else getattr(sampler, "sampler", None)
        self._epochal: Any = inner if hasattr(inner, "set_epoch") else None
        self._last_set = getattr(self._epochal, "epoch", None)
        self._counts_epochs = dealt and self.epoch == 0

    @property
    def epoch(self) -> int | None:
        """The sampler's own, if it shows one."""
        epoch = getattr(self._epochal, "epoch", None)
        return int(epoch) if isinstance(epoch, int | np.integer) else None

    def size(self) -> int:
        return len(self._sampler)

    def set_epoch(self, epoch: int) -> None:
        if self._epochal is not None:
            self._epochal.set_epoch(_Counted(epoch) if self._counts_epochs else epoch)
            self._last_set = getattr(self._epochal, "epoch", None)

    def open(self, epoch: int) -> Any:
        """Starts the sampler. The result reads at least so many indices, and gives them with their batches' sizes."""
        # Dealing hides the sampler behind `loader.sampler`, so the loader sets its epoch, unless the user does.
        self._counts_epochs &= getattr(self._epochal, "epoch", None) is self._last_set
        if self._counts_epochs:
            self.set_epoch(epoch)
        items = iter(self._sampler)

        def read(count: int) -> _Arrays:
            return self._pack(_read_batches(items, count) if self.whole_batches else [list(islice(items, count))])

        self.reader = read
        return weakref.proxy(read)

    def _pack(self, batches: list[list[Any]]) -> _Arrays:
        try:
            indices = np.fromiter(map(operator.index, chain.from_iterable(batches)), np.int64)
        except (TypeError, OverflowError) as error:
            raise ArgumentError(f"The sampler gave something that is not an index: {error}") from error
        samples = len(self._dataset)
        indices[(indices < 0) & (indices >= -samples)] += samples
        return indices, np.fromiter(map(len, batches), np.int64)


def _read_batches(items: Iterator[Any], count: int) -> list[list[Any]]:
    batches = []
    for batch in items:
        if not isinstance(batch, Iterable):
            raise ArgumentError(f"The batch sampler gave {batch!r}, which is not a list of indices.")
        # Copied at once, since some samplers fill the same list again.
        batches.append(list(batch))
        count -= len(batches[-1])
        if count <= 0 or not batches[-1]:
            break
    return batches
