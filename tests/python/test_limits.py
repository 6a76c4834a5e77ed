"""Past each limit comes a refusal that names it, before the daemon has taken the memory."""

import contextlib
import gzip
import io
import re
import socket
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from daemons import cli, frame, wait_for
from samples import labels_of, repeated, write_image
from stores import hollow_zarr
from torch.utils.data import ConcatDataset
from torchvision.transforms import v2

import ringfeed


def peak_mib(pid):
    fields = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()))
    return int(fields.get("VmHWM", fields["VmRSS"])) / 1024


@pytest.fixture
def limited(configured):
    """Starts a daemon with this config, which must then stay small and well."""
    started = []

    def start(config=""):
        started.append(configured(config, "--workers", 2))
        return started[-1]

    yield start
    for daemon in started:
        assert daemon.status()["pid"] == daemon.pid
        assert peak_mib(daemon.pid) < 100


def test_message(limited, tmp_path):
    limited("limits: {message: 64 KiB}")
    assert len(labels_of(ringfeed.DataLoader(repeated(tmp_path, [0] * 100), 50))) == 100
    with pytest.raises(ringfeed.ArgumentError, match=r"the dataset has \d+ bytes, and the limit is 65536 \(limits.mes"):
        labels_of(ringfeed.DataLoader(repeated(tmp_path, [0] * 10_000)))
    rows = ringfeed.Arrays(hollow_zarr(tmp_path / "rows", [10_000], [100]))
    with pytest.raises(ringfeed.ArgumentError, match=r"the sampler has \d+ bytes, and the limit is 65536"):
        labels_of(ringfeed.DataLoader(rows, sampler=ringfeed.Grouped([0] * 10_000)))


def test_a_frame_is_refused_by_its_header(limited, data):
    daemon = limited()
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(daemon.socket)
        client.sendall(frame(daemon.status()["protocol"], 2**32 - 1))
        assert b"4294967295 bytes is too large: the limit is 131072" in client.recv(1000)
    with pytest.raises(ringfeed.ArgumentError, match="the limit is 131072"):
        labels_of(ringfeed.DataLoader(data, job="x" * 200_000))


def test_image_pixels(limited, tmp_path):
    limited("limits: {image_pixels: 10_000}")
    for suffix in ("png", "jpg", "bmp", "webp"):
        paths = [write_image(tmp_path / f"{side}.{suffix}", 0, (side, 100)) for side in (100, 101)]
        batches = iter(ringfeed.DataLoader(ringfeed.Images(paths, [0, 1])))
        assert next(batches)[0].shape == (1, 3, 100, 100)
        with pytest.raises(ringfeed.DataError, match=rf"101\.{suffix}.*100 x 101 .* 10000 \(limits.image_pixels"):
            next(batches)


def test_a_small_file_of_a_billion_pixels_is_refused_by_default(limited, tmp_path):
    limited()
    content = bytearray(write_image(tmp_path / "a.png", 0).read_bytes())
    content[16:24] = struct.pack(">II", 32768, 32768)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ringfeed.DataError, match="32768 x 32768 pixels is too large: the limit is 178956970"):
        labels_of(ringfeed.DataLoader(ringfeed.Images([tmp_path / "a.png"], [0])))


def test_chunk(limited, tmp_path):
    limited("limits: {chunk: 1M}")
    assert ringfeed.Arrays(hollow_zarr(tmp_path / "fits", [4096, 1024], [1024, 1024]))[0][0].tolist() == [7] * 1024
    with pytest.raises(ringfeed.DataError, match=r"1073741824 bytes, and the limit is 1048576\..*limits.chunk"):
        len(ringfeed.Arrays(hollow_zarr(tmp_path / "large", [2**20, 1024], [2**20, 1024])))

    # A plain file is read in pieces, and a gzipped one is one chunk.
    np.save(content := io.BytesIO(), np.ones((2, 2**21), np.uint8))
    (tmp_path / "a.npy").write_bytes(content.getvalue())
    (tmp_path / "a.npy.gz").write_bytes(gzip.compress(content.getvalue()))
    assert ringfeed.Arrays(tmp_path / "a.npy")[1][0].sum() == 2**21
    with pytest.raises(ringfeed.DataError, match=r"limits\.chunk"):
        len(ringfeed.Arrays(tmp_path / "a.npy.gz"))


def test_a_chunk_or_a_count_of_samples_beyond_any_use_is_refused_by_default(limited, tmp_path):
    limited()
    with pytest.raises(ringfeed.DataError, match="beyond the limit of 1073741824"):
        len(ringfeed.Arrays(hollow_zarr(tmp_path / "chunk", [2**20, 2**20], [2**20, 2**20])))
    with pytest.raises(ringfeed.ArgumentError, match=r"1099511627776 samples .* limit is 4294967295"):
        len(ringfeed.Arrays(hollow_zarr(tmp_path / "rows", [2**40], [1024])))


def test_samples(limited, tmp_path):
    limited("limits: {samples: 1000}")
    full = repeated(tmp_path, [0, 1] * 500)
    assert len(labels_of(ringfeed.DataLoader(full, 500))) == 1000
    many = hollow_zarr(tmp_path / "many", [2**27], [2**20])
    for dataset in (repeated(tmp_path, [0] * 1001), ConcatDataset([full, full])):
        with pytest.raises(ringfeed.ArgumentError, match=r"the limit is 1000 \(limits.samples"):
            labels_of(ringfeed.DataLoader(dataset, shuffle=True))
    with pytest.raises(ringfeed.ArgumentError, match="the limit is 1000"):
        ringfeed.Arrays(many, many)
    with pytest.raises(ringfeed.ArgumentError, match=r"add up to 2000000000, and 1 to 1000 .*limits.samples"):
        labels_of(ringfeed.DataLoader(full, sampler=ringfeed.Balanced(per_class=10**9)))


def test_ring_memory(limited, data):
    daemon = limited("rings: {memory: 16M}")
    large = ringfeed.Images(data.paths, range(100), v2.Compose([v2.Resize(1000), v2.PILToTensor()]))
    with pytest.raises(ringfeed.DaemonError, match=r"needs 600\d{6} bytes, and 16777216 .* free.*rings.memory"):
        labels_of(ringfeed.DataLoader(large, 100))
    assert daemon.status()["ring_bytes"] == 0
    assert labels_of(ringfeed.DataLoader(data, 10)) == list(range(100))


def test_connections(limited, data):
    daemon = limited("limits: {connections: 3}")
    with contextlib.ExitStack() as stack:
        loaders = [stack.enter_context(ringfeed.DataLoader(data, 10)) for _ in range(4)]
        assert [len(loader) for loader in loaders[:3]] == [10] * 3
        with pytest.raises(ringfeed.DaemonError, match=r"you have 3 connections .*limits.connections"):
            len(loaders[3])
        assert labels_of(loaders[0]) == list(range(100))
        loaders[0].close()
        loaders[1].close()
        wait_for(lambda: cli("status").returncode == 0 and len(daemon.status()["loaders"]) == 1)
        assert labels_of(loaders[3]) == list(range(100))


@pytest.mark.parametrize("line", ["message: 0", "image_pixels: -1", "chunk: 2G", "samples: 1e6", "connections: 0"])
def test_a_limit_that_cannot_hold_is_refused_at_the_start(line, tmp_path):
    (tmp_path / "a.yaml").write_text(f"limits:\n  {line}\n")
    result = cli("serve", "--config", tmp_path / "a.yaml", "--socket", tmp_path / "unused")
    assert result.returncode == 1
    assert f"a.yaml:2: limits.{line.split(':')[0]}: expected a" in result.stderr
