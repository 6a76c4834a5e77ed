"""What a trainer does beside iterating: starting, opening a large folder, reporting weights, saving and resuming."""

import compileall
import contextlib
import itertools
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import photo_files
import torch
from harness import CORES, PROGRAM, own_daemon
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset, WeightedRandomSampler
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import ringfeed
from sweep.samplers import torchs
from sweep.timing import Row, Timer

ONCE = Timer(rounds=1)


def importing(timer: Timer) -> Row:
    compileall.compile_dir(Path(ringfeed.__file__).parent, quiet=1)  # As pip has done for torch.
    code = "from time import time; a = time(); import torch; b = time(); import ringfeed; print(time() - a, b - a)"
    runs = (subprocess.check_output([sys.executable, "-c", code]).split() for _ in range(timer.rounds))
    both, alone = (statistics.median(map(float, times)) for times in zip(*runs, strict=True))
    return Row("import ringfeed, which imports torch", both, None, alone)


def cold_start(timer: Timer, scratch: Path) -> Row:
    """With no daemon running."""
    photos, _ = photo_files.choose(None, scratch)
    data = ringfeed.Images(photos, [0] * len(photos), v2.Compose([v2.RandomResizedCrop(224), v2.PILToTensor()]))

    def ours() -> float:
        with mock.patch.dict(os.environ, XDG_RUNTIME_DIR=str(scratch)):
            os.environ.pop("RINGFEED_SOCKET", None)
            seconds = ONCE.call(lambda: next(iter(ringfeed.DataLoader(data, 64))))
        (socket,) = scratch.glob("*.sock")
        subprocess.run([PROGRAM, "stop", "--socket", socket], check=True)
        return seconds

    theirs = min(timer.call(lambda n=n: next(iter(DataLoader(data, 64, num_workers=n)))) for n in (0, CORES))  # type: ignore[misc]
    return Row(
        "cold start to a batch of 64 photos", statistics.median(ours() for _ in range(timer.rounds)), None, theirs
    )


def large_folder(timer: Timer, root: Path) -> Iterator[Row]:
    """Each opening has a new daemon, which has no listing yet."""
    for label in range(1000):
        (folder := root / str(label)).mkdir(parents=True)
        Image.new("RGB", (8, 8)).save(folder / "0.png")
        for index in range(1, 1000):
            os.link(folder / "0.png", folder / f"{index}.png")
    opened: list[Any] = []

    def first_batch(kind: type[DataLoader[Any]], data: Any) -> Callable[[], object]:
        return lambda: next(iter(kind(data, 64, shuffle=True)))

    scan = ONCE.call(lambda: opened.append(ImageFolder(root, v2.PILToTensor())))
    theirs = timer.call(first_batch(DataLoader, opened[0]))
    with own_daemon():
        cpp = ONCE.cpp("open", root, "shuffle", 64)
    with own_daemon():
        ours = ONCE.call(lambda: first_batch(ringfeed.DataLoader, ringfeed.ImageFolder(root))())
        yield Row("a folder of a million files, to its first batch", ours, cpp, scan + theirs)
        ours = timer.call(first_batch(ringfeed.DataLoader, opened[0]))
        yield Row("torchvision's object for that folder, to its first batch", ours, None, theirs)
        with ringfeed.DataLoader(opened[0], 64, shuffle=True) as loader:
            loader.peek()
            yield Row(
                "and from an epoch's start to its first batch", timer.call(lambda: next(iter(loader))), None, theirs
            )


def weights(timer: Timer, size: int, batch_size: int, times: int) -> Iterator[Row]:
    """torch has none of these. Its users write into the sampler's weights, save those, and skip batches."""
    sampler = WeightedRandomSampler(torch.ones(size), size)  # type: ignore[arg-type]
    peer = torchs(size, batch_size=batch_size, sampler=sampler)
    data = TensorDataset(torch.arange(size))
    with contextlib.closing(
        ringfeed.DataLoader(data, batch_size, sampler=ringfeed.Weighted(sampler.weights))
    ) as loader:
        half, batches = len(loader) // 2, iter(loader)
        (indices,) = next(itertools.islice(batches, half, None))
        state, losses = loader.state_dict(), torch.rand(batch_size)

        def resume() -> None:
            loader.load_state_dict(state)
            next(iter(loader))

        calls: dict[str, tuple[Callable[[], object], Callable[[], object], int]] = {
            "state": (loader.state_dict, lambda: {"weights": sampler.weights.clone(), "step": half}, times),
            "resume": (resume, lambda: next(itertools.islice(peer, half, None)), times),
            "update_weights": (
                lambda: loader.update_weights(indices, losses),
                lambda: sampler.weights.__setitem__(indices, losses.detach().double()),
                1000,
            ),
        }
        for name, (ours, theirs, count) in calls.items():
            cpp = timer.cpp(name, size, "Weighted", batch_size, count)
            title = f"{name}: {size:,} samples, batch {batch_size:,}"
            yield Row(title, timer.call(ours, count), cpp, timer.call(theirs, count))


def rows(timer: Timer, scratch: Path) -> Iterator[Row]:
    yield importing(timer)
    yield cold_start(timer, scratch)
    yield from large_folder(timer, scratch / "million")
    with own_daemon():
        yield from weights(timer, 10, 1, times=100)
        yield from weights(timer, 10_000_000, 4096, times=1)
