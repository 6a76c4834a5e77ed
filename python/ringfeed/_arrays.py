"""Datasets over arrays on disk: .npy, IDX, Zarr and N5."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike, DTypeLike
from torch.utils.data import Dataset

from ringfeed._arguments import Numbers, integer, integers
from ringfeed._datasets import Path, Transform, open_in_daemon
from ringfeed._errors import ArgumentError

DType: TypeAlias = torch.dtype | DTypeLike | None


def _dtype_name(caller: str, dtype: Any) -> str | None:
    if dtype is None:
        return None
    try:
        name = str(dtype).removeprefix("torch.") if isinstance(dtype, torch.dtype) else np.dtype(dtype).name
    except TypeError:
        raise ArgumentError(f"{caller}: dtype must be one of torch's or numpy's, not {dtype!r}.") from None
    return "boolean" if name == "bool" else name


class _OnDisk(Dataset[Any]):
    """The daemon opens the arrays at once, so that what it cannot read is named here and not in the first epoch."""

    def __init__(
        self,
        caller: str,
        paths: Sequence[Path],
        dtype: DType | Sequence[DType],
        transform: Transform | None,
        **members: object,
    ) -> None:
        if not all(isinstance(path, str | os.PathLike) and "\0" not in str(path) for path in paths):
            raise ArgumentError(f"{caller}: give each array's path as an argument of its own.")
        self.transform = transform
        self._caller = caller
        self._members = {
            "paths": b"".join(os.fsencode(path) + b"\0" for path in paths),
            "dtype": [_dtype_name(caller, one) for one in (dtype if isinstance(dtype, list | tuple) else [dtype])],
            **members,
        }
        self._size = open_in_daemon(self._describe()).dataset_size()

    def _describe(self) -> dict[str, Any]:
        return {self._caller.lower(): self._members}

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> Any:
        """One sample to look at. Each call opens the arrays anew, and a ringfeed.DataLoader does not use it."""
        chosen = range(self._size)[integer(f"{self._caller}: the index", index)]
        fields = open_in_daemon({"subset": {"datasets": [self._describe()], "indices": [chosen]}}).peek()
        sample = tuple(torch.from_numpy(field)[0].clone() for field in fields)
        return sample if self.transform is None else self.transform(sample)


class Arrays(_OnDisk):
    """The rows of arrays of equal length. A sample is a tuple with one row of each.

    Args:
        paths: .npy files, IDX files (plain or gzipped), or the directories of Zarr or N5 arrays. If the second holds
            one whole number per row, those are the labels for Balanced.
        dtype: What to convert all arrays to, or a list with one entry per path. None keeps the stored type.
        transform: Takes a sample, which is a tuple of tensors, and gives what the loader collates. It runs in Python.
    """

    def __init__(self, *paths: Path, dtype: DType | Sequence[DType] = None, transform: Transform | None = None) -> None:
        super().__init__("Arrays", paths, dtype, transform)


class Patches(_OnDisk):
    """Boxes cut from arrays. A sample is a tuple with the same box from each.

    Args:
        paths: As for Arrays. N5 axes are reversed, as z5py and zarr-python show them.
        shape: Of the box. It covers the trailing axes, and those before them are taken whole.
        stride: Of a C-ordered grid of boxes that ends flush with each edge. The default is `shape`.
        origins: In place of a grid, the first corner of each box: one row of `len(shape)` numbers per patch.
        dtype: As for Arrays.
        transform: As for Arrays.
    """

    def __init__(
        self,
        *paths: Path,
        shape: Numbers,
        stride: Numbers | int | None = None,
        origins: torch.Tensor | ArrayLike | None = None,
        dtype: DType | Sequence[DType] = None,
        transform: Transform | None = None,
    ) -> None:
        extents = integers("Patches: shape", shape).tolist()
        steps = [stride] * len(extents) if isinstance(stride, int | np.integer) else stride
        super().__init__(
            "Patches",
            paths,
            dtype,
            transform,
            shape=extents,
            stride=None if steps is None else integers("Patches: stride", steps).tolist(),
            origins=None if origins is None else _pack_origins(origins, len(extents)),
        )


def _pack_origins(origins: torch.Tensor | ArrayLike, axes: int) -> bytes:
    expected = f"Patches: origins must be one or more rows of {axes} numbers"
    try:
        corners = origins.numpy(force=True) if isinstance(origins, torch.Tensor) else np.asarray(origins)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{expected}: {error}") from error
    if corners.shape[1:] != (axes,) or len(corners) == 0:
        raise ArgumentError(f"{expected}, but have the shape {corners.shape}.")
    return integers("Patches: origins", corners.reshape(-1)).tobytes()
