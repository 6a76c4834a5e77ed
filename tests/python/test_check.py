"""ringfeed check and ringfeed preview."""

import os
import re

import numpy as np
import pytest
import torch
from daemons import cli
from PIL import Image
from samples import write_image, write_noise, write_tar
from stores import hollow_zarr
from terminal import Terminal
from torchvision.transforms import v2

import ringfeed

NORMALIZE = "to_tensor, normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}"


@pytest.fixture
def pets(tmp_path):
    for i, name in enumerate(["cat"] * 3 + ["dog"] * 2):
        write_noise(tmp_path / "pets" / name / f"{i}.png", seed=i)
    (tmp_path / "pets" / "emu").mkdir()
    return tmp_path / "pets"


def table(output):
    return [line.split() for line in output[output.index("LABEL") :].splitlines()[1:-1]]


def write_shard(path, image, labels):
    pairs = [[(f"{i}.cls", b"%d" % label), (f"{i}.png", image.read_bytes())] for i, label in enumerate(labels)]
    write_tar(path, [member for pair in pairs for member in pair])


def test_check_counts_the_classes_of_a_good_folder(pets):
    result = cli("check", "pets", cwd=pets.parent)
    assert (result.returncode, result.stderr) == (0, "")
    assert table(result.stdout) == [
        ["0", "3", "60.0%", "0", "cat"],
        ["1", "2", "40.0%", "0", "dog"],
        ["2", "0", "0.0%", "0", "emu"],
    ]
    assert result.stdout.endswith("5 samples in 3 classes, 0 bad\n")


def test_check_lists_every_file_that_pillow_cannot_read(pets):
    for suffix in ("jpg", "png", "bmp", "webp"):
        path = write_noise(pets / "cat" / f"cut.{suffix}", (300, 300))
        os.truncate(path, path.stat().st_size * 9 // 10)
    (pets / "cat" / "!first.jpg").write_bytes(b"")
    (pets / "dog" / os.fsdecode(b"z\x1b[2J\n\xff{}.jpg")).write_text("<html>")
    (pets / "dog" / "gone.png").symlink_to("nowhere")

    def is_bad(path):
        try:
            with Image.open(path) as image:
                image.load()
        except OSError:
            return True
        return False

    bad = [os.fsencode(path).decode("latin1") for path in sorted(pets.glob("*/*")) if is_bad(path)]
    result = cli("check", pets)
    assert result.returncode == 2
    listed = re.findall(r"(?m)^cannot load (.*) \(index \d+\): \w", result.stdout)
    assert listed == [path.replace("\x1b[2J\n\xff", r"\u{1b}[2J\n\x{ff}") for path in bad]
    assert [(row[1], row[3]) for row in table(result.stdout)] == [("8", "5"), ("4", "2"), ("0", "0")]


def test_check_finds_what_a_named_datasets_crop_misses_and_what_its_transform_refuses(own_daemon, tmp_path):
    cut = write_noise(tmp_path / "all/a/cut.png", (300, 300))
    content = bytearray(cut.read_bytes())
    content[-2000:-1000] = bytes(1000)
    cut.write_bytes(content)
    write_noise(tmp_path / "all/a/good.png")
    write_noise(tmp_path / "all/a/small.png", (4, 4))
    (tmp_path / "a.yaml").write_text("datasets: {crops: {image_folder: {root: all, transform: [random_crop: 8]}}}")
    from_file = cli("check", "crops", "--config", tmp_path / "a.yaml")
    own_daemon("--config", tmp_path / "a.yaml")
    assert cli("check", "crops").stdout == from_file.stdout
    assert re.findall(r"(\w+)\.png", from_file.stdout) == ["cut", "small"]
    assert table(from_file.stdout) == [["0", "3", "100.0%", "2", "a"]]


def test_check_takes_shards_and_arrays_however_they_are_named(tmp_path):
    image = write_image(tmp_path / "image.png", 0)
    folder = tmp_path / "set[1]"
    write_shard(folder / "a-0.tar", image, [5, 5])
    write_shard(folder / "a-1.tar", image, [5, 9])
    np.save(folder / "x.npy", np.zeros((4, 3)))
    np.save(folder / "y.npy", np.array([5, 5, 9, 5]))
    for words in ([folder], ["a-{0..1}.tar"], ["*.tar"], sorted(folder.glob("*.tar")), ["x.npy", "y.npy"]):
        result = cli("check", *words, cwd=folder, check=True)
        assert table(result.stdout) == [["5", "3", "75.0%", "0"], ["9", "1", "25.0%", "0"]]

    store = hollow_zarr(tmp_path / "store", [4], [2], {"id": "zlib"})
    (store / "1").write_bytes(b"damaged")
    assert re.findall(r"row (\d) of|(\d bad)", cli("check", store).stdout) == [("2", ""), ("3", ""), ("", "2 bad")]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["typo"], "typo is no file or folder here, nor a named dataset"),
        (["data/typo"], "there is no file or folder data/typo"),
        (["pets/cat"], "no subfolder of"),
        (["pets", "pets"], "one folder of images at a time"),
        (["b-{0..1}.tar"], "no file matches"),
        (["pets", "--transform", "[resize: big]"], "--transform:1: 0.resize: expected a whole number"),
    ],
)
def test_a_dataset_that_cannot_be_opened_is_an_error_with_its_cause(pets, words, cause):
    for command in (["check"], ["preview", "-o", "grid.png"]):
        result = cli(*command, *words, cwd=pets.parent)
        assert (result.returncode, result.stdout) == (1, "")
        assert cause in result.stderr
    assert not (pets.parent / "grid.png").exists()


