import sysconfig
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def dist():
    """Finds the package with that ending."""

    def find(ending):
        found = list(Path(__file__).parents[2].glob(f"dist/*.{ending}"))
        assert len(found) == 1, "run ./dev package first"
        return found[0]

    return find


@pytest.fixture
def plain_environment():
    """No program on the path, and the system's C++ library ahead of the compiler's."""
    return {"PATH": "", "LD_LIBRARY_PATH": f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"}
