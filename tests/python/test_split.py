"""A transform divides into what the daemon runs and a tail, which together do what the transform does."""

import pickle
import re

import numpy as np
import pytest
import torch
from pictures import hooked
from PIL import Image
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

from ringfeed._transforms import Form, split

PIXELS = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (3, 6, 5), dtype=np.uint8))


def names(steps):
    return [name for step in steps for name in step]


class OwnCompose(v1.Compose):
    pass


class Preset:
    """As in torchvision's reference scripts."""

    def __init__(self):
        self.transforms = v1.Compose([v1.ToTensor()])

    def __call__(self, image):
        return self.transforms(image)


@pytest.mark.parametrize(
    ("steps", "native", "given", "reason"),
    [
        ([], [], Image.Image, "type"),
        ([v1.CenterCrop(9), v1.Compose([v1.ToTensor()])], ["center_crop", "to_tensor"], torch.Tensor, "type"),
        ([torch.nn.Sequential(v2.ToImage())], ["pil_to_tensor"], tv_tensors.Image, "type"),
        ([v2.ToImage(), v2.ToPureTensor()], ["pil_to_tensor"], torch.Tensor, "type"),
        ([v2.ToImage(), v1.RandomHorizontalFlip(0)], ["pil_to_tensor"], tv_tensors.Image, "type"),
        ([v2.CenterCrop(3), hooked(v2.Compose([v2.ToImage()]))], ["center_crop"], tv_tensors.Image, "Compose.*hooks"),
        ([OwnCompose([v1.ToTensor()])], [], torch.Tensor, "OwnCompose"),
        ([Preset()], [], torch.Tensor, "Preset.*pass those in its place"),
        ([v1.ToTensor(), v2.Resize(8, Image.Resampling.BICUBIC)], ["to_tensor"], torch.Tensor, "bicubic on floats"),
    ],
)
def test_the_tail_gets_what_torchvision_would_give_it(steps, native, given, reason):
    transform = v1.Compose([*steps, type])
    parts = split(transform)
    assert names(parts.steps) == native
    assert re.search(reason, parts.reason)
    field = PIXELS / 255 if "to_tensor" in native else PIXELS
    assert parts.finish([field]) is transform(v1.ToPILImage()(PIXELS)) is given


@pytest.mark.parametrize("channels", [1, 3])
def test_a_pil_image_is_made_of_the_fields_pixels(channels):
    parts = pickle.loads(pickle.dumps(split(v1.Compose([np.array]), channels)))
    assert np.array_equal(np.atleast_3d(parts.finish([PIXELS[:channels]])), PIXELS[:channels].permute(1, 2, 0))


def test_a_transform_may_end_in_a_pil_image_or_be_none():
    for transform in (None, v2.Resize(8)):
        parts = split(transform)
        assert (parts.handoff, parts.views, parts.tail, parts.reason) == ((Form.PIL,), None, None, None)


def test_the_channels_decide_what_the_daemon_runs():
    transform = v1.Compose([v1.ToTensor(), v1.Normalize([0, 0, 0], [1, 1, 1])])
    assert split(transform, 3).tail is None
    assert names(split(transform, 1).steps) == ["to_tensor"]


def test_a_bad_argument_is_still_an_error():
    with pytest.raises(ValueError, match="resize: size must be positive"):
        split(v1.Resize(0))
