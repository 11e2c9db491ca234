"""`onnx-parity init`: a first config and workflow."""

import argparse
import math
import os
import re
import shlex
import sys
import tomllib
from pathlib import Path

import jinja2
import yaml

from parity.baseline.commits import repository_root
from parity.baseline.git import Git
from parity.commands import hub
from parity.commands.trial_export import working_exporter
from parity.config.load import find_config, spec_from
from parity.config.paths import check_files
from parity.config.project import Declared
from parity.config.schema import is_onnx_file
from parity.core.files import write_atomically
from parity.errors import ExitCode, UsageError

_BY_LOCK_FILE = {
    "uv.lock": "pip install uv && uv sync --locked",
    "poetry.lock": "pip install poetry && poetry install",
    "pdm.lock": "pip install pdm && pdm sync",
    "Pipfile.lock": "pip install pipenv && pipenv sync",
}
_FILE = re.compile(r"\.(py|pt|pth|ckpt|bin|safetensors)$")
_EXAMPLE = "`onnx-parity init model.py:build --shape 1,3,224,224`, `init model.onnx` or `init google-t5/t5-small`"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="file.py:callable, which returns an nn.Module; an .onnx file; or a name in timm or on Hugging Face",
    )
    parser.add_argument(
        "--shape",
        action="append",
        default=[],
        metavar="[NAME=]SIZES[:DTYPE]",
        help="one for each input, such as 1,3,224,224 or ids=batch,128:int64; a name among the sizes is a dynamic axis",
    )
    parser.add_argument("--task", metavar="TASK", help="classification, segmentation, detection or embedding")
    parser.add_argument("--no-try", action="store_true", help="do not run the model to find the exporter that works")


def run(args: argparse.Namespace) -> int:
    folder = Path.cwd()
    config = find_config(folder) or folder / "onnx-parity.yml"
    if os.path.lexists(config):
        raise UsageError(f"{os.path.relpath(config)} exists, and init never overwrites. Add the model to it instead.")
    declared = _declare(args.model, args.shape, args.task, folder)
    check_files(declared)
    exporter = working_exporter(declared) if declared.spec.factory and not args.no_try else None
    root = repository_root(folder) or folder
    workflow = root / ".github" / "workflows" / "onnx-parity.yml"
    # The config comes last: if a write fails, init can simply be run again.
    if kept := next(filter(os.path.lexists, [workflow, workflow.with_suffix(".yaml")]), None):
        print(f"Kept {os.path.relpath(kept)}, which exists.")
    else:
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        _write(workflow, "workflow.yml.j2", python=python, inputs=_action_inputs(declared, root), **_of_git(root))
    _write(
        config, "onnx-parity.yml.j2", name=declared.name, spec=declared.spec, axes=declared.spec.axes, exporter=exporter
    )
    print("Next, run `onnx-parity check`. Then commit both files and open a pull request.")
    return ExitCode.PASS


def _declare(model: str, shapes: list[str], task: str | None, folder: Path) -> Declared:
    # The workflow's checkout is somewhere else, so a path has to be relative.
    model = model.removeprefix(f"{folder}{os.sep}").removeprefix("https://huggingface.co/")
    given: dict[str, object] = {"inputs": _inputs(shapes)} if shapes else {}
    given |= {"outputs": {"*": {"task": task}}} if task else {}
    if is_onnx_file(model):
        spec = spec_from({"export": model} | given)
        return Declared(name=Path(spec.export["fp32"]).stem, spec=spec, root=folder)
    if _FILE.search(model) or Path(model).is_file():
        raise UsageError(f"`{model}` is neither `file.py:callable` nor an .onnx file. Try {_EXAMPLE}.")
    by_name = ":" not in model.removeprefix("hf-hub:")
    keys = hub.describe(model) if by_name else {"factory": model}
    keys = {key: value for key, value in keys.items() if not (shapes and key == "dims")} | given
    if not keys.get("inputs"):
        raise UsageError("A PyTorch model needs the shape of each input. Add one, such as `--shape 1,3,224,224`.")
    spec = spec_from(keys)
    module = (spec.factory or "").rpartition(":")[0].removesuffix(".py")
    name = re.split("[:/]", model.rstrip("/"))[-1] if by_name else re.split("[./]", module)[-1]
    return Declared(name=name or "model", spec=spec, root=folder)


def _inputs(shapes: list[str]) -> dict[str, dict[str, str]]:
    inputs = {}
    for number, given in enumerate(shapes, 1):
        name, _, rest = given.rpartition("=")
        sizes, _, dtype = rest.partition(":")
        # These are unlikely to be parameters of `forward`, so the inputs are passed in order.
        name = name.strip() or ("input" if len(shapes) == 1 else f"input_{number}")
        if name in inputs:
            raise UsageError(f"--shape names `{name}` twice. Give each input its own name.")
        inputs[name] = {"shape": sizes.strip("[] "), "dtype": dtype}
    return inputs


def _action_inputs(declared: Declared, root: Path) -> dict[str, str]:
    folder, inputs = declared.root, {}
    if folder != root:
        inputs["working-directory"] = folder.relative_to(root).as_posix()
    if declared.spec.factory:
        above = [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
        if command := next(filter(None, (_install_command(each, folder) for each in above)), None):
            inputs["install"] = command
        elif (library := declared.spec.factory.partition(":")[0]) in ("timm", "transformers"):
            inputs["install"] = f"pip install {library}"
    return inputs


def _install_command(project: Path, working_directory: Path) -> str | None:
    up = Path(os.path.relpath(project, working_directory))
    if command := next((command for lock, command in _BY_LOCK_FILE.items() if (project / lock).is_file()), None):
        return command if project == working_directory else f"cd {shlex.quote(str(up))} && {command}"
    if (project / "requirements.txt").is_file():
        return f"pip install -r {up / 'requirements.txt'}"
    if conda := next(iter(sorted(project.glob("environment.y*ml"))), None):
        return f"conda env create --file {up / conda.name} --prefix {up / '.conda'}"
    return f"pip install -e {up}" if _is_package(project) else None


def _of_git(root: Path) -> dict[str, object]:
    git = Git.of(root)
    remote = (git.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD") or "").partition("/")[2]
    usual = (name for name in ("main", "master") if git.commit(f"refs/heads/{name}"))
    has_lfs = git.ask("ls-files", "--cached", "--others", "--exclude-standard", ":(attr:filter=lfs)")
    return {"branch": remote or next(usual, "main"), "lfs": bool(has_lfs)}


def _is_package(folder: Path) -> bool:
    """A pyproject.toml that only holds the settings of tools cannot be installed."""
    try:
        tables = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        tables = {}
    return "project" in tables or "build-system" in tables or (folder / "setup.py").is_file()


def _write(file: Path, template: str, **values: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("parity.commands"),
        # Workflows and flow mappings are full of Jinja's usual braces.
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["yaml"] = _inline_yaml
    write_atomically(file, templates.get_template(template).render(values))
    print(f"Wrote {os.path.relpath(file)}")


def _inline_yaml(value: object) -> str:
    text = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf)
    text = re.sub(r"(?<=range: )\[(-?\d+)\.0, (-?\d+)\.0\]", r"[\1, \2]", text)
    return text.removesuffix("\n...\n").strip()
