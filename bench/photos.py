"""The image workloads."""

import os
from typing import Any

import entries
import photo_files
from entries import DECODE_IMAGE, FFCV_RAW, PILLOW, ringfeed
from harness import CORES
from race import Goal, Session, judged, race
from task import Recipe, Task

RECIPES = {
    "train": "RandomResizedCrop(224) and flip",
    "augment": "RandomResizedCrop(224), flip, TrivialAugmentWide and RandomErasing",
    "eval": "Resize(256) and CenterCrop(224)",
    "small": "RandomCrop(32, padding=4) and flip",
}
JOBS = 4


def make_task(
    session: Session, kind: photo_files.Kind, recipe: Recipe, batches: int, batch_size: int = 64, cores: int = CORES
) -> tuple[Task, str]:
    """With that many batches for each core, and a title. A DataLoader's worker makes whole batches."""
    count = max(1, round(batches * session.scale)) * batch_size * cores
    files, origin = photo_files.dataset(kind, count, session.photos, session.scratch)
    size = sum(map(os.path.getsize, files)) / count / 1000
    title = f"{RECIPES[recipe]}, uint8, batch {batch_size}\n{count:,} files of {size:,.0f} KB on average: {origin}"
    return Task(files, recipe, batch_size, session.scratch, session.antialias), title


def room_for_all(task: Task) -> int:
    """A cache budget that holds every image, with room to spare."""
    pixel_bytes = photo_files.pixel_bytes(task.files)
    # The default cache and FFCV's raw file need room as well.
    if 3 * pixel_bytes > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise SystemExit(f"These photos take {pixel_bytes / 1e9:.0f} GB decoded, too much to cache. Lower --scale.")
    return 2 * pixel_bytes


def training(session: Session) -> dict[str, Any]:
    """The four states of the cache, beside the same turns of the peers."""
    task, title = make_task(session, "jpeg", "train", batches=16)
    tenth = sum(map(os.path.getsize, task.files)) // 10
    uncached, filling, later, cached = ours = [
        ringfeed("ringfeed, cache=False", task),
        ringfeed("ringfeed, defaults, first epoch", task, cache=True, first_epoch=True),
        ringfeed("ringfeed, a tenth of the bytes", task, cache=True, budget=tenth, warm_epochs=2),
        ringfeed("ringfeed, all cached", task, cache=True, budget=room_for_all(task), warm_epochs=2),
    ]
    peers = entries.peers(session, task, ffcv=True, raw=True)
    decoded = f"Decoded, as in FFCV's raw file, they take {photo_files.pixel_bytes(task.files) / 1e6:,.0f} MB."
    result = race(session, f"Photos: {title}\n{decoded}", ours + peers)
    readers = [peer.name for peer in peers if peer.name != FFCV_RAW]
    goals = [
        Goal("first epoch, cache=False", uncached.name, readers, must=2.5, aim=3),
        Goal("first epoch, filling the cache", filling.name, readers, must=1.8),
        Goal("later epochs, small cache", later.name, readers, must=3.2, aim=4),
        Goal("all cached", cached.name, [FFCV_RAW], must=4, aim=6)
        if FFCV_RAW in result["contenders"]
        else Goal("all cached, without FFCV", cached.name, [PILLOW, DECODE_IMAGE], must=9),
    ]
    return judged(result, goals)


def uncached(
    session: Session,
    name: str,
    kind: photo_files.Kind,
    recipe: Recipe,
    batches: int,
    batch_size: int = 64,
    must: float = 1,
    aim: float | None = None,
) -> dict[str, Any]:
    task, title = make_task(session, kind, recipe, batches, batch_size)
    ours, peers = ringfeed("ringfeed, cache=False", task), entries.peers(session, task, ffcv=recipe == "eval")
    goal = Goal(f"{name}, uncached", ours.name, [peer.name for peer in peers], must, aim)
    return judged(race(session, f"{name}: {title}", [ours, *peers]), [goal])


def jobs(session: Session) -> dict[str, Any]:
    task, title = make_task(session, "jpeg", "train", batches=4)
    ours = ringfeed("ringfeed, all cached", task, cache=True, budget=room_for_all(task), warm_epochs=2, jobs=JOBS)
    peer = entries.dataloader(task, cores=max(1, CORES // JOBS), jobs=JOBS)
    goal = Goal(f"{JOBS} jobs on one dataset", ours.name, [peer.name], must=8)
    return judged(race(session, f"{JOBS} jobs at once, in total: {title}", [ours, peer]), [goal])
