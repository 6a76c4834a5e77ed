"""The real frameworks on two ranks. They take seconds to import, so one launch runs all the checks of a file."""

import functools
import re
import subprocess
import sys
from pathlib import Path

import pytest
from launch import PATH, torchrun
from processes import output_of, trainer

FOLDER = Path(__file__).parent / "frameworks"
LAUNCHES = {"lightning": ["lightning_trainer", "fabric"], "hf": ["accelerator", "hf_trainer"]}
CHECKS = [
    pytest.param(launch, f"{module}.{name}", id=f"{module}-{name}")
    for launch, modules in LAUNCHES.items()
    for module in modules
    for name in re.findall(r"^def check_(\w+)", (FOLDER / f"{module}.py").read_text(), re.MULTILINE)
]


@pytest.fixture(scope="module")
def run(daemon, tmp_path_factory):
    @functools.cache
    def once(launch):
        folder = tmp_path_factory.mktemp(launch)
        return folder, torchrun([daemon.socket], FOLDER / "checks.py", folder, *LAUNCHES[launch])[1]

    return once


@pytest.mark.parametrize(("launch", "check"), CHECKS)
def test_on_two_ranks(run, launch, check):
    folder, errors = run(launch)
    outcomes = [path.read_text() for path in folder.glob(f"{check}.rank*")]
    assert outcomes == ["passed"] * 2, "\n".join(outcomes) or errors


def test_pytorch_lightning_forks_and_spawns_ranks_with_a_loader_that_was_used(tmp_path):
    code = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    with trainer(code, FOLDER / "launched_by_lightning.py", tmp_path, PYTHONPATH=f"{PATH}:{FOLDER}") as process:
        output_of(process)
    assert sorted(path.name for path in tmp_path.glob("*.passed")) == [
        f"{strategy}.{rank}.passed" for strategy in ("ddp_fork", "ddp_spawn") for rank in range(2)
    ]


def test_slurm_tasks_that_accelerate_runs_apart_each_get_the_whole_dataset(daemon):
    code = """
        import accelerate, ringfeed, torch
        for sampler in (None, ringfeed.Weighted(replacement=False)):
            loader = ringfeed.DataLoader(range(8), 2, sampler=sampler, timeout=5)
            print(*sorted(torch.cat(list(accelerate.Accelerator(cpu=True).prepare(loader))).tolist()))
    """
    with trainer(code, SLURM_PROCID=1, SLURM_STEP_NUM_TASKS=4, RINGFEED_SOCKET=daemon.socket) as process:
        assert output_of(process).splitlines() == ["0 1 2 3 4 5 6 7"] * 2


def test_the_package_imports_no_framework():
    code = "import sys, ringfeed, ringfeed.hf; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"lightning", "pytorch_lightning", "accelerate", "transformers"} & set(modules)
