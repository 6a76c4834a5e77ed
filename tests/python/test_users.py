"""One daemon and several accounts: nobody reads through it what they could not read, or were not granted."""

import contextlib
import json
import os
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
import torch
from accounts import Account, needs_root
from daemons import PROGRAM, cli, short_folder, wait_for
from processes import holdings
from samples import numbers, numbers_of, write_image

import ringfeed

pytestmark = needs_root

CONFIG = """
access: {groups: [users]}
limits: {connections: 12}
datasets:
  granted: {image_folder: granted}
"""

# What follows runs in the users' processes.

kept = []


def load(kind, *arguments, **options):
    dataset = getattr(ringfeed, kind)(*arguments)
    with ringfeed.DataLoader(dataset, 2, **options) as loader:
        return numbers_of(loader)


def load_beside_granted(path):
    both = torch.utils.data.ConcatDataset([ringfeed.Named("granted"), ringfeed.Images([path], [0])])
    return [numbers(images) for images, _ in ringfeed.DataLoader(torch.utils.data.Subset(both, [4]), native=True)]


def keep_loader(job):
    kept.append(iter(ringfeed.DataLoader(ringfeed.Named("granted"), job=job)))
    next(kept[-1])


def draw_as_rank(rank, weights):
    sampler = ringfeed.Weighted(num_samples=20)
    place = {"rank": rank, "world_size": 2, "job": "shared-name", "timeout": 60}
    with ringfeed.DataLoader(ringfeed.Named("granted"), 5, sampler=sampler, seed=0, **place) as loader:
        if weights is not None:
            loader.set_weights(weights)
        return set(numbers_of(loader))


def keep_connections(path, count):
    for _ in range(count):
        kept.append(socket.socket(socket.AF_UNIX))
        kept[-1].connect(path)


def read(path):
    return Path(path).read_bytes()


