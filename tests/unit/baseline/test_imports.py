"""One repository holds a project for each way of installing, in a real virtualenv inside the checkout."""

import json
import os
import subprocess
import sys
import venv

import pytest

from parity.baseline.tree import write_tree
from parity.baseline.untracked import link_untracked
from tests.support.repos import Repo
from tests.support.tools import ROOT

# Each project's package, the folder that holds it, and what it tells setuptools.
PROJECTS = {
    "hooked": ("hooked", 'packages = ["hooked"]'),
    "src_layout": ("src/src_layout", ""),
    "renamed": ("code", 'packages = ["renamed"]\npackage-dir = {renamed = "code"}'),
    "space.hooked": ("space/hooked", 'packages = ["space.hooked"]'),
    "space.copied": ("src/space/copied", ""),
    "copied": ("copied", 'packages = ["copied"]'),
    "strict": ("src/strict", ""),
    "on_path": ("on_path", None),
}
PROBE = """
import importlib, json, subprocess, sys
from pathlib import Path
from parity.baseline.imports import redirect_imports

checkout, tree, *names = sys.argv[1:]
if tree:
    import hooked
    redirect_imports(Path(checkout), Path(tree))
sys.path.append(f"{checkout}/added_later")

def side(name):
    try:
        return importlib.import_module(name).SIDE
    except ModuleNotFoundError:
        return None

def child(name):
    return subprocess.check_output([sys.executable, "-c", f"import {name}; print({name}.SIDE)"], text=True).strip()

import parity.core.names
print(json.dumps({name: side(name) for name in names} | {"child": [child("hooked"), child("src_layout")]}))
"""
MODULES = [
    *(f"{package}{module}" for package in PROJECTS for module in ("", ".net", ".only_base", ".only_head")),
    *("moved", "gone", "late", "library", "vendored", "in_target", "root_wheel", "copied._version"),
]


def project(name, settings=""):
    return f'[project]\nname = "{name}"\nversion = "1"\n[tool.setuptools]\n{settings}\n'


def sources(side):
    text = f"SIDE = {side!r}\n"
    files = {"added_later/late.py": text, "src/root_wheel.py": text, "pyproject.toml": project("Root_Wheel")}
    for package, (folder, settings) in PROJECTS.items():
        files |= {f"projects/{package}/{folder}/{module}.py": text for module in ("__init__", "net", f"only_{side}")}
        if settings is not None:
            files[f"projects/{package}/pyproject.toml"] = project(package, settings)
    if side == "base":
        return files | {"projects/hooked/gone.py": text, "projects/src_layout/moved.py": text}
    return files | {"projects/src_layout/src/moved.py": text}


def pip(*arguments):
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    done = subprocess.run([sys.executable, "-m", "pip", *map(str, arguments), *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def install(repo, scratch):
    venv.create(repo.path / ".venv", symlinks=True)
    Repo(scratch).write({"vendored/vendored.py": "SIDE = 'other'", "vendored/pyproject.toml": project("vendored")})
    repo.write({"projects/copied/copied/_version.py": "SIDE = 'built'"})
    pip("wheel", "--wheel-dir", scratch / "wheels", scratch / "vendored", repo.path)
    [own], [other] = (list((scratch / "wheels").glob(pattern)) for pattern in ("[Rr]oot*", "vendored*"))
    other = other.rename(repo.path / other.name)
    folder = repo.path / "projects"
    editable = [f"--editable={folder / name}" for name in ("hooked", "src_layout", "renamed", "space.hooked")]
    into = ["install", "--ignore-installed", "--prefix", repo.path / ".venv"]
    pip(*into, *editable, folder / "copied", folder / "space.copied", own, other)
    pip(*into, "--editable", folder / "strict", "--config-settings", "editable_mode=strict")
    [site] = repo.path.glob(".venv/lib/*/site-packages")
    Repo(site).write({"library.py": "SIDE = 'other'"})
    repo.write({"deps/in_target.py": "SIDE = 'other'", "deps/in_target-1.dist-info/RECORD": ""})


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """Which side each module comes from, without and with the redirection."""
    scratch = tmp_path_factory.mktemp("imports")
    repo = Repo.create(scratch / "the checkout", sources("base"))
    base = repo.sha()
    repo.commit(dict.fromkeys(sources("base")) | sources("head"))
    install(repo, scratch)
    write_tree(repo.path, base, scratch / "tree")
    link_untracked(repo.path, scratch / "tree")

    def probe(tree):
        path = os.pathsep.join(map(str, (ROOT, repo.path / "projects/on_path", repo.path / "deps")))
        command = [repo.path / ".venv/bin/python", "-c", PROBE, repo.path, tree, *MODULES]
        return json.loads(subprocess.check_output(command, cwd=scratch / "wheels", env={"PYTHONPATH": path}))

    return probe(""), probe(scratch / "tree")


@pytest.mark.parametrize("package", PROJECTS)
def test_the_repositorys_packages_come_from_the_base(seen, package):
    names = [f"{package}{module}" for module in ("", ".net", ".only_base", ".only_head")]
    plain, redirected = ([sides[name] for name in names] for sides in seen)
    assert plain == ["head", "head", None, "head"]
    assert redirected == ["base", "base", "base", None]


@pytest.mark.parametrize("name", ["moved", "gone", "late", "root_wheel"])
def test_modules_that_moved_or_that_no_install_points_to(seen, name):
    assert [sides[name] for sides in seen] == [None if name == "gone" else "head", "base"]


def test_other_peoples_packages_inside_the_checkout_and_build_products_keep_working(seen):
    names = ("library", "vendored", "in_target", "copied._version")
    assert [seen[1][name] for name in names] == ["other", "other", "other", "built"]


def test_a_python_process_started_by_the_base_gets_the_base_too(seen):
    assert [sides["child"] for sides in seen] == [["head", "head"], ["base", "base"]]


def test_parity_itself_is_not_redirected(tmp_path):
    Repo(tmp_path).write({"parity/__init__.py": "", "parity/core/names.py": "raise SystemExit(1)"})
    code = (
        "import sys, pathlib, parity.baseline.imports as imports;"
        "imports.redirect_imports(pathlib.Path.cwd(), pathlib.Path(sys.argv[1]));"
        "import parity.core.names; print(parity.core.names.__file__)"
    )
    found = subprocess.check_output([sys.executable, "-S", "-c", code, tmp_path], cwd=ROOT, text=True)
    assert found.strip() == str(ROOT / "parity/core/names.py")
