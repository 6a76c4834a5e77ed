"""The image files that a workload runs on."""

import functools
import itertools
import os
import random
import shutil
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from task import SMALL

Kind = Literal["jpeg", "progressive", "png", "large"]
MOSAIC, TILE = 8, (500, 375)  # Makes 4000 by 3000 pixels.


def dataset(kind: Kind, count: int, folder: Path | None, scratch: Path) -> tuple[list[str], str]:
    """That many files, and where they came from. Each is a copy of its own, so that no cache takes two for one."""
    photos, origin = choose(folder, scratch)
    distinct = min(count, {"jpeg": len(photos), "large": 4}.get(kind, min(len(photos), 200)))
    paths = [scratch / f"{kind}-{index}.{'png' if kind == 'png' else 'jpg'}" for index in range(count)]
    for index, path in enumerate(paths):
        if path.exists():
            continue
        if index < distinct:
            write(kind, photos, index, path)
        else:
            shutil.copyfile(paths[index % distinct], path)
    os.sync()  # Or else the kernel would write them back during someone's turn.
    made = {"jpeg": "", "progressive": "progressive forms of ", "png": "PNG thumbnails of ", "large": "mosaics of "}
    return list(map(str, paths)), f"copies of {distinct:,} {made[kind]}{origin}"


def write(kind: Kind, photos: list[Path], index: int, path: Path) -> None:
    if kind == "jpeg":
        shutil.copyfile(photos[index], path)
    elif kind == "progressive":
        Image.open(photos[index]).save(path, progressive=True, quality="keep")
    elif kind == "png":
        Image.open(photos[index]).convert("RGB").resize((SMALL, SMALL)).save(path, icc_profile=None)
    else:
        # An enlarged photo would have too little detail for its size.
        mosaic = Image.new("RGB", (MOSAIC * TILE[0], MOSAIC * TILE[1]))
        for place, (column, row) in enumerate(itertools.product(range(MOSAIC), repeat=2), index * MOSAIC**2):
            mosaic.paste(Image.open(photos[place % len(photos)]).resize(TILE), (column * TILE[0], row * TILE[1]))
        mosaic.save(path, quality=90)


def pixel_bytes(files: list[str]) -> int:
    return sum(3 * image.width * image.height for image in map(Image.open, files))


@functools.cache
def choose(folder: Path | None, scratch: Path) -> tuple[list[Path], str]:
    """The JPEGs in a fixed random order, so that the first ones are a fair sample, and where they came from."""
    if folder is None and (test_data := os.environ.get("RINGFEED_TEST_DATA")):
        folder = Path(test_data) / "photos"
    if folder is None:
        return [generate(scratch / f"{seed}.jpg", seed) for seed in range(100)], "generated JPEGs, not real photos"
    files = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in {".jpg", ".jpeg"})
    if not files:
        raise SystemExit(f"Found no .jpg or .jpeg files under {folder}.")
    random.Random(0).shuffle(files)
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
