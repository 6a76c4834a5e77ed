"""Arrays and Patches as datasets: their arguments, the cache, and files that change or are damaged."""

import gzip
import json
import os
import shutil
from functools import partial

import numpy as np
import pytest
import stores
import torch
import zarr
from daemons import settled, wait_for
from processes import bytes_read
from stores import assert_same, epoch, noise, read, write_n5, write_npy, write_sharded
from torch.utils.data import ConcatDataset, Subset

import ringfeed
from ringfeed import ArgumentError, Arrays, DataError, DataLoader, Patches, UnsupportedError

WRITERS = [write_npy, partial(write_n5, chunks=(4, 4)), partial(write_sharded, chunks=(2, 4))]


def test_patches_are_the_same_box_of_each_array_with_leading_axes_whole(tmp_path):
    raw, mask = noise((2, 9, 11)), noise((9, 11), "bool")
    origins = [(5, 6), (0, 0), (2, 3), (2, 3)]
    paths = write_n5(tmp_path / "raw", raw, (1, 4, 4)), write_sharded(tmp_path / "mask", mask, (3, 2))
    data = Patches(*paths, shape=(4, 5), origins=torch.tensor(origins), dtype=[torch.float32, None])
    got = read(data)
    assert_same(got[0], stores.cut(raw, (4, 5), origins).astype(np.float32))
    assert_same(got[1], stores.cut(mask, (4, 5), origins))
    assert_same(data[-4][1], mask[5:, 6:])
    assert len(Patches(*paths, shape=(4, 5))) == 3 * 3
    assert len(Patches(*paths, shape=(4, 5), stride=1)) == 6 * 7


def test_dtype_casts_as_numpy_does_and_floats_stop_at_an_integers_ends(tmp_path):
    values = np.array([0, 1.5, 2.75, 127])
    for target in stores.DTYPES:
        assert_same(read(Arrays(write_npy(tmp_path / target, values), dtype=target))[0], values.astype(target))
    wild = write_npy(tmp_path / "wild", np.array([np.nan, -np.inf, 1e30, -1.5]))
    assert read(Arrays(wild, dtype=np.int8))[0].tolist() == [0, -128, 127, -1]


def test_balanced_takes_the_second_array_for_labels_through_subset_and_concat(tmp_path):
    rows, labels = write_npy(tmp_path / "x", np.arange(20)), np.repeat([0, 1], [17, 3])
    for dtype in ("uint8", "float32"):
        data = Arrays(rows, write_npy(tmp_path / dtype, labels.astype(dtype)))
        numbers, drawn = read(ConcatDataset([Subset(data, range(10, 20)), data]), sampler=ringfeed.Balanced())
        assert drawn.tolist() == labels[numbers].tolist()
        assert drawn.sum() == 15
    with pytest.raises(ArgumentError, match="labels"):
        read(Arrays(rows, write_npy(tmp_path / "y", labels / 2)), sampler=ringfeed.Balanced())


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("cache", [True, False])
def test_a_rewritten_array_is_never_served_stale(tmp_path, own_daemon, write, cache):
    daemon = own_daemon("--workers", 2)
    path, versions = tmp_path / "array", [noise((8, 8), seed=seed) for seed in range(4)]
    versions[1][4:] = 0  # Its chunks vanish, and come back in the next version.
    settled(write(path, versions[0]))
    with DataLoader(Arrays(path), 8, cache=cache) as loader:
        for number in range(3):
            assert_same(epoch(loader)[0], versions[number])
            wait_for(lambda number=number: daemon.status()["loaders"][0]["batches"] >= number + 2)
            settled(write(path, versions[number + 1]))
    assert_same(read(Arrays(path), cache=cache)[0], versions[3])


def test_an_array_may_change_its_encoding_between_epochs_but_not_its_shape(tmp_path):
    with DataLoader(Arrays(write_n5(tmp_path, noise((8, 8)), (4, 4))), 8) as loader:
        epoch(loader)
        write_n5(tmp_path, noise((8, 8), seed=1), (3, 5), "xz")
        assert_same(epoch(loader)[0], noise((8, 8), seed=1))
        write_n5(tmp_path, noise((8, 7)), (4, 4))
        with pytest.raises(DataError, match="changed its shape"):
            epoch(loader)


