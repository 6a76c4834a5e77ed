"""DALI, with all operators on the CPU."""

import contextlib
from collections.abc import Iterator
from typing import Any

from nvidia.dali import fn, math, pipeline_def, types
from nvidia.dali.auto_aug.trivial_augment import trivial_augment_wide
from task import CROP, ERASING, PADDING, RESIZE, SMALL, Task, Turn

from loaders.endless import Endless

QUEUE_DEPTH = 2  # The default.


def erase(images: Any) -> Any:
    """With RandomErasing's areas and shapes. An image that is spared gets an empty box."""
    side = math.sqrt(fn.random.uniform(range=(0.02, 0.33)))
    stretch = math.exp(fn.random.uniform(range=(-0.6, 0.6)))
    shape = math.min(fn.stack(side * stretch, side / stretch), 1.0) * fn.random.coin_flip(probability=ERASING)
    anchor = fn.random.uniform(range=(0, 1), shape=2) * (1 - shape)
    return fn.erase(images, anchor=anchor, shape=shape, axis_names="HW", normalized=True)


def graph(task: Task) -> tuple[Any, Any]:
    files, labels = fn.readers.file(files=task.files, shuffle_after_epoch=True)
    linear = {"interp_type": types.INTERP_LINEAR, "antialias": task.antialias}
    if task.recipe == "eval":
        images = fn.decoders.image(files, device="cpu")
        return fn.resize_crop_mirror(images, resize_shorter=RESIZE, crop=(CROP, CROP), **linear), labels
    if task.recipe == "small":
        start = fn.random.uniform(values=list(range(-PADDING, PADDING + 1)), shape=2, dtype=types.INT32)
        images = fn.decoders.image(files, device="cpu")
        images = fn.slice(images, start=start, shape=(SMALL, SMALL), axis_names="HW", out_of_bounds_policy="pad")
        return fn.flip(images, horizontal=fn.random.coin_flip()), labels
    # This decoder skips what it can of the rest of the image.
    images = fn.decoders.image_random_crop(
        files, device="cpu", random_area=(0.08, 1), random_aspect_ratio=(3 / 4, 4 / 3)
    )
    images = fn.resize_crop_mirror(images, size=(CROP, CROP), mirror=fn.random.coin_flip(), **linear)
    if task.recipe == "augment":
        images = erase(trivial_augment_wide(images, interp_type=types.INTERP_LINEAR))
    return images, labels


@contextlib.contextmanager
def opened(task: Task, threads: int) -> Iterator[Turn]:
    define = pipeline_def(enable_conditionals=task.recipe == "augment")(graph)
    pipeline = define(task, batch_size=task.batch_size, num_threads=threads, prefetch_queue_depth=QUEUE_DEPTH)
    pipeline.build()
    yield Endless(iter(pipeline.run, None), task.batches, ahead=QUEUE_DEPTH).turn
