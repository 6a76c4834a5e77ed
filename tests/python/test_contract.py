"""What every kind of dataset promises. Each one here has 12 samples, and sample i is full of the value i."""

import contextlib

import numpy as np
import pytest
import torch
import zarr
from pictures import in_memory
from PIL import Image
from python_data import Made
from samples import by_step, on_ranks, one_hot, write_tar
from stores import idx_bytes, write_n5, write_npy, write_sharded
from torch.utils.data import ConcatDataset, Subset, TensorDataset
from torchvision import datasets
from torchvision.transforms import v2

import ringfeed
from ringfeed import DataLoader

COUNT = 12
VALUES = np.arange(COUNT, dtype=np.uint8)[:, None, None] + np.zeros((10, 10), np.uint8)
BYTES = v2.PILToTensor()


def files(folder):
    (folder / "a").mkdir(exist_ok=True)
    paths = [folder / "a" / f"{index:02}.png" for index in range(COUNT)]
    for path, values in zip(paths, VALUES, strict=True):
        Image.fromarray(values).save(path)
    return paths


def shards(folder):
    members = [[(path.name, path.read_bytes()), (f"{path.stem}.cls", b"0")] for path in files(folder)]
    for number in range(2):
        write_tar(folder / f"{number}.tar", [member for pair in members[6 * number :][:6] for member in pair])
    return ringfeed.Shards(folder / "{0..1}.tar")


def idx(folder):
    (folder / "rows").write_bytes(idx_bytes(VALUES))
    return ringfeed.Arrays(folder / "rows")


def zarr_2(folder):
    zarr.create_array(folder, data=VALUES, chunks=(5, 4, 10), zarr_format=2)
    return folder


def filled(kind):
    dataset = in_memory(kind, count=COUNT)
    dataset.data = torch.tensor(VALUES) if kind is datasets.MNIST else VALUES[..., None].repeat(3, 3)
    return dataset


def tensors(folder):
    return TensorDataset(torch.tensor(VALUES))


SOURCES = {
    "torchvision's ImageFolder": lambda folder: files(folder) and datasets.ImageFolder(folder, BYTES),
    "ImageFolder": lambda folder: files(folder) and ringfeed.ImageFolder(folder),
    "Images": lambda folder: ringfeed.Images(files(folder), range(COUNT)),
    "Shards": shards,
    "MNIST": lambda folder: filled(datasets.MNIST),
    "CIFAR": lambda folder: filled(datasets.CIFAR10),
    "npy": lambda folder: ringfeed.Arrays(write_npy(folder / "rows.npy", VALUES)),
    "IDX": idx,
    "Zarr 2 rows": lambda folder: ringfeed.Arrays(zarr_2(folder)),
    "N5 rows": lambda folder: ringfeed.Arrays(write_n5(folder, VALUES, (5, 4, 10))),
    "N5 patches": lambda folder: ringfeed.Patches(write_n5(folder, VALUES, (5, 4, 10)), shape=(1, 10, 10)),
    "Zarr 3 patches": lambda folder: ringfeed.Patches(write_sharded(folder, VALUES, (2, 4, 5)), shape=(1, 10, 10)),
    "Named": lambda folder: files(folder) and ringfeed.Named("contract"),
    "TensorDataset": tensors,
    "composite": lambda folder: ConcatDataset([Subset(tensors(folder), range(5)), Subset(idx(folder), range(5, 12))]),
    "a Python tail": lambda folder: ringfeed.Images(files(folder), range(COUNT), v2.Compose([BYTES, torch.clone])),
    "a Python dataset": lambda folder: Made(lambda index: (VALUES[index],), COUNT),
}


@pytest.fixture(params=[*SOURCES, "a Python tail, in workers", "a Python dataset, in workers"])
def open_loader(request, tmp_path, configured):
    name = request.param.removesuffix(", in workers")
    dataset = SOURCES[name](tmp_path)
    if name == "Named":
        configured("datasets: {contract: {image_folder: {root: .}}}")
    workers = 0 if name == request.param else 2
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            DataLoader(dataset, *arguments, return_indices=True, num_workers=workers, **options)
        )


def seen(batches):
    """The indices of each batch, which its values must bear out."""
    order = []
    for batch, indices in batches:
        assert (batch[0].flatten(1) == indices[:, None]).all()
        order.append(indices.tolist())
    return order


def test_an_epoch_has_each_sample_once_and_held_batches_stay_valid(open_loader):
    loader = open_loader(5)
    assert (len(loader), len(loader.dataset)) == (3, COUNT)
    assert seen([loader.peek()]) == [[0, 1, 2, 3, 4]]
    for batch, _ in loader:
        batch[0].fill_(99)
    held = [batch for _ in range(8) for batch in loader]
    loader.close()
    assert seen(held) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [10, 11]] * 8


def test_new_weights_shape_the_next_epoch(open_loader):
    loader = open_loader(4, sampler=ringfeed.Weighted(one_hot(COUNT, 3)))
    assert seen(loader) == [[3] * 4] * 3
    loader.update_weights([3, 10], [0.0, 1.0])
    assert seen(loader) == [[10] * 4] * 3


def test_the_order_is_that_of_any_other_dataset_on_any_ranks_and_after_a_resume(open_loader):
    expected = [batch.tolist() for batch in DataLoader(range(COUNT), 4, True, seed=1)]
    batches = iter(loader := open_loader(4, True, seed=1, distributed=True))
    assert seen([next(batches)]) == expected[:1]
    state = loader.state_dict()

    def go_on(rank, place):
        resumed = open_loader(2, True, distributed=True, **place)
        resumed.load_state_dict(state)
        return seen(resumed)

    assert by_step(on_ranks(2, go_on)) == seen(batches) == expected[1:]
