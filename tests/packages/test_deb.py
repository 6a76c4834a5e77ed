"""The .deb that `./dev package` has built, and with it what `cmake --install` gives."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from daemons import cli
from samples import write_image

ROOT = Path(__file__).parents[2]

PROJECT = """
cmake_minimum_required(VERSION 4.4)
project(outside LANGUAGES CXX)
find_package(ringfeed REQUIRED)
add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE ringfeed::client)
"""

MAIN = """
#include <cstdio>
#include <ringfeed/ringfeed.hpp>

int main(int, char** argv) {
  ringfeed::Loader loader({.dataset = ringfeed::ImageFolder{argv[1]}, .batch_size = 1});
  for (const auto& batch : loader) {
    std::printf("%d %ld\\n", batch[0].as<std::uint8_t>()[0], batch[1].as<std::int64_t>()[0]);
  }
  std::fflush(stdout);
  std::getchar();
}
"""


@pytest.fixture(scope="module")
def root(dist, tmp_path_factory):
    """An empty system, in which dpkg has installed the package."""
    folder = tmp_path_factory.mktemp("root")
    (folder / "var/lib/dpkg").mkdir(parents=True)
    (folder / "var/lib/dpkg/status").touch()
    forced = "--force-depends,not-root,bad-path,script-chrootless"
    subprocess.run(["dpkg", f"--root={folder}", f"--log={os.devnull}", forced, "--install", dist("deb")], check=True)
    return folder


def test_the_service_gets_its_config_and_its_user(root):
    assert (root / "etc/ringfeed/node.yaml").read_text() == (ROOT / "configs/node.yaml").read_text()
    assert (root / "var/lib/dpkg/info/ringfeed.conffiles").read_text() == "/etc/ringfeed/node.yaml\n"
    assert (root / "etc/passwd").read_text().startswith("ringfeed:")


def test_apt_can_meet_its_dependencies(dist):
    subprocess.run(["apt-get", "install", "--simulate", dist("deb")], check=True)
    assert "libjpeg" in subprocess.check_output(["dpkg-deb", "--field", dist("deb"), "Depends"], text=True)


@pytest.mark.parametrize("name", ["ringfeed", "ringfeed@daemon"])
def test_systemd_finds_no_fault_in_the_installed_units(name, root):
    shutil.copytree("/usr/lib/systemd/system", root / "lib/systemd/system", symlinks=True)
    shutil.copy(shutil.which("kill"), root / "usr/bin")
    try:
        command = ["systemd-analyze", f"--root={root}", "verify", "--recursive-errors=no"]
        result = subprocess.run([*command, f"{name}.service", f"{name}.socket"], capture_output=True, text=True)
    finally:
        shutil.rmtree(root / "lib")
    assert result.returncode == 0, result.stderr
    assert "ringfeed" not in result.stderr


def test_the_daemon_runs_on_the_systems_own_libraries(root, plain_environment):
    subprocess.run([root / "usr/bin/ringfeed", "--version"], env=plain_environment, check=True)


def test_an_outside_project_loads_batches_through_the_installed_daemon(root, tmp_path):
    prefix = root / "usr"
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "main.cpp").write_text(MAIN)
    subprocess.run(["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}"], check=True)
    subprocess.run(["cmake", "--build", tmp_path / "build"], check=True)
    write_image(tmp_path / "data/cat/0.png", 11)
    write_image(tmp_path / "data/dog/0.png", 22)

    with (
        tempfile.TemporaryDirectory(prefix="rf-", dir="/tmp") as runtime,
        subprocess.Popen(
            [tmp_path / "build/outside", tmp_path / "data"],
            env={"XDG_RUNTIME_DIR": runtime},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as program,
    ):
        lines = [program.stdout.readline() for _ in range(2)]
        (socket,) = Path(runtime).glob("*.sock")
        try:
            assert lines == ["11 0\n", "22 1\n"]
            pid = json.loads(cli("status", "--json", "--socket", socket).stdout)["pid"]
            assert os.path.samefile(f"/proc/{pid}/exe", prefix / "bin/ringfeed")
        finally:
            program.communicate()
            cli("stop", "--socket", socket, check=True)
        assert program.returncode == 0
