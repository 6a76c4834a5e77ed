"""Seeds the global generators of torch, numpy and `random` for each sample, by its position in the epoch."""

import ctypes
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np
import torch

T = TypeVar("T")
Reseed = Callable[[int], None]

# Seeding takes microseconds, which is more than some samples do. So after this many samples, only the generators
# that have been drawn from are seeded. A batch that draws from another after all is made again.
_TRIAL_SAMPLES = 64


def _memory_of(instance: object) -> memoryview:
    """Changes whenever the state of an object of an extension type does, and takes a fraction of the time to read."""
    size = type(instance).__basicsize__ - object.__basicsize__
    return memoryview((ctypes.c_char * size).from_address(id(instance) + object.__basicsize__)).toreadonly()


@dataclass(frozen=True, eq=False)
class _Generator:
    seed: Callable[[int], object]
    save: Callable[[], Any]
    restore: Callable[[Any], object]


_TORCH = torch.default_generator
_NUMPY: Any = np.random.mtrand._rand
_PYTHON: Any = random.seed.__self__  # type: ignore[attr-defined]
_GENERATORS = (
    _Generator(_TORCH.manual_seed, _TORCH.get_state, _TORCH.set_state),
    # The offset keeps numpy from giving torch's numbers: both are Mersenne twisters, and use 32 bits of the seed.
    _Generator(
        lambda seed: _NUMPY.seed((seed + 0x9E3779B9) % 2**32), partial(_NUMPY.get_state, False), _NUMPY.set_state
    ),
    _Generator(random.seed, random.getstate, random.setstate),
)
_NUMPY_MEMORY, _PYTHON_MEMORY = _memory_of(_NUMPY), _memory_of(_PYTHON)
_memory_of_bits = lru_cache(1)(_memory_of)  # numpy's source of bits can be exchanged. The cache keeps it alive.


def _marks() -> list[object]:
    """For each generator, something that changes with its state."""
    state = _TORCH.get_state()
    return [
        ctypes.string_at(state.data_ptr(), state.nbytes),
        (_NUMPY_MEMORY.tobytes(), _memory_of_bits(_NUMPY._bit_generator).tobytes()),
        (_PYTHON_MEMORY.tobytes(), _PYTHON.gauss_next),
    ]


def seed_all(seed: int) -> None:
    for generator in _GENERATORS:
        generator.seed(seed % 2**64)


class Seeding:
    """With `leave_alone`, the generators are afterwards as they were before."""

    def __init__(self, leave_alone: bool) -> None:
        self._leave_alone = leave_alone
        self._saved: dict[_Generator, tuple[object, Any]] = {}
        self._saved_marks: list[object] = []
        self._used: list[_Generator] = []
        self._trial = _TRIAL_SAMPLES
        self._all_seeded = False
        self._marks: list[object] = []

    def run(self, work: Callable[[Reseed | None], T]) -> T:
        """Calls `work(reseed)`, which calls `reseed(seed)` before each sample unless it is None."""
        while True:
            before = self._marks = _marks()
            self._all_seeded = False
            if self._leave_alone and before != self._saved_marks:
                self._save(before)
            try:
                result = work(self._reseed if self._trial or self._used else None)
            except BaseException as error:
                if self._finish(before) or not isinstance(error, Exception):
                    raise
            else:
                if self._finish(before):
                    return result

    def _save(self, marks: list[object]) -> None:
        for generator, mark in zip(_GENERATORS, marks, strict=True):
            if generator not in self._saved or self._saved[generator][0] != mark:
                self._saved[generator] = mark, generator.save()
        self._saved_marks = marks

    def _reseed(self, seed: int) -> None:
        if self._all_seeded:
            self._note_use(_marks())
        self._all_seeded = self._trial > 0
        if self._all_seeded:
            seed_all(seed)
            self._marks = _marks()
            self._trial -= 1
        else:
            for generator in self._used:
                generator.seed(seed % 2**64)

    def _note_use(self, marks: list[object]) -> bool:
        """Whether a generator has been drawn from for the first time."""
        changed = (one for one, mark, last in zip(_GENERATORS, marks, self._marks, strict=True) if mark != last)
        fresh = [generator for generator in changed if generator not in self._used]
        self._used += fresh
        return bool(fresh)

    def _finish(self, before: list[object]) -> bool:
        """Whether all that was drawn came from seeded generators."""
        after = _marks()
        if after == before and self._marks is before:
            return True
        if self._leave_alone:
            for generator, mark, earlier in zip(_GENERATORS, after, before, strict=True):
                if mark != earlier:
                    generator.restore(self._saved[generator][1])
        return not self._note_use(after) or self._all_seeded
