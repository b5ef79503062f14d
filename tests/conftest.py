import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    os.environ["UNBRAID_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["UNBRAID_THREADS"] = "1"  # the tests themselves run side by side


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs other people's data in ../shared, which is not distributed")
    return SHARED


@pytest.fixture(scope="session")
def unbraid():
    """Run the installed command, as a user would."""

    def run(*arguments, expect=0):
        command = [Path(sys.executable).with_name("unbraid"), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert result.returncode == expect, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