def test_check_draws_a_progress_bar_on_a_terminal(pets):
    with Terminal("check", pets) as check:
        assert check.exit_status() == 0
        assert re.search(r"\[#+\.+\] 20% 1/5, 0 bad.*\r\x1b\[KLABEL", check.shown())


def preview(folder, side, *words):
    """The tiles in their order, and the indices that it says they show."""
    output = cli("preview", *words, "-o", folder / "grid.png", check=True).stdout
    with Image.open(folder / "grid.png") as image:
        grid = np.array(image).astype(int)
    places = [[int(word) for word in line.split()[:3]] for line in output.splitlines()[1:-1]]
    corners = [(4 + (row - 1) * (side + 4), 4 + (column - 1) * (side + 4)) for row, column, _ in places]
    return np.stack([grid[y : y + side, x : x + side] for y, x in corners]), [index for _, _, index in places]


def test_preview_shows_what_a_loader_with_that_seed_gives(pets, tmp_path):
    steps = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()])
    loader = ringfeed.DataLoader(ringfeed.ImageFolder(pets, steps), shuffle=True, seed=7, return_indices=True)
    samples = [(images[0].permute(1, 2, 0), int(index)) for _ in range(3) for (images, _), index in loader][:12]
    tiles, indices = preview(tmp_path, 224, pets, "-n", 12, "--seed", 7)
    assert indices == [index for _, index in samples]
    assert np.array_equal(tiles, torch.stack([image for image, _ in samples]))


@pytest.mark.parametrize(
    ("ending", "levels"),
    [
        ("to_tensor", 0),
        (f"{NORMALIZE}, channels_last", 0),
        ("pil_to_tensor, to_dtype: {dtype: float16, scale: true}", 0),
        ("pil_to_tensor, to_dtype: {dtype: bfloat16, scale: true}", 1),
    ],
)
def test_preview_shows_floats_in_their_own_colours(pets, tmp_path, ending, levels):
    tiles, indices = preview(tmp_path, 128, pets, "-n", 5, "--transform", f"[center_crop: 32, {ending}]")
    paths = sorted(pets.glob("*/*"))
    for tile, index in zip(tiles, indices, strict=True):
        with Image.open(paths[index]) as image:
            assert abs(tile[::4, ::4] - np.array(image)[8:40, 16:48]).max() <= levels


def test_preview_shrinks_large_samples_and_shows_the_middle_of_a_volume(tmp_path):
    volume = np.random.default_rng(0).integers(0, 256, (1, 5, 512, 512), np.uint8)
    np.save(tmp_path / "volume.npy", volume)
    (tile,), _ = preview(tmp_path, 256, tmp_path / "volume.npy", "-n", 1)
    assert abs(tile - np.array(Image.fromarray(volume[0, 2]).reduce(2).convert("RGB"))).max() <= 1
    np.save(tmp_path / "flat.npy", np.arange(5))
    assert "nothing to draw" in cli("preview", tmp_path / "flat.npy", "-o", tmp_path / "flat.png").stderr


def test_preview_passes_over_bad_files_and_says_so(pets, tmp_path):
    (pets / "cat" / "bad.jpg").write_bytes(b"")
    assert "skipped 2 bad ones" in cli("preview", pets, "-n", 12, "-o", tmp_path / "grid.png", check=True).stdout
    assert "No space left" in cli("preview", pets, "-o", "/dev/full").stderr
