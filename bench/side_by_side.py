"""Times loaders that can all live in this process, in interleaved rounds."""

import statistics
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from harness import CORES


@dataclass(frozen=True)
class Contender:
    name: str
    # Gives a loader of lists of tensors for one turn. That loader must do no work before the turn or after it.
    turn: Callable[[], AbstractContextManager[Iterable[Any]]]
    repeats: int = 1  # Multiplies the epochs of a turn that would be too short to time.


@dataclass(frozen=True)
class Workload:
    title: str
    unit: str
    ringfeed: Contender
    peers: list[Contender]


def time_turn(contender: Contender, epochs: int) -> float:
    """Samples per second, over epochs that run back to back."""
    with contender.turn() as loader:
        start = time.perf_counter()
        samples = sum(len(batch[-1]) for _ in range(epochs * contender.repeats) for batch in loader)
        rate = samples / (time.perf_counter() - start)
    # Samples that were already being decoded when the loader closed must not eat into the next turn.
    time.sleep(0.2)
    return rate


def compare(workload: Workload, rounds: int, epochs: int) -> dict[str, Any]:
    contenders = [workload.ringfeed, *workload.peers]
    print(f"{workload.title}\n{CORES} cores, {rounds} rounds of {epochs} epochs\n", flush=True)
    for contender in contenders:
        time_turn(contender, 1)  # Starts the workers and fills the page cache.

    rates: dict[str, list[float]] = {contender.name: [] for contender in contenders}
    for number in range(rounds):
        first = number % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            rates[contender.name].append(time_turn(contender, epochs))

    ours = statistics.median(rates[workload.ringfeed.name])
    print(f"{'':28} {workload.unit:>10} {'slowest':>10} {'fastest':>10} {'ringfeed is':>12}")
    for name, values in rates.items():
        median = statistics.median(values)
        print(f"{name:28} {median:10,.0f} {min(values):10,.0f} {max(values):10,.0f} {ours / median:11.2f}x")
    return {"title": workload.title, "unit": workload.unit, "rates": rates}
