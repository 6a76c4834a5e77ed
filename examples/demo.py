"""Trains a small model on two ranks twice: with uniform draws, then with draws that follow each sample's loss."""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import demo_data
from local_torchrun import torchrun
from torch.distributed.elastic.multiprocessing.api import SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

import ringfeed

TRAINER = Path(__file__).with_name("train_ddp.py")
PROGRAM = Path(sysconfig.get_path("scripts")) / "ringfeed"


def compare(source: Path | None, scratch: Path) -> None:
    data = scratch / "data"
    if source is None:
        demo_data.generate(data)
    else:
        demo_data.link(source, data)
    sizes = sorted((len(os.listdir(folder)), folder.name) for folder in (data / "train").iterdir())
    print("Training images, rarest class first:", ", ".join(f"{name} {size}" for size, name in sizes[:10]))
    print("Accuracy is measured on held-out images. The wait is rank 0's, for data.")

    for title, options in [("Uniform draws", ["--floor=1"]), ("Draws weighted by each sample's latest loss", [])]:
        print(f"\n{title}", flush=True)
        torchrun(f"--log-dir={scratch}", str(TRAINER), str(data), *options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="images, one subfolder per class (default: generated)")
    source = parser.parse_args().folder
    if source and not source.is_dir():
        parser.error(f"{source} is not a folder")

    with tempfile.TemporaryDirectory(prefix="ringfeed-") as scratch:
        # The private daemon's socket lands here, so that the demo can stop it without touching anyone else's.
        os.environ.update(XDG_RUNTIME_DIR=scratch, TORCHINDUCTOR_CACHE_DIR=scratch)
        try:
            compare(source, Path(scratch))
        finally:
            for socket in Path(scratch).glob("*.sock"):
                subprocess.run([PROGRAM, "stop", "--socket", socket], check=False)


if __name__ == "__main__":
    try:
        main()
    except (KeyboardInterrupt, SignalException):
        sys.exit(130)
    except ChildFailedError:
        sys.exit("demo: training failed, for the reason above.")
    except (OSError, ValueError, ringfeed.Error) as error:
        sys.exit(f"demo: {error}")
