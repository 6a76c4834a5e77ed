"""The iterator over one epoch."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ringfeed import _core
from ringfeed._client import Client
from ringfeed._delivery import Delivery
from ringfeed._labour import Labour
from ringfeed._sources import Direct, ThroughPython
from ringfeed._tables import gatherer


def _open(client: Client, epoch: _core.Epoch, peeking: bool = False) -> Direct | ThroughPython:
    division = client.division
    if division.is_direct:
        return Direct(client, epoch, gatherer(division.part), division.decoded[0].views if division.decoded else None)
    staffing = replace(division.work.staffing, prefetch=0) if peeking else division.work.staffing
    # Workers that began under other terms would not fit what the daemon now gives them.
    terms = client.described, division.decoded, division.work
    hands = (Labour() if peeking else client.labour).hire(division.recipe, staffing, terms)
    return ThroughPython(client, epoch, hands, staffing.window, staffing.persistent)


def peek(client: Client, deliver: Delivery) -> Any:
    return deliver(*_open(client, client.ready().preview(), peeking=True).next())


class Batches(Iterator[Any]):
    """Nothing happens until the first `next()`."""

    _source: Direct | ThroughPython

    def __init__(self, client: Client, deliver: Delivery) -> None:
        self._client = client
        self._deliver = deliver
        self._epoch = client.core.iterate()
        self._has_begun = False

    def __len__(self) -> int:
        return self._client.sized().size()

    def __next__(self) -> Any:
        if not self._has_begun:
            self._has_begun = self._epoch.has_begun()
            if not self._has_begun:
                self._client.ready()
                self._source = _open(self._client, self._epoch)
        return self._deliver(*self._source.next())
