"""One epoch's batches: straight from the daemon, or by way of Python code."""

import pickle
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

from ringfeed import _core
from ringfeed._client import Client
from ringfeed._crew import Crew
from ringfeed._errors import DataError
from ringfeed._keys import as_indices
from ringfeed._labour import InTrainer
from ringfeed._making import Job, Made
from ringfeed._parcels import as_tensors
from ringfeed._parts import Indices
from ringfeed._tables import Gather
from ringfeed._upload import Upload

StartUpload: TypeAlias = Callable[[Any], Upload]
_END = StopIteration()


class _Ready(NamedTuple):
    """A batch that is made, but does not count as delivered yet."""

    batch: Any = None
    keys: Any = None
    error: Exception | None = None
    counts: tuple[int, bool, float] = (0, False, 0)  # What the trainer has skipped, copied and waited for it.


class _Source:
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
            batch, keys, error, _ = self._take_turn()
        except BaseException:
            # Ctrl-C can come between any two steps, and a timeout leaves a worker stuck. So all starts afresh.
            self._rewind()
            self._stop(even_if_kept=True)
            raise
        if error is None:
            return batch, keys
        if error is _END:
            self._stop(even_if_kept=False)
            raise StopIteration
        try:
            raise error
        finally:
            del error  # A cycle through the traceback would keep the workers alive until the next collection.

    def _take_turn(self) -> _Ready:
        upload, queue = self._upload, self._ready
        while len(queue) < (1 if upload is None else 2) and (ready := self._make()) is not None:
            if upload is not None and ready.error is None:
                ready = ready._replace(batch=upload(ready.batch))
            queue.append(ready)
        if not queue:
            return _Ready(error=_END)
        ready = queue.popleft()
        if ready.error is not None:
            self._may_be_at_boundary = True
            self._epoch.discard()
            return ready
        if upload is not None:
            ready = ready._replace(batch=ready.batch.finish())
        self._may_be_at_boundary = self._epoch.advance(*ready.counts)
        return ready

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


class Direct(_Source):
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
        try:
            fetched = self._fetch(self._epoch.look_ahead)
            return None if fetched is None else _Ready(*self._assemble(fetched))
        except DataError as error:
            if self._epoch.held() == len(self._ready):
                raise
            return _Ready(error=error.with_traceback(None))

    def _assemble(self, fetched: "_core._Batch") -> tuple[Any, Any]:
        fields, indices, _, self._may_be_at_boundary = fetched
        batch = as_tensors(fields)
        if self._gather is not None:
            batch = self._gather(indices, batch)
        return batch if self._views is None else [batch[: self._views], *batch[self._views :]], indices


class _Pending(NamedTuple):
    job: Job | None
    order: Any  # Without a job, the daemon's error.


class ThroughPython(_Source):
    """Keeps `window` batches under way."""

    def __init__(
        self,
        client: Client,
        epoch: _core.Epoch,
        upload: StartUpload | None,
        hands: Crew | InTrainer,
        window: int,
        kept: bool,
    ) -> None:
        super().__init__(client, epoch, upload)
        self._hands = hands
        self._window = window
        self._kept = kept
        self._pending: deque[_Pending] = deque()

    def _stop(self, even_if_kept: bool) -> None:
        if even_if_kept or not self._kept:
            self._hands.close()

    def _rewind(self) -> None:
        self._pending.clear()
        super()._rewind()

    def _make(self) -> _Ready | None:
        while self._look_ahead():
            job, order = self._pending[0]
            begun = time.perf_counter()
            result, copied = (order, False) if job is None else self._hands.collect(order, self._answer)
            if result is None:
                self._rewind()
                continue
            self._pending.popleft()
            if not isinstance(result, Made) or job is None:
                return _Ready(error=cast(Exception, result))
            counts = len(result.substitutes), copied, time.perf_counter() - begun
            return _Ready(result.batch, _keys_of(job, result), None, counts)
        return None

    def _look_ahead(self) -> bool:
        pending = self._pending
        while len(pending) < self._window:
            try:
                fetched = self._fetch(self._epoch.look_ahead)
            except DataError as error:
                if self._epoch.held() == len(self._ready) + len(pending):
                    raise
                pending.append(_Pending(None, error.with_traceback(None)))
                continue
            if fetched is None:
                break
            job = self._job(fetched)
            self._may_be_at_boundary = False
            pending.append(_Pending(job._replace(fields=[]) if job.fields else job, self._hands.submit(job)))
        return bool(pending)

    def _job(self, fetched: "_core._Batch") -> Job:
        fields, indices, seed, _ = fetched
        known = self._keys
        return Job(fields, indices, seed, known and {i: known[i] for i in indices.tolist() if i in known})

    def _answer(self, order: object, place: int, attempt: int) -> Job | None:
        for held, pending in enumerate(self._pending, len(self._ready)):
            if pending.order is order:
                return self._job(self._epoch.substitute(held, place, attempt))
        return None


def _keys_of(job: Job, made: Made) -> Indices | list[Any]:
    if not job.keys and not made.substitutes:
        return job.indices
    return as_indices([made.substitutes.get(*pair) for pair in enumerate(job.sample_keys())])
