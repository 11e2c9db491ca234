"""Finding and reading onnx-parity.yml, and narrowing it to what the command line asks for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from parity.config import consistency, document, sections, values
from parity.config.limits import MAX_CELLS, MAX_CONFIG_BYTES
from parity.config.paths import check_files
from parity.config.project import Declared, Project
from parity.config.schema import Config, ModelSpec, Override, Section, selection
from parity.config.tree import Mistake, Node
from parity.core import names
from parity.core.precisions import precision_name
from parity.core.providers import default_providers, provider_name
from parity.errors import ConfigError, UsageError

_SEARCH_ORDER = ("onnx-parity.yml", "onnx-parity.yaml", ".github/onnx-parity.yml", ".github/onnx-parity.yaml")
_INIT = "`onnx-parity init model.py:build --shape 1,3,224,224`"

S = TypeVar("S", bound=Section)


def find_config(folder: Path) -> Path | None:
    return next((folder / name for name in _SEARCH_ORDER if (folder / name).is_file()), None)


def load_project(file: Path | None) -> Project:
    """Reads the file, or the working directory's. The files that it names are not looked at: see `check_files`."""
    return project_from(*_read(file or Path.cwd()))


def project_from(file: Path, data: bytes) -> Project:
    folder = file.parent.resolve()
    root = folder.parent if folder.name == ".github" else folder
    shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    try:
        tree = sections.read_config(document.parse(data))
        if not tree.value.get("models", Node({})).value:
            raise Mistake(tree.find(["models"]).line, f"no model is declared under `models`. {_INIT} writes one.")
        models = {}
        config = _validate(Config, tree)
        _check_selections(tree, list(config.models))
        for name, spec in config.models.items():
            node = _with_settings(tree, name)
            _raise_first(
                chain(consistency.source_faults(spec), consistency.input_faults(spec)), node, f"model `{name}`: "
            )
            places = {key: f"{shown}:{line}" for key, line in [("", node.line), *node.lines()]}
            inherited = node.value.keys() - tree.find(["models", name]).value.keys()
            models[name] = Declared(
                name=name, spec=spec, root=root, places=places, inherited=inherited, listed_precisions=spec.precisions
            )
    except Mistake as mistake:
        raise ConfigError(f"{shown}:{mistake.line}: {mistake}") from None
    return Project(file=folder / file.name, root=root, models=models)


def spec_from(values: Mapping[str, object]) -> ModelSpec:
    """One model's keys, given from Python. It needs no `factory` and no `inputs`."""
    try:
        tree = sections.read_model(Node.of(values))
        spec = _validate(ModelSpec, tree)
        _raise_first(consistency.input_faults(spec), tree, "")
    except Mistake as mistake:
        raise UsageError(str(mistake)) from None
    return spec


def select(
    project: Project, *, models: Sequence[str], providers: Sequence[str] | None, precisions: Sequence[str] | None
) -> Project:
    """`narrowed`, having checked the files of the models that are left."""
    chosen = narrowed(project, models=models, providers=providers, precisions=precisions)
    for declared in chosen.models.values():
        check_files(declared)
    return chosen


def narrowed(
    project: Project, *, models: Sequence[str], providers: Sequence[str] | None, precisions: Sequence[str] | None
) -> Project:
    """Applies `--model`, `--providers` and `--precisions`."""
    lists = {
        "providers": _flag("--providers", providers, provider_name),
        "precisions": _flag("--precisions", precisions, precision_name),
    }
    update = {key: given for key, given in lists.items() if given}
    wanted = _model_names(project, models)
    chosen = {
        name: declared.model_copy(update={"spec": declared.spec.model_copy(update=update)})
        for name, declared in project.models.items()
        if name in wanted
    }
    cells = sum(_cell_count(declared.spec) for declared in chosen.values())
    if cells > MAX_CELLS:
        raise ConfigError(
            f"{project.file}: the matrix has up to {cells:,} cells, past the limit of {MAX_CELLS:,}. "
            "Narrow it with --model, --providers or --precisions, or split the config."
        )
    return project.model_copy(update={"models": chosen})


def _read(path: Path) -> tuple[Path, bytes]:
    try:
        file = find_config(path) if path.is_dir() else path
        if file is None:
            raise ConfigError(
                f"No onnx-parity.yml in {path} or its .github/. Write one with {_INIT}, or pass --config."
            )
        with file.open("rb") as stream:
            return file, stream.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Check the path, or write a config with {_INIT}.") from None


def _validate(section: type[S], tree: Node) -> S:
    try:
        return section.model_validate(tree.plain())
    except ValidationError as error:
        fault = error.errors()[0]
    node = tree.find(fault["loc"])
    key = next(step for step in reversed(fault["loc"]) if isinstance(step, str))
    if fault["type"] in ("missing", "too_long"):
        cause = "it takes exactly two numbers"
    elif fault["type"] == "too_short":
        cause = "the list is empty. Fill it in, or remove the key"
    else:
        cause = fault["msg"].replace("Input should", "it should").partition(", unable to")[0]
    raise Mistake(node.line, f"`{key}` cannot be `{str(node.plain())[:80]}`: {cause}.")


def _check_selections(tree: Node, models: list[str]) -> None:
    """A misspelt model would leave its override without effect, in silence."""
    owners = [(tree, models), *((tree.find(["models", name]), [name]) for name in models)]
    for owner, among in owners:
        for override in owner.value.get("overrides", Node([])).value:
            for each in override.value["select"].value:
                if not any(map(Override(select=[each.value]).selects, among)):
                    typed = selection(each.value)[0]
                    message = f"`select` is model/provider/precision, and `{typed}` matches no model here."
                    raise Mistake(each.line, f"{message} {names.suggest(typed, among)}")


def _with_settings(tree: Node, name: str) -> Node:
    """A model's keys together with the top-level ones that it inherits."""
    model = tree.find(["models", name])
    return Node({key: item for key, item in tree.value.items() if key != "models"} | model.value, model.line)


def _raise_first(faults: Iterable[consistency.Fault], node: Node, prefix: str) -> None:
    for path, message in faults:
        raise Mistake(node.find(path).line, prefix + message)


def _flag(flag: str, given: Sequence[str] | None, canonical: Callable[[str], str]) -> list[str]:
    if not given:
        return []
    try:
        found: list[str] = values.distinct(values.name(canonical), values.words)(Node.of(given)).plain()
    except Mistake as mistake:
        raise UsageError(f"{flag}: {mistake}") from None
    if not found:
        raise UsageError(f"{flag} names nothing. Give a list such as `a,b`, or leave the flag out.")
    return found


def _model_names(project: Project, given: Sequence[str]) -> set[str]:
    wanted = set()
    for text in given:
        for name in [text] if text in project.models else [part.strip() for part in text.split(",")]:
            if name not in project.models:
                raise UsageError(f"--model: unknown model `{name}`. {names.suggest(name, project.models)}")
            wanted.add(name)
    return wanted or set(project.models)


def _cell_count(spec: ModelSpec) -> int:
    return len(spec.providers or default_providers()) * len(spec.precisions)
