"""Which Python the Action checks with."""

import os
import venv

from parity.action import environments


def test_an_environment_beside_a_config_in_a_subfolder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    venv.create(tmp_path / "services/ml/.venv", symlinks=True)
    environ = {"PATH": os.environ["PATH"], "GITHUB_WORKSPACE": str(tmp_path)}
    python, _ = environments.choose("", environ, needs_torch=False, config="services/ml/onnx-parity.yml")
    assert python == str(tmp_path / "services/ml/.venv/bin/python")
