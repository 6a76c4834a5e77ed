"""FFCV, on a file of its own format that holds the images at their full size, as JPEGs or as raw pixels."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import Any

from ffcv import transforms
from ffcv.fields import IntField, RGBImageField, decoders
from ffcv.loader import Loader, OrderOption
from ffcv.writer import DatasetWriter
from PIL import Image
from task import CROP, RESIZE, Task, Turn


class Pictures:
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Image.Image, int]:
        return Image.open(self.paths[index]).convert("RGB"), 0


def image_steps(task: Task) -> list[Any]:
    if task.recipe == "eval":
        return [decoders.CenterCropRGBImageDecoder((CROP, CROP), ratio=CROP / RESIZE)]
    return [decoders.RandomResizedCropRGBImageDecoder((CROP, CROP)), transforms.RandomHorizontalFlip()]


@contextlib.contextmanager
def opened(task: Task, threads: int, mode: str) -> Iterator[Turn]:
    with tempfile.NamedTemporaryFile(dir=task.scratch, suffix=".beton") as file:
        fields = {"image": RGBImageField(write_mode=mode), "label": IntField()}
        # A page must hold the largest sample.
        largest = max(3 * image.width * image.height for image in map(Image.open, task.files))
        page_size = max(1 << 23, 1 << largest.bit_length())
        DatasetWriter(file.name, fields, page_size, threads).from_indexed_dataset(Pictures(task.files))
        os.fsync(file)  # Or else the kernel would write it back during someone's turn.
        pipelines = {
            "image": [*image_steps(task), transforms.ToTensor(), transforms.ToTorchImage()],
            "label": [decoders.IntDecoder(), transforms.ToTensor()],
        }
        loader = Loader(file.name, task.batch_size, threads, True, OrderOption.RANDOM, pipelines=pipelines)
        yield lambda: contextlib.nullcontext(loader)
