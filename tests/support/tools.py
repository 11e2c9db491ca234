"""Programs and files that some tests need. `scripts/test` installs them."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"


def absent(what):
    """Skips the test, or fails it where everything is meant to be installed."""
    message = f"{what} is not installed; scripts/test installs it"
    if os.environ.get("PARITY_TESTS_NEED_TOOLS"):
        pytest.fail(message)
    pytest.skip(message)


def program(name):
    return shutil.which(name, path=f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}") or absent(name)
