"""Runs the user's code for one batch: the dataset or what is left of its transform, and the collate_fn."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Subset, default_collate

from ringfeed._collating import Allocate, Collating
from ringfeed._core import MAX_SUBSTITUTES
from ringfeed._failures import annotate
from ringfeed._finishing import unstack
from ringfeed._parts import Indices, Part
from ringfeed._seeding import Generators


class Job(NamedTuple):
    """A batch as the daemon gives it."""

    fields: list[NDArray[Any]]
    indices: Indices
    seed: int
    keys: dict[int, bytes] | None  # Pickled, for the indices that stand for a sampler's keys.

    def sample_keys(self) -> list[Any]:
        indices: list[int] = self.indices.tolist()
        keys = self.keys
        return [pickle.loads(keys[index]) if index in keys else index for index in indices] if keys else indices


class Made(NamedTuple):
    batch: Any
    substitutes: dict[int, Any]  # Their keys, by their places in the batch.


Substitute: TypeAlias = Callable[[int, int], Job]  # From a place in the batch, and the number of the attempt.


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs of the loader. Without `part`, the dataset object gives every sample itself."""

    dataset: Any
    part: Part | None
    collate_fn: Callable[[Any], Any]
    batched: bool
    skips: bool
    stacks_pil_images: bool


def _reads_batches(dataset: Any) -> bool:
    while type(dataset) is Subset:
        dataset = dataset.dataset
    return bool(getattr(dataset, "__getitems__", None))


def name_samples(keys: list[Any]) -> str:
    shown = ", ".join(map(repr, keys[:64]))
    return f"the batch of the samples with index {shown}{', ...' if len(keys) > 64 else ''}"


class Maker:
    def __init__(self, recipe: Recipe, in_worker: bool) -> None:
        self.generators = Generators()
        self._recipe = recipe
        self._at_once = recipe.part is None and recipe.batched and _reads_batches(recipe.dataset)
        self._collating = Collating(in_worker, recipe.stacks_pil_images)

    def make(self, job: Job, substitute: Substitute, allocate: Allocate, seeded: bool = True) -> Made:
        recipe = self._recipe
        keys = job.sample_keys()
        substitutes: dict[int, Any] = {}
        read = self._read_at_once if self._at_once else self._read_each
        samples = read(job, keys, substitute, substitutes, seeded)
        try:
            # Only default_collate is sure not to keep what it makes, which a slot would not outlast.
            if recipe.collate_fn is default_collate and recipe.batched:
                return Made(self._collating(samples, allocate), substitutes)
            return Made(recipe.collate_fn(samples if recipe.batched else samples[0]), substitutes)
        except Exception as error:
            raise annotate(error, f"While collating {name_samples(keys)}.")  # noqa: B904

    def _reader(self, job: Job, keys: list[Any]) -> tuple[Callable[[Any], Any], list[Any]]:
        """A function, and what to call it with for each sample."""
        dataset, part = self._recipe.dataset, self._recipe.part
        if self._at_once:
            return (lambda key: dataset.__getitems__([key])), keys
        if part is None:
            return dataset.__getitem__, keys
        fields = unstack(job.fields, len(keys))
        items: list[Any] = [None] * len(keys)
        for leaf, indices, places in part.locate(job.indices, np.arange(len(keys))):
            for index, place in zip(indices.tolist(), places.tolist(), strict=True):
                items[place] = leaf, index, fields[place]
        return (lambda item: item[0].sample(item[1], item[2])), items

    def _read_each(
        self, job: Job, keys: list[Any], substitute: Substitute, substitutes: dict[int, Any], seeded: bool
    ) -> list[Any]:
        read, items = self._reader(job, keys)
        samples: list[Any] = []
        reseeds = seeded
        for item in items:
            # Seeding takes longer than many a sample, so it ends if the first has drawn nothing.
            if reseeds and (reseeds := len(samples) != 1 or self.generators.were_used()):
                self.generators.seed(job.seed + len(samples))
            try:
                samples.append(read(item))
            except Exception as error:
                place = len(samples)
                if not self._recipe.skips:
                    raise annotate(error, f"While loading the sample with index {keys[place]!r}.")  # noqa: B904
                sample, substitutes[place] = self._replace(job, place, substitute, seeded)
                samples.append(sample)
        return samples

    def _replace(self, job: Job, place: int, substitute: Substitute, seeded: bool) -> tuple[Any, Any]:
        attempt = 0
        while True:
            other = substitute(place, attempt)
            attempt += 1
            keys = other.sample_keys()
            read, items = self._reader(other, keys)
            if seeded:
                self.generators.seed(job.seed + place + attempt * 0x9E3779B1)
            try:
                return read(items[0]), keys[0]
            except Exception as error:
                if attempt == MAX_SUBSTITUTES:
                    last = f"{attempt} substitutes in a row were bad. The last was the sample with index {keys[0]!r}."
                    raise annotate(error, last)  # noqa: B904

    def _read_at_once(
        self, job: Job, keys: list[Any], substitute: Substitute, substitutes: dict[int, Any], seeded: bool
    ) -> Any:
        while True:
            if seeded:
                self.generators.seed(job.seed)
            try:
                return self._recipe.dataset.__getitems__([substitutes.get(*pair) for pair in enumerate(keys)])
            except Exception as error:
                failure = error
            # One at a time, the bad samples show themselves.
            if not substitutes:
                self._read_each(job, keys, substitute, substitutes, seeded)
                if substitutes:
                    continue
            raise annotate(failure, f"While loading {name_samples(keys)}.")
