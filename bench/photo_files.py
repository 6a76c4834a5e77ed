"""The JPEG files that a workload runs on."""

import os
from pathlib import Path

import numpy as np
from PIL import Image


def choose(folder: Path | None, scratch: Path) -> tuple[list[Path], str]:
    """Returns the files, and where they came from."""
    if folder is None and (test_data := os.environ.get("RINGFEED_TEST_DATA")):
        folder = Path(test_data) / "photos"
    if folder is None:
        return [generate(scratch / f"{seed}.jpg", seed) for seed in range(100)], "generated JPEGs, not real photos"
    files = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in {".jpg", ".jpeg"})
    if not files:
        raise SystemExit(f"Found no .jpg or .jpeg files under {folder}.")
    return files, f"JPEGs under {folder}"


def generate(path: Path, seed: int) -> Path:
    """Noise with detail at every scale, which gives about the dimensions and file size of an ImageNet photo."""
    dice = np.random.default_rng(seed)
    width, height = (500, 375) if seed % 4 else (375, 500)
    pixels = np.full((height, width, 3), 128.0)
    for grain in (1, 2, 4, 16, 64):
        noise = dice.integers(0, 256, (height // grain, width // grain, 3), np.uint8)
        layer = Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC)
        pixels += (np.asarray(layer) - 128.0) * 0.15 * grain**0.35
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, quality=94)
    return path
