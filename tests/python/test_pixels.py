"""torchvision's MNIST family and CIFAR give what torch's DataLoader gives."""

import gzip
import os

import numpy as np
import pytest
import torch
from pictures import in_memory
from processes import blobs
from samples import on_ranks
from torch.utils.data import ConcatDataset, DataLoader, Subset
from torchvision import datasets
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import ringfeed

KINDS = [datasets.MNIST, datasets.FashionMNIST, datasets.KMNIST, datasets.CIFAR10, datasets.CIFAR100]
both_depths = pytest.mark.parametrize("kind", [datasets.MNIST, datasets.CIFAR10])


def assert_same(loader, atol=0.0):
    reference = DataLoader(loader.dataset, loader.batch_size)
    for ours, theirs in zip(loader, reference, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=atol)


@pytest.mark.parametrize("kind", KINDS)
def test_batches_equal_torchs(kind):
    assert_same(ringfeed.DataLoader(in_memory(kind, v1.ToTensor(), v1.Normalize(0.13, 0.31)), 8))


STEPS = {
    "bytes": ([], 0),
    "flips": ([v2.RandomHorizontalFlip(1), v2.RandomVerticalFlip(1)], 0),
    "crop": ([v1.CenterCrop((9, 20))], 0),
    "padding": ([v1.CenterCrop(28), v2.RandomCrop((32, 30), (1, 2), fill=9)], 0),
    "mirrored padding": ([v1.CenterCrop(28), v1.RandomCrop(36, 4, padding_mode="reflect")], 0),
    "nearest": ([v2.Resize(50, InterpolationMode.NEAREST)], 0),
    "bilinear": ([v1.Resize((17, 40))], 1),
    "bicubic": ([v2.Resize(64, InterpolationMode.BICUBIC), v2.CenterCrop(50)], 2),
}


@both_depths
@pytest.mark.parametrize("name", STEPS)
def test_geometry_is_within_tolerance(kind, name):
    steps, tolerance = STEPS[name]
    dataset = in_memory(kind, *steps, v2.PILToTensor(), v2.ToDtype(torch.float64))
    assert_same(ringfeed.DataLoader(dataset, 8), tolerance)


def test_each_colour_has_its_own_mean():
    assert_same(
        ringfeed.DataLoader(in_memory(datasets.CIFAR10, v1.ToTensor(), v1.Normalize((0.1, 0.5, 0.9), (1, 2, 3))), 8)
    )


@both_depths
def test_the_next_epoch_sees_every_edit(kind):
    dataset = in_memory(kind)
    loader = ringfeed.DataLoader(dataset, 8)
    assert_same(loader)
    np.asarray(dataset.data)[13, 5, 7] ^= 1  # Behind torch's version counter.
    assert_same(loader)
    dataset.targets[3] = 77
    assert_same(loader)
    dataset.data = dataset.data.swapaxes(1, 2)  # The same memory and shape.
    assert_same(loader)
    dataset.data = dataset.data[::2, 3:]
    assert_same(loader)
    dataset.transform = v1.ToTensor()
    assert_same(loader)


def test_subsets_concatenation_and_balancing_work():
    digits = ConcatDataset([Subset(in_memory(datasets.MNIST), [10, 0, 1]), in_memory(datasets.KMNIST, count=3)])
    assert_same(ringfeed.DataLoader(digits, 4))
    ((_, labels),) = ringfeed.DataLoader(digits, 6, sampler=ringfeed.Balanced(per_class=2))
    assert sorted(labels.tolist()) == [0, 0, 1, 1, 2, 2]


def test_ranks_share_one_copy_which_is_sent_once():
    def copies():
        return blobs(os.getpid(), larger_than=500 * 28 * 28)

    def start(rank, place):
        loader = ringfeed.DataLoader(in_memory(datasets.MNIST, count=500), 50, distributed=True, **place)
        assert len(list(loader)) == 5
        return loader

    others = copies()
    loaders = on_ranks(2, start)
    first = copies() - others
    assert len(first) == 1
    on_ranks(2, lambda rank, _: list(loaders[rank]))
    assert copies() - others == first


class Digits(datasets.MNIST):
    pass


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        (Digits, {}, "type Digits"),
        (datasets.MNIST, {"data": torch.zeros(20, 28, 28)}, "uint8 of shape"),
        (datasets.CIFAR10, {"data": np.zeros((20, 32, 32, 4), np.uint8)}, r"\(20, 32, 32, 4\)"),
        (datasets.CIFAR10, {"targets": [0.5] * 20}, "whole numbers"),
        (datasets.CIFAR10, {"targets": [1]}, "1 entries"),
        (datasets.MNIST, {"transform": None}, "PIL images"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(kind, changes, words):
    dataset = in_memory(kind)
    vars(dataset).update(changes)
    with pytest.raises(ringfeed.ArgumentError, match=words):
        ringfeed.DataLoader(dataset, native=True)


def test_three_means_for_one_channel_are_left_to_torchvision_to_refuse():
    loader = ringfeed.DataLoader(in_memory(datasets.MNIST, v1.ToTensor(), v1.Normalize([0] * 3, [1] * 3)))
    assert "one channel" in loader.explain()
    with pytest.raises(RuntimeError, match="broadcast shape"):
        loader.peek()


def test_the_real_digits_match(test_data, tmp_path):
    raw = tmp_path / "MNIST" / "raw"
    raw.mkdir(parents=True)
    for name in ("images-idx3-ubyte", "labels-idx1-ubyte"):
        for split in ("train", "t10k"):
            (raw / f"{split}-{name}").write_bytes(gzip.decompress((test_data / f"mnist/t10k-{name}.gz").read_bytes()))
    dataset = datasets.MNIST(tmp_path, False, v1.Compose([v1.ToTensor(), v1.Normalize(0.1307, 0.3081)]))
    assert ringfeed.DataLoader(dataset, 8).peek()[1].tolist() == [7, 2, 1, 0, 4, 1, 4, 9]
    assert_same(ringfeed.DataLoader(Subset(dataset, range(0, 10_000, 11)), 256))
