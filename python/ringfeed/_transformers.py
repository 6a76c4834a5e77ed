"""Guards a loader that transformers' Trainer runs, which neither shards it nor saves its state."""

import sys
from typing import TYPE_CHECKING, Any

from ringfeed._callers import caller
from ringfeed._errors import ArgumentError, UnsupportedError

if TYPE_CHECKING:
    from ringfeed._loader import DataLoader

_ADAPTER = "Use ringfeed.hf.Trainer in place of transformers.Trainer."


def notice_trainer(loader: "DataLoader[Any]") -> None:
    """The Trainer asks for a loader's length before anything else."""
    if "transformers.trainer" not in sys.modules:
        return
    call = caller("transformers", "Trainer.set_initial_training_values", "Trainer.evaluation_loop")
    if call is None or call.f_locals["dataloader"] is not loader:
        return
    trainer, client = call.f_locals["self"], loader._client
    if loader.distributed:
        trainer.accelerator.prepare_data_loader(loader)
    elif trainer.args.world_size > 1 and not (client.order.is_sharded or client.order.is_undealt_by_choice):
        raise ArgumentError(
            f"Nothing shards this loader, so every rank would get every sample. {_ADAPTER} Or pass distributed=True, "
            "or False if each rank has a dataset of its own."
        )

    if call.f_code.co_name == "evaluation_loop" or hasattr(trainer, "_ringfeed_loader") or client.was_loaded:
        return
    run = caller("transformers", "Trainer._inner_training_loop")
    if run is not None and run.f_locals["resume_from_checkpoint"]:
        client.caveat = UnsupportedError(f"The Trainer has resumed without the weights learned so far. {_ADAPTER}")
    elif trainer.args.save_strategy != "no":
        client.caveat = UserWarning(f"The Trainer's checkpoints will not hold the sampling weights. {_ADAPTER}")
