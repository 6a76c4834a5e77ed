"""A loader's state as `torch.load(weights_only=True)` accepts it: its runs of bytes are tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch


def to_checkpoint(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: to_checkpoint(value) for key, value in state.items()}
    if isinstance(state, bytes):
        state = np.frombuffer(state, np.uint8).copy()
    return torch.from_numpy(state) if isinstance(state, np.ndarray) else state


def from_checkpoint(state: Any) -> Any:
    if isinstance(state, Mapping):
        return {key: from_checkpoint(value) for key, value in state.items()}
    if isinstance(state, torch.Tensor):
        state = state.numpy(force=True)
    return state.tobytes() if isinstance(state, np.ndarray) else state


def is_ours(state: object) -> bool:
    return isinstance(state, Mapping) and {"sampler_epoch", "epoch_weights"} <= state.keys()


def from_the_start(state: Mapping[str, Any]) -> dict[str, Any]:
    """The same seed, epoch and weights, with none of the epoch's batches delivered."""
    ranks = {"ranks": list(map(from_the_start, state["ranks"]))} if "ranks" in state else {}
    return {**state, "step": 0, "epoch_weights": None, "order": None, **ranks}
