"""Tells a framework's call from the user's, where both use the same method and mean different things.

The frameworks have no hook at these points, so this looks up the call stack. Nothing is imported or patched.
"""

import inspect
from types import FrameType


def caller(package: str, *functions: str) -> FrameType | None:
    """The innermost running call of one of the functions, given by qualified name, of a package so named in part."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_qualname in functions and package in frame.f_globals["__name__"].partition(".")[0]:
            return frame
        frame = frame.f_back
    return None


def is_fabric_iterating() -> bool:
    """Fabric counts epochs from 0 in every run, a resumed one too."""
    return caller("lightning", "_FabricDataLoader.__iter__") is not None


def is_saving_on_all_ranks() -> bool:
    """Whether Lightning or Fabric is making a checkpoint on several ranks, which all do that together."""
    call = caller("lightning", "Trainer.save_checkpoint", "Fabric.save")
    return call is not None and bool(call.f_locals["self"].world_size > 1)


def is_lightning_tuning() -> bool:
    """Whether the Tuner is making trial steps, which it undoes afterwards."""
    return caller("lightning", "_lr_find", "_scale_batch_size") is not None


def is_torch_iterating() -> bool:
    """Whether one of torch's own loaders is reading a sampler."""
    return caller("torch", "_BaseDataLoaderIter.__init__", "_BaseDataLoaderIter._next_index") is not None
