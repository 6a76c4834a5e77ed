import contextlib
import os
import signal
from pathlib import Path

import pytest
from daemons import Daemon, cli, short_folder
from samples import numbered

# A shell makes its background jobs ignore it, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def daemon():
    """The daemon that loaders use unless a test starts its own."""
    with Daemon("--workers", "2") as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RINGFEED_SOCKET", running.socket)
        for name in ("RANK", "WORLD_SIZE", "MASTER_PORT", "SLURM_JOB_ID", "SLURM_PROCID"):
            patch.delenv(name, raising=False)
        yield running


@pytest.fixture(scope="session")
def test_data():
    """The folder of public test files."""
    if not os.environ.get("RINGFEED_TEST_DATA"):
        pytest.skip("RINGFEED_TEST_DATA is not set")
    return Path(os.environ["RINGFEED_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def build():
    """The CMake build folder."""
    return Path(os.environ.get("RINGFEED_BUILD", Path(__file__).parents[2] / "build" / "dev"))


@pytest.fixture
def own_daemon(monkeypatch):
    """Starts a daemon with the given arguments, and makes it the one that this test's loaders use."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, **options):
            started = stack.enter_context(Daemon(*arguments, **options))
            monkeypatch.setenv("RINGFEED_SOCKET", started.socket)
            return started

        yield start


@pytest.fixture
def configured(own_daemon, tmp_path):
    """As `own_daemon`, with the text of a config file whose paths are relative to `tmp_path`."""

    def start(config, *arguments):
        (tmp_path / "config.yaml").write_text(config)
        return own_daemon("--config", tmp_path / "config.yaml", *arguments)

    return start


@pytest.fixture
def runtime(monkeypatch):
    """A runtime folder with no daemon in it. Those that a test starts there are stopped afterwards."""
    with short_folder() as folder:
        monkeypatch.delenv("RINGFEED_SOCKET")
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
        yield folder
        for socket in list(folder.rglob("*.sock")):
            cli("stop", "--socket", socket)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """100 numbered images, which no test may change."""
    return numbered(tmp_path_factory.mktemp("numbered"), 100)


@pytest.fixture(params=[0, 2])
def workers(request):
    """Runs a test with Python's work in the trainer, and in worker processes."""
    return request.param
