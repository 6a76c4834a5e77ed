"""The manual's code runs as it stands, and its links lead somewhere. The recipes run in test_recipes.py.

Shell commands would install, enable or build things, so they are only checked against the programs that they name.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch
from daemons import cli
from manual import PAGES, ROOT, blocks, calls, recipes, sections, shell_lines
from samples import labels_of, rows, write_image, write_tar
from stores import idx_bytes, write_n5, write_npy
from torch.distributed.run import get_args_parser
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import ringfeed

PYTHON, YAML = blocks("python"), blocks("yaml")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _images():
    for i in range(4):
        write_image(Path("train", "ab"[i // 2], f"{i}.png"), i)


@pytest.fixture
def _volume():
    for name, dtype in (("raw", np.uint8), ("labels", np.uint16)):
        write_n5(Path("em.n5", name).absolute(), np.ones((64, 96, 96), dtype), (64, 64, 64))


def run(section, **given):
    """Returns the names that the block leaves."""
    names = {"torch": torch, "v2": v2, "ImageFolder": ImageFolder, "ringfeed": ringfeed, **given}
    exec(PYTHON[section], names)
    return names


def first_batch(dataset):
    return [(tuple(field.shape), field.dtype) for field in next(iter(ringfeed.DataLoader(dataset, 2, native=True)))]


def test_every_block_has_a_test():
    named = re.findall(r'(?:run\(|YAML\[)"([^"]+)"', Path(__file__).read_text())
    assert sorted(named) == sorted([*(PYTHON.keys() - recipes().keys()), *YAML])
    languages = {language for page in PAGES for language in re.findall(r"^ *```(\w+)", page.read_text(), re.MULTILINE)}
    assert languages == {"python", "yaml", "cpp", "cmake", "sh"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)(#[^)]*)?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or target.name + anchor in sections(target)


def test_resuming_goes_on_after_the_last_batch():
    loader = ringfeed.DataLoader(rows(6), 2, sampler=ringfeed.Weighted())
    loader.set_epoch(88)
    next(iter(loader))
    run("sampling.md#resuming", loader=loader, model=torch.nn.Linear(1, 1), path="checkpoint.pt")
    assert (loader.epoch, loader.stats()["batches"]) == (90, 6)


def test_shards():
    image = write_image(Path("0.png"), 0).read_bytes()
    for number in range(13):
        write_tar(Path(f"train-{number:03}.tar"), [("0.png", image), ("0.cls", b"%d" % number)])
    data = run("images.md#webdataset-shards", transform=v2.PILToTensor())["data"]
    assert labels_of(ringfeed.DataLoader(data, 4)) == list(range(13))


@pytest.mark.usefixtures("_volume")
def test_arrays_and_patches():
    for name, shape in (("images-idx3", (2, 28, 28)), ("labels-idx1", (2,))):
        Path(f"train-{name}-ubyte.gz").write_bytes(gzip.compress(idx_bytes(np.ones(shape, np.uint8))))
    names = run("arrays.md#arrays-and-patches")
    assert first_batch(names["digits"]) == [((2, 28, 28), torch.float32), ((2,), torch.int64)]
    assert [[field.shape for field in batch] for batch in names["loader"]] == [[(4, 64, 64, 64)] * 2]


@pytest.mark.usefixtures("_volume")
def test_arrays_and_patches_in_the_config(configured):
    write_npy("images.npy", np.ones((2, 5), np.uint8))
    write_npy("labels.npy", np.ones(2, np.int16))
    configured(YAML["arrays.md#arrays-and-patches"])
    assert first_batch(ringfeed.Named("digits")) == [((2, 5), torch.float32), ((2,), torch.int16)]
    assert first_batch(ringfeed.Named("cells")) == [((2, 64, 64, 64), torch.uint8)]


@pytest.mark.usefixtures("_images")
def test_views():
    names = run("transforms.md#views")
    for view in (names["first"], names["second"]):
        assert (view.shape, view.dtype) == ((4, 3, 224, 224), torch.bfloat16)
        assert view.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.usefixtures("_images")
def test_views_in_the_config(configured):
    transform = textwrap.indent(YAML["transforms.md#views"], " " * 6)
    configured(f"datasets:\n  pairs:\n    image_folder:\n      root: train\n{transform}")
    assert first_batch(ringfeed.Named("pairs")) == [*[((2, 3, 224, 224), torch.uint8)] * 2, ((2,), torch.int64)]


@pytest.mark.usefixtures("_images")
def test_a_named_dataset_in_the_config(configured):
    configured(YAML["service.md#named-datasets"].replace("/srv/datasets/flowers", "train"))
    assert first_batch(ringfeed.Named("flowers")) == [((2, 3, 224, 224), torch.uint8), ((2,), torch.int64)]


@pytest.mark.usefixtures("_images")
def test_a_named_dataset_of_the_service(configured):
    configured("datasets: {imagenet-train: {image_folder: train}}")
    assert [len(labels) for _, labels in run("service.md#several-users")["loader"]] == [4]


@needs_gpu
@pytest.mark.usefixtures("_images")
def test_normalizing_on_the_gpu():
    steps = []
    run("gpu.md#the-fastest-recipe", train_step=lambda *batch: steps.append(batch))
    [(images, labels)] = steps
    assert images.is_cuda
    assert sorted(labels.tolist()) == [0, 0, 1, 1]
    assert images[:, 2].mean().item() == pytest.approx((7 / 255 - 0.406) / 0.225, abs=1e-4)


@needs_gpu
def test_feeding_a_graph():
    data = torch.utils.data.TensorDataset(torch.arange(8), 100 * torch.arange(8))
    images, labels, total = torch.zeros(3, 2, dtype=torch.int64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total += images + labels
    loader = ringfeed.DataLoader(data, 2, pin_memory=True)
    run("gpu.md#cuda-graphs", loader=loader, static_images=images, static_labels=labels, graph=graph)
    assert total.tolist() == [101 * 12, 101 * 16]


def test_the_cpp_blocks_compile():
    """Each page's blocks make one function."""
    includes, bodies = [], {}
    for section, code in blocks("cpp").items():
        for line in code.splitlines():
            (includes if line.startswith("#include") else bodies.setdefault(section.partition(".")[0], [])).append(line)
    given = """
        at::Tensor train_step(at::Tensor images, at::Tensor labels);
        extern ringfeed::Loader loader;
        extern std::vector<std::uint8_t> pixels;
        extern std::vector<std::int64_t> labels;
    """
    functions = ["\n".join([f"void in_{page}() {{", *lines, "}"]) for page, lines in bodies.items()]
    folders = ["-I", ROOT / "include", "-isystem", Path(torch.__file__).with_name("include")]
    command = [os.environ.get("CXX", "c++"), "-std=c++23", "-fsyntax-only", *folders, "-x", "c++", "-"]
    result = subprocess.run(command, input="\n".join([*includes, given, *functions]), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("section", blocks("sh"))
def test_the_sh_blocks_parse(section):
    subprocess.run(["bash", "-n"], input=blocks("sh")[section], text=True, check=True)


def test_dev_has_the_commands_and_the_fuzz_targets():
    script = (ROOT / "dev").read_text()
    assert {command for command, *_ in calls("./dev")} <= set(re.findall(r"^  (\w+)\)", script, re.MULTILINE))
    targets = re.findall(r"(?:dev fuzz |RINGFEED_FUZZ_TARGET=)([a-z]\w+)", "\n".join(map(" ".join, shell_lines())))
    assert targets
    assert set(targets) <= set(re.search(r"targets=\((\w.*)\)", script)[1].split())


def test_ringfeed_has_the_subcommands_and_their_options():
    for subcommand, *words in calls("ringfeed"):
        usage = cli(subcommand, "--help").stdout
        assert f"Usage: ringfeed {subcommand} " in usage
        options = r"(?<![\w-])--?[a-z][\w-]*"
        assert set(re.findall(options, " ".join(words))) <= set(re.findall(options, usage))


def test_the_benchmark_and_torchrun_take_their_arguments():
    # In a process of its own, since the benchmark's modules have names that the tests' have too.
    code = "import json, run, sys\nfor sys.argv[1:] in json.load(sys.stdin): run.parse_arguments()"
    arguments = json.dumps(calls("./dev", "bench"))
    subprocess.run([sys.executable, "-c", code], input=arguments, text=True, cwd=ROOT / "bench", check=True)
    for words in calls("torchrun"):
        assert get_args_parser().parse_args(words).training_script == "train.py"


def test_the_files_and_units_that_commands_name_exist():
    paths = [word for words in shell_lines() for word in words if re.match(r"(?!build/|dist/)[a-z]+/", word)]
    for words in calls("systemctl"):
        if "enable" in words:
            paths.append(f"systemd/{'user' if '--user' in words else 'system'}/{words[-1].replace('$USER', '')}")
    assert paths
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_cmake_block_is_what_the_packages_test_builds():
    (block,) = blocks("cmake").values()
    project = (ROOT / "tests/packages/test_deb.py").read_text()
    assert set(block.replace("trainer", "outside").splitlines()) <= set(project.splitlines())
