"""Weighted draws, and changing the weights."""

import itertools

import numpy as np
import pytest
import torch
from samples import assert_shares, labels_of, on_ranks, one_hot, repeated, rows

import ringfeed


def weighted(dataset, batch_size=50, sampler=None, **options):
    return ringfeed.DataLoader(dataset, batch_size, sampler=sampler or ringfeed.Weighted(), seed=0, **options)


def test_float32_weights_beyond_two_to_the_24_keep_their_shares():
    count = 2**24 + 2**20
    weights = torch.ones(count)
    weights[2**24 :] = 4
    loader = weighted(rows(count), 20_000, ringfeed.Weighted(num_samples=200_000))
    loader.set_weights(weights)
    drawn = np.array(labels_of(loader))
    assert_shares(drawn // 2**20, [1] * 16 + [4])
    assert_shares(drawn[drawn >= 2**24] % 4, [1] * 4)


def test_too_many_draws_without_replacement_are_an_error_with_both_counts():
    with pytest.raises(ValueError, match=r"draw 4 samples without replacement when only 2 have"):
        weighted(rows(4), sampler=ringfeed.Weighted([0, 10, 3, 0], replacement=False))
    with pytest.raises(ValueError, match=r"draw 5 samples without replacement when only 4 have"):
        len(weighted(rows(4), sampler=ringfeed.Weighted(num_samples=5, replacement=False)))
    loader = weighted(rows(4), sampler=ringfeed.Weighted([0, 10, 3, 0], 2, replacement=False))
    assert all(sorted(labels_of(loader)) == [1, 2] for _ in range(50))


def test_draws_without_replacement_come_in_each_order_with_its_exact_probability():
    weights = np.array([5, 1, 0, 3, 0.5])
    orders = list(itertools.permutations(np.flatnonzero(weights).tolist(), 3))
    exact = [
        np.prod([weights[i] / (weights.sum() - weights[list(o[:k])].sum()) for k, i in enumerate(o)]) for o in orders
    ]
    loader = weighted(rows(5), sampler=ringfeed.Weighted(weights, 3, replacement=False))
    assert_shares([orders.index(tuple(labels_of(loader))) for _ in range(3000)], exact)


def test_a_plain_weighted_random_sampler_runs_natively_and_is_reread_each_epoch():
    def work(rank, place):
        sampler = torch.utils.data.WeightedRandomSampler(one_hot(100, 1 + rank), 40)
        loader = ringfeed.DataLoader(rows(100), 8, sampler=sampler, distributed=True, **place)
        assert "drawn by the daemon" in loader.explain()
        epochs = [labels_of(loader)]
        sampler.weights.numpy()[:] = one_hot(100, 5)
        epochs.append(labels_of(loader))
        sampler.weights, sampler.num_samples, sampler.replacement = one_hot(100, 7, 8).double(), 2, False
        return [*epochs, labels_of(loader)]

    first, second = on_ranks(2, work)
    assert first[:2] == second[:2] == [[1] * 20, [5] * 20]
    assert sorted(first[2] + second[2]) == [7, 8]


def test_floor_keeps_a_share_of_the_draws_uniform(data):
    sampler = ringfeed.Weighted(one_hot(100, 7), num_samples=5000, floor=0.3)
    assert_shares(labels_of(weighted(data, 500, sampler)), 0.7 * one_hot(100, 7) + 0.003)


def test_no_batch_is_drawn_under_the_old_weights(data):
    loader = weighted(data, 10)
    for epoch in range(12):
        support = range(epoch * 8, epoch * 8 + 8)
        weights = one_hot(100, *support).double().numpy()
        batches = iter(loader)
        loader.set_weights(weights)
        weights[:] = 1
        drawn = next(batches)[1].tolist() if epoch % 3 == 2 else labels_of(batches)
        assert set(drawn) <= set(support)


def test_new_weights_wait_for_the_next_epoch(data):
    loader = weighted(data, 10, ringfeed.Weighted(one_hot(100, 1)))
    batches = iter(loader)
    next(batches)
    loader.set_weights(one_hot(100, 2))
    loader.sync()
    assert set(labels_of(batches)) == {1}
    assert set(labels_of(loader)) == {2}


def with_at_17(value):
    return [1.0] * 17 + [value] * 83


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (with_at_17(float("nan")), "index 17 is nan"),
        (with_at_17(float("inf")), "index 17 is inf"),
        (torch.tensor(with_at_17(-1)), "index 17 is -1"),
        ([0] * 100, "all weights are zero"),
        ([1] * 99, "99 weights for 100 samples"),
        (np.ones((10, 10)), "shape"),
        (["1"] * 100, "real numbers"),
    ],
)
def test_bad_weights_are_refused_at_the_call_and_the_old_ones_stay(data, weights, message):
    def work(rank, place):
        loader = weighted(data, sampler=ringfeed.Weighted(one_hot(100, 4)), **place)
        if rank == 1:
            with pytest.raises(ringfeed.ArgumentError, match=message):
                loader.set_weights(weights)
        return set(labels_of(loader))

    assert on_ranks(2, work) == [{4}, {4}]
    with pytest.raises(ringfeed.ArgumentError, match=message):
        weighted(data, sampler=ringfeed.Weighted(weights))


