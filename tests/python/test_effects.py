"""With fixed parameters, changes of colour, blurs and warps give torchvision's pixels on either backend."""

import numpy as np
import pytest
import torch
from pictures import BICUBIC, BILINEAR, NEAREST, assert_matches, both_versions, load, noise, opened, save
from torchvision.transforms import v2

import ringfeed


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noise")
    return [noise(folder, 37, 50), noise(folder, 40, 300, 70, 160), noise(folder, 31, 31), noise(folder, 2, 1)]


def fixed(value):
    return (value, value)


# Each with its tolerance on a PIL image and on a tensor.
COLOURS = {
    "darker": (lambda t: t.ColorJitter(brightness=fixed(0.3)), 0, 0),
    "brighter": (lambda t: t.ColorJitter(brightness=fixed(1.7)), 0, 0),
    "less contrast": (lambda t: t.ColorJitter(contrast=fixed(0.4)), 0, 1),
    "more contrast": (lambda t: t.ColorJitter(contrast=fixed(1.8)), 0, 1),
    "less saturation": (lambda t: t.ColorJitter(saturation=fixed(0.6)), 0, 1),
    "more saturation": (lambda t: t.ColorJitter(saturation=fixed(1.9)), 0, 1),
    "hue forwards": (lambda t: t.ColorJitter(hue=fixed(0.07)), 0, 1),
    "hue backwards": (lambda t: t.ColorJitter(hue=fixed(-0.43)), 0, 1),
    "grey": (lambda t: t.Grayscale(), 0, 1),
    "grey thrice": (lambda t: t.Grayscale(3), 0, 1),
    "grey by chance": (lambda t: t.RandomGrayscale(1), 0, 1),
    "invert": (lambda t: t.RandomInvert(1), 0, 0),
    "posterize": (lambda t: t.RandomPosterize(3, 1), 0, 0),
    "solarize": (lambda t: t.RandomSolarize(128, 1), 0, 0),
    "solarize between levels": (lambda t: t.RandomSolarize(100.5, 1), 0, 0),
    "autocontrast": (lambda t: t.RandomAutocontrast(1), 0, 1),
    "equalize": (lambda t: t.RandomEqualize(1), 0, 0),
    "softer": (lambda t: t.RandomAdjustSharpness(0.2, 1), 0, 1),
    "sharper": (lambda t: t.RandomAdjustSharpness(1.9, 1), 0, 1),
}


@both_versions
@pytest.mark.parametrize("case", COLOURS)
def test_colours_match_on_both_backends(paths, t, case):
    step, on_pillow, on_tensor = COLOURS[case]
    for channels, some in [(3, paths), (1, paths[1:2])]:
        assert_matches(some, [step(t), t.PILToTensor()], on_pillow, channels)
        if (case, channels) != ("grey thrice", 1) or t is v2:
            assert_matches(some, [t.PILToTensor(), step(t)], on_tensor, channels)


def test_hue_is_pillows_for_a_million_colours(tmp_path):
    assert_matches([noise(tmp_path, 1000, 1000, 0, 256)], [v2.ColorJitter(hue=fixed(0.21)), v2.PILToTensor()])


@both_versions
@pytest.mark.parametrize(("kernel", "sigma"), [(1, 1.0), (3, 0.1), ((9, 3), 1.3), (23, 2.0), (61, 30.0)])
def test_blur_matches_within_a_level(paths, t, kernel, sigma):
    assert_matches(paths[:3], [t.GaussianBlur(kernel, sigma), t.PILToTensor()], 1)
    assert_matches(paths[:1], [t.PILToTensor(), t.GaussianBlur(kernel, sigma)], 1, channels=1)


def test_an_image_smaller_than_the_blurs_reach_is_a_bad_sample(paths):
    with pytest.raises(ringfeed.DataError, match="2 x 1 pixels is too small for a kernel of 3 x 3"):
        load(paths[3:], v2.Compose([v2.GaussianBlur(3), v2.PILToTensor()]))


