"""The daemon as a service: its life, its commands, and trainers that come and go."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from daemons import cli, wait_for
from pictures import one_slow_batch
from processes import (
    holdings,
    holds_at_most,
    is_running,
    lasting_threads,
    output_of,
    read_line,
    shared_mappings,
    trainer,
)
from samples import assert_shares, labels_of, write_image

import ringfeed

CONFIGS = Path(__file__).parents[2] / "configs"

RANK = """
    import json, sys, numpy as np, ringfeed, samples
    rank, paths = int(sys.argv[1]), sys.argv[2:]
    sampler = ringfeed.Weighted(num_samples=4000)
    data = ringfeed.Images(paths, range(100))
    loader = ringfeed.DataLoader(data, 250, sampler=sampler, rank=rank, world_size=2, seed=0)
    for epoch in range(20):
        mine = np.arange(rank, 100, 2)
        weights = np.random.default_rng([epoch, rank]).integers(0, 4, 50)
        loader.update_weights(mine, weights)
        drawn = samples.numbers_of(loader)
        print(json.dumps([weights.tolist(), drawn]), flush=True)
        input()
    if rank == 1:
        input()
    print(len(next(iter(loader))[1]))
"""


def tell(process):
    process.stdin.write("\n")
    process.stdin.flush()


def test_the_whole_service_flow(data, own_daemon):
    named_before = set(os.listdir("/dev/shm"))
    daemon = own_daemon("--config", CONFIGS / "workstation.yaml")
    with trainer(RANK, 0, *data.paths) as first, trainer(RANK, 1, *data.paths) as second:
        seen = []
        for _ in range(20):
            weights, drawn = np.zeros(100), []
            for rank, process in enumerate([first, second]):
                weights[rank::2], own = json.loads(read_line(process))
                drawn += own
            assert len(drawn) == 4000
            assert_shares(drawn, weights)
            seen.append((lasting_threads(daemon.pid), shared_mappings(daemon.pid, "ringfeed-ring")))
            tell(first)
            tell(second)
        assert len(seen[0][1]) == 2
        assert {"ringfeed-worker", "ringfeed-feed"} <= set(seen[0][0].values())
        assert seen == [seen[0]] * 20

        # Rank 0 now waits for rank 1, and a loader here waits for a batch that takes minutes.
        loader = one_slow_batch(data)
        with ThreadPoolExecutor() as pool:
            waiter = pool.submit(loader.peek)
            wait_for(lambda: [one["ring_id"] > 0 for one in daemon.status()["loaders"]] == [True] * 3)
            daemon.process.send_signal(signal.SIGTERM)
            assert daemon.process.wait(10) == 0
            assert list(daemon.folder.iterdir()) == []

            # Both go on waiting at the next daemon, until that is stopped.
            successor = own_daemon(socket=daemon.socket)
            tell(second)
            assert output_of(first) == output_of(second) == "250\n"
            wait_for(lambda: [one["pid"] for one in successor.status()["loaders"]] == [os.getpid()])
            cli("stop", check=True)
            assert "was stopped" in str(waiter.exception(10))
    assert list(daemon.folder.iterdir()) == []
    assert set(os.listdir("/dev/shm")) <= named_before


@pytest.mark.parametrize(
    ("end", "message"),
    [
        (lambda daemon: daemon.process.send_signal(signal.SIGINT), "has shut down"),
        (lambda daemon: cli("stop", check=True), "was stopped"),
    ],
)
def test_a_clean_end_removes_the_socket_and_tells_the_loaders(data, own_daemon, end, message):
    daemon = own_daemon()
    batches = iter(ringfeed.DataLoader(data, timeout=3))
    next(batches)
    end(daemon)
    assert daemon.process.wait(10) == 0
    assert not os.path.exists(daemon.socket)
    with pytest.raises(ringfeed.DaemonError, match=message):
        next(batches)
    assert "no daemon answers" in cli("status").stderr


@pytest.mark.parametrize(("number", "message"), [(signal.SIGKILL, "has died"), (signal.SIGSTOP, "no sign of life")])
def test_a_dead_or_hung_daemon_is_an_error(data, own_daemon, number, message):
    daemon = own_daemon()
    loader = ringfeed.DataLoader(data, timeout=2)
    labels_of(loader)
    daemon.process.send_signal(number)
    try:
        with pytest.raises(ringfeed.DaemonError, match=message):
            labels_of(loader)
    finally:
        daemon.process.kill()


def test_a_second_daemon_replaces_only_a_dead_ones_socket(own_daemon):
    first = own_daemon()
    assert "already listening" in cli("serve").stderr
    assert first.status()["pid"] == first.pid
    first.process.kill()
    first.process.wait()
    assert own_daemon(socket=first.socket).status()["pid"] != first.pid


def test_status_shows_each_loader(data, own_daemon):
    daemon = own_daemon("--workers", 3, "--cache", "1 MiB")
    loader = ringfeed.DataLoader(data, 10)
    loader.set_epoch(4)
    next(iter(loader))
    status = daemon.status()
    assert (status["pid"], status["workers"], status["cache_budget"]) == (daemon.pid, 3, 2**20)
    assert [(one["pid"], one["epoch"], one["dataset_size"]) for one in status["loaders"]] == [(os.getpid(), 4, 100)]
    assert f"{os.path.dirname(data.paths[0])}/ (100 samples)" in cli("status").stdout


def test_a_named_dataset_comes_from_the_config(configured, tmp_path):
    for i in range(4):
        write_image(tmp_path / "pets" / str(i % 2) / f"{i}.png", i)
    config = "datasets:\n  pets:\n    image_folder:\n      root: pets\n      transform: [{resize: 4}, to_tensor]\n"
    configured(config)
    assert len(ringfeed.Named("pets")) == 4
    ((images, labels),) = ringfeed.DataLoader(ringfeed.Named("pets"), 4)
    assert (images.shape, labels.tolist()) == ((4, 3, 4, 4), [0, 0, 1, 1])
    assert (images[:, 0, 0, 0] * 255).round().tolist() == [0, 2, 1, 3]
    with pytest.raises(ringfeed.ArgumentError, match=r'no dataset "cats"\. It has pets'):
        len(ringfeed.Named("cats"))


def test_a_bad_config_is_refused_with_its_file_and_line(tmp_path):
    (tmp_path / "bad.yaml").write_text("workers: 2\nrings:\n  slot: 4\n")
    result = cli("serve", "--config", tmp_path / "bad.yaml")
    assert result.returncode == 1
    assert f"{tmp_path}/bad.yaml:3: rings.slot: unknown key" in result.stderr


TRAINER = """
    import os, signal, sys, ringfeed
    data = ringfeed.Images(sys.argv[2:], range(100))
    for images, _ in ringfeed.DataLoader(data, 5):
        if sys.argv[1] == "break":
            break
        child = os.fork()
        if child == 0:
            sys.stdin.read()
            os._exit(0)
        try:
            waiting = iter(ringfeed.DataLoader(data, distributed=True, rank=0, world_size=2, job="never"))
            print(child, flush=True)
            next(waiting)
        except KeyboardInterrupt:
            sys.exit(3)
"""


@pytest.mark.parametrize(("how", "code"), [("break", 0), ("SIGINT", 3), ("SIGKILL", -9)])
def test_however_a_trainer_ends_the_daemon_frees_what_it_held(data, own_daemon, how, code):
    daemon = own_daemon()
    baseline = holdings(daemon.pid)
    with trainer(TRAINER, how, *data.paths) as process:
        if how != "break":
            child = int(read_line(process))
            wait_for(lambda: "never" in [one["job"] for one in daemon.status()["loaders"] if one["joined"]])
            process.send_signal(getattr(signal, how))
        assert process.wait(60) == code
        wait_for(lambda: holds_at_most(daemon.pid, baseline), seconds=5)
        assert how == "break" or is_running(child)
        assert process.communicate()[1] == ""
    assert daemon.status()["loaders"] == []
