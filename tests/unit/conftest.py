"""Real repositories, for the tests of `baseline` and `action`."""

import os
from pathlib import Path

import pytest

from tests.support.repos import GIT_ENV, Repo
from tests.support.tools import program


@pytest.fixture(autouse=True)
def _no_personal_git_config(monkeypatch):
    for key, value in GIT_ENV.items():
        monkeypatch.setenv(key, value)


@pytest.fixture
def origin(tmp_path):
    repo = Repo.create(tmp_path / "origin", {"model.py": "first"})
    repo.commit({"model.py": "base"})
    return repo


@pytest.fixture
def local_submodules(monkeypatch):
    """Git refuses a submodule on a local path unless its user allows that."""
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", "protocol.file.allow")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "always")


@pytest.fixture
def lfs_origin(origin, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(program('git-lfs')).parent}{os.pathsep}{os.environ['PATH']}")
    origin.git("lfs", "install", "--local")
    origin.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    return origin
