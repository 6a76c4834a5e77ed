"""Every array format, beside the libraries that write it."""

import csv
import gzip
import hashlib
import json
import random
import struct

import numcodecs
import numpy as np
import pytest
import stores
import zarr
from stores import DTYPES, N5_DTYPES, assert_same, noise, read

import ringfeed

N5_COMPRESSIONS = [
    *({"type": name} for name in ("raw", "gzip", "zstd", "bzip2", "xz")),
    {"type": "gzip", "useZlib": True},
    {"type": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1},
]
COMPRESSORS = [None, *(getattr(numcodecs, name)() for name in ("GZip", "Zlib", "Zstd", "Blosc", "BZ2", "LZMA"))]


def random_shapes(rng):
    axes = rng.randint(2, 5)
    shape = [rng.randint(2, 40 // axes - 2) for _ in range(axes)]
    return shape, [rng.randint(max(1, extent // 3), extent + 1) for extent in shape]


def random_fill(rng, dtype):
    return {"b": True, "i": -3, "u": 3, "f": rng.choice(["NaN", "-Infinity", 0.5]), "c": [0.5, "NaN"]}[dtype.kind]


def check_store(rng, path, store):
    """Writes a part of the array, so that some chunks are missing, and reads it as rows and as patches."""
    part = tuple(slice(rng.randint(0, extent // 2), None) for extent in store.shape)
    store[part] = noise(np.empty(store.shape)[part].shape, store.dtype.name, rng.getrandbits(32))
    values = np.asarray(store[...])
    assert_same(read(ringfeed.Arrays(path))[0], values)

    extents = values.shape[rng.randint(0, values.ndim - 2) :]
    shape = [rng.randint(1, extent) for extent in extents]
    stride = [rng.randint(max(1, extent // 3), extent + 1) for extent in extents]
    (patches,) = read(ringfeed.Patches(path, shape=shape, stride=stride), cache=rng.random() < 0.5)
    assert_same(patches, stores.cut(values, shape, stores.grid(extents, shape, stride)))


@pytest.mark.parametrize("seed", range(14))
def test_n5_reads_as_in_tensorstore(tmp_path, seed):
    rng = random.Random(seed)
    store = stores.create_n5(tmp_path, *random_shapes(rng), N5_DTYPES[seed % 10], N5_COMPRESSIONS[seed % 7])
    check_store(rng, tmp_path, store)


@pytest.mark.parametrize("seed", range(14))
def test_zarr_v2_reads_as_in_zarr_python(tmp_path, seed):
    rng = random.Random(seed)
    shape, chunks = random_shapes(rng)
    dtype = np.dtype(DTYPES[seed]).newbyteorder(rng.choice("<>"))
    store = zarr.create_array(
        tmp_path,
        zarr_format=2,
        shape=shape,
        chunks=tuple(chunks),
        dtype=dtype,
        order=rng.choice("CF"),
        compressors=COMPRESSORS[seed % 7],
        fill_value=np.nan if dtype.kind in "fc" else 1,
        chunk_key_encoding={"name": "v2", "separator": rng.choice("./")},
    )
    check_store(rng, tmp_path, store)


@pytest.mark.parametrize("seed", range(28))
def test_zarr_v3_reads_as_in_tensorstore(tmp_path, seed):
    def named(name, **configuration):
        return {"name": name, "configuration": configuration}

    def to_bytes():
        return named("bytes", endian=rng.choice(["little", "big"]))

    rng = random.Random(seed)
    shape, chunks = random_shapes(rng)
    dtype = np.dtype(DTYPES[seed % 14])
    codecs = [named("transpose", order=rng.sample(range(len(shape)), len(shape))) for _ in range(rng.randint(0, 2))]
    codecs += [to_bytes(), *map(named, rng.sample(["gzip", "zstd", "blosc", "crc32c"], rng.randint(0, 2)))]
    if seed >= 14:
        index = [to_bytes(), named("crc32c")][: rng.randint(1, 2)]
        place = rng.choice(["start", "end"])
        codecs = [
            named("sharding_indexed", chunk_shape=chunks, codecs=codecs, index_codecs=index, index_location=place)
        ]
        chunks = [extent * rng.randint(1, 3) for extent in chunks]
    metadata = {
        "shape": shape,
        "data_type": dtype.name,
        "chunk_grid": named("regular", chunk_shape=chunks),
        "chunk_key_encoding": named(rng.choice(["default", "v2"]), separator=rng.choice("./")),
        "fill_value": random_fill(rng, dtype),
        "codecs": codecs,
    }
    check_store(rng, tmp_path, stores.create(tmp_path, "zarr3", metadata))


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_reads_as_in_numpy(tmp_path, dtype):
    values = noise((9, 3, 4), dtype)
    forms = [values.astype(values.dtype.newbyteorder(end), order) for end in "<>" for order in "CF"]
    paths = [stores.write_npy(tmp_path / str(number), form) for number, form in enumerate(forms)]
    for field in read(ringfeed.Arrays(*paths)):
        assert_same(field, values)


@pytest.mark.parametrize(("shape", "order"), [((3001, 111), "C"), ((2, 3, 1_500_000), "C"), ((4001, 2200), "F")])
def test_a_npy_file_of_many_chunks_reads_whole(tmp_path, shape, order):
    values = np.asarray(np.arange(np.prod(shape), dtype=np.int32).reshape(shape), order=order)
    path = stores.write_npy(tmp_path / "big.npy", values)
    assert np.array_equal(read(ringfeed.Arrays(path), min(len(values), 512), cache=False)[0], values)


@pytest.mark.parametrize(("code", "dtype"), [(8, "u1"), (9, "i1"), (11, "i2"), (12, "i4"), (13, "f4"), (14, "f8")])
def test_idx_reads_plain_and_gzipped(tmp_path, code, dtype):
    values = noise((7, 2, 3), dtype)
    content = stores.idx_bytes(values, code)
    (tmp_path / "plain").write_bytes(content)
    (tmp_path / "packed").write_bytes(gzip.compress(content))
    for field in read(ringfeed.Arrays(tmp_path / "plain", tmp_path / "packed")):
        assert_same(field, values)


def test_n5_has_reversed_axes_and_big_endian_blocks_that_may_be_cropped_or_missing(tmp_path):
    values = noise((3, 5, 7))
    metadata = {"dimensions": [7, 5, 3], "blockSize": [4, 3, 2], "dataType": "uint16", "compression": {"type": "raw"}}
    (tmp_path / "attributes.json").write_text(json.dumps(metadata))
    expected = np.zeros_like(values)
    for key, box in {"0/0/0": np.s_[:2, :3, :4], "1/1/1": np.s_[2:, 3:, 4:], "1/0/0": np.s_[:1, :2, 4:6]}.items():
        block = expected[box] = values[box]
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).write_bytes(struct.pack(">HH3I", 0, 3, *block.shape[::-1]) + block.astype(">u2").tobytes())
    assert_same(ringfeed.Patches(tmp_path, shape=values.shape)[0][0], expected)


def test_public_arrays_match_their_digests_or_are_refused_by_name(test_data):
    refused = {name: name for name in ("pcodec", "zfpy", "optional", "adler32", "fletcher32")} | {"cities": "string"}
    checked = 0
    for table in sorted(test_data.glob("*/ARRAYS.tsv")):
        for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t"):
            path = table.parent / row["path"]
            if name := next((name for part, name in refused.items() if part in row["path"]), None):
                with pytest.raises(ringfeed.UnsupportedError, match=f'{name}" is not supported'):
                    ringfeed.Arrays(path)
                continue
            (values,) = read(ringfeed.Arrays(path))
            values = values.T if row["format"] == "n5" else values
            if row["read_by"] == "unread":  # Old N5 metadata, with the same blocks as its later versions.
                assert_same(values, np.repeat(np.repeat(np.uint8([[0, 2], [1, 3]]), [5, 2], 0), [4, 1], 1))
                continue
            got = values.dtype.name, "x".join(map(str, values.shape)), hashlib.sha256(values.tobytes()).hexdigest()
            assert got == (row["dtype"], row["shape"], row["sha256_c_order_le"]), path
            checked += 1
    assert checked >= 40


def test_mnist_reads_from_its_original_files(test_data):
    paths = [test_data / "mnist" / name for name in ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz")]
    images, labels = read(ringfeed.Arrays(*paths), 256, cache=False)
    assert images.shape == (10000, 28, 28)
    assert images.tobytes() == gzip.decompress(paths[0].read_bytes())[16:]
    assert labels[:8].tolist() == [7, 2, 1, 0, 4, 1, 4, 9]
