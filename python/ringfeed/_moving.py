"""Moves the tensors of a batch, however they are nested, to a device."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any

import torch


def moves_itself(item: Any) -> bool:
    return callable(getattr(item, "to", None))


def map_movable(item: Any, function: Callable[[Any], Any]) -> Any:
    """A copy in which each tensor, and each other object with a `to` method, is what `function` makes of it."""
    if moves_itself(item):
        return function(item)
    if isinstance(item, Mapping):
        moved = {key: map_movable(value, function) for key, value in item.items()}
        if not isinstance(item, MutableMapping):
            return moved
        (clone := copy.copy(item)).update(moved)
        return clone
    if isinstance(item, list | tuple):
        items = [map_movable(one, function) for one in item]
        return type(item)(*items) if hasattr(item, "_fields") else type(item)(items)
    return item


@functools.lru_cache
def _takes_non_blocking(kind: Any) -> bool:
    to = getattr(kind, "to", None)
    return issubclass(kind, torch.Tensor) or (
        inspect.isfunction(to) and "non_blocking" in inspect.signature(to).parameters
    )


def move(batch: Any, device: torch.device, non_blocking: bool) -> Any:
    """On the current stream."""

    def move_one(item: Any) -> Any:
        kind: type = type(item)
        return item.to(device, non_blocking=True) if non_blocking and _takes_non_blocking(kind) else item.to(device)

    return map_movable(batch, move_one)
