"""Python code after the daemon's part of a pipeline gets what torchvision would give it, and costs no native decode."""

import numpy as np
import pytest
import torch
from pictures import in_memory
from PIL import Image
from python_data import Made, assert_alike
from samples import write_noise
from stores import noise, write_n5
from torch.utils.data import ConcatDataset, Subset, TensorDataset, default_collate
from torch.utils.data import DataLoader as TorchLoader
from torchvision import datasets
from torchvision import transforms as v1
from torchvision.transforms import v2

import ringfeed
from ringfeed import DataLoader


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Images of many sizes, the later ones far larger."""
    root = tmp_path_factory.mktemp("mixed")
    for number in range(14):
        write_noise(root / f"class{number // 7}" / f"{number:02}.png", (20 + 3 * number**2, 30 + number**2), number)
    return root


def describe(image):
    return type(image).__name__, np.asarray(image).copy()


def mix(samples):
    images, labels = default_collate(samples)
    return images // 2 + images.roll(1, 0) // 2, labels


CROP, BYTES = v2.CenterCrop(16), v2.PILToTensor()
PIPELINES = {
    "a lambda last": ({"transform": v2.Compose([CROP, v1.ToTensor(), v2.Lambda(lambda x: x.mul_(2))])}, {}),
    "a lambda first": ({"transform": v1.Compose([v1.Lambda(lambda x: x.rotate(30)), CROP, BYTES])}, {}),
    "a function of a PIL image": ({"transform": v1.Compose([CROP, describe])}, {}),
    "a function of an Image": ({"transform": v2.Compose([CROP, v2.ToImage(), lambda x: type(x).__name__])}, {}),
    "a target_transform": ({"transform": v2.Compose([CROP, BYTES]), "target_transform": lambda y: [str(y), y]}, {}),
    "a collate_fn": ({"transform": v2.Compose([CROP, BYTES])}, {"collate_fn": mix}),
    "sizes that vary": ({"transform": BYTES}, {"collate_fn": list}),
    "no transform": ({}, {"collate_fn": lambda samples: [describe(image) for image, _ in samples]}),
    "no batches": ({"transform": BYTES}, {"batch_size": None}),
}


@pytest.mark.parametrize("case", PIPELINES)
def test_batches_equal_torchs_and_pillow_opens_no_file(root, case, workers, monkeypatch):
    dataset, options = datasets.ImageFolder(root, **PIPELINES[case][0]), {"batch_size": 4, **PIPELINES[case][1]}
    expected = list(TorchLoader(dataset, **options))
    monkeypatch.delattr(Image, "open")
    assert_alike(list(DataLoader(dataset, num_workers=workers, native=True, **options)), expected)


def test_a_tail_leaves_the_daemons_random_choices_as_they_are(root, workers):
    steps = [v2.RandomResizedCrop(16), v2.RandomHorizontalFlip(), BYTES]
    whole, partly = (datasets.ImageFolder(root, v2.Compose(steps + tail)) for tail in ([], [torch.clone]))
    assert_alike(
        list(DataLoader(partly, 4, True, seed=1, num_workers=workers)), list(DataLoader(whole, 4, True, seed=1))
    )


@pytest.mark.parametrize("kind", [datasets.MNIST, datasets.CIFAR10])
def test_images_in_memory_reach_a_tail_in_their_own_mode(kind):
    dataset = in_memory(kind, v2.CenterCrop(9), lambda image: (image.mode, np.array(image)))
    assert_alike(list(DataLoader(dataset, 8, native=True, num_workers=1)), list(TorchLoader(dataset, 8)))


def test_a_transform_on_patches_gets_the_tuple_of_boxes(tmp_path, workers):
    raw, mask = noise((4, 6, 8), "int16"), noise((4, 6, 8), "uint8")
    paths = write_n5(tmp_path / "raw", raw, (3, 3, 3)), write_n5(tmp_path / "mask", mask, (3, 3, 3))
    patches = ringfeed.Patches(*paths, shape=(2, 6, 8), transform=lambda both: {"x": both[0].flip(0), "y": both[1] > 9})
    expected = {"x": torch.tensor(raw).view(2, 2, 6, 8).flip(1), "y": torch.tensor(mask).view(2, 2, 6, 8) > 9}
    assert_alike(list(DataLoader(patches, 2, num_workers=workers, native=True)), [expected])
    assert_alike(patches[1]["x"], expected["x"][1])


def test_native_and_python_datasets_can_be_joined(root, workers):
    images = datasets.ImageFolder(root, v2.Compose([CROP, BYTES]))
    tensors = TensorDataset(torch.ones(3, 3, 16, 16, dtype=torch.uint8), torch.arange(3))
    joined = ConcatDataset([Made(lambda index: (torch.zeros(2), index), 4), Subset(images, [9, 2, 5]), tensors])
    loader = DataLoader(Subset(joined, range(9, -1, -1)), 4, collate_fn=list, num_workers=workers)
    assert_alike(list(loader), list(TorchLoader(loader.dataset, 4, collate_fn=list)))
    assert not loader.native
    assert "some of the samples" in loader.explain()


def test_bad_files_and_failing_tails_are_both_skipped(tmp_path, workers):
    paths = [write_noise(tmp_path / f"{number}.png", (8 + number, 8)) for number in range(12)]
    paths[3].write_bytes(b"")
    images = ringfeed.Images(paths, range(12), lambda image: image.width - 8 if image.width != 13 else 1 / 0)
    loader = DataLoader(images, 4, on_error="skip", return_indices=True, seed=1, num_workers=workers)
    for (widths, labels), indices in loader:
        assert widths.tolist() == labels.tolist() == indices.tolist()
        assert not {3, 5} & set(indices.tolist())
    assert loader.stats()["skipped"] == 2

    batches = iter(DataLoader(images, 4, num_workers=workers))
    with pytest.raises(ringfeed.DataError, match=r"3\.png \(index 3\)"):
        next(batches)
    with pytest.raises(ZeroDivisionError, match="index 5"):
        next(batches)
    assert next(batches)[1].tolist() == [8, 9, 10, 11]


def test_persistent_workers_follow_a_changed_pipeline(root):
    dataset = datasets.ImageFolder(root, v2.Compose([CROP, describe]))
    loader = DataLoader(dataset, 4, num_workers=1, persistent_workers=True)
    for steps in ([CROP, describe], [CROP, BYTES], [CROP, BYTES, describe], [CROP, BYTES, torch.neg]):
        dataset.transform = v2.Compose(steps)
        assert_alike(list(loader), list(TorchLoader(dataset, 4)))


def test_a_tail_follows_what_worker_init_fn_does_to_the_dataset(root):
    def loader(**changes):
        dataset = datasets.ImageFolder(root, v2.Compose([CROP, BYTES]), str)
        return DataLoader(dataset, num_workers=1, worker_init_fn=lambda _: vars(dataset).update(changes))

    assert loader(target_transform=lambda label: label + 100).peek()[1] == 100
    with pytest.raises(ringfeed.ArgumentError, match="native=False"):
        loader(transform=BYTES).peek()


class Subclass(datasets.ImageFolder):
    pass


def with_tiff(root):
    dataset = datasets.ImageFolder(root, BYTES)
    Image.new("RGB", (2, 2)).save(tiff := root.parent / "scan.TIF")
    dataset.samples[0] = (str(tiff), 0)
    return dataset


@pytest.mark.parametrize(
    ("make_dataset", "native", "reason"),
    [
        (lambda root: [1, 2, 3], False, "type list"),
        (lambda root: Subclass(root, BYTES), False, "type Subclass"),
        (lambda root: datasets.ImageFolder(root, loader=len), False, "custom `loader`"),
        (with_tiff, False, ".TIF files"),
        (lambda root: datasets.ImageFolder(root, BYTES, str), True, "target_transform"),
        (lambda root: datasets.ImageFolder(root, v2.Compose([BYTES, v2.Lambda(abs)])), True, "Lambda"),
    ],
)
def test_what_stays_in_python_is_named(root, make_dataset, native, reason):
    dataset = make_dataset(root)
    loader = DataLoader(dataset)
    assert (loader.native, reason in loader.explain()) == (native, True)
    assert_alike(loader.peek(), next(iter(TorchLoader(dataset))))
    if not native:
        with pytest.raises(ringfeed.UnsupportedError, match=reason):
            DataLoader(dataset, native=True)


def test_native_false_runs_the_dataset_itself(root, monkeypatch):
    dataset = ringfeed.ImageFolder(root)
    loader = DataLoader(dataset, native=False)
    assert (loader.native, "native=False" in loader.explain()) == (False, True)
    assert_alike(list(loader), list(DataLoader(dataset)))
    monkeypatch.delattr(Image, "open")
    with pytest.raises(AttributeError, match="open"):
        loader.peek()


def test_pil_images_that_cannot_be_collated_get_a_hint(root):
    with pytest.raises(ringfeed.ArgumentError, match="PILToTensor"):
        DataLoader(datasets.ImageFolder(root))
