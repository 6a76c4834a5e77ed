"""Machines that are not a workstation: containers, batch nodes and their limits."""

import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest
from daemons import PROGRAM, cli, status_at, wait_for
from processes import output_of, trainer
from samples import write_image

import ringfeed

needs_mounts = pytest.mark.skipif(
    subprocess.run("unshare --mount true", shell=True, capture_output=True).returncode != 0,
    reason="this process may not have mounts of its own",
)


@pytest.fixture
def serve_after(runtime, monkeypatch):
    """Starts a daemon at the end of a shell command, and returns its status."""
    monkeypatch.setenv("RINGFEED_SOCKET", str(runtime / "test.sock"))
    started = []

    def serve(*shell):
        *launcher, script = shell
        started.append(subprocess.Popen([*launcher, "sh", "-ec", f'{script}\nexec "$0" serve', PROGRAM]))
        wait_for(lambda: cli("status").returncode == 0)
        return status_at(runtime / "test.sock")

    yield serve
    for process in started:
        process.terminate()
        process.wait(20)


@needs_mounts
def test_a_small_dev_shm_does_not_limit_the_rings(tmp_path, serve_after):
    pid = serve_after("unshare", "--mount", "mount -t tmpfs -o size=64m none /dev/shm")["pid"]
    path = write_image(tmp_path / "a.bmp", 9, (1024, 1024))
    loader = ringfeed.DataLoader(ringfeed.Images([path] * 48, [0] * 48), 24)
    assert [(images.numel(), images[-1, 0, -1, -1].item()) for images, _ in loader] == [(72 << 20, 9)] * 2
    assert os.listdir(f"/proc/{pid}/root/dev/shm") == []


def test_the_workers_follow_the_cpu_mask(serve_after):
    assert serve_after("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), "")["workers"] == 1


@needs_mounts
@pytest.mark.parametrize(
    "limits",
    [
        "echo 50000 100000 > cpu.max; echo 1000000000 > memory.max",
        "echo 100000 | tee cpu.cfs_quota_us > cpu.cfs_period_us; echo 1000000000 > memory.limit_in_bytes",
    ],
    ids=["v2", "v1"],
)
def test_the_workers_and_budgets_follow_the_cgroup(serve_after, limits):
    script = f"""
        mount -t tmpfs none /sys/fs/cgroup
        for controllers in . $(cut -d: -f2 /proc/self/cgroup); do
            mkdir -p /sys/fs/cgroup/$controllers; cd /sys/fs/cgroup/$controllers; {limits}
        done"""
    status = serve_after("unshare", "--mount", script)
    assert (status["workers"], status["cache_budget"], status["ring_budget"]) == (1, 100_000_000, 250_000_000)


BATCH_NODE = """
    import json, os, shutil, sys, ringfeed, ringfeed._client, samples
    folder = sys.argv[1]
    ringfeed._client.PROGRAM = shutil.copy(ringfeed._client.PROGRAM, os.fsencode(folder))
    if os.geteuid() == 0:
        os.setgroups([]), os.setgid(61003), os.setuid(61003)
    loader = ringfeed.DataLoader(ringfeed.Images([f"{folder}/a.bmp"] * 4, range(4)))
    print(json.dumps([os.geteuid(), samples.labels_of(loader)]))
"""


def test_a_private_daemon_starts_with_no_runtime_folder_a_long_tmpdir_and_no_home_to_write_to(runtime):
    runtime.chmod(0o755)
    write_image(runtime / "a.bmp", 0)
    (home := runtime / "home").mkdir(0o555)
    (long := runtime / ("t" * 200)).mkdir()
    long.chmod(0o777)
    job = uuid.uuid4().hex[:12]
    variables = {"XDG_RUNTIME_DIR": runtime / "gone", "TMPDIR": long, "HOME": home, "SLURM_JOB_ID": job}
    with trainer(BATCH_NODE, runtime, **variables) as process:
        uid, labels = json.loads(output_of(process))
    (socket,) = Path(f"/tmp/ringfeed-{uid}").glob(f"*-{job}.sock")
    cli("stop", "--socket", socket, check=True)
    assert labels == [0, 1, 2, 3]
