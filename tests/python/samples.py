"""Generated datasets whose pixels say which sample they are, and ways to run them on several ranks."""

import io
import itertools
import tarfile
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from PIL import Image
from scipy import stats

import ringfeed


def write_image(path, number, size=(8, 8)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (number % 256, number // 256, 7)).save(path)
    return path


def write_noise(path, size=(64, 48), seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)).save(path)
    return path


def write_tar(path, members, **options):
    """A member's content is bytes, or else the attributes of its header."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w", **options) as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            attributes, content = ({"size": len(content)}, content) if isinstance(content, bytes) else (content, b"")
            for key, value in attributes.items():
                setattr(info, key, value)
            tar.addfile(info, io.BytesIO(content))
    return path


def numbered(folder, count, transform=None):
    """Sample i has the label i, and `numbers` reads i from its pixels."""
    return ringfeed.Images([write_image(folder / f"{i:05}.bmp", i) for i in range(count)], range(count), transform)


def repeated(folder, labels):
    """One file as many samples."""
    return ringfeed.Images([str(write_image(folder / "one.bmp", 0, (1, 1)))] * len(labels), labels)


def rows(count):
    """Sample i is (i,)."""
    return torch.utils.data.TensorDataset(torch.arange(count))


def numbers(images):
    return (images[:, 0, 0, 0].long() + 256 * images[:, 1, 0, 0].long()).tolist()


def numbers_of(loader):
    return [number for images, _ in loader for number in numbers(images)]


def label_batches(loader):
    return [batch[-1].tolist() for batch in loader]


def labels_of(loader):
    return [label for batch in label_batches(loader) for label in batch]


def by_step(by_rank):
    """Joins the ranks' batches of each step."""
    return [[index for batch in step for index in batch] for step in itertools.zip_longest(*by_rank, fillvalue=[])]


def on_ranks(world_size, work):
    """Runs work(rank, place) on a thread per rank, where `place` holds a loader's keywords. Returns the results."""
    job = uuid.uuid4().hex
    places = [{"rank": rank, "world_size": world_size, "job": job, "timeout": 60} for rank in range(world_size)]
    with ThreadPoolExecutor(world_size) as pool:
        return list(pool.map(work, range(world_size), places))


def assert_shares(drawn, weights):
    """A chi-square test, which a seeded run passes or fails for good."""
    weights = np.asarray(weights, np.float64)
    counts = np.bincount(np.asarray(drawn), minlength=len(weights))
    assert counts[weights == 0].sum() == 0
    expected = weights[weights > 0] / weights.sum() * counts.sum()
    assert stats.chisquare(counts[weights > 0], expected).pvalue > 1e-4


def one_hot(size, *indices):
    return torch.zeros(size).index_fill_(0, torch.tensor(indices), 1)
