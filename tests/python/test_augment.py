"""Random steps choose as torchvision's do."""

import itertools
from collections import Counter

import numpy as np
import pytest
import torch
from pictures import BILINEAR, NEAREST, both_versions, draws, noise, opened, save
from scipy import stats
from torchvision import transforms as v1
from torchvision.transforms import AutoAugmentPolicy, v2
from torchvision.transforms.v2.functional import get_size, to_image

LEAST_P = 1e-4


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return noise(tmp_path_factory.mktemp("noise"), 35, 38, 10, 250)


def operations(step, bins, image):
    """For each of the step's operations, its magnitudes if it has any, and its signs."""
    if isinstance(step, v2.Transform):
        space = {name: (of(bins, *get_size(image)), signed) for name, (of, signed) in step._AUGMENTATION_SPACE.items()}
    else:
        space = step._augmentation_space(bins, *[get_size(image)] * (not isinstance(step, v1.TrivialAugmentWide)))
    return {
        name: ([0.0] * bins if values is None or values.ndim == 0 else values.tolist(), (1, -1) if signed else (1,))
        for name, (values, signed) in space.items()
    }


def courses(step, image):
    """Every list of (operation, magnitude) that the step may choose, with its chance."""
    bins = getattr(step, "num_magnitude_bins", 10)
    space = operations(step, bins, image)

    def signed(name, index, chance):
        values, signs = space[name]
        return [((name, sign * values[index or 0]), chance / len(signs)) for sign in signs]

    if hasattr(step, "policy"):
        skipped = ("Identity", 0)
        policies = step._get_policies(step.policy)
        stages = [[[*signed(name, at, p), (skipped, 1 - p)] for name, p, at in policy] for policy in policies]
    else:
        indices = [step.magnitude] if hasattr(step, "magnitude") else range(bins)
        each = [one for name in space for at in indices for one in signed(name, at, 1 / len(space) / len(indices))]
        stages = [[each] * getattr(step, "num_ops", 1)]
    for options in stages:
        for course in itertools.product(*options):
            yield [choice for choice, _ in course], np.prod([chance for _, chance in course]) / len(stages)


def outcomes(step, image):
    """The chance of each result."""
    chances = Counter()
    for course, chance in courses(step, image):
        result = image
        for name, magnitude in course:
            if isinstance(step, v2.Transform):
                result = step._apply_image_or_video_transform(result, name, magnitude, step.interpolation, step._fill)
            else:
                result = v1.autoaugment._apply_op(result, name, magnitude, step.interpolation, step.fill)
        chances[to_image(result).numpy().tobytes()] += chance
    return +chances


AUTOMATIC = {
    "TrivialAugmentWide": lambda t: t.TrivialAugmentWide(),
    "RandAugment": lambda t: t.RandAugment(fill=128),
    **{policy.value: lambda t, policy=policy: t.AutoAugment(policy) for policy in AutoAugmentPolicy},
}


@both_versions
@pytest.mark.parametrize("case", AUTOMATIC)
def test_automatic_augmentation_gives_pillows_results_as_often(path, t, case):
    step, count = AUTOMATIC[case](t), 10000
    theirs = outcomes(step, opened(path))
    ours = Counter(image.tobytes() for image in draws(path, t.Compose([step, t.PILToTensor()]), count).numpy())
    assert len(ours.keys() - theirs.keys()) == 0
    assert stats.chisquare([ours[key] for key in theirs], [count * p for p in theirs.values()]).pvalue > LEAST_P


