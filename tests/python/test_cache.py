"""The cache of images changes how much is read and decoded, and never what comes out."""

import os

import pytest
import torch
from daemons import settled, wait_for
from processes import bytes_read
from samples import one_hot, write_noise, write_tar
from torch.utils.data import ConcatDataset, Subset
from torchvision.transforms import v2

import ringfeed

CROP = v2.Compose([v2.RandomResizedCrop(32), v2.RandomHorizontalFlip(), v2.PILToTensor()])
SIZE = (320, 240)
PIXEL_BYTES = 4 * 320 * 240
COUNT = 40


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    return settled(*(write_noise(folder / f"{i}.jpg", SIZE, i) for i in range(COUNT)))


def images(paths, transform=CROP):
    return ringfeed.Images(paths, range(len(paths)), transform)


def epochs(data, count, **options):
    with ringfeed.DataLoader(data, 8, shuffle=True, seed=1, **options) as loader:
        return torch.cat([batch for _ in range(count) for batch, _ in loader])


def tally(daemon, data, order=None, **options):
    """Runs one epoch, with nothing made ahead of the next. Returns the hits, entry point hits and misses."""
    wait_for(lambda: not daemon.status()["loaders"])
    with ringfeed.DataLoader(data, 8, sampler=iter(order or range(len(data))), **options) as loader:
        list(loader)
        (status,) = daemon.status()["loaders"]
    return status["cache_hits"], status["entry_point_hits"], status["cache_misses"]


@pytest.mark.parametrize("budget", [0, 20_000, 5 * PIXEL_BYTES, 2**30])
def test_no_budget_and_no_restart_changes_a_byte(photos, own_daemon, tmp_path, budget):
    others = settled(*(write_noise(tmp_path / f"other.{kind}", (77, 51)) for kind in ("png", "webp", "bmp")))
    tar = write_tar(
        tmp_path / "a.tar",
        [part for i in range(5) for part in [(f"{i}.jpg", photos[i].read_bytes()), (f"{i}.cls", b"0")]],
    )
    data = ConcatDataset([Subset(images(photos), range(9, 30)), images(others), ringfeed.Shards(str(tar), CROP)])
    expected = epochs(data, 4, cache=False)
    daemon = own_daemon("--cache", budget)
    for _ in range(2):
        assert torch.equal(epochs(data, 4), expected)
        assert budget // 200 <= daemon.status()["cache_bytes"] <= budget


def test_entry_points_come_first_then_pixels_and_then_nothing_is_read(photos, own_daemon):
    daemon = own_daemon()
    assert tally(daemon, images(photos)) == (0, 0, COUNT)
    assert 0 < daemon.status()["cache_bytes"] < sum(path.stat().st_size for path in photos) / 20
    assert tally(daemon, images(photos)) == (0, COUNT, COUNT)
    assert 1 < daemon.status()["cache_bytes"] / (COUNT * PIXEL_BYTES) < 1.05
    before = bytes_read(daemon.pid)
    assert tally(daemon, images(photos[::-1], v2.PILToTensor())) == (COUNT, 0, 0)
    assert bytes_read(daemon.pid) - before < photos[0].stat().st_size


def test_without_the_cache_nothing_is_kept_or_taken(photos, own_daemon):
    daemon = own_daemon()
    epochs(images(photos), 3, cache=False)
    assert daemon.status()["cache_bytes"] == 0
    epochs(images(photos), 3)
    before = bytes_read(daemon.pid)
    assert tally(daemon, images(photos), cache=False) == (0, 0, 0)
    assert bytes_read(daemon.pid) - before >= sum(path.stat().st_size for path in photos)


def test_a_dataset_larger_than_the_cache_keeps_its_part_from_run_to_run(photos, own_daemon):
    daemon = own_daemon("--cache", int(10.5 * PIXEL_BYTES))
    for _ in range(2):
        tally(daemon, images(photos))
    for _ in range(2):
        assert tally(daemon, images(photos)) == (10, COUNT - 10, COUNT - 10)


def test_weights_decide_what_is_kept(photos, own_daemon):
    daemon = own_daemon("--cache", int(6.5 * PIXEL_BYTES))
    data = Subset(images(photos), range(COUNT - 1, -1, -1))
    epochs(data, 3)
    for favoured in ([0, 1, 2, 3, 4], [30, 32, 34, 36, 38]):
        with ringfeed.DataLoader(data, 8, sampler=ringfeed.Weighted(one_hot(COUNT, *favoured), 200)) as loader:
            list(loader)
        assert tally(daemon, data, favoured) == (5, 0, 0)


@pytest.mark.parametrize("sights", [1, 2], ids=["entry points", "pixels"])
@pytest.mark.parametrize("in_a_tar", [False, True])
def test_a_rewritten_file_is_never_served_from_the_cache(photos, own_daemon, tmp_path, sights, in_a_tar):
    path = tmp_path / "file"
    size = max(photo.stat().st_size for photo in photos)

    def write(number):
        """In place, and with the same size and modification time."""
        content = photos[number].read_bytes().ljust(size, b"\0")
        write_tar(path, [("0.jpg", content), ("0.cls", b"0")]) if in_a_tar else path.write_bytes(content)
        os.utime(path, (1, 1))

    daemon = own_daemon()
    write(0)
    data = ringfeed.Shards(str(path), CROP) if in_a_tar else images([path])
    for number in range(1, 4):
        settled(path)
        for _ in range(sights):
            tally(daemon, data)
        write(number)
        assert torch.equal(epochs(data, 1), epochs(images([photos[number]]), 1, cache=False))
        write(number)
    assert daemon.status()["cache_bytes"] < 2 * PIXEL_BYTES


def test_a_change_of_mode_has_the_file_opened_again_and_a_deleted_file_is_an_error(own_daemon, tmp_path):
    daemon = own_daemon()
    (path,) = settled(write_noise(tmp_path / "a.png"))
    assert [tally(daemon, images([path]))[0] for _ in range(2)] == [0, 1]
    path.chmod(0o600)
    settled(path)
    assert [tally(daemon, images([path]))[0] for _ in range(2)] == [0, 1]
    path.unlink()
    with pytest.raises(ringfeed.DataError, match="No such file"):
        epochs(images([path]), 1)
