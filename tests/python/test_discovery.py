"""Which daemon a client uses: private ones, and those of other users."""

import grp
import json
import os
import shutil
from pathlib import Path

import pytest
from accounts import needs_root
from daemons import cli, status_at, wait_for
from processes import is_running, output_of, trainer
from samples import labels_of, write_image

import ringfeed

# Forks its clients, which is much quicker than importing torch in each. Prints each one's result, or its error.
CLIENTS = """
    import json, os, subprocess, sys, daemons, ringfeed, samples
    clients = json.loads(sys.argv[1])
    gate, opener = os.pipe()
    for number, client in enumerate(clients):
        if os.fork():
            continue
        os.close(opener)
        os.read(gate, 1)
        os.environ.update(client.get("env", {}))
        if "cpu" in client:
            os.sched_setaffinity(0, [client["cpu"]])
        if "uid" in client:
            os.setgroups(client["groups"]), os.setgid(client["uid"]), os.setuid(client["uid"])
        try:
            data = ringfeed.Named(client["named"]) if "named" in client else ringfeed.Images(sys.argv[2:], range(100))
            loader = ringfeed.DataLoader(data, 5, distributed=True, **client.get("place", {}))
            result = samples.labels_of(loader)
        except ringfeed.Error as error:
            result = str(error)
        os.write(1, (json.dumps([number, result]) + "\\n").encode())
        os._exit(0)
    os.close(opener)
    for _ in clients:
        assert os.wait()[1] == 0
"""


def run_clients(clients, paths=(), **environment):
    with trainer(CLIENTS, json.dumps(clients), *paths, **environment) as process:
        return [result for _, result in sorted(map(json.loads, output_of(process).splitlines()))]


def test_ranks_that_start_at_once_share_one_private_daemon_per_slurm_job(data, runtime):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    ranks = [
        {"place": {"rank": rank, "world_size": size, "job": job}, "env": variables, "cpu": cpus[rank % len(cpus)]}
        for job, size, variables in [("a", 8, {}), ("b", 2, {}), ("a", 2, {"SLURM_JOB_ID": "77"})]
        for rank in range(size)
    ]
    results = run_clients(ranks, data.paths)
    for job in (results[:8], results[8:10], results[10:]):
        assert {label for labels in job for label in labels} == set(range(100))
    sockets = sorted(runtime.iterdir())
    name = f"ringfeed-private-v{status_at(sockets[0])['protocol']}"
    assert [socket.name for socket in sockets] == [f"{name}-77.sock", f"{name}.sock"]

    # Each rank may use one CPU, and the daemon those of all ranks. With nobody left, it goes.
    pids = [status_at(socket)["pid"] for socket in sockets]
    assert all(os.sched_getaffinity(pid) == set(cpus) for pid in pids)
    wait_for(lambda: not any(map(is_running, pids)), seconds=30)
    assert list(runtime.iterdir()) == []


def test_a_private_daemon_inherits_no_descriptor_and_answers_the_commands(data, runtime, tmp_path):
    assert "no daemon is running" in cli("status").stderr
    with open(tmp_path / "secret", "w") as file:
        os.set_inheritable(file.fileno(), True)
        assert labels_of(ringfeed.DataLoader(data, 50)) == list(range(100))
    pid = json.loads(cli("status", "--json").stdout)["pid"]
    assert tmp_path / "secret" not in [link.resolve() for link in Path(f"/proc/{pid}/fd").iterdir()]
    assert os.getsid(pid) != os.getsid(0)
    cli("stop", check=True)
    assert not is_running(pid)
    assert list(runtime.iterdir()) == []


def test_the_users_running_service_comes_before_a_private_daemon(data, runtime, own_daemon, monkeypatch):
    service = own_daemon(socket=str(runtime / "ringfeed.sock"))
    monkeypatch.delenv("RINGFEED_SOCKET")
    loader = ringfeed.DataLoader(data)
    loader.peek()
    assert len(service.status()["loaders"]) == 1
    assert [path.name for path in runtime.iterdir()] == ["ringfeed.sock"]


def test_a_named_socket_without_a_daemon_is_an_error(data, runtime, monkeypatch):
    monkeypatch.setenv("RINGFEED_SOCKET", str(runtime / "typo.sock"))
    with pytest.raises(ringfeed.DaemonError, match=r"no daemon answers at .*typo\.sock"):
        len(ringfeed.DataLoader(data, timeout=3))


@needs_root
def test_two_users_get_a_private_daemon_each(runtime):
    # A copy of the program where these users can reach it.
    runtime.chmod(0o755)
    program = shutil.copy(ringfeed._program.PROGRAM.decode(), runtime)
    paths = [write_image(runtime / "a.bmp", 0)] * 100
    clients = []
    for uid in (61001, 61002):
        (runtime / str(uid)).mkdir(0o700)
        os.chown(runtime / str(uid), uid, uid)
        clients.append({"uid": uid, "groups": [], "env": {"XDG_RUNTIME_DIR": str(runtime / str(uid))}})
    code = f"\n    import ringfeed._client; ringfeed._client.PROGRAM = {os.fsencode(program)}" + CLIENTS
    with trainer(code, json.dumps(clients), *paths) as process:
        assert [json.loads(line)[1] for line in output_of(process).splitlines()] == [list(range(100))] * 2
    owners = {os.stat(f"/proc/{status_at(socket)['pid']}").st_uid for socket in runtime.rglob("*.sock")}
    assert owners == {61001, 61002}


@needs_root
def test_other_users_get_only_named_datasets_and_only_by_their_group(data, configured, tmp_path):
    write_image(tmp_path / "pets" / "cat" / "1.png", 0)
    configured("access: {groups: [users]}\ndatasets: {pets: {image_folder: pets}}\n").folder.chmod(0o755)
    member = {"uid": 61001, "groups": [grp.getgrnam("users").gr_gid]}
    clients = [{**member, "named": "pets"}, member, {"uid": 61002, "groups": [], "named": "pets"}]
    named, by_path, stranger = run_clients(clients, data.paths)
    assert named == [0]
    assert "only its named datasets" in by_path
    assert "access.groups" in stranger
