"""pin_memory and device on a real GPU. torch's own DataLoader and the samples' numbers are the references."""

import contextlib
import gc
import os
import subprocess
import sys
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_sequence
from torch.utils.data import Dataset, TensorDataset

import ringfeed

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

ROWS, WIDTH, BATCH = 160, 1 << 14, 4
Pair = namedtuple("Pair", "rows numbers")


class Rows(Dataset):
    """Sample i is a row full of i, and i."""

    def __len__(self):
        return ROWS

    def __getitem__(self, index):
        return torch.full((WIDTH,), index, dtype=torch.int32), index


class Box:
    def __init__(self, rows):
        self.rows = rows

    def pin_memory(self):
        return Box(self.rows.pin_memory())

    def to(self, device, non_blocking=False):
        return Box(self.rows.to(device, non_blocking=non_blocking))


def nest(samples):
    rows, numbers = torch.utils.data.default_collate(samples)
    return {"pair": Pair(rows, numbers), "more": [Box(rows + 1), "text", (numbers[:0],)]}


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    np.save(folder / "rows.npy", np.arange(ROWS, dtype=np.int32).repeat(WIDTH).reshape(ROWS, WIDTH))
    np.save(folder / "numbers.npy", np.arange(ROWS))
    return ringfeed.Arrays(folder / "rows.npy", folder / "numbers.npy")


@pytest.fixture(params=["daemon", "trainer", "workers"])
def make(request, arrays):
    """Makes loaders whose batches come from each kind of ring. The first epoch has sized the ring."""
    torch.zeros(1, device="cuda")

    def make(**options):
        workers = {"num_workers": 2, "persistent_workers": True} if request.param == "workers" else {}
        loader = ringfeed.DataLoader(arrays if request.param == "daemon" else Rows(), BATCH, **workers, **options)
        for _ in loader:
            torch.cuda.synchronize()
        return loader

    yield make
    torch.cuda.synchronize()


def occupy():
    """Keeps the current stream busy for a second or two. The event tells when that is over."""
    torch.cuda._sleep(3_000_000_000)
    return torch.cuda.current_stream().record_event()


def assert_in_order(batches, first=0):
    torch.cuda.synchronize()
    rows = torch.cat([rows.cpu() for rows in batches])
    assert torch.equal(rows, torch.arange(first, first + len(rows), dtype=torch.int32)[:, None].expand(-1, WIDTH))


def rings():
    lines = [line for line in Path("/proc/self/maps").read_text().splitlines() if "ringfeed-ring" in line]
    return [range(*(int(end, 16) for end in line.split()[0].split("-"))) for line in lines]


def is_in_a_ring(tensor):
    return any(tensor.data_ptr() in ring for ring in rings())


def test_batches_are_pinned_where_they_lie(make):
    loader = make(pin_memory=True, return_indices=True)
    for (rows, numbers), indices in loader:
        assert is_in_a_ring(rows)
        assert [tensor.is_pinned() for tensor in (rows, numbers, indices)] == [True] * 3
        torch.cuda.synchronize()


def test_all_batches_can_be_kept_and_are_pinned(make):
    batches = list(make(pin_memory=True))
    assert all(tensor.is_pinned() for batch in batches for tensor in batch)
    assert_in_order(rows for rows, _ in batches)


def test_rows_of_tensors_and_custom_types_are_pinned():
    assert all(rows.is_pinned() for (rows,) in ringfeed.DataLoader(TensorDataset(torch.rand(9, 99)), pin_memory=True))
    for batch in ringfeed.DataLoader(Rows(), 40, collate_fn=nest, num_workers=1, pin_memory=True):
        assert all(tensor.is_pinned() for tensor in (*batch["pair"], batch["more"][0].rows))


@pytest.mark.parametrize("side", [False, True], ids=["default stream", "side stream"])
def test_a_copy_behind_a_long_kernel_gets_its_batchs_bytes_and_nothing_waits(make, side):
    loader = make(pin_memory=True)
    stream = torch.cuda.Stream() if side else torch.cuda.default_stream()
    with torch.cuda.stream(stream):
        busy = occupy()
    copies = []
    for rows, _ in loader:
        with torch.cuda.stream(stream):
            copies.append(rows.to("cuda", non_blocking=True))
    assert not busy.query()
    assert_in_order(copies)
    assert sum(is_in_a_ring(rows) for rows, _ in loader) > 2


@pytest.mark.parametrize("close", [False, True], ids=["dropped", "closed"])
def test_a_copy_outlives_its_loader_and_the_ring_does_not_outlive_the_copy(make, close):
    gc.collect()
    make(pin_memory=True).close()
    before = len(rings())
    loader = make(pin_memory=True)
    busy = occupy()
    copy = next(iter(loader))[0].to("cuda", non_blocking=True)
    if close:
        loader.close()
    del loader
    assert close or not busy.query()
    with make(pin_memory=True):
        assert_in_order([copy])
    assert len(rings()) == before


