"""Gathers the rows of TensorDatasets in the trainer, straight from the user's tensors."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
import torch

from ringfeed._errors import ArgumentError, DataError
from ringfeed._parts import Chosen, Indices, Part, Table

# Completes a batch, which has no fields unless the daemon has filled in some of its samples.
Gather: TypeAlias = Callable[[Indices, list[torch.Tensor]], list[torch.Tensor]]
_NUMPY_DTYPES = {torch.bool, torch.uint8, torch.int16, torch.int32, torch.int64, torch.half, torch.float, torch.double}


def fingerprint(tensors: Sequence[torch.Tensor]) -> str:
    """Of the shapes and of a few rows, which is enough to tell a different split or shuffle."""
    digest = hashlib.blake2b(digest_size=16)
    for tensor in tensors:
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


def labels(tensors: Sequence[torch.Tensor]) -> Indices:
    """The second tensor, as in `TensorDataset(inputs, labels)`."""
    labels = tensors[1].detach() if len(tensors) > 1 else None
    if labels is None or labels.numel() != len(labels) or not torch.equal(labels.long().to(labels.dtype), labels):
        raise ArgumentError("Balanced: the TensorDataset's second tensor is not one class per sample. Pass labels.")
    return labels.long().numpy(force=True)


def gatherer(part: Part) -> Gather | None:
    """None if the daemon has all samples."""
    if isinstance(part, Table):
        return lambda indices, _: [_select(tensor, indices) for tensor in part.tensors]
    if not any(isinstance(leaf, Table) for leaf in part.leaves()):
        return None
    if isinstance(part, Chosen) and (inner := gatherer(part.part)):
        return lambda indices, batch: inner(part.indices[indices], batch)
    return partial(_gather_mixed, part)


def _gather_mixed(part: Part, indices: Indices, batch: list[torch.Tensor]) -> list[torch.Tensor]:
    for leaf, wanted, places in part.locate(indices, np.arange(len(indices))):
        if not isinstance(leaf, Table):
            continue
        fields = [_select(tensor, wanted) for tensor in leaf.tensors]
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
