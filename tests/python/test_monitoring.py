"""What status, top and the log say about running loaders."""

import importlib.metadata
import json
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from daemons import cli, wait_for
from pictures import one_slow_batch
from samples import labels_of, numbered, on_ranks, write_image
from terminal import Terminal
from torchvision.transforms import v2

import ringfeed

# Colour, a forged line of the journal, a carriage return, C1's escape, a turn to right-to-left, and two formats.
HOSTILE = "a\x1b[31m\n<0>b\r\x9b\u202e{}%s%n é"
ESCAPED = r"a\u{1b}[31m\n<0>b\r\u{9b}\u{202e}{}%s%n é"


def rows_of(view):
    header, *lines = view[view.index("JOB") :].splitlines()
    return [dict(zip(header.split(), line.split(), strict=False)) for line in lines]


def only_loader(daemon):
    (loader,) = daemon.status()["loaders"]
    return loader


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(0.05)
        return index


def test_status_counts_what_the_trainer_counts_across_rings_and_epochs(own_daemon, tmp_path):
    daemon = own_daemon()
    data = numbered(tmp_path, 20)
    os.truncate(data.paths[3], 9)
    loader = ringfeed.DataLoader(data, 5, on_error="skip")
    labels_of(loader)
    first_ring = only_loader(daemon)["ring_id"]
    data.transform = v2.Compose([v2.Resize(100), v2.PILToTensor()])
    labels_of(loader)
    shown, own = only_loader(daemon), loader.stats()
    assert shown["ring_id"] != first_ring
    assert (shown["batches_taken"], shown["samples"], shown["skipped"]) == (8, 40, 2)
    assert shown["wait_seconds"] == pytest.approx(own["wait_seconds"], abs=1e-4)


def test_a_trainer_that_finds_its_batches_ready_is_the_bottleneck(own_daemon, tmp_path):
    daemon = own_daemon()
    data = ringfeed.Images([write_image(tmp_path / "a.png", 0)] * 100_000, [0] * 100_000)
    batches = iter(ringfeed.DataLoader(data, 4, job="quick"))
    next(batches)

    def step():
        wait_for(lambda: (one := only_loader(daemon))["ring_filled"] >= one["ring_slots"] - 1)
        next(batches)
        (row,) = rows_of(cli("top").stdout)
        return row["BOTTLENECK"] == "trainer" and row["CACHED"] not in ("-", "0%") and row

    row = wait_for(step)
    assert (row["JOB"], row["RANK"], row["PID"]) == ("quick", "0/1", str(os.getpid()))
    assert re.fullmatch(r"[1-9]\d/32", row["RING"])
    assert 0 < only_loader(daemon)["samples_per_second"] < 4000


def test_a_wait_shows_while_it_lasts(own_daemon, data):
    daemon = own_daemon("--workers", 1)
    loader = one_slow_batch(data, timeout=60)
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: next(iter(loader)))
        try:
            wait_for(lambda: [one["wait_share"] > 0.5 for one in daemon.status()["loaders"]] == [True])
            (row,) = rows_of(cli("top").stdout)
            assert (row["BOTTLENECK"], row["SAMPLES/S"], row["RING"][:2]) == ("loader", "0", "0/")
        finally:
            cli("stop")


@pytest.mark.parametrize("workers", [0, 1])
def test_time_in_a_python_dataset_counts_as_the_loaders(own_daemon, workers):
    daemon = own_daemon()
    with ringfeed.DataLoader(Slow(), 4, num_workers=workers) as loader:
        batches = iter(loader)
        wait_for(lambda: next(batches) is not None and only_loader(daemon)["bottleneck"] == "loader")


def test_top_shows_each_rank_of_each_job_and_their_sum(own_daemon, data):
    own_daemon()

    def train(rank, place):
        loader = ringfeed.DataLoader(data, 10, distributed=True, **place, name="train")
        return loader, labels_of(loader)

    ranks = on_ranks(2, train)
    alone = ringfeed.DataLoader(data, 10, rank=3, world_size=4, job="zzz")
    labels_of(alone)
    rows = rows_of(cli("top").stdout)
    assert [(row["NAME"], row["RANK"]) for row in rows] == [
        *[("train", rank) for rank in ("all", "0/2", "1/2")],
        ("-", "3/4"),
    ]
    total, *rates = (int(row["SAMPLES/S"]) for row in rows[:3])
    assert total == pytest.approx(sum(rates), abs=1)
    assert [len(labels) for _, labels in ranks] == [50, 50]


def test_off_a_terminal_top_prints_plain_views_and_ends():
    assert cli("top").stdout.count("workers, rings") == 1
    views = cli("top", "-n", 3, "--interval", 0.01).stdout
    assert views.count("workers, rings") == 3
    assert "\x1b" not in views


@pytest.mark.parametrize("leave", [lambda top: top.type(b"q"), lambda top: top.process.send_signal(signal.SIGINT)])
def test_on_a_terminal_top_follows_the_loaders_and_leaves_it_as_it_was(own_daemon, data, leave):
    own_daemon()
    with Terminal("top", "--interval", 0.05, rows=7) as top:
        wait_for(lambda: "no loaders" in top.shown())
        loaders = [ringfeed.DataLoader(data, job=f"job-{i}") for i in range(5)]
        assert [len(loader) for loader in loaders] == [100] * 5
        wait_for(lambda: re.search(r"job-0 .*\n.*and 4 more", top.shown()))
        leave(top)
        assert top.exit_status() == 0
        assert top.mode() == top.mode_before


@pytest.mark.parametrize("to_journal", [False, True])
def test_names_and_paths_stay_plain_text_everywhere(own_daemon, tmp_path, to_journal):
    root = tmp_path / os.fsdecode(HOSTILE.encode() + b"\xff\xc3")
    write_image(root / "class" / "0.png", 0)
    with (tmp_path / "log").open("w") as log:
        stream = os.fstat(log.fileno())
        # A stream that is not stderr is what a program inherits from a service that starts it.
        variables = {**os.environ, "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino if to_journal else 0}"}
        own_daemon(stderr=log, env=variables)
    with ringfeed.DataLoader(ringfeed.ImageFolder(root), job=HOSTILE, name=HOSTILE) as loader:
        labels_of(loader)
        views = [cli(command).stdout for command in ("status", "top")]
        as_json = cli("status", "--json").stdout
    wait_for(lambda: "has left: it took 1 samples" in (tmp_path / "log").read_text())
    log = (tmp_path / "log").read_bytes().decode()

    for text in (*views, log):
        assert f"{tmp_path}/{ESCAPED}\\x{{ff}}\\x{{c3}}/class/" in text
        assert text.count(ESCAPED) == 3
        assert text.replace("\n", "").isprintable()
    start = "<6>" if to_journal else r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d info: "
    assert [re.fullmatch(rf"{start}(\w+) .*", line)[1] for line in log.splitlines()] == ["ringfeed", *["process"] * 2]
    assert as_json.isascii()
    assert [(one["job"], one["name"]) for one in json.loads(as_json)["loaders"]] == [(HOSTILE, HOSTILE)]


def test_the_package_and_the_command_name_the_installed_release():
    assert ringfeed.__version__ == cli("--version").stdout.strip() == importlib.metadata.version("ringfeed")
