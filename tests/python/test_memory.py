"""Tensors stay valid, and nothing leaks."""

import gc
import os

import numpy as np
import pytest
import torch
from daemons import wait_for
from processes import blobs, holdings, holds_at_most, lies_in_a_ring, output_of, resident_mib, shared_mappings, trainer
from samples import numbers, on_ranks, repeated

import ringfeed


@pytest.fixture
def four_slots(configured):
    return configured("rings: {slots: 4}\n")


def test_a_training_loop_gets_its_batches_without_a_copy(data, four_slots):
    loader = ringfeed.DataLoader(data, 4)
    assert all(lies_in_a_ring(images) and not lies_in_a_ring(labels) for images, labels in loader)
    assert loader.stats()["copied"] == 0


@pytest.mark.parametrize(
    "keep", [lambda x: x, lambda x: x[:, :2, :1], torch.Tensor.numpy], ids=["all", "view", "numpy"]
)
def test_any_number_of_batches_can_be_held(data, four_slots, keep):
    loader = ringfeed.DataLoader(data, 1)
    held = [keep(images) for _ in range(2) for images, _ in loader]
    assert [numbers(torch.as_tensor(images)) for images in held] == [[i] for i in range(100)] * 2
    del held
    assert lies_in_a_ring(next(iter(loader))[0])


def test_edits_in_place_reach_no_other_batch(data, four_slots):
    loader = ringfeed.DataLoader(data, 10)
    for _ in range(3):
        for images, labels in loader:
            assert numbers(images) == labels.tolist()
            images.fill_(255)
            labels.zero_()


def test_a_tensor_outlives_its_loader_and_the_daemon(data, own_daemon):
    daemon = own_daemon()
    with ringfeed.DataLoader(data, 10) as loader:
        images, _ = next(iter(loader))
    with pytest.raises(ringfeed.Error, match="closed"):
        next(iter(loader))
    del loader
    daemon.process.kill()
    daemon.process.wait()
    assert lies_in_a_ring(images)
    assert numbers(images.add_(0)) == list(range(10))


def test_kept_labels_hold_neither_slots_nor_descriptors(tmp_path, four_slots):
    code = """
        import os, pathlib, resource, sys, ringfeed, samples
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        path = samples.write_image(pathlib.Path(sys.argv[1]), 0)
        loader = ringfeed.DataLoader(ringfeed.Images([path] * 100_000, range(100_000)))
        loader.peek()
        before = len(os.listdir("/proc/self/fd"))
        kept = [labels for _, labels in loader]
        assert [int(labels) for labels in kept] == list(range(100_000))
        print(len(os.listdir("/proc/self/fd")) - before, loader.stats()["copied"])
    """
    with trainer(code, tmp_path / "a.bmp") as process:
        assert output_of(process).split() == ["0", "0"]


def test_dropped_loaders_and_abandoned_epochs_leave_nothing(data, own_daemon):
    daemon = own_daemon("--workers", 2)

    def churn(loaders, epochs):
        for _ in range(loaders):
            next(iter(ringfeed.DataLoader(data, 50, sampler=ringfeed.Weighted(range(100)))))
        loader = ringfeed.DataLoader(data, 10, shuffle=True)
        for _ in range(epochs):
            images, labels = next(iter(loader))
            assert numbers(images) == labels.tolist()

    gc.collect()
    baseline = {pid: holdings(pid) for pid in (os.getpid(), daemon.pid)}
    churn(50, 50)
    memory = {pid: resident_mib(pid) for pid in baseline}
    gc.disable()
    try:
        churn(500, 1000)
    finally:
        gc.enable()
    for pid, held in baseline.items():
        wait_for(lambda: holds_at_most(pid, held))  # noqa: B023
        assert resident_mib(pid) < memory[pid] + 4
    assert daemon.status()["ring_bytes"] == 0


def test_a_forked_child_neither_frees_nor_disturbs_its_parents_slots(data, four_slots):
    code = """
        import os, sys, ringfeed, samples
        loader = ringfeed.DataLoader(ringfeed.Images(sys.argv[1:], range(100)), 5)
        batches = iter(loader)
        images, _ = next(batches)
        if os.fork() == 0:
            del images
            os._exit(samples.labels_of(loader) != list(range(100)))
        assert os.wait()[1] == 0
        assert samples.labels_of(batches) == list(range(5, 100))
        print(samples.numbers(images))
    """
    with trainer(code, *data.paths) as process:
        assert output_of(process).strip() == "[0, 1, 2, 3, 4]"


def test_a_ring_above_the_budget_is_refused_with_both_sizes(data, configured):
    configured("rings: {memory: 40K}\n")
    with pytest.raises(ringfeed.DaemonError, match=r"needs 49152 bytes, and 40960 of the daemon's 40960 are free"):
        ringfeed.DataLoader(data, 90).peek()
    assert [numbers(images) for images, _ in list(ringfeed.DataLoader(data, 50))] == [[*range(50)], [*range(50, 100)]]


def test_eight_ranks_share_one_index_and_one_copy_of_three_million_weights(tmp_path, own_daemon):
    daemon = own_daemon("--workers", 2)
    count = 3_000_000
    dataset = repeated(tmp_path, np.zeros(count, np.int64))
    loaders = on_ranks(
        8,
        lambda _, place: ringfeed.DataLoader(
            dataset, 4, sampler=ringfeed.Weighted(), return_indices=True, **{**place, "timeout": 150}
        ),
    )
    weights = np.zeros(count)

    def change(first, times):
        def work(rank, _):
            for chosen in range(first, first + times):
                if rank == 0:
                    weights[chosen - 1 : chosen + 1] = 0, 1
                    loaders[0].set_weights(weights)
                assert next(iter(loaders[rank]))[1].tolist() == [chosen] * 4

        on_ranks(8, work)

    len(loaders[0])
    one_rank = resident_mib(daemon.pid)
    change(1, 10)
    before = {pid: resident_mib(pid) for pid in (daemon.pid, os.getpid())}
    assert before[daemon.pid] < 1.25 * one_rank
    change(11, 90)
    # The dataset's description, the weights, and room for the next ones.
    wait_for(lambda: len(blobs(daemon.pid) | blobs(os.getpid())) == 3)
    assert len(shared_mappings(daemon.pid, "ringfeed-ring")) == 8
    assert resident_mib(daemon.pid) < before[daemon.pid] + 50
    assert resident_mib(os.getpid()) < before[os.getpid()] + 250
