"""The daemon's scan of an image folder."""

import os

import numpy as np
import pytest
from samples import numbers, write_image
from torchvision import datasets
from torchvision.transforms import PILToTensor

import ringfeed


def relative(dataset, root):
    return [(os.path.relpath(path, root), label) for path, label in dataset.samples]


def test_a_clean_tree_is_listed_as_by_torchvision(tmp_path):
    names = ["b/10.png", "b/9.PNG", "b/Z.JPG", "b/x/1.bmp", "b/x-y/1.png", "b/x/y/1.webp", "B/é.jpeg", "a b/猫.png"]
    for name in [*names, "ü/1.tif", "a/1.png", "a/1.2.png", "loose.png"]:
        write_image(tmp_path / "root" / name, 0)
    (tmp_path / "root/a/notes.txt").touch()
    write_image(tmp_path / "elsewhere/1.png", 0)
    (tmp_path / "root/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "root/a/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "root/a/link.png").symlink_to(tmp_path / "elsewhere/1.png")
    (tmp_path / "root/a/dangling.png").symlink_to(tmp_path / "nowhere")
    ours, theirs = ringfeed.ImageFolder(tmp_path / "root"), datasets.ImageFolder(tmp_path / "root")
    assert list(ours.samples) == theirs.samples
    assert (ours.classes, ours.class_to_idx, ours.targets.tolist()) == (
        theirs.classes,
        theirs.class_to_idx,
        theirs.targets,
    )


def test_hidden_entries_and_loops_are_skipped_and_an_empty_class_keeps_its_number(tmp_path):
    root = tmp_path / "train"
    for name in ["a/1.png", "c/sub/2.png", ".ipynb_checkpoints/3.png", "a/.cache/4.png", "__MACOSX/a/5.png"]:
        write_image(root / name, 0)
    write_image(tmp_path / "validation/a/6.png", 0)
    (root / "a/._1.png").write_bytes(b"resource fork")
    (root / "b").mkdir()
    for link, target in [
        ("a/self", "."),
        ("a/root", ".."),
        ("a/above", "../.."),
        ("c/again", "sub"),
        ("c/knot", "knot"),
    ]:
        (root / link).symlink_to(target)
    dataset = ringfeed.ImageFolder(root)
    assert dataset.classes == ["a", "b", "c"]
    assert relative(dataset, root) == [("a/1.png", 0), ("c/sub/2.png", 2)]


def test_a_torchvision_objects_samples_are_taken_as_they_are(tmp_path):
    for number, name in enumerate([".hidden/1.png", "a/1.png", "a/2.png"]):
        write_image(tmp_path / name, number)
    dataset = datasets.ImageFolder(tmp_path, PILToTensor())
    dataset.samples.reverse()
    ((images, labels),) = ringfeed.DataLoader(dataset, 3)
    assert (numbers(images), labels.tolist()) == ([2, 1, 0], [1, 1, 0])


def test_names_that_are_not_utf8_and_relative_roots_work(tmp_path, monkeypatch):
    path = write_image(tmp_path / "root" / os.fsdecode(b"caf\xe9") / os.fsdecode(b"\xff.png"), 9)
    monkeypatch.chdir(tmp_path)
    dataset = ringfeed.ImageFolder("root")
    assert dataset.paths == [str(path)]
    assert numbers(ringfeed.DataLoader(dataset).peek()[0]) == [9]
    path.unlink()
    with pytest.raises(ringfeed.DataError) as caught:
        ringfeed.DataLoader(dataset).peek()
    assert str(path) in str(caught.value)


def test_a_new_scan_sees_files_added_since_the_last(tmp_path):
    for count in range(1, 6):
        write_image(tmp_path / "a" / "deep" / f"{count}.png", 0)
        assert len(ringfeed.ImageFolder(tmp_path)) == count


def test_a_wrong_root_is_a_clear_error(tmp_path):
    with pytest.raises(ringfeed.DataError, match="missing: No such file"):
        ringfeed.ImageFolder(tmp_path / "missing")
    write_image(tmp_path / "flat.png", 0)
    with pytest.raises(ringfeed.DataError, match="use Images"):
        ringfeed.ImageFolder(tmp_path)
    with pytest.raises(ringfeed.DataError, match="Not a directory"):
        ringfeed.ImageFolder(tmp_path / "flat.png")


def test_a_named_pipe_is_a_bad_sample_not_a_hang(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(ringfeed.DataError, match="not a regular file"):
        ringfeed.DataLoader(ringfeed.Images([tmp_path / "pipe.png"], [0])).peek()


def test_samples_that_are_not_pairs_are_refused_as_by_torchvision(tmp_path):
    path = write_image(tmp_path / "a" / "0.png", 0)
    data = datasets.ImageFolder(tmp_path, PILToTensor())
    data.samples = [(str(path), 0, "more")]
    for read in (lambda: data[0], lambda: ringfeed.DataLoader(data)):
        with pytest.raises(ValueError, match="too many values"):
            read()


@pytest.mark.parametrize(("path", "words"), [("a\0b.png", "null byte"), (3, "not int")])
def test_what_is_no_path_is_refused(tmp_path, path, words):
    write_image(tmp_path / "a" / "0.png", 0)
    data = datasets.ImageFolder(tmp_path, PILToTensor())
    data.samples = [(path, 0)]
    with pytest.raises(ringfeed.ArgumentError, match=f"not a path.*{words}"):
        ringfeed.DataLoader(data)


@pytest.mark.parametrize(("label", "native"), [(-(2**63), True), (np.int64(7), True), (True, False), (0.5, False)])
def test_samples_may_have_any_kind_of_path_and_label(tmp_path, label, native):
    path = write_image(tmp_path / "a" / os.fsdecode(b"\xff\xc3\xa9.png"), 5)
    data = datasets.ImageFolder(tmp_path, PILToTensor())
    data.samples = [(path, label), [str(path), label], (os.fsencode(path), label)]
    loader = ringfeed.DataLoader(data, 3)
    images, labels = loader.peek()
    assert (loader.native, numbers(images), labels.tolist()) == (native, [5] * 3, [label] * 3)
