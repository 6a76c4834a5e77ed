"""Lightning's Trainer."""

from pathlib import Path

import lightning
import pytest
import torch
from checks import ORDERS, SIZE, STEPS, Items, bare, indices_of, make, of_both_ranks, take
from lightning.pytorch.callbacks import BasePredictionWriter, ModelCheckpoint
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.tuner import Tuner
from torch.utils._pytree import tree_leaves
from torch.utils.data import DataLoader, DistributedSampler

import ringfeed


class Model(lightning.LightningModule):
    """`estimates`: it asks for the number of steps, which makes Lightning set the loader up before it resumes."""

    def __init__(self, estimates=False, reports_to=None):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
        self.estimates, self.reports_to = estimates, reports_to
        self.seen, self.validated = [], []

    def training_step(self, batch):
        loaders = self.trainer.train_dataloader if self.reports_to is None else self.reports_to
        items = [batch[name] for name in loaders] if isinstance(loaders, dict) else [batch]
        for loader, item in zip(tree_leaves(loaders), items, strict=True):
            self.seen.append(take(loader, item, self.global_step))
        return self.layer(torch.ones(1)).sum()

    def validation_step(self, batch):
        if not self.trainer.sanity_checking:
            self.validated.append(batch[1].tolist())

    def test_step(self, batch):
        self.validation_step(batch)

    def predict_step(self, batch):
        return (batch if isinstance(batch, dict) else batch[0])["labels"].tolist()

    def configure_optimizers(self):
        assert not self.estimates or self.trainer.estimated_stepping_batches
        return torch.optim.SGD(self.parameters())


