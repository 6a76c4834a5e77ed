"""Balanced, Grouped and Bucketed, and what holds for every sampler."""

import random
from collections import Counter

import numpy as np
import pytest
import torch
from samples import assert_shares, by_step, label_batches, labels_of, numbered, on_ranks, rows
from torch.utils.data import BatchSampler, ConcatDataset, RandomSampler, Subset, SubsetRandomSampler, TensorDataset

import ringfeed


def on_each_rank(world_size, size, make_options, epochs=1):
    """For each rank, its length and its batches in each epoch."""

    def work(rank, place):
        loader = ringfeed.DataLoader(rows(size), **{"distributed": True, "seed": 1, **make_options(rank), **place})
        return len(loader), [label_batches(loader) for _ in range(epochs)]

    return on_ranks(world_size, work)


def seeded(seed):
    return torch.Generator().manual_seed(seed)


# Python samplers are seeded by rank, since only rank 0's may count.
SAMPLERS = {
    "sequential": lambda size, rank: None,
    "shuffled": lambda size, rank: RandomSampler(range(size), generator=seeded(rank)),
    "weighted": lambda size, rank: ringfeed.Weighted(np.arange(size) + 1, num_samples=size + 3),
    "weighted once": lambda size, rank: ringfeed.Weighted(np.arange(size) + 1, replacement=False),
    "balanced": lambda size, rank: ringfeed.Balanced(np.arange(size) % 5 == 0, "max"),
    "grouped": lambda size, rank: ringfeed.Grouped(np.arange(size) % 3),
    "subset": lambda size, rank: SubsetRandomSampler(range(0, size, 2), seeded(rank)),
}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", SAMPLERS)
def test_the_ranks_batches_together_are_the_one_rank_order(kind, seed):
    choose = random.Random(f"{kind} {seed}")
    size, world_size, batch_size = choose.randint(1, 90), choose.randint(2, 5), choose.randint(1, 6)
    common = {"drop_last": choose.random() < 0.3, "even": choose.random() < 0.5}

    def run(ranks):
        share = batch_size * world_size // ranks
        return on_each_rank(
            ranks, size, lambda r: {"batch_size": share, "sampler": SAMPLERS[kind](size, r), **common}, 2
        )

    ((_, alone),), results = run(1), run(world_size)
    for epoch, expected in enumerate(alone):
        assert [length for length, _ in results] == [len(epochs[epoch]) for _, epochs in results]
        steps = by_step([epochs[epoch] for _, epochs in results])
        if common["even"]:
            assert {length for length, _ in results} == {len(expected)}
            for step, wanted in zip(steps, expected, strict=True):
                assert step[: len(wanted)] == wanted
                assert len(step) == -(-len(wanted) // world_size) * world_size
        else:
            assert steps == expected


@pytest.mark.parametrize("seed", range(12))
def test_a_batch_samplers_batches_are_dealt_whole(seed):
    choose = random.Random(seed)
    size, world_size, batch_size, even = (
        choose.randint(1, 60),
        choose.randint(2, 5),
        choose.randint(1, 6),
        seed % 2 == 0,
    )

    def sampler(rank):
        return BatchSampler(RandomSampler(range(size), generator=seeded(rank)), batch_size, drop_last=False)

    expected = list(sampler(0))
    if even:
        expected = (expected * world_size)[: -(-len(expected) // world_size) * world_size]
    results = on_each_rank(world_size, size, lambda rank: {"batch_sampler": sampler(rank), "even": even})
    for rank, (length, (batches,)) in enumerate(results):
        assert batches == expected[rank::world_size]
        assert length == len(batches)


@pytest.mark.parametrize("world_size", [2, 4, 8])
def test_without_padding_each_sample_counts_once(world_size):
    results = on_each_rank(world_size, 21, lambda rank: {"batch_size": 2, "even": False})
    assert sorted(index for _, (batches,) in results for batch in batches for index in batch) == list(range(21))


def test_balancing_to_the_smallest_class_takes_it_whole_and_fresh_others_each_epoch():
    sampler = ringfeed.Balanced([1] * 100 + [0] * 1000, per_class="min")
    results = on_each_rank(2, 1100, lambda rank: {"batch_size": 10, "sampler": sampler}, epochs=20)
    epochs = [np.sort(np.concatenate(by_step([one[e] for _, one in results]))) for e in range(20)]
    assert all(epoch[:100].tolist() == list(range(100)) and len(epoch) == 200 for epoch in epochs)
    for first in (0, 10):
        assert sorted(np.concatenate([epoch[100:] for epoch in epochs[first : first + 10]])) == list(range(100, 1100))
    assert epochs[0].tolist() != epochs[10].tolist()


@pytest.mark.parametrize(
    ("per_class", "quotas"),
    [("min", [3, 3, 3]), ("mean", [11, 11, 11]), ("max", [23, 23, 23]), (5, [5, 5, 5]), ({"b": 0, "c": 9}, [23, 0, 9])],
)
def test_a_sample_repeats_only_after_all_of_its_class_have_come(per_class, quotas):
    labels = np.array(["a"] * 23 + ["b"] * 7 + ["c"] * 3)
    loader = ringfeed.DataLoader(rows(33), 4, sampler=ringfeed.Balanced(labels, per_class))
    epochs = [labels_of(loader) for _ in range(30)]
    assert all([Counter(labels[epoch])[name] for name in "abc"] == quotas for epoch in epochs)
    for name in "abc":
        members, drawn = np.flatnonzero(labels == name), [i for epoch in epochs for i in epoch if labels[i] == name]
        rounds = [drawn[at : at + len(members)] for at in range(0, len(drawn), len(members))]
        assert all(len(set(one)) == len(one) for one in rounds)
        assert all(np.ptp(np.bincount(epoch, minlength=33)[members]) <= 1 for epoch in epochs)


def test_labels_come_from_the_dataset_through_subset_and_concat(tmp_path):
    images = numbered(tmp_path, 12)
    images.targets[:] = [0] * 9 + [1] * 3
    tensors = TensorDataset(torch.zeros(6, 3, 8, 8, dtype=torch.uint8), torch.tensor([2, 2, 2, 2, 0, 5]))
    dataset = Subset(ConcatDataset([images, tensors]), range(17))
    assert Counter(labels_of(ringfeed.DataLoader(dataset, 5, sampler=ringfeed.Balanced(per_class="max")))) == {
        0: 10,
        1: 10,
        2: 10,
    }
    assert Counter(labels_of(ringfeed.DataLoader(dataset, 5, sampler=ringfeed.Balanced(per_class={0: 1})))) == {
        0: 1,
        1: 3,
        2: 4,
    }


@pytest.mark.parametrize("weights", [None, [1, 0, 3], {"x": 1, "y": 0, "z": 3}])
def test_all_ranks_are_on_one_group_in_a_step(weights):
    groups = np.array(["z"] * 500 + ["x"] * 97 + ["y"] * 2)
    results = on_each_rank(3, 599, lambda rank: {"batch_size": 2, "sampler": ringfeed.Grouped(groups, weights)}, 4)
    epochs = [by_step([one[epoch] for _, one in results]) for epoch in range(4)]
    assert all(len(set(groups[step])) == 1 for steps in epochs for step in steps)
    assert epochs[0] != epochs[1]
    if weights is None:
        assert all(set(np.concatenate(steps)) == set(range(599)) for steps in epochs)
    else:
        assert_shares(["xyz".index(groups[step[0]]) for steps in epochs for step in steps], [1, 0, 3])


@pytest.mark.parametrize("world_size", [1, 3, 4])
@pytest.mark.parametrize("argument", ["sampler", "batch_sampler"])
def test_buckets_keep_the_budget_pad_little_and_keep_their_count(world_size, argument):
    lengths = np.random.default_rng(0).integers(100, 1600, 2000)
    results = on_each_rank(world_size, 2000, lambda rank: {argument: ringfeed.Bucketed(lengths, 8000)}, 3)
    assert len({len(batches) for _, epochs in results for batches in epochs} | {length for length, _ in results}) == 1
    contents = []
    for epoch in range(3):
        steps = list(zip(*[epochs[epoch] for _, epochs in results], strict=True))
        batches = [batch for step in steps for batch in step]
        padded = [len(batch) * lengths[batch].max() for batch in batches]
        assert max(padded) <= 8000
        assert sum(lengths[batch].sum() for batch in batches) > 0.92 * sum(padded)
        assert all(np.ptp([lengths[batch].max() for batch in step]) < 250 for step in steps)
        assert set(np.concatenate(batches)) == set(range(2000))
        contents.append(set(map(frozenset, batches)))
        assert sum(map(len, contents[-1])) == 2000
    assert len(contents[0] & contents[1]) < len(contents[0]) / 4


def test_dropping_the_last_buckets_does_not_always_drop_the_same_samples():
    sampler = ringfeed.Bucketed([2**i for i in range(7)], 64)
    results = on_each_rank(2, 7, lambda rank: {"sampler": sampler, "drop_last": True, "batch_size": 3}, 30)
    assert {i for _, epochs in results for batches in epochs for batch in batches for i in batch} == set(range(7))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ringfeed.Balanced([0, 1]), "2 labels for 4 samples"),
        (lambda: ringfeed.Balanced(), "second tensor"),
        (lambda: ringfeed.Balanced([0, 1] * 2, "median"), "min, mean, max"),
        (lambda: ringfeed.Balanced([0, 1] * 2, {2: 5}), "do not include 2"),
        (lambda: ringfeed.Grouped([0, 1] * 2, [1, 1, 1]), "3 weights for 2 groups"),
        (lambda: ringfeed.Grouped([0, 1] * 2, [0, 0]), "all weights are zero"),
        (lambda: ringfeed.Bucketed([1, 2, 30, 4], 20), "index 2 has length 30"),
        (lambda: ringfeed.Weighted(floor=None), "Weighted: floor"),
        (lambda: ringfeed.Balanced([1, None] * 2), "Balanced: labels"),
        (lambda: ringfeed.Grouped([[1], [1, 2]] * 2), "Grouped: groups"),
    ],
)
def test_a_sampler_that_does_not_fit_says_why(make, message):
    with pytest.raises(ringfeed.ArgumentError, match=message):
        len(ringfeed.DataLoader(rows(4), sampler=make()))


def test_numpys_numbers_can_be_assigned_to_a_weighted_sampler():
    loader = ringfeed.DataLoader(rows(8), 8, sampler=(sampler := ringfeed.Weighted()))
    sampler.num_samples, sampler.floor, sampler.replacement = np.int64(5), np.float32(0.5), np.False_
    drawn = labels_of(loader)
    assert len(drawn) == len(set(drawn)) == 5
