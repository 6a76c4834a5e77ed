"""Times ringfeed beside other loaders, on the cores that this process may use."""

import argparse
import contextlib
import importlib
import importlib.metadata
import json
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import chart
import peers
import photos
import scaling
from harness import CORES
from photos import uncached
from race import Session
from runners import Runners

IMAGE_WORKLOADS: dict[str, Callable[[Session], Any]] = {
    "photos": photos.training,
    "eval": lambda session: uncached(session, "Evaluation", "jpeg", "eval", batches=6, must=2, aim=3),
    "augment": lambda session: uncached(session, "Augmentation", "jpeg", "augment", batches=6, must=2, aim=3),
    "jobs": photos.jobs,
    "png": lambda session: uncached(session, "32-pixel PNGs", "png", "small", batches=32),
    "progressive": lambda session: uncached(session, "Progressive JPEGs", "progressive", "train", 8, batch_size=16),
    "large": lambda session: uncached(session, "12-megapixel JPEGs", "large", "train", batches=4, batch_size=2),
    "scaling": scaling.run,
    "gpu": lambda session: importlib.import_module("gpu").run(session),
}
# Imported when they are asked for, since they need packages that the image workloads do not.
OTHER_WORKLOADS: dict[str, Callable[[argparse.Namespace], Any]] = {
    "accuracy": lambda arguments: importlib.import_module("accuracy").run(seeds=8),
    "mnist": lambda arguments: importlib.import_module("digits").run(arguments.rounds),
    "patches": lambda arguments: importlib.import_module("patches").run(arguments.rounds, arguments.epochs),
    "python": lambda arguments: importlib.import_module("python_datasets").run(arguments.rounds),
    "sweep": lambda arguments: importlib.import_module("sweep").run(arguments.rounds, arguments.part),
    "turnaround": lambda arguments: importlib.import_module("turnaround").run(arguments.rounds),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, nargs="?", help="the same as --photos")
    add("--photos", type=Path, metavar="FOLDER", help="JPEGs (default: $RINGFEED_TEST_DATA/photos, or generated)")
    add("--workload", choices=IMAGE_WORKLOADS | OTHER_WORKLOADS, action="append", help="default: those on images")
    add("--peer", choices=[*peers.OUTSIDE, "none"], action="append", help="beside DataLoader (default: all)")
    add("--no-antialias", action="store_true", help="let OpenCV and DALI resize without antialiasing")
    add("--rounds", type=int, default=3, help="turns for each loader (default: %(default)s)")
    add("--seconds", type=float, default=0.5, help="a peer's shortest turn on images (default: %(default)s)")
    add("--scale", type=float, default=1, help="multiplies the number of images (default: %(default)s)")
    add("--epochs", type=int, default=4, help="epochs in a turn on patches (default: %(default)s)")
    add("--part", choices=["sources", "samplers", "transforms", "calls"], action="append", help="of the sweep")
    add("--json", type=Path, default=peers.ROOT / "build" / "bench.json", help="default: build/bench.json")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.epochs, arguments.scale) <= 0:
        parser.error("--rounds, --epochs and --scale must be above 0")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    for number in (signal.SIGTERM, signal.SIGHUP):  # As after Ctrl-C, the daemons and the copies must go.
        signal.signal(number, signal.default_int_handler)
    versions = {name: importlib.metadata.version(name) for name in ("torch", "torchvision", "pillow")}
    results: dict[str, Any] = {}
    report = {"cores": CORES, "arguments": vars(arguments), "versions": versions, "workloads": results}
    arguments.json.parent.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Runners(Path(scratch))) as runners:
        session = Session(
            runners=runners,
            scratch=Path(scratch),
            photos=arguments.photos or arguments.folder,
            rounds=arguments.rounds,
            seconds=arguments.seconds,
            scale=arguments.scale,
            peers=arguments.peer or list(peers.OUTSIDE),
            antialias=not arguments.no_antialias,
        )
        for name in arguments.workload or IMAGE_WORKLOADS:
            start = time.monotonic()
            results[name] = (
                IMAGE_WORKLOADS[name](session) if name in IMAGE_WORKLOADS else OTHER_WORKLOADS[name](arguments)
            )
            versions |= peers.VERSIONS
            arguments.json.write_text(json.dumps(report, indent=2, default=str))
            print(f"({name} took {time.monotonic() - start:.0f} s)\n", flush=True)

    print(f"{CORES} cores; {', '.join(f'{name} {version}' for name, version in versions.items())}")
    print(f"The figures are also in {arguments.json}.")
    if "photos" in results:
        chart.draw(results["photos"], arguments.json.with_suffix(".svg"))


if __name__ == "__main__":
    main()
