"""The patch workload: random boxes of a gzipped N5 volume, beside tensorstore."""

import collections
import contextlib
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorstore
import torch
from harness import CORES, own_daemon
from numpy.typing import NDArray
from side_by_side import Contender, Workload, compare

import ringfeed

VOLUME = 512
BLOCK = 64
PATCH = 64
BATCH_SIZE = 8
EPOCH_SIZE = 32 * BATCH_SIZE * CORES
BATCHES_AHEAD = 4


def write_volume(path: str) -> None:
    """Coarse structure under fine noise, which gzip packs about as badly as it does a micrograph."""
    rng = np.random.default_rng(0)
    metadata = {"dimensions": [VOLUME] * 3, "blockSize": [BLOCK] * 3, "dataType": "uint8"}
    store = open_volume(path, 0, create=True, metadata=metadata | {"compression": {"type": "gzip"}})
    for first in range(0, VOLUME, BLOCK):
        coarse = rng.integers(0, 224, (BLOCK // 8, VOLUME // 8, VOLUME // 8), np.uint8)
        slab = coarse.repeat(8, 0).repeat(8, 1).repeat(8, 2)
        store[first : first + BLOCK] = slab + rng.integers(0, 32, slab.shape, np.uint8)


def open_volume(path: str, cache_bytes: int, **members: object) -> Any:
    """With its axes in numpy's order. Like ringfeed within an epoch, it does not check cached chunks for changes."""
    context = {"cache_pool": {"total_bytes_limit": cache_bytes}, "data_copy_concurrency": {"limit": CORES}}
    spec = {"driver": "n5", "kvstore": f"file://{path}/", "context": context, "recheck_cached_data": False}
    return tensorstore.open(spec | members).result().T


class TensorStoreLoader:
    """Reads several batches ahead. The reads of a batch go out together, so that they share their chunks."""

    def __init__(self, store: Any, origins: NDArray[np.int64]) -> None:
        self.store, self.origins = store, origins

    def __iter__(self) -> Iterator[list[torch.Tensor]]:
        pending: collections.deque[list[Any]] = collections.deque()
        for origins in np.random.default_rng().permutation(self.origins).reshape(-1, BATCH_SIZE, 3).tolist():
            with tensorstore.Batch() as batch:
                boxes = (self.store[z : z + PATCH, y : y + PATCH, x : x + PATCH] for z, y, x in origins)
                pending.append([box.read(batch=batch) for box in boxes])
            if len(pending) > BATCHES_AHEAD:
                yield stack(pending.popleft())
        yield from map(stack, pending)


def stack(reads: list[Any]) -> list[torch.Tensor]:
    return [torch.from_numpy(np.stack([read.result() for read in reads]))]


def workload(path: str, cache: bool) -> Workload:
    origins = np.random.default_rng(1).integers(0, VOLUME - PATCH, (EPOCH_SIZE, 3), endpoint=True)
    data = ringfeed.Patches(path, shape=[PATCH] * 3, origins=origins)
    peer = TensorStoreLoader(open_volume(path, 2 * VOLUME**3 if cache else 0), origins)
    return Workload(
        title=f"Patches, {'cached' if cache else 'uncached'}: {PATCH}^3 at random places, batch {BATCH_SIZE}\n"
        f"{EPOCH_SIZE:,} an epoch, from a generated {VOLUME}^3 uint8 N5 array in gzipped {BLOCK}^3 blocks",
        unit="patch/s",
        ringfeed=Contender("ringfeed", lambda: ringfeed.DataLoader(data, BATCH_SIZE, shuffle=True, cache=cache)),
        peers=[Contender("tensorstore", lambda: contextlib.nullcontext(peer))],
    )


@own_daemon()
def run(rounds: int, epochs: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as path:
        write_volume(path)
        uncached = compare(workload(path, cache=False), rounds, epochs)
        print()
        return [uncached, compare(workload(path, cache=True), rounds, epochs)]
