"""Reads torchvision's crops, resizes and conversions into the steps that the daemon runs.

A reader decides only whether a step means in the daemon what it means in torchvision. C++ checks the arguments.
"""

import numbers
from typing import Any

import torch

from ringfeed._reading import Form, Reader, Reading, fill_of, filter_of, floats, ints, is_v2, ratio_of, require


def _size(step: Any) -> int | list[int]:
    require(step.size is not None, step, "size is None")
    sides = ints(step, step.size)
    return sides[0] if len(sides) == 1 else sides


def _interpolation(reading: Reading, step: Any) -> str:
    name = filter_of(step)
    if reading.on_tensor:
        before = "Resize before the to-tensor step"
        require(name in ("bilinear", "bicubic"), step, f"interpolation is {name} on a tensor. {before}")
        require(step.antialias, step, "antialias is off, and the daemon always antialiases")
        require(name == "bilinear" or is_v2(step), step, f"v1's bicubic on a tensor is unclamped. {before}")
    name = "nearest" if name == "nearest-exact" else name  # The same filter in Pillow.
    require(name in ("nearest", "bilinear", "bicubic"), step, f"{name} is not nearest, bilinear or bicubic")
    return name


def _resize(reading: Reading, step: Any) -> None:
    max_size = None if step.max_size is None else ints(step, step.max_size)[0]
    reading.add("resize", size=_size(step), interpolation=_interpolation(reading, step), max_size=max_size)


def _random_resized_crop(reading: Reading, step: Any) -> None:
    reading.add(
        "random_resized_crop",
        size=_size(step),
        scale=floats(step.scale),
        ratio=ratio_of(step),
        interpolation=_interpolation(reading, step),
    )


def _padding_fill(reading: Reading, step: Any) -> list[float]:
    fill = fill_of(step)
    scalar = fill is None or isinstance(fill, numbers.Number)
    require(scalar or is_v2(step) or not reading.on_tensor, step, "v1 fills a tensor with one number only")
    return floats(0 if fill is None else fill)


def _random_crop(reading: Reading, step: Any) -> None:
    padding = ints(step, step.padding)
    if not is_v2(step):
        twice = any(padding) and step.pad_if_needed and step.padding_mode in ("reflect", "symmetric")
        require(not twice, step, "with padding and pad_if_needed, v1 mirrors twice. Use v2.RandomCrop")
    elif padding:
        left, right, top, bottom = padding
        padding = [left, top, right, bottom]
    reading.add(
        "random_crop",
        size=_size(step),
        padding=padding,
        pad_if_needed=bool(step.pad_if_needed),
        fill=_padding_fill(reading, step),
        padding_mode=step.padding_mode,
    )


def _pad(reading: Reading, step: Any) -> None:
    fill = _padding_fill(reading, step)
    reading.add("pad", padding=ints(step, step.padding), fill=fill, padding_mode=step.padding_mode)


def _leave_pillow(reading: Reading, step: object) -> bool:
    """Whether this to-tensor step has anything to do. Those of v2 pass a tensor through."""
    require(is_v2(step) or not reading.on_tensor, step, "it needs a PIL image, and gets a tensor")
    if reading.on_tensor:
        return False
    reading.form = Form.TENSOR
    return True


def _pil_to_tensor(reading: Reading, step: object) -> None:
    if _leave_pillow(reading, step):
        reading.add("pil_to_tensor")


def _to_image(reading: Reading, step: object) -> None:
    _pil_to_tensor(reading, step)
    reading.form, reading.form_is_certain = Form.IMAGE, True


def _to_pure_tensor(reading: Reading, step: object) -> None:
    if reading.on_tensor:
        reading.form, reading.form_is_certain = Form.TENSOR, True


def _to_tensor(reading: Reading, step: object) -> None:
    if not _leave_pillow(reading, step):
        return
    if torch.get_default_dtype() == torch.float32:
        reading.add("to_tensor")
    else:
        reading.add("pil_to_tensor")
        _to_dtype(reading, step, torch.get_default_dtype(), scale=True)


def require_tensor(reading: Reading, step: object) -> None:
    require(reading.on_tensor, step, "it gets a PIL image. Put v2.PILToTensor() or ToTensor() before it")


def _to_dtype(reading: Reading, step: object, dtype: object, scale: object) -> None:
    require_tensor(reading, step)
    known = dtype in (torch.uint8, torch.float16, torch.bfloat16, torch.float32, torch.float64)
    require(known, step, f"dtype is {dtype}, not uint8, float16, bfloat16, float32 or float64")
    reading.add("to_dtype", dtype=str(dtype).removeprefix("torch."), scale=bool(scale))


def _normalize(reading: Reading, step: Any) -> None:
    require_tensor(reading, step)
    shapes = {torch.as_tensor(values).shape[1:] for values in (step.mean, step.std)}
    require(shapes <= {(), (1, 1)}, step, "mean or std has more than one value for a channel")
    reading.add("normalize", mean=floats(step.mean), std=floats(step.std))


READERS: dict[str, Reader] = {
    "Resize": _resize,
    "CenterCrop": lambda reading, step: reading.add("center_crop", size=_size(step)),
    "RandomCrop": _random_crop,
    "Pad": _pad,
    "RandomResizedCrop": _random_resized_crop,
    "RandomHorizontalFlip": lambda reading, step: reading.add("random_horizontal_flip", p=float(step.p)),
    "RandomVerticalFlip": lambda reading, step: reading.add("random_vertical_flip", p=float(step.p)),
    "PILToTensor": _pil_to_tensor,
    "ToImage": _to_image,
    "ToTensor": _to_tensor,
    "ToDtype": lambda reading, step: _to_dtype(reading, step, step.dtype, step.scale),
    "ConvertImageDtype": lambda reading, step: _to_dtype(reading, step, step.dtype, scale=True),
    "Normalize": _normalize,
    "ToPureTensor": _to_pure_tensor,
    "Identity": lambda reading, step: None,
}
