"""Copies a batch to a GPU before its turn, on a stream of its own."""

import functools
from typing import Any

import torch

from ringfeed import _core
from ringfeed._moving import map_movable, move

# What abandoned uploads read from, with the events after which they no longer do.
_abandoned: list[tuple[torch.cuda.Event, list[torch.Tensor]]] = []


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    # torch deals out a few streams of each priority in turn, and a program's own are mostly of the normal one.
    return torch.cuda.Stream(device, priority=-1)  # type: ignore[no-untyped-call]


def release_abandoned() -> None:
    while _abandoned:
        done, sources = _abandoned.pop()
        done.synchronize()
        _core.clear_uploaded(sources)


class Upload:
    """Only dense tensors on the CPU go ahead. Memory from the side stream must be tied to the stream that uses it,
    which cannot be done for what another object's `to` method allocates."""

    def __init__(self, batch: Any, device: torch.device) -> None:
        self._sources: list[torch.Tensor] = []
        self._copies: list[torch.Tensor] = []
        self._device = device
        self._is_whole = True
        self._done = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
        # Alone, the stream's context would end by making a CUDA context on the thread's previous device.
        with torch.cuda.device(device), torch.cuda.stream(_side_stream(device)):
            try:
                self._batch = map_movable(batch, self._start)
            finally:
                self._done.record()

    def __del__(self) -> None:
        if self._sources:  # No CUDA call is safe here, since a graph capture may be in progress.
            _abandoned.append((self._done, self._sources))

    def _start(self, item: Any) -> Any:
        is_dense = type(item) is torch.Tensor and item.layout is torch.strided
        if not is_dense or not item.is_cpu or item.requires_grad or item.is_nested or item.is_quantized:
            self._is_whole = False
            return item
        self._sources.append(source := item.pin_memory())
        self._copies.append(copy := source.to(self._device, non_blocking=True))
        return copy

    def finish(self) -> Any:
        """The batch, for use on the current stream. It waits for the copy, which never waits for the training step."""
        self._done.synchronize()
        # Before anyone else can have started a copy from the same slot.
        _core.clear_uploaded(self._sources)
        stream = torch.cuda.current_stream(self._device)
        for copy in self._copies:
            copy.record_stream(stream)
        return self._batch if self._is_whole else move(self._batch, self._device, non_blocking=True)
