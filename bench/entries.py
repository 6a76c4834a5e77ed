"""Who takes part in the image workloads, and the settings that are tried for each peer."""

from typing import Any

from contender import Entry
from harness import CORES
from peers import OUTSIDE
from race import Session
from task import Task

PILLOW, DECODE_IMAGE, FFCV_RAW = "DataLoader, Pillow", "DataLoader, decode_image", "FFCV, raw"


def counts(cores: int) -> list[int]:
    """Worker counts to try. With many cores, fewer threads can be faster, as they contend for Python's lock."""
    return [cores // 2] * (cores >= 8) + [cores, 2 * cores]


def ringfeed(name: str, task: Task, cache: bool = False, budget: int | None = None, **options: Any) -> Entry:
    daemon = [] if budget is None else [f"--cache={budget}"]
    return Entry(name, "ringfeed", [{"cache": cache}], task, daemon=daemon, **options)


def dataloader(task: Task, pillow: bool = False, cores: int = CORES, **options: Any) -> Entry:
    settings = [{"workers": count, "pillow": pillow} for count in counts(cores)]
    return Entry(PILLOW if pillow else DECODE_IMAGE, "dataloader", settings, task, **options)


def peers(session: Session, task: Task, ffcv: bool = False, raw: bool = False) -> list[Entry]:
    """FFCV has neither the augment recipe nor the files' own encoding, so it only takes part where asked."""
    threads = [{"threads": count} for count in counts(CORES)]
    spdl = [{"threads": CORES, "ffmpeg": True}, *({"threads": count, "ffmpeg": False} for count in counts(CORES))]
    entries = [
        dataloader(task, pillow=True),
        dataloader(task),
        Entry("SPDL", "spdl", spdl, task),
        Entry("Grain", "grain", [{"threads": CORES}, {"processes": CORES}], task),
        Entry("DALI, CPU", "dali", threads, task),
        # Numba allows no more threads than cores.
        *[Entry("FFCV, JPEG", "ffcv", [{"threads": CORES, "mode": "jpg"}], task)] * ffcv,
        *[Entry(FFCV_RAW, "ffcv", [{"threads": CORES, "mode": "raw"}], task)] * raw,
    ]
    return [entry for entry in entries if entry.module not in OUTSIDE or entry.module in session.peers]
