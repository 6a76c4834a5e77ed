"""Every source, sampler, transform and call, small and large, through Python and C++ and beside torch's equivalent."""

import dataclasses
import sys
import tempfile
from pathlib import Path
from typing import Any

from sweep import calls, samplers, sources, transforms
from sweep.timing import Row, Timer

PARTS = {"sources": sources.rows, "samplers": samplers.rows, "transforms": transforms.rows, "calls": calls.rows}


def line(row: Row) -> str:
    times = " ".join(f"{'' if one is None else f'{one * 1e3:,.3f}':>11}" for one in (row.python, row.cpp, row.torch))
    return f"{row.name:62} {times} {row.ratio:8.2f}x"


def run(rounds: int, parts: list[str] | None) -> list[dict[str, Any]]:
    rows: list[Row] = []
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            for row in PARTS[part](Timer(rounds), Path(scratch)):
                print(line(row), file=sys.stderr)
                rows.append(row)
    rows.sort(key=lambda row: row.ratio)
    print(f"\n{'Milliseconds, the worst ratio first':62} {'Python':>11} {'C++':>11} {'torch':>11} {'ratio':>9}")
    print(*map(line, rows), sep="\n")
    return [dataclasses.asdict(row) for row in rows]
