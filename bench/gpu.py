"""Photos on their way to a GPU: the upload, the trainer's CPU time, and training beside a loop with no loader."""

import contextlib
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch
from gpu_training import Batch, Step, training_step
from harness import CORES, own_daemon
from loaders.dataloader import Files
from loaders.recipes import transform
from photos import make_task
from race import Session
from task import Task

import ringfeed

BATCH_SIZE = 256
STEPS = {"resnet18": 96, "resnet50": 32}
NO_LOADER = "no loader"

# Gives batches on the GPU without end, and does no work before its turn or after it.
Turn = Callable[[], contextlib.AbstractContextManager[Iterator[Batch]]]


def our_loader(task: Task, **options: Any) -> ringfeed.DataLoader[Any]:
    data = ringfeed.Images(task.files, [0] * len(task.files), transform(task.recipe, from_pillow=True))
    return ringfeed.DataLoader(data, task.batch_size, shuffle=True, native=True, **options)


def warmed(loader: Any, batches: int) -> Iterator[Batch]:
    """Past the batches that a loader can have ready when the clock starts."""
    moved = ((images.cuda(non_blocking=True), labels.cuda(non_blocking=True)) for images, labels in loader)
    for _ in range(batches):
        next(moved)
    return moved


def turns(task: Task) -> dict[str, Turn]:
    @contextlib.contextmanager
    def ours(**options: Any) -> Iterator[Iterator[Batch]]:
        with our_loader(task, **options) as loader:
            yield warmed(loader, 16)

    @contextlib.contextmanager
    def theirs() -> Iterator[Iterator[Batch]]:
        data = Files(task, pillow=False)
        loader = torch.utils.data.DataLoader(data, task.batch_size, True, num_workers=CORES, pin_memory=True)
        with contextlib.closing(warmed(loader, CORES)) as batches:  # type: ignore[type-var]
            yield batches

    return {
        'ringfeed, device="cuda"': lambda: ours(device="cuda"),
        'ringfeed, device="cuda", cache=False': lambda: ours(device="cuda", cache=False),
        "ringfeed, pin_memory, cache=False": lambda: ours(pin_memory=True, cache=False),
        "DataLoader, pin_memory": theirs,
    }


def table(title: str, figures: dict[str, list[float]], digits: int, base: str | None = None) -> dict[str, list[float]]:
    print(f"{title:40} {'median':>8} {'least':>8} {'most':>8}")
    for name, values in figures.items():
        median = statistics.median(values)
        share = f" {median / statistics.median(figures[base]):7.1%}" if base else ""
        print(f"{name:40}", *(f"{value:8,.{digits}f}" for value in (median, min(values), max(values))), share)
    print(flush=True)
    return figures


def upload(task: Task, rounds: int) -> dict[str, list[float]]:
    """One batch over and over, since no loader makes them as fast as the bus takes them."""
    target = torch.empty((task.batch_size, 3, task.side, task.side), dtype=torch.uint8, device="cuda")
    with our_loader(task, pin_memory=True) as loader:
        images, _ = next(iter(loader))
    sources = {
        "torch's pinned memory": images.clone().pin_memory(),
        "ringfeed's ring": images,
        "pageable": images.clone(),
    }
    rates: dict[str, list[float]] = {name: [] for name in sources}
    for _, (name, source) in itertools.product(range(3 * rounds), sources.items()):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(20):
            target.copy_(source, non_blocking=True)
        torch.cuda.synchronize()
        rates[name].append(20 * source.nbytes / (time.perf_counter() - start) / 1e9)
    return table("Upload, GB/s", rates, 1, base="torch's pinned memory")


def trainer_time(task: Task, rounds: int) -> dict[str, list[float]]:
    """Of all the trainer's threads, with no model: waiting for a GPU spins, which would hide the loader's share."""
    times: dict[str, list[float]] = {}
    for _, (name, turn) in itertools.product(range(rounds), turns(task).items()):
        with turn() as batches:
            start = time.process_time()
            count = sum(1 for _ in itertools.islice(batches, 48))
            times.setdefault(name, []).append((time.process_time() - start) / count * 1000)
    return table("Trainer's CPU time per batch, ms", times, 2)


def images_per_second(step: Step, batches: Iterator[Batch], steps: int) -> float:
    for batch in itertools.islice(batches, 8):
        step(batch)
    torch.cuda.synchronize()
    start = time.perf_counter()
    images = sum(step(batch) for batch in itertools.islice(batches, steps))
    torch.cuda.synchronize()
    return images / (time.perf_counter() - start)


def training(task: Task, model: str, rounds: int) -> dict[str, list[float]]:
    step = training_step(model)
    with our_loader(task, device="cuda") as loader:
        batch = tuple(loader.peek())
    contenders: dict[str, Turn] = {NO_LOADER: lambda: contextlib.nullcontext(itertools.repeat(batch)), **turns(task)}
    rates: dict[str, list[float]] = {}
    for _, (name, turn) in itertools.product(range(rounds), contenders.items()):
        with turn() as batches:
            rates.setdefault(name, []).append(images_per_second(step, batches, STEPS[model]))
    return table(f"{model}, images/s", rates, 0, base=NO_LOADER)


def run(session: Session) -> dict[str, Any]:
    if not torch.cuda.is_available():
        print("GPU: skipped, since torch finds none.")
        return {}
    task, title = make_task(session, "jpeg", "train", batches=8, batch_size=BATCH_SIZE, cores=1)
    # One long epoch, since a short one would mostly time the start of DataLoader's workers.
    task = replace(task, files=task.files * -(-(4 * CORES + 2 * max(STEPS.values())) // task.batches))
    print(f"GPU: {title}\n{torch.cuda.get_device_name()}, {CORES} cores\n")
    with own_daemon():
        return {
            "gpu": torch.cuda.get_device_name(),
            "upload": upload(task, session.rounds),
            "trainer_ms": trainer_time(task, session.rounds),
            **{model: training(task, model, session.rounds) for model in STEPS},
        }
