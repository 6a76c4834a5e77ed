"""Keeps the C++ loader in step with the Python objects that it was made from."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ringfeed import _core, _distributed, _keys, _state
from ringfeed._arguments import Numbers, integer, integers, reals
from ringfeed._callers import is_lightning_tuning, is_saving_on_all_ranks
from ringfeed._division import Division, Work
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._labour import Labour
from ringfeed._native import Describer
from ringfeed._order import Order
from ringfeed._pinning import is_capturing
from ringfeed._program import PROGRAM
from ringfeed._samplers import NativeSampler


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
    return isinstance(values, torch.Tensor) and not values.is_cpu


def _snapshot(values: Numbers) -> Numbers:
    return values.detach().clone() if isinstance(values, torch.Tensor) else np.array(values)


class Client:
    """What a DataLoader shares with its iterators and its sampler.

    It refers to none of them, so the daemon's resources are freed as soon as the last of them is dropped.
    """

    was_loaded = False
    is_closed = False
    # Set on a framework's behalf.
    caveat: Exception | None = None  # Raised, or warned of, when weights are reported.
    ignores_weights = False
    ignored_epoch: int | None = None  # A number that `loader.sampler.set_epoch` passes over, until another is set.

    def __init__(
        self, dataset: Any, order: Order, settings: Settings, work: Work, on_error: str, native: bool | None
    ) -> None:
        self._dataset = dataset
        self.settings = settings
        self.order = order
        self.work = work
        self.on_error = on_error
        self._native = native
        self.labour = Labour()
        self._describer = Describer(order.needs_labels, order.is_native, native)
        self.described = self._describe()
        self._deferred: list[tuple[Numbers, Numbers, int, list[torch.cuda.Event]]] = []
        self._open()
        if order.weights is not None:
            self.placed().dataset_size()  # Has their number checked now.

    def _open(self) -> None:
        order, timeout = self.order, self.work.staffing.timeout or None
        options = _core.Options(self.described, order.description, order.weights, self.on_error, timeout, PROGRAM)
        options.stack = self.division.stacks
        for name, value in vars(self.settings).items():
            setattr(options, name, value)
        self.core = _core.Loader(options)

    def _describe(self) -> dict[str, Any]:
        described, part = self._describer.describe(self._dataset)
        self.division = Division(self._dataset, part, self.work)
        self.division.check()
        self.order.allow_keys(self.division.allows_keys)
        return described

    def placed(self) -> _core.Loader:
        """The C++ loader, told of a process group that has started since."""
        if not _distributed.place(self.core, self.settings.rank, self.settings.world_size) and self.order.dealt:
            # Someone looked at a batch before a framework started the ranks.
            state = _state.from_checkpoint(_state.from_the_start(self.core.state()))
            self._open()
            self.core.load_state(self._as_own(state))
        return self.core

    def _as_own(self, state: Mapping[str, Any]) -> dict[str, Any]:
        return {**state, "rank": self.placed().rank(), "world_size": self.core.world_size()}

    def current(self) -> _core.Loader:
        """The C++ loader, told of all that has changed in the dataset and sampler objects as well."""
        self.order.refresh(self.core)
        if (described := self._describe()) != self.described:
            self.core.set_dataset(described)
            self.described = described
        self.core.set_stack(self.division.stacks)
        return self.placed()

    def reported(self) -> _core.Loader:
        """The C++ loader, given the reports that waited on a GPU."""
        while self._deferred:
            indices, values, stamp, written = self._deferred.pop()
            for event in written:
                event.synchronize()  # The present stream may be another one.
            self._report(indices, values, stamp)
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
        self.ignored_epoch = None

    def set_weights(self, weights: Numbers) -> None:
        if self.ignores_weights or is_lightning_tuning():
            return
        self.order.reread_weights(self.current(), only_first=True)
        self.core.set_weights(reals("set_weights: weights", weights))
        self._deferred.clear()

    def update_weights(self, indices: Numbers, values: Numbers) -> None:
        if self.ignores_weights or is_lightning_tuning():
            return
        if self.caveat is not None:
            if not isinstance(self.caveat, Warning):
                raise self.caveat
            warnings.warn(self.caveat, stacklevel=2)
            self.caveat = None
        self.order.reread_weights(self.core, only_first=True)
        if _is_on_device(indices) or _is_on_device(values):
            if is_capturing():
                raise UnsupportedError("update_weights cannot be part of a CUDA graph. Call it after each replay.")
            # Reading them now would wait for the GPU to finish the step.
            indices, values = _snapshot(indices), _snapshot(values)
            gpus = {one.device for one in (indices, values) if isinstance(one, torch.Tensor) and one.is_cuda}
            written = [torch.cuda.current_stream(gpu).record_event() for gpu in gpus]
            self._deferred.append((indices, values, self.core.stamp(), written))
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
        return self.state_of_all_ranks() if is_saving_on_all_ranks() else self._own_state()

    def _own_state(self) -> dict[str, Any]:
        return {**_state.to_checkpoint(self.ready().state()), "sampler_epoch": self.order.epoch}

    def state_of_all_ranks(self) -> dict[str, Any]:
        """Every rank must call it. A framework keeps rank 0's alone, so that holds the others' if they differ."""
        self.sync()
        own = self._own_state()
        if own["world_size"] == 1 or self.order.is_shared:
            return own
        return {**own, "ranks": [own if one["rank"] == own["rank"] else one for one in _distributed.gather(own)]}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if not isinstance(state, Mapping):
            raise ArgumentError(f"load_state_dict needs what state_dict() returned, not a {type(state).__name__}.")
        place = self.placed().rank(), self.core.world_size()
        own = (one for one in state.get("ranks", ()) if (one["rank"], one["world_size"]) == place)
        saved = _state.from_checkpoint(next(own, state))
        saved.pop("ranks", None)
        sampler_epoch = saved.pop("sampler_epoch", None)
        if isinstance(order := saved.get("order"), Mapping) and order.get("keys"):
            _keys.check_saved(order["keys"])
        self.current().load_state(saved)
        self._deferred.clear()
        self.order.note_loaded(bool(saved.get("weights")))
        if sampler_epoch is not None:
            self.order.set_epoch(sampler_epoch)
        self.was_loaded, self.caveat = True, None

    def outset(self) -> dict[str, Any]:
        """The seed, epoch and weights: what holds for any batch size and number of ranks."""
        # As bytes: torch cannot send a tensor to a spawned process if it dies while it is pickled.
        return dict(_state.from_checkpoint(_state.from_the_start(self._own_state())))

    @property
    def needs_dealing(self) -> bool:
        """Whether something would be lost if a framework's sampler did the sharding."""
        order = self.order
        special = order.is_weighted or isinstance(order.sampler, NativeSampler) or not self.settings.even
        return special and not order.is_sharded

    def reshape(self, order: Order, **changes: Any) -> None:
        """Goes on from the `outset` with another order, and other `Settings`."""
        state = self.__getstate__()
        settings = replace(self.settings, distributed=order.dealt, **changes)
        self.__setstate__({**state, "order": order, "settings": settings})

    def __getstate__(self) -> dict[str, Any]:
        arguments = {"order": self.order, "settings": self.settings, "work": self.work, "native": self._native}
        return {**arguments, "dataset": self._dataset, "on_error": self.on_error, "outset": self.outset()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        outset, was_loaded = state.pop("outset"), self.was_loaded
        Client.__init__(self, **state)
        self.load_state_dict(self._as_own(outset))
        self.was_loaded = was_loaded

    def close(self) -> None:
        self.is_closed = True
        self._deferred.clear()
        self.labour.close()
        self.core.close()
