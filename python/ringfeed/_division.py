"""Decides how a loader's work is divided between the daemon and Python."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch.utils.data import default_collate

from ringfeed._crew import Staffing
from ringfeed._errors import ArgumentError
from ringfeed._finishing import FinishImage
from ringfeed._making import Recipe
from ringfeed._parts import Decoded, Foreign, Part, Table
from ringfeed._reading import Form


@dataclass(frozen=True)
class Work:
    """The loader's attributes that concern Python code. Users may change them between epochs."""

    collate_fn: Callable[[Any], Any]
    batched: bool
    skips: bool
    staffing: Staffing


class Division:
    def __init__(self, dataset: Any, part: Part, work: Work) -> None:
        self._dataset = dataset
        self.part = part
        self.work = work
        leaves = list(part.leaves())
        self.decoded = [leaf for leaf in leaves if isinstance(leaf, Decoded)]
        self._foreign = [leaf for leaf in leaves if isinstance(leaf, Foreign)]
        self._has_tables = any(isinstance(leaf, Table) for leaf in leaves)
        self.is_native = not self._foreign

        # Whatever sends each sample through Python.
        self._reasons = [leaf.reason for leaf in self._foreign] + [one.reason for one in self.decoded if one.reason]
        if not work.batched:
            self._reasons.append("The loader has batch_size=None.")
        elif work.collate_fn is not default_collate:
            self._reasons.append("The loader has a collate_fn.")
        if len({leaf.views if isinstance(leaf, Decoded) else None for leaf in leaves}) > 1:
            self._reasons.append("The concatenated datasets differ in their views.")
        self.is_direct = not self._reasons
        self.stacks = self.is_direct or not self.decoded  # Bare indices need no table of samples.
        self.allows_keys = not self.is_direct and not self.decoded

    def check(self) -> None:
        for finish in (leaf.finish for leaf in self.decoded if self.is_direct and not leaf.bare):
            if isinstance(finish, FinishImage) and Form.PIL in finish.split.handoff:
                raise ArgumentError(
                    "transform: the samples are PIL images, and a batch needs tensors. "
                    "Add v2.PILToTensor() or ToTensor()."
                )

    @property
    def recipe(self) -> Recipe:
        work, part = self.work, self.part if self.decoded else None
        bare = any(leaf.bare for leaf in self.part.leaves())
        return Recipe(self._dataset, part, work.collate_fn, work.batched, work.skips, bare)

    def explain(self) -> str:
        if self.is_direct:
            if self._has_tables:
                return "The trainer gathers the rows of a TensorDataset. The daemon decodes any other samples."
            return "The daemon reads, decodes and transforms the samples."
        workers = self.work.staffing.workers
        place = f"{workers} worker process{'es' if workers > 1 else ''}" if workers else "the trainer"
        some = "some of the" if self._foreign or self._has_tables else "the"
        start = f"The daemon reads and decodes {some} samples, and the rest" if self.decoded else "The dataset"
        return f"{start} runs in Python, in {place}. {' '.join(dict.fromkeys(self._reasons))}"
