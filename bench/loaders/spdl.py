"""SPDL: a pipeline of threads, which decode through its own spdl.io, that is FFmpeg, or else through OpenCV."""

import contextlib
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import spdl.io
from spdl.pipeline import PipelineBuilder
from task import CROP, PADDING, SMALL, Recipe, Task, Turn

from loaders import opencv


def filters(recipe: Recipe, width: int, height: int) -> str:
    if recipe == "small":
        padded, left, top = SMALL + 2 * PADDING, random.randint(0, 2 * PADDING), random.randint(0, 2 * PADDING)
        steps = [f"pad={padded}:{padded}:{PADDING}:{PADDING}", f"crop={SMALL}:{SMALL}:{left}:{top}"]
    else:
        left, top, across, down = opencv.crop_box(recipe, width, height)
        steps = [f"crop={across}:{down}:{left}:{top}", f"scale={CROP}:{CROP}:flags=bilinear"]
    if recipe != "eval" and random.random() < 0.5:
        steps.insert(-1, "hflip")
    return ",".join([*steps, "format=pix_fmts=rgb24"])


def load(recipe: Recipe, path: str) -> tuple[Any, int]:
    packets = spdl.io.demux_image(path)
    frame = spdl.io.decode_packets(packets, filter_desc=filters(recipe, packets.width, packets.height))
    image = spdl.io.to_numpy(spdl.io.convert_frames(frame))
    return opencv.augmenter()(image).numpy() if recipe == "augment" else image, 0


class Loader:
    def __init__(self, task: Task, threads: int, ffmpeg: bool) -> None:
        self.task, self.threads = task, threads
        self.load = partial(load, task.recipe) if ffmpeg else partial(opencv.load, task.recipe, task.antialias)

    def load_batch(self, paths: list[str]) -> tuple[Any, Any]:
        images, labels = zip(*map(self.load, paths), strict=True)
        return np.stack(images), np.array(labels)

    def __iter__(self) -> Iterator[Any]:
        """Whole batches pass through the pipeline, as in its ImageNet example. Single samples would cost it more."""
        files, size = random.sample(self.task.files, len(self.task.files)), self.task.batch_size
        pipeline = (
            PipelineBuilder()
            .add_source(files[first : first + size] for first in range(0, len(files), size))
            .pipe(self.load_batch, concurrency=self.threads)
            .add_sink()
            .build(num_threads=self.threads, max_failures=0)
        )
        with pipeline.auto_stop():
            yield from pipeline


@contextlib.contextmanager
def opened(task: Task, threads: int, ffmpeg: bool) -> Iterator[Turn]:
    loader = Loader(task, threads, ffmpeg)
    yield lambda: contextlib.nullcontext(loader)