@pytest.mark.parametrize("cache", [True, False])
def test_a_chunk_is_read_once_for_all_patches_and_kept_only_if_wanted(tmp_path, own_daemon, cache):
    values = noise((512, 512))
    settled(write_n5(tmp_path, values, (128, 128), "raw"))
    daemon = own_daemon("--workers", 2)
    data = Patches(tmp_path, shape=(64, 64), stride=32)
    for run in range(2):
        before = bytes_read(daemon.pid)
        read(data, 64, shuffle=True, cache=cache)
        wait_for(lambda: not daemon.status()["loaders"])
        assert round((bytes_read(daemon.pid) - before) / values.nbytes) == (0 if cache and run else 1)
    assert daemon.status()["cache_bytes"] // values.nbytes == cache


def test_a_small_cache_keeps_to_its_budget_and_changes_no_byte(tmp_path, own_daemon):
    values = noise((256, 256))
    daemon = own_daemon("--cache", "32 KiB")
    (patches,) = read(Patches(write_n5(tmp_path, values, (32, 32)), shape=(48, 48)), 4)
    assert_same(patches, stores.cut(values, (48, 48), stores.grid(values.shape, (48, 48), (48, 48))))
    assert 0 < daemon.status()["cache_bytes"] <= 32 * 1024


def test_a_store_that_the_trainer_has_read_loads_all_the_same(tmp_path):
    zarr.create_array(tmp_path, data=noise((12, 12)), chunks=(2, 3), shards=(4, 6))
    values = zarr.open_array(tmp_path)[...]
    assert_same(read(Arrays(tmp_path), num_workers=2, timeout=20)[0], values)


def test_the_config_declares_arrays_and_patches(tmp_path, configured):
    values = noise((4, 6), "uint8")
    write_n5(tmp_path / "cells", values, (3, 3))
    configured(
        "datasets:\n"
        "  rows: {arrays: {paths: [cells, cells], dtype: [float32, null]}}\n"
        "  boxes: {patches: {paths: cells, shape: [2, 2], origins: [0, 1, 2, 4]}}\n"
    )
    floats, stored = read(ringfeed.Named("rows"))
    assert_same(floats, values.astype(np.float32))
    assert_same(stored, values)
    assert_same(read(ringfeed.Named("boxes"))[0], stores.cut(values, (2, 2), [(0, 1), (2, 4)]))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"shape": (5, 2)}, "does not fit into"),
        ({"shape": (1, 1, 1)}, "shape has 3 axes"),
        ({"shape": (0, 2)}, "above zero"),
        ({"stride": (1,)}, "stride must be 2 numbers"),
        ({"stride": 1, "origins": [(0, 0)]}, "not both"),
        ({"origins": [(0, 0), (3, 0)]}, r"patch 1 has the origin \[3, 0\]"),
        ({"origins": [(-1, 0)]}, "is not within"),
        ({"origins": [0, 0]}, "rows of 2 numbers"),
        ({"dtype": torch.bfloat16}, "bfloat16"),
        ({"dtype": [None, None]}, "2 dtypes for 1 paths"),
        ({"dtype": "float32"}, "complex numbers"),
    ],
)
def test_bad_arguments_are_named(tmp_path, arguments, words):
    with pytest.raises(ArgumentError, match=words):
        Patches(write_npy(tmp_path / "x", noise((4, 6), "complex64")), **{"shape": (2, 2), **arguments})


def test_what_cannot_be_opened_is_named(tmp_path):
    good = write_npy(tmp_path / "good", noise((4, 6)))
    (tmp_path / "short").write_bytes(good.read_bytes()[:-1])
    (tmp_path / "text").write_text("1,2,3")
    (tmp_path / "bomb").write_bytes(gzip.compress(b"\0\0\x08\x02" + b"\x00\xff\xff\xff" * 2))
    zarr.create_group(tmp_path / "group")
    attributes = write_n5(tmp_path / "n5", noise((4, 6)), (2, 2)) / "attributes.json"
    for name, change in {"lz4": {"compression": {"type": "lz4"}}, "huge": {"blockSize": [2**31, 2**31]}}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / attributes.name).write_text(json.dumps(json.loads(attributes.read_text()) | change))
    for paths, error, words in [
        ([], ArgumentError, "got 0 paths"),
        ([good, write_npy(tmp_path / "long", noise(5))], ArgumentError, "number of rows"),
        ([write_npy(tmp_path / "words", np.array(["a"]))], UnsupportedError, '"<U1"'),
        ([write_npy(tmp_path / "records", np.zeros(2, "i4,f4"))], UnsupportedError, "structured"),
        (["lz4"], UnsupportedError, '"lz4"'),
        (["absent"], DataError, "absent: No such file"),
        (["short"], DataError, "short: it is cut short"),
        (["text"], DataError, "text: it is not a .npy file"),
        (["bomb"], DataError, "Run gunzip"),
        (["group"], DataError, "Zarr group"),
        (["huge"], DataError, "beyond the limit"),
    ]:
        with pytest.raises(error, match=words):
            Arrays(*(tmp_path / path for path in paths))


