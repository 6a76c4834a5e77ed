"""One epoch's batches: straight from the daemon, or by way of Python code."""

import pickle
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ringfeed import _core
from ringfeed._client import Client
from ringfeed._crew import Crew
from ringfeed._errors import DataError
from ringfeed._labour import InTrainer
from ringfeed._making import Job, Made
from ringfeed._parcels import as_tensors
from ringfeed._parts import Indices
from ringfeed._tables import Gather


class _Source:
    def __init__(self, client: Client, epoch: _core.Epoch) -> None:
        self._client = client
        self._epoch = epoch
        self._may_be_at_boundary = True
        self._sampler: object = None
        self._keys: dict[int, bytes] | None = None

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

    def __init__(self, client: Client, epoch: _core.Epoch, gather: Gather | None, views: int | None) -> None:
        super().__init__(client, epoch)
        self._gather = gather
        self._views = views

    def next(self) -> tuple[Any, Any]:
        fetched = self._fetch(self._epoch.next)
        if fetched is None:
            raise StopIteration
        fields, indices, _, self._may_be_at_boundary = fetched
        batch = as_tensors(fields)
        if self._gather is not None:
            batch = self._gather(indices, batch)
        return batch if self._views is None else [batch[: self._views], *batch[self._views :]], indices


class _Pending(NamedTuple):
    job: Job | None
    order: Any  # Without a job, the daemon's error.


class ThroughPython(_Source):
    """Keeps `window` batches under way. Each counts, for `state_dict` too, only when it is given to the user."""

    def __init__(self, client: Client, epoch: _core.Epoch, hands: Crew | InTrainer, window: int, kept: bool) -> None:
        super().__init__(client, epoch)
        self._hands = hands
        self._window = window
        self._kept = kept
        self._pending: deque[_Pending] = deque()

    def next(self) -> tuple[Any, Any]:
        try:
            job, result = self._make()
        except BaseException:
            # Ctrl-C can come between any two steps, and a timeout leaves a worker stuck. So all starts afresh.
            self._rewind()
            self._hands.close()
            raise
        if isinstance(result, Made) and job is not None:
            return result.batch, _keys_of(job, result)
        if result is None and not self._kept:
            self._hands.close()
        try:
            raise StopIteration if result is None else result
        finally:
            del result  # A cycle through the traceback would keep the workers alive until the next collection.

    def _rewind(self) -> None:
        self._pending.clear()
        self._epoch.rewind()
        self._may_be_at_boundary = True

    def _make(self) -> tuple[Job | None, Any]:
        while self._look_ahead():
            job, order = self._pending[0]
            begun = time.perf_counter()
            result, copied = (order, False) if job is None else self._hands.collect(order, self._answer)
            if result is None:
                self._rewind()
                continue
            self._pending.popleft()
            if isinstance(result, Made):
                waited = time.perf_counter() - begun
                self._may_be_at_boundary = self._epoch.advance(len(result.substitutes), copied, waited)
            else:
                self._may_be_at_boundary = True
                self._epoch.discard()
            return job, result
        return None, None

    def _look_ahead(self) -> bool:
        pending = self._pending
        while len(pending) < self._window:
            try:
                fetched = self._fetch(self._epoch.look_ahead)
            except DataError as error:
                if self._epoch.held() == len(pending):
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
        for held, pending in enumerate(self._pending):
            if pending.order is order:
                return self._job(self._epoch.substitute(held, place, attempt))
        return None


def _keys_of(job: Job, made: Made) -> Indices | list[Any]:
    if not job.keys and not made.substitutes:
        return job.indices
    keys = [made.substitutes.get(*pair) for pair in enumerate(job.sample_keys())]
    return np.array(keys, np.int64) if all(type(key) is int and key.bit_length() < 64 for key in keys) else keys
