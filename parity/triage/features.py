"""What the classifiers see of a sentence. Any change here needs `scripts/triage/fit.py` to be run again."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from parity.triage.remarks import Remark

MAX_WORDS = 120
_RESPELLINGS = [
    (re.compile(old, re.ASCII), new)
    for old, new in (
        (r"[’‘´]", "'"),
        (r"https?://\S+/(?:pull|commit|releases)/\S*\w|(?:\b(?:pr|commit) ?)?#\d+|\bpr ?\d+", " REF "),
        (r"\b(?:commit )?(?=[a-f]{0,39}\d)[0-9a-f]{7,40}\b", " REF "),
        (r"https?://\S*\w", " URL "),
        (r"(?<!\w)@[\w-]+", " USER "),
        (r"\[(?:code|quote)\]", " CODE "),
        (r"\bv?\d+(?:\.\w+)+", " VERSION "),
        (r"\d+", "0"),
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|could|would|should)n'?t\b", r"\1 not"),
        (r"'s\b", " is"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
    )
]
_WORD = re.compile(r"[一-鿿]|[^\W一-鿿]+|[^\w\s'\"()\[\]-]")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:e[sd]?|ing|s|ly)$")
# Each of these colours the words after it, up to the end of its clause.
_SCOPES = {
    **dict.fromkeys("not no never nothing neither nor without unable 不 没 未".split(), "not"),
    **dict.fromkeys("if whether unless until once when 如 若".split(), "if"),
    **dict.fromkeys("should will would could may might hope hopefully maybe please try 应 会".split(), "may"),
}
_CLAUSE_ENDS = frozenset(",.;:!?。") | {"but", "so", "because", "但"}


@lru_cache(maxsize=256)
def words(sentence: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFKC", sentence[: 10 * MAX_WORDS]).lower()[: 10 * MAX_WORDS]
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return tuple(_WORD.findall(text)[:MAX_WORDS])


def features(remark: Remark, index: int) -> set[str]:
    said = words(remark.sentences[index])
    stems = [_ENDING.sub("", word) for word in said]
    mood = "asks" if "?" in said else "says"
    found = {f"{remark.role} {mood} {_size(len(said))}", f"at {_size(index)} of {_size(len(remark.sentences))}"}
    found |= {*_grams(said, 3), *(f"~{gram}" for gram in _grams(stems, 2))}
    found |= {f"{remark.role}:{gram}" for gram in _grams(said, 2)}
    found |= {f"{mood}:{word}" for word in _scoped(said)}
    found |= {f"{first}..{second}" for at, first in enumerate(stems) for second in stems[at + 2 : at + 5]}
    if index == 0 and said:
        questions = [each for each in remark.answers[-6:] if "?" in each or "？" in each][-2:]
        found |= {f"{said[0]}<{word}" for each in questions for word in words(each)}
    return found


def _grams(tokens: "list[str] | tuple[str, ...]", longest: int) -> Iterator[str]:
    padded = ("^", *tokens, "$")
    for size in range(1, longest + 1):
        yield from (" ".join(padded[start : start + size]) for start in range(len(padded) - size + 1))


def _scoped(said: tuple[str, ...]) -> Iterator[str]:
    scope = ""
    for word in said:
        yield f"{scope}/{word}"
        scope = "" if word in _CLAUSE_ENDS else _SCOPES.get(word, scope)


def _size(count: int) -> int:
    return min(count.bit_length(), 6)
