"""The config's mappings as people type them, turned into the clean form that the schema validates."""

import difflib
import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator

from parity.config import values
from parity.config.document import declared_twice
from parity.config.limits import MAX_SAMPLES
from parity.config.schema import (
    Config,
    InputSpec,
    Limits,
    Metric,
    ModelSpec,
    OutputRule,
    Override,
    Section,
    dtype_name,
    selection,
    task_name,
)
from parity.config.tree import Mistake, Node
from parity.config.values import Reader
from parity.core import names
from parity.core.precisions import PRECISIONS, precision_name
from parity.core.providers import PROVIDERS, provider_name

_HOMES: dict[type[Section], str] = {
    Config: "at the top level",
    ModelSpec: "under a model",
    Override: "in an entry of `overrides`",
    InputSpec: "under one of a model's `inputs`",
    OutputRule: "under a name or glob in `outputs`",
    Metric: "under `metric`",
    Limits: "under `limits`",
}


def read_config(node: Node) -> Node:
    entries = node.entries("models: …")
    kept = {key: item for key, item in entries.items() if not _is_aside(key, item)}
    return _section(Node(kept, node.line), Config, "models: …")


def read_model(node: Node) -> Node:
    return _section(node, ModelSpec, "factory: model.py:build")


def _is_aside(key: str, node: Node) -> bool:
    """Whether a top-level key only holds anchors, or speaks to an editor. A misspelt key is never passed over."""
    if key.lower().startswith(("x-", ".", "$schema")):
        return True
    children = node.children().values()
    holds_anchors = node.anchored or (bool(children) and all(child.anchored for child in children))
    known = [field for section in _HOMES for field in section.model_fields]
    return holds_anchors and not difflib.get_close_matches(key.lower(), known, cutoff=0.8)


def _section(node: Node, section: type[Section], example: str) -> Node:
    given = _mapping(node, example, lambda key: _field(key, section), lambda item: item).value
    clean = {key: _READERS.get(key, values.number)(item) for key, item in given.items() if not item.is_empty}
    if "providers" in clean:
        _lift_provider_options(clean)
    return Node(clean, node.line)


def _field(key: str, section: type[Section]) -> str:
    field = re.sub(r"[-\s]", "_", key.lower())
    if field in section.model_fields:
        return field
    if re.match(r"\w+[:=]\S", key):
        raise ValueError(f"unknown key `{key}`. Put a colon and a space between a key and its value.")
    if homes := [home for other, home in _HOMES.items() if field in other.model_fields][:2]:
        raise ValueError(
            f"unknown key `{key}` here: it belongs {' or '.join(homes)}. Move it, or mend the indentation."
        )
    raise ValueError(f"unknown key `{key}`. {names.suggest(key, section.model_fields)}")


def _mapping(node: Node, example: str, clean_key: Callable[[str], str], read: Reader) -> Node:
    clean: dict[str, Node] = {}
    for typed, item in node.entries(example).items():
        key = values.name(clean_key)(Node(typed, item.line)).value
        if key in clean:
            raise declared_twice(key, clean[key], item)
        clean[key] = read(item)
    return Node(clean, node.line)


def _own_name(key: str) -> str:
    if not key.isprintable():
        raise ValueError(f"the name {key!r} holds a character that cannot be shown. Remove it.")
    return key


def _inputs(node: Node) -> Node:
    for key, item in node.entries("x: {shape: [1, 3, 224, 224]}").items():
        if key.lower() in ("shape", "file") and not isinstance(item.value, dict):
            raise Mistake(item.line, f"`{key}` belongs under an input's name, as in `inputs: {{x: {{{key}: …}}}}`.")
    return _mapping(node, "", _own_name, _input)


def _input(node: Node) -> Node:
    if not isinstance(node.value, dict):
        is_file = isinstance(node.value, str) and re.search(r"[/\\*]|\.[A-Za-z]", node.value)
        node = Node({"file" if is_file else "shape": node}, node.line)
    return _section(node, InputSpec, "shape: [1, 3, 224, 224]")


def _export(node: Node) -> Node:
    if not isinstance(node.value, dict):
        return Node({"fp32": values.export_source(node)}, node.line)
    given = Node({key: item for key, item in node.value.items() if not item.is_empty}, node.line)
    return _mapping(given, "fp32: dynamo", precision_name, values.export_source)


def _outputs(node: Node) -> Node:
    for key, item in node.entries('"*": {task: …}').items():
        if key.lower() in OutputRule.model_fields and not isinstance(item.value, dict) and not item.is_empty:
            example = f'outputs: {{"*": {{{key}: …}}}}'
            raise Mistake(item.line, f"`{key}` belongs under an output's name or a glob, as in `{example}`.")
    return _mapping(node, "", _own_name, lambda rule: _section(rule, OutputRule, "task: segmentation"))


def _overrides(node: Node) -> Node:
    """A lone entry may lack its dash."""
    entries = [
        _override(item) for item in (node.value if isinstance(node.value, list) else [node]) if not item.is_empty
    ]
    return Node(entries, node.line)


def _override(node: Node) -> Node:
    found = _section(node, Override, 'select: "*/*/int8"')
    if "select" not in found.value:
        raise Mistake(node.line, 'this override has no `select`. Add one, such as `select: "*/*/int8"`.')
    if len(found.value) == 1:
        raise Mistake(node.line, "this override sets nothing. Indent its keys under the same dash as `select`.")
    return found


def _select(typed: str) -> str:
    model, provider, precision = (part.strip() for part in selection(typed))
    return f"{model}/{_glob(provider, PROVIDERS, provider_name)}/{_glob(precision, PRECISIONS, precision_name)}"


