"""Dealing one order out to ranks, and their meetings."""

import os
import random

import pytest
import torch
from samples import label_batches, labels_of, numbered, on_ranks, write_noise
from torchvision.transforms import v2

import ringfeed


def dealt(dataset, batch_size, **options):
    return ringfeed.DataLoader(dataset, batch_size, **{"shuffle": True, "distributed": True, **options})


@pytest.mark.parametrize("seed", range(25))
def test_every_rank_yields_exactly_its_length(tmp_path, seed):
    choose = random.Random(seed)
    size, world_size, batch_size = choose.randint(2, 40), choose.randint(1, 5), choose.randint(1, 7)
    drop_last = choose.random() < 0.3
    dataset = numbered(tmp_path, size)
    os.truncate(dataset.paths[0], 20)

    def work(rank, place):
        loader = dealt(dataset, batch_size, drop_last=drop_last, on_error="skip", seed=seed, **place)
        return len(loader), len(loader.sampler), label_batches(loader)

    results = on_ranks(world_size, work)
    steps = size // (world_size * batch_size) if drop_last else -(-size // (world_size * batch_size))
    for length, samples, batches in results:
        assert length == len(batches) == steps
        assert samples == sum(map(len, batches))
    if not drop_last:
        assert size <= sum(samples for _, samples, _ in results) < size + world_size
        assert {label for *_, batches in results for batch in batches for label in batch} == set(range(1, size))


def test_any_world_size_sees_the_same_bytes_in_each_step(tmp_path):
    paths = [write_noise(tmp_path / f"{i}.png", seed=i) for i in range(24)]
    dataset = ringfeed.Images(paths, range(24), v2.Compose([v2.RandomResizedCrop(8), v2.PILToTensor()]))

    def steps(world_size):
        by_rank = on_ranks(world_size, lambda _, place: list(dealt(dataset, 12 // world_size, seed=1, **place)))
        return torch.stack([torch.cat([images for images, _ in step]) for step in zip(*by_rank, strict=True)])

    assert torch.equal(steps(1), steps(3))
    assert torch.equal(steps(1), steps(4))


def test_ranks_without_a_seed_take_that_of_rank_0(data):
    def work(rank, place):
        return labels_of(dealt(data, 10, generator=torch.Generator().manual_seed(rank), **place))

    first, second = on_ranks(2, work)
    assert sorted(first + second) == list(range(100))
    assert first[:10] == labels_of(dealt(data, 20, generator=torch.Generator().manual_seed(0)))[:10]


def test_without_dealing_ranks_get_all_samples_and_their_own_augmentations(tmp_path):
    crop = v2.Compose([v2.RandomCrop(8), v2.PILToTensor()])
    dataset = ringfeed.Images([write_noise(tmp_path / "a.png")] * 6, range(6), crop)
    ((first,), (second,)) = (ringfeed.DataLoader(dataset, 6, rank=rank, world_size=2, seed=0) for rank in range(2))
    assert first[1].tolist() == second[1].tolist() == list(range(6))
    assert not torch.equal(first[0], second[0])


def test_the_sampler_is_a_distributed_sampler_for_this_rank(data):
    def work(rank, place):
        loader = ringfeed.DataLoader(data, 8, sampler=ringfeed.Weighted(), seed=3, **place)
        assert isinstance(loader.sampler, torch.utils.data.DistributedSampler)
        assert (loader.sampler.rank, loader.sampler.num_replicas, len(loader.sampler)) == (rank, 3, 34)
        loader.sampler.set_epoch(7)
        loader.sampler.set_weights(range(100))
        assert list(loader.batch_sampler) == label_batches(loader)
        assert loader.epoch == 8

    on_ranks(3, work)


@pytest.mark.parametrize(
    ("differently", "topic"),
    [
        (lambda rank: {"seed": rank}, "the seed: rank 0 has 0, and rank 1 has 1"),
        (lambda rank: {"drop_last": rank == 1}, "the batches"),
        (lambda rank: {"shuffle": rank == 1}, "the sampler"),
        (lambda rank: {"shuffle": None, "sampler": ringfeed.Weighted([1 + rank] * 100)}, "the weights"),
        (lambda rank: {"world_size": 2 + rank}, "world_size"),
    ],
)
def test_ranks_that_disagree_all_get_an_error(data, differently, topic):
    def work(rank, place):
        with pytest.raises(ringfeed.RankError, match=f"disagree on {topic}"):
            next(iter(dealt(data, 10, **{**place, **differently(rank)})))

    on_ranks(2, work)


def test_ranks_can_go_on_once_they_agree_again(data):
    def work(rank, place):
        loader = dealt(data, 10, **place)
        loader.set_epoch(rank)
        with pytest.raises(ringfeed.RankError, match="the epoch: rank 0 has 0, and rank 1 has 1"):
            next(iter(loader))
        loader.set_epoch(5)
        return labels_of(loader)

    first, second = on_ranks(2, work)
    assert sorted(first + second) == list(range(100))


def test_a_rank_that_never_comes_is_named(data):
    with pytest.raises(ringfeed.RankError, match="for ranks 0, 2"):
        next(iter(dealt(data, 10, rank=1, world_size=3, job="lonely", timeout=0.3)))


def test_a_rank_that_leaves_is_named_at_once(data):
    def work(rank, place):
        with dealt(data, 10, **place) as loader:
            labels_of(loader)
            if rank == 0:
                with pytest.raises(ringfeed.RankError, match="rank 1 has left"):
                    labels_of(loader)

    on_ranks(2, work)


def test_loaders_of_one_job_are_matched_by_their_order_of_first_use(data, tmp_path):
    small = numbered(tmp_path, 10)

    def work(rank, place):
        loaders = [dealt(dataset, 5, **place) for dataset in ([data, small] if rank == 0 else [small, data])]
        train, validation = loaders if rank == 0 else reversed(loaders)
        if rank == 1:
            validation.peek()
        return [len(labels_of(loader)) for _ in range(2) for loader in (train, validation)]

    assert on_ranks(2, work) == [[50, 5, 50, 5]] * 2


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({"RANK": "1", "WORLD_SIZE": "4", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2"}, (1, 4)),
        ({"SLURM_PROCID": "2", "SLURM_NTASKS": "8", "SLURM_STEP_NUM_TASKS": "5", "ENVIRONMENT": "BATCH"}, (2, 5)),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8", "ENVIRONMENT": "BATCH"}, (0, 1)),
    ],
)
def test_the_launchers_variables_are_read_at_first_use(data, monkeypatch, variables, place):
    loader = dealt(data, 5)
    assert len(loader) == 20
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (loader.sampler.rank, loader.sampler.num_replicas) == place
    assert len(loader) == 20 // place[1]
