"""Turns what users pass into the exact types that the C++ client takes. Their values are checked there."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from ringfeed._errors import ArgumentError

Numbers: TypeAlias = torch.Tensor | NDArray[Any] | Sequence[float]


def _vector(what: str, values: object, kinds: str, expected: str) -> NDArray[Any]:
    try:
        if isinstance(values, torch.Tensor):
            values = (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ArgumentError(f"{what} must be a tensor, array or list of {expected}: {error}") from error
    if array.size and array.dtype.kind not in kinds:
        raise ArgumentError(f"{what} must be {expected}, not {array.dtype}.")
    if array.ndim == 1:
        return array
    if any(extent != 1 for extent in array.shape[1:]):
        raise ArgumentError(f"{what} must be one number per sample, but have the shape {array.shape}.")
    return array.reshape(-1)


def _plain(array: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()


def reals(what: str, values: object) -> NDArray[np.floating[Any]]:
    """A contiguous float32 or float64 vector, which may share the memory of `values`."""
    array = _vector(what, values, "biuf", "real numbers")
    return _plain(array, np.float32 if array.dtype == np.float32 else np.float64)


def integers(what: str, values: object) -> NDArray[np.int64]:
    """A contiguous vector, which may share the memory of `values`."""
    if isinstance(values, range):
        return np.arange(values.start, values.stop, values.step, dtype=np.int64)
    return _plain(_vector(what, values, "iu", "whole numbers"), np.int64)


def from_the_end(indices: NDArray[np.int64], samples: int) -> NDArray[np.int64]:
    """Counts negative indices from the end, as a list does. Those out of range stay, to be named in an error."""
    if indices.min(initial=0) == 0:
        return indices.copy()
    return np.where((indices < 0) & (indices >= -samples), indices + samples, indices)


def length_of(dataset: Any) -> int:
    """For a dataset whose keys come from the user's sampler, and which need not have a length that means anything."""
    try:
        length = len(dataset)
    except (TypeError, NotImplementedError):
        return 0
    return length if length < 2**31 else 0


def integer(what: str, value: Any, bits: int = 64) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{what} must be a whole number, not {value!r}.") from None
    if number.bit_length() >= bits:
        raise ArgumentError(f"{what} is out of range: {number}.")
    return number