def test_one_weight_per_class_gets_a_hint(tmp_path):
    with pytest.raises(ValueError, match=r"one per class.*weights\[targets\]"):
        weighted(repeated(tmp_path, [0, 1, 2] * 10)).set_weights([1, 2, 3])


@pytest.mark.parametrize(
    ("indices", "values", "message"),
    [
        ([1, 2], [5, float("nan")], "index 2 is nan"),
        ([1, 100], [5, 5], "index 100 is outside"),
        ([1, 2], torch.tensor(0.5), 'reduction="none"'),
        ([1.0], [5], "whole numbers"),
    ],
)
def test_a_bad_report_is_refused_whole(data, indices, values, message):
    loader = weighted(data)
    with pytest.raises(ringfeed.ArgumentError, match=message):
        loader.update_weights(indices, values)
    loader.sync()
    assert loader.weights.tolist() == [1] * 100


def test_samples_never_reported_take_the_largest_reported_weight(data):
    loader = weighted(data)
    loader.update_weights(torch.tensor([0, 1]), torch.tensor([0.5, 8], dtype=torch.bfloat16, requires_grad=True))
    loader.sync()
    assert loader.weights.tolist() == [0.5] + [8] * 99
    loader.update_weights([1], [0.25])
    loader.sync()
    assert loader.weights.tolist() == [0.5, 0.25] + [0.5] * 98
    with pytest.raises(ValueError, match="read-only"):
        loader.weights[0] = 1


def test_the_latest_batch_wins_across_ranks_and_ties_go_to_the_larger_value(data):
    reports = {0: [([0, 1], [9, 2]), ([2, 3, 3], [3, 6, 5])], 1: [([1, 2], [4, 9]), ([0], [1.5])]}

    def work(rank, place):
        loader = weighted(data, 25, ringfeed.Weighted([7] * 100), **place)
        for step, _ in enumerate(loader):
            loader.update_weights(*reports[rank][step])
        return loader.weights[:5].tolist()

    assert on_ranks(2, work) == [[1.5, 4, 3, 6, 7]] * 2


def test_set_weights_on_one_rank_overrides_what_all_ranks_reported_before(data):
    def work(rank, place):
        loader = weighted(data, 50, **place)
        next(iter(loader))
        loader.update_weights([rank], [100])
        if rank == 0:
            loader.set_weights(one_hot(100, 50))
        return set(labels_of(loader))

    assert on_ranks(2, work) == [{50}, {50}]


@pytest.mark.parametrize(
    ("say", "message"),
    [
        (lambda loader, rank: loader.set_weights(one_hot(100, rank)), "ranks 0 and 1 gave set_weights different"),
        (lambda loader, rank: loader.update_weights([8 + rank], [0]), "all weights are zero"),
    ],
)
def test_a_refused_merge_fails_on_every_rank_and_keeps_the_old_weights(data, say, message):
    def work(rank, place):
        loader = weighted(data, sampler=ringfeed.Weighted(one_hot(100, 8, 9)), **place)
        say(loader, rank)
        with pytest.raises(ringfeed.Error, match=message):
            loader.sync()
        return set(labels_of(loader))

    assert on_ranks(2, work) == [{8, 9}, {8, 9}]


