"""Transforms give torchvision's results, draw from its distributions, and end where they cannot match."""

import re

import numpy as np
import pytest
import torch
from pictures import BICUBIC, BILINEAR, MEAN, NEAREST, STD, assert_matches, both_versions, hooked, load, noise, save
from PIL import Image
from scipy import stats
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import ringfeed
from ringfeed._transforms import split

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor")

TOLERANCE = {NEAREST: 0, BILINEAR: 1, BICUBIC: 2}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noise")
    return [noise(folder, *shape) for shape in [(37, 50), (51, 38), (40, 40), (161, 97), (1, 1), (1, 9), (300, 2)]]


@pytest.mark.parametrize("mode", TOLERANCE)
@pytest.mark.parametrize("size", [(1, 1), (5, 90), (90, 5), (37, 20), (30, 33), (224, 224), 13, [64]], ids=str)
def test_resize_is_within_tolerance_of_pillow(paths, size, mode):
    assert_matches(paths, [v2.Resize(size, mode), v2.PILToTensor()], TOLERANCE[mode])


def test_a_12_megapixel_image_shrinks_within_tolerance(tmp_path):
    large = [noise(tmp_path, 3000, 4000)]
    for mode, tolerance in TOLERANCE.items():
        assert_matches(large, [v2.Resize(32, mode), v2.PILToTensor()], tolerance)


GEOMETRY = {
    "max_size": (lambda t: [t.Resize(30, max_size=35)], 1),
    "Pillow's filter number": (lambda t: [t.Resize(30, Image.Resampling.BICUBIC)], 2),
    "centre crop": (lambda t: [t.CenterCrop((20, 23))], 0),
    "padded centre crop": (lambda t: [t.CenterCrop((44, 45))], 0),
    "flips": (lambda t: [t.RandomHorizontalFlip(1), t.RandomVerticalFlip(1), t.RandomVerticalFlip(0)], 0),
    "flip, crop": (lambda t: [t.RandomHorizontalFlip(1), t.RandomVerticalFlip(1), t.CenterCrop(9)], 0),
    "flip, nearest": (lambda t: [t.RandomHorizontalFlip(1), t.Resize((20, 10), NEAREST), t.RandomVerticalFlip(1)], 0),
    "flip, bicubic": (lambda t: [t.RandomVerticalFlip(1), t.Resize(24, BICUBIC), t.RandomHorizontalFlip(1)], 2),
    "resize, crop": (lambda t: [t.Resize(32), t.CenterCrop(28)], 1),
    "crop, resize": (lambda t: [t.CenterCrop(45), t.Resize(28)], 1),
    "two resizes": (lambda t: [t.Resize(33), t.Resize((50, 21))], 2),
    "crop too large to draw": (lambda t: [t.RandomResizedCrop((20, 24), scale=(4, 5), ratio=(0.9, 1.1))], 1),
    "resize, resized crop": (lambda t: [t.Resize(64, NEAREST), t.RandomResizedCrop(16, (4, 5), (2, 3))], 1),
    "nested": (lambda t: [t.Compose([t.Compose([t.CenterCrop(5)]), v2.Identity()])], 0),
}


@both_versions
@pytest.mark.parametrize("case", GEOMETRY)
def test_fixed_geometry_matches_torchvision(paths, t, case):
    steps, tolerance = GEOMETRY[case]
    assert_matches(paths[:4], [*steps(t), t.PILToTensor()], tolerance)


@both_versions
@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_padding_matches_torchvision(tmp_path, t, mode):
    small = [noise(tmp_path, 5, 4)]
    for padding, size in [(2, (9, 8)), ((1, 3), (11, 6)), ((1, 2, 13, 14), (21, 18))]:
        assert_matches(small, [t.RandomCrop(size, padding, fill=(9, 99, 199), padding_mode=mode), t.PILToTensor()])
        assert_matches(small, [t.Pad(padding, (9, 99, 199), mode), t.PILToTensor()])


@pytest.mark.parametrize(
    ("before", "weights", "levels"),
    [
        ([], models.ResNet50_Weights.IMAGENET1K_V2, 1),
        ([], models.Swin_T_Weights.IMAGENET1K_V1, 2),
        ([v2.ToImage()], models.ResNet18_Weights.IMAGENET1K_V1, 1),
    ],
)
def test_the_preset_of_a_classifiers_weights_matches_torchvision(paths, before, weights, levels):
    assert_matches(paths[:4], [*before, weights.transforms()], levels / 255 / min(STD) + 1e-5)


