"""Lightning and Fabric make a loader anew, through its constructor, to give it another sampler.

Most loaders take that sampler, as torch's would. Those that depend on dealing keep their own order instead.
"""

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from torch.utils.data import DistributedSampler

from ringfeed._callers import caller
from ringfeed._order import Order

if TYPE_CHECKING:
    from ringfeed._loader import DataLoader


def rebuild(loader: "DataLoader[Any]", batch_sampler: Any) -> bool:
    """Makes `loader` from the one that Lightning is replacing, if there is one and Lightning's sampler will not do."""
    call = caller("lightning", "_update_dataloader")
    if call is None or not isinstance(original := call.f_locals["dataloader"], type(loader)):
        return False
    sampler, predicts = call.f_locals["sampler"], call.f_locals.get("mode") == "predict"
    shards = isinstance(sampler, DistributedSampler)
    if not (original.distributed or ((shards or predicts) and original._client.needs_dealing)):
        return False

    if shards and not predicts:
        original._deal()  # In place, so that weights reported to either loader count.
    vars(loader).update(vars(original))
    if predicts:
        loader._client = copy.copy(original._client)
        loader._client.reshape(original._client.order.anew(original.distributed or shards), even=False, drop_last=False)
        vars(loader).update(even=False, drop_last=False)
    elif not shards:  # overfit_batches
        loader._client = copy.copy(original._client)
        loader._client.reshape(Order(sampler, False, loader.dataset, True))
        loader._client.ignores_weights = True
    loader._expose()
    if predicts and batch_sampler is not None:
        batch_sampler.sampler = loader.sampler
        vars(loader).update(batch_sampler=batch_sampler, _notes_indices=True)
    return True


def note_indices(loader: "DataLoader[Any]", batches: Iterator[tuple[Any, Any]]) -> Iterator[Any]:
    """Lightning's prediction writers read each batch's indices from its batch sampler, which is not run here."""
    seen: list[list[Any]] = []
    vars(loader.batch_sampler).update(seen_batch_indices=seen)
    for batch, keys in batches:
        seen.append(keys if isinstance(keys, list) else keys.tolist())
        yield (batch, keys) if loader.return_indices else batch
