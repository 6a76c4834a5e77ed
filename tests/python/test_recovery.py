"""Training goes on when the private daemon dies. tests/cpp/faults has the finer points."""

import json
import os
import random
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from daemons import cli, frame, wait_for
from processes import is_running, output_of, read_line, trainer
from python_data import Made
from samples import labels_of, rows

import ringfeed


def daemon_pid():
    """Of the daemon that answers now, or None."""
    status = cli("status", "--json")
    return json.loads(status.stdout)["pid"] if status.returncode == 0 else None


def end_daemon(number=signal.SIGKILL):
    pid = wait_for(daemon_pid)
    os.kill(pid, number)
    wait_for(lambda: not is_running(pid))
    return pid


def noisy(index):
    return torch.rand(100), index


@pytest.mark.parametrize("kind", ["native", "tensors", "workers", "own sampler"])
def test_a_private_daemon_is_restarted_and_no_batch_changes(data, runtime, kind):
    def run(disturb):
        dataset = {"tensors": rows(100), "workers": Made(noisy, 100)}.get(kind, data)
        sampler = range(99, -1, -1) if kind == "own sampler" else ringfeed.Weighted(floor=0.1)
        workers = 2 if kind == "workers" else 0
        held = []
        with ringfeed.DataLoader(dataset, 2, sampler=sampler, seed=3, num_workers=workers) as loader:
            for _ in range(2):
                for batch in loader:
                    held.append(batch[0])
                    if kind != "own sampler":
                        loader.update_weights(batch[-1], batch[-1] % 7)
                    if disturb and len(held) in (1, 20, 50, 51):
                        end_daemon(signal.SIGTERM if len(held) == 20 else signal.SIGKILL)
        return torch.cat(held)

    assert torch.equal(run(disturb=True), run(disturb=False))


def test_an_idle_loader_restarts_its_daemon_but_not_after_a_stop(data, runtime):
    loader = ringfeed.DataLoader(data, 50)
    labels_of(loader)
    assert end_daemon() != wait_for(daemon_pid)
    assert labels_of(loader) == list(range(100))
    cli("stop", check=True)
    for _ in range(2):
        with pytest.raises(ringfeed.DaemonError, match="was stopped"):
            labels_of(loader)
    assert list(runtime.iterdir()) == []


def test_a_loader_goes_on_when_the_socket_is_deleted_and_when_that_daemon_then_dies(data, runtime):
    batches = iter(loader := ringfeed.DataLoader(data, 1))
    next(batches)
    pid = daemon_pid()
    for path in runtime.iterdir():
        path.unlink()
    assert labels_of(batches) + labels_of(loader) == [*range(1, 100), *range(100)]
    os.kill(pid, signal.SIGKILL)
    assert labels_of(loader) == list(range(100))


# Each rank trains until the test closes its input, and then repeats those epochs undisturbed.
DDP = """
    import itertools, os, select, sys, torch, torch.distributed as dist, ringfeed
    store, *paths = sys.argv[1:]
    rank = int(os.fork() == 0)
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)

    def epochs():
        data = ringfeed.Images(paths, range(100))
        loader = ringfeed.DataLoader(data, 10, sampler=ringfeed.Weighted(floor=0.1), seed=0)
        for epoch in itertools.count():
            total = 0
            for images, labels in loader:
                dist.all_reduce(loss := images.sum())
                loader.update_weights(labels, (labels + loss + epoch) % 11)
                total = hash((total, loss.item(), *labels.tolist()))
            yield total

    seen = []
    for total in epochs():
        seen.append(total)
        if rank == 0:
            print(len(seen), flush=True)
        dist.all_reduce(done := torch.tensor(len(select.select([0], [], [], 0)[0])))
        if done:
            break
    assert seen == list(itertools.islice(epochs(), len(seen)))
    dist.barrier()
    os._exit(0 if rank == 1 else os.wait()[1] != 0)
"""


def test_ranks_in_collectives_outlast_kills_at_random_points(data, runtime, tmp_path):
    chance = random.Random(0)
    with trainer(DDP, tmp_path / "store", *data.paths, GLOO_SOCKET_IFNAME="lo") as process:
        for _ in range(20):
            read_line(process)
            time.sleep(chance.uniform(0, 0.05))
            end_daemon(chance.choice([signal.SIGKILL, signal.SIGTERM]))
        output_of(process)


def test_a_daemon_of_another_version_is_named_as_such_at_once(data, runtime, monkeypatch):
    monkeypatch.setenv("RINGFEED_SOCKET", str(runtime / "other"))
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.bind(str(runtime / "other"))
        listener.listen()
        length = pool.submit(len, ringfeed.DataLoader(data))
        with listener.accept()[0] as client:
            client.sendall(frame(999))
            with pytest.raises(ringfeed.DaemonError, match=r"the other end speaks protocol 999\. Use the same release"):
                length.result(20)


def test_the_daemon_shows_its_version_to_a_client_of_another(daemon):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(daemon.socket)
        client.sendall(frame(999))
        reply = client.recv(4096)
    assert reply[:6] == frame(daemon.status()["protocol"])[:6]
    assert b"speaks protocol 999" in reply
