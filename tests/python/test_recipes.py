"""The recipes in docs/sampling.md, and the README's example, run as they stand on two ranks under torchrun."""

import textwrap
from collections import Counter

import pytest
import torch
from launch import torchrun
from manual import recipes
from samples import write_image

# Runs each block with a train_step and an evaluate that note what they were given.
RUNNER = """
    import os, sys, torch
    from functools import partial

    os.chdir(sys.argv[1])
    results = []
    imports, *blocks = torch.load("blocks.pt")
    for block in blocks:
        calls = {"train": [], "evaluate": []}

        def note(kind, inputs, labels):
            calls[kind].append((inputs if inputs.ndim == 1 else torch.tensor(inputs.shape), labels))
            return 1.0 + 8 * (labels == 1)

        names = {"train_step": partial(note, "train"), "evaluate": partial(note, "evaluate")}
        exec(imports + block, names)
        results.append(calls)
    torch.save(results, os.environ["RANK"] + ".pt")
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory, daemon):
    """For each block and kind of call: the (inputs, labels) of both ranks, step by step."""
    folder = tmp_path_factory.mktemp("recipes")
    for i in range(44):
        write_image(folder / "train" / ("common" if i < 40 else "rare") / f"{i}.png", i)
    blocks = list(recipes().values())
    assert len(blocks) == 8
    torch.save(blocks, folder / "blocks.pt")
    (folder / "run.py").write_text(textwrap.dedent(RUNNER))
    codes, errors = torchrun([daemon.socket], folder / "run.py", folder)
    assert codes == [0], errors
    return [
        {kind: [call for step in zip(first[kind], second[kind], strict=True) for call in step] for kind in first}
        for first, second in zip(*(torch.load(folder / f"{rank}.pt") for rank in range(2)), strict=True)
    ]


def joined(calls):
    return [torch.cat(column) for column in zip(*calls, strict=True)]


def test_rare_classes_are_oversampled(results):
    assert Counter(joined(results[0]["train"])[1].tolist()) == {0: 80, 1: 80}


def test_all_positives_come_with_fresh_negatives(results):
    inputs, _ = joined(results[1]["train"])
    assert inputs.bincount().tolist() == [10] * 100 + [1] * 1000
    assert all((epoch < 100).sum() == 100 for epoch in inputs.split(200))


def test_the_held_out_part_counts_once_and_is_never_trained_on(results):
    (trained, labels), (evaluated, _) = joined(results[2]["train"]), joined(results[2]["evaluate"])
    assert len(trained) == 55_000
    assert (labels == 3).float().mean() == pytest.approx(2 / 11, abs=0.01)
    assert len(evaluated) == len(evaluated.unique()) == 5000
    assert not torch.isin(evaluated, trained).any()


def test_each_batch_is_from_one_source(results):
    calls = results[3]["train"]
    assert all(len(labels.unique()) == 1 for _, labels in calls)
    inputs, labels = joined(calls)
    assert sorted((inputs + 80 * labels).tolist()) == list(range(128))


def test_speech_is_batched_by_length(results):
    shapes = [shape.tolist() for shape, _ in results[4]["train"]]
    assert all(samples * frames <= 16_000 for samples, frames in shapes)
    assert len({samples for samples, _ in shapes}) > 5
    assert sum(samples for samples, _ in shapes) >= 400


def test_three_million_weights_follow_the_losses(results):
    shares = [epoch.float().mean() for epoch in joined(results[5]["train"])[1].split(3_000_000)]
    # After one uniform epoch 1/e of the samples are unseen, and weigh as much as the hard ones.
    easy = 1 - 1 / torch.e + 9 / torch.e
    assert shares[:2] == pytest.approx([0.5, 0.95 * 9 / (9 + easy) + 0.025], abs=0.002)
    assert shares[2] > 0.8


def test_the_readmes_example_draws_the_hard_class_more_often(results):
    labels = joined(results[6]["train"])[1]
    assert labels[len(labels) // 2 :].float().mean() > 0.35
