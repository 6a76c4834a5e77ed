"""Puts a finished batch where the user wants it."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils.pin_memory import pin_memory

from ringfeed._errors import ArgumentError
from ringfeed._moving import move
from ringfeed._pinning import is_main_thread
from ringfeed._upload import Upload


@dataclass(frozen=True)
class Delivery:
    return_indices: bool
    batched: bool
    pin_memory: bool
    device: torch.device | None

    @staticmethod
    def choose(return_indices: bool, batched: bool, pin: bool, device: torch.device | str | int | None) -> "Delivery":
        try:
            return Delivery(return_indices, batched, bool(pin), None if device is None else torch.device(device))
        except (RuntimeError, TypeError) as error:
            raise ArgumentError(f"device: {error}") from None

    def settle(self) -> "Delivery":
        """For one epoch. As in torch, only now does it count whether there is a GPU, and which is the current one."""
        if self.device is not None and self.uploads:
            if (self.device.index or 0) >= (count := torch.cuda.device_count()):
                raise ArgumentError(f"device is {self.device}, but torch finds {count} GPU{'' if count == 1 else 's'}.")
            if self.device.index is None:
                return replace(self, device=torch.device("cuda", torch.cuda.current_device()))
        elif self.pin_memory and not torch.accelerator.is_available():
            # It begins as torch's does, so that the same filter silences it.
            warnings.warn(
                "'pin_memory' argument is set as true but no accelerator is found: batches are not pinned.",
                stacklevel=1,  # One place, so that it is shown once.
            )
            return replace(self, pin_memory=False)
        return self

    @property
    def uploads(self) -> bool:
        return self.device is not None and self.device.type == "cuda"

    @property
    def is_plain(self) -> bool:
        """Whether there is nothing to do."""
        return not self.return_indices and not self.pin_memory and self.device is None

    @property
    def pins_rings(self) -> bool:
        """A background thread sets no fences, so it lends out only copies in torch's pinned memory."""
        return self.uploads or (self.pin_memory and is_main_thread())

    def upload(self, batch: Any) -> Upload:
        assert self.device is not None
        return Upload(self._pinned(batch), self.device)

    def _pinned(self, batch: Any) -> Any:
        """What lies in a pinned ring is not copied."""
        return pin_memory(batch) if self.pin_memory else batch  # type: ignore[no-untyped-call]

    def __call__(self, batch: Any, keys: Any) -> Any:
        if (self.pin_memory or self.device is not None) and not self.uploads:
            batch = self._pinned(batch)
            if self.device is not None:
                batch = move(batch, self.device, self.pin_memory)
        if not self.return_indices:
            return batch
        keys = self._pinned(torch.from_numpy(keys)) if isinstance(keys, np.ndarray) else keys
        return batch, keys if self.batched else keys[0]
