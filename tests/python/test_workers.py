"""Worker processes: torch's arguments about them, their errors, their deaths and their ends."""

import dataclasses
import gc
import json
import multiprocessing
import os
import signal
import threading
import time
import traceback
import urllib.error

import pytest
import python_data as made
import torch
from daemons import wait_for
from processes import holdings, holds_at_most, is_running, output_of, read_line, trainer
from python_data import InBulk, Made

import ringfeed
from ringfeed import DataLoader


def pids_of(loader):
    return {pid for batch in loader for pid in batch[1].tolist()}


@pytest.mark.parametrize("context", [None, "spawn", multiprocessing.get_context("forkserver")])
def test_workers_know_who_they_are_and_take_turns(context):
    options = {"num_workers": 2, "worker_init_fn": made.mark_dataset, "multiprocessing_context": context}
    batches = [[field.item() for field in batch] for batch in DataLoader(Made(made.about_worker, 4), **options)]
    assert [batch[2:] for batch in batches] == [[0, 2, 100], [1, 2, 101]] * 2
    assert len({os.getpid(), *(batch[1] for batch in batches)}) == 3


def test_without_workers_the_dataset_runs_in_the_trainer():
    assert [field.item() for field in next(iter(DataLoader(Made(made.about_worker))))[1:3]] == [os.getpid(), -1]


def test_only_persistent_workers_outlast_an_epoch():
    loader = DataLoader(Made(made.about_worker), 2, num_workers=2)
    assert not any(map(is_running, pids_of(loader)))
    loader = DataLoader(Made(made.about_worker), 2, num_workers=2, persistent_workers=True)
    pids = pids_of(loader)
    next(iter(loader))
    assert pids_of(loader) == pids
    loader.close()
    assert not any(map(is_running, pids))


def test_prefetch_factor_sets_how_far_workers_go_ahead(tmp_path):
    data = Made(lambda index: (tmp_path / str(index)).touch() or index, 50)
    batches = iter(DataLoader(data, num_workers=2, prefetch_factor=3))
    next(batches)
    wait_for(lambda: len(list(tmp_path.iterdir())) == 7)
    assert batches._epoch.held() == 6
    assert {path.name for path in tmp_path.iterdir()} == set(map(str, range(7)))


@pytest.mark.parametrize("persistent", [False, True])
def test_two_iterators_can_run_side_by_side(persistent):
    loader = DataLoader(Made(made.large, 30), 2, num_workers=2, persistent_workers=persistent)
    for step, (one, other) in enumerate(zip(loader, loader, strict=True)):
        assert one[0][:, 0, 0, 0].tolist() == other[0][:, 0, 0, 0].tolist() == [2 * step, 2 * step + 1]


@pytest.mark.parametrize("persistent", [False, True])
def test_epochs_left_early_leave_nothing(persistent):
    gc.collect()
    gc.disable()
    try:
        before = holdings(os.getpid())
        loader = DataLoader(Made(made.large, 50), 2, num_workers=2, persistent_workers=persistent)
        for _ in range(8):
            assert next(iter(loader))[1].tolist() == [0, 1]
        assert len(multiprocessing.active_children()) == 2 * persistent
        del loader
        assert not multiprocessing.active_children()
        assert holds_at_most(os.getpid(), before)
    finally:
        gc.enable()


def test_leaving_an_epoch_lets_workers_finish_their_samples(tmp_path):
    def read(index):
        with open(tmp_path / str(index), "w") as file:
            time.sleep(0.2 * bool(index))
            file.write("whole")
        return index

    batches = iter(DataLoader(Made(read), num_workers=2))
    next(batches)
    wait_for((tmp_path / "2").exists)
    del batches
    assert {path.read_text() for path in tmp_path.iterdir()} == {"whole"}


@dataclasses.dataclass(frozen=True)
class Frozen(Exception):
    code: int


class Picky(Exception):
    def __init__(self, code, place):
        super().__init__(f"code {code} at {place}")
        self.lock = threading.Lock()


def fail_at_7(error):
    def read_the_sample(index):
        if index == 7:
            raise error()
        return index

    return read_the_sample


ERRORS = {
    KeyError: lambda: KeyError("colour"),
    FileNotFoundError: lambda: FileNotFoundError(2, "No such file", "a.wav"),
    json.JSONDecodeError: lambda: json.JSONDecodeError("Expecting value", "x", 0),
    Picky: lambda: Picky(3, "here"),
    Frozen: lambda: Frozen(3),
    urllib.error.HTTPError: lambda: urllib.error.HTTPError("a.wav", 404, "Not Found", None, None),
    AssertionError: AssertionError,
    ringfeed.DataError: StopIteration,
}


@pytest.mark.parametrize("kind", ERRORS)
def test_an_exception_arrives_with_its_type_traceback_and_index(kind, workers):
    batches = iter(DataLoader(Made(fail_at_7(ERRORS[kind]), 12), 4, num_workers=workers))
    next(batches)
    with pytest.raises(kind, match="index 7") as caught:
        next(batches)
    shown = "".join(traceback.format_exception(caught.value))
    assert "in read_the_sample\n" in shown
    assert str(ERRORS[kind]()).strip("'") in shown
    assert kind is not FileNotFoundError or caught.value.filename == "a.wav"
    assert [batch.tolist() for batch in batches] == [[8, 9, 10, 11]]


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"dataset": InBulk(fail_at_7(OSError))}, OSError, "sample with index 7"),
        ({"dataset": Made(made.growing)}, RuntimeError, r"(?s)equal size.*collating .* index 0, 1, 2, 3"),
        ({"dataset": Made(int), "collate_fn": lambda _: threading.Lock()}, TypeError, "pickling"),
        ({"dataset": Made(int), "worker_init_fn": lambda _: 1 / 0}, ZeroDivisionError, "worker_init_fn"),
    ],
)
def test_errors_beside_getitem_say_where_they_come_from(options, kind, message):
    with pytest.raises(kind, match=message):
        list(DataLoader(batch_size=4, num_workers=1, **options))


