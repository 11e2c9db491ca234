import pytest

from tests.support.repos import GIT_ENV, Repo


@pytest.fixture(autouse=True)
def _no_personal_git_config(monkeypatch):
    for key, value in GIT_ENV.items():
        monkeypatch.setenv(key, value)


@pytest.fixture
def origin(tmp_path):
    repo = Repo.create(tmp_path / "origin", {"model.py": "first"})
    repo.commit({"model.py": "base"})
    return repo