@pytest.mark.parametrize("compression", ["raw", "gzip", "zstd", "bzip2", "xz"])
def test_a_damaged_chunk_is_named_or_skipped(tmp_path, compression):
    values = noise((8, 8))
    chunk = write_n5(tmp_path, values, (4, 8), compression) / "0" / "1"
    chunk.write_bytes(chunk.read_bytes()[:-9])
    with pytest.raises(DataError, match=f"row 4 of .*{chunk}: .*(damaged|should hold)"):
        read(Arrays(tmp_path))
    (((rows,), indices),) = DataLoader(Arrays(tmp_path), 8, on_error="skip", return_indices=True, seed=0)
    assert indices.max() < 4
    assert_same(rows, values[indices])


def test_a_shard_with_a_wrong_checksum_is_an_error_and_so_is_a_deleted_array(tmp_path):
    shard = write_sharded(tmp_path / "array", noise((4, 4)), (2, 2)) / "c" / "0" / "0"
    content = bytearray(shard.read_bytes())
    content[-10] ^= 1
    shard.write_bytes(content)
    with DataLoader(Arrays(tmp_path / "array")) as loader:
        with pytest.raises(DataError, match="crc32c checksum"):
            epoch(loader)
        shutil.rmtree(tmp_path / "array")
        with pytest.raises(DataError, match="No such file"):
            epoch(loader)


def test_writes_through_a_memory_map_show_in_the_next_epoch(tmp_path):
    mapped = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.int32, (8, 2))
    mapped[:] = 0
    settled(tmp_path / "a.npy")
    loader = DataLoader(Arrays(tmp_path / "a.npy"), 4)
    for value in range(1, 5):
        mapped[:] = value
        assert torch.cat([rows for (rows,) in loader]).unique().tolist() == [value]


@pytest.mark.parametrize("size", [200, 128 + 64 * 1024 - 100], ids=["pages", "within the last page"])
def test_a_file_that_is_cut_short_during_an_epoch_is_an_error_for_the_rows_that_are_gone(tmp_path, size):
    values = noise((1024, 64), "uint8")
    path = write_npy(tmp_path / "a.npy", values)
    batches = iter(DataLoader(Arrays(path), 4))
    assert_same(next(batches)[0], values[:4])
    os.truncate(path, size)
    with pytest.raises(DataError, match="cut short"):
        list(batches)


def test_uncached_patches_get_a_deeper_ring_to_share_chunks_in(own_daemon, tmp_path):
    daemon = own_daemon("--workers", 2)
    data = Patches(write_npy(tmp_path / "x", np.zeros((4096, 4096), np.uint8)), shape=(512, 512))
    with ringfeed.DataLoader(data, 8, cache=False) as loader:
        loader.peek()
        assert [one["ring_slots"] for one in daemon.status()["loaders"] if one["ring_id"]] == [16]


@pytest.mark.parametrize("order", ["<", ">"], ids=["mapped", "in chunks"])
def test_a_file_that_gets_another_header_within_an_epoch_is_an_error(order, tmp_path):
    numbers = np.arange(400 * 1024).reshape(400, 1024)
    path = write_npy(tmp_path / "x", numbers.astype(f"{order}i4"))
    batches = iter(ringfeed.DataLoader(Arrays(path), cache=False))
    next(batches)
    write_npy(tmp_path / "new", numbers.astype(f"{order}f4")).replace(path)
    with pytest.raises(ringfeed.DataError, match="its header has changed during the epoch"):
        list(batches)
