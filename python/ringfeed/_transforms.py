"""Reads torchvision transforms into the steps that the daemon runs.

This module decides only whether a step means in the daemon what it means in torchvision. C++ checks the arguments.
"""

import math
import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ringfeed._errors import ArgumentError, UnsupportedError

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box", 5: "hamming"}


def describe(transform: object) -> list[dict[str, Any]]:
    """The steps of `transform` as its attributes are now. `None` has no steps."""
    if transform is None:
        return []
    reader = _Reader()
    for step in _flatten(transform):
        reader.read(step)
    if not reader.on_tensor:
        raise ArgumentError(
            "transform: it ends with a PIL image, and a batch needs tensors. Add v2.PILToTensor() or ToTensor()."
        )
    return reader.steps


def _torchvision_name(step: object) -> str | None:
    """The name of the step's class if that is torchvision's own, which a subclass is not."""
    kind = type(step)
    return kind.__name__ if kind.__module__.startswith("torchvision.transforms.") else None


def _is_v2(step: object) -> bool:
    return type(step).__module__.startswith("torchvision.transforms.v2.")


def _require(holds: object, step: object, why: str) -> None:
    if not holds:
        name = getattr(step, "__name__", type(step).__name__)
        raise UnsupportedError(f"{name}: the daemon cannot run this transform: {why}.")


def _flatten(step: Any) -> Iterator[Any]:
    hooked = getattr(step, "_forward_hooks", None) or getattr(step, "_forward_pre_hooks", None)
    _require(not hooked, step, "it has forward hooks")
    if _torchvision_name(step) == "Compose":
        for inner in step.transforms:
            yield from _flatten(inner)
    else:
        yield step


def _floats(values: Any) -> list[float]:
    return [float(value) for value in torch.as_tensor(values, dtype=torch.float64).flatten()]


def _ints(step: object, values: Any) -> list[int]:
    floats = _floats(values)
    _require(all(value.is_integer() for value in floats), step, f"{values} is not a whole number of pixels")
    return [int(value) for value in floats]


def _size(step: Any) -> int | list[int]:
    _require(step.size is not None, step, "size is None")
    sides = _ints(step, step.size)
    return sides[0] if len(sides) == 1 else sides


