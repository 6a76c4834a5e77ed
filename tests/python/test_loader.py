"""One rank: what a DataLoader yields, and its epochs."""

import os
import threading

import pytest
import torch
from daemons import wait_for
from samples import label_batches, labels_of, numbered, numbers, write_image, write_noise
from torchvision import datasets
from torchvision.transforms import v2

import ringfeed

AUGMENT = v2.Compose([v2.RandomResizedCrop(16), v2.RandomHorizontalFlip(), v2.PILToTensor()])


@pytest.fixture
def folder(tmp_path):
    for i in range(11):
        write_noise(tmp_path / f"class{i % 3}" / f"{i}.png", seed=i)
    return tmp_path


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("kind", [datasets.ImageFolder, ringfeed.ImageFolder])
def test_batches_equal_those_of_torchs_loader(folder, kind, drop_last):
    dataset = kind(folder, v2.Compose([v2.CenterCrop(20), v2.PILToTensor()]))
    ours = ringfeed.DataLoader(dataset, 4, drop_last=drop_last, num_workers=64)
    theirs = torch.utils.data.DataLoader(dataset, 4, drop_last=drop_last)
    assert isinstance(ours, torch.utils.data.DataLoader)
    assert len(ours) == len(theirs)
    for mine, reference in zip(ours, theirs, strict=True):
        assert type(mine) is type(reference)
        torch.testing.assert_close(mine, reference, rtol=0, atol=0)
        assert mine[0].is_contiguous()


def test_epochs_differ_without_set_epoch_and_replay_with_it(data):
    loader = ringfeed.DataLoader(data, 16, shuffle=True)
    epochs = [labels_of(loader) for _ in range(4)]
    assert loader.epoch == 4
    assert len(set(map(tuple, epochs))) == 4
    assert all(sorted(epoch) == list(range(100)) for epoch in epochs)
    for _ in range(2):
        loader.set_epoch(3)
        assert labels_of(loader) == epochs[3]


def test_an_epoch_begins_at_the_first_next(data):
    loader = ringfeed.DataLoader(data, 100, shuffle=True, seed=1)
    iter(loader)
    batches = iter(loader)
    loader.set_epoch(5)
    first = next(batches)[1].tolist()
    assert loader.epoch == 5
    assert labels_of(loader) != first
    loader.set_epoch(5)
    assert labels_of(loader) == first


def test_the_default_seed_follows_torchs_generators(data):
    def order(**options):
        return labels_of(ringfeed.DataLoader(data, 50, shuffle=True, **options))

    torch.manual_seed(3)
    first, second = order(), order()
    torch.manual_seed(3)
    assert order() == first != second
    assert order(generator=torch.Generator().manual_seed(9)) == order(generator=torch.Generator().manual_seed(9))


def test_bytes_do_not_depend_on_the_daemon_or_its_workers(folder, own_daemon):
    def run(workers):
        own_daemon("--workers", workers)
        loader = ringfeed.DataLoader(datasets.ImageFolder(folder, AUGMENT), 4, sampler=ringfeed.Weighted(), seed=5)
        return torch.cat([images for _ in range(3) for images, _ in loader])

    assert torch.equal(run(1), run(7))


def test_an_index_drawn_twice_is_augmented_twice(tmp_path):
    dataset = ringfeed.Images([write_noise(tmp_path / "a.png", (300, 300))], [0], AUGMENT)
    loader = ringfeed.DataLoader(dataset, 8, sampler=ringfeed.Weighted(num_samples=32), seed=0)
    assert len({image.numpy().tobytes() for images, _ in loader for image in images}) == 32


def test_two_iterators_of_one_loader_are_two_whole_epochs(data):
    loader, reference = (ringfeed.DataLoader(data, 16, shuffle=True, seed=2) for _ in range(2))
    pairs = [(a[1].tolist(), b[1].tolist()) for a, b in zip(loader, loader, strict=True)]
    assert pairs == list(zip(label_batches(reference), label_batches(reference), strict=True))


def test_peek_advances_nothing(data):
    loader = ringfeed.DataLoader(data, 10, shuffle=True, seed=4)
    peeked = loader.peek()[1].tolist()
    batches = iter(loader)
    seen = [next(batches)[1].tolist()]
    loader.peek()
    seen += label_batches(batches)
    assert seen == label_batches(ringfeed.DataLoader(data, 10, shuffle=True, seed=4))
    assert peeked == seen[0]
    assert loader.stats()["batches"] == 10


