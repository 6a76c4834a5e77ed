"""Keeps a local ring that fits a loader's batches."""

from ringfeed import _core

_FIRST_SLOT_BYTES = 1 << 16
# Beside those at work: the batch that a loop still has when it asks for the next, one more, and one to go on with.
_EXTRA_SLOTS = 3


class Slots:
    """A ring that is outgrown, or has no slot left, is replaced. It lives on for as long as its batches do."""

    def __init__(self, at_work: int) -> None:
        self.at_work = at_work
        self._slot_bytes = _FIRST_SLOT_BYTES
        self._ring: _core.LocalRing | None = None

    def make_room(self, size: int) -> None:
        if size > self._slot_bytes:
            self._slot_bytes = max(size + size // 16, self._slot_bytes * 3 // 2)
            self._ring = None

    def try_reserve(self) -> tuple[_core.LocalRing, _core.Slot] | None:
        if self._ring is None:
            self._ring = _core.LocalRing(self.at_work + _EXTRA_SLOTS, self._slot_bytes)
        slot = self._ring.reserve()
        return None if slot is None else (self._ring, slot)

    def reserve(self, size: int) -> tuple[_core.LocalRing, _core.Slot]:
        self.make_room(size)
        while (reserved := self.try_reserve()) is None:
            self._ring = None
        return reserved
