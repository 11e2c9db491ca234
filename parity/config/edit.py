"""Setting keys in the user's config by adding text to it. Every other byte stays, comments and layout included."""

import json
import re
from collections.abc import Iterator, Mapping

import yaml

from parity.config import document
from parity.config.tree import Mistake

Lists = Mapping[str, list[str]]
_Edit = tuple[int, int, str]
"""The start and the end of what is replaced, and the text in its place."""


def with_settings(data: bytes, model: str, select: str | None, settings: Lists) -> Iterator[bytes]:
    """Ways to give a cell these lists, the plainest first. Anchors can make one reach too far, so the caller checks.

    They go under the model's own keys, or with `select` into an override.
    """
    encoding = _encoding(data)
    text = data.decode(encoding, errors="surrogateescape")
    for scope in dict.fromkeys([select, select or _escaped(model)]):
        for owner in [("models", model), ()] if scope else [("models", model)]:
            try:
                edited = _with_override(text, owner, scope, settings) if scope else _with_lists(text, owner, settings)
            except (LookupError, Mistake):
                continue
            yield edited.encode(encoding, errors="surrogateescape")


def _encoding(data: bytes) -> str:
    """One that keeps a byte order mark as it is."""
    found = json.detect_encoding(data).removesuffix("-sig")
    return found if found not in ("utf-16", "utf-32") else f"{found}-{'le' if data[0] == 0xFF else 'be'}"


def _escaped(model: str) -> str:
    return re.sub(r"([*?[])", r"[\1]", model) + "/*/*"


def _with_override(text: str, owner: tuple[str, ...], select: str, settings: Lists) -> str:
    overrides = _find(text, (*owner, "overrides"), missing_ok=True)
    if isinstance(overrides, yaml.SequenceNode) and overrides.value:
        last: tuple[str | int, ...] = (*owner, "overrides", len(overrides.value) - 1)
        if getattr(_find(text, (*last, "select"), missing_ok=True), "value", None) == select:
            return _with_lists(text, last, settings)
    lists = "".join(f", {key}: {_flow(names)}" for key, names in settings.items())
    entry = f"{{select: {_flow(select)}{lists}}}"
    if isinstance(overrides, yaml.MappingNode):
        raise LookupError("a lone override without its dash")
    if isinstance(overrides, yaml.SequenceNode):
        return _applied(text, _appended(text, overrides, [entry]))
    return _with_key(text, owner, "overrides", f"[{entry}]", f"- {entry}")


def _with_lists(text: str, path: tuple[str | int, ...], settings: Lists) -> str:
    for key, names in settings.items():
        node = _find(text, (*path, key), missing_ok=True)
        known = [each.value for each in node.value] if isinstance(node, yaml.SequenceNode) else None
        if isinstance(node, yaml.SequenceNode) and known == names[: len(node.value)]:
            text = _applied(text, _appended(text, node, list(map(_flow, names[len(node.value) :]))))
        else:
            text = _with_key(text, path, key, _flow(names))
    return text


def _with_key(text: str, path: tuple[str | int, ...], key: str, flow: str, block: str | None = None) -> str:
    mapping = _find(text, path)
    if not isinstance(mapping, yaml.MappingNode):
        raise LookupError(path)
    for name, value in mapping.value:
        if _is_key(name, key):
            # An alias is marked where its anchor is.
            alias = re.compile(r"\s*:\s*\*[^\s,\]}]+").match(text, name.end_mark.index)
            return _applied(text, (name.end_mark.index, alias.end() if alias else _end(value), f": {flow}"))
    if mapping.flow_style:
        return _applied(text, _appended(text, mapping, [f"{key}: {flow}"]))
    indent = " " * mapping.value[0][0].start_mark.column
    lines = [f"{indent}{key}:", f"{indent}  {block}"] if block else [f"{indent}{key}: {flow}"]
    return _applied(text, _lines_after(text, mapping, lines))


def _appended(text: str, node: yaml.CollectionNode, items: list[str]) -> _Edit:
    if not node.flow_style:
        dash = re.compile(r"(?<=[\r\n]) *(?=-)").search(text, _line_start(text, node.start_mark.index))
        indent = dash[0] if dash else ""
        return _lines_after(text, node, [f"{indent}- {item}" for item in items])
    if not node.value:
        return node.end_mark.index - 1, node.end_mark.index - 1, ", ".join(items)
    at = _last_word(text, node.start_mark.index, node.end_mark.index - 1, skip=",")
    return at, at, "".join(f", {item}" for item in items)


def _lines_after(text: str, node: yaml.Node, lines: list[str]) -> _Edit:
    """Behind the line on which its last value ends, and so before any comment that introduces what follows."""
    last = _last_word(text, node.start_mark.index, node.end_mark.index)
    rest = re.compile(r"[^\r\n]*").match(text, last)
    at, newline = rest.end() if rest else last, re.search(r"\r\n|\r|\n|$", text)
    return at, at, "".join((newline[0] if newline and newline[0] else "\n") + line for line in lines)


def _last_word(text: str, start: int, end: int, skip: str = "") -> int:
    """Where the last token between the two ends, not counting comments and `skip`."""
    marks = ((each.start_mark, each.end_mark) for each in yaml.scan(_readable(text)))
    spans = ((first.index, last.index) for first, last in marks if first and last)
    ends = [last for first, last in spans if start <= first < last <= end and text[first:last] != skip]
    return len(text[: ends[-1]].rstrip())


def _line_start(text: str, index: int) -> int:
    return max(text.rfind("\n", 0, index), text.rfind("\r", 0, index)) + 1


def _end(node: yaml.Node) -> int:
    is_block = isinstance(node, yaml.SequenceNode) and not node.flow_style
    return _end(node.value[-1]) if is_block else int(node.end_mark.index)


def _find(text: str, path: tuple[str | int, ...], *, missing_ok: bool = False) -> yaml.Node | None:
    node: yaml.Node | None = document.compose(_readable(text))
    for step in path:
        if isinstance(step, int) and isinstance(node, yaml.SequenceNode):
            node = node.value[step]
        elif isinstance(node, yaml.MappingNode):
            node = next((value for name, value in node.value if name.value == step or _is_key(name, step)), None)
        else:
            raise LookupError(path)
    if node is None and not missing_ok:
        raise LookupError(path)
    return node


def _is_key(name: yaml.Node, key: object) -> bool:
    return isinstance(name.value, str) and re.sub(r"[-\s]", "_", name.value.lower()) == key


def _readable(text: str) -> str:
    """Of the same length."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _flow(value: str | list[str]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return value if re.fullmatch(r"[A-Za-z_][\w.]*", value) and yaml.safe_load(value) == value else json.dumps(value)


def _applied(text: str, edit: _Edit) -> str:
    return text[: edit[0]] + edit[2] + text[edit[1] :]
