"""state_dict and load_state_dict."""

import io
import itertools
import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import by_step, label_batches, labels_of, numbered, on_ranks, one_hot, rows, write_noise
from torch.utils.data import DistributedSampler, Subset
from torchvision.transforms import v2

import ringfeed


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return torch.load(file, weights_only=True)


SAMPLERS = {
    "shuffled": lambda: {"shuffle": True},
    "loss-driven": lambda: {"sampler": ringfeed.Weighted(floor=0.1)},
    "without replacement": lambda: {"sampler": ringfeed.Weighted(np.arange(24) + 1, 20, replacement=False)},
    "balanced": lambda: {"sampler": ringfeed.Balanced(np.arange(24) % 5 == 0)},
    "grouped": lambda: {"sampler": ringfeed.Grouped(np.arange(24) % 2)},
}


@pytest.fixture(scope="module")
def augmented(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noise")
    paths = [write_noise(folder / f"{i}.bmp", seed=i) for i in range(24)]
    return ringfeed.Images(paths, range(24), v2.Compose([v2.RandomResizedCrop(4), v2.PILToTensor()]))


def train(dataset, kind, world_size, seed, state=None):
    """To the end of epoch 2. Returns each step's pixels, and the last rank's state before it."""

    def work(rank, place):
        loader = ringfeed.DataLoader(dataset, 4 // world_size, distributed=True, seed=seed, **SAMPLERS[kind](), **place)
        if state is not None:
            loader.load_state_dict(state)
        steps, states = [], [through_a_file(loader.state_dict())]
        for epoch in range(loader.epoch, 3):
            loader.set_epoch(epoch)
            for images, labels in loader:
                steps.append(images.flatten().tolist())
                if kind == "loss-driven":
                    loader.update_weights(labels, images.float().mean((1, 2, 3)) ** 8)
                    loader.sync()
                states.append(through_a_file(loader.state_dict()))
        return steps, states

    results = on_ranks(world_size, work)
    return by_step([steps for steps, _ in results]), results[-1][1]


@pytest.mark.parametrize("kind", SAMPLERS)
def test_a_run_resumed_at_any_batch_on_any_world_size_equals_an_unbroken_one(augmented, kind):
    steps, states = train(augmented, kind, 2, seed=2**63 + 5)
    for done, world_size in zip(range(len(steps) * 2 // 3 + 1), itertools.cycle([2, 1, 4])):
        assert train(augmented, kind, world_size, seed=None, state=states[done])[0] == steps[done:]


def test_batches_before_the_cursor_are_not_decoded(tmp_path, own_daemon):
    daemon = own_daemon()
    dataset = numbered(tmp_path, 100)
    with ringfeed.DataLoader(dataset) as loader:
        list(itertools.islice(loader, 98))
        state = loader.state_dict()
    for path in dataset.paths[:98]:
        os.remove(path)
    loader = ringfeed.DataLoader(dataset)
    loader.load_state_dict(state)
    assert labels_of(loader) == [98, 99]
    status = daemon.status()["loaders"][-1]
    assert status["batches"] <= 2 + status["ring_slots"]


def test_a_python_samplers_random_order_is_in_the_state():
    def work(world_size, state):
        def on_rank(rank, place):
            sampler = torch.utils.data.SubsetRandomSampler(range(48))
            loader = ringfeed.DataLoader(rows(50), 6 // world_size, sampler=sampler, distributed=True, **place)
            if state is not None:
                loader.load_state_dict(state)
            batches = iter(loader)
            first = label_batches(itertools.islice(batches, 3))
            saved = through_a_file(loader.state_dict())
            return first + label_batches(batches), saved, len(label_batches(loader))

        results = on_ranks(world_size, on_rank)
        assert [length for *_, length in results] == [8] * world_size
        return by_step([batches for batches, *_ in results]), results[-1][1]

    steps, state = work(2, None)
    assert work(3, state)[0] == steps[3:]


def test_an_endless_sampler_is_run_again_up_to_the_cursor():
    def make():
        return ringfeed.DataLoader(rows(97), 100, sampler=(i * i % 97 for i in itertools.count()))

    first, second = make(), make()
    batches = iter(first)
    list(itertools.islice(batches, 70))
    second.load_state_dict(first.state_dict())
    assert label_batches(itertools.islice(second, 100)) == label_batches(itertools.islice(batches, 100))


def test_rank_0s_state_serves_a_rank_with_a_distributed_sampler_of_its_own():
    def make(rank):
        return ringfeed.DataLoader(rows(40), 4, sampler=DistributedSampler(range(40), 2, rank), rank=rank, world_size=2)

    first, unbroken, resumed = make(0), make(1), make(1)
    first.set_epoch(3)
    unbroken.set_epoch(3)
    list(itertools.islice(first, 2))
    resumed.load_state_dict(first.state_dict())
    assert label_batches(resumed) == label_batches(unbroken)[2:]


def test_one_rank_saves_its_unmerged_reports_and_keeps_the_epochs_weights():
    first, second = (ringfeed.DataLoader(rows(8), 2, sampler=ringfeed.Weighted(one_hot(8, 1))) for _ in range(2))
    next(iter(first))
    first.update_weights([1, 5], [0, 1])
    second.load_state_dict(through_a_file(first.state_dict()))
    assert first.weights.tolist() == one_hot(8, 1).tolist()
    assert (labels_of(second), labels_of(second)) == ([1] * 6, [5] * 8)


def test_several_ranks_must_sync_before_saving_unless_weights_are_per_rank():
    def work(rank, place):
        shared, own = (
            ringfeed.DataLoader(rows(8), sampler=ringfeed.Weighted(per_rank=p), **place) for p in (False, True)
        )
        shared.update_weights([rank], [3])
        with pytest.raises(ringfeed.Error, match=r"sync\(\)"):
            shared.state_dict()
        own.update_weights(range(8), one_hot(8, rank))
        return own, own.state_dict()

    (_, state0), (loader1, state1) = on_ranks(2, work)
    with pytest.raises(ringfeed.ArgumentError, match="rank 1 of 2 was given that of rank 0"):
        loader1.load_state_dict(state0)
    loader1.set_weights([1] * 8)
    loader1.load_state_dict(state1)
    assert list(loader1.sampler) == [1] * 4


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"dataset": rows(9)}, {}, "another dataset: it had 8 samples, and this one has 9"),
        ({"dataset": Subset(rows(9), range(1, 9))}, {}, "another dataset"),
        ({"batch_size": 3}, {}, "was 2, and it is now 3"),
        ({"shuffle": True}, {}, "the same sampler"),
        ({}, {"version": 2, "novelty": 1}, "format version 2"),
        ({}, {"version": None}, "not the state of a ringfeed loader"),
        ({}, {"weights": torch.ones(3, dtype=torch.uint8)}, "weights"),
    ],
)
def test_a_state_that_does_not_fit_is_refused_and_changes_nothing(options, change, message):
    saved = ringfeed.DataLoader(rows(8), 2)
    next(iter(saved))
    loader = ringfeed.DataLoader(**{"dataset": rows(8), "batch_size": 2, **options})
    with pytest.raises(ringfeed.ArgumentError, match=message):
        loader.load_state_dict(saved.state_dict() | change)
    assert len(labels_of(loader)) == len(loader.dataset)


def test_between_epochs_the_batch_size_may_change():
    saved, loader = (ringfeed.DataLoader(rows(12), size, shuffle=True) for size in (2, 5))
    labels_of(saved)
    loader.load_state_dict(saved.state_dict())
    assert labels_of(loader) == labels_of(saved)


# The loaders whose states, and the batches that followed them, are kept in states_v1.json. That file never changes.
STORED = {
    **{kind: lambda images, make=make: ringfeed.DataLoader(images, 4, **make()) for kind, make in SAMPLERS.items()},
    "bucketed": lambda images: ringfeed.DataLoader(rows(24), sampler=ringfeed.Bucketed(np.arange(24) + 20, 150)),
    "own": lambda images: ringfeed.DataLoader(Subset(images, range(2, 22)), 4, sampler=list(range(19, -1, -1))),
}


@pytest.mark.parametrize("kind", STORED)
def test_states_of_format_version_1_resume_as_they_did(data, kind):
    def tensors(item):
        return torch.tensor(list(bytes.fromhex(item["hex"])), dtype=torch.uint8) if "hex" in item else item

    stored = json.loads((Path(__file__).parent / "states_v1.json").read_text(), object_hook=tensors)[kind]
    loader = STORED[kind](ringfeed.Images(data.paths[:24], range(24)))
    loader.load_state_dict(stored["state"])
    assert label_batches(loader) + label_batches(loader) == stored["batches"]


def test_ready_made_batches_need_the_same_ranks_in_the_middle_of_an_epoch():
    def make(batch_size, **place):
        return ringfeed.DataLoader(rows(64), batch_size, sampler=ringfeed.Bucketed([5] * 64, 30), **place)

    saved = make(8)
    next(iter(saved))
    with pytest.raises(ringfeed.ArgumentError, match="needs its 1 ranks"):
        make(4, rank=0, world_size=2).load_state_dict(saved.state_dict())


def test_a_state_without_weights_leaves_those_of_a_new_sampler():
    loader = ringfeed.DataLoader(rows(8), sampler=ringfeed.Weighted(one_hot(8, 2)))
    loader.load_state_dict(ringfeed.DataLoader(rows(8), shuffle=True).state_dict())
    assert labels_of(loader) == [2] * 8


def test_loaded_weights_hold_until_those_of_a_weighted_random_sampler_change():
    sampler = torch.utils.data.WeightedRandomSampler(one_hot(4, 0), 4)
    loader = ringfeed.DataLoader(rows(4), sampler=sampler)
    state = loader.state_dict()
    sampler.weights = one_hot(4, 1)
    assert labels_of(loader) == [1] * 4
    loader.load_state_dict(state)
    assert labels_of(loader) == [0] * 4
    sampler.weights = one_hot(4, 3)
    assert labels_of(loader) == [3] * 4


@pytest.mark.parametrize("steps", [0, 1])
def test_each_ranks_state_serves_also_before_the_first_epoch_and_without_padding(steps):
    def run(states):
        def work(rank, place):
            loader = ringfeed.DataLoader(rows(5), 2, shuffle=True, distributed=True, even=False, **place)
            if states:
                loader.load_state_dict(states[rank])
            batches = iter(loader)
            list(itertools.islice(batches, 0 if states else steps))
            return loader.state_dict(), labels_of(batches)

        return zip(*on_ranks(2, work), strict=True)

    states, rest = run(None)
    assert list(run(states))[1] == rest
    if steps:
        assert list(run([states[1]] * 2))[1] == rest


def test_a_dataset_that_changes_after_loading_is_an_error():
    subset = Subset(rows(8), [0, 1, 2, 3])
    loader = ringfeed.DataLoader(subset)
    next(iter(loader))
    loader.load_state_dict(loader.state_dict())
    subset.indices = [4, 5, 6, 7]
    with pytest.raises(ringfeed.ArgumentError, match="has changed since"):
        next(iter(loader))
