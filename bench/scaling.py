"""How the rate grows with the number of cores. It needs no outside peer, and so no network."""

import dataclasses
from pathlib import Path
from typing import Any

import entries
from harness import CORES, CPUS
from photos import make_task
from race import Session, race

AIM = 0.85


def physical_first() -> tuple[list[int], int]:
    """The usable CPUs, with second threads of a core after all first ones, and the number of those first ones."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    firsts = sorted({Path(topology.format(cpu)).read_text(): cpu for cpu in reversed(CPUS)}.values())
    return firsts + [cpu for cpu in CPUS if cpu not in firsts], len(firsts)


def run(session: Session) -> dict[str, Any]:
    order, physical = physical_first()
    counts = sorted({1 << power for power in range(CORES.bit_length())} | {physical, CORES})
    field = []
    for count in counts:
        task, title = make_task(session, "jpeg", "train", batches=8, cores=count)
        cpus = tuple(order[:count])
        for entry in [entries.ringfeed("ringfeed", task, cpus=cpus), entries.dataloader(task, cores=count, cpus=cpus)]:
            field.append((entry.name, count, dataclasses.replace(entry, name=f"{entry.name}, on {count}")))
    title = f"Scaling over {CORES} CPUs on {physical} physical cores, uncached. On all of them: {title}"
    result = race(session, title, [entry for _, _, entry in field])

    medians = {name: row["median"] for name, row in result["contenders"].items()}
    shares: dict[str, dict[int, float]] = {}
    for name, count, entry in field:
        if entry.name in medians and (single := medians.get(f"{name}, on 1")):
            shares.setdefault(name, {})[count] = medians[entry.name] / single / count
    print(f"{f'share of linear (aim: {AIM:.0%}), on':34}", *(f"{count:5}" for count in counts))
    for name, row in shares.items():
        print(f"{name:34}", *(f"{row[count]:5.0%}" if count in row else " " * 5 for count in counts))
    return result | {"physical_cores": physical, "share_of_linear": shares}
