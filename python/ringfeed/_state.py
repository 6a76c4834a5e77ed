"""A loader's state as `torch.load(weights_only=True)` accepts it: its runs of bytes are tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch


def to_checkpoint(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: to_checkpoint(value) for key, value in state.items()}
    return torch.from_numpy(np.frombuffer(state, np.uint8).copy()) if isinstance(state, bytes) else state


def from_checkpoint(state: Any) -> Any:
    if isinstance(state, Mapping):
        return {key: from_checkpoint(value) for key, value in state.items()}
    return state.numpy(force=True).tobytes() if isinstance(state, torch.Tensor) else state
