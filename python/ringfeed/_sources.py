"""One epoch's batches: straight from the daemon, or by way of Python code."""

import pickle
from collections import deque
from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple, TypeAlias, cast

from ringfeed import _core
from ringfeed._client import Client
from ringfeed._crew import Crew, Staffing
from ringfeed._errors import DataError
from ringfeed._keys import as_indices
from ringfeed._labour import OwnHands
from ringfeed._making import Job, Made
from ringfeed._parcels import as_tensors
from ringfeed._parts import Indices
from ringfeed._tables import Gather
from ringfeed._upload import Upload

StartUpload: TypeAlias = Callable[[Any], Upload]
# A batch that is made, but does not count as delivered yet: with its keys, and what the trainer has skipped, copied and
# waited for it. Making a NamedTuple would be a good part of a small batch's time.
_Ready: TypeAlias = tuple[Any, Any, tuple[int, bool, float]] | Exception


class Source:
    """A batch counts, for `state_dict` too, only when it is given to the user. With `upload`, the one after it is on
    its way to the GPU by then, unless a boundary lies between them."""

    def __init__(self, client: Client, epoch: _core.Epoch, upload: StartUpload | None) -> None:
        self._client = client
        self._epoch = epoch
        self._upload = upload
        self._ready: deque[_Ready] = deque()
        self._may_be_at_boundary = True
        self._sampler: object = None
        self._keys: dict[int, bytes] | None = None

    def next(self) -> tuple[Any, Any]:
        try:
            ready = self._make() if self._upload is None else self._uploaded(self._upload)
            if isinstance(ready, tuple):
                self._may_be_at_boundary = self._epoch.advance(*ready[2])
                return ready[:2]
            if ready is not None:
                self._may_be_at_boundary = True
                self._epoch.discard()
        except BaseException:
            # Ctrl-C can come between any two steps, and a timeout leaves a worker stuck. So all starts afresh.
            self._rewind()
            self._stop(even_if_kept=True)
            raise
        if ready is None:
            self._stop(even_if_kept=False)
            raise StopIteration
        try:
            raise ready
        finally:
            del ready  # A cycle through the traceback would keep the workers alive until the next collection.

    def _uploaded(self, upload: StartUpload) -> _Ready | None:
        queue = self._ready
        while len(queue) < 2 and (made := self._make()) is not None:
            queue.append((upload(made[0]), *made[1:]) if isinstance(made, tuple) else made)
        ready = queue.popleft() if queue else None
        return (ready[0].finish(), *ready[1:]) if isinstance(ready, tuple) else ready

    def _make(self) -> _Ready | None:
        """The batch after those that are ready, which the epoch then holds."""
        raise NotImplementedError

    def _stop(self, even_if_kept: bool) -> None:
        """Ends any workers."""

    def _rewind(self) -> None:
        self._ready.clear()
        self._epoch.rewind()
        self._may_be_at_boundary = True

    def _fetch(self, step: Callable[[], "_core._Batch | None"]) -> "_core._Batch | None":
        at_boundary = self._may_be_at_boundary and self._epoch.at_boundary()
        self._may_be_at_boundary = True
        if not at_boundary:
            return step()
        self._client.reported()
        try:
            return step()
        finally:
            self._sampler = self._client.order.take_reader() or self._sampler
            self._keys = pickle.loads(keys) if (keys := self._epoch.keys()) else None

    def _look_at_next(self, under_way: int = 0) -> "_core._Batch | DataError | None":
        """A batch's own error has to wait for its turn. Any other is raised."""
        try:
            return self._fetch(self._epoch.look_ahead)
        except DataError as error:
            if self._epoch.held() == len(self._ready) + under_way:
                raise
            return error.with_traceback(None)

    def _job(self, fetched: "_core._Batch") -> Job:
        fields, indices, seed, _ = fetched
        known = self._keys
        return Job(fields, indices, seed, known and {i: known[i] for i in indices.tolist() if i in known})


