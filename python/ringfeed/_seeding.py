"""Seeds the global generators of torch, numpy and `random` by a sample's position in the epoch."""

import _random
import ctypes
import os
import random
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch

_TORCH = torch.default_generator
_NUMPY: Any = np.random.mtrand._rand
_PYTHON: Any = random.seed.__self__  # type: ignore[attr-defined]
_set_numpy_bits = np.random.mtrand.set_bit_generator


def _memory_of(instance: object, kind: type | None = None) -> memoryview:
    """The state of an object of an extension type. numpy's own way to get and set it takes 100 microseconds."""
    size = (kind or type(instance)).__basicsize__ - object.__basicsize__
    return memoryview((ctypes.c_char * size).from_address(id(instance) + object.__basicsize__)).cast("B")


_NUMPY_MEMORY, _PYTHON_MEMORY = _memory_of(_NUMPY), _memory_of(_PYTHON, _random.Random)
_memory_of_bits = lru_cache(1)(_memory_of)  # The cache keeps the object alive.


def _seed_numpy(seed: int) -> None:
    # The offset keeps numpy from giving torch's numbers: both are Mersenne twisters, and use 32 bits of the seed.
    np.random.seed((seed + 0x9E3779B9) % 2**32)


_SEEDERS: tuple[Callable[[int], object], ...] = (_TORCH.manual_seed, _seed_numpy, random.seed)


def _marks() -> tuple[bytes, bytes, bytes]:
    """For each generator, something that changes with the first draw after seeding."""
    state = _TORCH.get_state()
    bits = _memory_of_bits(_NUMPY._bit_generator)
    return ctypes.string_at(state.data_ptr(), 64), bits.tobytes(), _PYTHON_MEMORY.tobytes()


def seed_all(seed: int) -> None:
    for seeder in _SEEDERS:
        seeder(seed % 2**64)


def seed_first(seed: int) -> Callable[[], Callable[[int], None] | None]:
    """Seeds all generators for a batch's first sample. Call the result after that sample.

    It gives a function that seeds the generators which the sample has drawn from, or None if there are none. Seeding
    takes longer than many a sample does, so the others run on through the batch.
    """
    seed_all(seed)
    before = _marks()

    def find_used() -> Callable[[int], None] | None:
        if (after := _marks()) == before:
            return None
        used = [seeder for seeder, mark, earlier in zip(_SEEDERS, after, before, strict=True) if mark != earlier]

        def reseed(seed: int) -> None:
            for seeder in used:
                seeder(seed % 2**64)

        return reseed

    return find_used


class Borrowed:
    """A context after which the generators are as they were before it. Threads take turns."""

    _lock = threading.RLock()

    def __init__(self) -> None:
        self._own_bits = np.random.MT19937(0)

    def __enter__(self) -> None:
        self._held = self._lock
        self._held.acquire()
        self._saved = (
            _TORCH.get_state(),
            _NUMPY._bit_generator,
            _NUMPY_MEMORY.tobytes(),
            _PYTHON_MEMORY.tobytes(),
            _PYTHON.gauss_next,
        )
        _set_numpy_bits(self._own_bits)

    def __exit__(self, *exception: object) -> None:
        try:
            state, bits, numpy_memory, _PYTHON_MEMORY[:], _PYTHON.gauss_next = self._saved
            _TORCH.set_state(state)
            _set_numpy_bits(bits)
            # Its pointers are all as they were by now. This brings back the spare normal number.
            _NUMPY_MEMORY[:] = numpy_memory
        finally:
            self._held.release()


os.register_at_fork(after_in_child=lambda: setattr(Borrowed, "_lock", threading.RLock()))
