"""pin_memory and device, as far as they go without a GPU. With one, the batches that go ahead go to it."""

import itertools
import subprocess
import warnings

import pytest
import torch
from samples import label_batches, numbered, rows
from torch.utils.data import Dataset

import ringfeed
from ringfeed._delivery import Delivery
from ringfeed._tables import gatherer

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")


class Numbers(Dataset):
    def __init__(self, bad=()):
        self.bad = bad

    def __len__(self):
        return 20

    def __getitem__(self, index):
        if index in self.bad:
            raise KeyError(index)
        return (index,)


class StandIn:
    """Takes the place of an upload, and leaves the batch where it is."""

    def __init__(self, batch, device):
        self.finish = lambda: batch


@pytest.fixture
def ahead(monkeypatch):
    """Keywords for a loader that works one batch ahead."""
    if not torch.cuda.is_available():
        monkeypatch.setattr("ringfeed._delivery.Upload", StandIn)
        monkeypatch.setattr(Delivery, "settle", lambda self: self)
        monkeypatch.setattr("ringfeed._batches.gatherer", lambda part, _: gatherer(part, pinned=False))
    return {"device": "cuda"}


@pytest.fixture(params=["daemon", "tensors", "trainer", "workers"])
def make(request, data):
    dataset = {"daemon": torch.utils.data.Subset(data, range(20)), "tensors": rows(20)}.get(request.param, Numbers())
    return lambda **options: ringfeed.DataLoader(dataset, num_workers=2 * (request.param == "workers"), **options)


def outcomes(loader):
    batches, seen = iter(loader), []
    while True:
        try:
            seen.append(next(batches)[-1].tolist())
        except StopIteration:
            return seen
        except (KeyError, ringfeed.DataError) as error:
            seen.append(type(error))


@no_gpu
def test_pin_memory_without_a_gpu_warns_when_torch_does_and_pins_nothing():
    for kind in (torch.utils.data.DataLoader, ringfeed.DataLoader):
        with warnings.catch_warnings(action="error"):
            loader = kind(rows(4), 2, pin_memory=True)
        with pytest.warns(UserWarning, match="'pin_memory' argument is set as true but no accelerator is found"):
            batches = iter(loader)
        assert [(batch.tolist(), batch.is_pinned()) for (batch,) in batches] == [([0, 1], False), ([2, 3], False)]


def test_a_device_that_does_not_exist_is_named():
    with pytest.raises(ringfeed.ArgumentError, match=r"device: .*gpu"):
        ringfeed.DataLoader(rows(4), device="gpu")
    with pytest.raises(ringfeed.ArgumentError, match=r"device is cuda:99, but torch finds \d+ GPU"):
        iter(ringfeed.DataLoader(rows(4), device="cuda:99"))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_other_devices_get_nested_batches(device):
    loader = ringfeed.DataLoader([{"x": (torch.ones(2), "text")}] * 2, 2, device=device, return_indices=True)
    [(batch, indices)] = loader
    assert (batch["x"][0].device.type, batch["x"][0].shape, list(batch["x"][1])) == (device, (2, 2), ["text"] * 2)
    assert indices.tolist() == [0, 1]


def test_batches_that_went_ahead_outlast_the_daemon(make, ahead, own_daemon):
    daemon = own_daemon()
    loader, plain = (make(batch_size=3, shuffle=True, seed=1, **options) for options in (ahead, {}))
    expected = label_batches(plain) + label_batches(plain)
    got = []
    for batch in itertools.chain(loader, loader):
        got.append(batch[-1].tolist())
        if len(got) % 3 == 1:
            daemon.process.kill()
            daemon.process.wait()
            daemon = own_daemon(socket=daemon.socket)
    assert got == expected


def test_a_batch_that_went_ahead_counts_only_at_its_turn(make, ahead):
    loader, plain = (make(batch_size=3, shuffle=True, seed=1, **options) for options in (ahead, {}))
    assert loader.peek()[-1].tolist() == plain.peek()[-1].tolist()
    for _ in range(2):
        for got, expected in zip(loader, plain, strict=True):
            assert got[-1].tolist() == expected[-1].tolist()
            assert (loader.epoch, loader.stats()["batches"]) == (plain.epoch, plain.stats()["batches"])
            assert repr(loader.state_dict()) == repr(plain.state_dict())


def test_the_last_batchs_report_is_in_its_epochs_merge(make, ahead):
    loader = make(batch_size=3, sampler=ringfeed.Weighted(replacement=False), return_indices=True, **ahead)
    for _, indices in loader:
        assert set(loader.weights) == {1}
        loader.update_weights(indices, indices + 2.0)
    assert loader.weights.tolist() == list(range(2, 22))


def test_going_ahead_follows_an_own_sampler_through_all_its_pieces(make, ahead):
    def endless():
        return (index % 20 for index in itertools.count())

    batches = itertools.islice(make(batch_size=500, sampler=endless(), **ahead), 40)
    assert [index for batch in label_batches(batches) for index in batch] == list(itertools.islice(endless(), 20_000))


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("workers", [None, 0, 2], ids=["daemon", "trainer", "workers"])
def test_a_bad_sample_shows_at_its_batchs_turn(tmp_path, ahead, workers, on_error):
    bad = (4, 7, 19)
    dataset = numbered(tmp_path, 20) if workers is None else Numbers(bad)
    for index in bad:
        (tmp_path / f"{index:05}.bmp").write_bytes(b"bad")
    options = {"batch_size": 3, "num_workers": workers or 0, "on_error": on_error, "seed": 0}
    expected = outcomes(ringfeed.DataLoader(dataset, **options))
    assert sum(isinstance(outcome, type) for outcome in expected) == 3 * (on_error == "raise")
    assert outcomes(ringfeed.DataLoader(dataset, **options, **ahead)) == expected


def test_an_interrupt_while_going_ahead_loses_no_batch(make, ahead, monkeypatch):
    upload, calls = Delivery.upload, itertools.count()

    def interrupted(self, batch):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return upload(self, batch)

    monkeypatch.setattr(Delivery, "upload", interrupted)
    batches = iter(make(batch_size=2, **ahead))
    seen = label_batches(itertools.islice(batches, 2))
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    assert seen + label_batches(batches) == [[index, index + 1] for index in range(0, 20, 2)]


def test_the_libtorch_adapter_on_the_cpu(build):
    subprocess.run([build / "bin/libtorch_tests", "cpu"], check=True)