class Direct(Source):
    """Batches that are whole as the daemon gives them, or once the rows of TensorDatasets are added."""

    def __init__(
        self, client: Client, epoch: _core.Epoch, upload: StartUpload | None, gather: Gather | None, views: int | None
    ) -> None:
        super().__init__(client, epoch, upload)
        self._gather = gather
        self._views = views

    def next(self) -> tuple[Any, Any]:
        if self._upload is not None:
            return super().next()
        fetched = self._fetch(self._epoch.next)
        if fetched is None:
            raise StopIteration
        return self._assemble(fetched)

    def _make(self) -> _Ready | None:
        fetched = self._look_at_next()
        return (*self._assemble(fetched), (0, False, 0)) if isinstance(fetched, tuple) else fetched

    def _assemble(self, fetched: "_core._Batch") -> tuple[Any, Any]:
        fields, indices, _, self._may_be_at_boundary = fetched
        batch = as_tensors(fields)
        if self._gather is not None:
            batch = self._gather(indices, batch)
        return batch if self._views is None else [batch[: self._views], *batch[self._views :]], indices


class InTrainer(Source):
    """Runs the user's code for each batch as it is asked for."""

    def __init__(self, client: Client, epoch: _core.Epoch, upload: StartUpload | None, hands: OwnHands) -> None:
        super().__init__(client, epoch, upload)
        self._hands = hands

    def _make(self) -> _Ready | None:
        fetched = self._look_at_next()
        if not isinstance(fetched, tuple):
            return fetched
        self._may_be_at_boundary = False
        job, begun = self._job(fetched), perf_counter()
        return _finished(job, self._hands.make(job, self._substitute), False, begun)

    def _substitute(self, place: int, attempt: int) -> Job:
        return self._job(self._epoch.substitute(len(self._ready), place, attempt))


class _Pending(NamedTuple):
    job: Job | None
    order: Any  # Without a job, the daemon's error.


class InWorkers(Source):
    """Keeps the crew's window of batches under way."""

    def __init__(
        self, client: Client, epoch: _core.Epoch, upload: StartUpload | None, crew: Crew, staffing: Staffing
    ) -> None:
        super().__init__(client, epoch, upload)
        self._crew = crew
        self._staffing = staffing
        self._pending: deque[_Pending] = deque()

    def _stop(self, even_if_kept: bool) -> None:
        if even_if_kept or not self._staffing.persistent:
            self._crew.close()

    def _rewind(self) -> None:
        self._pending.clear()
        super()._rewind()

    def _make(self) -> _Ready | None:
        while self._look_ahead():
            job, order = self._pending[0]
            if job is None:
                return cast(DataError, self._pending.popleft().order)
            begun = perf_counter()
            result, copied = self._crew.collect(order, self._answer)
            if result is not None:
                self._pending.popleft()
                return _finished(job, result, copied, begun)
            self._rewind()
        return None

    def _look_ahead(self) -> bool:
        pending = self._pending
        while len(pending) < self._staffing.window and (fetched := self._look_at_next(len(pending))) is not None:
            if isinstance(fetched, DataError):
                pending.append(_Pending(None, fetched))
                continue
            job = self._job(fetched)
            self._may_be_at_boundary = False
            pending.append(_Pending(job._replace(fields=[]) if job.fields else job, self._crew.submit(job)))
        return bool(pending)

    def _answer(self, order: object, place: int, attempt: int) -> Job | None:
        for held, pending in enumerate(self._pending, len(self._ready)):
            if pending.order is order:
                return self._job(self._epoch.substitute(held, place, attempt))
        return None


def _finished(job: Job, made: Made | Exception, copied: bool, begun: float) -> _Ready:
    if isinstance(made, Exception):
        return made
    batch, substitutes = made
    keys: Indices | list[Any] = job.indices
    if job.keys or substitutes:
        keys = as_indices([substitutes.get(*pair) for pair in enumerate(job.sample_keys())])
    return batch, keys, (len(substitutes), copied, perf_counter() - begun)
