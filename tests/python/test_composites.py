"""TensorDataset, Subset and ConcatDataset."""

import os

import numpy as np
import pytest
import torch
from samples import labels_of, numbered, on_ranks, rows
from torch.utils.data import ConcatDataset, Subset, TensorDataset, random_split
from torchvision.transforms import v2

import ringfeed


def tensors(count, first=0):
    pixels = torch.randint(0, 256, (count, 8, 8, 3), dtype=torch.uint8).permute(0, 3, 1, 2)
    return TensorDataset(pixels, torch.arange(first, first + count))


@pytest.mark.parametrize(
    "make",
    [
        lambda images: TensorDataset(torch.randn(9, 2).bfloat16(), torch.ones(9, 0), torch.arange(18)[::2] > 5),
        lambda images: TensorDataset(torch.randn(1, 1).t(), torch.tensor([1j])),
        lambda images: Subset(tensors(9), [8, -2, 0, 0, 3]),
        lambda images: Subset(Subset(images, np.arange(9, 0, -1)), torch.tensor([0, 4, 8, 2, 1])),
        lambda images: ConcatDataset([tensors(3), tensors(0), Subset(tensors(9, 20), range(1, 9, 2))]),
        lambda images: ConcatDataset([images, Subset(images, [])]) + Subset(images, [5, 1]),
        lambda images: random_split(ConcatDataset([tensors(7, 100), images, tensors(2, 200)]), [0.9, 0.1])[0],
    ],
)
def test_batches_equal_those_of_torchs_loader(tmp_path, make):
    dataset = make(numbered(tmp_path, 10, v2.PILToTensor()))
    loader = ringfeed.DataLoader(dataset, 4, shuffle=True, return_indices=True)
    seen = []
    for batch, indices in loader:
        expected = torch.utils.data.default_collate([[*map(torch.as_tensor, dataset[i])] for i in indices.tolist()])
        torch.testing.assert_close(batch, expected, rtol=0, atol=0)
        seen += indices.tolist()
    assert sorted(seen) == list(range(len(dataset)))


def test_a_batch_is_no_view_of_the_users_tensors():
    dataset = rows(4)
    next(iter(ringfeed.DataLoader(dataset, 4)))[0].zero_()
    assert dataset.tensors[0].tolist() == [0, 1, 2, 3]


def test_the_next_epoch_sees_changed_indices_and_tensors():
    inner = rows(10)
    subset = Subset(inner, [1, 2, 3])
    loader = ringfeed.DataLoader(subset, 1)
    batches = iter(loader)
    next(batches)
    subset.indices[1:] = [7, 8, 9]
    assert len(loader) == 4
    assert labels_of(batches) == [2, 3]
    assert labels_of(loader) == [1, 7, 8, 9]
    inner.tensors[0][7] = 70
    assert labels_of(loader) == [1, 70, 8, 9]
    inner.tensors = (-torch.arange(10),)
    assert labels_of(loader) == [-1, -7, -8, -9]


def test_errors_name_the_outermost_index_and_parts_that_do_not_match(tmp_path):
    images = numbered(tmp_path, 10)
    os.remove(images.paths[7])
    with pytest.raises(ringfeed.DataError, match=r"00007\.bmp \(index 1\)"):
        ringfeed.DataLoader(Subset(images, [3, 7]), 2).peek()
    with pytest.raises(ringfeed.ArgumentError, match="Subset: index 10 is outside"):
        len(ringfeed.DataLoader(Subset(images, [10])))
    with pytest.raises(ringfeed.DataError, match="must be alike"):
        ringfeed.DataLoader(ConcatDataset([rows(1), tensors(1)]), 2).peek()


@pytest.mark.parametrize(
    "split",
    [
        lambda data, dice: random_split(data, [80, 20], dice)[0],
        lambda data, dice: random_split(rows(100), [80, 20], dice)[0],
        lambda data, dice: TensorDataset(torch.randperm(100, generator=dice)[:80]),
    ],
)
def test_ranks_that_split_with_different_seeds_get_an_error(data, split):
    def work(rank, place):
        loader = ringfeed.DataLoader(split(data, torch.Generator().manual_seed(rank)), distributed=True, **place)
        with pytest.raises(ringfeed.RankError, match="a random split needs the same seed"):
            next(iter(loader))

    on_ranks(2, work)


@pytest.mark.parametrize("transform", [None, v2.Compose([v2.Resize((8, 8)), v2.PILToTensor()])])
def test_a_tensor_row_can_stand_in_for_a_bad_image(tmp_path, transform):
    good = tensors(5)
    dataset = ConcatDataset([good, ringfeed.Images([tmp_path / "gone.png"] * 3, [9] * 3, transform)])
    loader = ringfeed.DataLoader(dataset, 4, on_error="skip", return_indices=True)
    for batch, indices in loader:
        torch.testing.assert_close(batch, list(good[indices]))
    assert loader.stats()["skipped"] == 3


@pytest.mark.parametrize("batch_size", [1, 37, 700])
def test_rows_of_any_kind_of_tensor_are_gathered_as_torch_indexes_them(batch_size):
    wide = torch.rand(700, 3, 401, generator=torch.Generator().manual_seed(0))
    tensors = wide, wide.bfloat16(), wide.mT, wide[:, :0], wide[:, 0, 0] > 0.5, (wide * 1j).conj(), torch.arange(700)
    for batch, indices in ringfeed.DataLoader(TensorDataset(*tensors), batch_size, True, return_indices=True):
        assert all(torch.equal(field, tensor[indices]) for field, tensor in zip(batch, tensors, strict=True))


def test_a_tensor_that_shrinks_during_an_epoch_is_an_error():
    batches = iter(ringfeed.DataLoader(TensorDataset(values := torch.arange(8)), 4))
    next(batches)
    values.resize_(5)
    with pytest.raises(ringfeed.ArgumentError, match="TensorDataset"):
        next(batches)