def test_the_next_epoch_sees_a_changed_dataset_object(folder):
    dataset = datasets.ImageFolder(folder, v2.Compose([v2.CenterCrop(8), v2.PILToTensor()]))
    loader = ringfeed.DataLoader(dataset, 32)
    assert next(iter(loader))[0].shape == (11, 3, 8, 8)
    dataset.transform.transforms[0] = v2.Resize((200, 200))
    dataset.samples[0] = (dataset.samples[0][0], 42)
    del dataset.samples[5:]
    ((images, labels),) = loader
    assert images.shape == (5, 3, 200, 200)
    assert labels[0] == 42


def test_work_done_ahead_is_dropped_when_a_file_changes(tmp_path, own_daemon):
    daemon = own_daemon()
    dataset = numbered(tmp_path, 8)
    wait_for(lambda: write_image(tmp_path / "clock.bmp", 0).stat().st_ctime > os.stat(dataset.paths[7]).st_ctime + 0.1)
    loader = ringfeed.DataLoader(dataset, 4)
    assert [numbers(images) for images, _ in loader] == [[0, 1, 2, 3], [4, 5, 6, 7]]
    wait_for(lambda: daemon.status()["loaders"][0]["batches"] == 4)
    write_image(tmp_path / "00005.bmp", 500)
    assert [numbers(images) for images, _ in loader] == [[0, 1, 2, 3], [4, 500, 6, 7]]


def test_images_of_any_size_come_one_by_one_but_cannot_be_stacked(tmp_path):
    sides = [8, 300, 20, 700]
    paths = [write_image(tmp_path / f"{side}.png", i, (side, side)) for i, side in enumerate(sides)]
    dataset = ringfeed.Images(paths, range(4))
    batches = list(ringfeed.DataLoader(dataset))
    assert [(images.shape[-1], *numbers(images)) for images, _ in batches] == [(8, 0), (300, 1), (20, 2), (700, 3)]
    with pytest.raises(ringfeed.DataError, match=r"one shape.*8\.png.*300\.png"):
        next(iter(ringfeed.DataLoader(dataset, 2, on_error="skip")))


def test_a_skipped_sample_is_replaced_by_one_that_could_have_been_drawn(tmp_path):
    dataset = numbered(tmp_path, 20)
    os.remove(dataset.paths[3])

    def run():
        sampler = ringfeed.Weighted([1] * 10 + [0] * 10, num_samples=200)
        loader = ringfeed.DataLoader(dataset, 20, sampler=sampler, seed=1, on_error="skip", return_indices=True)
        batches = [(numbers(images), labels.tolist(), indices.tolist()) for (images, labels), indices in loader]
        assert all(pixels == labels == indices for pixels, labels, indices in batches)
        assert loader.stats()["skipped"] > 0
        return [index for batch in batches for index in batch[2]]

    assert run() == run()
    assert len(run()) == 200
    assert set(run()) == set(range(10)) - {3}


def test_skipping_gives_up_when_every_file_is_bad(tmp_path):
    dataset = ringfeed.Images([tmp_path / "gone.jpg"] * 4, range(4), AUGMENT)
    with pytest.raises(ringfeed.DataError, match=r"gone\.jpg.*No such file"):
        next(iter(ringfeed.DataLoader(dataset, 2, on_error="skip")))


def test_another_thread_may_iterate_while_this_one_reports(data):
    loader = ringfeed.DataLoader(data, 5, sampler=ringfeed.Weighted())
    counts = []
    thread = threading.Thread(target=lambda: counts.extend(len(labels_of(loader)) for _ in range(20)))
    thread.start()
    while thread.is_alive():
        loader.update_weights([1], [2.0])
    assert counts == [100] * 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size"),
        ({"shuffle": True, "sampler": ringfeed.Weighted()}, "mutually exclusive"),
        ({"rank": 2, "world_size": 2}, "rank must be from 0 to 1"),
        ({"on_error": "ignore"}, "raise, skip"),
        ({"seed": 1.5}, "seed must be a whole number"),
    ],
)
def test_bad_arguments_are_value_errors(data, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        ringfeed.DataLoader(data, **options)
    assert isinstance(caught.value, ringfeed.Error)


def test_attributes_that_are_assigned_later_count_or_are_refused(data):
    loader = ringfeed.DataLoader(data, 2)
    loader.return_indices = True
    assert loader.peek()[1].tolist() == next(iter(loader))[1].tolist() == [0, 1]
    assert isinstance(loader.peek()[0], list)
    loader.on_error = "skip"
    with pytest.raises(ringfeed.UnsupportedError, match="on_error is fixed"):
        iter(loader)


def test_a_name_that_is_not_utf8_reaches_the_daemon():
    with pytest.raises(ringfeed.ArgumentError, match='no dataset "\udcff"'):
        len(ringfeed.Named("\udcff"))
