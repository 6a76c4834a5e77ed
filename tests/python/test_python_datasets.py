"""Any map-style dataset gives the batches that torch's DataLoader gives."""

import io
import os
import random

import numpy as np
import pytest
import python_data as made
import torch
from processes import lies_in_a_ring
from python_data import InBulk, Made, Pair, assert_alike
from samples import on_ranks
from torch.utils.data import BatchSampler, ConcatDataset, IterableDataset, SequentialSampler, Subset, TensorDataset
from torch.utils.data import DataLoader as TorchLoader

import ringfeed
from ringfeed import DataLoader

SPREAD = {
    "a list of numbers": ([float(i) for i in range(23)], {}),
    "large arrays": (Made(made.large), {}),
    "nested": (Made(made.nested), {"drop_last": True}),
    "dtypes": (Made(made.dtypes), {}),
    "layouts": (Made(made.layouts), {}),
    "objects": (Made(made.objects), {"collate_fn": tuple}),
    "growing": (Made(made.growing), {"collate_fn": made.pack}),
    "a class around default_collate": (Made(made.large), {"collate_fn": made.box}),
    "one at a time": (Made(made.large), {"batch_size": None}),
    "one at a time, with a collate_fn": (Made(made.nested), {"batch_size": None, "collate_fn": list}),
    "in bulk": (Subset(InBulk(int), [5, -1, 3, 3, 7, 9]), {}),
    "joined": (ConcatDataset([Made(made.Pair._make, 0), [Pair(1, 2)] * 3, Subset([Pair(3, 4)], [0, 0, 0])]), {}),
    "tensors with a collate_fn": (TensorDataset(torch.eye(23), torch.arange(23)), {"collate_fn": made.box}),
    "tensors by the batch": (
        TensorDataset(torch.eye(23)),
        {"batch_size": None, "sampler": BatchSampler(SequentialSampler(range(23)), 5, False)},
    ),
    "names for keys": ({"a": 1, "b": 2, "c": 3}, {"batch_size": 2, "sampler": ["c", "a", "c", "b", "a"]}),
    "numbers for keys": ({10: 1, -3: 2, 1: 3}, {"batch_size": 2, "sampler": [1, -3, np.int64(10)]}),
    "tensors for keys": (Made(torch.Tensor.item), {"sampler": list(torch.arange(7).flip(0))}),
    "a subset by a column": (Subset(TensorDataset(torch.eye(9)), (torch.arange(9) > 2).nonzero()), {}),
    "sparse tensors": (TensorDataset(torch.eye(7).to_sparse()), {"collate_fn": list}),
    "no true length": (Made(int, 2**63 - 1), {"sampler": [3, 2**40]}),
    "a subset by keys": (Subset({"a": 1, "b": 2}, ["b", "b", "a"]), {}),
    "pairs for keys": (Made(sum), {"batch_size": 1, "batch_sampler": [[(1, 224), (2, 224)], [Pair(3, 96)]]}),
}


@pytest.mark.parametrize("case", SPREAD)
def test_batches_equal_torchs(case, workers):
    dataset, options = SPREAD[case]
    options = {"batch_size": 5, **options}
    assert_alike(list(DataLoader(dataset, num_workers=workers, **options)), list(TorchLoader(dataset, **options)))


def test_padded_speech_equals_torchs(test_data, workers):
    speech = made.Speech(test_data / "fsdd")
    lengths = [len(speech[index][0]) for index in range(len(speech))]
    options = {"collate_fn": made.pad_speech, "num_workers": workers}
    loader = DataLoader(speech, batch_sampler=ringfeed.Bucketed(lengths, 60_000), return_indices=True, **options)
    batches, order = zip(*loader, strict=True)
    assert sorted(torch.cat(order).tolist()) == list(range(180))
    assert_alike(list(batches), list(TorchLoader(speech, batch_sampler=[one.tolist() for one in order], **options)))


def test_stacked_tensors_have_torchs_strides(workers):
    ours, theirs = (next(iter(kind(Made(made.layouts), 5, num_workers=workers))) for kind in (DataLoader, TorchLoader))
    assert [tensor.stride() for tensor in ours[:2]] == [tensor.stride() for tensor in theirs[:2]]


def test_a_workers_tensors_and_arrays_lie_in_shared_memory():
    def collate(samples):
        return {"a": [np.stack(samples)[:, ::2]], "t": made.Boxed(torch.tensor(np.stack(samples)).bfloat16().mT, [])}

    batch = next(iter(DataLoader([np.ones((40, 40))] * 4, 4, collate_fn=collate, num_workers=1)))
    assert lies_in_a_ring(batch["a"][0])
    assert lies_in_a_ring(batch["t"].values)


