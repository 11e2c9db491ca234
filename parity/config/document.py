"""YAML text to a tree of nodes: anchors and merge keys expanded, duplicate keys and syntax errors explained."""

import contextlib
import json
import re
from collections.abc import Callable
from typing import Any

import yaml

from parity.config.limits import MAX_CONFIG_BYTES, MAX_CONFIG_DEPTH, MAX_CONFIG_VALUES
from parity.config.tree import Mistake, Node

_TAG = "tag:yaml.org,2002:"
_SCALARS: dict[str, Callable[[str], Any]] = {
    "str": str,
    "null": lambda _: None,
    "bool": lambda text: text.lower() in ("true", "yes", "on"),
    "int": lambda text: int(text, 16 if "x" in text else 10),
    "float": lambda text: float(re.sub(r"\.(?=[iInN])", "", text)),
}
# PyYAML's own rules read `1e-3` as text, `010` as 8, `16:9` as 969 and `2024-01-01` as a date.
_PATTERNS = {
    "merge": r"<<",
    "null": r"(?i:null|~|)",
    "bool": r"(?i:true|false|yes|no|on|off)",
    "int": r"[-+]?([0-9]+(_[0-9]{3})*|0x[0-9a-fA-F]+)",
    "float": r"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|\.(?i:inf|nan))",
}
_TIGHT_COLON = r"^ *[\w-]+:[^ \t]"
_REMEDIES = {
    r"^(<{7}|={7}|>{7})": "Resolve the merge conflict.",
    r"^```": "Remove the Markdown fence.",
    r"\t": "YAML does not allow a tab here: use spaces.",
    _TIGHT_COLON: "Put a plain space after the colon.",
    r'"[^"]*\\': "Inside double quotes a backslash starts an escape: use forward slashes or single quotes.",
    r"(^|[\s\[{,])\*(?![\w-]+\s*([,\]}#]|$))": 'Put a glob that starts with * in quotes, as in "*".',
}
_TOO_DEEP = f"values nest more than {MAX_CONFIG_DEPTH} deep, or an anchor contains itself. Flatten them."


class _Loader(yaml.BaseLoader):
    """Only composes nodes. Nothing is constructed from a tag, so a config cannot run code."""


for _name, _pattern in _PATTERNS.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)


def parse(data: bytes) -> Node:
    """Raises Mistake."""
    if len(data) > MAX_CONFIG_BYTES:
        raise Mistake(1, f"the config is too large: the limit is {MAX_CONFIG_BYTES >> 20} MiB. Split it up.")
    # Bytes that do not decode are harmless in a comment, and are refused in a value.
    text = data.decode(json.detect_encoding(data), errors="replace")
    lines = _lines(text)
    for number, line in enumerate(lines, 1):
        if re.match(r" *[\xa0\u2000-\u200b\u202f\u3000]\s*[^\s#]", line):
            raise Mistake(number, "the line is indented with a non-breaking or other special space. Use plain spaces.")
    if _has_too_many_values(text):
        raise Mistake(1, f"the config has over {MAX_CONFIG_VALUES:,} values. Split it up.")
    root = compose(text)
    return _Expander(text).expand(root, _line(root), 0) if root else Node(None, 1)


def compose(text: str) -> yaml.Node | None:
    """The one document, with each node's place in the text. Raises Mistake."""
    documents = [node for node in _compose(text, _lines(text)) if node.tag != _TAG + "null"]
    if len(documents) > 1:
        raise Mistake(_line(documents[1]), "a second YAML document starts here. Remove the `---` above it.")
    return next(iter(documents), None)


def _has_too_many_values(text: str) -> bool:
    """By libyaml's scanner, in a twentieth of the time that composing them takes. That explains syntax errors."""
    starts = (yaml.ScalarToken, yaml.AliasToken, yaml.FlowMappingStartToken, yaml.FlowSequenceStartToken)
    count = 0
    with contextlib.suppress(yaml.YAMLError):
        for token in yaml.scan(text, yaml.CBaseLoader):
            count += isinstance(token, starts) - isinstance(token, yaml.KeyToken)
    return count > MAX_CONFIG_VALUES


