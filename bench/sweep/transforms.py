"""An epoch through each transform, on small and on large BMP files, which cost next to nothing to decode."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import photo_files
import torch
from harness import own_daemon
from PIL import Image
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import ringfeed
from sweep.timing import Row, Timer

ON_TENSORS = {"RandomErasing", "Normalize"}


def steps_for(side: int) -> dict[str, dict[str, Any]]:
    always = ["HorizontalFlip", "VerticalFlip", "Grayscale", "Invert", "Autocontrast", "Equalize", "Erasing"]
    return {
        **{name: {"size": side * 3 // 4} for name in ("Resize", "CenterCrop", "RandomCrop", "RandomResizedCrop")},
        **{f"Random{name}": {"p": 1.0} for name in always},
        **{name: {} for name in ("Grayscale", "AutoAugment", "RandAugment", "TrivialAugmentWide")},
        "Pad": {"padding": 5},
        "RandomRotation": {"degrees": 30},
        "RandomAffine": {"degrees": 10, "translate": [0.1, 0.1], "shear": 8},
        "ColorJitter": {"brightness": 0.3, "contrast": 0.3, "saturation": 0.3, "hue": 0.05},
        "RandomSolarize": {"threshold": 100, "p": 1.0},
        "RandomPosterize": {"bits": 3, "p": 1.0},
        "RandomAdjustSharpness": {"sharpness_factor": 2, "p": 1.0},
        "GaussianBlur": {"kernel_size": 7},
        "Normalize": {"mean": [0.5, 0.4, 0.3], "std": [0.2, 0.3, 0.4]},
    }


def both_forms(side: int) -> Iterator[tuple[str, Any, list[Any]]]:
    """A name, torchvision's transform, and the same for the config file."""
    floats = [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True)]
    yield "ToDtype", v2.Compose(floats), ["to_tensor"]
    for name, arguments in steps_for(side).items():
        step, declared = getattr(v2, name)(**arguments), {re.sub(r"\B([A-Z])", r"_\1", name).lower(): arguments}
        if name in ON_TENSORS:
            yield name, v2.Compose([*floats, step]), ["to_tensor", declared]
        else:
            yield name, v2.Compose([step, v2.PILToTensor()]), [declared]
    view, crop = v2.Compose([v2.RandomResizedCrop(side), v2.PILToTensor()]), {"random_resized_crop": side}
    yield "Views", ringfeed.Views(view, view), [{"views": [crop, crop]}]


def rows(timer: Timer, scratch: Path) -> Iterator[Row]:
    photos, _ = photo_files.choose(None, scratch)
    for side, size, batch_size in [(40, 256, 32), (600, 16, 4)]:
        (folder := scratch / str(side) / "all").mkdir(parents=True)
        for index in range(size):
            Image.open(photos[index % len(photos)]).convert("RGB").resize((side, side)).save(folder / f"{index}.bmp")
        forms = list(both_forms(side))
        named = {name: {"image_folder": {"root": str(side), "transform": steps}} for name, _, steps in forms}
        (scratch / "config.yaml").write_text(json.dumps({"datasets": named}))
        with own_daemon([f"--config={scratch}/config.yaml"]):
            for name, transform, _steps in forms:
                data = ImageFolder(folder.parent, transform)
                yield Row(
                    f"{name}: {size} images of {side} pixels",
                    timer.our_epoch(data, 4, batch_size=batch_size, native=True),
                    timer.cpp("epoch", name, "sequential", batch_size, 4),
                    timer.torchs_epoch(data, batch_size=batch_size),
                )