def test_held_batches_stay_right_and_edits_reach_no_other(workers):
    loader = DataLoader(Made(made.large, 120), 2, num_workers=workers)
    held = [images.add_(1)[1:].numpy() for _ in range(2) for images, _ in loader]
    assert [np.unique(view).tolist() for view in held] == [[index + 1] for index in range(1, 120, 2)] * 2


def test_a_loop_that_keeps_only_labels_needs_no_copy():
    loader = DataLoader(Made(made.large, 200), 2, num_workers=2)
    assert torch.cat([labels for _, labels in loader]).tolist() == list(range(200))
    assert (loader.stats()["batches"], loader.stats()["samples"], loader.stats()["copied"]) == (100, 200, 0)


def test_a_collate_fn_may_keep_what_it_made():
    kept = []

    def with_the_first(samples):
        kept.append(torch.utils.data.default_collate(samples)[0])
        return kept[0]

    assert all(
        batch.max() == 3 for batch in DataLoader(Made(made.large, 80), 4, collate_fn=with_the_first, num_workers=1)
    )


def test_batches_are_no_views_to_autograd(workers):
    with torch.no_grad():
        images = list(DataLoader(Made(made.large, 8), 2, num_workers=workers))[-1][0]
    images += torch.ones((), requires_grad=True)
    assert not images.detach_().requires_grad


def test_no_python_code_runs_ahead_of_its_epoch(tmp_path):
    def note(index):
        with open(tmp_path / "calls", "a") as file:
            print(index, file=file)
        return index

    weights = torch.tensor([1.0, 0, 0])
    loader = DataLoader(Made(note, 3), 2, sampler=ringfeed.Weighted(weights, 8), num_workers=2, persistent_workers=True)
    batches = iter(loader)
    assert not (tmp_path / "calls").exists()
    assert len(list(batches)) == 4
    loader.set_weights(weights.flip(0))
    assert torch.cat(list(loader)).tolist() == [2] * 8
    assert (tmp_path / "calls").read_text().split() == ["0"] * 8 + ["2"] * 8


def test_balanced_finds_a_datasets_targets():
    data = Made(int, 12)
    data.targets = [0] * 10 + [1] * 2
    seen = torch.cat(list(DataLoader(Subset(data, range(2, 12)), 4, sampler=ringfeed.Balanced(per_class="min"))))
    assert sorted(index >= 10 for index in seen.tolist()) == [False, False, True, True]
    with pytest.raises(ringfeed.ArgumentError, match="Pass labels"):
        DataLoader(Made(int), sampler=ringfeed.Balanced())


class Sizes:
    """A batch sampler as for training at several resolutions, which draws differently on every rank."""

    def __iter__(self):
        return iter([[(random.randrange(99), size)] * 2 for size in range(6)])


class Echo:
    def __getitem__(self, key):
        return key


def test_keys_are_dealt_saved_and_reported():
    def run(rank, place):
        def make():
            options = {"collate_fn": list, "distributed": True, "return_indices": True, "num_workers": rank}
            return DataLoader(Echo(), batch_sampler=Sizes(), **options, **place)

        batches = iter(loader := make())
        first = next(batches)
        torch.save(loader.state_dict(), file := io.BytesIO())
        rest = list(batches)
        (resumed := make()).load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
        assert list(resumed) == rest
        assert all(batch == keys for batch, keys in [first, *rest])
        return [batch[0][1] for batch, _ in [first, *rest]]

    assert on_ranks(2, run) == [[0, 2, 4], [1, 3, 5]]


class Call:
    def __reduce__(self):
        return os.getpid, ()


def test_the_keys_in_a_checkpoint_cannot_call_functions():
    next(iter(loader := DataLoader(Echo(), sampler=[Call(), Call()])))
    with pytest.raises(ringfeed.ArgumentError, match=r"getpid.*add_safe_globals"):
        loader.load_state_dict(loader.state_dict())


def test_peek_shows_the_first_batch_and_advances_nothing(workers):
    loader = DataLoader(Made(made.draws), 4, True, num_workers=workers)
    looked = loader.peek()
    assert (loader.epoch, loader.stats()["batches"]) == (0, 0)
    assert_alike(looked, next(iter(loader)))


def test_changes_between_epochs_are_seen():
    data = Made(int, 4)
    loader = DataLoader(data, 8, num_workers=1)
    assert next(iter(loader)).tolist() == [0, 1, 2, 3]
    data.make, data.count, loader.collate_fn, loader.num_workers = str, 2, "-".join, 0
    assert list(loader) == ["0-1"]


def test_datasets_that_cannot_be_indexed_get_a_clear_error():
    class Stream(IterableDataset):
        def __iter__(self):
            yield 1

    with pytest.raises(ringfeed.UnsupportedError, match="Stream is an IterableDataset"):
        DataLoader(Stream())
    with pytest.raises(ringfeed.ArgumentError, match="Echo has no __len__"):
        DataLoader(Echo())
