"""Gathers the rows of TensorDatasets in the trainer, straight from the user's tensors."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from ringfeed._errors import ArgumentError, DataError

Indices: TypeAlias = NDArray[np.int64]
# Tensors, the rows wanted of them, and those rows' places in the batch.
_Hit: TypeAlias = tuple[Sequence[torch.Tensor], Indices, Indices]
_NUMPY_DTYPES = {torch.bool, torch.uint8, torch.int16, torch.int32, torch.int64, torch.half, torch.float, torch.double}


@dataclass(frozen=True)
class Table:
    tensors: Sequence[torch.Tensor]

    def locate(self, indices: Indices, places: Indices) -> Iterator[_Hit]:
        yield self.tensors, indices, places

    def fingerprint(self) -> str:
        """Of the shapes and of a few rows, which is enough to tell a different split or shuffle."""
        digest = hashlib.blake2b(digest_size=16)
        for tensor in self.tensors:
            digest.update(f"{tensor.dtype} {tuple(tensor.shape)}".encode())
            rows = tensor.detach()[:: len(tensor) // 32 + 1]
            if rows.numel():
                rows = rows.reshape(len(rows), -1)
                digest.update(
                    rows[:, :: rows.shape[1] // 256 + 1]
                    .flatten()
                    .clone(memory_format=torch.contiguous_format)
                    .view(torch.uint8)
                    .cpu()
                    .numpy()
                    .tobytes()
                )
        return digest.hexdigest()

    def labels(self) -> Indices:
        """The second tensor, as in `TensorDataset(inputs, labels)`."""
        labels = self.tensors[1].detach() if len(self.tensors) > 1 else None
        if labels is None or labels.numel() != len(labels) or not torch.equal(labels.long().to(labels.dtype), labels):
            raise ArgumentError("Balanced: the TensorDataset's second tensor is not one class per sample. Pass labels.")
        return labels.long().numpy(force=True)


@dataclass(frozen=True)
class Chosen:
    part: "Rows"
    indices: Indices

    def locate(self, indices: Indices, places: Indices) -> Iterator[_Hit]:
        return self.part.locate(self.indices[indices], places)


@dataclass(frozen=True)
class Joined:
    parts: "Sequence[Rows | None]"  # None where the daemon has the samples.
    starts: Indices

    def locate(self, indices: Indices, places: Indices) -> Iterator[_Hit]:
        numbers = np.searchsorted(self.starts, indices, side="right") - 1
        for number in np.unique(numbers):
            if (part := self.parts[number]) is not None:
                own = numbers == number
                yield from part.locate(indices[own] - self.starts[number], places[own])


Rows: TypeAlias = Table | Chosen | Joined


def gather(rows: Rows, indices: Indices, batch: list[torch.Tensor]) -> list[torch.Tensor]:
    """Completes `batch`, which has no fields unless the daemon has filled in some of its samples."""
    for tensors, wanted, places in rows.locate(indices, np.arange(len(indices))):
        fields = [_select(tensor, wanted) for tensor in tensors]
        if len(places) == len(indices):
            return fields
        batch = batch or [field.new_empty((len(indices), *field.shape[1:])) for field in fields]
        if (theirs := _types(fields)) != (ours := _types(batch)):
            raise DataError(
                f"The samples of a batch must be alike, but the concatenated datasets give {ours} and {theirs}."
            )
        for whole, field in zip(batch, fields, strict=True):
            whole[torch.from_numpy(places)] = field
    return batch


def _select(tensor: torch.Tensor, rows: Indices) -> torch.Tensor:
    # index_select starts all of torch's threads even for a few rows, and then waits for cores that are busy.
    if tensor.is_cpu and tensor.dtype in _NUMPY_DTYPES and tensor.is_contiguous() and not tensor.requires_grad:
        return torch.from_numpy(tensor.numpy().take(rows, axis=0))
    return tensor.index_select(0, torch.from_numpy(rows).to(tensor.device))


def _types(fields: list[torch.Tensor]) -> list[tuple[torch.dtype, tuple[int, ...]]]:
    return [(field.dtype, tuple(field.shape[1:])) for field in fields]
