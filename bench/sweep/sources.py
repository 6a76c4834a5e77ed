"""An epoch of each source: of 10 samples one at a time, and of 16,384 in batches of 4,096."""

import io
import json
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from digits import write_idx
from harness import own_daemon
from PIL import Image
from python_datasets import Samples
from torch.utils.data import ConcatDataset, Dataset, Subset, TensorDataset
from torchvision.datasets import MNIST, ImageFolder
from torchvision.transforms import v2

import ringfeed
from sweep.timing import Row, Timer

SIDE = 20


def write(size: int, folder: Path) -> dict[str, Any]:
    """The same pixels in each format. Returns them as a config's datasets."""
    pixels = np.random.default_rng(0).integers(0, 256, (size, SIDE, SIDE), np.uint8)
    with tarfile.open(folder / "all.tar", "w") as tar:
        for index, one in enumerate(pixels):
            path = folder / "images" / str(index % 2) / f"{index}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(one).save(path)
            tar.add(path, path.name)
            label = tarfile.TarInfo(f"{index}.cls")
            label.size = 1
            tar.addfile(label, io.BytesIO(b"1"))
    np.save(folder / "rows.npy", pixels)
    np.save(folder / "strip.npy", pixels.reshape(-1, SIDE))
    paths = list(map(str, folder.glob("images/*/*")))
    rows = {"arrays": {"paths": ["rows.npy"]}}
    return {
        "ImageFolder": {"image_folder": {"root": "images"}},
        "Images": {"images": {"paths": paths, "labels": [0] * size}},
        "Shards": {"shards": {"pattern": "all.tar"}},
        "Arrays": rows,
        "Patches": {"patches": {"paths": ["strip.npy"], "shape": [SIDE, SIDE]}},
        "Subset": {"subset": {"datasets": [rows], "indices": list(range(size))}},
        "ConcatDataset": {"concat": {"datasets": [rows, rows]}},
        "IDX": {"arrays": {"paths": list(map(str, write_idx(pixels, str(folder))))}},
    }


def pairs(size: int, folder: Path) -> dict[str, tuple[Dataset[Any], Dataset[Any]]]:
    """For ringfeed, and what a user of torch would write."""
    to_tensor = v2.PILToTensor()
    images = ImageFolder(folder / "images", to_tensor)
    rows, strip = (np.load(folder / name, mmap_mode="r") for name in ("rows.npy", "strip.npy"))
    arrays, mapped = ringfeed.Arrays(folder / "rows.npy"), Samples(lambda index: rows[index].copy(), size)
    tensors = TensorDataset(torch.tensor(rows), torch.arange(size))
    mnist = MNIST(folder, transform=to_tensor)
    with tarfile.open(folder / "all.tar") as tar:
        members = tar.getmembers()[::2]
    archive = np.memmap(folder / "all.tar", mode="r")

    def unpack(index: int) -> Any:
        file = archive[members[index].offset_data :][: members[index].size]
        return to_tensor(Image.open(io.BytesIO(file.data)).convert("RGB"))

    return {
        "torchvision's ImageFolder": (images, images),
        "ImageFolder": (ringfeed.ImageFolder(folder / "images"), images),
        "Images": (ringfeed.Images([path for path, _ in images.samples], images.targets), images),
        "Named": (ringfeed.Named("ImageFolder"), images),
        "Shards": (ringfeed.Shards(folder / "all.tar"), Samples(unpack, size)),
        "Arrays": (arrays, mapped),
        "IDX": (ringfeed.Arrays(*sorted(folder.glob("MNIST/raw/train-*"))), tensors),
        "Patches": (
            ringfeed.Patches(folder / "strip.npy", shape=(SIDE, SIDE)),
            Samples(lambda index: strip[index * SIDE : (index + 1) * SIDE].copy(), size),
        ),
        "Subset": (Subset(arrays, range(size)), Subset(mapped, range(size))),
        "ConcatDataset": (ConcatDataset([arrays] * 2), ConcatDataset([mapped] * 2)),
        "TensorDataset": (tensors, tensors),
        "torchvision's MNIST": (mnist, mnist),
        "a Python dataset": (mapped, mapped),
    }


def rows(timer: Timer, scratch: Path) -> Iterator[Row]:
    for size, batch_size, times in [(10, 1, 10), (16_384, 4096, 1)]:
        (folder := scratch / str(size)).mkdir()
        named = write(size, folder)
        (folder / "config.yaml").write_text(json.dumps({"datasets": named}))
        options = {"batch_size": batch_size, "shuffle": True}
        with own_daemon([f"--config={folder}/config.yaml"]):
            for name, (ours, theirs) in pairs(size, folder).items():
                yield Row(
                    f"{name}: {size:,} samples, batch {batch_size:,}",
                    timer.our_epoch(ours, times, **options),
                    timer.cpp("epoch", name, "shuffle", batch_size, times) if name in named else None,
                    timer.torchs_epoch(theirs, times, **options),
                )
