"""transformers' Trainer on ringfeed's loaders."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.utils.data import IterableDataset

from ringfeed import _state
from ringfeed._arguments import Numbers
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._loader import DataLoader
from ringfeed.hf import skip_first_batches

_TAKEN_OVER = (
    "collate_fn num_workers pin_memory worker_init_fn multiprocessing_context prefetch_factor persistent_workers"
)


class Trainer(transformers.Trainer):
    """Loads through ringfeed, and keeps the training loader's state in its checkpoints.

    It takes the base class's arguments, and also goes ahead of another Trainer in a list of base classes.

    Args:
        sampler: For the training set, such as `ringfeed.Weighted()`. By default the Trainer's own.
    """

    __module__ = "ringfeed.hf"

    def __init__(self, *args: Any, sampler: Iterable[Any] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._ringfeed_sampler = sampler
        self._ringfeed_loader: DataLoader[Any] | None = None
        self._waiting_indices: deque[Any] = deque()
        self.batch_indices: Any = None  # Of the training batch that `compute_loss` is working on.

    @property
    def loader(self) -> DataLoader[Any]:
        """The loader of the present or latest call of `train`."""
        if self._ringfeed_loader is None:
            raise ArgumentError("The trainer has no ringfeed loader before train(), nor for an IterableDataset.")
        return self._ringfeed_loader

    def update_weights(self, values: Numbers) -> None:
        """From `compute_loss`: reports one weight for each sample of the batch. In evaluation it does nothing."""
        if self.batch_indices is not None:
            self.loader.update_weights(self.batch_indices, values)
        elif self.model is not None and self.model.training:
            raise ArgumentError("update_weights needs a training step, and a ringfeed loader with return_indices=True.")

    def _get_dataloader(  # type: ignore[override]
        self,
        dataset: Any,
        description: str,
        batch_size: int,
        sampler_fn: Any = None,
        is_training: bool = False,
        **rest: Any,
    ) -> Any:
        sampler = self._ringfeed_sampler if is_training else None
        if isinstance(dataset, IterableDataset) and sampler is None:
            return super()._get_dataloader(dataset, description, batch_size, sampler_fn, is_training, **rest)
        if is_training and sampler is None and self.args.train_sampling_strategy == "batch_rebalance":
            raise UnsupportedError("ringfeed cannot deal batch_rebalance out. Use sampler=ringfeed.Bucketed(...).")

        # The base class's loader, never run, shows which columns and which collator to use.
        stock = super()._get_dataloader(dataset, description, batch_size, None, is_training)
        self.accelerator._dataloaders.remove(stock)
        loader = DataLoader(
            stock.dataset,
            batch_size,
            sampler=sampler_fn(stock.dataset) if sampler is None and sampler_fn is not None else sampler,
            drop_last=self.args.dataloader_drop_last,
            seed=self.args.seed if self.args.data_seed is None else self.args.data_seed,
            return_indices=is_training,
            **{name: getattr(stock, name) for name in _TAKEN_OVER.split()},
        )
        loader = self.accelerator.prepare(loader)
        if not is_training:
            # The accelerator would keep one loader, with its connection, for every evaluation there has been.
            self.accelerator._dataloaders.remove(loader)
            if rest.get("dataloader_key") is not None and loader.persistent_workers:
                vars(self).setdefault("_eval_dataloaders", {})[rest["dataloader_key"]] = loader
        return loader

    def set_initial_training_values(self, args: Any, dataloader: Any) -> Any:
        self._ringfeed_loader = dataloader if isinstance(dataloader, DataLoader) else None
        return super().set_initial_training_values(args, dataloader)

    def get_batch_samples(self, epoch_iterator: Iterator[Any], num_batches: int, device: torch.device) -> Any:
        self._waiting_indices.clear()
        if self._ringfeed_loader is not None and self._ringfeed_loader.return_indices:
            epoch_iterator = map(self._without_indices, epoch_iterator)
        return super().get_batch_samples(epoch_iterator, num_batches, device)

    def _without_indices(self, item: tuple[Any, Any]) -> Any:
        self._waiting_indices.append(item[1])
        return item[0]

    def training_step(self, *args: Any, **kwargs: Any) -> Any:
        self.batch_indices = self._waiting_indices.popleft() if self._waiting_indices else None
        try:
            return super().training_step(*args, **kwargs)
        finally:
            self.batch_indices = None

    def _run_epoch(self, *args: Any, **kwargs: Any) -> None:
        super()._run_epoch(*args, **kwargs)  # type: ignore[no-untyped-call]
        if self._ringfeed_loader is not None:
            self._ringfeed_loader.sync()  # The Trainer stops short of the merge that ends an epoch.

    def _save_rng_state(self, output_dir: str) -> None:
        """Every rank calls this, before the checkpoint counts as whole or is uploaded."""
        super()._save_rng_state(output_dir)
        if self._ringfeed_loader is not None:
            state = self._ringfeed_loader._client.state_of_all_ranks()
            if self.args.should_save:
                torch.save(state, Path(output_dir, "ringfeed_loader.pt"))

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if (
            checkpoint
            and self._ringfeed_loader is not None
            and (path := Path(checkpoint, "ringfeed_loader.pt")).exists()
        ):
            state = torch.load(path, weights_only=True)
            self._ringfeed_loader.load_state_dict(_state.from_the_start(state) if self.args.ignore_data_skip else state)

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if isinstance(dataloader, DataLoader):
            dataloader.set_epoch(int(self.state.epoch or 0))  # Setting another one afterwards would undo the skip.
        return skip_first_batches(dataloader, num_batches)
