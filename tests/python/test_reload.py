"""SIGHUP."""

import os
import signal

import pytest
from daemons import wait_for
from samples import numbers_of, write_image
from torch.utils.data import Subset

import ringfeed


def config(**roots):
    return "datasets:\n" + "".join(f"  {name}: {{image_folder: {root}}}\n" for name, root in roots.items())


def load(name):
    return numbers_of(ringfeed.DataLoader(ringfeed.Named(name), 2))


@pytest.fixture
def serve(own_daemon, tmp_path):
    """Starts a daemon. Returns it, and a function that has it reload and gives what it has logged of that."""
    for i in range(6):
        write_image(tmp_path / ("old" if i < 4 else "new") / "class" / f"{i}.png", i)

    def start(*arguments, **options):
        with (tmp_path / "log").open("w") as log:
            daemon = own_daemon(*arguments, stderr=log, **options)

        def outcomes():
            return [line for line in (tmp_path / "log").read_text().splitlines() if " reload" in line]

        def reload():
            before = len(outcomes())
            daemon.process.send_signal(signal.SIGHUP)
            return wait_for(lambda: outcomes()[before:])[0]

        return daemon, reload

    return start


def test_new_loaders_get_the_new_datasets_and_running_ones_keep_theirs(serve, tmp_path):
    file = tmp_path / "config.yaml"
    file.write_text(config(changed="old", removed="old"))
    daemon, reload = serve("--config", "config.yaml", cwd=tmp_path)
    changed = ringfeed.DataLoader(ringfeed.Named("changed"))
    part = Subset(ringfeed.Named("removed"), [0, 1])
    removed = ringfeed.DataLoader(part)
    batches = iter(changed)
    next(batches)
    assert numbers_of(removed) == [0, 1]

    file.write_text(config(changed="new", added="old"))
    assert "2 named datasets" in reload()
    assert daemon.status()["datasets"] == [{"name": "added"}, {"name": "changed"}]
    assert (load("changed"), load("added")) == ([4, 5], [0, 1, 2, 3])
    with pytest.raises(ringfeed.ArgumentError, match='no dataset "removed"'):
        load("removed")

    assert (numbers_of(batches), numbers_of(changed)) == ([1, 2, 3], [0, 1, 2, 3])
    part.indices = [2, 3]
    assert numbers_of(removed) == [2, 3]


def test_a_bad_or_missing_file_keeps_the_old_datasets(serve, tmp_path):
    file = tmp_path / "config.yaml"
    file.write_text(config(pets="old"))
    _, reload = serve("--config", file)
    file.write_text(config(pets="new") + "wrokers: 2\n")
    assert f"error: cannot reload, so the named datasets stay as they were: {file}:3: wrokers" in reload()
    file.unlink()
    assert "No such file" in reload()
    os.mkfifo(file)
    assert "not a file that can be read again" in reload()
    assert load("pets") == [0, 1, 2, 3]

    file.unlink()
    file.write_text(config(pets="new"))
    reload()
    assert load("pets") == [4, 5]


def test_a_daemon_without_a_config_lives_on(serve):
    daemon, reload = serve()
    assert "started without --config" in reload()
    assert daemon.status()["pid"] == daemon.pid
