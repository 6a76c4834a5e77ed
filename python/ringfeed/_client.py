"""Keeps the C++ loader in step with the Python objects that it was made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray

from ringfeed import _core, _distributed, _keys, _state
from ringfeed._arguments import Numbers, integer, integers, reals
from ringfeed._division import Division, Work
from ringfeed._errors import ArgumentError
from ringfeed._labour import Labour
from ringfeed._native import Describer
from ringfeed._order import Order
from ringfeed._program import PROGRAM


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
    cache: bool


def _is_on_device(values: object) -> bool:
    return isinstance(values, torch.Tensor) and values.device.type != "cpu"


def _snapshot(values: Numbers) -> Numbers:
    return values.detach().clone() if isinstance(values, torch.Tensor) else np.array(values)


class Client:
    """What a DataLoader shares with its iterators and its sampler.

    It refers to none of them, so the daemon's resources are freed as soon as the last of them is dropped.
    """

    def __init__(
        self, dataset: Any, order: Order, settings: Settings, work: Work, on_error: str, native: bool | None
    ) -> None:
        self._dataset = dataset
        self._settings = settings
        self.order = order
        self.work = work
        self.labour = Labour()
        self._describer = Describer(order.needs_labels, order.is_native, native)
        self.described = self._describe()
        self._deferred: list[tuple[Numbers, Numbers, int]] = []

        timeout = work.staffing.timeout or None
        options = _core.Options(self.described, order.description, order.weights, on_error, timeout, PROGRAM)
        options.stack = self.division.is_direct
        for name, value in vars(settings).items():
            setattr(options, name, value)
        self.core = _core.Loader(options)
        if order.weights is not None:
            self.placed().dataset_size()  # Has their number checked now.

    def _describe(self) -> dict[str, Any]:
        described, part = self._describer.describe(self._dataset)
        self.division = Division(self._dataset, part, self.work)
        self.division.check()
        self.order.allow_keys(self.division.allows_keys)
        return described

    def placed(self) -> _core.Loader:
        """The C++ loader, told of a process group that has started since."""
        _distributed.place(self.core, self._settings.rank, self._settings.world_size)
        return self.core

    def current(self) -> _core.Loader:
        """The C++ loader, told of all that has changed in the dataset and sampler objects as well."""
        self.order.refresh(self.core)
        if (described := self._describe()) != self.described:
            self.core.set_dataset(described)
            self.described = described
        self.core.set_stack(self.division.is_direct)
        return self.placed()

    def reported(self) -> _core.Loader:
        """The C++ loader, given the reports that waited on a GPU."""
        while self._deferred:
            self._report(*self._deferred.pop())
        return self.placed()

    def ready(self) -> _core.Loader:
        """The C++ loader, told of all that decides the next epoch."""
        self.reported()
        self.order.reread_weights(self.current())
        return self.core

    def sized(self) -> _core.Loader:
        """The C++ loader, to be asked for a length. Without one it is a TypeError, which `list()` relies on."""
        if not self.order.is_native and not hasattr(self.order.sampler, "__len__"):
            raise TypeError("The loader has no length, since its sampler has none.")
        return self.current()

    def set_epoch(self, epoch: int) -> None:
        self.core.set_epoch(integer("set_epoch: the epoch", epoch))
        self.order.set_epoch(epoch)

    def set_weights(self, weights: Numbers) -> None:
        self.order.reread_weights(self.current(), only_first=True)
        self.core.set_weights(reals("set_weights: weights", weights))
        self._deferred.clear()

    def update_weights(self, indices: Numbers, values: Numbers) -> None:
        self.order.reread_weights(self.core, only_first=True)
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

    def state_dict(self) -> dict[str, Any]:
        return {**_state.to_checkpoint(self.ready().state()), "sampler_epoch": self.order.epoch}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if not isinstance(state, Mapping):
            raise ArgumentError(f"load_state_dict needs what state_dict() returned, not a {type(state).__name__}.")
        saved = _state.from_checkpoint(state)
        sampler_epoch = saved.pop("sampler_epoch", None)
        if isinstance(order := saved.get("order"), Mapping) and order.get("keys"):
            _keys.check_saved(order["keys"])
        self.current().load_state(saved)
        self._deferred.clear()
        self.order.note_loaded(bool(saved.get("weights")))
        if sampler_epoch is not None:
            self.order.set_epoch(sampler_epoch)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A ringfeed.DataLoader cannot be pickled or copied. Make a new one, and pass it state_dict().")

    def close(self) -> None:
        self._deferred.clear()
        self.labour.close()
        self.core.close()
