"""A worker process. It makes the batches that its trainer sends it, in their order."""

import gc
import signal
import socket
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.utils.data._utils import worker as torch_worker

from ringfeed import _core, _parcels, _post
from ringfeed._failures import Failure, annotate
from ringfeed._making import Job, Maker, Recipe, name_samples
from ringfeed._parcels import Parcel, Space
from ringfeed._post import Kind, Note
from ringfeed._seeding import Generators


@dataclass(frozen=True)
class Role:
    trainer: int  # Its process id.
    number: int
    workers: int
    seed: int
    init: Callable[[int], None] | None


class _Dropped(BaseException):
    """The trainer no longer wants the batch."""


def serve(line: socket.socket, role: Role, recipe: Recipe) -> None:
    _core.become_worker(role.trainer)
    # The trainer's handlers mean nothing here, and what Ctrl-C ends is for the trainer to decide.
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.freeze()  # A collection would write to every page that is shared with the trainer.
    torch.set_num_threads(1)
    Generators().seed(role.seed)
    torch_worker._worker_info = torch_worker.WorkerInfo(
        id=role.number, num_workers=role.workers, seed=role.seed, dataset=recipe.dataset
    )
    line.setblocking(True)
    _Worker(line, role, recipe).run()


class _Worker:
    def __init__(self, line: socket.socket, role: Role, recipe: Recipe) -> None:
        self._line = line
        self._number = role.number
        self._backlog: deque[Note] = deque()
        self._unfit: Failure | None = None
        try:
            if role.init is not None:
                role.init(role.number)
                for leaf in recipe.part.leaves() if recipe.part else ():
                    leaf.reread()
        except Exception as error:
            self._unfit = Failure.of(annotate(error, "In worker_init_fn."), role.number)
        self._maker = Maker(recipe, in_worker=True)

    def run(self) -> None:
        ring = None
        while (note := self._backlog.popleft() if self._backlog else _post.receive(self._line)) is not None:
            ring = note.ring or ring
            assert ring is not None
            memory = ring.memory(note.slot)
            space = Space(memory, used=sum(note.span))
            parcel = self._make(_parcels.read(memory, note.span), space)
            if (span := parcel.write(space)) is None:
                heard = _post.send_apart(self._line, Kind.DONE, parcel)
            else:
                heard = _post.send(self._line, Kind.DONE, note.slot, span)
            del parcel
            if not heard:
                return

    def _make(self, job: Job, space: Space) -> Parcel:
        try:
            made = self._unfit or self._maker.make(job, self._ask, space.take)
            try:
                return Parcel(made)
            except Exception as error:
                raise annotate(error, f"While pickling {name_samples(job.sample_keys())}.")  # noqa: B904
        except _Dropped:
            return Parcel(None)
        except Exception as error:
            return Parcel(Failure.of(error, self._number))

    def _ask(self, place: int, attempt: int) -> Job:
        _post.send(self._line, Kind.ASK, span=(place, attempt))
        while (note := _post.receive(self._line)) is not None and note.kind != Kind.ANSWER:
            self._backlog.append(note)
        if note is None or note.ring is None:
            raise _Dropped
        answer: Job = _parcels.read(note.ring.memory(0), note.span)
        return answer
