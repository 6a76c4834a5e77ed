"""A sampler's keys that are no indices. They travel pickled beside the order, which has a number for each."""

import contextlib
import dataclasses
import enum
import io
import operator
import pathlib
import pickle
import sys
import uuid
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ringfeed._errors import ArgumentError

_PLAIN_KINDS = (tuple, frozenset, set, range, slice, complex, enum.Enum, pathlib.PurePath, uuid.UUID, np.dtype)
_PLAIN_MAKERS = (np.ndarray, np.zeros(1).__reduce__()[0], np.int64().__reduce__()[0])


def is_index(key: object, samples: int) -> bool:
    """Whether the dataset can be given a plain int in its place."""
    return (type(key) is int or isinstance(key, np.integer)) and bool(0 <= key < samples)


def as_indices(keys: list[Any]) -> NDArray[np.int64] | list[Any]:
    """An array, if all are whole numbers."""
    if all(getattr(key, "ndim", 0) == 0 for key in keys):
        with contextlib.suppress(TypeError, OverflowError):
            return np.array([operator.index(key) for key in keys], np.int64)
    return keys


class _Pickler(pickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if type(item) is not torch.Tensor:
            return NotImplemented
        # torch would pickle the whole tensor that this one is a slice of.
        if item.ndim == 0 and item.dtype is torch.int64:
            return torch.tensor, (item.item(),)
        return torch.from_numpy, (item.numpy(force=True),)


def pack(key: object) -> bytes:
    stream = io.BytesIO()
    try:
        _Pickler(stream, 4).dump(key)
    except Exception as error:
        raise ArgumentError(f"The sampler gave a key that cannot be pickled: {error}") from error
    return stream.getvalue()


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found: Any = sys.modules.get(module)
        for part in name.split("."):
            found = getattr(found, part, None)
        plain = isinstance(found, type) and (issubclass(found, _PLAIN_KINDS) or dataclasses.is_dataclass(found))
        allowed = (*_PLAIN_MAKERS, torch.from_numpy, torch.tensor, *torch.serialization.get_safe_globals())
        if not plain and not any(found is one for one in allowed):
            raise ArgumentError(
                f"The state holds a sampler's keys that need {module}.{name}. If you trust the checkpoint, allow that "
                "with torch.serialization.add_safe_globals."
            )
        return found


def check_saved(keys: bytes) -> None:
    """Keeps a checkpoint that `torch.load(weights_only=True)` has let through from running code later."""
    try:
        for key in _DataOnly(io.BytesIO(keys)).load().values():
            _DataOnly(io.BytesIO(key)).load()
    except ArgumentError:
        raise
    except Exception as error:
        raise ArgumentError(f"The state is damaged: its sampler's keys cannot be read: {error}") from error
