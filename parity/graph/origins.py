"""Which PyTorch module and source line each node came from, kept in the node's metadata."""

import ast
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import onnx_ir as ir

from parity.core.sources import Frame, best_source
from parity.graph import walk

_MODULE = "onnx_parity.module"
_SOURCE = "onnx_parity.source"
_SCOPE = "onnx_parity.scope"
_OURS = (_MODULE, _SOURCE, _SCOPE)
_DYNAMO_SCOPES = "pkg.torch.onnx.name_scopes"
_DYNAMO_STACK = "pkg.torch.onnx.stack_trace"


def module_of(node: ir.Node) -> str | None:
    return node.metadata_props.get(_MODULE)


def source_of(node: ir.Node) -> str | None:
    return node.metadata_props.get(_SOURCE)


def scope_of(node: ir.Node) -> str | None:
    """Its module or, in a bare file, the path that the exporter left. `keep_fp32` goes by this."""
    return node.metadata_props.get(_MODULE, node.metadata_props.get(_SCOPE))


def copy(source: ir.Node, to: ir.Node) -> None:
    to.metadata_props.update({key: value for key, value in source.metadata_props.items() if key in _OURS})


def carry_over(source: ir.Model, converted: ir.Model) -> None:
    """The quantisers name the nodes that they make after the one that those replace."""
    known = {walk.name(node): node for node in source.graph.all_nodes()}
    for node in converted.graph.all_nodes():
        if found := named_after(node, known):
            copy(found, node)


def named_after(node: ir.Node, known: Mapping[str, ir.Node]) -> ir.Node | None:
    stem = re.sub(r"(_MatMul|_Add)?(_quant(_\w+)?|_Q\d)?$", "", walk.name(node), count=1)
    return known.get(walk.name(node), known.get(re.sub(r"_quant(_\w+)?$|_Q\d$", "", walk.name(node)), known.get(stem)))


def is_within(module: str | None, ancestor: str) -> bool:
    return module is not None and (ancestor == "" or f"{module}.".startswith(f"{ancestor}."))


def annotate(model: ir.Model, modules: Mapping[str, str | None], home: Path) -> None:
    """Turns what the exporters leave into module paths and source lines.

    `modules` gives each module's path and the line to show where no better one is known. The exporters' stack traces
    go, as their absolute paths would make the same graph differ between two checkouts.
    """
    nodes = list(model.graph.all_nodes())
    dynamo = [_dynamo_path(node) for node in nodes]
    wrapper = _wrapper_path([path for path in dynamo if path], modules)
    by_scope = _by_scope_name(modules)
    scoped = any(walk.name(node).startswith("/") for node in nodes)
    for node, path in zip(nodes, dynamo, strict=True):
        if not modules:
            module = None
        elif path is not None:
            module = _without_wrapper(path, wrapper, modules)
        else:
            module = _torchscript_path(node, by_scope) if scoped and walk.name(node).startswith("/") else None
        source = best_source(_frames(node), home) if modules else None
        node.doc_string = None
        for key in (_DYNAMO_STACK, *_OURS):
            node.metadata_props.pop(key, None)
        if not modules and (scope := path or ".".join(walk.name(node).split("/")[1:-1])):
            node.metadata_props[_SCOPE] = scope
        _record(node, module, source or modules.get(module or ""))
    _inherit_from_readers(model)


def _inherit_from_readers(model: ir.Model) -> None:
    """An exporter's optimiser adds nodes with no origin. They belong where their result is used."""
    for graph in model.graphs():
        readers: dict[str, ir.Node] = {}
        for node in reversed(graph):
            reader = next(filter(None, map(readers.get, walk.names(node.outputs))), None)
            if reader and scope_of(node) is None and _DYNAMO_SCOPES not in node.metadata_props:
                copy(reader, node)
            readers |= dict.fromkeys(walk.reads(node), node)


def _record(node: ir.Node, module: str | None, source: str | None) -> None:
    if module is not None:
        node.metadata_props[_MODULE] = module
        if source:
            node.metadata_props[_SOURCE] = source


def _frames(node: ir.Node) -> list[Frame]:
    if trace := node.metadata_props.get(_DYNAMO_STACK):
        return [(file, int(line)) for file, line in re.findall(r'File "(.+?)", line (\d+)', trace)][::-1]
    frames = [
        (file, int(line)) for file, line in re.findall(r"^(.+)\((\d+)\): \S+$", node.doc_string or "", re.MULTILINE)
    ]
    return list(itertools.takewhile(lambda frame: "/torch/jit/" not in frame[0], frames))


def _dynamo_path(node: ir.Node) -> str | None:
    try:
        return str(ast.literal_eval(node.metadata_props[_DYNAMO_SCOPES])[-2])
    except (KeyError, IndexError, SyntaxError, ValueError, TypeError):
        return None


def _wrapper_path(paths: Iterable[str], modules: Mapping[str, object]) -> str:
    """Where the model sits inside the module that was exported: the prefix whose removal explains most paths."""
    votes: Counter[str] = Counter()
    for path in sorted(set(paths)):
        parts = path.split(".")
        votes.update(".".join(parts[:cut]) for cut in range(len(parts) + 1) if ".".join(parts[cut:]) in modules)
    return max(votes, key=lambda prefix: (votes[prefix], -len(prefix)), default="")


def _without_wrapper(path: str, wrapper: str, modules: Mapping[str, object]) -> str:
    inner = path.removeprefix(wrapper).removeprefix(".") if wrapper and is_within(path, wrapper) else path
    if inner in modules:
        return inner
    endings = [module for module in modules if module.endswith(f".{inner}")]
    return endings[0] if len(endings) == 1 else inner


def _by_scope_name(modules: Iterable[str]) -> dict[str, list[str]]:
    """TorchScript calls a module by its path from the last part that is not a number: `blocks.0.1`, `conv`."""
    paths = defaultdict(list)
    for path in sorted(modules, key=lambda path: path.count(".")):
        parts = path.split(".")
        start = max((index for index, part in enumerate(parts) if not part.isdigit()), default=0)
        paths[".".join(parts[start:])].append(path)
        if start == 0 and parts[0].isdigit():  # A Sequential inside a wrapper takes the wrapper's name for it.
            paths[f"*.{path}"].append(path)
    return paths


def _torchscript_path(node: ir.Node, by_scope: Mapping[str, list[str]]) -> str:
    path = ""
    for scope in walk.name(node).split("/")[1:-1]:
        first_call = re.sub(r"_\d+$", "", scope)
        spellings = (scope, first_call, f"*.{first_call.partition('.')[2]}")
        candidates = [candidate for name in spellings for candidate in by_scope.get(name, [])]
        inside = [each for each in candidates if is_within(each, path) and each != path] or candidates
        owners = [each for each in inside if any(f".{each}." in f".{name}" for name in walk.names(node.inputs))]
        path = next(iter(owners or inside), path)
    return path
