"""Seeds the global generators of torch, numpy and `random` by a sample's position in the epoch.

Their own ways to seed, save and restore take longer than a small batch does. So the states of the last two, which are
Mersenne twisters, are written where they lie.
"""

import _random
import ctypes
import os
import random
import threading
from typing import Any

import numpy as np
import torch

from ringfeed import _core

_WORDS = 624
_TORCH = torch.default_generator
_NUMPY: Any = np.random.mtrand._rand
_PYTHON: Any = random.seed.__self__  # type: ignore[attr-defined]
_set_numpy_bits = np.random.mtrand.set_bit_generator


def _words_at(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B").cast("I")


def _words_of(instance: object, kind: type) -> memoryview:
    return _words_at(id(instance) + object.__basicsize__, kind.__basicsize__ - object.__basicsize__)


def _place_of(generator: torch.Generator) -> bytes:
    """How far torch's twister has come since it was seeded, which its state tells right after the seed."""
    state = generator.get_state()
    return ctypes.string_at(state.data_ptr() + 8, 16)


_NUMPY_OBJECT = _words_of(_NUMPY, type(_NUMPY))
_PYTHON_STATE = _words_of(_PYTHON, _random.Random)[: 1 + _WORDS]  # The place of the next word, then the words.
_PYTHON_WORDS = _PYTHON_STATE[1:]
_TORCH_UNUSED = _place_of(torch.Generator().manual_seed(0))
if (*_PYTHON_WORDS, _PYTHON_STATE[0]) != random.getstate()[1]:
    raise ImportError("ringfeed does not know how this Python keeps the state of `random`.")


class Generators:
    """As a context, it leaves the generators as it found them. Threads then take turns."""

    _turns = threading.RLock()

    def __init__(self) -> None:
        self._numpy_bits = np.random.MT19937(0)
        self._numpy_state = _words_at(self._numpy_bits.ctypes.state_address, 4 * _WORDS + 4)  # The place comes last.
        self._numpy_words = self._numpy_state[:_WORDS]

    def seed(self, seed: int) -> None:
        seed %= 2**64
        _TORCH.manual_seed(seed)
        _core.seed_twisters(seed, self._numpy_words, _PYTHON_WORDS)
        self._numpy_state[_WORDS] = _PYTHON_STATE[0] = _WORDS
        # Both may hold the second of two normal numbers.
        _set_numpy_bits(self._numpy_bits)
        _PYTHON.gauss_next = None

    def were_used(self) -> bool:
        """Since they were seeded."""
        return _PYTHON_STATE[0] != _WORDS or self._numpy_state[_WORDS] != _WORDS or _place_of(_TORCH) != _TORCH_UNUSED

    def __enter__(self) -> None:
        self._turn = self._turns
        self._turn.acquire()
        numpy = _NUMPY._bit_generator, _NUMPY_OBJECT.tobytes()
        self._saved = _TORCH.get_state(), numpy, _PYTHON_STATE.tobytes(), _PYTHON.gauss_next

    def __exit__(self, *exception: object) -> None:
        try:
            torch_state, (bits, numpy_object), python_state, _PYTHON.gauss_next = self._saved
            _TORCH.set_state(torch_state)
            _PYTHON_STATE.cast("B")[:] = python_state
            _set_numpy_bits(bits)
            # Its pointers are all as they were by now. This brings back its spare normal number.
            _NUMPY_OBJECT.cast("B")[:] = numpy_object
        finally:
            self._turn.release()


os.register_at_fork(after_in_child=lambda: setattr(Generators, "_turns", threading.RLock()))
