"""The `sampler` and `batch_sampler` of a loader that deals one order out to the ranks."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DistributedSampler, Sampler

from ringfeed._arguments import Numbers
from ringfeed._callers import is_fabric_iterating, is_torch_iterating
from ringfeed._client import Client
from ringfeed._errors import UnsupportedError


class RankSampler(DistributedSampler[int]):
    """This rank's part of the order. Frameworks that see a DistributedSampler do not shard the data again.

    `sampler` is the one that the loader was given. The methods are the loader's own.
    """

    def __init__(self, client: Client, dataset: Any, sampler: object, shuffle: bool, drop_last: bool) -> None:
        # DistributedSampler's constructor needs the process group, which may not have started yet.
        self._client = client
        self.dataset = dataset
        self.sampler = sampler
        self.shuffle = shuffle
        self.drop_last = drop_last

    @property
    def rank(self) -> int:  # type: ignore[override]
        return self._client.placed().rank()

    @property
    def num_replicas(self) -> int:  # type: ignore[override]
        return self._client.placed().world_size()

    @property
    def num_samples(self) -> int:  # type: ignore[override]
        return self._client.sized().num_samples()

    @property
    def epoch(self) -> int:  # type: ignore[override]
        return self._client.core.epoch()

    @property
    def weights(self) -> NDArray[np.float64]:
        return self._client.weights()

    @weights.setter
    def weights(self, weights: Numbers) -> None:
        self._client.set_weights(weights)

    def __iter__(self) -> Iterator[int]:
        """This rank's indices in the coming epoch, as far as it alone can tell. Advances nothing."""
        return chain.from_iterable(self._batches())

    def _batches(self) -> list[list[int]]:
        if is_torch_iterating():
            raise UnsupportedError(
                "One of torch's loaders is reading the sampler of a ringfeed.DataLoader, and would run without its "
                "epochs, shared seed and weights. Iterate the ringfeed loader itself. To resume, use "
                "ringfeed.hf.skip_first_batches in place of Accelerate's, or ringfeed.hf.Trainer in place of "
                "transformers'. To prepare it, use Accelerator.prepare."
            )
        return self._client.ready().peek_order()

    def set_epoch(self, epoch: int) -> None:
        if epoch != self._client.ignored_epoch and not is_fabric_iterating():
            self._client.set_epoch(epoch)

    def set_weights(self, weights: Numbers) -> None:
        self._client.set_weights(weights)

    def update_weights(self, indices: Numbers, values: Numbers) -> None:
        self._client.update_weights(indices, values)

    def sync(self) -> None:
        self._client.sync()


class RankBatchSampler(Sampler[list[int]]):
    """This rank's batches, likewise."""

    def __init__(self, sampler: RankSampler, batch_size: int | None, drop_last: bool) -> None:
        # Lightning calls this as it would BatchSampler's constructor.
        self.sampler = sampler
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __len__(self) -> int:
        return self.sampler._client.sized().size()

    def __iter__(self) -> Iterator[list[int]]:
        return iter(self.sampler._batches())
