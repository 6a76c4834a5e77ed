"""transformers' Trainer."""

import pytest
import torch
import transformers
from checks import SIZE, STEPS, Items, bare, indices_of, make, weights_for

import ringfeed
import ringfeed.hf


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def forward(self, labels, noise):
        return {"loss": self.layer(noise[:, None]).mean(), "logits": labels.float()}


def arguments(**changes):
    usual = {"per_device_train_batch_size": 4, "per_device_eval_batch_size": 4, "num_train_epochs": 3, "data_seed": 1}
    quiet = {"report_to": "none", "disable_tqdm": True, "logging_strategy": "no"}
    return transformers.TrainingArguments(".", use_cpu=True, **{**usual, **quiet, "save_strategy": "no", **changes})


class Recording(transformers.Trainer):
    """`seen` begins with a None for each step that was resumed past."""

    def run(self, resume=None, passed=0):
        self.seen = [None] * passed
        self.train(resume and f"checkpoint-{resume}")
        self.accelerator.wait_for_everyone()
        return self.seen[passed:]

    def compute_loss(self, model, inputs, *args, **kwargs):
        self.report(inputs["labels"], weights_for(inputs["labels"], len(self.seen)))
        if model.training:
            self.seen.append(list(zip(inputs["labels"].tolist(), inputs["noise"].tolist(), strict=True)))
        return super().compute_loss(model, inputs, *args, **kwargs)


class Adapted(ringfeed.hf.Trainer, Recording):
    def report(self, indices, values):
        if self.loader._client.order.is_weighted:
            self.update_weights(values)


def adapted(sampler=None, **changes):
    return Adapted(Model(), arguments(**changes), train_dataset=Items(), eval_dataset=Items(), sampler=sampler)


def unadapted(loader, **changes):
    trainer = Recording(Model(), arguments(**changes), train_dataset=Items())
    trainer.get_train_dataloader = lambda: loader
    trainer.report = loader.update_weights if loader._client.order.is_weighted else lambda *_: None
    return trainer


def check_the_order_and_the_weights_are_those_of_a_bare_loop():
    expected = bare(reference := make(seed=1))
    for changes in ({}, {"gradient_accumulation_steps": 2}, {"eval_strategy": "steps", "eval_steps": 4}):
        trainer = adapted(ringfeed.Weighted(), **changes)
        assert indices_of(trainer.run()) == indices_of(expected), changes
        assert trainer.loader.weights.tolist() == reference.weights.tolist()
    assert indices_of(adapted().run()) == indices_of(bare(make("shuffled", seed=1)))


def check_checkpoints_resume():
    for sampler, held, resumes in [
        (ringfeed.Weighted(), 1, {5: STEPS, 7: 7}),
        (ringfeed.Weighted(), 2, {3: STEPS, 4: STEPS + 2}),
        (ringfeed.Weighted(per_rank=True), 2, {4: STEPS + 2}),
        (None, 2, {4: STEPS + 2}),
    ]:
        whole = adapted(sampler, gradient_accumulation_steps=held, save_strategy="steps", save_steps=1).run()
        for step, passed in resumes.items():
            resumed = adapted(sampler, gradient_accumulation_steps=held, data_seed=2).run(step, passed)
            assert resumed == whole[passed:], (held, step)


def check_a_checkpoint_of_an_epoch_resumes():
    whole = adapted(ringfeed.Weighted(), save_strategy="epoch").run()
    assert adapted(ringfeed.Weighted(), data_seed=2).run(10, 10) == whole[10:]


def check_ignore_data_skip_starts_the_epoch_again():
    adapted(save_strategy="steps", save_steps=7).run()
    assert indices_of(adapted(ignore_data_skip=True).run(7)) == indices_of(adapted().run())[STEPS:-2]


def check_predictions_come_once_each_and_in_order():
    trainer = Adapted(Model(), arguments())
    trainer.seen, trainer.report = [], lambda *_: None
    assert type(trainer.get_test_dataloader(Items())) is ringfeed.DataLoader
    assert trainer.predict(Items()).predictions.tolist() == list(range(SIZE))


def check_without_the_adapter_a_dealt_loader_trains_and_warns_of_its_weights():
    with pytest.warns(UserWarning, match=r"will not hold the sampling weights.*ringfeed\.hf\.Trainer"):
        seen = unadapted(make(return_indices=False), save_strategy="steps", save_steps=1).run()
    assert indices_of(seen) == indices_of(bare(make()))
    for step in (5, 7):
        with pytest.raises(ringfeed.UnsupportedError, match=r"ringfeed\.hf\.Trainer"):
            unadapted(make(return_indices=False, timeout=0)).run(step)


def check_without_the_adapter_a_loader_that_nothing_shards_is_an_error():
    with pytest.raises(ringfeed.ArgumentError, match=r"Nothing shards.*ringfeed\.hf\.Trainer"):
        unadapted(make(None, shuffle=True, return_indices=False)).run()


def check_the_example_learns_weights():
    import train_hf

    weights = train_hf.main(".", use_cpu=True).loader.weights
    assert weights.max() > 2 * weights.min()
