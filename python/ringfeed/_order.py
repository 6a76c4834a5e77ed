"""Decides who makes a loader's order: the daemon where it can do the same, else the user's sampler."""

import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DistributedSampler, RandomSampler, SequentialSampler, WeightedRandomSampler

from ringfeed import _core
from ringfeed._arguments import reals
from ringfeed._errors import ArgumentError
from ringfeed._samplers import Balanced, Bucketed, NativeSampler, Weighted
from ringfeed._supply import Supply


class Order:
    """`sampler` is a batch sampler if `whole_batches`."""

    def __init__(self, sampler: Iterable[Any], whole_batches: bool, dataset: Any, distributed: bool | None) -> None:
        self.sampler: Any = sampler
        self._whole_batches = whole_batches
        self._dataset = dataset
        self._distributed = distributed
        self.dealt = isinstance(sampler, NativeSampler) if distributed is None else bool(distributed)
        self.needs_labels = isinstance(sampler, Balanced) and sampler._labels is None
        self.weights = sampler.weights if isinstance(sampler, Weighted) else None
        if self.dealt and (sharded := _sharding_part(sampler)) is not None:
            raise ArgumentError(
                f"{type(sharded).__name__} already gives each rank its part, and distributed=True would split that "
                "again. Leave out one of the two."
            )
        if whole_batches and isinstance(sampler, NativeSampler) and not isinstance(sampler, Bucketed):
            raise ArgumentError(f"{type(sampler).__name__} is no batch sampler. Pass it as sampler, with a batch_size.")

        self._last_weights: NDArray[Any] | None = None
        self.description = (
            self._describe_natively(dataset) if not whole_batches or isinstance(sampler, Bucketed) else None
        )
        self._supply = None
        if self.description is None:
            self._supply = Supply(sampler, whole_batches, dataset, self.dealt)
            self.description = weakref.proxy(self._supply)

    def anew(self, dealt: bool) -> "Order":
        return Order(self.sampler, self._whole_batches, self._dataset, dealt)

    def __getstate__(self) -> tuple[Any, ...]:
        counts_epochs = self._supply is not None and self._supply._counts_epochs
        return self.sampler, self._whole_batches, self._dataset, self._distributed, counts_epochs

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Order.__init__(self, *state[:-1])
        if self._supply is not None:
            self._supply._counts_epochs = state[-1]

    def _describe_natively(self, dataset: Any) -> object:
        sampler = self.sampler
        if isinstance(sampler, NativeSampler):
            return sampler._describe()
        if type(sampler) is WeightedRandomSampler:
            return Weighted(None, sampler.num_samples, sampler.replacement)._describe()
        if type(sampler) is SequentialSampler and sampler.data_source is dataset:
            return "sequential"
        plain = type(sampler) is RandomSampler and not sampler.replacement and sampler._num_samples is None
        return "shuffled" if plain and sampler.data_source is dataset else None

    @property
    def is_native(self) -> bool:
        return self._supply is None

    @property
    def is_weighted(self) -> bool:
        return isinstance(self.sampler, Weighted) or type(self.sampler) is WeightedRandomSampler

    @property
    def is_sharded(self) -> bool:
        """Whether the sampler gives each rank its part by itself."""
        return _sharding_part(self.sampler) is not None

    @property
    def is_shared(self) -> bool:
        """Whether one rank's state holds all that the others need."""
        return self.dealt and not (isinstance(self.sampler, Weighted) and self.sampler.per_rank)

    @property
    def is_undealt_by_choice(self) -> bool:
        return self._distributed is not None and not self.dealt

    def allow_keys(self, allowed: bool) -> None:
        if self._supply is not None:
            self._supply.allows_keys = allowed

    def take_reader(self) -> object:
        """The running sampler of the epoch that has just started it, for that epoch to keep alive."""
        if self._supply is None:
            return None
        reader, self._supply.reader = self._supply.reader, None
        return reader

    @property
    def epoch(self) -> int | None:
        return None if self._supply is None else self._supply.epoch

    def set_epoch(self, epoch: int) -> None:
        if self._supply is not None:
            self._supply.set_epoch(epoch)

    def refresh(self, loader: _core.Loader) -> None:
        """Passes on a weighted sampler's present arguments, apart from its weights."""
        weighted = type(self.sampler) in (Weighted, WeightedRandomSampler)
        if weighted and (now := self._describe_natively(None)) != self.description:
            loader.set_sampler(now)
            self.description = now

    def reread_weights(self, loader: _core.Loader, only_first: bool = False) -> None:
        """Passes on the sampler's `weights` if they have changed. Of a dealt WeightedRandomSampler, rank 0's count."""
        if isinstance(self.sampler, Weighted) and self.sampler.weights is not self.weights:
            loader.set_weights(reals("Weighted: weights", self.sampler.weights))
            self.weights = self.sampler.weights
        if type(self.sampler) is not WeightedRandomSampler or (only_first and self._last_weights is not None):
            return
        weights = reals("WeightedRandomSampler: weights", self.sampler.weights)
        if self._last_weights is None or not np.array_equal(weights, self._last_weights):
            try:
                if not self.dealt or loader.rank() == 0:
                    loader.set_weights(weights)
            except ArgumentError as error:
                raise ArgumentError(str(error).replace("set_weights", "WeightedRandomSampler", 1)) from None
            self._last_weights = weights.copy()

    def note_loaded(self, has_weights: bool) -> None:
        """A loaded state's weights hold until the sampler's change."""
        if type(self.sampler) is WeightedRandomSampler:
            self._last_weights = reals("weights", self.sampler.weights).copy() if has_weights else None


def _sharding_part(sampler: object) -> object:
    for one in (sampler, getattr(sampler, "sampler", None)):
        if isinstance(one, DistributedSampler) or (hasattr(one, "num_replicas") and hasattr(one, "rank")):
            return one
    return None