@dataclass
class _Reader:
    """Follows the image from step to step: torchvision uses Pillow up to the to-tensor step, and torch after it."""

    steps: list[dict[str, Any]] = field(default_factory=list)
    on_tensor: bool = False

    def read(self, step: object) -> None:
        reader = _READERS.get(_torchvision_name(step) or "")
        _require(reader, step, f"it runs only torchvision's own {', '.join(_READERS)} and Compose")
        if reader:
            reader(self, step)

    def add(self, name: str, **arguments: object) -> None:
        self.steps.append({name: arguments})

    def interpolation(self, step: Any) -> str:
        mode = step.interpolation
        name: str = _PILLOW_FILTERS.get(mode, str(mode)) if isinstance(mode, int) else getattr(mode, "value", mode)
        if self.on_tensor:
            before = "Resize before the to-tensor step"
            _require(name in ("bilinear", "bicubic"), step, f"interpolation is {name} on a tensor. {before}")
            _require(step.antialias, step, "antialias is off, and the daemon always antialiases")
            _require(name == "bilinear" or _is_v2(step), step, f"v1's bicubic on a tensor is unclamped. {before}")
        name = "nearest" if name == "nearest-exact" else name  # The same filter in Pillow.
        _require(name in ("nearest", "bilinear", "bicubic"), step, f"{name} is not nearest, bilinear or bicubic")
        return name

    def resize(self, step: Any) -> None:
        max_size = None if step.max_size is None else _ints(step, step.max_size)[0]
        self.add("resize", size=_size(step), interpolation=self.interpolation(step), max_size=max_size)

    def random_resized_crop(self, step: Any) -> None:
        ratio = _floats(step.ratio)
        if _is_v2(step):
            drawn_from = _floats(step._log_ratio.exp())
            unchanged = all(math.isclose(a, b, rel_tol=1e-5) for a, b in zip(ratio, drawn_from, strict=False))
            _require(unchanged, step, "ratio was changed, which torchvision follows only in part. Make a new transform")
        self.add(
            "random_resized_crop",
            size=_size(step),
            scale=_floats(step.scale),
            ratio=ratio,
            interpolation=self.interpolation(step),
        )

    def random_crop(self, step: Any) -> None:
        padding = [] if step.padding is None else _ints(step, step.padding)
        fill = step.fill
        if _is_v2(step):
            _require(set(step._fill) == {"others"}, step, "fill is given by input type")
            fill = step._fill["others"]
            if padding:
                left, right, top, bottom = padding
                padding = [left, top, right, bottom]
        else:
            twice = any(padding) and step.pad_if_needed and step.padding_mode in ("reflect", "symmetric")
            _require(not twice, step, "with padding and pad_if_needed, v1 mirrors twice. Use v2.RandomCrop")
            scalar = fill is None or isinstance(fill, numbers.Number)
            _require(scalar or not self.on_tensor, step, "v1 fills a tensor with one number only")
        self.add(
            "random_crop",
            size=_size(step),
            padding=padding,
            pad_if_needed=bool(step.pad_if_needed),
            fill=_floats(0 if fill is None else fill),
            padding_mode=step.padding_mode,
        )

    def leave_pillow(self, step: object) -> bool:
        """Whether this to-tensor step has anything to do. Those of v2 pass a tensor through."""
        _require(_is_v2(step) or not self.on_tensor, step, "it needs a PIL image, and gets a tensor")
        was_pillow, self.on_tensor = not self.on_tensor, True
        return was_pillow

    def pil_to_tensor(self, step: object) -> None:
        if self.leave_pillow(step):
            self.add("pil_to_tensor")

    def to_tensor(self, step: object) -> None:
        if not self.leave_pillow(step):
            return
        if torch.get_default_dtype() == torch.float32:
            self.add("to_tensor")
        else:
            self.add("pil_to_tensor")
            self.to_dtype(step, torch.get_default_dtype(), scale=True)

    def require_tensor(self, step: object) -> None:
        _require(self.on_tensor, step, "it gets a PIL image. Put v2.PILToTensor() or ToTensor() before it")

    def to_dtype(self, step: object, dtype: object, scale: object) -> None:
        self.require_tensor(step)
        known = dtype in (torch.uint8, torch.float32, torch.float64)
        _require(known, step, f"dtype is {dtype}, not uint8, float32 or float64")
        self.add("to_dtype", dtype=str(dtype).removeprefix("torch."), scale=bool(scale))

    def normalize(self, step: Any) -> None:
        self.require_tensor(step)
        self.add("normalize", mean=_floats(step.mean), std=_floats(step.std))


_READERS: dict[str, Callable[[_Reader, Any], None]] = {
    "Resize": _Reader.resize,
    "CenterCrop": lambda reader, step: reader.add("center_crop", size=_size(step)),
    "RandomCrop": _Reader.random_crop,
    "RandomResizedCrop": _Reader.random_resized_crop,
    "RandomHorizontalFlip": lambda reader, step: reader.add("random_horizontal_flip", p=float(step.p)),
    "RandomVerticalFlip": lambda reader, step: reader.add("random_vertical_flip", p=float(step.p)),
    "PILToTensor": _Reader.pil_to_tensor,
    "ToImage": _Reader.pil_to_tensor,
    "ToTensor": _Reader.to_tensor,
    "ToDtype": lambda reader, step: reader.to_dtype(step, step.dtype, step.scale),
    "ConvertImageDtype": lambda reader, step: reader.to_dtype(step, step.dtype, scale=True),
    "Normalize": _Reader.normalize,
    "ToPureTensor": lambda reader, step: None,
    "Identity": lambda reader, step: None,
}