LEVEL = 1 / 255
ON_TENSORS = {
    "ToTensor": (lambda t: [t.ToTensor()], 0),
    "Normalize": (lambda t: [t.ToTensor(), t.Normalize(MEAN, STD)], 0),
    "Normalize with axes": (lambda t: [t.ToTensor(), v1.Normalize(torch.tensor(MEAN).view(3, 1, 1), 2)], 0),
    "Normalize twice": (lambda t: [t.ToTensor(), t.Normalize([0.5], [0.3]), t.Normalize(MEAN, STD)], 0),
    "ConvertImageDtype": (lambda t: [t.PILToTensor(), t.ConvertImageDtype(torch.float32)], 2**-24),
    "ToDtype": (lambda t: [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.ToPureTensor()], 0),
    "unscaled": (lambda t: [v2.ToImage(), v2.ToDtype(torch.float32), t.Normalize([127.5], [64])], 0),
    "float64": (lambda t: [t.PILToTensor(), v2.ToDtype(torch.float64, scale=True), t.Normalize(MEAN, STD)], 0),
    "widened": (lambda t: [t.ToTensor(), t.ConvertImageDtype(torch.float64), t.Normalize(MEAN, STD)], 0),
    "float16": (lambda t: [t.PILToTensor(), t.ConvertImageDtype(torch.float16), t.Normalize(MEAN, STD)], 0),
    "bfloat16": (lambda t: [t.PILToTensor(), t.ConvertImageDtype(torch.bfloat16), t.Normalize(MEAN, STD)], 0),
    "float16 last": (lambda t: [t.ToTensor(), t.Normalize(MEAN, STD), v2.ToDtype(torch.float16)], 0),
    "bfloat16 last": (lambda t: [t.ToTensor(), t.Normalize(MEAN, STD), v2.ToDtype(torch.bfloat16)], 0),
    "there and back": (lambda t: [t.ToTensor(), t.ConvertImageDtype(torch.uint8)], 0),
    "resize bytes": (lambda t: [t.PILToTensor(), t.Resize(29)], 1),
    "bicubic on bytes": (lambda t: [t.PILToTensor(), v2.Resize((20, 45), BICUBIC)], 2),
    "resize floats": (lambda t: [t.ToTensor(), t.Resize(29), t.CenterCrop(33)], LEVEL),
    "resize last": (lambda t: [t.ToTensor(), t.Normalize(MEAN, STD), t.Resize(29), t.CenterCrop(20)], LEVEL / STD[1]),
    "white padding": (lambda t: [t.CenterCrop(8), t.ToTensor(), t.RandomCrop(12, 2, fill=1)], 0),
}


@both_versions
@pytest.mark.parametrize("case", ON_TENSORS)
def test_steps_on_tensors_match_torch(paths, t, case):
    steps, tolerance = ON_TENSORS[case]
    assert_matches(paths[:4], steps(t), tolerance)


RANDOM = {
    "resized crop": lambda: v2.RandomResizedCrop(16, interpolation=NEAREST),
    "wide resized crop": lambda: v1.RandomResizedCrop(16, (0.02, 0.2), (0.2, 8), NEAREST),
    "resized crop that often falls back": lambda: v2.RandomResizedCrop(16, (0.7, 1), (0.7, 1.2), NEAREST),
    "crop": lambda: v2.RandomCrop((57, 20)),
    "padded crop": lambda: v1.RandomCrop((64, 80), (1, 0, 4, 2), pad_if_needed=True, padding_mode="edge"),
    "crop padded to fit": lambda: v2.RandomCrop((64, 99), pad_if_needed=True, padding_mode="reflect"),
    "flips": lambda: v2.Compose([v2.RandomHorizontalFlip(0.2), v2.RandomVerticalFlip()]),
}


def placement(images):
    """Where the corners of each result came from, and the height, width and shape that follow from that."""
    (top, left), (bottom, right) = images[:, :2, 0, 0].double().T, images[:, :2, -1, -1].double().T
    height, width = bottom - top, right - left
    return {"top": top, "left": left, "height": height, "width": width, "shape": height / width, "link": top + left}


