"""For Accelerate and transformers. `Trainer` is imported at its first use, so Accelerate alone will do for the rest."""

from typing import TYPE_CHECKING, Any

from ringfeed._arguments import integer
from ringfeed._errors import ArgumentError
from ringfeed._loader import DataLoader

if TYPE_CHECKING:
    from ringfeed._hf_trainer import Trainer

__all__ = ["Trainer", "skip_first_batches"]


def skip_first_batches(dataloader: Any, num_batches: int = 0) -> Any:
    """Accelerate's function, for any loader. One of ringfeed's is returned itself, and skips in its next epoch only.

    The batches count from the epoch's start, so those that a loaded state has passed are not skipped twice.
    """
    if not isinstance(dataloader, DataLoader):
        import accelerate

        return accelerate.skip_first_batches(dataloader, num_batches)
    if (step := integer("skip_first_batches: num_batches", num_batches)) < 0:
        raise ArgumentError(f"skip_first_batches: num_batches is {step}, and cannot be negative.")
    if (state := dataloader._client.state_dict())["step"] != step:
        dataloader._client.load_state_dict({**state, "step": step, "order": None})
    return dataloader


def __getattr__(name: str) -> Any:
    if name != "Trainer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ringfeed._hf_trainer import Trainer

    return Trainer
