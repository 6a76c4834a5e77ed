"""Gathers the rows of TensorDatasets in the trainer, straight from the user's tensors."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
import torch

from ringfeed import _core
from ringfeed._errors import ArgumentError, DataError
from ringfeed._parts import Chosen, Indices, Leaf, Part, Table

# Completes a batch, which has no fields unless the daemon has filled in some of its samples.
Gather: TypeAlias = Callable[[Indices, list[torch.Tensor]], list[torch.Tensor]]
_CPU = torch.device("cpu")


def fingerprint(tensors: Sequence[torch.Tensor]) -> str:
    """Of the shapes and of a few rows, which is enough to tell a different split or shuffle."""
    digest = hashlib.blake2b(digest_size=16)
    for tensor in tensors:
        digest.update(f"{tensor.dtype} {tuple(tensor.shape)}".encode())
        if tensor.layout is not torch.strided or tensor.is_quantized:
            continue
        if tensor.numel():
            step, width = tensor.shape[0] // 32 + 1, tensor.numel() // tensor.shape[0]
            some = tensor.detach()[::step].reshape(-1, width)[:, :: width // 256 + 1]
            digest.update(some.clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy(force=True).data)
    return digest.hexdigest()


def labels(tensors: Sequence[torch.Tensor]) -> Indices:
    """The second tensor, as in `TensorDataset(inputs, labels)`."""
    labels = tensors[1].detach() if len(tensors) > 1 else None
    if labels is None or labels.numel() != len(labels) or not torch.equal(labels.long().to(labels.dtype), labels):
        raise ArgumentError("Balanced: the TensorDataset's second tensor is not one class per sample. Pass labels.")
    return labels.long().numpy(force=True)


def _is_plain(tensor: torch.Tensor) -> bool:
    dense = type(tensor) is torch.Tensor and tensor.is_cpu and tensor.layout is torch.strided
    special = tensor.requires_grad or tensor.is_quantized or tensor.is_nested or tensor.is_conj() or tensor.is_neg()
    return dense and not special and tensor.is_contiguous()


def _selector(table: Table, copier: _core.RowCopier, pinned: bool) -> Gather:
    # index_select starts all of torch's threads even for a few rows, and then waits for cores that are busy.
    plain = [tensor for tensor in table.tensors if _is_plain(tensor)]
    types = [(tuple(tensor.shape[1:]), tensor.dtype) for tensor in plain]
    others = [(place, tensor) for place, tensor in enumerate(table.tensors) if not _is_plain(tensor)]

    def select(rows: Indices, _: object) -> list[torch.Tensor]:
        count = len(rows)
        fields = [torch.empty(count, *shape, dtype=dtype, device=_CPU, pin_memory=pinned) for shape, dtype in types]
        copier.copy(plain, rows, fields)
        for place, tensor in others:
            fields.insert(place, tensor.index_select(0, torch.from_numpy(rows).to(tensor.device)))
        return fields

    return select


def gatherer(part: Part, pinned: bool) -> Gather | None:
    """For one epoch. None if the daemon has all samples."""
    if isinstance(part, Chosen) and (inner := gatherer(part.part, pinned)):
        return lambda indices, batch: inner(part.indices[indices], batch)
    copier = _core.RowCopier()
    selectors: dict[Leaf, Gather] = {
        leaf: _selector(leaf, copier, pinned) for leaf in part.leaves() if isinstance(leaf, Table)
    }
    if isinstance(part, Table):
        return selectors[part]
    return partial(_gather_mixed, part, selectors) if selectors else None


def _gather_mixed(
    part: Part, selectors: dict[Leaf, Gather], indices: Indices, batch: list[torch.Tensor]
) -> list[torch.Tensor]:
    for leaf, wanted, places in part.locate(indices, np.arange(len(indices))):
        if not isinstance(leaf, Table):
            continue
        fields = selectors[leaf](wanted, [])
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


def _types(fields: list[torch.Tensor]) -> list[tuple[torch.dtype, tuple[int, ...]]]:
    return [(field.dtype, tuple(field.shape[1:])) for field in fields]
