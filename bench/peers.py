"""The outside peers' environments, each made on first use."""

import functools
import importlib.metadata
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from processes import Failure

ROOT = Path(__file__).parents[1]

# By their file in loaders/: packages from PyPI, then from Debian or Ubuntu.
OUTSIDE = {
    "spdl": (["spdl", "opencv-python-headless"], ["ffmpeg"]),
    "grain": (["grain", "opencv-python-headless"], []),
    "dali": (["nvidia-dali-cuda130"], []),
    "ffcv": (["ffcv"], ["libopencv-dev", "libturbojpeg0-dev"]),
}
VERSIONS: dict[str, str] = {}  # Of those that this run has used.


def step(command: list[str | Path], log: Path) -> None:
    with log.open("w") as output:
        if subprocess.run(command, stdout=output, stderr=output).returncode != 0:
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise Failure(f"it does not install: {last_words} (see {log})")


@functools.cache
def install(name: str) -> Path | Failure:
    """A failure is kept too, so that a run tries only once."""
    from_pypi, from_system = OUTSIDE[name]
    folder = Path(os.environ.get("RINGFEED_PEERS") or ROOT / "build" / "peers", name).absolute()
    python, stamp = folder / "bin" / "python", folder / "requirements.txt"
    wanted = "\n".join([*from_pypi, f"# For Python {sys.version}"])
    current = python.exists() and stamp.exists() and stamp.read_text() == wanted
    if not current:
        print(f"Installing {name} into {folder}", flush=True)
        venv.create(folder, symlinks=True)
    # Behind its own packages it sees ours, which saves a copy of torch for each peer.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "shared.pth").write_text("".join(f"{path}\n" for path in sys.path if path.endswith("site-packages")))
    try:
        step([ROOT / "dev", "need", *from_system], folder / "install.log")
        if not current:
            step([python, "-m", "pip", "install", "--disable-pip-version-check", *from_pypi], folder / "install.log")
            stamp.write_text(wanted)
    except Failure as failure:
        return failure
    installed = importlib.metadata.distributions(path=[str(packages)])
    VERSIONS.update({package.name: package.version for package in installed if package.name in from_pypi})
    return python


def environment(name: str) -> Path:
    """The peer's Python."""
    if isinstance(found := install(name), Failure):
        raise found
    return found
