"""The units, and the daemon's side of systemd's protocols. No systemd has to be running."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from daemons import PROGRAM, cli, short_folder, wait_for
from samples import labels_of

import ringfeed

ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder():
    with short_folder() as path:
        yield path


@pytest.fixture
def notifications(folder):
    """Where systemd would listen."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(str(folder / "notify"))
        receiver.settimeout(20)
        yield receiver


@contextlib.contextmanager
def activated(path, *arguments, **environment):
    """Listens on `path` as a socket unit does, and becomes the daemon when the first client comes."""
    variables = [f"--setenv={name}={value}" for name, value in environment.items()]
    command = ["systemd-socket-activate", f"--listen={path}", *variables, PROGRAM, "serve", "--socket", path]
    with subprocess.Popen([*command, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Listening on" in process.stderr.readline()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("scope", "name"), [("system", "ringfeed"), ("system", "ringfeed@nobody"), ("user", "ringfeed")]
)
def test_systemd_finds_no_fault_in_the_units(scope, name, folder):
    units = shutil.copytree(ROOT / "systemd" / scope, folder / "units")
    for unit in units.iterdir():
        unit.write_text(re.sub(r"(?m)^ExecStart=\S+", f"ExecStart={PROGRAM}", unit.read_text()))
    result = subprocess.run(
        ["systemd-analyze", f"--{scope}", "verify", units / f"{name}.service", units / f"{name}.socket"],
        env={**os.environ, "XDG_RUNTIME_DIR": str(folder)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    # A misspelt key is only a warning.
    assert [line for line in result.stderr.splitlines() if "ringfeed" in line and "user nobody" not in line] == []


def test_sysusers_would_make_the_node_services_user(folder):
    command = ["systemd-sysusers", "--dry-run", f"--root={folder}", ROOT / "systemd/sysusers.d/ringfeed.conf"]
    (folder / "etc").mkdir()
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    user = re.search(r"(?m)^User=(.+)", (ROOT / "systemd/system/ringfeed.service").read_text())[1]
    assert f"Creating user '{user}'" in result.stderr


def test_a_trainer_starts_the_daemon_through_the_user_units_socket(data, folder, monkeypatch):
    listen = re.search(r"(?m)^ListenStream=(.+)", (ROOT / "systemd/user/ringfeed.socket").read_text())[1]
    path = Path(listen.replace("%t", str(folder)))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    monkeypatch.delenv("RINGFEED_SOCKET")
    with activated(path) as daemon, ringfeed.DataLoader(data, batch_size=10) as loader:
        assert labels_of(loader) == list(range(100))
        assert os.path.samefile(f"/proc/{daemon.pid}/exe", PROGRAM)
        assert list(folder.iterdir()) == [path]


def test_the_daemon_reports_ready_feeds_the_watchdog_and_leaves_systemd_its_socket(folder, notifications):
    path = folder / "node.sock"
    variables = {"NOTIFY_SOCKET": notifications.getsockname(), "WATCHDOG_USEC": 150_000}
    with activated(path, "--config", ROOT / "configs/node.yaml", **variables) as daemon:
        assert cli("status", "--socket", path).returncode == 0
        assert [notifications.recv(64) for _ in range(4)] == [b"READY=1", *[b"WATCHDOG=1"] * 3]
        daemon.terminate()
        wait_for(lambda: notifications.recv(64) == b"STOPPING=1")
        assert daemon.wait(20) == 0
    assert path.is_socket()
