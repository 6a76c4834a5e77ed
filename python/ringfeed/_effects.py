"""Reads torchvision's changes of colour, blurs, warps, erasing and automatic augmentation into the daemon's steps."""

from typing import Any

from ringfeed._reading import Reader, Reading, fill_of, filter_of, floats, ints, is_v2, ratio_of, require
from ringfeed._steps import require_tensor


def _pair(step: object, values: Any) -> list[float]:
    """One number would mean a range to the daemon. torchvision makes it one only when the step is made."""
    pair = floats(values)
    require(len(pair) != 1, step, f"{values} was assigned where torchvision keeps (min, max)")
    return pair


def _color_jitter(reading: Reading, step: Any) -> None:
    ranges = {name: _pair(step, getattr(step, name)) for name in ("brightness", "contrast", "saturation", "hue")}
    reading.add("color_jitter", **ranges)


def _grayscale(reading: Reading, step: Any) -> None:
    # v1 leaves a tensor of one channel as it is.
    if reading.channels == 3 or is_v2(step) or not reading.on_tensor:
        reading.channels = ints(step, step.num_output_channels)[0]
    reading.add("grayscale", num_output_channels=reading.channels)


def _by_chance(name: str, **kinds: type) -> Reader:
    """For a step whose other arguments are single numbers."""

    def read(reading: Reading, step: Any) -> None:
        reading.add(name, p=float(step.p), **{key: kind(getattr(step, key)) for key, kind in kinds.items()})

    return read


def _gaussian_blur(reading: Reading, step: Any) -> None:
    reading.add("gaussian_blur", kernel_size=ints(step, step.kernel_size), sigma=_pair(step, step.sigma))


def _warping(step: Any) -> dict[str, object]:
    name = filter_of(step)
    require(name in ("nearest", "bilinear", "bicubic"), step, f"{name} is not nearest, bilinear or bicubic")
    return {"interpolation": name, "fill": floats(fill_of(step))}


def _random_rotation(reading: Reading, step: Any) -> None:
    degrees = _pair(step, step.degrees)
    on_its_side = degrees[0] == degrees[1] and degrees[0] % 180 == 90
    wider = on_its_side and step.expand and reading.on_tensor and not is_v2(step)
    require(not wider, step, "v1 may add a row and a column to a tensor that it turns on its side. Use v2")
    reading.add(
        "random_rotation", degrees=degrees, expand=bool(step.expand), center=floats(step.center), **_warping(step)
    )


def _random_affine(reading: Reading, step: Any) -> None:
    ranges = {name: _pair(step, getattr(step, name)) for name in ("degrees", "translate", "scale", "shear", "center")}
    reading.add("random_affine", **ranges, **_warping(step))


def _random_erasing(reading: Reading, step: Any) -> None:
    if not is_v2(step):
        require_tensor(reading, step)
    noise = step.value is None or isinstance(step.value, str)
    value = [0.0] if noise else floats(step.value)
    reading.add(
        "random_erasing", p=float(step.p), scale=floats(step.scale), ratio=ratio_of(step), value=value, random=noise
    )


def _augmenting(step: Any) -> dict[str, object]:
    own_space = {"_AUGMENTATION_SPACE", "_augmentation_space"} & set(vars(step))
    require(not own_space, step, "its operations were replaced")
    return {**_warping(step), "v1": not is_v2(step)}


def _auto_augment(reading: Reading, step: Any) -> None:
    policies = step._policies if is_v2(step) else step.policies
    require(policies == step._get_policies(step.policy), step, "its policies were changed")
    reading.add("auto_augment", policy=step.policy.value, **_augmenting(step))


def _binned(name: str, *keys: str) -> Reader:
    def read(reading: Reading, step: Any) -> None:
        numbers = {key: ints(step, getattr(step, key))[0] for key in ("num_magnitude_bins", *keys)}
        require(numbers.get("magnitude", 0) >= 0, step, "magnitude is negative")
        reading.add(name, **numbers, **_augmenting(step))

    return read


READERS: dict[str, Reader] = {
    "ColorJitter": _color_jitter,
    "Grayscale": _grayscale,
    "RandomGrayscale": _by_chance("random_grayscale"),
    "RandomInvert": _by_chance("random_invert"),
    "RandomPosterize": _by_chance("random_posterize", bits=int),
    "RandomSolarize": _by_chance("random_solarize", threshold=float),
    "RandomAutocontrast": _by_chance("random_autocontrast"),
    "RandomEqualize": _by_chance("random_equalize"),
    "RandomAdjustSharpness": _by_chance("random_adjust_sharpness", sharpness_factor=float),
    "GaussianBlur": _gaussian_blur,
    "RandomRotation": _random_rotation,
    "RandomAffine": _random_affine,
    "RandomErasing": _random_erasing,
    "AutoAugment": _auto_augment,
    "RandAugment": _binned("rand_augment", "num_ops", "magnitude"),
    "TrivialAugmentWide": _binned("trivial_augment_wide"),
}
