"""The hooks of the Lightning callback, apart from the base class, of which each of Lightning's packages has one."""

import contextlib
import warnings
from collections.abc import Sized
from typing import Any

from torch.utils._pytree import tree_leaves

from ringfeed import _state
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._loader import DataLoader


def _ours(loaders: object) -> list[DataLoader[Any]]:
    return [one for one in tree_leaves(getattr(loaders, "iterables", loaders)) if isinstance(one, DataLoader)]


def _following_epoch(state: dict[str, Any]) -> int:
    """The first that has not begun."""
    return int(state["epoch"]) + (1 if state["step"] else 0)


class Hooks:
    def __init__(self) -> None:
        self._saved: list[dict[str, Any]] = []
        self._saved_epoch: int | None = None
        self._loaders: list[DataLoader[Any]] = []

    def on_load_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        if trainer.state.fn == "fit":
            states = checkpoint.get("loops", {}).get("fit_loop", {}).get("state_dict", {}).get("combined_loader", [])
            self._saved = [state for state in states if _state.is_ours(state)]
            self._saved_epoch = checkpoint.get("epoch")

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        """Lightning itself loads no state from an epoch's end, nor any after `estimated_stepping_batches`."""
        self._loaders, saved, self._saved = _ours(trainer.train_dataloader), self._saved, []
        _check_ranks(trainer, self._loaders)
        if not (saved and self._loaders):
            return
        if len(saved) != len(self._loaders) and any(len(state["weights"]) for state in saved):
            raise ArgumentError(
                f"The checkpoint has sampling weights among the states of {len(saved)} ringfeed loaders, and the "
                f"trainer has {len(self._loaders)}. To start without them, load only the model's parameters."
            )
        goes_on = _settle_restart(trainer.fit_loop, trainer.current_epoch == self._saved_epoch)
        for loader, state in zip(self._loaders, saved, strict=False):
            if not (loader._client.order.is_native or isinstance(loader._client.order.sampler, Sized)):
                warnings.warn("Lightning reads ahead of a sampler without __len__: it resumes inexactly.", stacklevel=1)
            elif goes_on:
                loader.load_state_dict(state)
                # A loader that is cycled beside a longer one has counted further than Lightning.
                loader._client.ignored_epoch = trainer.current_epoch
            else:
                # Between epochs the dataset may change, unless that would lose weights.
                with contextlib.suppress(*() if len(state["weights"]) else (ArgumentError,)):
                    loader.load_state_dict(_state.from_the_start(state))
                    loader._client.core.set_epoch(_following_epoch(state))

    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        earlier, self._loaders = self._loaders, _ours(trainer.train_dataloader)
        # Lightning's set_epoch goes to a plain loader's sampler, and not to the loader.
        for core in (loader._client.core for loader in self._loaders if not loader.distributed):
            core.set_epoch(max(trainer.current_epoch, _following_epoch(core.state())))
        # With reload_dataloaders_every_n_epochs, a loader that is made anew goes on with the last one's weights.
        for old, new in zip(earlier, self._loaders, strict=False):
            weighted = old._client.order.is_weighted and new._client.order.is_weighted
            if weighted and old._client is not new._client and not old._client.is_closed:
                learned, fresh = old._client.outset(), new._client.outset()
                if learned["dataset"] == fresh["dataset"] and not len(fresh["weights"]):
                    new.load_state_dict({**fresh, "weights": learned["weights"]})

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        """Lightning stops at a loader's last batch, short of the merge that ends an epoch."""
        for loader in _ours(trainer.train_dataloader):
            loader.sync()

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        _check_ranks(trainer, _ours(trainer.val_dataloaders))

    def on_test_start(self, trainer: Any, pl_module: Any) -> None:
        _check_ranks(trainer, _ours(trainer.test_dataloaders))

    def on_predict_start(self, trainer: Any, pl_module: Any) -> None:
        _check_ranks(trainer, _ours(trainer.predict_dataloaders))

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        if stage == "fit":
            self._loaders = []


def _settle_restart(fit_loop: Any, in_saved_epoch: bool) -> bool:
    """Whether Lightning goes on within an epoch. At an epoch's end its counts need mending, or batches would differ."""
    if fit_loop.restarted_on_epoch_end:
        # With max_steps, it would add a stray batch to the finished epoch, and then skip an epoch's number.
        fit_loop.epoch_progress.increment_completed()
        fit_loop.epoch_loop.restarting = False
        fit_loop.epoch_loop.reset_restart_stage()
        fit_loop.on_iteration_done()
    elif fit_loop.restarted_mid_epoch and not in_saved_epoch:
        # After an epoch's last batch, it would not count the next one as started, and so misread later checkpoints.
        fit_loop.reset_restart_stage()
    return bool(fit_loop.restarted_mid_epoch)


def _check_ranks(trainer: Any, loaders: list[DataLoader[Any]]) -> None:
    for client in (loader._client for loader in loaders if loader.distributed):
        replicas = (trainer.distributed_sampler_kwargs or {}).get("num_replicas", trainer.world_size)
        if client.settings.world_size is None and (dealt_to := client.placed().world_size()) != replicas:
            raise UnsupportedError(
                f"The loader deals its order out to {dealt_to} ranks, and the trainer's strategy splits the data "
                f"{replicas} way{'' if replicas == 1 else 's'}. Pass world_size, or let Lightning shard a plain loader."
            )
