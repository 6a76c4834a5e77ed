"""ringfeed, through its Python API."""

import contextlib
from collections.abc import Iterator

from task import Task, Turn

import ringfeed
from loaders.recipes import transform


@contextlib.contextmanager
def opened(task: Task, cache: bool) -> Iterator[Turn]:
    data = ringfeed.Images(task.files, [0] * len(task.files), transform(task.recipe, from_pillow=True))
    # A new loader for each turn, since one that stayed open would work ahead while the clock is off.
    yield lambda: ringfeed.DataLoader(data, task.batch_size, shuffle=True, cache=cache, native=True)
