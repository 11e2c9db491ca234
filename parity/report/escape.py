"""Keeps names and error text from the user's code as text: in Markdown, XML, a shell and a CI log."""

import itertools
import re
import shlex

# GitHub finds mentions and issue numbers after rendering, so a backslash does not stop it. This does.
_BREAK = "\N{ZERO WIDTH SPACE}"
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_BACKTICKED = re.compile(r"`([^`]+)`")
_URL_OR_MATH = re.compile(r"://|www\.|\$", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]~]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_BLOCK_START = re.compile(r"^(?=[-+#=:])|^\d+(?=[.)]( |$))")
# `file:12: text` is left whole, so that it can be copied. Only two numbers name an emoji.
_REFERENCE = re.compile(r"@|#(?=\d)|gh-(?=\d)|:(?=[\w+\\-]+:)(?!\d+:)|:(?=100:|1234:)", re.IGNORECASE)
# A code span opens with at most 80 backticks, and text of this length cannot hold a run of every such size.
_LONGEST_SPAN = 3000


def printable(text: str) -> str:
    """Without colour codes, and with control, invisible and direction characters spelled out. Lines stay lines."""
    lines = _COLOUR.sub("", text).expandtabs(4).splitlines()
    return "\n".join(line if line.isprintable() else "".join(map(_spelled, line)) for line in lines)


def _spelled(char: str) -> str:
    if char.isprintable():
        return char
    return " " if char.isspace() and char > "\x7f" else ascii(char)[1:-1]


def one_line(text: str, width: int = 1000) -> str:
    """Printable text on one line of at most `width` characters."""
    line = " ".join(printable(text[: width * 8]).split())
    return line if len(line) <= width and len(text) <= width * 8 else f"{line[: width - 1].rstrip()}…"


def log_text(text: str) -> str:
    """Text that neither a terminal nor GitHub's runner will obey."""
    return re.sub(r"(?m)^( *):(?=:)", r"\1: ", printable(text).replace("##[", "## ["))


def spans(text: str, width: int = 1000) -> list[tuple[str, bool]]:
    """The pieces of one line, each with whether it was `backticked`."""
    pieces = _BACKTICKED.split(one_line(text, width))
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]


def markdown_text(text: str, width: int = 120) -> str:
    """A name, as inline Markdown that shows it literally."""
    return _inline([(one_line(text, width), False)])


def markdown_prose(text: str, width: int = 1000) -> str:
    """A sentence, as inline Markdown that shows it literally but for its `backticked` spans, which become code."""
    return _inline(spans(text, min(width, _LONGEST_SPAN)))


def markdown_code(text: str, width: int = 200) -> str:
    return _code_span(one_line(text, min(width, _LONGEST_SPAN)))


def markdown_row(cells: list[str]) -> str:
    """A table row of cells that are already inline Markdown."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _inline(pieces: list[tuple[str, bool]]) -> str:
    # An address becomes code too: it can still be copied, and it links to nothing.
    words = [
        (word, is_code or bool(_URL_OR_MATH.search(word)))
        for piece, is_code in pieces
        for word in ([piece] if is_code else re.split("( )", piece))
        if word
    ]
    runs = itertools.groupby(words, key=lambda word: word[1])
    line = "".join((_code_span if is_code else _literal)("".join(word for word, _ in run)) for is_code, run in runs)
    return _BLOCK_START.sub(r"\g<0>\\", line)


def _literal(text: str) -> str:
    text = _REFERENCE.sub(rf"\g<0>{_BREAK}", _MARKUP.sub(r"\\\g<0>", text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _code_span(text: str) -> str:
    if not text:
        return ""
    text = text.replace("##[", "## [").replace("<!--", f"<{_BREAK}!--")
    taken = {len(run) for run in re.findall("`+", text)}
    fence = "`" * next(size for size in itertools.count(1) if size not in taken)
    padding = " " if taken else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def shell_word(text: str) -> str:
    """A word on one line that bash reads as exactly this text, and that no log or code span changes."""
    if text.isprintable() and not re.search(r"##\[|<!--|`|  ", text):
        return shlex.quote(text)
    raw = text.encode(errors="replace")
    return "$'" + re.sub(rb"[^\w./=-]", lambda match: b"\\x%02x" % match[0][0], raw).decode() + "'"