@pytest.mark.parametrize("kind", [Made, InBulk])
def test_skip_puts_the_same_substitutes_in_whatever_the_workers(kind):
    data = kind(lambda index: index if index % 3 else 1 / 0, 30)
    runs = []
    for workers in (0, 3):
        loader = DataLoader(data, 4, seed=1, on_error="skip", return_indices=True, num_workers=workers)
        pairs = [((batch[0] if kind is InBulk else batch).tolist(), indices.tolist()) for batch, indices in loader]
        assert all(samples == indices for samples, indices in pairs)
        assert loader.stats()["skipped"] == 10
        runs.append([sample for samples, _ in pairs for sample in samples])
    assert runs[0] == runs[1]
    assert all(sample == index if index % 3 else sample % 3 for index, sample in enumerate(runs[0]))


def test_skip_gives_up_on_a_dataset_that_is_all_bad():
    with pytest.raises(ZeroDivisionError, match="100 substitutes in a row"):
        next(iter(DataLoader(Made(lambda _: 1 / 0), on_error="skip", num_workers=1)))


def test_a_killed_worker_is_replaced_and_its_work_redone():
    data = Made(lambda index: (made.draws(index), os.getpid(), made.large(index)), 60)
    expected = [(drawn, large) for drawn, _, large in DataLoader(data, 2, seed=1)]
    got = []
    for drawn, pids, large in DataLoader(data, 2, seed=1, num_workers=2):
        got.append((drawn, large))
        if len(got) % 7 == 0:
            os.kill(int(pids[0]), signal.SIGKILL)
    made.assert_alike(got, expected)


def test_a_sample_that_kills_every_worker_becomes_an_error():
    data = Made(lambda index: os.kill(os.getpid(), signal.SIGKILL) if index == 2 else index, 6)
    batches = iter(DataLoader(data, 2, num_workers=1))
    assert next(batches).tolist() == [0, 1]
    with pytest.raises(ringfeed.DataError, match=r"died on .* index 2, 3, .* signal 9"):
        next(batches)
    assert next(batches).tolist() == [4, 5]


def test_a_timeout_ends_a_stuck_worker_and_loses_no_batch(tmp_path):
    data = Made(lambda index: index if index != 1 or (tmp_path / "go").exists() else time.sleep(100), 3)
    batches = iter(DataLoader(data, num_workers=1, timeout=2))
    assert next(batches) == 0
    with pytest.raises(ringfeed.Error, match="timed out"):
        next(batches)
    assert not multiprocessing.active_children()
    (tmp_path / "go").touch()
    assert torch.cat(list(batches)).tolist() == [1, 2]


def test_a_timeout_also_ends_a_persistent_worker_that_is_stuck_in_an_epoch_left_early():
    loader = DataLoader(
        Made(lambda index: index and time.sleep(100)), num_workers=1, persistent_workers=True, timeout=2
    )
    next(iter(loader))
    with pytest.raises(ringfeed.Error, match="timed out"):
        next(iter(loader))
    assert not multiprocessing.active_children()


STUCK = """
    import os, re, sys, ringfeed, python_data
    def read(index):
        if index > 1:
            re.match("(a*)*b", "a" * 99)  # Holds the GIL for good.
        return os.getpid()
    batches = iter(ringfeed.DataLoader(python_data.Made(read), num_workers=2, persistent_workers=True))
    print(int(next(batches)), int(next(batches)), flush=True)
    try:
        sys.argv[1] == "exit" or next(batches)
    except KeyboardInterrupt:
        pass
"""


@pytest.mark.parametrize("end", ["exit", "SIGINT", "SIGKILL"])
def test_workers_never_outlive_the_trainer(end):
    named = set(os.listdir("/dev/shm"))
    with trainer(STUCK, end) as process:
        workers = [int(pid) for pid in read_line(process).split()]
        if end == "SIGINT":
            wait_for(lambda: "poll" in open(f"/proc/{process.pid}/wchan").read())  # noqa: SIM115
        if end != "exit":
            process.send_signal(getattr(signal, end))
        process.wait(60)
        wait_for(lambda: not any(map(is_running, workers)))
        assert process.stderr.read() == ""
    assert set(os.listdir("/dev/shm")) <= named


def test_labels_can_be_kept_with_few_descriptors_and_no_dev_shm():
    code = """
        import os, resource, torch, ringfeed, python_data
        resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))
        torch.UntypedStorage._new_shared = None
        def collate(samples):
            return torch.utils.data.default_collate(samples)
        data = python_data.Made(python_data.large, 1000)
        print(sum(map(int, [labels for _, labels in ringfeed.DataLoader(data, collate_fn=collate, num_workers=2)])))
    """
    with trainer(code) as process:
        assert int(output_of(process)) == sum(range(1000))
