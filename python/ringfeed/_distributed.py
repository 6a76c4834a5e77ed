"""What the client needs of torch.distributed. Ranks meet through its store alone, never a process group."""

from typing import Any

import torch.distributed as dist

from ringfeed import _core
from ringfeed._errors import RankError


class _Store:
    """A c10d store behind the methods of the C++ client's Store."""

    def __init__(self, store: Any) -> None:
        self._store = store

    def set(self, key: str, value: bytes) -> None:
        self._call("set", key, value)

    def set_once(self, key: str, value: bytes) -> bytes:
        return bytes(self._call("compare_set", key, b"", value))

    def get(self, key: str) -> bytes | None:
        return bytes(self._call("get", key)) if self._call("check", [key]) else None

    def erase(self, key: str) -> None:
        self._call("delete_key", key)

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            return getattr(self._store, method)(*arguments)
        except RuntimeError as error:
            raise RankError(f"torch.distributed's store has gone, so rank 0 or its node has ended: {error}") from error


def place(loader: _core.Loader, rank: int | None, world_size: int | None) -> bool:
    """Fills in what the user left open from the default process group, if that has started.

    Returns False if it is too late for that, since the loader has begun an epoch among another number of ranks.
    """
    if not _has_started():
        return True
    rank = dist.get_rank() if rank is None and world_size != 1 else rank or 0
    world_size = dist.get_world_size() if world_size is None else world_size
    # Ranks that were given by hand may reach beyond the process group, and then do not share its store.
    shared = world_size <= dist.get_world_size()
    loader.place(rank, world_size, _Store(dist.distributed_c10d._get_default_store()) if shared else None)
    return loader.world_size() == world_size


def gather(own: Any) -> list[Any]:
    """Every process's object. Only for a framework's checkpoint, where all of them use the process group anyway."""
    if not _has_started():
        return [own]
    gathered = [None] * dist.get_world_size()
    dist.all_gather_object(gathered, own)
    return gathered


def _has_started() -> bool:
    return dist.is_available() and dist.is_initialized()
