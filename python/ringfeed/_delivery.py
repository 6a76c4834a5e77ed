"""Puts a finished batch where the user wants it."""

import copy
import warnings
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils.pin_memory import pin_memory


def _to(item: Any, device: torch.device, non_blocking: bool) -> Any:
    if isinstance(item, torch.Tensor):
        return item.to(device, non_blocking=non_blocking)
    if callable(getattr(item, "to", None)):
        return item.to(device)
    if isinstance(item, Mapping):
        moved = {key: _to(value, device, non_blocking) for key, value in item.items()}
        if not isinstance(item, MutableMapping):
            return moved
        (clone := copy.copy(item)).update(moved)
        return clone
    if isinstance(item, list | tuple):
        items = [_to(one, device, non_blocking) for one in item]
        return type(item)(*items) if hasattr(item, "_fields") else type(item)(items)
    return item


@dataclass(frozen=True)
class Delivery:
    return_indices: bool
    batched: bool
    pin_memory: bool
    device: torch.device | None

    @staticmethod
    def choose(return_indices: bool, batched: bool, pin: bool, device: torch.device | str | int | None) -> "Delivery":
        if pin and not torch.cuda.is_available():
            warnings.warn("pin_memory is set, but there is no GPU, so batches will not be pinned.", stacklevel=3)
            pin = False
        return Delivery(return_indices, batched, pin, None if device is None else torch.device(device))

    def __call__(self, batch: Any, keys: Any) -> Any:
        if self.pin_memory:
            batch = pin_memory(batch)  # type: ignore[no-untyped-call]
        if self.device is not None:
            batch = _to(batch, self.device, self.pin_memory)
        if not self.return_indices:
            return batch
        keys = torch.from_numpy(keys) if isinstance(keys, np.ndarray) else keys
        return batch, keys if self.batched else keys[0]
