"""What Python code draws from the global generators depends on its sample's position alone."""

import random
import threading

import numpy as np
import pytest
import python_data as made
import torch
from python_data import Made
from samples import by_step, on_ranks

import ringfeed
from ringfeed import DataLoader


def drawn(loader):
    return [sample for batch in loader for sample in zip(*(field.tolist() for field in batch), strict=True)]


def test_random_numbers_depend_on_the_position_alone():
    data = Made(made.draws, 192)
    first, second = drawn(loader := DataLoader(data, 8, True, seed=1)), drawn(loader)
    for workers in (1, 3):
        again = DataLoader(data, 8, True, seed=1, num_workers=workers, persistent_workers=workers == 3)
        assert (drawn(again), drawn(again)) == (first, second)

    def run(rank, place):
        batches = DataLoader(data, 4, True, seed=1, distributed=True, num_workers=1, **place)
        return [drawn([batch]) for batch in batches]

    assert [sample for step in by_step(on_ranks(2, run)) for sample in step] == first
    numbers = np.array([*first, *second, *drawn(DataLoader(data, 8, True, seed=2))])[:, 1:]
    assert len(np.unique(numbers)) == numbers.size
    assert np.abs(np.corrcoef(numbers.T) - np.eye(5)).max() < 0.15


def test_ranks_that_are_not_dealt_to_draw_differently():
    ranks = [drawn(DataLoader(Made(made.draws, 4), 4, seed=1, rank=rank, world_size=2)) for rank in range(2)]
    assert all(a != b for one, other in zip(*ranks, strict=True) for a, b in zip(one[1:], other[1:], strict=True))


def from_the_seed():
    return np.random.default_rng(torch.initial_seed()).random()


@pytest.mark.parametrize("draw", [lambda: float(torch.rand(())), np.random.normal, random.random, from_the_seed])
def test_a_generator_that_is_seldom_used_is_seeded_too_and_no_sample_is_read_twice(draw):
    calls = []
    data = Made(lambda index: calls.append(index) or (draw() if index % 101 == 100 else 0.0), 330)
    runs = []
    for workers in (0, 1, 2):
        draw()
        runs.append(torch.cat(list(DataLoader(data, 10, seed=3, num_workers=workers))).tolist())
    assert runs[0] == runs[1] == runs[2]
    assert len(set(runs[0])) == 4
    assert calls == list(range(330))


def test_a_thread_that_works_ahead_leaves_the_trainers_stream_whole():
    def read(index):
        turns.wait()
        turns.wait()
        return index

    turns, drawn = threading.Barrier(2, timeout=30), []
    thread = threading.Thread(target=list, args=[DataLoader(Made(read, 3), seed=1)])
    torch.manual_seed(0)
    thread.start()
    for _ in range(3):
        turns.wait()
        drawn.append(torch.rand(()))
        turns.wait()
    thread.join()
    drawn.append(torch.rand(()))
    torch.manual_seed(0)
    assert drawn == [torch.rand(()) for _ in range(4)]


def test_numpy_may_have_another_source_of_bits(workers):
    before = np.random.get_bit_generator()
    np.random.set_bit_generator(bits := np.random.PCG64(1))
    try:
        assert len({sample[2] for sample in drawn(DataLoader(Made(made.draws), 4, num_workers=workers))}) == 23
        assert np.random.get_bit_generator() is bits
        assert bits.state == np.random.PCG64(1).state
    finally:
        np.random.set_bit_generator(before)


def test_the_trainers_generators_are_left_alone(workers):
    def run(batches):
        for seed in (torch.manual_seed, np.random.seed, random.seed):
            seed(5)
        return [made.draws(0) for _ in batches]

    assert run(DataLoader(Made(made.draws, 200), 8, seed=1, num_workers=workers)) == run(range(25))


def test_a_state_counts_only_the_batches_that_were_delivered(workers):
    def make():
        return DataLoader(Made(made.draws, 40), 4, sampler=ringfeed.Weighted(), seed=1, num_workers=workers)

    whole, states = [], []
    for batch in (loader := make()):
        whole.append(drawn([batch]))
        states.append(loader.state_dict())
    whole += [drawn([batch]) for batch in loader]
    for done in (1, 7, 9, 10):
        resumed = make()
        resumed.load_state_dict(states[done - 1])
        assert [drawn([batch]) for batch in resumed] == whole[done : 10 if done < 10 else 20]
