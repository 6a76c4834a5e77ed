"""Datasets, samplers and collate functions as people write them. They are here so that spawned workers find them."""

import collections
import dataclasses
import os
import random
import wave

import numpy as np
import torch
from PIL import Image
from torch.nn.utils.rnn import pack_sequence, pad_sequence
from torch.utils.data import Dataset, default_collate, get_worker_info

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Boxed:
    values: torch.Tensor
    names: list


class Made(Dataset):
    """Sample i is make(i)."""

    def __init__(self, make, count=23):
        self.make, self.count = make, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.make(index)


class InBulk(Made):
    def __getitems__(self, indices):
        return [(self.make(index), len(indices)) for index in indices]


class Speech(Dataset):
    def __init__(self, folder):
        self.paths = sorted(folder.glob("*.wav"))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        digit, speaker, _ = self.paths[index].stem.split("_")
        with wave.open(str(self.paths[index])) as file:
            sound = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        return torch.from_numpy(sound / np.float32(32768)), int(digit), speaker


def pad_speech(samples):
    sounds, digits, speakers = zip(*samples, strict=True)
    lengths = torch.tensor([len(sound) for sound in sounds])
    return {"sound": pad_sequence(sounds, True), "lengths": lengths, "digit": torch.tensor(digits), "by": speakers}


def draws(index):
    return index, torch.rand(()), np.random.rand(), np.random.normal(), random.random(), random.gauss(0, 1)


def about_worker(index):
    info = get_worker_info()
    return index, os.getpid(), *((info.id, info.num_workers, getattr(info.dataset, "mark", -1)) if info else (-1,) * 3)


def mark_dataset(worker):
    get_worker_info().dataset.mark = 100 + worker


def large(index):
    return np.full((3, 100, 100), index, np.float32), index


def ramp(index, *shape):
    return torch.arange(np.prod(shape)).reshape(shape) + index


def nested(index):
    inner = {"text": f"é\0{index}", "raw": bytes([index]), "pair": Pair(index / 3, [np.float32(index), index > 5])}
    return {"image": ramp(index, 3, 64, 64).float(), "inner": collections.OrderedDict(inner)}


def dtypes(index):
    kinds = torch.bool, torch.int8, torch.uint16, torch.half, torch.bfloat16, torch.complex64, torch.float64
    arrays = [np.full((90, 91), index).astype(kind) for kind in ("bool", "int16", "uint32", "float16", "complex128")]
    return [ramp(index, 90, 91).to(kind) for kind in kinds], arrays


def layouts(index):
    values = ramp(index, 40, 50, 3)
    return (
        values.permute(2, 0, 1),
        values[::2, 3],
        values.numpy().T,
        torch.empty(0, 4),
        np.array(index),
        values[0, 0, 0],
    )


def objects(index):
    from torchvision import tv_tensors

    boxes = tv_tensors.BoundingBoxes(ramp(index, index % 4, 4), format="XYXY", canvas_size=(9, 9 + index))
    arrays = np.array([f"a{index}", "bc"]), np.array([None, index]), np.arange(index, dtype=">i2")[::-1]
    views = ramp(index, 2, 3, 4, 5).contiguous(memory_format=torch.channels_last), ramp(index, 3).expand(4, 3)
    others = torch.eye(3).to_sparse() * index, Image.new("RGB", (3, 2), (index, 0, 0)), None, {index}
    return boxes, arrays, views, others, (torch.ones(2) * 1j).conj(), torch.ones(index, requires_grad=True)


def growing(index):
    return ramp(index, 1 + index * index * 40)


def pack(samples):
    return pack_sequence(samples, enforce_sorted=False)


def box(samples):
    images, labels = default_collate(samples)
    return Boxed(images * 2, [str(int(label)) for label in labels])


def assert_alike(ours, theirs):
    """Equal in structure, types, dtypes, shapes and values."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, torch.Tensor):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
        assert (vars(ours), ours.requires_grad) == (vars(theirs), theirs.requires_grad)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
        assert ours.flags.writeable
    elif dataclasses.is_dataclass(theirs):
        assert_alike(vars(ours), vars(theirs))
    elif isinstance(theirs, dict):
        assert_alike(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_alike(one, other)
    else:
        assert ours == theirs


class ByEpoch:
    """A sampler that draws the epoch's number, so many times."""

    def __init__(self, draws=1):
        self.draws, self.epoch = draws, 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        return iter([self.epoch] * self.draws)
