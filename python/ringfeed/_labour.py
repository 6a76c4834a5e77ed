"""Where a loader's Python work is done: in the trainer, or in worker processes."""

import os
import threading
import weakref

from ringfeed import _core
from ringfeed._crew import Crew, Staffing
from ringfeed._making import Job, Made, Maker, Recipe, Substitute
from ringfeed._parcels import Bytes, Space
from ringfeed._pinning import is_capturing
from ringfeed._slots import Slots
from ringfeed._upload import release_abandoned


class OwnHands:
    """The trainer's, when `num_workers` is 0."""

    def __init__(self, recipe: Recipe, slots: Slots, thread: int) -> None:
        self._thread = thread
        self._maker = Maker(recipe, in_worker=False)
        self._slots = slots
        self._room: tuple[Space, _core.Slot] | None = None

    def make(self, job: Job, substitute: Substitute) -> Made | Exception:
        try:
            # A thread that works ahead of the trainer must not touch the generators that the trainer draws from.
            if threading.get_ident() != self._thread:
                return self._maker.make(job, substitute, self._allocate, seeded=False)
            with self._maker.generators:
                return self._maker.make(job, substitute, self._allocate)
        except Exception as error:
            return error
        finally:
            if self._room is not None:
                self._slots.make_room(self._room[0].used)
                self._room = None

    def _allocate(self, size: int) -> Bytes | None:
        if self._room is None:
            if (reserved := self._slots.try_reserve()) is None:
                return None
            ring, slot = reserved
            self._room = Space(ring.memory(slot.number)), slot
        space, slot = self._room
        offset = space.used
        return None if space.take(size) is None else slot.share(offset, size)


class Labour:
    """Keeps what outlasts an epoch: the local ring, and persistent workers."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()
        self._process = os.getpid()
        self._slots = Slots(at_work=1)
        self._kept: tuple[object, Crew] | None = None
        self._crews: weakref.WeakSet[Crew] = weakref.WeakSet()

    def hire(self, recipe: Recipe, staffing: Staffing, terms: object, pinned: bool) -> Crew | OwnHands:
        """Persistent workers are used again if `terms` are equal to those that they began under."""
        if (self._slots.at_work, self._slots.pinned, self._process) != (staffing.window, pinned, os.getpid()):
            self._process, self._slots, self._kept = os.getpid(), Slots(staffing.window, pinned), None
        if self._kept is not None and self._kept[0] == (terms, staffing):
            self._kept[1].begin_epoch()
            return self._kept[1]
        self._kept = None
        if staffing.workers == 0:
            return OwnHands(recipe, self._slots, self._thread)
        self._crews.add(crew := Crew(recipe, staffing, self._slots))
        if staffing.persistent:
            self._kept = (terms, staffing), crew
        return crew

    def close(self) -> None:
        for crew in self._crews:
            crew.close()
        self._slots, self._kept = Slots(at_work=1), None
        if not is_capturing():
            release_abandoned()
