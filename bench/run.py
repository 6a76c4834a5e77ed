"""Times ringfeed beside torch's DataLoader, on the cores that this process may use."""

import argparse
import tempfile
from pathlib import Path

import photos
from harness import compare, own_daemon

# Each takes the user's folder, if any, and an empty one for files of its own.
WORKLOADS = {"photos": photos.workload}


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
        with tempfile.TemporaryDirectory() as scratch, own_daemon():
            compare(WORKLOADS[name](arguments.folder, Path(scratch)), arguments.rounds, arguments.epochs)


if __name__ == "__main__":
    main()
