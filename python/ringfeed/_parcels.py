"""Moves Python objects through a ring's slot. Their tensors and arrays lie in it as they are, beside a pickled rest."""

import io
import pickle
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Span: TypeAlias = tuple[int, int]  # An offset and a size.


def _aligned(size: int) -> int:
    return (size + 63) // 64 * 64


def _address(array: Bytes) -> int:
    return int(array.__array_interface__["data"][0])


class Space:
    """Hands out one slot's memory, from `used` on. It also counts what it had no room for."""

    def __init__(self, memory: Bytes, used: int = 0) -> None:
        self.memory = memory
        self.start = self.used = _aligned(used)

    def take(self, size: int) -> Bytes | None:
        offset, self.used = self.used, self.used + _aligned(size)
        return self.memory[offset : offset + size] if self.used <= len(self.memory) else None

    def offset_of(self, buffer: Bytes) -> int | None:
        offset = _address(buffer) - _address(self.memory)
        return offset if self.start <= offset <= len(self.memory) - len(buffer) else None


def as_tensor(buffer: Bytes, dtype: torch.dtype, shape: tuple[int, ...]) -> torch.Tensor:
    if not len(buffer):
        return torch.empty(shape, dtype=dtype, device="cpu")
    return torch.frombuffer(buffer, dtype=dtype).view(shape).data  # To autograd it must not be a view.


def as_tensors(fields: list[NDArray[Any]]) -> list[torch.Tensor]:
    """The daemon's fields. numpy lacks bfloat16, which comes as a record."""
    return [
        torch.from_numpy(field.view(np.uint16)).view(torch.bfloat16) if field.dtype.names else torch.from_numpy(field)
        for field in fields
    ]


def _rebuild(buffer: Bytes, dtype: torch.dtype, shape: tuple[int, ...], strides: tuple[int, ...] | None) -> Any:
    tensor = as_tensor(buffer, dtype, shape)
    return tensor if strides is None else tensor.as_strided(shape, strides).data


def _dress(tensor: torch.Tensor, kind: type[torch.Tensor], requires_grad: bool, attributes: dict[str, Any]) -> Any:
    tensor = tensor.as_subclass(kind)
    vars(tensor).update(attributes)
    return tensor.requires_grad_() if requires_grad else tensor


def _is_dense(tensor: torch.Tensor) -> bool:
    """Whether it is nothing but its elements in this process's memory, and its attributes."""
    kind = type(tensor)
    own_ways = kind.__reduce_ex__ is not torch.Tensor.__reduce_ex__ or hasattr(kind, "__tensor_flatten__")
    return (
        tensor.is_cpu and tensor.layout is torch.strided and not (own_ways or tensor.is_nested or tensor.is_quantized)
    )


class _Pickler(pickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if type(item) is np.ndarray and not (item.flags.forc and item.flags.writeable):
            item = item.copy()  # numpy would pickle the one, and the other would arrive read-only.
            return item.__reduce_ex__(5)
        if type(item) is np.memmap:
            return np.array(item).__reduce_ex__(5)
        if not isinstance(item, torch.Tensor) or not _is_dense(item):
            return NotImplemented
        if type(item) is not torch.Tensor or item.requires_grad or vars(item):
            return _dress, (item.as_subclass(torch.Tensor).detach(), type(item), item.requires_grad, vars(item))
        item, strides = item.resolve_conj().resolve_neg(), None
        shape = tuple(item.shape)
        if not item.is_contiguous():
            item = item.clone()  # Without gaps, and with the axes in the same order in memory.
            strides = item.stride()
        elements = item.as_strided((item.numel(),), (1,)).view(torch.uint8)
        return _rebuild, (pickle.PickleBuffer(elements.numpy()), item.dtype, shape, strides)


class Parcel:
    """An object that is ready to be written. Until then it shares the object's memory."""

    def __init__(self, content: object) -> None:
        stream = io.BytesIO()
        buffers: list[pickle.PickleBuffer] = []
        _Pickler(stream, 5, buffer_callback=buffers.append).dump(content)
        self._rest = stream.getvalue()
        self._buffers = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]

    @property
    def size(self) -> int:
        """What `write` takes at most."""
        return sum(_aligned(len(buffer)) + 32 for buffer in self._buffers) + _aligned(len(self._rest)) + 192

    def write(self, space: Space) -> Span | None:
        """Returns where `read` must look, or None if there is no room. What lies in `space` already is not moved."""
        spans = []
        for buffer in self._buffers:
            offset = space.offset_of(buffer)
            if offset is None and (offset := _append(space, buffer)) is None:
                return None
            spans.append((offset, len(buffer)))
        label = np.frombuffer(pickle.dumps((spans, self._rest)), np.uint8)
        offset = _append(space, label)
        return None if offset is None else (offset, len(label))


def _append(space: Space, buffer: Bytes) -> int | None:
    offset, target = space.used, space.take(len(buffer))
    if target is None:
        return None
    target[:] = buffer
    return offset


def read(memory: Bytes, label: Span, fetch: Callable[[int, int], Bytes] | None = None) -> Any:
    """The object that was written. Its arrays are views of `memory`, or what `fetch(offset, size)` gives."""
    spans, rest = pickle.loads(memory[label[0] : label[0] + label[1]].data)
    buffers = [memory[offset : offset + size] if fetch is None else fetch(offset, size) for offset, size in spans]
    content = pickle.loads(rest, buffers=buffers)
    torch._utils._validate_loaded_sparse_tensors()  # type: ignore[no-untyped-call]  # Until then, torch keeps them.
    return content
