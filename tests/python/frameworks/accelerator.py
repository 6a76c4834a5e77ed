"""Accelerate."""

import accelerate
import pytest
import torch
from accelerate import Accelerator, DataLoaderConfiguration
from checks import ORDERS, SIZE, Items, bare, make, of_both_ranks, take
from torch.utils.data import DistributedSampler

import ringfeed
import ringfeed.hf


def new(**configuration):
    return Accelerator(cpu=True, dataloader_config=DataLoaderConfiguration(**configuration))


def train(loader, resume=None, skips=False):
    """Saves after some steps, unless it resumes."""
    accelerator = new()
    assert accelerator.prepare(loader) is loader
    if resume:
        accelerator.load_state(str(resume))
    step, steps, seen = resume or 0, len(loader), []
    if skips:
        loader = ringfeed.hf.skip_first_batches(loader, step % steps)
    for _ in range(loader.epoch, 3):
        for item in loader:
            seen.append(take(loader, item, step))
            step += 1
            if not resume and step in (steps, steps + 2):
                accelerator.save_state(str(step))
    accelerator.wait_for_everyone()
    return seen


def check_dealt_orders_are_those_of_a_bare_loop_and_resume():
    for order in ORDERS:
        whole = train(make(order))
        assert whole == bare(make(order)), order
        for step in (len(whole) // 3, len(whole) // 3 + 2):
            assert train(make(order, draw=9), resume=step) == whole[step:], (order, step)


def check_a_plain_loader_is_dealt():
    for order in ("shuffled", "torch_weighted", "own", "own_batches"):
        assert train(make(order, distributed=None)) == bare(make(order)), order


def check_a_sampler_that_shards_is_not_sharded_again():
    loader = new().prepare(make(None, sampler=DistributedSampler(Items(), shuffle=False)))
    assert of_both_ranks([indices.tolist() for _, indices in loader]) == [0, *range(SIZE)]


def check_the_main_process_can_save_alone():
    for order, keywords in [("weighted", {}), (None, {"sampler": DistributedSampler(Items())})]:
        loader = (accelerator := new()).prepare(make(order, **keywords))
        for step, item in zip(range(2), batches := iter(loader), strict=False):
            take(loader, item, step)
        loader.sync()
        if accelerator.is_main_process:
            accelerator.save_state("alone")
        accelerator.wait_for_everyone()
        rest = [indices.tolist() for _, indices in batches]
        resumed = (accelerator := new()).prepare(make(order, draw=9, **keywords))
        accelerator.load_state("alone")
        assert [indices.tolist() for _, indices in resumed] == rest
        accelerator.wait_for_everyone()


def check_skipping_batches():
    whole = train(make())
    assert train(make(draw=9), resume=7, skips=True) == whole[7:]
    for order in ("shuffled", "own"):
        loader = ringfeed.hf.skip_first_batches(new().prepare(make(order)), 2)
        assert bare(loader) == bare(make(order))[2:]
    with pytest.raises(ringfeed.UnsupportedError, match=r"ringfeed\.hf\.skip_first_batches"):
        list(accelerate.skip_first_batches(new().prepare(make(None, shuffle=True, timeout=0)), 2))
    assert len(ringfeed.hf.skip_first_batches(torch.utils.data.DataLoader(Items()), 2)) == SIZE - 2


def check_gathered_metrics_count_each_sample_once():
    accelerator = new()
    for batch_size in (1, 3, 4, 20):
        loader = accelerator.prepare(make(None, batch_size=batch_size))
        gathered = [accelerator.gather_for_metrics(batch["labels"]) for batch, _ in loader]
        assert torch.cat(gathered).tolist() == list(range(SIZE))


def check_gradients_are_synced_at_an_epochs_end_despite_an_evaluation_that_is_left():
    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)
    model, loader, other = accelerator.prepare(torch.nn.Linear(1, 1), make(), make(None))
    synced = []
    for _ in loader:
        next(iter(other))
        with accelerator.accumulate(model):
            synced.append(accelerator.sync_gradients)
    assert synced == [False, True, False, True, True]


def check_batches_reach_the_accelerators_device():
    class OnMeta(Accelerator):
        device = torch.device("meta")

    accelerator = OnMeta(cpu=True)
    moved, left = accelerator.prepare(make(), make(), device_placement=[None, False])
    assert [next(iter(loader))[0]["noise"].device.type for loader in (moved, left)] == ["meta", "cpu"]


def check_the_dataloader_configuration():
    assert bare(new(dispatch_batches=True, use_seedable_sampler=True).prepare(make())) == bare(make())
    uneven = new(even_batches=False).prepare(make(None))
    assert of_both_ranks([indices.tolist() for _, indices in uneven]) == list(range(SIZE))
    with pytest.raises(ringfeed.UnsupportedError, match="split_batches"):
        new(split_batches=True).prepare(make())


def check_a_checkpoint_serves_other_loaders_but_loses_no_weights():
    train(make())
    (accelerator := new()).prepare(evaluation := make(None))
    accelerator.load_state("7")
    assert len(list(evaluation)) == len(evaluation)
    (accelerator := new()).prepare(make(sampler=ringfeed.Weighted(floor=0.5)))
    with pytest.raises(ringfeed.ArgumentError, match="same sampler"):
        accelerator.load_state("7")


def check_the_example_learns_weights():
    import train_accelerate

    weights = train_accelerate.main(cpu=True).weights
    assert weights.max() > 2 * weights.min()
