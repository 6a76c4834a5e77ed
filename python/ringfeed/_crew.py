"""The trainer's side of its worker processes."""

import multiprocessing
import os
import select
import signal
import socket
import time
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ringfeed import _core, _parcels, _post, _worker
from ringfeed._errors import DataError, Error
from ringfeed._failures import Failure
from ringfeed._making import Job, Made, Recipe, name_samples
from ringfeed._parcels import Parcel, Space, Span
from ringfeed._post import Kind, Note
from ringfeed._slots import Slots

_MAX_DEATHS = 3
_CHECK_SECONDS = 0.25  # A dead worker's line stays open if a child of its own has inherited it.
_GRACE_SECONDS = 5

# The trainer's ends. A forked child that kept one would hide from a worker that the trainer has let go of it.
_LINES: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_lines() -> None:
    for line in _LINES:
        line.close()


os.register_at_fork(after_in_child=_close_lines)


@dataclass(frozen=True)
class Staffing:
    """torch's arguments about worker processes."""

    workers: int
    prefetch: int
    persistent: bool
    init: Callable[[int], None] | None
    context: Any
    timeout: float

    @property
    def window(self) -> int:
        """The batches under way while one is awaited. The limit keeps a worker's notes within its socket's buffer."""
        return 1 + self.workers * min(self.prefetch, 100)


@dataclass(eq=False)
class Order:
    """A job that lies in a slot. The slot must be kept for as long as a worker may write to it."""

    job: Job
    ring: _core.LocalRing
    slot: _core.Slot
    span: Span
    deaths: int = 0
    result: Note | Exception | None = None


# A substitute for an order's sample, from its place and the attempt's number. None if nobody waits for that order.
Answer: TypeAlias = Callable[[Any, int, int], Job | None]


@dataclass(eq=False)
class _Hand:
    process: Any
    line: socket.socket
    orders: deque[Order] = field(default_factory=deque)
    ring: _core.LocalRing | None = None

    def give(self, order: Order) -> None:
        self.orders.append(order)
        _post.send(self.line, Kind.JOB, order.slot.number, order.span, None if order.ring is self.ring else order.ring)
        self.ring = order.ring


def _dismiss(trainer: int, hands: dict[int, _Hand], grace: float = _GRACE_SECONDS) -> None:
    """Workers may finish the batch that they are at, since its code may hold a lock or be writing a file."""
    if os.getpid() != trainer:
        return
    for hand in hands.values():
        hand.line.shutdown(socket.SHUT_RDWR)
    deadline = time.monotonic() + grace
    while hands:
        _bury(hands.popitem()[1], max(deadline - time.monotonic(), 0))


def _bury(hand: _Hand, patience: float) -> int | None:
    hand.process.join(patience)
    hand.process.kill()
    hand.process.join()
    hand.line.close()
    code: int | None = hand.process.exitcode
    return code


