"""The recipes through OpenCV, for peers that schedule work and leave the choice of image library to their user."""

import functools
import math
import random
from typing import Any

import cv2
from task import CROP, PADDING, RESIZE, SMALL, Recipe

cv2.setNumThreads(0)  # The loader's own workers fill the cores.


def crop_box(recipe: Recipe, width: int, height: int) -> tuple[int, int, int, int]:
    """The left, top, width and height of what is to be resized. Cropping first spares a peer the rest of the image."""
    if recipe == "eval":
        side = min(width, height) * CROP // RESIZE
        return (width - side) // 2, (height - side) // 2, side, side
    for _ in range(10):
        side_of_square = math.sqrt(width * height * random.uniform(0.08, 1))
        stretch = (4 / 3) ** random.uniform(-0.5, 0.5)
        across, down = round(side_of_square * stretch), round(side_of_square / stretch)
        if across <= width and down <= height:
            return random.randint(0, width - across), random.randint(0, height - down), across, down
    across, down = min(width, height * 4 // 3), min(height, width * 4 // 3)
    return (width - across) // 2, (height - down) // 2, across, down


@functools.cache
def augmenter() -> Any:
    """Through Pillow, where torchvision runs these steps faster than on tensors."""
    import torch
    from torchvision.transforms import v2

    from loaders.recipes import augmentation

    torch.set_num_threads(1)  # In Grain's workers too.
    return v2.Compose([v2.ToPILImage(), *augmentation([v2.PILToTensor()])])


def load(recipe: Recipe, antialias: bool, path: str) -> tuple[Any, int]:
    image = cv2.imread(path, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)
    if recipe == "small":
        left, top = random.randint(0, 2 * PADDING), random.randint(0, 2 * PADDING)
        image = cv2.copyMakeBorder(image, *[PADDING] * 4, cv2.BORDER_CONSTANT)[top : top + SMALL, left : left + SMALL]
    else:
        left, top, across, down = crop_box(recipe, image.shape[1], image.shape[0])
        method = cv2.INTER_AREA if antialias else cv2.INTER_LINEAR
        image = cv2.resize(image[top : top + down, left : left + across], (CROP, CROP), interpolation=method)
    if recipe != "eval" and random.random() < 0.5:
        image = cv2.flip(image, 1)
    return augmenter()(image).numpy() if recipe == "augment" else image, 0
