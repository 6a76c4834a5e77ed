"""Fills a folder with train/CLASS/* and val/CLASS/* for the demo."""

import random
from collections import defaultdict
from pathlib import Path

from PIL import Image, ImageDraw, ImageStat

import ringfeed

Classes = dict[str, list[Path]]

# The rare class looks much like a common one, so it takes many looks to learn.
TRAINING_SHAPES = {"disc": 1000, "square": 1000, "triangle": 1000, "hexagon": 15}
SIDES = {"disc": 32, "square": 4, "triangle": 3, "hexagon": 6}
HELD_OUT_PER_SHAPE = 100


def draw_shape(shape: str, dice: random.Random) -> Image.Image:
    ground = tuple(dice.randrange(0, 100) for _ in range(3))
    ink = tuple(dice.randrange(150, 256) for _ in range(3))
    circle = dice.randint(21, 27), dice.randint(21, 27), dice.randint(12, 17)
    image = Image.new("RGB", (48, 48), ground)
    ImageDraw.Draw(image).regular_polygon(circle, SIDES[shape], rotation=dice.randint(-10, 10), fill=ink)
    return image


def generate(target: Path) -> None:
    dice = random.Random(0)
    for shape, count in TRAINING_SHAPES.items():
        for split, size in [("train", count), ("val", HELD_OUT_PER_SHAPE)]:
            (target / split / shape).mkdir(parents=True)
            for number in range(size):
                draw_shape(shape, dice).save(target / split / shape / f"{number}.jpg", quality=90)


def by_subfolder(source: Path) -> Classes:
    data = ringfeed.ImageFolder(source)
    classes = defaultdict(list)
    for path, label in data.samples:
        classes[data.classes[label]].append(Path(path))
    return classes


def brightness(path: Path) -> float:
    with Image.open(path) as image:
        return ImageStat.Stat(image.convert("L")).mean[0]


def by_brightness(source: Path) -> Classes:
    print(f"{source} has no class folders, so the task is made up: to tell its darkest tenth from the rest.")
    suffixes = {".bmp", ".jpeg", ".jpg", ".png", ".webp"}
    paths = sorted((path for path in sorted(source.glob("[!.]*")) if path.suffix.lower() in suffixes), key=brightness)
    return {"dark": paths[: len(paths) // 10], "other": paths[len(paths) // 10 :]}


def link(source: Path, target: Path) -> None:
    """Links to the user's images, and holds every fifth of each class out."""
    classes = by_subfolder(source) if any(path.is_dir() for path in source.glob("[!.]*")) else by_brightness(source)
    if len(classes) < 2 or min(map(len, classes.values())) < 2:
        raise ValueError(f"{source} needs two or more classes with two or more images each, or 20 loose images.")
    for name, paths in classes.items():
        for number, path in enumerate(paths):
            folder = target / ("val" if number % 5 == 1 else "train") / name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}-{path.name}").symlink_to(path.absolute())