@pytest.fixture
def world():
    """A folder that all can enter, with a program that all can run, and data that only the service's user can read."""
    with short_folder() as folder:
        shutil.copy(PROGRAM, folder / "ringfeed")
        for i in range(4):
            write_image(folder / "granted" / str(i // 2) / f"{i}.png", i)
            write_image(folder / "secret" / "patients" / f"{i}.png", 100 + i)
        np.save(folder / "secret" / "rows.npy", np.arange(4))
        (folder / "config.yaml").write_text(CONFIG)
        for path in [folder, *folder.rglob("*")]:
            shutil.chown(path, "daemon")
            path.chmod(0o700 if path.name in ("granted", "secret") else 0o755)
        yield folder


@pytest.fixture
def service(world, own_daemon):
    options = {"program": world / "ringfeed", "socket": str(world / "node.sock"), **Account("daemon").credentials}
    started = own_daemon("--config", world / "config.yaml", **options)
    # The other users may be unable to import what a first loader needs.
    assert load("Named", "granted") == [0, 1, 2, 3]
    return started


@pytest.fixture
def alice():
    return Account("bin", extra_groups=["users"])


@pytest.fixture
def bob():
    return Account("sys", group="users")


@pytest.fixture
def stranger():
    return Account("nobody")


@pytest.fixture
def command(world):
    return lambda account, *arguments: cli(*arguments, program=world / "ringfeed", **account.credentials)


def test_a_member_loads_the_named_datasets_and_no_path_even_if_it_is_cached(world, service, alice, bob):
    secret = world / "secret"
    image = secret / "patients" / "0.png"
    owners = ringfeed.DataLoader(ringfeed.ImageFolder(secret), 4)
    wait_for(lambda: list(owners) and service.status()["loaders"][-1]["cache_hits"] > 0)
    for account in (alice, bob):
        with account.process() as process:
            assert process.submit(load, "Named", "granted").result() == [0, 1, 2, 3]
            assert isinstance(process.submit(read, image).exception(), PermissionError)
            refusals = [
                process.submit(load, "ImageFolder", secret),
                process.submit(load, "ImageFolder", world / "granted"),
                process.submit(load, "Images", [image], [0]),
                process.submit(load, "Images", [secret / "absent.png"], [0]),
                process.submit(load, "Shards", str(secret / "*.tar")),
                process.submit(load, "Arrays", secret / "rows.npy"),
                process.submit(load_beside_granted, image),
            ]
            # One text for all, so that it does not tell which files exist.
            assert {(type(one.exception()), str(one.exception())) for one in refusals} == {
                (
                    ringfeed.DaemonError,
                    "this daemon belongs to another user, and offers you only its named datasets. Use Named.",
                )
            }
            for name in ("../secret", str(secret)):
                assert "has no dataset" in str(process.submit(load, "Named", name).exception())


def test_check_and_preview_give_a_member_no_more_than_a_loader_does(world, service, alice, command):
    out = world / "out"
    out.mkdir()
    shutil.chown(out, alice.uid)
    assert "4 samples in 2 classes, 0 bad" in command(alice, "check", "granted").stdout
    assert command(alice, "preview", "granted", "-o", out / "granted.png").returncode == 0
    assert (out / "granted.png").stat().st_uid == alice.uid

    (out / "own.yaml").write_text(f"datasets: {{granted: {{image_folder: {world}/secret}}}}")
    for target in (["granted", "--config", out / "own.yaml"], [world / "secret"], [world / "secret/rows.npy"]):
        for words in (["check"], ["preview", "-o", out / "secret.png"]):
            result = command(alice, *words, *target)
            assert (result.returncode, result.stdout) == (1, "")
            assert "patients" not in result.stderr
            assert "only its named datasets" in result.stderr or "Permission denied" in result.stderr
    assert not (out / "secret.png").exists()
    assert "Permission denied" in command(alice, "preview", "granted", "-o", world / "theirs.png").stderr


def test_a_member_sees_only_their_own_loaders_and_cannot_stop_the_daemon(world, service, alice, bob, command):
    owners = iter(ringfeed.DataLoader(ringfeed.ImageFolder(world / "secret"), job="job-of-root"))
    next(owners)
    with alice.process() as hers, bob.process() as his:
        hers.submit(keep_loader, "job-of-bin").result()
        his.submit(keep_loader, "job-of-sys").result()

        def seen_by(account):
            loaders = json.loads(command(account, "status", "--json").stdout)["loaders"]
            return {(one["uid"], one["job"]) for one in loaders if one["ring_id"]}

        everyone = {(0, "job-of-root"), (alice.uid, "job-of-bin"), (bob.uid, "job-of-sys")}
        assert seen_by(Account("root")) == seen_by(Account("daemon")) == everyone
        for account in (alice, bob):
            assert seen_by(account) == {(account.uid, f"job-of-{account.name}")}
            for words in (["status"], ["status", "--json"], ["top"]):
                shown = command(account, *words).stdout
                assert shown.count("job-of-") == 1
                assert "secret" not in shown
    assert "may stop it" in command(alice, "stop").stderr
    assert numbers(next(owners)[0]) == [101]


def test_jobs_of_one_name_stay_apart_between_users(service, alice, bob):
    with contextlib.ExitStack() as stack:

        def start(account, rank, weights=None):
            return stack.enter_context(account.process()).submit(draw_as_rank, rank, weights)

        # These two would make a whole job, if the name were all that counted.
        hers, his = [start(alice, 0, [1, 0, 0, 0])], [start(bob, 1, [0, 0, 0, 1])]
        wait_for(lambda: sum(one["joined"] for one in service.status()["loaders"]) == 2)
        hers.append(start(alice, 1))
        his.append(start(bob, 0))
        assert [rank.result() for rank in hers + his] == [{0}, {0}, {3}, {3}]


def test_a_stranger_learns_nothing_and_holds_nothing(world, service, stranger, command):
    for words in (["status"], ["status", "--json"], ["top"], ["stop"], ["check", "granted"], ["check", "absent"]):
        result = command(stranger, *words)
        assert (result.returncode, result.stdout) == (1, "")
        assert "in none of its config's access.groups" in result.stderr
    with stranger.process() as process:
        assert "access.groups" in str(process.submit(load, "Named", "granted").exception())
        before = holdings(service.pid)["fds"]
        process.submit(keep_connections, service.socket, 10).result()
        assert service.status()["pid"] == service.pid
        wait_for(lambda: holdings(service.pid)["fds"] <= before)


def test_one_member_at_the_connection_limit_locks_nobody_else_out(service, alice, bob, command):
    with alice.process() as hers, bob.process() as his:
        hers.submit(keep_connections, service.socket, 12).result()
        assert "limits.connections" in command(alice, "status").stderr
        assert his.submit(load, "Named", "granted").result() == [0, 1, 2, 3]


def test_a_cached_file_that_the_daemon_may_no_longer_read_is_not_served(world, service, alice):
    owners = ringfeed.DataLoader(ringfeed.Named("granted"), 4)
    wait_for(lambda: list(owners) and max(one["cache_hits"] for one in service.status()["loaders"]) >= 8)
    with alice.process() as process:
        for path in (world / "granted/0/1.png", world / "granted/1"):
            path.chmod(0)
            assert "Permission denied" in str(process.submit(load, "Named", "granted").exception())
            path.chmod(0o755)


def test_without_groups_only_the_daemons_user_and_root_are_served(world, own_daemon, alice, command):
    options = {"program": world / "ringfeed", "socket": str(world / "own.sock"), **Account("daemon").credentials}
    daemon = own_daemon(**options)
    assert command(Account("daemon"), "status").returncode == 0
    assert "Permission denied" in command(alice, "status").stderr
    os.chmod(daemon.socket, 0o666)
    assert "access.groups" in command(alice, "status").stderr


def test_each_user_gets_a_private_daemon_that_reads_only_what_they_can(world, alice, bob):
    def command(account, *arguments):
        variables = {"XDG_RUNTIME_DIR": str(world / account.name)}
        return cli(*arguments, program=world / "ringfeed", env=variables, **account.credentials)

    for account in (alice, bob):
        (world / account.name).mkdir(0o755)
        shutil.chown(world / account.name, account.uid)
    shutil.chown(world / "secret", alice.uid)
    try:
        assert command(alice, "check", world / "secret").returncode == 0
        refused = command(bob, "check", world / "secret", "--socket", next((world / alice.name).iterdir()))
        assert "Permission denied" in refused.stderr
        image = world / "secret/patients/0.png"
        (world / bob.name / "own.yaml").write_text(f"datasets: {{x: {{images: {{paths: {image}, labels: 0}}}}}}")
        denied = command(bob, "check", "x", "--config", world / bob.name / "own.yaml")
        assert f"{image} (index 0): Permission denied" in denied.stdout
        for account in (alice, bob):
            pid = json.loads(command(account, "status", "--json").stdout)["pid"]
            assert os.stat(f"/proc/{pid}").st_uid == account.uid
    finally:
        for account in (alice, bob):
            command(account, "stop")
