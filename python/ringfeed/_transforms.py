"""Divides a transform into the steps that the daemon runs, and the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from ringfeed import _core, _effects, _steps
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._reading import Form, Reading, Step, flatten, floats, is_hooked, is_v2, refusal, require, torchvision_name
from ringfeed._views import ChannelsLast, Views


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
    if rest and type(rest[0]) is Views and not is_hooked(rest[0]):
        try:
            return _split_views(reading, rest[0], rest[1:], channels)
        except UnsupportedError as error:
            reason = str(error)
    return Split(reading.steps, (reading.form,), None, _InTurn(rest) if rest else None, reason)


def _split_views(shared: Reading, views: Views, after: list[Any], channels: int) -> Split:
    """Each view runs in the daemon for as long as it can. What follows the views gets their list."""
    for_each = after if [type(step) for step in after] == [ChannelsLast] else []
    readings, rests, reasons = zip(
        *(_read_prefix(shared, [*flatten(view), *for_each], channels) for view in views.transforms), strict=True
    )
    own = [{"compose": reading.steps[len(shared.steps) :]} for reading in readings]
    steps = [*shared.steps, {"views": own}]
    _check(steps, channels)
    tail = [_ForEach(list(map(_InTurn, rests)))] if any(rests) else []
    reason = next(filter(None, reasons), None)
    if after and not for_each:
        tail += after
        reason = reason or str(refusal(after[0], "it comes after Views"))
    forms = tuple(reading.form for reading in readings)
    return Split(steps, forms, len(forms), _InTurn(tail) if tail else None, reason)


@dataclass
class _InTurn:
    steps: list[Any]

    def __call__(self, image: Any) -> Any:
        for step in self.steps:
            image = step(image)
        return image


@dataclass
class _ForEach:
    tails: list[_InTurn]

    def __call__(self, views: list[Any]) -> list[Any]:
        return [tail(view) for tail, view in zip(self.tails, views, strict=True)]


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
    name = type(step).__name__ if type(step) in (ChannelsLast, Views) else torchvision_name(step) or ""
    require(not is_hooked(step), step, "it has forward hooks, or a method was replaced")
    require(name != "Views", step, "it is within another step, or follows a v1 step on a tv_tensors.Image")
    if name not in _READERS:
        wraps = torchvision_name(getattr(step, "__dict__", {}).get("transforms")) == "Compose"
        way_out = ". If it only calls its `transforms`, pass those in its place" if wraps else ""
        raise refusal(step, f"it is not one of the torchvision classes that the daemon knows{way_out}")
    try:
        _READERS[name](reading, step)
    except ArgumentError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise refusal(step, f"its attributes cannot be read ({error})") from error
    if reading.form is Form.IMAGE and not is_v2(step) and name not in ("Normalize", "RandomApply", "RandomChoice"):
        reading.form, reading.form_is_certain = Form.TENSOR, False


def _check(steps: list[Step], channels: int) -> None:
    _core.check_dataset({"raw_images": {"channels": channels, "height": 1, "width": 1, "transform": steps}})


def _read_branch(reading: Reading, transforms: Any) -> list[Step]:
    """Steps that only some images get."""
    branch = replace(reading, steps=[])
    for transform in transforms:
        for step in flatten(transform):
            _read(branch, step)
    if branch.form is not reading.form or not branch.form_is_certain:
        reading.form_is_certain = False
    return branch.steps


def _random_apply(reading: Reading, step: Any) -> None:
    chance = min(max(float(step.p), 0.0), 1.0)  # v1 takes any number.
    reading.add("random_apply", transforms=_read_branch(reading, step.transforms), p=chance)


def _random_choice(reading: Reading, step: Any) -> None:
    choices = [{"compose": _read_branch(reading, [choice])} for choice in step.transforms]
    reading.add("random_choice", transforms=choices, p=floats(step.p))


def _image_classification(reading: Reading, step: Any) -> None:
    """What `transforms()` gives for the weights of torchvision's classifiers."""
    from torchvision import transforms as v1

    for inner in (
        v1.Resize(step.resize_size, step.interpolation, antialias=step.antialias),
        v1.CenterCrop(step.crop_size),
        *([] if reading.on_tensor else [v1.PILToTensor()]),
        v1.ConvertImageDtype(torch.float32),
        v1.Normalize(step.mean, step.std),
    ):
        _read(reading, inner)


def _channels_last(reading: Reading, step: object) -> None:
    _steps.require_tensor(reading, step)
    reading.add("channels_last")


_READERS = {
    **_steps.READERS,
    **_effects.READERS,
    "RandomApply": _random_apply,
    "RandomChoice": _random_choice,
    "ImageClassification": _image_classification,
    "ChannelsLast": _channels_last,
}
