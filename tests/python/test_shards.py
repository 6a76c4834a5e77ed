"""WebDataset tars give the samples that Python's tarfile and Pillow find in them."""

import bz2
import gzip
import io
import lzma
import tarfile

import pytest
import torch
from PIL import Image
from samples import labels_of, numbers, on_ranks, one_hot, write_tar
from torchvision.transforms import v2

import ringfeed


def picture(number, kind="png"):
    file = io.BytesIO()
    Image.new("RGB", (8, 8), (number, 0, 7)).save(file, kind)
    return file.getvalue()


def pairs(labels, prefix="", shift=0):
    for label in labels:
        yield f"{prefix}{label}.png", picture(label + shift)
        yield f"{prefix}{label}.cls", b"%d" % label


def seen(loader):
    return [pair for images, labels in loader for pair in zip(numbers(images), labels.tolist(), strict=True)]


def labels_in(pattern):
    return labels_of(ringfeed.DataLoader(ringfeed.Shards(pattern), 4))


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_names_are_read_in_every_format(tmp_path, form):
    # Two samples that differ only in the part of the name that a plain header has no room for.
    folders = [f"{'é' * 55}/{letter}/{'x' * 95}" for letter in "ab"]
    members = [member for folder in folders for member in pairs([3], folder)]
    path = write_tar(tmp_path / "a.tar", [*members, *pairs([5])], format=form, pax_headers={"comment": "global"})
    assert seen(ringfeed.DataLoader(ringfeed.Shards(path), 2)) == [(3, 3), (3, 3), (5, 5)]


def test_members_are_grouped_by_webdatasets_rule(tmp_path):
    members = [
        ("README.md", b"no sample"),
        ("__meta__/0.cls", b"9"),
        ("v1.0", {"type": tarfile.DIRTYPE}),
        ("v1.0/a.cls", b" -1\n"),
        ("v1.0/._a.png", b"a resource fork"),
        ("v1.0/a.mask.png", picture(9)),
        ("v1.0/a.BMP", picture(1, "bmp")),
        ("v1.0/b.jpg", {"type": tarfile.SYMTYPE, "linkname": "x" * 200}),
        ("v1.0/b.bmp", picture(9, "bmp")),
        ("v1.0/b.png", picture(2)),
        ("v1.0/b.json", b"{}"),
        ("v1.0/b.cls", b"20"),
    ]
    path = write_tar(tmp_path / "a.tar", members, format=tarfile.GNU_FORMAT)
    assert seen(ringfeed.DataLoader(ringfeed.Shards(path), 2)) == [(1, -1), (2, 20)]


def test_patterns_name_shards_in_order(tmp_path, monkeypatch):
    folder = tmp_path / "[odd] {name}"
    for number in (8, 9, 10):
        write_tar(folder / f"s-{number:02}.tar", pairs([number]))
    write_tar(folder / "s-empty.tar", [])
    monkeypatch.chdir(folder)
    assert labels_in("s-*.tar") == labels_in("s-{08..10}.tar") == [8, 9, 10]
    assert labels_in(["s-{10,empty,08}.tar", "s-?9.tar"]) == [10, 8, 9]
    with pytest.raises(ringfeed.DataError, match=r"no file matches .*s-11\.tar"):
        ringfeed.Shards("s-{08..11}.tar")
    for pattern, words in [("s-{10..08}.tar", "rising range"), ([], "no file"), (3, "must be a path")]:
        with pytest.raises(ringfeed.ArgumentError, match=words):
            ringfeed.Shards(pattern)


def test_samples_are_indexed_weighted_and_dealt_like_any_others(tmp_path):
    for number in range(3):
        write_tar(tmp_path / f"{number}.tar", pairs(range(4 * number, 4 * number + 4)))
    shards = ringfeed.Shards(tmp_path / "*.tar", v2.Compose([v2.CenterCrop(3), v2.PILToTensor()]))
    image, label = shards[-2]
    assert (len(shards), image.shape, numbers(image[None]), label) == (12, (3, 3, 3), [10], 10)

    def draw(rank, place):
        return seen(ringfeed.DataLoader(shards, 4, sampler=ringfeed.Weighted(one_hot(12, 3, 8), 64), **place))

    assert [set(drawn) for drawn in on_ranks(2, draw)] == [{(3, 3), (8, 8)}] * 2


