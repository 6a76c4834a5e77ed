"""Samplers and batch samplers that run in Python."""

import gc
import itertools
import weakref

import pytest
import torch
from python_data import ByEpoch
from samples import by_step, label_batches, labels_of, on_ranks, rows
from torch.utils.data import BatchSampler, DistributedSampler

import ringfeed


class Counting:
    """Gives other indices each time that it runs."""

    def __init__(self):
        self.runs = 0

    def __len__(self):
        return 6

    def __iter__(self):
        self.runs += 1
        yield from range(self.runs, self.runs + 6)


def test_a_sampler_runs_once_an_epoch_on_rank_0_and_never_ahead():
    def work(rank, place):
        sampler = Counting()
        loader = ringfeed.DataLoader(rows(20), 2, sampler=sampler, distributed=True, **place)
        assert (len(loader), len(loader.sampler), loader.peek()[0].shape) == (2, 3, (2,))
        iter(loader)
        runs, epochs = [sampler.runs], []
        for _ in range(3):
            epochs.append(label_batches(loader))
            loader.state_dict()
            runs.append(sampler.runs)
        return runs, epochs

    (runs0, epochs0), (runs1, epochs1) = on_ranks(2, work)
    assert (runs0, runs1) == ([0, 1, 2, 3], [0, 0, 0, 0])
    assert by_step([epochs0[2], epochs1[2]]) == [[3, 4, 5, 6], [7, 8]]


def test_without_dealing_each_rank_gets_its_own_samplers_order_as_in_torch():
    for rank in range(3):
        sampler = DistributedSampler(range(20), 3, rank)
        ours = ringfeed.DataLoader(rows(20), 3, sampler=sampler, rank=rank, world_size=3)
        theirs = torch.utils.data.DataLoader(rows(20), 3, sampler=sampler)
        assert ours.sampler is sampler
        for epoch, set_epoch in [(4, sampler.set_epoch), (9, ours.set_epoch)]:
            set_epoch(epoch)
            assert (len(ours), label_batches(ours), sampler.epoch) == (len(theirs), label_batches(theirs), epoch)


@pytest.mark.parametrize("wrap", [lambda s: {"sampler": s}, lambda s: {"batch_sampler": BatchSampler(s, 2, False)}])
def test_a_sampler_that_already_shards_cannot_be_dealt(wrap):
    with pytest.raises(ringfeed.ArgumentError, match="DistributedSampler already gives each rank its part"):
        ringfeed.DataLoader(rows(8), distributed=True, **wrap(DistributedSampler(range(8), 2, 0)))


def test_a_dealt_sampler_is_told_the_epoch_unless_the_user_tells_it():
    sampler = ByEpoch()
    loader = ringfeed.DataLoader(rows(50), sampler=sampler, distributed=True)
    assert [labels_of(loader) for _ in range(3)] == [[0], [1], [2]]
    loader.sampler.set_epoch(10)
    assert [labels_of(loader) for _ in range(2)] == [[10], [11]]
    sampler.set_epoch(11)
    assert [labels_of(loader) for _ in range(2)] == [[11], [11]]


@pytest.mark.parametrize("whole_batches", [False, True])
def test_an_endless_sampler_is_read_in_pieces(whole_batches):
    def work(rank, place):
        counter = itertools.count()
        endless = (number % 97 for number in counter)
        options = (
            {"batch_sampler": zip(*[endless] * 50, strict=True)}
            if whole_batches
            else {"batch_size": 50, "sampler": endless}
        )
        loader = ringfeed.DataLoader(rows(97), distributed=True, **options, **place)
        with pytest.raises(TypeError, match="no length"):
            len(loader)
        return label_batches(itertools.islice(loader, 300)), next(counter)

    (first, read), (second, unread) = on_ranks(2, work)
    assert [index for step in by_step([first, second]) for index in step] == [i % 97 for i in range(30_000)]
    assert read < 40_000
    assert unread == 0


@pytest.mark.parametrize("count", [0, 4100, 4105, 4106, 4107, 8200, 8211, 12_345])
def test_a_sampler_longer_than_one_piece_ends_where_it_ends(count):
    loader = ringfeed.DataLoader(rows(10), 100, sampler=(i % 10 for i in range(count)))
    assert label_batches(loader) == [[i % 10 for i in range(at, min(at + 100, count))] for at in range(0, count, 100)]


def test_what_a_batch_sampler_yields_sets_the_epochs_length():
    class Varying:
        def __len__(self):
            return 1

        def __iter__(self):
            batch = []
            for size in (1, 5000, 2):
                batch[:] = torch.arange(size) % 7 - 1
                yield batch

    loader = ringfeed.DataLoader(rows(7), batch_sampler=Varying())
    assert len(loader) == 1
    assert label_batches(loader) == [[6], [(i - 1) % 7 for i in range(5000)], [6, 0]]


def broken():
    yield 0
    raise KeyError("no such speaker")


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: {"sampler": broken()}, KeyError, "no such speaker"),
        (lambda: {"sampler": [0, 9]}, ringfeed.ArgumentError, "index 9 is outside the dataset's 4 samples"),
        (lambda: {"sampler": [0.5]}, ringfeed.ArgumentError, "not an index"),
        (lambda: {"batch_sampler": [[0], []]}, ringfeed.ArgumentError, "a batch of 0 samples"),
    ],
)
def test_a_sampler_that_fails_on_rank_0_fails_on_every_rank(make, error, message):
    def work(rank, place):
        batches = iter(ringfeed.DataLoader(rows(4), distributed=True, **make(), **place))
        with pytest.raises(error if rank == 0 else ringfeed.RankError, match=message):
            next(batches)
        with pytest.raises(ringfeed.ArgumentError, match="cannot go on"):
            next(batches)

    on_ranks(2, work)


def test_a_running_sampler_that_refers_to_its_own_epoch_is_collected():
    class Trainer:
        def __iter__(self):
            while self:
                yield 0

    trainer = Trainer()
    trainer.batches = iter(ringfeed.DataLoader(rows(20), sampler=trainer))
    next(trainer.batches)
    alive = weakref.ref(trainer)
    del trainer
    gc.collect()
    assert alive() is None
