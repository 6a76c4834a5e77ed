"""Divides a transform into the steps that the daemon runs, and the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from ringfeed import _core, _steps
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._reading import Form, Reading, Step, flatten, is_hooked, is_v2, refusal, require, torchvision_name


@dataclass(frozen=True)
class Split:
    """A transform as its attributes were when it was read. `finish` does in Python what `steps` leave undone."""

    steps: list[Step]  # The longest beginning that the daemon runs exactly.
    handoff: tuple[Form, ...]  # What torchvision has after them, for each image field. PIL comes as uint8 pixels.
    views: int | None = None  # Given where the image fields make a list.
    tail: Callable[[Any], Any] | None = None
    reason: str | None = None  # Why there is a tail.

    def finish(self, fields: Sequence[torch.Tensor]) -> Any:
        """The transform's result for one sample, from its image fields, each of shape (C, H, W)."""
        images = [_restore(field, form) for field, form in zip(fields, self.handoff, strict=True)]
        image = images[0] if self.views is None else images
        return image if self.tail is None else self.tail(image)


def split(transform: object, channels: int = 3) -> Split:
    """For images of so many channels. Raises for bad arguments, but not for what the daemon merely cannot run."""
    steps = [] if transform is None else list(flatten(transform))
    reading, rest, reason = _read_prefix(Reading(channels), steps, channels)
    return Split(reading.steps, (reading.form,), None, _InTurn(rest) if rest else None, reason)


def describe(transform: object) -> list[Step]:
    """The steps of a transform that the daemon runs whole. `None` has no steps."""
    parts = split(transform)
    if parts.reason:
        raise UnsupportedError(parts.reason)
    if transform is not None and Form.PIL in parts.handoff:
        raise ArgumentError(
            "transform: it ends with a PIL image, and a batch needs tensors. Add v2.PILToTensor() or ToTensor()."
        )
    return parts.steps


@dataclass
class _InTurn:
    steps: list[Any]

    def __call__(self, image: Any) -> Any:
        for step in self.steps:
            image = step(image)
        return image


def _restore(field: torch.Tensor, form: Form) -> Any:
    if form is Form.TENSOR:
        return field
    if form is Form.IMAGE:
        from torchvision import tv_tensors

        return tv_tensors.Image(field)
    from PIL import Image

    planes = [Image.fromarray(plane) for plane in field.numpy()]
    return Image.merge("RGB", planes) if len(planes) == 3 else planes[0].copy()


def _read_prefix(start: Reading, steps: list[Any], channels: int) -> tuple[Reading, list[Any], str | None]:
    """Reads on from `start` as far as it can. Also returns the steps that are left, and why."""
    reading, certain, taken = start, start, 0
    for index, step in enumerate(steps):
        reading = replace(reading, steps=list(reading.steps))
        try:
            _read(reading, step)
            _check(reading.steps, channels)
        except UnsupportedError as error:
            return certain, steps[taken:], str(error)
        if reading.form_is_certain:
            certain, taken = reading, index + 1
    return reading, [], None


def _read(reading: Reading, step: Any) -> None:
    name = torchvision_name(step) or ""
    require(not is_hooked(step), step, "it has forward hooks, or a method was replaced")
    require(name in _READERS, step, "it is not one of the torchvision classes that the daemon knows")
    try:
        _READERS[name](reading, step)
    except ArgumentError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise refusal(step, f"its attributes cannot be read ({error})") from error
    if reading.form is Form.IMAGE and not is_v2(step) and name != "Normalize":
        reading.form, reading.form_is_certain = Form.TENSOR, False


def _check(steps: list[Step], channels: int) -> None:
    """A loader checks its dataset when it is made, and needs no daemon until it is used."""
    no_images = {"raw_images": {"channels": channels, "height": 1, "width": 1, "transform": steps}}
    _core.Loader(_core.Options(no_images, "sequential", None, "raise", None, b""))


_READERS = _steps.READERS
