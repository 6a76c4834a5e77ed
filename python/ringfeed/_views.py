"""The transforms that ringfeed adds to torchvision's. They are ordinary callables, which the daemon also knows."""

from collections.abc import Callable
from typing import Any

import torch

from ringfeed._errors import ArgumentError


class Views:
    """Makes a list of views of one image, one for each transform. The daemon decodes the image once for all.

    A batch is `[[first views, second views, ...], labels]`.
    """

    def __init__(self, *transforms: Callable[[Any], Any]) -> None:
        if not transforms or not all(map(callable, transforms)):
            raise ArgumentError("Views takes one or more transforms, each as an argument of its own.")
        self.transforms = list(transforms)

    def __call__(self, image: Any) -> list[Any]:
        # A step that works in place must not reach the other views.
        return [transform(image.clone() if torch.is_tensor(image) else image) for transform in self.transforms]

    def __repr__(self) -> str:
        return f"Views({', '.join(map(repr, self.transforms))})"


class ChannelsLast:
    """A last step that puts each pixel's channels side by side in memory, in an image or in each of its views.

    The shape stays (C, H, W), and a batch has the strides of `torch.channels_last`.
    """

    def __call__(self, image: Any) -> Any:
        if isinstance(image, list):
            return [self(view) for view in image]
        if not torch.is_tensor(image):
            raise ArgumentError(f"ChannelsLast needs a tensor, not {type(image).__name__}. Make it the last step.")
        return image.movedim(-3, -1).contiguous().movedim(-1, -3)

    def __repr__(self) -> str:
        return "ChannelsLast()"
