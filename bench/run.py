"""Times ringfeed beside torch's DataLoader, on the cores that this process may use."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import digits
import patches
import photos
import turnaround
from harness import compare, own_daemon


def run_photos(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        compare(photos.workload(arguments.folder, Path(scratch)), arguments.rounds, arguments.epochs)


WORKLOADS: dict[str, Callable[[argparse.Namespace], None]] = {
    "photos": run_photos,
    "mnist": lambda arguments: digits.run(arguments.rounds),
    "patches": lambda arguments: patches.run(arguments.rounds, arguments.epochs),
    "turnaround": lambda arguments: turnaround.run(arguments.rounds),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", help="JPEGs (default: $RINGFEED_TEST_DATA/photos, or generated)"
    )
    parser.add_argument("--workload", choices=WORKLOADS, action="append", help="default: all")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each loader (default: %(default)s)")
    parser.add_argument("--epochs", type=int, default=4, help="epochs in a turn (default: %(default)s)")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.epochs) < 1:
        parser.error("--rounds and --epochs must be at least 1")

    for name in arguments.workload or WORKLOADS:
        with own_daemon():
            WORKLOADS[name](arguments)
        print()


if __name__ == "__main__":
    main()
