"""Small images, and what the daemon and torchvision make of them."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision.datasets import MNIST, VisionDataset
from torchvision.transforms import InterpolationMode, v2

import ringfeed
from ringfeed._transforms import split

NEAREST, BILINEAR, BICUBIC = InterpolationMode.NEAREST, InterpolationMode.BILINEAR, InterpolationMode.BICUBIC
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
both_versions = pytest.mark.parametrize("t", [v1, v2], ids=["v1", "v2"])


def save(folder, array):
    path = folder / f"{array.shape[0]}x{array.shape[1]}.bmp"
    Image.fromarray(array.astype(np.uint8)).save(path)
    return path


def noise(folder, height, width, low=-64, high=320):
    """By default a third of it is black or white, so that filters overshoot."""
    levels = np.random.default_rng(0).integers(low, high, (height, width, 3), dtype=np.int16)
    return save(folder, levels.clip(0, 255))


def opened(path, channels=3):
    with Image.open(path) as image:
        return image.convert("RGB" if channels == 3 else "L")


def in_memory(kind, *steps, count=20):
    """MNIST or CIFAR, with the types and memory layout of the constructor, which for CIFAR needs the real files."""
    dataset = kind.__new__(kind)
    VisionDataset.__init__(dataset, "", transform=v1.Compose(steps or [v2.PILToTensor()]))
    random = np.random.default_rng(0)
    if issubclass(kind, MNIST):
        dataset.data = torch.from_numpy(random.integers(0, 256, (count, 28, 28), np.uint8))
        dataset.targets = torch.arange(count) % 10
    else:
        dataset.data = random.integers(0, 256, (count, 3, 32, 32), np.uint8).transpose(0, 2, 3, 1)
        dataset.targets = [i % 10 for i in range(count)]
    return dataset


def dataset_of(paths, transform, channels=3):
    """With one channel, the images are MNIST's."""
    if channels == 3:
        return ringfeed.Images(paths, [0] * len(paths), transform=transform)
    digits = MNIST.__new__(MNIST)
    pixels = {path: torch.from_numpy(np.array(opened(path, 1))) for path in set(paths)}
    digits.data, digits.targets = torch.stack([pixels[path] for path in paths]), torch.zeros(len(paths), dtype=int)
    digits.transform, digits.target_transform = transform, None
    return digits


def load(paths, transform, batch_size=1, channels=3):
    """The batches' images, of which no step ran in Python."""
    assert split(transform, channels).reason is None
    with ringfeed.DataLoader(dataset_of(paths, transform, channels), batch_size=batch_size, seed=0) as loader:
        return [images.clone() for images, _ in loader]


def draws(path, transform, count, channels=3):
    return torch.cat(load([path] * count, transform, batch_size=250, channels=channels))


def assert_matches(paths, steps, atol=0.0, channels=3):
    transform = v1.Compose(steps)
    for path, (ours,) in zip(paths, load(paths, transform, channels=channels), strict=True):
        theirs = transform(opened(path, channels)).as_subclass(torch.Tensor)
        assert ours.dtype == theirs.dtype
        torch.testing.assert_close(ours.double(), theirs.double(), rtol=0, atol=atol, msg=lambda m, p=path: f"{p}: {m}")


def hooked(transform):
    transform.register_forward_hook(lambda module, arguments, image: image)
    return transform


def one_slow_batch(data, **options):
    """A loader whose only batch takes minutes, from a dataset of 100 files."""
    slow = v2.Compose([v2.Resize(2000), v2.Resize(1), v2.PILToTensor()])
    return ringfeed.DataLoader(ringfeed.Images(data.paths * 1000, [0] * 100_000, slow), 100_000, **options)
