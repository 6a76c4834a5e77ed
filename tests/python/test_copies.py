"""Pickled and copied loaders."""

import copy
import pickle

import pytest
import torch
from python_data import ByEpoch
from samples import rows

import ringfeed

COPIERS = [copy.deepcopy, lambda original: pickle.loads(pickle.dumps(original))]


def epoch_of(loader):
    return [indices.tolist() for _, indices in loader]


@pytest.mark.parametrize("copier", COPIERS, ids=["deepcopy", "pickle"])
@pytest.mark.parametrize(
    "arguments",
    [
        lambda: {"shuffle": True},
        lambda: {"sampler": ringfeed.Weighted(range(20))},
        lambda: {"sampler": torch.utils.data.WeightedRandomSampler(range(20), 12)},
        lambda: {"sampler": ByEpoch(4), "distributed": True},
    ],
)
def test_a_copy_has_the_seed_and_epoch_of_its_original(copier, arguments):
    loader = ringfeed.DataLoader(rows(20), 4, return_indices=True, **arguments())
    for _ in range(2):
        epoch_of(loader)
    twin = copier(loader)
    assert [epoch_of(twin) for _ in range(2)] == [epoch_of(loader) for _ in range(2)]


@pytest.mark.parametrize("copier", COPIERS, ids=["deepcopy", "pickle"])
def test_a_copy_has_the_weights_and_then_goes_its_own_way(copier):
    loader = ringfeed.DataLoader(rows(4), 2, sampler=ringfeed.Weighted([1, 1, 1, 1]), return_indices=True)
    loader.update_weights([0, 1, 2], [0, 0, 0])
    next(iter(loader))
    twin, its_sampler = copier((loader, loader.sampler))
    assert epoch_of(twin) == [[3, 3], [3, 3]]
    its_sampler.set_weights([0, 1, 0, 0])
    assert epoch_of(twin) == [[1, 1], [1, 1]]
    assert epoch_of(loader) == [[3, 3], [3, 3]]


@pytest.mark.parametrize("part", ["sampler", "batch_sampler"])
def test_a_loader_of_torchs_cannot_borrow_a_dealt_order(part):
    loader = ringfeed.DataLoader(rows(4), 2, sampler=ringfeed.Weighted())
    with pytest.raises(ringfeed.UnsupportedError, match="Iterate the ringfeed loader itself"):
        list(torch.utils.data.DataLoader(loader.dataset, **{part: getattr(loader, part)}))


def test_a_subclass_keeps_its_own_methods():
    class Own(ringfeed.DataLoader):
        def state_dict(self):
            return {"loader": super().state_dict()}

    assert list(Own(rows(4)).state_dict()) == ["loader"]