def _lines(text: str) -> list[str]:
    return re.split("\r\n|[\r\n\x85\u2028\u2029]", text)


def _compose(text: str, lines: list[str]) -> list[yaml.Node]:
    try:
        return list(yaml.compose_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error, lines) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Mistake(line, "the line holds a control character. Remove it, and save the file as UTF-8.") from None
    except RecursionError:
        raise Mistake(1, _TOO_DEEP) from None
    except (ValueError, OverflowError) as error:
        raise Mistake(1, f"not valid YAML: {error}. Check the backslashes inside double quotes.") from None


def _syntax_mistake(error: yaml.MarkedYAMLError, lines: list[str]) -> Mistake:
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if index and "mapping values" in (error.problem or "") and re.search(_TIGHT_COLON, lines[index - 1]):
        index -= 1
    remedy = _remedy(lines[index])
    # What was left open is only noticed further down.
    if not remedy and error.context_mark and re.search("flow|quoted|simple key", error.context or ""):
        index = error.context_mark.line
        remedy = _remedy(lines[index]) or "Close each bracket and quote here, and follow each key with `: `."
    cause = ", ".join(filter(None, [error.context, error.problem]))
    remedy = remedy or "Check the indentation and the spelling here and on the line above."
    return Mistake(index + 1, f"not valid YAML: {cause}. {remedy}")


def _remedy(line: str) -> str | None:
    return next((remedy for sign, remedy in _REMEDIES.items() if re.search(sign, line)), None)


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


class _Expander:
    def __init__(self, text: str) -> None:
        self.text = text
        self.values = 0

    def expand(self, node: yaml.Node, line: int, depth: int) -> Node:
        self.values += 1 + len(node.value) // 100  # A long text counts for more.
        if self.values > MAX_CONFIG_VALUES:
            raise Mistake(
                line, f"with its aliases expanded, the config has over {MAX_CONFIG_VALUES:,} values. Split it up."
            )
        if depth > MAX_CONFIG_DEPTH:
            raise Mistake(line, _TOO_DEEP)
        kind = node.tag.removeprefix(_TAG)
        anchored = self.text.startswith("&", node.start_mark.index)
        if isinstance(node, yaml.MappingNode) and kind == "map":
            return Node(self._mapping(node, depth + 1), line, anchored=anchored)
        if isinstance(node, yaml.SequenceNode) and kind in ("seq", "python/tuple"):
            return Node([self.expand(item, _line(item), depth + 1) for item in node.value], line, anchored=anchored)
        if isinstance(node, yaml.ScalarNode) and kind in _SCALARS:
            try:
                return Node(_SCALARS[kind](_text(node)), line, node.value, anchored)
            except ValueError:
                raise Mistake(line, f"`{node.value[:80]}` is not a valid {kind}. Put text in quotes.") from None
        raise Mistake(line, f"the YAML tag `{kind}` is not supported. Write a plain value.")

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in node.value:
            item = self.expand(value, _line(key), depth)
            if key.tag == _TAG + "merge":
                for source in item.value if isinstance(item.value, list) else [item]:
                    entries = source.entries("<<: *defaults")
                    merged |= {name: entry for name, entry in entries.items() if name not in merged}
            elif not isinstance(key, yaml.ScalarNode):
                raise Mistake(item.line, "a key must be a name, not a list or a mapping. Put it in quotes.")
            elif (name := _text(key)) in own:
                raise declared_twice(name, own[name], item)
            else:
                own[name] = item
        return merged | own


def _text(node: yaml.ScalarNode) -> str:
    text: str = node.value
    if re.search("[\ufffd\ud800-\udfff]", text):
        raise Mistake(_line(node), "the line is not valid UTF-8. Save the file as UTF-8.")
    if node.style is None and re.fullmatch("[“‘„].*[”’“]", text):
        raise Mistake(_line(node), f"{text} has curly quotes, which YAML keeps as part of the text. Use straight ones.")
    return text


def declared_twice(name: str, first: Node, second: Node) -> Mistake:
    where = f" (first on line {first.line})" if first.line else ""
    return Mistake(second.line, f"`{name}` is declared twice{where}. Remove or rename one.")