class Crew:
    """Each worker starts with its first order. All end when the crew is closed or dropped."""

    def __init__(self, recipe: Recipe, staffing: Staffing, slots: Slots) -> None:
        self._recipe = recipe
        self._staffing = staffing
        self._slots = slots
        self._hands: dict[int, _Hand] = {}
        self._turn = 0
        self._trainer = os.getpid()
        weakref.finalize(self, _dismiss, self._trainer, self._hands)

    def close(self, grace: float = _GRACE_SECONDS) -> None:
        """Orders that are not done never will be. A later one starts workers again."""
        for hand in self._hands.values():
            for order in hand.orders:
                order.result = Note(Kind.DROPPED, 0, (0, 0), None)
        _dismiss(self._trainer, self._hands, grace)

    def begin_epoch(self) -> None:
        """Waits out the orders of an epoch that was left early."""
        try:
            self._wait(lambda: not any(hand.orders for hand in self._hands.values()), lambda *_: None)
        except BaseException:
            self.close()
            raise
        self._turn = 0

    def submit(self, job: Job) -> Order:
        parcel = Parcel(job)
        ring, slot = self._slots.reserve(parcel.size)
        span = parcel.write(Space(ring.memory(slot.number)))
        assert span is not None
        order = Order(job._replace(fields=[]), ring, slot, span)
        # In turns, not to whoever is idle: a generator that worker_init_fn made then draws the same in every run.
        self._give(self._turn % self._staffing.workers, order)
        self._turn += 1
        return order

    def collect(self, order: Order, answer: Answer) -> tuple[Made | Exception | None, bool]:
        """The result, which is None if the order was dropped, and whether it had to be copied."""
        self._wait(lambda: order.result is not None, answer)
        note = order.result
        if not isinstance(note, Note):
            return note, False
        if note.kind != Kind.DONE:
            return None, False
        ring, slot = order.ring, order.slot
        if note.ring is not None and (own := note.ring.reserve()) is not None:
            ring, slot = note.ring, own
        samples = len(order.job.indices)
        try:
            result = _parcels.read(
                ring.memory(slot.number), note.span, lambda at, size: slot.hand_out(at, size, samples)
            )
            return result.rebuild() if isinstance(result, Failure) else result, slot.was_copied
        except Exception as error:
            return error, False

    def _give(self, number: int, order: Order) -> None:
        if number not in self._hands:
            self._hands[number] = self._start(number, order.job.seed)
        self._hands[number].give(order)

    def _start(self, number: int, seed: int) -> _Hand:
        role = _worker.Role(self._trainer, number, self._staffing.workers, seed % 2**63, self._staffing.init)
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        ours.setblocking(True)
        _LINES.add(ours)
        with theirs:
            process = (self._staffing.context or multiprocessing).Process(
                target=_worker.serve, args=(theirs, role, self._recipe), name=f"ringfeed-worker-{number}", daemon=True
            )
            try:
                process.start()
            except BaseException:
                ours.close()
                raise
        return _Hand(process, ours)

    def _wait(self, is_done: Callable[[], bool], answer: Answer) -> None:
        begun = checked = time.monotonic()
        timeout = self._staffing.timeout
        while not is_done():
            busy = {hand.line.fileno(): number for number, hand in self._hands.items() if hand.orders}
            lines = select.poll()
            for line in busy:
                lines.register(line, select.POLLIN)
            ready = dict(lines.poll(_CHECK_SECONDS * 1000))
            for line in ready:
                self._hear(busy[line], answer)
            if (now := time.monotonic()) - checked >= _CHECK_SECONDS:
                checked = now
                for line, number in busy.items():
                    if line not in ready and not self._hands[number].process.is_alive():
                        self._replace(number)
            if timeout and now - begun > timeout and not is_done():
                self.close(grace=0)
                raise Error(f"DataLoader timed out: the workers made no batch within the timeout of {timeout} s.")

    def _hear(self, number: int, answer: Answer) -> None:
        hand = self._hands[number]
        note = _post.receive(hand.line)
        if note is None:
            self._replace(number)
        elif note.kind == Kind.DONE:
            order = hand.orders.popleft()
            order.result = order.result or note
            if note.ring is not None:
                self._slots.make_room(sum(order.span) + note.ring.slot_bytes)
        else:
            job = None
            try:
                job = answer(hand.orders[0], *note.span)
            except DataError as error:
                hand.orders[0].result = error
            if job is None:
                _post.send(hand.line, Kind.ANSWER)
            else:
                _post.send_apart(hand.line, Kind.ANSWER, Parcel(job))

    def _replace(self, number: int) -> None:
        dead = self._hands.pop(number)
        code = _bury(dead, _GRACE_SECONDS)
        suspect = dead.orders[0]
        suspect.deaths += 1
        if suspect.deaths == _MAX_DEATHS:
            end = f"by signal {-code} ({signal.strsignal(-code)})" if code and code < 0 else f"with exit code {code}"
            samples = name_samples(suspect.job.sample_keys())
            dead.orders.popleft().result = DataError(f"{_MAX_DEATHS} workers died on {samples}, the last one {end}.")
        for order in dead.orders:
            self._give(number, order)
