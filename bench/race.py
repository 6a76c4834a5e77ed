"""Runs the contenders of a workload in interleaved rounds, and sets their figures side by side."""

import contextlib
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contender import Contender, Entry
from processes import Failure
from runners import Runners


@dataclass(frozen=True)
class Session:
    """What all workloads of a run have in common."""

    runners: Runners
    scratch: Path
    photos: Path | None
    rounds: int
    seconds: float
    scale: float
    peers: list[str]
    antialias: bool


@dataclass(frozen=True)
class Goal:
    """That one contender be so many times as fast as the best of some others."""

    title: str
    contender: str
    baselines: list[str]
    must: float | None = None
    aim: float | None = None


def race(session: Session, title: str, entries: list[Entry]) -> dict[str, Any]:
    print(f"{title}\n", flush=True)
    contenders = [Contender(entry) for entry in entries]
    failures: dict[str, str] = {}

    def each(action: Callable[[Contender], None], first: int = 0) -> None:
        for contender in contenders[first:] + contenders[:first]:
            if contender.entry.name not in failures:
                try:
                    action(contender)
                except Failure as failure:
                    failures[contender.entry.name] = str(failure)
                    contender.end()

    with contextlib.ExitStack() as stack:
        for contender in contenders:
            stack.callback(contender.end)
        each(lambda contender: contender.start(session.runners))
        each(Contender.load)
        each(Contender.prepare)
        for number in range(session.rounds):
            each(lambda contender: contender.turn(session.seconds), number * len(contenders) // session.rounds)
        each(lambda contender: contender.finish(session.runners))

    figures = {one.entry.name: figures_of(one) for one in contenders if one.entry.name not in failures}
    print(f"{'':34} {'img/s':>8} {'slowest':>8} {'fastest':>8} {'CPU us':>8} {'peak MB':>8}  setting")
    for name, row in figures.items():
        setting = " ".join(f"{key}={value}" for key, value in row["setting"].items())
        spread = row["median"], min(row["rates"]), max(row["rates"])
        rates = " ".join(f"{rate:8,.{int(rate < 100)}f}" for rate in spread)
        print(
            f"{name:34} {rates} {row['cpu_seconds_per_image'] * 1e6:8,.0f} {row['peak_bytes'] / 1e6:8,.0f}  {setting}"
        )
    for name, cause in failures.items():
        print(f"{name:34} left out: {cause}")
    print(flush=True)
    return {"title": title, "contenders": figures, "failures": failures}


def figures_of(contender: Contender) -> dict[str, Any]:
    rates = [turn.rate for turn in contender.turns]
    return {
        "median": statistics.median(rates),
        "rates": rates,
        "cpu_seconds_per_image": statistics.median(turn.cpu for turn in contender.turns),
        "peak_bytes": contender.peak,
        "setting": contender.setting,
    }


def judged(result: dict[str, Any], goals: list[Goal]) -> dict[str, Any]:
    """Adds the ratios to a race's result, and prints them."""
    medians = {name: row["median"] for name, row in result["contenders"].items()}
    rows = []
    for goal in goals:
        baseline = max((name for name in goal.baselines if name in medians), key=medians.__getitem__, default=None)
        if baseline is None or goal.contender not in medians:
            print(f"{goal.title:34} not measured")
            continue
        ratio = medians[goal.contender] / medians[baseline]
        bars = {word: bar for word, bar in (("must", goal.must), ("aim", goal.aim)) if bar}
        verdicts = "".join(f"; {word} {bar:g}x: {'met' if ratio >= bar else 'MISSED'}" for word, bar in bars.items())
        print(f"{goal.title:34} {ratio:7.2f}x {baseline}{verdicts}", flush=True)
        rows.append({"title": goal.title, "contender": goal.contender, "baseline": baseline, "ratio": ratio, **bars})
    return result | {"goals": rows}
