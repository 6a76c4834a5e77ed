"""Arrays written by tensorstore, zarr-python and numpy, and ways to read them back through a loader."""

import itertools
import json
import struct

import numpy as np
import tensorstore
import torch

import ringfeed

N5_DTYPES = ["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"]
DTYPES = [*N5_DTYPES, "bool", "float16", "complex64", "complex128"]


def noise(shape, dtype="uint16", seed=0):
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = rng.normal(size=shape)
    return {"b": values > 0, "f": values, "c": values + 1j * rng.normal(size=shape)}[dtype.kind].astype(dtype)


def create(path, driver, metadata):
    kvstore = {"driver": "file", "path": str(path)}
    spec = {"driver": driver, "kvstore": kvstore, "metadata": metadata, "context": {"file_io_sync": False}}
    return tensorstore.open(spec, create=True, delete_existing=True).result()


def create_n5(path, shape, chunks, dtype, compression):
    """With its axes in numpy's order."""
    metadata = {"dimensions": shape[::-1], "blockSize": chunks[::-1], "dataType": dtype, "compression": compression}
    return create(path, "n5", metadata).T


def write_n5(path, values, chunks, compression="gzip"):
    create_n5(path, values.shape, chunks, values.dtype.name, {"type": compression})[...] = values
    return path


def write_sharded(path, values, chunks):
    codec = {"name": "sharding_indexed", "configuration": {"chunk_shape": chunks}}
    grid = {"name": "regular", "configuration": {"chunk_shape": [2 * extent for extent in chunks]}}
    metadata = {"shape": values.shape, "data_type": values.dtype.name, "chunk_grid": grid, "codecs": [codec]}
    create(path, "zarr3", metadata)[...] = values
    return path


def write_npy(path, values):
    with open(path, "wb") as file:
        np.save(file, values)
    return path


def idx_bytes(values, code=8):
    """`code` is the format's for the values' type."""
    header = struct.pack(f">HBB{values.ndim}I", 0, code, values.ndim, *values.shape)
    return header + values.astype(values.dtype.newbyteorder(">")).tobytes()


def hollow_zarr(folder, shape, chunks, compressor=None):
    """An array of bytes whose chunks are all missing, and so read as 7."""
    folder.mkdir()
    metadata = {"zarr_format": 2, "shape": shape, "chunks": chunks, "dtype": "|u1", "fill_value": 7, "order": "C"}
    (folder / ".zarray").write_text(json.dumps({**metadata, "compressor": compressor, "filters": None}))
    return folder


def epoch(loader):
    """All of an epoch's samples, as one array per field."""
    return [np.concatenate([tensor.numpy() for tensor in field]) for field in zip(*loader, strict=True)]


def read(dataset, batch_size=32, **options):
    with ringfeed.DataLoader(dataset, batch_size, **options) as loader:
        return epoch(loader)


def grid(extents, shape, stride):
    axes = zip(extents, shape, stride, strict=True)
    return list(itertools.product(*([*range(0, extent - size, step), extent - size] for extent, size, step in axes)))


def cut(values, shape, origins):
    boxes = ([slice(first, first + size) for first, size in zip(origin, shape, strict=True)] for origin in origins)
    return np.stack([values[..., *box] for box in boxes])


def assert_same(got, expected):
    got = got.numpy() if isinstance(got, torch.Tensor) else got
    np.testing.assert_array_equal(got, expected.astype(expected.dtype.newbyteorder("=")), strict=True)
