"""The examples, each on two ranks under torchrun."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from daemons import short_folder
from launch import REPORT
from samples import write_image

EXAMPLES = Path(__file__).parents[2] / "examples"


class Epoch(NamedTuple):
    """In percent."""

    rare_share: int
    accuracy: int
    rare_accuracy: int


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], cwd=EXAMPLES, capture_output=True, text=True, **options)


def epochs_of(result):
    assert result.returncode == 0, result.stderr
    return [Epoch(*map(int, numbers)) for numbers in REPORT.findall(result.stdout)]


def assert_the_rare_class_is_learnt(epochs):
    """It makes up 0.5% of the generated set."""
    assert epochs[0].rare_share <= 2
    assert max(epoch.rare_share for epoch in epochs) >= 5
    assert epochs[-1].rare_accuracy >= 80
    assert epochs[-1].accuracy >= 90


@pytest.fixture(autouse=True)
def _importable_examples(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


@pytest.fixture
def trainers(build):
    return {"python": ["train_ddp.py"], "c++": ["--no-python", build / "bin/train_libtorch"]}


def test_the_demo_shows_the_weights_at_work_and_leaves_nothing_behind():
    with short_folder() as scratch:
        environment = {**os.environ, "TMPDIR": str(scratch)}
        del environment["RINGFEED_SOCKET"]
        epochs = epochs_of(python("demo.py", env=environment))
        assert os.listdir(scratch) == []
        assert subprocess.run(["grep", "-qsF", f"{scratch}/", "/proc/net/unix"]).returncode == 1
    uniform, weighted = epochs[:10], epochs[10:]
    assert all(epoch.rare_share <= 2 for epoch in uniform)
    assert_the_rare_class_is_learnt(weighted)
    assert sum(epoch.rare_accuracy for epoch in weighted) > sum(epoch.rare_accuracy for epoch in uniform) + 170


def test_the_demo_holds_a_fifth_of_the_users_images_out(tmp_path):
    import demo_data

    images = {write_image(tmp_path / "own" / name / f"{i}.png", i) for name in ("cat", "dog") for i in range(10)}
    demo_data.link(tmp_path / "own", tmp_path)
    train, val = ({path.readlink() for path in tmp_path.glob(f"{split}/*/*")} for split in ("train", "val"))
    assert train == images - val
    assert sorted(path.parent.name for path in val) == ["cat", "cat", "dog", "dog"]


def test_the_demo_says_what_a_folder_lacks(tmp_path):
    write_image(tmp_path / "alone.png", 0)
    result = python("demo.py", tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith(f"demo: {tmp_path} needs two or more classes")


def test_the_libtorch_trainer_learns_the_rare_class(trainers, tmp_path):
    import demo_data

    demo_data.generate(tmp_path)
    assert_the_rare_class_is_learnt(epochs_of(python("local_torchrun.py", *trainers["c++"], tmp_path)))


@pytest.mark.parametrize("language", ["python", "c++"])
def test_losses_shift_the_draws_on_real_photos(language, trainers, test_data, tmp_path):
    import demo_data

    demo_data.link(test_data / "photos", tmp_path)
    epochs = epochs_of(python("local_torchrun.py", *trainers[language], tmp_path))
    assert len(epochs) == 10
    # The darkest tenth is the rare class, and so the one with the larger losses.
    assert sum(epoch.rare_share for epoch in epochs[1:]) / 9 >= 15
