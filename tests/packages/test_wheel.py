"""The demo's two-rank job, outside the checkout: from the wheel that `./dev package` has built, and from git."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OF_EVERY_LINUX = re.compile(r"lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+)\.so")


@pytest.fixture
def python(tmp_path):
    """A new environment that borrows torch and pip from this one, but not ringfeed."""
    venv.create(tmp_path / "venv", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path / "venv"}))
    (packages / "borrowed.pth").write_text("".join(f"{path}\n" for path in sys.path if path.endswith("site-packages")))
    return tmp_path / "venv/bin/python"


def install(python, *arguments, environment):
    command = [python, "-m", "pip", "install", "--no-deps", "--ignore-installed", *arguments]
    subprocess.run(command, env=environment, check=True)


def assert_the_demo_learns(python, folder, environment):
    examples = shutil.copytree(ROOT / "examples", folder / "examples")
    options = {"cwd": examples, "env": environment, "text": True}
    program = subprocess.check_output([python, "-c", "import ringfeed._program as p; print(p.PROGRAM)"], **options)
    assert str(folder / "venv") in program
    assert max(map(int, re.findall(r"accuracy +(\d+)%", subprocess.check_output([python, "demo.py"], **options)))) >= 90


def test_the_wheel_needs_no_compiler_and_no_library(python, dist, plain_environment, tmp_path):
    install(python, "--no-index", dist("whl"), environment=plain_environment)
    (package,) = tmp_path.glob("venv/lib/*/site-packages/ringfeed")
    for binary in (package / "ringfeed", *package.glob("*.so")):
        needed = re.findall(r"(\S+) => (\S+)", subprocess.check_output(["ldd", binary], text=True))
        outside = [name for name, path in needed if not path.startswith(str(tmp_path))]
        assert "libc.so.6" in outside
        assert [name for name in outside if not OF_EVERY_LINUX.match(name)] == []
    subprocess.run([python.with_name("ringfeed"), "--version"], env=plain_environment, check=True)
    assert_the_demo_learns(python, tmp_path, plain_environment)


def test_the_wheel_has_the_licence_of_each_library_in_it(dist):
    with zipfile.ZipFile(dist("whl")) as wheel:
        (bill,) = (json.loads(wheel.read(name)) for name in wheel.namelist() if name.endswith(".cdx.json"))
        licences = {
            Path(one.filename).name for one in wheel.infolist() if "/licenses/" in one.filename and one.file_size
        }
    bundled = {part["name"] for part in bill["components"] if part["purl"].startswith("pkg:deb")}
    assert any(name.startswith("libjpeg") for name in bundled)
    assert bundled | {"nanobind", "LGPL-2.1"} <= licences


@pytest.mark.timeout(1800)
def test_pip_builds_it_from_a_git_url(python, tmp_path):
    # A build folder at the usual depth lets ccache reuse the checkout's objects.
    environment = {**os.environ, "TMPDIR": str(tmp_path), "CCACHE_BASEDIR": str(tmp_path)}
    install(python, "--config-settings=build-dir=build/git", f"git+file://{ROOT}", environment=environment)
    assert_the_demo_learns(python, tmp_path, {"PATH": ""})
