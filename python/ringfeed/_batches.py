"""The iterator over one epoch."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ringfeed import _core
from ringfeed._client import Client
from ringfeed._delivery import Delivery
from ringfeed._errors import UnsupportedError
from ringfeed._labour import Labour, OwnHands
from ringfeed._pinning import is_capturing
from ringfeed._sources import Direct, InTrainer, InWorkers, Source
from ringfeed._tables import gatherer
from ringfeed._upload import release_abandoned


def _open(client: Client, epoch: _core.Epoch, deliver: Delivery, peeking: bool = False) -> Source:
    division = client.division
    upload = deliver.upload if deliver.uploads else None
    if upload is not None:
        release_abandoned()
    # Only the ring that finished batches lie in.
    client.core.set_pin_memory(deliver.pins_rings and division.is_direct and bool(division.decoded))
    if division.is_direct:
        views = division.decoded[0].views if division.decoded else None
        return Direct(client, epoch, upload, gatherer(division.part, deliver.pin_memory or deliver.uploads), views)
    staffing = replace(division.work.staffing, prefetch=0) if peeking else division.work.staffing
    # Workers that began under other terms would not fit what the daemon now gives them.
    terms = client.described, division.decoded, division.work
    hands = (Labour() if peeking else client.labour).hire(division.recipe, staffing, terms, deliver.pins_rings)
    if isinstance(hands, OwnHands):
        return InTrainer(client, epoch, upload, hands)
    return InWorkers(client, epoch, upload, hands, staffing)


def peek(client: Client, deliver: Delivery) -> Any:
    deliver = deliver.settle()
    return deliver(*_open(client, client.ready().preview(), deliver, peeking=True).next())


class Batches(Iterator[Any]):
    """Nothing happens until the first `next()`."""

    _source: Source

    def __init__(self, client: Client, deliver: Delivery) -> None:
        self._client = client
        self._deliver = deliver.settle()
        self._epoch = client.core.iterate()
        self._has_begun = False
        self._uploads = self._deliver.uploads
        self._is_plain = self._deliver.is_plain

    def __len__(self) -> int:
        return self._client.sized().size()

    def __next__(self) -> Any:
        if self._uploads and is_capturing():
            raise UnsupportedError(
                "A batch cannot be delivered to a GPU during a graph capture, which would keep that one batch. "
                "Take it before, and copy it into the graph's input."
            )
        if not self._has_begun:
            self._has_begun = self._epoch.has_begun()
            if not self._has_begun:
                self._client.ready()
                self._source = _open(self._client, self._epoch, self._deliver)
        batch, keys = self._source.next()
        return batch if self._is_plain else self._deliver(batch, keys)
