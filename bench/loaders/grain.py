"""Grain, in threads or in processes. It has no image operations, so these are OpenCV's, as in its tutorial."""

import contextlib
import functools
from collections.abc import Iterator

import grain
from absl import flags
from task import Task, Turn

from loaders import opencv
from loaders.endless import Endless


@contextlib.contextmanager
def opened(task: Task, threads: int = 0, processes: int = 0) -> Iterator[Turn]:
    flags.FLAGS.mark_as_parsed()  # Grain expects to run under absl.app.
    samples = grain.MapDataset.source(task.files).shuffle(seed=0).repeat()
    samples = samples.map(functools.partial(opencv.load, task.recipe, task.antialias))
    reading = grain.ReadOptions(num_threads=threads, prefetch_buffer_size=task.batch_size if threads else 0)
    batches = samples.to_iter_dataset(reading).batch(task.batch_size)
    with contextlib.closing(iter(batches.mp_prefetch(grain.MultiprocessingOptions(processes)))) as iterator:
        # A process has one batch in its queue and one in its hands, and a thread of the consumer's takes two more.
        yield Endless(iterator, task.batches, ahead=4 * processes or 1).turn
