"""Runs the user's own sampler for the C++ client."""

import pickle
import weakref
from array import array
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ringfeed import _keys
from ringfeed._arguments import from_the_end, length_of
from ringfeed._errors import ArgumentError

_Arrays: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int64]]


class _Counted(int):
    """An epoch that the loader set, as opposed to the same number from the user."""

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


class Supply:
    """C++ refers to this object and its readers only weakly, since the garbage collector cannot see through C++."""

    def __init__(self, sampler: Iterable[Any], whole_batches: bool, dataset: Any, dealt: bool) -> None:
        self.whole_batches = whole_batches
        self.is_sized = hasattr(sampler, "__len__")
        self.allows_keys = False
        self.reader: _Reader | None = None
        self._last_read: Any = None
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
        """Starts the sampler."""
        # Dealing hides the sampler behind `loader.sampler`, so the loader sets its epoch, unless the user does.
        self._counts_epochs &= getattr(self._epochal, "epoch", None) is self._last_set
        if self._counts_epochs:
            self.set_epoch(epoch)
        samples = length_of(self._dataset)
        self.reader = _Reader(iter(self._sampler), self.whole_batches, samples, self.allows_keys)
        return weakref.proxy(self.reader)

    def read(self, reader: "_Reader", wanted: int) -> _Arrays:
        self._last_read = reader
        return reader.read(wanted)

    def take_keys(self, indices: NDArray[np.int64]) -> bytes:
        """For indices of the latest `read`, or of those before it in the same epoch."""
        return bytes(self._last_read.take_keys(indices))


class _Reader:
    def __init__(self, items: Iterator[Any], whole_batches: bool, samples: int, allows_keys: bool) -> None:
        self._items = items
        self._whole_batches = whole_batches
        self._samples = samples
        self._allows_keys = allows_keys
        self._keys: dict[int, bytes] = {}
        self._numbers = count(samples)

    def read(self, wanted: int) -> _Arrays:
        """At least so many indices, with their batches' sizes."""
        # Each batch and key is copied at once, since some samplers fill the same list again.
        if self._whole_batches:
            batches = []
            for batch in self._items:
                if not isinstance(batch, Iterable):
                    raise ArgumentError(f"The batch sampler gave {batch!r}, which is not a list of indices.")
                batches.append(self._numbered(batch))
                wanted -= len(batches[-1])
                if wanted <= 0 or not batches[-1]:
                    break
        else:
            batches = [self._numbered(islice(self._items, wanted))]
        indices = array("q")
        try:
            for batch in batches:
                indices.fromlist(batch)
        except (TypeError, OverflowError) as error:
            raise ArgumentError(
                f"The sampler gave something that is not an index: {error}. Other keys need native=False."
            ) from error
        return from_the_end(np.asarray(indices, np.int64), self._samples), np.fromiter(map(len, batches), np.int64)

    def take_keys(self, indices: NDArray[np.int64]) -> bytes:
        """What those of the indices that are no places in the dataset stand for."""
        if not self._keys:
            return b""
        keys = {number: self._keys.pop(number) for number in indices[indices >= self._samples].tolist()}
        return pickle.dumps(keys, 4) if keys else b""

    def _numbered(self, keys: Iterable[Any]) -> list[Any]:
        if not self._allows_keys:
            return list(keys)
        samples = self._samples
        return [key if type(key) is int and 0 <= key < samples else self._number(key) for key in keys]

    def _number(self, key: Any) -> Any:
        if _keys.is_index(key, self._samples):
            return key
        self._keys[number := next(self._numbers)] = _keys.pack(key)
        return number