@pytest.mark.parametrize("case", RANDOM)
def test_random_parameters_have_torchvisions_distribution(tmp_path, case):
    draws = 3000
    path = save(tmp_path, np.dstack([*np.mgrid[:60, :90], np.zeros((60, 90))]))
    transform = v1.Compose([RANDOM[case](), v1.PILToTensor()])
    ours = placement(torch.cat(load([path] * draws, transform, batch_size=100)))
    torch.manual_seed(0)
    with Image.open(path) as image:
        theirs = placement(torch.stack([transform(image) for _ in range(draws)]))
    for name in ours:
        assert stats.ks_2samp(ours[name], theirs[name], method="asymp").pvalue > 1e-4, name


class OwnResize(v2.Resize):
    pass


def changed(transform, **attributes):
    vars(transform).update(attributes)
    return transform


UNSUPPORTED = {
    "RandomPerspective": [v2.RandomPerspective(), v2.PILToTensor()],
    "OwnResize": [OwnResize(8), v2.PILToTensor()],
    "lambda": [v2.PILToTensor(), lambda image: image],
    "PILToTensor.*hooks": [hooked(v2.PILToTensor())],
    "Resize.*lanczos": [v2.Resize(8, InterpolationMode.LANCZOS), v2.PILToTensor()],
    "Resize.*size is None": [v2.Resize(None, max_size=8), v2.PILToTensor()],
    "Resize.*antialias": [v2.PILToTensor(), v2.Resize(8, antialias=False)],
    "Resize.*nearest on a tensor": [v2.PILToTensor(), v2.Resize(8, NEAREST)],
    "Resize.*unclamped": [v1.PILToTensor(), v1.Resize(8, BICUBIC)],
    "resize.*bicubic on floats": [v1.ToTensor(), v2.Resize(8, BICUBIC)],
    "RandomResizedCrop.*ratio was changed": [changed(v2.RandomResizedCrop(8), ratio=(1, 1)), v2.PILToTensor()],
    "RandomCrop.*mirrors twice": [v1.RandomCrop(8, 2, True, padding_mode="reflect"), v1.ToTensor()],
    "random_crop.*after normalize": [v1.ToTensor(), v1.Normalize(MEAN, STD), v1.RandomCrop(8, 2)],
    "ToDtype.*int16": [v2.ToImage(), v2.ToDtype(torch.int16, scale=True)],
    "resize.*16-bit floats": [v2.ToImage(), v2.ToDtype(torch.bfloat16, scale=True), v2.Resize(8)],
    "color_jitter.*gets floats": [v1.ToTensor(), v1.ColorJitter(0.4)],
    "random_rotation.*gets floats": [v1.ToTensor(), v1.RandomRotation(9, BILINEAR)],
    "random_horizontal_flip.*Erase last": [v1.ToTensor(), v1.RandomErasing(), v1.RandomHorizontalFlip()],
    "random_erasing.*noise needs floats": [v2.RandomErasing(value="random")],
    "pad.*negative": [v2.Pad(-1)],
    "grayscale.*only some images": [v2.RandomApply([v2.Grayscale()])],
    "to_tensor.*within random_apply": [v1.RandomChoice([v1.ToTensor()])],
    "lambda.*not one of": [v2.RandomApply([v2.CenterCrop(3), lambda image: image])],
    "AutoAugment.*policies": [changed(v1.AutoAugment(), policies=[])],
    "normalize.*no step may follow": [v1.ToTensor(), ringfeed.ChannelsLast(), v1.Normalize(MEAN, STD)],
    "Normalize.*more than one value": [v1.ToTensor(), v1.Normalize(torch.zeros(3, 8, 8), 1)],
    "Normalize.*value for a channel": [v1.ToTensor(), v1.Normalize(0, torch.ones(1, 1, 3))],
    "Normalize.*PIL image": [v2.Normalize(MEAN, STD), v2.PILToTensor()],
}


@pytest.mark.parametrize("message", UNSUPPORTED)
def test_what_cannot_be_matched_ends_the_daemons_part_by_name(message):
    assert re.search(message, split(v1.Compose(UNSUPPORTED[message])).reason)


def test_each_epoch_reads_the_transform_as_it_is_then(paths):
    crop = v2.RandomResizedCrop(8)
    loader = ringfeed.DataLoader(ringfeed.Images(paths[:1], [0], transform=v2.Compose([crop, v2.PILToTensor()])))
    assert [images.shape for images, _ in loader] == [(1, 3, 8, 8)]
    crop.size = (12, 10)
    assert [images.shape for images, _ in loader] == [(1, 3, 12, 10)]