def _glob(typed: str, valid: Iterable[str], canonical: Callable[[str], str]) -> str:
    return typed.lower() if fnmatch.filter(valid, typed.lower()) else canonical(typed)


def _carry(node: Node) -> Node:
    if isinstance(node.value, dict):
        return _mapping(node, "", _own_name, values.text)
    try:
        return values.function(node)
    except Mistake:
        raise node.expected("`{output: input}`, or a function as `file.py:callable`") from None


def _search(node: Node) -> Node:
    word = node.text().lower()
    if word.isdecimal() and len(word) < 9 and int(word) <= MAX_SAMPLES:
        return Node(int(word), node.line)
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise node.expected(f"`true`, `false` or a number of inputs up to {MAX_SAMPLES:,}")
    return Node(word in ("true", "yes", "on"), node.line)


def _watched(node: Node) -> Node:
    if node.text().startswith("!"):
        raise Mistake(node.line, "`paths` cannot leave files out with `!`. List what the model does depend on.")
    return values.path(node)


def _metric(node: Node) -> Node:
    """The function may stand alone."""
    given = node if isinstance(node.value, dict) else Node({"function": node}, node.line)
    found = _section(given, Metric, "function: eval.py:accuracy")
    if "function" not in found.value:
        raise Mistake(node.line, "`metric` has no `function`. Add one, such as `function: eval.py:accuracy`.")
    return found


def _max_drop(node: Node) -> Node:
    if node.text().endswith("%"):
        raise Mistake(node.line, "`max_drop` is in the metric's own unit. For 2 points of a score up to 1, write 0.02.")
    return values.number(node)


def _interface(node: Node) -> Node:
    return values.name(lambda word: names.canonical(word, "`interface`", ("stable", "any")))(node)


def _known_failure(node: Node) -> Node:
    if isinstance(node.value, bool):
        raise Mistake(node.line, "`known_failure` takes the reason. Write why the cell fails, or remove the key.")
    return values.text(node)


def _options(node: Node) -> Node:
    return _mapping(node, "device_id: 0", str.lower, values.option)


def _providers(node: Node) -> Node:
    """The options of each listed provider, in the list's order."""
    listed: dict[str, Node] = {}
    for item in values.words(node):
        for typed, given in _provider_entries(item):
            provider = values.name(provider_name)(typed).value
            _add_options(listed, provider, _options(given))
    return Node(listed, node.line)


def _provider_entries(item: Node) -> Iterator[tuple[Node, Node]]:
    """Names and options from `cuda`, `[cuda, {…}]`, `{name: cuda, options: {…}}` or `{cuda: {…}}`."""
    if isinstance(item.value, list) and len(item.value) == 2:
        yield item.value[0], item.value[1]
    elif not isinstance(item.value, dict):
        yield item, Node(None, item.line)
    elif key := next((key for key in item.value if key.lower() in ("name", "provider")), None):
        rest = {other: entry for other, entry in item.value.items() if other != key}
        yield item.value[key], _unwrap_options(Node(rest, item.line))
    else:
        for key, entry in item.value.items():
            yield Node(key, entry.line), _unwrap_options(entry)


def _unwrap_options(node: Node) -> Node:
    entries = node.entries("device_id: 0")
    if [key.lower() for key in entries] in (["options"], ["provider_options"]):
        return next(iter(entries.values()))
    return node


def _add_options(known: dict[str, Node], provider: str, options: Node) -> None:
    earlier = known.get(provider, Node({}))
    if earlier.value and options.value and earlier.plain() != options.plain():
        raise Mistake(
            options.line,
            f"`{provider}` is given two different sets of options. Keep one, or declare the model twice to check both.",
        )
    known[provider] = earlier if earlier.value else options


def _lift_provider_options(section: dict[str, Node]) -> None:
    """Leaves plain names in `providers`, and moves options that were written there to `provider_options`."""
    listed = section["providers"]
    section["providers"] = Node([Node(name, item.line) for name, item in listed.value.items()], listed.line)
    for provider, options in listed.value.items():
        if options.value:
            _add_options(section.setdefault("provider_options", Node({}, listed.line)).value, provider, options)


# A key that is not listed holds one number or switch.
_READERS: dict[str, Reader] = {
    "models": lambda node: _mapping(node, "unet: {factory: …}", _own_name, read_model),
    "providers": _providers,
    "provider_options": lambda node: _mapping(node, "cuda: {device_id: 0}", provider_name, _options),
    "precisions": values.distinct(values.name(precision_name), values.words),
    "export": _export,
    "outputs": _outputs,
    "overrides": _overrides,
    "select": values.distinct(values.name(_select)),
    "known_failure": _known_failure,
    "keep_fp32": values.distinct(values.text),
    "disabled_optimizers": values.distinct(values.text, values.words),
    "factory": values.function,
    "kwargs": values.keyword_arguments,
    "weights": values.path,
    "inputs": _inputs,
    "dims": lambda node: _mapping(node, "batch: [2, 1, 5]", _own_name, values.numbers),
    "samples": values.function,
    "calibration": values.function,
    "carry": _carry,
    "search": _search,
    "paths": values.distinct(_watched),
    "metric": _metric,
    "function": values.function,
    "max_drop": _max_drop,
    "limits": lambda node: _section(node, Limits, "size: 10%"),
    "size": values.growth,
    "latency": values.growth,
    "interface": _interface,
    "reference": values.path,
    "shape": values.shape,
    "dtype": values.name(dtype_name),
    "range": values.numbers,
    "file": values.path,
    "key": values.text,
    "resize": values.height_and_width,
    "mean": values.numbers,
    "std": values.numbers,
    "task": values.name(task_name),
    "mask": values.text,
}
