"""ringfeed's samplers. They only describe an order: the daemon draws it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch.utils.data import RandomSampler, Sampler, SequentialSampler

from ringfeed import _core
from ringfeed._arguments import Numbers, integer, reals
from ringfeed._errors import ArgumentError, UnsupportedError


class Weighted(Sampler[int]):
    """Draws samples in proportion to their weights, which the loader can change between epochs.

    Args:
        weights: One per sample, copied at the call. Without any, the draw starts uniform, and samples that were
            never reported take the largest reported weight, so that none starves.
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
        self.num_samples = None if num_samples is None else integer("Weighted: num_samples", num_samples)
        self.replacement = replacement
        self.floor = float(floor) if isinstance(floor, np.floating) else floor
        self.per_rank = per_rank
        if self.weights is not None and self.weights.size == 0:
            raise ArgumentError("Weighted: weights is empty. Give one per sample, or None to start uniform.")
        _core.check_sampler(self._describe(), self.weights)

    def _describe(self) -> dict[str, Any]:
        return {"weighted": {name: getattr(self, name) for name in ("num_samples", "replacement", "floor", "per_rank")}}

    def __iter__(self) -> Iterator[int]:
        raise ArgumentError("Weighted is drawn by the daemon: pass it to ringfeed.DataLoader, not to torch's.")


def describe_sampler(sampler: object, dataset: Any) -> object:
    if isinstance(sampler, Weighted):
        return sampler._describe()
    if type(sampler) is SequentialSampler and sampler.data_source is dataset:
        return "sequential"
    plain = type(sampler) is RandomSampler and not sampler.replacement and sampler._num_samples is None
    if plain and sampler.data_source is dataset:
        return "shuffled"
    raise UnsupportedError(
        f"ringfeed cannot run the sampler {type(sampler).__name__}. Use shuffle=True or ringfeed.Weighted, "
        "with distributed=True in place of a DistributedSampler."
    )
