"""Jobs under torchrun with a process group: on two nodes, each with a daemon of its own."""

import json
import socket
import textwrap

import pytest
import torch.distributed as dist
from daemons import Daemon
from launch import REPORT, torchrun
from processes import output_of, trainer
from samples import write_noise

JOB = """
    import hashlib, json, os, pathlib, sys, torch, torch.distributed as dist, ringfeed, samples
    from torchvision.transforms import v2

    folder, results = map(pathlib.Path, sys.argv[1:])
    data = ringfeed.ImageFolder(folder, v2.Compose([v2.RandomResizedCrop(8), v2.PILToTensor()]))
    torch.manual_seed(int(os.environ["RANK"]))
    loader = ringfeed.DataLoader(data, 3, sampler=ringfeed.Weighted(floor=0.1), return_indices=True)
    own = ringfeed.DataLoader(data, 2, sampler=torch.utils.data.SubsetRandomSampler(range(9, 40)), distributed=True)
    large = ringfeed.DataLoader(samples.rows(1_500_000), 4, sampler=ringfeed.Weighted())
    dist.init_process_group("gloo")

    seen = []
    for epoch in range(6):
        for (images, _), indices in loader:
            seen.append([indices.tolist(), hashlib.sha1(images.numpy().tobytes()).hexdigest()])
            loader.update_weights(indices, images.float().std((1, 2, 3)) ** 4)
        seen += [loader.weights.tolist(), [images.sum().item() for images, _ in own]]
    if dist.get_rank() >= 2:
        large.set_weights(samples.one_hot(1_500_000, 1_499_999))
    seen.append(next(iter(large))[0].tolist())
    (results / f"{dist.get_rank()}.json").write_text(json.dumps(seen))
    dist.destroy_process_group()
"""


@pytest.fixture
def other():
    with Daemon() as second:
        yield second


def test_two_nodes_give_the_batches_of_four_ranks_on_one_daemon(tmp_path, daemon, other):
    for i in range(40):
        write_noise(tmp_path / "data" / str(i % 4) / f"{i}.png", seed=i)
    (tmp_path / "job.py").write_text(textwrap.dedent(JOB))

    def run(name, sockets):
        (tmp_path / name).mkdir()
        codes, errors = torchrun(sockets, tmp_path / "job.py", tmp_path / "data", tmp_path / name)
        assert codes == [0, 0], errors
        return [json.loads((tmp_path / name / f"{rank}.json").read_text()) for rank in range(4)]

    spread = run("spread", [daemon.socket, other.socket])
    assert other.status()["cache_bytes"] > 0
    assert spread == run("together", [daemon.socket] * 2)
    assert spread[0][0] != spread[3][0]
    assert len(set(spread[0][-3])) > 10
    assert [seen[-1] for seen in spread] == [[1_499_999] * 4] * 4


def test_the_libtorch_trainer_spans_two_nodes_through_c10d(tmp_path, daemon, other, build):
    for i in range(60):
        write_noise(tmp_path / ("train", "val")[i % 5 == 0] / "ab"[i % 2] / f"{i}.png", seed=i)
    command = ["--no-python", "sh", "-c", 'exec "$0" "$1" 2 >> "$1/report"', build / "bin/train_libtorch", tmp_path]
    for sockets in ([daemon.socket, other.socket], [daemon.socket] * 2):
        codes, errors = torchrun(sockets, *command)
        assert codes == [0, 0], errors
    reports = REPORT.findall((tmp_path / "report").read_text())
    assert len(reports) == 4
    assert reports[:2] == reports[2:]


# Four ranks, without torchrun, which would end them all as soon as one has died.
FAULTY = """
    import json, os, signal, sys, torch.distributed as dist, ringfeed, samples
    port, fault, victims, *sockets = sys.argv[1:]
    for rank in range(4):
        if os.fork():
            continue
        os.environ.update(RINGFEED_SOCKET=sockets[rank // 2], GLOO_SOCKET_IFNAME="lo")
        dist.init_process_group("gloo", store=dist.TCPStore("127.0.0.1", int(port)), rank=rank, world_size=4)
        loader = ringfeed.DataLoader(samples.rows(40), 5, sampler=ringfeed.Weighted(), timeout=4)
        if fault == "dies":
            list(loader)
        if rank in json.loads(victims):
            os.kill(os.getpid(), signal.SIGKILL)
        try:
            list(loader)
        except ringfeed.RankError as error:
            os.write(1, f"{error}\\n".encode())
        os._exit(0)
    for _ in range(4):
        os.wait()
"""


@pytest.mark.parametrize(
    ("fault", "victims", "message"),
    [("dies", [3], "rank 3 has left"), ("dies", [2, 3], "for ranks 2, 3."), ("never comes", [2], "for rank 2.")],
)
def test_a_rank_that_dies_or_never_comes_is_named_on_every_node(daemon, other, fault, victims, message):
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = dist.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    with trainer(FAULTY, store.port, fault, json.dumps(victims), daemon.socket, other.socket) as process:
        errors = output_of(process).splitlines()
    assert len(errors) == 4 - len(victims)
    assert all(message in error for error in errors), errors
