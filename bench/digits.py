"""The MNIST workloads, where samples are so small that the cost of handling each one is all that counts."""

import contextlib
import gzip
import os
import struct
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import CORES, own_daemon
from numpy.typing import NDArray
from side_by_side import Contender, Workload, compare
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision import transforms
from torchvision.datasets import MNIST

import ringfeed

BATCH_SIZE = 256
EPOCH_SIZE = 60_000
MEAN, STD = 0.1307, 0.3081


def choose_pixels() -> tuple[NDArray[np.uint8], str]:
    root = os.environ.get("RINGFEED_TEST_DATA")
    if root and (path := Path(root, "mnist", "t10k-images-idx3-ubyte.gz")).exists():
        pixels = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16)
        return np.resize(pixels, (EPOCH_SIZE, 28, 28)), "MNIST's test digits, repeated"
    return np.random.default_rng(0).integers(0, 256, (EPOCH_SIZE, 28, 28), np.uint8), "generated"


def write_idx(pixels: NDArray[np.uint8], root: str) -> list[Path]:
    """Lays the files out as torchvision expects them, and returns those of the training set."""
    labels = (np.arange(len(pixels)) % 10).astype(np.uint8)
    raw = Path(root, "MNIST", "raw")
    raw.mkdir(parents=True)
    for split in ("train", "t10k"):
        for name, array in (("images-idx3", pixels), ("labels-idx1", labels)):
            header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
            (raw / f"{split}-{name}-ubyte").write_bytes(header + array.tobytes())
    return sorted(raw.glob("train-*"))


@contextlib.contextmanager
def opened(data: Dataset[Any]) -> Iterator[Any]:
    """A new loader for each turn, since one that stayed open would work ahead while the clock is off."""
    with ringfeed.DataLoader(data, BATCH_SIZE, shuffle=True) as loader:
        len(loader)  # Hands the dataset over, as a DataLoader's first epoch does to its workers. It makes no batch.
        yield loader


def peer(data: Dataset[Any], workers: int) -> Contender:
    loader = DataLoader(data, BATCH_SIZE, shuffle=True, num_workers=workers, persistent_workers=workers > 0)
    return Contender(f"DataLoader, {workers} workers", lambda: contextlib.nullcontext(loader))


@own_daemon()
def run(rounds: int) -> list[dict[str, Any]]:
    """A turn is one epoch for DataLoader, and 20 for ringfeed."""
    pixels, origin = choose_pixels()
    results = []
    with tempfile.TemporaryDirectory() as root:
        files = write_idx(pixels, root)
        mnist = MNIST(root, transform=transforms.Compose([transforms.ToTensor(), transforms.Normalize(MEAN, STD)]))
        floats = TensorDataset((mnist.data[:, None] / 255 - MEAN) / STD, mnist.targets)
        raw = TensorDataset(mnist.data, mnist.targets)
        forms: list[tuple[str, Dataset[Any], Dataset[Any]]] = [
            ("a TensorDataset of floats", floats, floats),
            ("a TensorDataset of bytes", raw, raw),
            ("IDX files, beside a TensorDataset of their bytes", ringfeed.Arrays(*files), raw),
            ("torchvision's, with ToTensor and Normalize", mnist, mnist),
        ]
        for form, ours, theirs in forms:
            title = f"MNIST as {form}, batch {BATCH_SIZE}, shuffled\n{EPOCH_SIZE:,} images an epoch: {origin}"
            peers = [peer(theirs, 0), peer(theirs, CORES)]
            workload = Workload(title, "img/s", Contender("ringfeed", partial(opened, ours), repeats=20), peers)
            results.append(compare(workload, rounds, epochs=1))
            print()
    return results
