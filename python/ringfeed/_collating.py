"""torch's default_collate, with large arrays stacked straight into a ring's slot."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
import torch
from torch.utils.data._utils import collate as torch_collate

from ringfeed._parcels import Bytes, as_tensor

Allocate: TypeAlias = Callable[[int], Bytes | None]

# For less, a copy is quicker than finding room in the slot.
_LARGE_BYTES = 1 << 16
_NUMPY_DTYPES = frozenset(map(np.dtype, "?bBhHiIlLefdFD"))
_TENSORS = torch_collate.collate_tensor_fn
_ARRAYS = torch_collate.collate_numpy_array_fn
_NUMBERS = torch_collate.collate_int_fn


def _stack_tensors(samples: Sequence[torch.Tensor], allocate: Allocate | None, in_worker: bool) -> Any:
    first = samples[0]
    if first.layout is not torch.strided or first.is_nested:
        return _TENSORS(samples)
    size = first.nbytes * len(samples)
    if allocate is not None and size >= _LARGE_BYTES and (in_worker or first.is_contiguous()):
        plain = (type(one) is torch.Tensor and one.is_cpu and not one.requires_grad for one in samples)
        alike = all(plain) and all(one.dtype is first.dtype for one in samples) and not first.is_quantized
        if alike and (buffer := allocate(size)) is not None:
            return torch.stack(tuple(samples), out=as_tensor(buffer, first.dtype, (len(samples), *first.shape)))
    stacked = torch.stack(tuple(samples))
    return stacked.contiguous() if in_worker else stacked  # As torch's workers give it.


def _stack_arrays(samples: Sequence[Any], allocate: Allocate | None) -> Any:
    dtype, shape = samples[0].dtype, samples[0].shape
    alike = (isinstance(one, np.ndarray) and one.dtype == dtype and one.shape == shape for one in samples)
    if dtype not in _NUMPY_DTYPES or not all(alike):
        return _ARRAYS(samples, collate_fn_map=torch_collate.default_collate_fn_map)
    size = samples[0].nbytes * len(samples)
    if allocate is None or size < _LARGE_BYTES or (buffer := allocate(size)) is None:
        return torch.from_numpy(np.array(samples, order="C"))
    stacked = buffer.view(dtype).reshape(len(samples), *shape)
    if torch.get_num_threads() > 1 and all(one.flags.carray for one in samples):
        return torch.stack(list(map(torch.from_numpy, samples)), out=torch.from_numpy(stacked))  # On several threads.
    stacked[...] = samples
    return torch.from_numpy(stacked)


def _stack_numbers(samples: Sequence[int], collate_fn_map: object = None) -> Any:
    plain = set(map(type, samples)) == {int} and not torch._C._is_torch_function_mode_enabled()  # No default device.
    if plain and (numbers := np.array(samples)).dtype == np.int64:
        return torch.from_numpy(numbers)
    return _NUMBERS(samples)


class Collating:
    """Types that users have registered with torch keep their functions."""

    def __init__(self, in_worker: bool, stacks_pil_images: bool) -> None:
        self._allocate: Allocate | None = None
        ours: dict[object, Callable[..., Any]] = {
            _NUMBERS: _stack_numbers,
            _TENSORS: lambda samples, collate_fn_map=None: _stack_tensors(samples, self._allocate, in_worker),
            _ARRAYS: lambda samples, collate_fn_map=None: _stack_arrays(samples, self._allocate),
        }
        self._functions = {kind: ours.get(one, one) for kind, one in torch_collate.default_collate_fn_map.items()}
        self._knows_tuples = not any(issubclass(tuple, kind) for kind in self._functions)
        if stacks_pil_images:
            from PIL import Image

            self._functions[Image.Image] = lambda images, collate_fn_map=None: _stack_arrays(
                [np.asarray(image).transpose(2, 0, 1) for image in images], self._allocate
            )
        if in_worker:
            # For a collate_fn that calls default_collate, which in a worker would allocate in /dev/shm.
            torch_collate.default_collate_fn_map.update(self._functions)
            self._functions = torch_collate.default_collate_fn_map

    def __call__(self, samples: Any, allocate: Allocate) -> Any:
        self._allocate = allocate
        try:
            if (
                type(samples) is list
                and self._knows_tuples
                and set(map(type, samples)) == {tuple}
                and len(set(map(len, samples))) == 1
            ):
                # The usual sample, which torch comes to only after ruling out all else.
                find: Callable[..., Any] = self._functions.get
                # Not with zip, whose iterator for each sample sets off the garbage collector.
                columns = (tuple(map(itemgetter(place), samples)) for place in range(len(samples[0])))
                return [
                    find(type(one[0]), torch_collate.collate)(one, collate_fn_map=self._functions) for one in columns
                ]
            return torch_collate.collate(samples, collate_fn_map=self._functions)
        finally:
            self._allocate = None
