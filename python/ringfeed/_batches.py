"""Turns the C++ client's batches into what torch's DataLoader would yield."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ringfeed._client import Client
from ringfeed._rows import Rows, gather


@dataclass(frozen=True)
class Delivery:
    """The form in which the user wants batches."""

    return_indices: bool
    pin_memory: bool
    device: torch.device | None

    @staticmethod
    def choose(return_indices: bool, pin_memory: bool, device: torch.device | str | int | None) -> "Delivery":
        if pin_memory and not torch.cuda.is_available():
            warnings.warn("pin_memory is set, but there is no GPU, so batches will not be pinned.", stacklevel=3)
            pin_memory = False
        return Delivery(return_indices, pin_memory, None if device is None else torch.device(device))

    def __call__(self, rows: Rows | None, fields: list[NDArray[Any]], indices: NDArray[np.int64]) -> Any:
        batch = [torch.from_numpy(field) for field in fields]
        if rows is not None:
            batch = gather(rows, indices, batch)
        if self.pin_memory:
            batch = [tensor.pin_memory() if tensor.is_cpu else tensor for tensor in batch]
        if self.device is not None:
            batch = [tensor.to(self.device, non_blocking=self.pin_memory) for tensor in batch]
        return (batch, torch.from_numpy(indices)) if self.return_indices else batch


class Batches(Iterator[Any]):
    """One epoch. Nothing happens until the first `next()`."""

    def __init__(self, client: Client, deliver: Delivery) -> None:
        self._client = client
        self._deliver = deliver
        self._epoch = client.core.iterate()
        self._rows: Rows | None = None
        self._reader: object = None

    def __len__(self) -> int:
        return self._client.sized().size()

    def __next__(self) -> Any:
        if self._epoch.at_boundary():
            if self._epoch.has_begun():
                self._client.reported()
            else:
                self._client.ready()
                self._rows = self._client.rows
        try:
            batch = self._epoch.next()
        finally:
            self._reader = self._client.order.take_reader() or self._reader
        if batch is None:
            raise StopIteration
        return self._deliver(self._rows, *batch)
