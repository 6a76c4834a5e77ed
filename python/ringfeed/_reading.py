"""What the readers of torchvision's transforms share: the image's state between steps, and their arguments' forms."""

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ringfeed._errors import UnsupportedError

Step = dict[str, Any]

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box", 5: "hamming"}


class Form(enum.Enum):
    """The type in which torchvision holds an image between two steps."""

    PIL = enum.auto()
    TENSOR = enum.auto()
    IMAGE = enum.auto()  # A tv_tensors.Image.


@dataclass
class Reading:
    """Follows the image from step to step: torchvision uses Pillow up to the to-tensor step, and torch after it."""

    channels: int
    form: Form = Form.PIL
    form_is_certain: bool = True  # A v1 step gives back a tv_tensors.Image or a plain tensor, as its draws fall.
    steps: list[Step] = field(default_factory=list)

    @property
    def on_tensor(self) -> bool:
        return self.form is not Form.PIL

    def add(self, name: str, **arguments: object) -> None:
        self.steps.append({name: arguments})


Reader = Callable[[Reading, Any], None]


def torchvision_name(step: object) -> str | None:
    """The name of the step's class if that is torchvision's own, which a subclass is not."""
    kind = type(step)
    return kind.__name__ if kind.__module__.startswith("torchvision.transforms.") else None


def is_v2(step: object) -> bool:
    return type(step).__module__.startswith("torchvision.transforms.v2.")


def is_hooked(step: object) -> bool:
    own = getattr(step, "__dict__", {})
    return any(
        own.get(name) for name in ("_forward_hooks", "_forward_pre_hooks", "forward", "make_params", "transform")
    )


def refusal(step: object, why: str) -> UnsupportedError:
    name = getattr(step, "__name__", type(step).__name__)
    return UnsupportedError(f"{name}: the daemon cannot run this transform: {why}.")


def require(holds: object, step: object, why: str) -> None:
    if not holds:
        raise refusal(step, why)


def flatten(step: Any) -> Iterator[Any]:
    """Steps that, called one after another on an image, do what `step` does."""
    if (torchvision_name(step) == "Compose" or type(step) is torch.nn.Sequential) and not is_hooked(step):
        for inner in getattr(step, "transforms", step):
            yield from flatten(inner)
    else:
        yield step


def floats(values: Any) -> list[float]:
    """No numbers for `None`."""
    return [] if values is None else torch.as_tensor(values, dtype=torch.float64).flatten().tolist()


def ints(step: object, values: Any) -> list[int]:
    numbers = floats(values)
    require(all(number.is_integer() for number in numbers), step, f"{values} is not a whole number")
    return [int(number) for number in numbers]


def filter_of(step: Any) -> str:
    mode = step.interpolation
    return str(_PILLOW_FILTERS.get(mode, mode) if isinstance(mode, int) else getattr(mode, "value", mode))


def fill_of(step: Any) -> Any:
    if not is_v2(step):
        return step.fill
    require(set(step._fill) == {"others"}, step, "fill is given by input type")
    return step._fill["others"]


def ratio_of(step: Any) -> list[float]:
    """v2 draws from logarithms that it took when the step was made."""
    ratio = floats(step.ratio)
    unchanged = not is_v2(step) or torch.allclose(torch.tensor(ratio).log().float(), step._log_ratio.float(), atol=1e-5)
    require(unchanged, step, "ratio was changed, which torchvision follows only in part. Make a new transform")
    return ratio
