"""The recipes as torchvision's transforms."""

from typing import Any

from task import CROP, ERASING, PADDING, RESIZE, SMALL, Recipe
from torchvision.transforms import InterpolationMode, v2


def augmentation(to_tensor: list[Any]) -> list[Any]:
    """What the augment recipe adds to the train recipe."""
    return [v2.TrivialAugmentWide(interpolation=InterpolationMode.BILINEAR), *to_tensor, v2.RandomErasing(ERASING)]


def transform(recipe: Recipe, *, from_pillow: bool) -> Any:
    to_tensor = [v2.PILToTensor()] if from_pillow else []
    train = [v2.RandomResizedCrop(CROP), v2.RandomHorizontalFlip()]
    steps = {
        "train": [*train, *to_tensor],
        "augment": [*train, *augmentation(to_tensor)],
        "eval": [v2.Resize(RESIZE), v2.CenterCrop(CROP), *to_tensor],
        "small": [v2.RandomCrop(SMALL, padding=PADDING), v2.RandomHorizontalFlip(), *to_tensor],
    }
    return v2.Compose(steps[recipe])