@pytest.mark.parametrize("options", [{"pin_memory": True}, {"device": "cuda"}], ids=str)
def test_dropping_batches_and_loaders_leaves_a_capture_alone(make, options):
    loader, idle = make(**options), make(**options)
    batches = iter(loader)
    batch = next(batches)
    next(iter(make(**options)))
    total, graph = torch.zeros((), device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total += 1
        del batch, batches, loader, idle
        gc.collect()
        total += 1
    graph.replay()
    assert total.item() == 2


def test_batches_can_be_taken_during_a_capture(make):
    batches = iter(make(pin_memory=True))
    next(batches)
    total, graph = torch.zeros((), device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        taken = [next(batches)[0].clone() for _ in range(10)]
        total += 1
    graph.replay()
    assert total.item() == 1
    assert_in_order(taken, first=BATCH)


def test_a_capture_is_told_that_it_cannot_take_a_batch_on_the_device(arrays):
    batches = iter(ringfeed.DataLoader(arrays, BATCH, device="cuda"))
    first, graph = next(batches)[0], torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        first.clone()
        with pytest.raises(ringfeed.UnsupportedError, match="graph capture"):
            next(batches)
    assert_in_order([first, next(batches)[0]])


@pytest.mark.parametrize("options", [{"pin_memory": True}, {"device": "cuda"}], ids=str)
def test_a_background_thread_leaves_the_main_threads_capture_alone(make, options):
    loader = make(**options)
    total, graph = torch.zeros((), device="cuda"), torch.cuda.CUDAGraph()
    with ThreadPoolExecutor() as pool, torch.cuda.graph(graph, capture_error_mode="thread_local"):
        total += 1
        taken = pool.submit(lambda: [rows.to("cuda", non_blocking=True) for rows, _ in loader]).result()
    graph.replay()
    assert total.item() == 1
    assert_in_order(taken)


def test_a_replayed_graph_gets_each_batch(make):
    loader = make(pin_memory=True)
    static, graph = torch.zeros((BATCH, WIDTH), dtype=torch.int32, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        torch.cuda._sleep(20_000_000)
        result = static.clone()
    results = []
    for rows, _ in loader:
        static.copy_(rows, non_blocking=True)
        graph.replay()
        results.append(result.clone())
    assert_in_order(results)


@pytest.mark.parametrize("side", [False, True], ids=["default stream", "side stream"])
def test_batches_on_the_device_last_until_their_stream_has_used_them_and_nothing_waits(make, side):
    loader = make(device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()) if side else contextlib.nullcontext():
        busy = occupy()
        used = [rows.clone() for rows, _ in loader]
    assert not busy.query()
    assert {rows.device.type for rows in used} == {"cuda"}
    assert_in_order(used)
    assert loader.stats()["copied"] == 0


@pytest.mark.parametrize("workers", [0, 2])
def test_nested_batches_reach_the_device(workers):
    occupy()
    batches = list(ringfeed.DataLoader(Rows(), BATCH, collate_fn=nest, num_workers=workers, device=0))
    assert_in_order(batch["pair"].rows for batch in batches)
    assert_in_order((batch["more"][0].rows for batch in batches), first=1)
    pair, (box, text, (empty,)) = batches[-1].values()
    assert all(tensor.is_cuda for tensor in (*pair, box.rows, empty))
    assert text == "text"


def test_unusual_tensors_reach_the_device():
    def collate(_):
        return torch.eye(3).to_sparse(), pack_sequence([torch.ones(2)]), torch.ones(2, device="cuda")

    sparse, packed, there = ringfeed.DataLoader(range(2), collate_fn=collate, device="cuda").peek()
    assert torch.equal(sparse.to_dense(), torch.eye(3, device="cuda"))
    assert (packed.data.is_cuda, packed.batch_sizes.is_cuda, there.is_cuda) == (True, False, True)


@pytest.mark.parametrize("options", [{"pin_memory": True}, {"device": "cuda"}], ids=str)
def test_losses_on_the_gpu_are_reported_without_waiting(make, options):
    loader = make(sampler=ringfeed.Weighted(replacement=False), return_indices=True, **options)
    torch.ones(1, dtype=torch.int64, device="cuda") + 1.0  # Loading a kernel waits for the GPU.
    busy = occupy()
    for (_, numbers), indices in loader:
        loader.update_weights(indices, numbers.to("cuda", non_blocking=True) + 1.0)
        assert not busy.query()
    assert loader.weights.tolist() == list(range(1, ROWS + 1))


def test_losses_cannot_be_reported_from_inside_a_graph(arrays):
    loader = ringfeed.DataLoader(arrays, sampler=ringfeed.Weighted())
    losses = torch.ones(1, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        losses += 1
        with pytest.raises(ringfeed.UnsupportedError, match="after each replay"):
            loader.update_weights([0], losses)


def test_a_forked_child_can_read_a_pinned_batch(make):
    rows, _ = next(iter(make(pin_memory=True)))
    if (child := os.fork()) == 0:
        os._exit(int(rows.numpy()[3, -1]))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3


def test_a_ring_that_cannot_be_pinned_costs_a_warning_and_a_copy(arrays):
    loader = ringfeed.DataLoader(arrays, BATCH)
    rows, _ = next(iter(loader))
    runtime = torch.cuda.cudart()
    torch.cuda.check_error(runtime.cudaHostRegister(rows.data_ptr(), rows.nbytes, 0))  # No page can be pinned twice.
    loader.pin_memory = True
    with pytest.warns(RuntimeWarning, match="cannot pin a ring .* CUDA_ERROR_HOST_MEMORY_ALREADY") as warnings:
        batches = [batch[0] for batch in loader]
    runtime.cudaHostUnregister(rows.data_ptr())
    assert len(warnings) == 1
    assert all(rows.is_pinned() for rows in batches)
    assert_in_order(batches)


def test_only_torch_starts_cuda_and_a_process_may_end_with_copies_in_flight(data):
    script = f"""
import ringfeed, torch
loader = ringfeed.DataLoader(ringfeed.Images({[str(path) for path in data.paths]}, range(100)), 4, pin_memory=True)
batches = iter(loader)
assert not torch._C._cuda_hasPrimaryContext(0)
assert next(batches)[0].is_pinned()
ahead = iter(ringfeed.DataLoader(loader.dataset, 4, device="cuda"))
next(ahead)
torch.cuda._sleep(500_000_000)
next(batches)[0].to("cuda", non_blocking=True)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_libtorch_adapter(build):
    subprocess.run([build / "bin/libtorch_tests", "cuda"], check=True)
