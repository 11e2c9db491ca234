import os
import shutil

import pytest

from parity.baseline.git import BaseUnavailable
from parity.baseline.tree import _beside, write_tree
from tests.support.repos import Repo

POINTER = b"version https://git-lfs"


def written(repo, commit, tmp_path):
    before = repo.state()
    write_tree(repo.path, commit, tmp_path / "tree")
    assert repo.state() == before
    return tmp_path / "tree"


def checkout_with_base(origin, tmp_path, files):
    pull = origin.pull_request(files)
    return origin.checkout(tmp_path / "clone", pull.merge, depth=2), pull.base


def test_every_file_is_written_as_committed_and_the_checkout_is_left_alone(origin, tmp_path):
    odd = "déjà vu/a\nb.py"
    origin.write({".gitattributes": "tests export-ignore\nv.py export-subst", "tests/m.py": "kept", "run.sh": ""})
    (origin.path / "run.sh").chmod(0o755)
    (origin.path / "link.py").symlink_to("model.py")
    base = origin.commit({"v.py": "$Format:%H$", odd: "odd"})
    origin.commit({"model.py": "head", "added.py": "", "tests": None})
    origin.write({"staged.py": ""})
    origin.git("add", "staged.py")
    origin.write({"model.py": "edited"})
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        origin.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch {tmp_path}/hook-ran\n"})
        (origin.path / ".git/hooks" / hook).chmod(0o755)

    tree = written(origin, base, tmp_path)

    assert {str(file.relative_to(tree)): file.read_text() for file in tree.rglob("*.py")} == {
        "model.py": "base",
        "link.py": "base",
        "tests/m.py": "kept",
        "v.py": "$Format:%H$",
        odd: "odd",
    }
    assert (tree / "link.py").is_symlink()
    assert os.access(tree / "run.sh", os.X_OK)
    assert not (tree / ".git").exists()
    assert not (tmp_path / "hook-ran").exists()


def test_links_lead_to_the_bases_files_or_to_the_same_place_outside(origin, tmp_path):
    (tmp_path / "data").write_text("outside")
    links = {"absolute": origin.path / "model.py", "round": "../origin/model.py", "outer": "../data"}
    for name, target in links.items():
        (origin.path / name).symlink_to(target)
    base = origin.commit()
    origin.commit({"model.py": "head"})
    tree = written(origin, base, tmp_path / "elsewhere")
    assert [(tree / name).read_text() for name in links] == ["base", "base", "outside"]


def test_a_sparse_partial_clone_gives_the_whole_base(origin, tmp_path):
    base = origin.commit({"near/a.py": "", "far/b.py": "far"})
    origin.commit({"model.py": "head"})
    origin.git("clone", "--quiet", "--filter=blob:none", "--sparse", origin.url, tmp_path / "clone")
    tree = written(Repo(tmp_path / "clone"), base, tmp_path)
    assert [(tree / name).read_text() for name in ("model.py", "far/b.py")] == ["base", "far"]


def test_a_commit_that_the_clone_lacks(origin, tmp_path):
    with pytest.raises(BaseUnavailable, match=r"fffffff cannot be written .the clone does not have it"):
        write_tree(origin.path, "f" * 40, tmp_path / "tree")


def lfs_checkout(origin, tmp_path, *pull_options):
    origin.commit({"w[1], x.bin": b"old weights", "same.bin": b"same", "data/set.bin": b"data"})
    clone, base = checkout_with_base(origin, tmp_path, {"w[1], x.bin": b"new weights"})
    clone.git("lfs", "install", "--local", "--skip-repo")
    clone.git("lfs", "pull", *pull_options)
    shutil.rmtree(clone.path / ".git/hooks")
    return clone, base


def test_lfs_content_is_fetched_except_what_the_checkout_does_without(lfs_origin, tmp_path):
    clone, base = lfs_checkout(lfs_origin, tmp_path, "--exclude=data")
    tree = written(clone, base, tmp_path)
    assert (tree / "w[1], x.bin").read_bytes() == b"old weights"
    assert (tree / "same.bin").read_bytes() == b"same"
    assert (tree / "data/set.bin").read_bytes().startswith(POINTER)


def test_lfs_content_that_cannot_be_had_stays_a_pointer_and_is_never_the_heads(lfs_origin, tmp_path):
    clone, base = lfs_checkout(lfs_origin, tmp_path)
    shutil.rmtree(lfs_origin.path)
    shutil.rmtree(clone.path / ".git/lfs")
    tree = written(clone, base, tmp_path)
    assert (tree / "w[1], x.bin").read_bytes().startswith(POINTER)
    assert (tree / "same.bin").read_bytes() == b"same"


@pytest.fixture
def library(origin, tmp_path, local_submodules):
    """A submodule of `origin` that has a submodule of its own."""
    Repo.create(tmp_path / "inner", {"inner.py": "inner"})
    library = Repo.create(tmp_path / "library", {"lib.py": "old"})
    library.git("submodule", "add", "--quiet", "../inner", "inner")
    library.commit()
    origin.git("submodule", "add", "--quiet", "--name", "the.library", "../library", "third party/lib")
    origin.commit()
    return library


def bumped(origin, library, tmp_path):
    base = origin.sha()
    library.commit({"lib.py": "new"})
    origin.git("submodule", "update", "--quiet", "--remote")
    return origin.checkout(tmp_path / "clone", origin.commit(), depth=2), base


def test_submodules_are_written_at_the_bases_commits(origin, library, tmp_path):
    clone, base = bumped(origin, library, tmp_path)
    clone.git("submodule", "update", "--quiet", "--init", "--recursive", "--depth=1")
    tree = written(clone, base, tmp_path)
    assert [(tree / "third party/lib" / name).read_text() for name in ("lib.py", "inner/inner.py")] == ["old", "inner"]


def test_a_submodule_that_the_checkout_leaves_empty_stays_empty(origin, library, tmp_path):
    clone, base = bumped(origin, library, tmp_path)
    assert list((written(clone, base, tmp_path) / "third party/lib").iterdir()) == []


def test_a_submodule_that_the_pull_request_removed_is_fetched_once(origin, library, tmp_path):
    clone, base = checkout_with_base(origin, tmp_path, {"third party": None, ".gitmodules": None})
    assert (written(clone, base, tmp_path / "first") / "third party/lib/inner/inner.py").read_text() == "inner"
    shutil.rmtree(library.path)
    assert (written(clone, base, tmp_path / "offline") / "third party/lib/lib.py").read_text() == "old"


def test_a_submodule_commit_that_cannot_be_had_is_named(origin, library, tmp_path):
    clone, base = bumped(origin, library, tmp_path)
    clone.git("submodule", "update", "--quiet", "--init", "--depth=1")
    shutil.rmtree(library.path)
    with pytest.raises(BaseUnavailable, match="submodule `third party/lib`"):
        write_tree(clone.path, base, tmp_path / "tree")


@pytest.mark.parametrize(
    ("url", "relative", "expected"),
    [
        ("https://host.invalid/org/repo.git", "../lib.git", "https://host.invalid/org/lib.git"),
        ("https://host.invalid/org/repo/", "../../other/lib", "https://host.invalid/other/lib"),
        ("git@host.invalid:org/repo", "../../other/lib", "git@host.invalid:other/lib"),
        ("/srv/repo", "./lib", "/srv/repo/lib"),
    ],
)
def test_relative_submodule_urls(url, relative, expected):
    assert _beside(url, relative) == expected
