"""The README's chart, from the result of the `photos` workload."""

from pathlib import Path
from typing import Any

import matplotlib
from harness import CORES
from matplotlib.figure import Figure


def draw(result: dict[str, Any], path: Path) -> None:
    rates = sorted((row["median"], name) for name, row in result["contenders"].items())
    figure = Figure((8, 0.3 * len(rates) + 0.7), layout="constrained")
    axes = figure.subplots()
    colours = ["#d9480f" if name.startswith("ringfeed") else "#868e96" for _, name in rates]
    bars = axes.barh([name for _, name in rates], [rate for rate, _ in rates], color=colours)
    axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.set_title(f"Images per second on {CORES} cores: JPEG, RandomResizedCrop(224), flip", loc="left", size=11)
    axes.set(xticks=[], xmargin=0.1, ymargin=0.02, frame_on=False)
    axes.tick_params(length=0)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ringfeed"}):
        figure.savefig(path, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