def test_per_rank_weights_stay_on_their_rank(data):
    def work(rank, place):
        loader = weighted(data, 10, ringfeed.Weighted(num_samples=60, per_rank=True), **place)
        uniform = labels_of(loader)
        loader.set_weights(one_hot(100, rank))
        return uniform, labels_of(loader)

    (uniform0, own0), (uniform1, own1) = on_ranks(2, work)
    assert uniform0 != uniform1
    assert (own0, own1) == ([0] * 30, [1] * 30)


def test_a_rare_class_gets_its_share_of_the_whole_job(tmp_path):
    labels = np.array([0] * 500 + [1] * 497 + [2] * 3)
    dataset, weights = repeated(tmp_path, labels), 1 / np.bincount(labels)[labels]
    sampler = ringfeed.Weighted(weights, num_samples=8000)
    by_rank = on_ranks(8, lambda rank, place: labels_of(weighted(dataset, 100, sampler, **place)))
    assert_shares(np.concatenate(by_rank), [1, 1, 1])
    assert all(2 in drawn for drawn in by_rank)


def test_reports_from_a_device_keep_their_order_and_are_checked_at_the_merge(data, monkeypatch):
    monkeypatch.setattr("ringfeed._client._is_on_device", torch.is_tensor)
    loader = weighted(data, sampler=ringfeed.Weighted([1] * 100))
    losses = torch.tensor([5.0, 6.0])
    for step, _ in enumerate(loader):
        loader.update_weights(*[([0, 1], losses), ([1], [2.0])][step])
        losses.zero_()
    assert loader.weights[:3].tolist() == [5, 2, 1]
    loader.update_weights([0], torch.tensor([float("nan")]))
    with pytest.raises(ringfeed.ArgumentError, match="index 0 is nan"):
        loader.sync()


def test_a_sampler_without_weights_says_so(data):
    with pytest.raises(ringfeed.ArgumentError, match="sampler has no weights"):
        ringfeed.DataLoader(data, shuffle=True).set_weights([1] * 100)


@pytest.mark.parametrize(("before", "after", "given"), [(9, 8, True), (8, 9, False), (16, 17, False)])
def test_weights_of_another_size_are_an_error_that_costs_no_epoch(before, after, given):
    subset = torch.utils.data.Subset(rows(20), range(before))
    loader = weighted(subset, sampler=ringfeed.Weighted([1] * before if given else None))
    loader.update_weights([0], [2])
    labels_of(loader)
    subset.indices = range(after)
    with pytest.raises(ringfeed.ArgumentError, match="another size"):
        labels_of(loader)
    loader.set_weights(one_hot(after, 3))
    assert (loader.epoch, labels_of(loader)) == (1, [3] * after)


def test_refused_reports_leave_the_weights_that_were_set():
    loader = weighted(rows(4))
    loader.set_weights([1, 0, 0, 0])
    loader.update_weights([0], [0])
    with pytest.raises(ringfeed.ArgumentError, match="all weights are zero"):
        loader.sync()
    assert loader.weights.tolist() == [1, 0, 0, 0]


def test_with_a_floor_losses_that_are_all_zero_give_a_uniform_draw():
    loader = weighted(rows(4), sampler=ringfeed.Weighted(num_samples=1000, floor=0.1))
    loader.update_weights(range(4), [0] * 4)
    assert_shares(labels_of(loader), [1] * 4)


def test_weights_and_arguments_can_be_assigned_as_with_torchs_sampler():
    sampler = ringfeed.Weighted([1, 0, 0])
    loader = weighted(rows(3), sampler=sampler)
    sampler.weights, sampler.num_samples = [0, 1, 0], 2
    assert labels_of(loader) == [1, 1]
    loader.sampler.weights = [0, 0, 1]
    assert labels_of(loader) == [2, 2]
