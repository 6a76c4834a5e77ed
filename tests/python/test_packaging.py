"""What `cmake --install` gives to a project outside this one."""

import json
import os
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
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", build, "--prefix", folder], check=True)
    return folder


def test_the_configs_and_units_are_installed(prefix):
    for folder in ("configs", "systemd"):
        subprocess.run(["diff", "--recursive", ROOT / folder, prefix / "share/ringfeed" / folder], check=True)


def test_an_outside_project_loads_batches_through_the_installed_daemon(prefix, tmp_path):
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