@both_versions
@pytest.mark.parametrize(("on_tensor", "channels"), [(False, 3), (True, 3), (True, 1)])
def test_automatic_augmentation_with_bilinear_is_within_a_level(path, t, on_tensor, channels):
    step = t.TrivialAugmentWide(4, BILINEAR, fill=[90.0] * channels if channels == 3 else None)
    image = opened(path, channels)
    theirs = np.stack([np.frombuffer(key, np.uint8) for key in outcomes(step, to_image(image) if on_tensor else image)])
    steps = [t.PILToTensor(), step] if on_tensor else [step, t.PILToTensor()]
    ours = draws(path, t.Compose(steps), 1500, channels).flatten(1).unique(dim=0)
    distances = torch.cdist(ours.float(), torch.from_numpy(theirs).float(), p=np.inf)
    assert distances.amin(0).max() <= 1
    assert distances.amin(1).max() <= 1


def features(images):
    """Numbers that between them move with every parameter: colours at the corners and over some areas, and detail."""
    images = images.double()
    areas = torch.nn.functional.adaptive_avg_pool2d(images, 2).flatten(1)
    detail = [images.diff(dim=axis).abs().mean((1, 2, 3)) for axis in (1, 2, 3)]
    corners = images[:, :, :: images.shape[2] - 1, :: images.shape[3] - 1].flatten(1)
    return [*areas.T, *corners.T, *detail, areas[:, 0] - areas[:, 3], areas[:, 1] - areas[:, 2]]


RANDOM = {
    "ColorJitter": lambda: v2.ColorJitter(1.2, (0.2, 3), 0.8, 0.2),
    "hue": lambda: v1.ColorJitter(hue=(-0.1, 0.3)),
    "by chance": lambda: v2.Compose([v2.RandomGrayscale(0.3), v1.RandomSolarize(100, 0.2), v2.RandomInvert()]),
    "GaussianBlur": lambda: v2.Compose([v2.GaussianBlur(7, (0.1, 2)), v2.RandomPosterize(5, 1)]),
    "RandomRotation": lambda: v1.RandomRotation((-20, 100)),
    "translate": lambda: v2.RandomAffine(0, (0.4, 0.1)),
    "RandomAffine": lambda: v1.RandomAffine(10, (0.1, 0.2), (0.5, 1.5), (-5, 30, -20, 10), NEAREST),
    "RandomErasing": lambda: v2.RandomErasing(0.7, ratio=(0.1, 2)),
    "erasing that often fails": lambda: v2.RandomErasing(1, (0.6, 1)),
    "RandomApply": lambda: v1.RandomApply([v1.RandomInvert(1), v1.RandomVerticalFlip(0.8)], 0.3),
    "RandomChoice": lambda: v2.RandomChoice([v2.RandomInvert(1), v2.Identity(), v2.Grayscale(3)], [1, 2, 5]),
    "even RandomChoice": lambda: v2.RandomChoice(
        [v2.RandomInvert(1), v2.Compose([v2.Pad(3), v2.RandomCrop((20, 24))])]
    ),
}


@pytest.mark.parametrize("case", RANDOM)
def test_random_parameters_have_torchvisions_distribution(tmp_path, case):
    rows, columns = np.mgrid[:20, :24]
    path = save(tmp_path, np.dstack([30 + 10 * rows, 230 - 8 * columns, 60 + 90 * ((rows + columns) % 2)]))
    transform, count, image = v1.Compose([RANDOM[case](), v1.PILToTensor()]), 1500, opened(path)
    torch.manual_seed(0)
    theirs = features(torch.stack([transform(image) for _ in range(count)]))
    for index, ours in enumerate(features(draws(path, transform, count))):
        assert stats.ks_2samp(ours, theirs[index], method="asymp").pvalue > LEAST_P / len(theirs), index


def test_erasing_at_random_gives_independent_normal_noise(path):
    steps = [v2.ToImage(), v2.ToDtype(torch.float32), v2.RandomErasing(1, value="random")]
    images = draws(path, v2.Compose(steps), 100)
    erased = images[images < 10]
    assert len(erased) > 50000
    assert stats.kstest(erased, "norm").pvalue > LEAST_P
    for lag in (1, 4):
        assert stats.pearsonr(erased[lag:], erased[:-lag]).pvalue > LEAST_P
