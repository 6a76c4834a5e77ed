"""Does for a loader what Accelerate's `prepare` would, which otherwise puts one of torch's in its place."""

from collections.abc import Iterator, Sized
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from ringfeed._batches import Batches
from ringfeed._callers import caller
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._samplers import Weighted

if TYPE_CHECKING:
    from ringfeed._loader import DataLoader


def prepare_if_asked(loader: "DataLoader[Any]") -> None:
    """Accelerate asks a loader whether it is prepared, and keeps it if so."""
    call = caller("accelerate", "Accelerator.prepare_data_loader")
    if call is None:
        return
    accelerator, to_device = call.f_locals["self"], call.f_locals["device_placement"]
    if not loader._is_prepared:
        _check(loader, accelerator)
        if not loader._client.order.is_sharded and not (loader.distributed and accelerator.even_batches):
            loader._deal(even=loader.even and accelerator.even_batches)
        client, ranks = loader._client, accelerator.num_processes
        if loader.distributed and client.settings.world_size is None and client.placed().world_size() != ranks:
            # Such as srun's tasks, each of which Accelerate takes for a training of its own.
            loader._deal(rank=accelerator.process_index, world_size=ranks)
        if loader._deliver.device is None and (accelerator.device_placement if to_device is None else to_device):
            loader._deliver = replace(loader._deliver, device=accelerator.device)
        loader._is_prepared = True
    if not hasattr(accelerator, "_ringfeed_hooks"):
        accelerator._ringfeed_hooks = (
            accelerator.register_save_state_pre_hook(partial(_save, accelerator)),
            accelerator.register_load_state_pre_hook(partial(_load, accelerator)),
        )


def _check(loader: "DataLoader[Any]", accelerator: Any) -> None:
    ranks, mesh = accelerator.num_processes, accelerator.parallelism_config
    if accelerator.split_batches and ranks > 1:
        raise UnsupportedError(
            f"A ringfeed loader's batch_size is per rank. Leave out split_batches, and divide it by {ranks}."
        )
    if mesh is not None and mesh.non_data_parallel_size > 1 and not loader._client.order.is_sharded:
        raise UnsupportedError(
            "ringfeed deals a batch of its own to every rank, and in this parallelism_config some ranks must share "
            "one. Give the loader a DistributedSampler over the data-parallel ranks."
        )


@dataclass(eq=False)
class _Progress:
    """What `accumulate` and `gather_for_metrics` read from the loader that is running."""

    remainder: int
    end_of_dataloader: bool = False


def track(loader: "DataLoader[Any]", batches: Batches) -> Iterator[Any]:
    from accelerate.state import GradientState

    progress = _Progress(_remainder(loader))
    GradientState()._add_dataloader(progress)
    try:
        for batch in batches:
            progress.end_of_dataloader = batches._epoch.at_boundary()
            yield batch
    finally:
        GradientState()._remove_dataloader(progress)


def _remainder(loader: "DataLoader[Any]") -> int:
    """The samples of the job's last step that are no padding, or 0 to keep them all."""
    sampler = loader._client.order.sampler
    if isinstance(sampler, Weighted):
        draws = sampler.num_samples or len(loader.dataset)  # type: ignore[arg-type]
    else:  # A batch sampler's draws are those of the sampler within it.
        drawn = getattr(sampler, "sampler", None) if loader.batch_size is None else sampler
        draws = len(drawn) if isinstance(drawn, Sized) else 0
    batch_size = loader.batch_size or getattr(sampler, "batch_size", None)
    if not (loader.distributed and loader.even and batch_size) or getattr(sampler, "drop_last", loader.drop_last):
        return 0
    return int(draws % (batch_size * loader._client.placed().world_size()))


def _loaders(accelerator: Any) -> "list[DataLoader[Any]]":
    return [loader for loader in accelerator._dataloaders if getattr(loader, "_is_prepared", False)]


def _state_of(loader: "DataLoader[Any]") -> dict[str, Any]:
    """Many scripts save on the main process alone, so the ranks meet only if this one has reports to merge."""
    try:
        return loader._client.state_dict()
    except ArgumentError:
        loader.sync()
        return loader._client.state_dict()


def _save(accelerator: Any, models: object, weights: object, folder: str) -> None:
    loaders = _loaders(accelerator)
    states = list(map(_state_of, loaders))
    if not all(loader._client.order.is_shared for loader in loaders):
        torch.save(states, Path(folder, f"ringfeed_{accelerator.process_index}.pt"))
        return
    if states:
        accelerator.save(states, Path(folder, "ringfeed_0.pt"))
    if accelerator.process_index > 0:  # Left by another run that saved into this folder.
        Path(folder, f"ringfeed_{accelerator.process_index}.pt").unlink(missing_ok=True)


def _load(accelerator: Any, models: object, folder: str) -> None:
    """Each loader takes the state of one like it, since a script that only evaluates prepares other loaders."""
    paths = (Path(folder, f"ringfeed_{rank}.pt") for rank in (accelerator.process_index, 0))
    if (path := next(filter(Path.exists, paths), None)) is None:
        return
    states = torch.load(path, weights_only=True)
    unmatched = []
    for loader in _loaders(accelerator):
        own = _state_of(loader)
        alike = (at for at, state in enumerate(states) if all(state[key] == own[key] for key in ("dataset", "sampler")))
        if (at := next(alike, None)) is not None:
            loader.load_state_dict(states.pop(at))
        elif loader._client.order.is_weighted:
            unmatched.append(loader)
    # Weights are not dropped in silence: they fit, or the loader says why not.
    for loader, state in zip(unmatched, (state for state in states if len(state["weights"])), strict=False):
        loader.load_state_dict(state)
