"""Several views of one image, the channels-last order, and nested steps in a config file."""

import pickle

import pytest
import torch
from daemons import cli
from pictures import MEAN, NEAREST, STD, dataset_of, load, noise, opened
from torch.utils.data import DataLoader
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import ringfeed
from ringfeed import ChannelsLast, Views
from ringfeed._transforms import split


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("noise")
    for label, shape in enumerate([(37, 50), (51, 38), (40, 40)]):
        (root / str(label)).mkdir()
        noise(root / str(label), *shape)
    return root


def view(*steps):
    return v1.Compose([*steps, v1.ToTensor()])


SMALL = view(v2.Resize((9, 7), NEAREST), v2.RandomEqualize(1))
CORNER = v1.Compose([v2.Pad((30, 30, 0, 0)), v2.CenterCrop(12), v2.Grayscale(), v2.ToImage()])
ARRANGEMENTS = {
    "alone": (Views(SMALL, CORNER, view(v2.CenterCrop(30))), True),
    "one view": (Views(SMALL), True),
    "ten views": (Views(*[view(v2.CenterCrop(side)) for side in range(1, 11)]), True),
    "after shared steps": (v2.Compose([v2.CenterCrop(33), v2.RandomInvert(1), Views(SMALL, CORNER)]), True),
    "before ChannelsLast": (v2.Compose([Views(SMALL, CORNER), ChannelsLast()]), True),
    "a tail in one view": (Views(SMALL, view(v2.CenterCrop(9), lambda image: image.rotate(20))), False),
    "a tail on the list": (v1.Compose([Views(SMALL, SMALL), torch.stack]), False),
    "nested": (Views(SMALL, Views(CORNER, SMALL)), False),
    "more than the ring has fields": (Views(*[SMALL] * 31), False),
}


@pytest.mark.parametrize("case", ARRANGEMENTS)
def test_views_come_as_from_torchs_loader(root, case):
    transform, wholly_native = ARRANGEMENTS[case]
    assert (split(transform).reason is None) == wholly_native
    dataset = ImageFolder(root, transform)
    torch.testing.assert_close(list(ringfeed.DataLoader(dataset, 2)), list(DataLoader(dataset, 2)), rtol=0, atol=0)


def test_views_share_the_draws_before_them_and_no_others(root):
    paths, crop = [next(root.glob("0/*"))] * 50, v2.RandomCrop(20)
    transform = v2.Compose([crop, v2.PILToTensor(), Views(v2.Identity(), v2.Identity(), *[v2.RandomCrop(9)] * 2)])
    (((first, second, third, fourth), _),) = ringfeed.DataLoader(dataset_of(paths, transform), 50, seed=0)
    assert torch.equal(first, second)
    assert len(first.unique(dim=0)) > 40
    assert (third != fourth).flatten(1).any(1).sum() > 40


def test_a_view_that_works_in_place_leaves_the_others_alone(root):
    views = pickle.loads(pickle.dumps(Views(v2.Normalize(MEAN, STD, inplace=True), v2.Identity())))
    image = v1.ToTensor()(opened(next(root.glob("0/*"))))
    assert torch.equal(views(image.clone())[1], image)


def test_views_and_channels_last_name_what_they_need(root):
    with pytest.raises(ringfeed.ArgumentError, match="each as an argument of its own"):
        Views([SMALL, SMALL])
    with pytest.raises(ringfeed.ArgumentError, match="needs a tensor, not Image"):
        ChannelsLast()(opened(next(root.glob("0/*"))))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize(
    "effect", [v2.Identity(), v2.ColorJitter(0.5), v2.Grayscale()], ids=["plain", "effect", "grey"]
)
def test_channels_last_changes_only_the_strides(root, dtype, effect):
    paths = sorted(root.glob("*/*"))
    steps = [v2.RandomResizedCrop((20, 37)), effect, v2.ToImage(), v2.ToDtype(dtype, scale=True), v2.RandomErasing(1)]
    steps += [v2.RandomErasing(1, value="random")] * dtype.is_floating_point
    (plain,), (last,) = (load(paths, v2.Compose(steps + end), 3) for end in ([], [ChannelsLast()]))
    assert last.is_contiguous(memory_format=torch.channels_last)
    assert (last.dtype, last.shape) == (dtype, plain.shape)
    assert torch.equal(last, plain)


CONFIG = """
datasets:
  pairs:
    image_folder:
      root: {root}
      transform:
        - random_resized_crop: 24
        - random_apply:
            p: 0.8
            transforms: [color_jitter: {{brightness: 0.4, hue: [-0.1, 0.2]}}, random_grayscale]
        - random_choice:
            p: [1, 2, 3, 4]
            transforms:
              - compose: [gaussian_blur: 5, random_solarize: 100]
              - auto_augment: svhn
              - rand_augment: {{num_ops: 3, interpolation: bilinear}}
              - compose: [trivial_augment_wide, random_rotation: 30, random_affine: {{degrees: 5, shear: 9}}]
        - to_tensor
        - views:
            - compose: [normalize: {{mean: 0.5, std: 0.25}}, random_erasing: {{p: 1, random: true}}]
            - compose: [pad: [1, 2], to_dtype: bfloat16, channels_last]
"""


def test_a_config_file_says_what_python_says(root, configured):
    choices = [
        v2.Compose([v2.GaussianBlur(5), v2.RandomSolarize(100)]),
        v2.AutoAugment(v2.AutoAugmentPolicy.SVHN),
        v2.RandAugment(3, interpolation=v2.InterpolationMode.BILINEAR),
        v2.Compose([v2.TrivialAugmentWide(), v2.RandomRotation(30), v2.RandomAffine(5, shear=9)]),
    ]
    first = v2.Compose([v2.Normalize([0.5], [0.25]), v2.RandomErasing(1, value="random")])
    second = v2.Compose([v2.Pad((1, 2)), v2.ToDtype(torch.bfloat16), ChannelsLast()])
    colours = v2.RandomApply([v2.ColorJitter(0.4, hue=(-0.1, 0.2)), v2.RandomGrayscale()], 0.8)
    steps = [v2.RandomResizedCrop(24), colours, v2.RandomChoice(choices, [1, 2, 3, 4]), v1.ToTensor()]
    configured(CONFIG.format(root=root))
    ((*named, _),), ((direct, _),) = (
        ringfeed.DataLoader(dataset, 60, sampler=[0, 1, 2] * 20, seed=0)
        for dataset in (ringfeed.Named("pairs"), ImageFolder(root, v2.Compose([*steps, Views(first, second)])))
    )
    torch.testing.assert_close(named, direct, rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{random_apply: [{gaussian_blur: 4}]}", "gaussian_blur: kernel_size takes 1 or 2 odd"),
        ("{views: [{compose: [blur]}]}", 'transform.0.views.0.compose.0: "blur" is not one of'),
        ("{compose: [" * 13 + "to_tensor" + "]}" * 13, "compose: steps are nested more than 12 deep"),
    ],
)
def test_a_fault_within_a_step_is_refused_with_its_line(tmp_path, step, message):
    (tmp_path / "bad.yaml").write_text(f"datasets:\n  a:\n    image_folder: {{root: ., transform: [{step}]}}\n")
    error = cli("serve", "--config", tmp_path / "bad.yaml").stderr
    assert "bad.yaml:3: " in error
    assert message in error
