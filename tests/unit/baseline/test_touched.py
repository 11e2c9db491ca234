import pytest

from parity.baseline.touched import untouched
from parity.config.load import load_project
from tests.support.repos import Repo

CONFIG = """
models:
  text: {factory: "nets.text:build", samples: "glue.py:samples", paths: [tokens, "../lib/**/*.py"]}
  image: {export: dist/image.onnx, paths: "vision/**"}
  always: {export: dist/other.onnx}
"""
FILES = ["ml/tokens/a.txt", "lib/top.py", "ml/vision/deep/b.py", "ml/nets/text.py", "ml/glue.py", "ml/dist/image.onnx"]


def left_out(tmp_path, changed, config=CONFIG):
    repo = Repo.create(tmp_path, dict.fromkeys(FILES, "one") | {"ml/onnx-parity.yml": config})
    repo.write(changed)
    project = load_project(tmp_path / "ml")
    return untouched(project.models, project.file, tmp_path, repo.sha())


@pytest.mark.parametrize(
    ("changed", "names"),
    [
        ({"README.md": "new"}, ["text", "image"]),
        ({"ml/tokens.md": "new", "lib/notes.txt": "new"}, ["text", "image"]),
        ({"ml/tokens/a.txt": None}, ["image"]),
        ({"lib/top.py": "two"}, ["image"]),
        ({"lib/deep/new.py": "untracked"}, ["image"]),
        ({"ml/nets/text.py": "two"}, ["image"]),
        ({"ml/glue.py": "two"}, ["image"]),
        ({"ml/vision/deep/b.py": "two"}, ["text"]),
        ({"ml/dist/image.onnx.data": "new"}, ["text"]),
        ({"ml/onnx-parity.yml": f"{CONFIG}# more"}, []),
        ({"uv.lock": "new"}, []),
        ({".github/workflows/ci.yml": "new"}, []),
    ],
    ids=str,
)
def test_what_a_change_touches(tmp_path, changed, names):
    assert left_out(tmp_path, changed).models == names


def test_a_misspelt_path_does_not_switch_the_check_off(tmp_path):
    found = left_out(tmp_path, {}, CONFIG.replace("vision", "vison"))
    assert found.models == ["text"]
    assert "`vison/**`" in found.notices[0].text
