"""The DataLoader."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset, IterableDataset, SequentialSampler

from ringfeed import _accelerate
from ringfeed._arguments import Numbers, integer
from ringfeed._batches import Batches, peek
from ringfeed._callers import is_fabric_iterating
from ringfeed._client import Client, Settings
from ringfeed._crew import Staffing
from ringfeed._delivery import Delivery
from ringfeed._division import Work
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._order import Order
from ringfeed._rank_sampler import RankBatchSampler, RankSampler
from ringfeed._rebuilding import note_indices, rebuild
from ringfeed._samplers import Bucketed
from ringfeed._transformers import notice_trainer

T_co = TypeVar("T_co", covariant=True)

_CLIENTS_METHODS = ("set_epoch", "set_weights", "update_weights", "sync", "state_dict", "load_state_dict")


class DataLoader(torch.utils.data.DataLoader[T_co]):
    """torch's DataLoader, with the work done by the ringfeed daemon.

    It takes torch's arguments with torch's meaning. The daemon has its own workers, so `num_workers` and the other
    arguments about worker processes apply only to what must run in Python. `timeout` also limits a wait for ranks.

    Args:
        distributed: Make one global order and deal it out to the ranks. The default is True for ringfeed's samplers.
        rank: By default from torch.distributed, else from torchrun's or Slurm's variables, read at first use.
        world_size: Likewise.
        job: Tells this job's ranks from those of the user's other jobs, where there is no launcher to do so.
        name: Tells this loader from the job's others. By default they are matched in their order of first use.
        seed: By default drawn from `generator` or torch's global one, and rank 0's when distributed.
        return_indices: Yield `(batch, indices)`.
        even: Pad the last step so that all ranks get equally many batches. False gives each sample exactly once.
        device: Deliver batches on this device. For a GPU they are copied ahead, on a side stream.
        on_error: "skip" puts another sample in a bad one's place, and counts it in `stats()`.
        cache: False keeps nothing decoded of this dataset beyond the batches in flight.
        native: True makes it an error unless the daemon decodes this dataset. False runs it in Python.
    """

    _is_prepared = False  # By Accelerate.
    _notes_indices = False  # For Lightning's predictions.

    def __init__(
        self,
        dataset: Dataset[T_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        distributed: bool | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        job: str | None = None,
        name: str | None = None,
        seed: int | None = None,
        return_indices: bool = False,
        even: bool = True,
        device: torch.device | str | int | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        cache: bool = True,
        native: bool | None = None,
    ) -> None:
        if rebuild(self, batch_sampler):
            return
        if isinstance(dataset, IterableDataset):
            raise UnsupportedError(
                f"{type(dataset).__name__} is an IterableDataset, whose samples cannot be chosen by index. ringfeed "
                "needs a dataset with __getitem__ and __len__. For WebDataset tars, use ringfeed.Shards."
            )
        try:
            super().__init__(
                dataset,
                batch_size,
                shuffle,
                sampler,
                batch_sampler,
                num_workers,
                collate_fn,
                pin_memory,
                drop_last,
                timeout,
                worker_init_fn,
                multiprocessing_context,
                generator,
                prefetch_factor=prefetch_factor,
                persistent_workers=persistent_workers,
                pin_memory_device=pin_memory_device,
                in_order=in_order,
            )
        except ValueError as error:
            raise ArgumentError(str(error)) from None
        if self.batch_sampler is None and isinstance(sampler, Bucketed):
            raise ArgumentError("Bucketed makes batches, so batch_size cannot be None.")
        self.on_error = on_error
        self.even = even
        self.return_indices = return_indices
        # Lightning finds the constructor's arguments among the attributes.
        vars(self).update(rank=rank, world_size=world_size, job=job, name=name, seed=seed, device=device, native=native)

        order = Order(
            self.sampler if batch_sampler is None else batch_sampler, batch_sampler is not None, dataset, distributed
        )
        self.cache = cache
        settings = Settings(
            batch_size=1 if batch_size is None else integer("batch_size", batch_size),
            drop_last=drop_last,
            distributed=order.dealt,
            rank=None if rank is None else integer("rank", rank, bits=32),
            world_size=None if world_size is None else integer("world_size", world_size, bits=32),
            job="" if job is None else str(job),
            name="" if name is None else str(name),
            seed=None if seed is None else integer("seed", seed, bits=65) % 2**64,
            default_seed=_draw_seed(generator or getattr(sampler, "generator", None)) if seed is None else None,
            even=bool(even),
            cache=bool(cache),
        )
        self._client = Client(dataset, order, settings, self._work(), on_error, native)
        self._deliver = Delivery.choose(return_indices, self.batch_sampler is not None, pin_memory, device)
        self._expose()

    def _expose(self) -> None:
        """Sets the attributes that stand for the client."""
        client, order = self._client, self._client.order
        self.distributed = order.dealt
        # Fabric's wrapper takes over a loader's attributes, but not its class's methods.
        kept = [name for name in _CLIENTS_METHODS if getattr(type(self), name) is getattr(DataLoader, name)]
        vars(self).update({name: getattr(client, name) for name in kept})
        if self.distributed:
            shuffled = not isinstance(order.sampler, SequentialSampler)
            dealt = RankSampler(client, self.dataset, order.sampler, shuffled, self.drop_last)
            # torch forbids assigning these two once its constructor has run.
            batches = None if self.batch_sampler is None else RankBatchSampler(dealt, self.batch_size, self.drop_last)
            vars(self).update(sampler=dealt, batch_sampler=batches)

    def _deal(self, even: bool | None = None, **place: int) -> None:
        """Makes this a distributed loader, for a framework that wants it sharded."""
        self.even = self.even if even is None else even
        self._told().reshape(self._client.order.anew(dealt=True), even=bool(self.even), **place)
        self._expose()

    @property
    def _is_accelerate_prepared(self) -> bool:
        _accelerate.prepare_if_asked(self)
        return self._is_prepared

    @_is_accelerate_prepared.setter
    def _is_accelerate_prepared(self, prepared: bool) -> None:
        self._is_prepared = prepared

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if is_fabric_iterating():
            self._client.order.set_epoch(self.epoch)
        if self._notes_indices:
            return note_indices(self, Batches(self._told(), replace(self._delivery(), return_indices=True)))
        batches = Batches(self._told(), self._delivery())
        return _accelerate.track(self, batches) if self._is_prepared else batches

    def _delivery(self) -> Delivery:
        return replace(self._deliver, return_indices=bool(self.return_indices), pin_memory=bool(self.pin_memory))

    def _told(self) -> Client:
        if self.on_error != self._client.on_error:
            raise UnsupportedError("A loader's on_error is fixed. Make a new loader, and pass it state_dict().")
        self._client.work = self._work()
        self._client.placed()
        return self._client

    def _work(self) -> Work:
        if self.batch_size is not None and getattr(self.batch_sampler, "batch_size", None) != self.batch_size:
            raise UnsupportedError("A loader's batch size is fixed. Make a new loader, and pass it state_dict().")
        staffing = Staffing(
            self.num_workers,
            self.prefetch_factor or 2,
            self.persistent_workers,
            self.worker_init_fn,
            self.multiprocessing_context,
            self.timeout,
        )
        return Work(self.collate_fn, self.batch_sampler is not None, self.on_error == "skip", staffing)

    def __len__(self) -> int:
        notice_trainer(self)
        return self._client.sized().size()

    def peek(self) -> Any:
        """A batch to look at, on this rank alone. It advances nothing, and does not run a sampler of your own."""
        return peek(self._told(), self._delivery())

    @property
    def native(self) -> bool:
        """Whether the daemon decodes this dataset, as it is now. The end of a transform may still run in Python."""
        self._told().current()
        return self._client.division.is_native

    @property
    def epoch(self) -> int:
        """The epoch in progress, or between epochs the coming one."""
        return self._client.core.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next epoch. This is optional, since epochs count up by themselves."""
        self._client.set_epoch(epoch)

    def set_weights(self, weights: Numbers) -> None:
        """Replaces all weights from the next epoch on. One rank or several may call it; those that do must agree."""
        self._client.set_weights(weights)

    def update_weights(self, indices: Numbers, values: Numbers) -> None:
        """Reports new weights for some samples. The latest report wins, and ties go to the larger value.

        GPU tensors are taken without waiting for the GPU, and are checked at the next merge.
        """
        self._client.update_weights(indices, values)

    @property
    def weights(self) -> NDArray[np.float64]:
        """A read-only view of the weights as last merged."""
        return self._client.weights()

    def sync(self) -> None:
        """Merges all ranks' reports now. Every rank must call it. Epochs also do so at their start and end."""
        self._client.sync()

    def state_dict(self) -> dict[str, Any]:
        """Where the latest epoch is, with the weights. Any rank's state serves all, unless weights are `per_rank`.

        With several ranks, call `sync()` first if weights have been reported since the last merge. A framework's
        checkpoint, made on all ranks, needs no such call.
        """
        return self._client.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next epoch go on from `state`, on any number of ranks with the same global batch."""
        self._client.load_state_dict(state)

    def explain(self) -> str:
        """Says where this loader's work is done, and what keeps any of it in Python."""
        self._told().current()
        order, samples = self._client.order, self._client.division.explain()
        drawn = "drawn by the daemon" if order.is_native else f"run in Python{' on rank 0' if order.dealt else ''}"
        return f"{samples} The {type(order.sampler).__name__} is {drawn}."

    def stats(self) -> dict[str, float]:
        """This rank's epochs, batches, samples, skipped and copied, and its wait_seconds and sync_seconds."""
        return self._client.core.stats()

    def close(self) -> None:
        """Frees the daemon's resources and ends the workers now, as dropping the loader would. Batches stay valid."""
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def check_worker_number_rationality(self) -> None:
        """torch would warn of too many workers also where none is started."""


def _draw_seed(generator: torch.Generator | None) -> int:
    device = "cpu" if generator is None else generator.device
    return int(torch.empty((), dtype=torch.int64, device=device).random_(generator=generator))