def test_the_config_file_can_declare_shards(tmp_path, configured):
    for number in range(2):
        write_tar(tmp_path / f"{number}.tar", pairs([number]))
    configured('datasets: {train: {shards: {pattern: "{0..1}.tar", transform: [center_crop: 2]}}}')
    ((images, labels),) = ringfeed.DataLoader(ringfeed.Named("train"), 2)
    assert (images.shape, numbers(images), labels.tolist()) == ((2, 3, 2, 2), [0, 1], [0, 1])


def test_a_rewritten_shard_gives_the_new_content_or_an_error(tmp_path):
    path = write_tar(tmp_path / "a.tar", pairs([1, 2]))
    shards = ringfeed.Shards(path)
    loader = ringfeed.DataLoader(shards, 2)
    assert seen(loader) == [(1, 1), (2, 2)]
    write_tar(path, [("moves.txt", b"the offsets"), *pairs([1, 2], shift=50)])
    assert seen(loader) == [(51, 1), (52, 2)]
    write_tar(path, pairs([3, 4]))
    with pytest.raises(ringfeed.DataError, match=r"1\.png in .*a\.tar.*rewritten"):
        seen(loader)
    assert seen(ringfeed.DataLoader(shards, 2)) == [(3, 3), (4, 4)]


def test_a_bad_image_is_named_or_skipped(tmp_path):
    shards = ringfeed.Shards(write_tar(tmp_path / "a.tar", [*pairs([1]), ("2.jpg", b"text"), ("2.cls", b"2")]))
    with pytest.raises(ringfeed.DataError, match=r"2\.jpg in .*a\.tar \(index 1\)"):
        seen(ringfeed.DataLoader(shards, 2))
    assert seen(ringfeed.DataLoader(shards, 2, on_error="skip")) == [(1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (gzip.compress, "`gzip -dc"),
        (bz2.compress, "`bzip2 -dc"),
        (lzma.compress, "`xz -dc"),
        (lambda tar: b"", "empty"),
        (lambda tar: b"words " * 200, "not a tar"),
        (lambda tar: tar[:520], r"truncated within 1\.png"),
        (lambda tar: tar[:2048], "truncated"),
        (lambda tar: tar[:2048] + b"?" + tar[2049:], "header at byte 2048"),
        (lambda tar: tar[:2048] + bytes(512) + tar[2560:], "header at byte 2048"),
    ],
)
def test_a_bad_tar_is_refused_with_the_cause(tmp_path, damage, words):
    path = write_tar(tmp_path / "a.tar", pairs([1, 2]))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ringfeed.DataError, match=rf"a\.tar: .*{words}"):
        ringfeed.Shards(path)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ([("a.png", b""), ("b.png", b""), ("a.cls", b"1")], r"sample a has no \.cls"),
        ([("a.cls", b"1"), ("a.gif", b"")], r"sample a has no \.jpg"),
        ([("a.png", b""), ("a.cls", b"cat")], r"a\.cls does not hold a whole number"),
        ([("a.png", b""), ("a.png", b"")], "twice"),
        ([("a.png", {"pax_headers": {"GNU.sparse.major": "1"}})], "sparse"),
        ([("a.txt", b"")], "no image"),
    ],
)
def test_incomplete_samples_are_refused_with_their_key(tmp_path, members, words):
    with pytest.raises(ringfeed.DataError, match=words):
        ringfeed.Shards(write_tar(tmp_path / "a.tar", members))


def test_webdatasets_own_sample_matches_tarfile_and_pillow(test_data):
    path = test_data / "webdataset" / "sample.tar"
    ((images, labels),) = ringfeed.DataLoader(ringfeed.Shards(path), 100)
    with tarfile.open(path) as tar:
        keys = [name.removesuffix(".cls") for name in tar.getnames() if name.endswith(".cls")]
        assert len(keys) == 90
        assert labels.tolist() == [int(tar.extractfile(f"{key}.cls").read()) for key in keys]
        pictures = [Image.open(io.BytesIO(tar.extractfile(f"{key}.png").read())).convert("RGB") for key in keys]
    assert torch.equal(images, torch.stack([v2.functional.pil_to_tensor(one) for one in pictures]))
    with pytest.raises(ringfeed.DataError, match="gzip -dc"):
        ringfeed.Shards(path.with_suffix(".tgz"))


def test_a_hole_in_a_tar_is_not_taken_for_its_end(tmp_path):
    path = write_tar(tmp_path / "a.tar", pairs(range(30)), format=tarfile.USTAR_FORMAT)
    with path.open("r+b") as file:
        file.seek(8192)
        file.write(bytes(4096))
    with pytest.raises(ringfeed.DataError, match="byte 8192 is damaged"):
        labels_in(path)
