"""Keeps the C++ loader in step with the Python objects that it was made from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ringfeed import _core, _distributed
from ringfeed._arguments import Numbers, integer, integers, reals
from ringfeed._native import Describer
from ringfeed._program import PROGRAM
from ringfeed._samplers import Weighted, describe_sampler


@dataclass(frozen=True)
class Settings:
    """The loader's arguments that the C++ client takes as they are."""

    batch_size: int
    drop_last: bool
    distributed: bool
    rank: int | None
    world_size: int | None
    job: str
    name: str
    seed: int | None
    default_seed: int | None
    even: bool


def _is_on_device(values: object) -> bool:
    return isinstance(values, torch.Tensor) and values.device.type != "cpu"


def _snapshot(values: Numbers) -> Numbers:
    return values.detach().clone() if isinstance(values, torch.Tensor) else np.array(values)


class Client:
    """What a DataLoader shares with its iterators and its sampler.

    It refers to none of them, so the daemon's resources are freed as soon as the last of them is dropped.
    """

    def __init__(self, dataset: Any, sampler: object, settings: Settings, on_error: str, timeout: float) -> None:
        self._dataset = dataset
        self._settings = settings
        self._describer = Describer()
        self._described = self._describer.describe(dataset)
        self._deferred: list[tuple[Numbers, Numbers, int]] = []

        weights = sampler.weights if isinstance(sampler, Weighted) else None
        order = describe_sampler(sampler, dataset)
        options = _core.Options(self._described, order, weights, on_error, timeout or None, PROGRAM)
        for name, value in vars(settings).items():
            setattr(options, name, value)
        self.core = _core.Loader(options)
        if weights is not None:
            self.placed().dataset_size()  # Has their number checked now.

    def placed(self) -> _core.Loader:
        """The C++ loader, told of a process group that has started since."""
        _distributed.place(self.core, self._settings.rank, self._settings.world_size)
        return self.core

    def current(self) -> _core.Loader:
        """The C++ loader, told of all that has changed in the dataset object as well."""
        described = self._describer.describe(self._dataset)
        if described != self._described:
            self.core.set_dataset(described)
            self._described = described
        return self.placed()

    def reported(self) -> _core.Loader:
        """The C++ loader, given the reports that waited on a GPU."""
        while self._deferred:
            self._report(*self._deferred.pop())
        return self.placed()

    def set_epoch(self, epoch: int) -> None:
        self.core.set_epoch(integer("set_epoch: the epoch", epoch))

    def set_weights(self, weights: Numbers) -> None:
        self.current().set_weights(reals("set_weights: weights", weights))
        self._deferred.clear()

    def update_weights(self, indices: Numbers, values: Numbers) -> None:
        if _is_on_device(indices) or _is_on_device(values):
            # Reading them now would wait for the GPU to finish the step.
            self._deferred.append((_snapshot(indices), _snapshot(values), self.core.stamp()))
        else:
            self._report(indices, values, None)

    def _report(self, indices: Numbers, values: Numbers, stamp: int | None) -> None:
        self.core.update_weights(
            integers("update_weights: indices", indices), reals("update_weights: values", values), stamp
        )

    def weights(self) -> NDArray[np.float64]:
        return self.core.weights()

    def sync(self) -> None:
        self.reported().sync()

    def close(self) -> None:
        self._deferred.clear()
        self.core.close()