def trainer(**changes):
    usual = {"accelerator": "cpu", "devices": 2, "strategy": "ddp", "max_epochs": 3, "logger": False}
    quiet = {"enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(**{**usual, **quiet, "enable_checkpointing": "callbacks" in changes, **changes})


def fit(loader, validation=None, resume=None, model=None, **changes):
    model = model or Model()
    trainer(**changes).fit(model, loader, validation, ckpt_path=resume and f"saved/step={resume}.ckpt")
    return model


def saving(**when):
    return [ModelCheckpoint("saved", "{step}", save_top_k=-1, enable_version_counter=False, **when)]


def check_dealt_orders_are_those_of_a_bare_loop():
    for order in ORDERS:
        assert fit(make(order)).seen == bare(make(order)), order


def check_weights_are_merged_when_an_epoch_ends():
    fit(loader := make(), max_epochs=1)
    bare(reference := make(), 1)
    assert loader.weights.tolist() == reference.weights.tolist() != [1] * SIZE


def check_the_tuners_trial_steps_leave_no_weights():
    loader, model, tuned = make(), Model(), trainer()
    Tuner(tuned).lr_find(model, loader, num_training=STEPS + 2, early_stop_threshold=None, update_attr=False)
    assert len(model.seen) > STEPS
    model.seen.clear()
    tuned.fit(model, loader)
    assert model.seen == bare(make())


def check_a_plain_loader_is_sharded_as_torchs_and_keeps_its_keywords():
    keywords = {"name": "plain", "on_error": "skip", "cache": False, "native": False, "device": "cpu", "seed": 5}
    for in_hook in (False, True):
        model = Model()
        model.train_dataloader = lambda: make(None, shuffle=True, **keywords)
        model = fit(None if in_hook else model.train_dataloader(), model=model if in_hook else None)
        rebuilt = model.trainer.train_dataloader
        assert type(rebuilt) is ringfeed.DataLoader
        assert {name: vars(rebuilt)[name] for name in keywords} == keywords
        expected, sampler = [], DistributedSampler(Items())
        for epoch in range(3):
            sampler.set_epoch(epoch)
            expected += [batch["labels"].tolist() for batch in DataLoader(Items(), 4, sampler=sampler)]
        assert indices_of(model.seen) == expected


def check_a_weighted_loader_that_is_rebuilt_takes_reports_through_the_original():
    loader = make("torch_weighted", distributed=None)
    assert fit(loader, model=Model(reports_to=loader)).seen == bare(make("torch_weighted"))


def check_evaluation_is_sharded_once_after_a_sanity_check():
    for keywords in ({}, {"distributed": True}, {"even": False}, {"distributed": True, "even": False}):
        expected = sorted([*range(SIZE), *[0] * keywords.get("even", True)])
        assert of_both_ranks(fit(make(), make(None, **keywords), max_epochs=1).validated) == expected, keywords
        trainer().test(model := Model(), make(None, **keywords), verbose=False)
        assert of_both_ranks(model.validated) == expected, keywords


def check_predictions_cover_each_sample_once_and_writers_get_their_indices():
    class Writer(BasePredictionWriter):
        def write_on_epoch_end(self, trainer, pl_module, predictions, batch_indices):
            self.indices = batch_indices[0]

    for order, keywords in [
        (None, {}),
        (None, {"even": False, "return_indices": False}),
        ("shuffled", {"drop_last": True}),
        ("own", {}),
        ("bucketed", {}),
    ]:
        predicted = trainer(callbacks=[writer := Writer("epoch")]).predict(Model(), make(order, **keywords))
        assert of_both_ranks(predicted) == list(range(SIZE)), order
        assert writer.indices == predicted, order


def check_every_step_resumes():
    whole = fit(loader := make(), callbacks=saving(every_n_train_steps=1)).seen
    assert whole == bare(make())
    for step in (1, 4, 5, 6, 10):
        assert fit(resumed := make(draw=9), resume=step).seen == whole[step:], step
        assert resumed.weights.tolist() == loader.weights.tolist()


def check_other_orders_resume_within_and_between_epochs():
    for order, keywords in [("per_rank", {}), ("torch_weighted", {}), ("own", {}), (None, {"shuffle": True})]:
        for when, step in [({}, 5), ({"every_n_train_steps": 7}, 7)]:
            whole = fit(make(order, **keywords), callbacks=saving(**when)).seen
            assert fit(make(order, draw=9, **keywords), resume=step).seen == whole[step:], (order, step)


def check_resuming_after_estimated_stepping_batches():
    for when, step in [({}, 5), ({"every_n_train_steps": 7}, 7)]:
        whole = fit(make(), callbacks=saving(**when)).seen
        assert fit(make(draw=9), resume=step, model=Model(estimates=True)).seen == whole[step:]


def check_resuming_from_a_validation():
    for interval, step in [(2, 7), (1.0, 5)]:
        options = {"val_check_interval": interval}
        whole = fit(make(), make(None), callbacks=saving(save_on_train_epoch_end=False), **options).seen
        assert fit(make(draw=9), make(None), resume=step, **options).seen == whole[step:]


def check_resuming_with_limits():
    whole = fit(make(), callbacks=saving(), limit_train_batches=3).seen
    assert whole == bare(make(), limit=3)
    assert fit(make(draw=9), resume=3, limit_train_batches=3).seen == whole[3:]


def check_resuming_again_and_again():
    each_step = {"every_n_train_steps": 1}
    for order, keywords, limits in [
        ("weighted", {}, {"max_epochs": 3}),
        (None, {"shuffle": True}, {"max_epochs": None, "max_steps": 14}),
    ]:
        whole = fit(make(order, **keywords), callbacks=saving(), **limits).seen
        for step, when in [(5, each_step), (10, each_step), (12, {})]:
            resumed = fit(make(order, draw=9, **keywords), resume=step, callbacks=saving(**when), **limits)
            assert resumed.seen == whole[step:], (order, step)


def check_resuming_with_accumulated_gradients():
    whole = fit(make(), callbacks=saving(every_n_train_steps=1), accumulate_grad_batches=2).seen
    assert fit(make(draw=9), resume=4, accumulate_grad_batches=2).seen == whole[STEPS + 2 :]


def check_a_short_loader_that_is_cycled_resumes():
    def both(draw):
        return {"long": make(draw=draw, batch_size=2), "short": make("shuffled", draw=draw, batch_size=7)}

    whole = fit(both(0), callbacks=saving(every_n_train_steps=1), max_epochs=2).seen
    assert fit(both(9), resume=4, max_epochs=2).seen == whole[8:]


def check_loaders_that_are_made_each_epoch_keep_the_weights():
    def reloading(**changes):
        model = Model()
        model.train_dataloader = lambda: make(seed=1)
        return fit(None, model=model, reload_dataloaders_every_n_epochs=1, **changes).seen

    whole = reloading(callbacks=saving())
    assert whole == bare(make(seed=1))
    assert reloading(resume=5) == whole[5:]


def check_overfitting_repeats_the_same_batches():
    seen = indices_of(fit(make(), overfit_batches=2, max_epochs=2).seen)
    assert seen[:2] == seen[2:]
    assert of_both_ranks(seen[:2]) == list(range(16))


def check_weights_that_do_not_fit_are_an_error():
    fit(make(), callbacks=saving(), max_epochs=1)
    smaller = ringfeed.DataLoader(torch.utils.data.Subset(Items(), range(9)), sampler=ringfeed.Weighted())
    with pytest.raises(ringfeed.ArgumentError, match="another dataset"):
        fit(smaller, resume=5)


def check_ranks_that_must_share_a_batch_are_an_error():
    class OneReplica(DDPStrategy):
        distributed_sampler_kwargs = property(lambda self: {"num_replicas": 1, "rank": 0})

    with pytest.raises(ringfeed.UnsupportedError, match=r"to 2 ranks.* 1 way"):
        fit(make(), strategy=OneReplica())


def check_the_example_learns_weights():
    import train_lightning

    weights = train_lightning.main(Path.cwd()).weights
    assert weights.max() > 2 * weights.min()