WARPS = {
    "turn": lambda t, mode: t.RandomRotation(fixed(23.5), mode),
    "turn about a point": lambda t, mode: t.RandomRotation(fixed(-411), mode, center=(3, 20.25), fill=200),
    "turn and expand": lambda t, mode: t.RandomRotation(fixed(117), mode, expand=True, fill=(9, 99, 199)),
    "half turn": lambda t, mode: t.RandomRotation(fixed(180), mode, expand=True),
    "quarter turn": lambda t, mode: v2.RandomRotation(fixed(90), mode, expand=True),
    "no fill": lambda t, mode: t.RandomRotation(fixed(10), mode, fill=None),
    "scale": lambda t, mode: t.RandomAffine(0, scale=fixed(1.371), interpolation=mode),
    "all at once": lambda t, mode: t.RandomAffine(fixed(-31), (0, 0), fixed(0.8), (11, 11, -7, -7), mode, 50, (8, 9)),
}


@both_versions
@pytest.mark.parametrize("case", WARPS)
def test_warps_match_pillow(paths, t, case):
    for mode, tolerance in [(NEAREST, 0), (BILINEAR, 1), (BICUBIC, 1)]:
        assert_matches(paths, [WARPS[case](t, mode), t.PILToTensor()], tolerance)


def test_pillows_ties_fall_the_same_way(paths):
    for step in (v2.RandomAffine(0, scale=fixed(1.5)), v2.RandomRotation(fixed(90)), v2.RandomRotation(fixed(45))):
        assert_matches(paths, [step, v2.PILToTensor()])
        assert_matches(paths[:1], [step, v2.PILToTensor()], channels=1)


@both_versions
@pytest.mark.parametrize("case", WARPS)
def test_warps_match_torch(paths, t, case):
    assert_matches(paths, [t.PILToTensor(), WARPS[case](t, BILINEAR)], 1)
    transform = v2.Compose([t.PILToTensor(), WARPS[case](t, NEAREST)])
    for path, (ours,) in zip(paths[:3], load(paths[:3], transform), strict=True):
        # torch's floats decide a place that lies on the line between two pixels.
        assert (ours != transform(opened(path))).float().mean() < 1e-3


def test_nearest_also_warps_floats(paths):
    assert_matches(
        paths[:1], [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.RandomRotation(fixed(9), fill=1)]
    )


@both_versions
def test_geometry_and_effects_alternate(paths, t):
    steps = [t.CenterCrop((30, 25)), t.RandomEqualize(1), t.RandomHorizontalFlip(1), t.RandomVerticalFlip(1)]
    steps += [t.CenterCrop(20), t.RandomRotation(fixed(12), expand=True), t.Pad(2, 7), t.Resize((40, 17), NEAREST)]
    steps += [t.Grayscale(), t.RandomAutocontrast(1), t.Pad((1, 2), padding_mode="reflect"), t.ToTensor()]
    assert_matches(paths, [*steps, t.Normalize([0.5], [0.2])])


ERASING = {
    "a PIL image": lambda erase: [erase((1, 2, 3)), v2.PILToTensor()],
    "bytes": lambda erase: [v2.PILToTensor(), erase(200)],
    "floats": lambda erase: [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), erase((0.1, -2, 3))],
    "before Normalize": lambda erase: [v2.ToImage(), v2.ToDtype(torch.float16), erase(0.3), v2.Normalize([3], [7])],
}


@pytest.mark.parametrize("case", ERASING)
def test_erasing_gives_one_of_torchvisions_results(tmp_path, case):
    path = save(tmp_path, np.arange(75).reshape(5, 5, 3) + 50)
    transform = v2.Compose(ERASING[case](lambda value: v2.RandomErasing(1, fixed(0.48), fixed(0.75), value)))
    torch.manual_seed(0)
    theirs = {tuple(transform(opened(path)).flatten().tolist()) for _ in range(100)}
    assert len(theirs) == 6
    assert {tuple(image.flatten().tolist()) for image in load([path] * 100, transform, 100)[0]} == theirs
