import pytest

from parity.baseline.tree import write_tree
from parity.baseline.untracked import link_untracked
from tests.support.repos import Repo


def lend(repo, base, tree):
    write_tree(repo.path, base, tree)
    withheld = link_untracked(repo.path, tree)
    return sorted(str(file.relative_to(tree)) for file in tree.rglob("*") if file.is_file()), withheld


def test_the_base_gets_untracked_data_but_nothing_that_the_pull_request_added(origin, tmp_path):
    base = origin.commit({".gitignore": "weights/\n", "moved.npy": "the base's"})
    origin.write({"weights/added.pt": "", "weights/big.pt": bytes(2 << 20)})
    origin.git("add", "--force", "weights/added.pt")
    origin.commit({"added.npy": "", "moved.npy": None})
    origin.write({"data/deep/x.npy": "x", "moved.npy": "downloaded", ".venv/pyvenv.cfg": "", ".venv/lib/a.txt": ""})

    files, withheld = lend(origin, base, tmp_path / "tree")

    assert (files, withheld) == ([".gitignore", "data/deep/x.npy", "model.py", "moved.npy", "weights/big.pt"], [])
    assert (tmp_path / "tree/moved.npy").read_text() == "the base's"
    assert (tmp_path / "tree/weights/big.pt").is_symlink()
    (tmp_path / "tree/data/deep/x.npy").write_text("rewritten by the base")
    assert (origin.path / "data/deep/x.npy").read_text() == "x"


def test_code_and_graphs_that_the_pull_request_may_have_made_are_withheld(origin, tmp_path):
    made = ["build/lib/model.py", "new_layer.py", "onnx-parity.yml", "out/model.onnx"]
    origin.write(dict.fromkeys([*made, "pkg/_version.py", "__pycache__/model.cpython-311.pyc"], ""))
    assert lend(origin, origin.sha(), tmp_path / "tree") == (["model.py", "pkg/_version.py"], made)


@pytest.mark.parametrize(("source", "built"), [("csrc/op.cu", "pkg/_C.abi3.so"), ("net.proto", "pkg/net_pb2.py")])
@pytest.mark.parametrize("now", ["old", "new", None])
def test_built_code_is_lent_only_while_its_sources_are_the_same(origin, tmp_path, source, built, now):
    base = origin.commit({source: "old"})
    origin.commit({source: now, "model.py": "head"})
    origin.write({built: ""})
    files, withheld = lend(origin, base, tmp_path / "tree")
    assert (built in files, withheld) == ((True, []) if now == "old" else (False, [built]))


def test_another_repository_cloned_by_an_earlier_step_is_lent_whole(origin, tmp_path):
    Repo.create(origin.path / "vendor/yolo", {"net.py": ""})
    assert lend(origin, origin.sha(), tmp_path / "tree") == (["model.py", "vendor/yolo/net.py"], [])


def test_an_untracked_link_does_not_lead_back_to_the_heads_code(origin, tmp_path):
    base = origin.commit({"src/net.py": "base"})
    origin.commit({"src/net.py": "head"})
    (origin.path / "alias").symlink_to(origin.path / "src")
    lend(origin, base, tmp_path / "tree")
    assert (tmp_path / "tree/alias/net.py").read_text() == "base"


def test_nothing_is_written_through_a_link_or_over_a_file_of_the_base(origin, tmp_path):
    (tmp_path / "outside").mkdir()
    (origin.path / "data").symlink_to(tmp_path / "outside")
    base = origin.commit({"cache": "a file"})
    (origin.path / "data").unlink()
    origin.commit({"cache": None})
    origin.write({"data/x.npy": "", "cache/y.npy": ""})
    assert lend(origin, base, tmp_path / "tree") == (["cache", "model.py"], [])
    assert list((tmp_path / "outside").iterdir()) == []


def test_weights_inside_a_submodule_and_a_tree_inside_the_checkout(origin, tmp_path):
    origin.git("submodule", "add", "--quiet", Repo.create(tmp_path / "library", {"lib.py": ""}).url, "lib")
    base = origin.commit()
    origin.write({"lib/w.pt": ""})
    assert lend(origin, base, origin.path / "tmp/tree") == ([".gitmodules", "lib/lib.py", "lib/w.pt", "model.py"], [])
