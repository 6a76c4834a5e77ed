"""Keeps a local ring that fits a loader's batches."""

import warnings

from ringfeed import _core

_FIRST_SLOT_BYTES = 1 << 16
# Beside those at work: the batch that a loop still has when it asks for the next, one more, and one to go on with.
_EXTRA_SLOTS = 3
_FENCED_SLOTS = 2  # Dropped batches that wait for the GPU, which runs a step or two behind the loop.


class Slots:
    """A ring that is outgrown, or has no slot left, is replaced. It lives on for as long as its batches do."""

    def __init__(self, at_work: int, pinned: bool = False) -> None:
        self.at_work = at_work
        self.pinned = pinned
        self._slot_bytes = _FIRST_SLOT_BYTES
        self._ring: _core.LocalRing | None = None

    def make_room(self, size: int) -> None:
        if size > self._slot_bytes:
            self._slot_bytes = max(size + size // 16, self._slot_bytes * 3 // 2)
            self._ring = None

    def try_reserve(self) -> tuple[_core.LocalRing, _core.Slot] | None:
        if self._ring is None:
            self._ring = _core.LocalRing(self.at_work + _EXTRA_SLOTS + _FENCED_SLOTS * self.pinned, self._slot_bytes)
        # Most first rings are outgrown at once, and unpinning waits for the GPU.
        if self.pinned and self._slot_bytes > _FIRST_SLOT_BYTES and (failure := self._ring.pin()):
            warnings.warn(f"ringfeed: {failure}", RuntimeWarning, stacklevel=1)
        slot = self._ring.reserve()
        return None if slot is None else (self._ring, slot)

    def reserve(self, size: int) -> tuple[_core.LocalRing, _core.Slot]:
        self.make_room(size)
        while (reserved := self.try_reserve()) is None:
            self._ring = None
        return reserved
