"""What the classifiers see of a sentence. Any change here needs `scripts/triage/fit.py` to be run again."""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from parity.triage.remarks import Remark

MAX_WORDS = 120
_RESPELLINGS = [
    (re.compile(old, re.ASCII), new)
    for old, new in (
        (r"^\W{0,4}(?:edit|update) ?\d?: ?", ""),
        (r"[’‘´]", "'"),
        (r"\b_{1,3}|_{1,3}\b", ""),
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
# Words of one kind share what is learnt of them. Those of the first three colour the rest of their clause.
_KINDS = {
    "NOT": "not no never nothing neither nor without unable 不 没 未",
    "IF": "if whether unless until once when 如 若",
    "MAY": "should will would could may might hope hopefully maybe perhaps probably please try 应 会",
    "FIXED": "fixed solved resolved addressed implemented merged landed done sorted corrected patched released "
    "shipped supported added cured settled completed closed",
    "FIXES": "fixes solves resolves addresses closes helped helps cures",
    "FIX": "fix solve resolve solution workaround patch",
    "WORKS": "works worked working runs compiles builds passes succeeded succeeds behaves loads starts",
    "FINE": "fine good great perfect perfectly correctly properly well ok okay expected flawlessly successfully normal",
    "GONE": "gone disappeared vanished away disappears stopped",
    "BUG": "issue issues problem problems bug bugs error errors crash crashes warning segfault hang failure freeze",
    "OCCURS": "reproduce repro reproducible replicate happen happens happening occur occurs occurring see seeing "
    "observe experience experiencing encounter trigger persists present",
    "NOW": "now anymore longer already finally since",
    "NEWEST": "latest master nightly head newest main current VERSION release newer recent",
    "CHANGE": "update updated updating upgrade upgraded upgrading reinstalled reinstalling rebuilding rebuilt removing "
    "removed deleting deleted switching switched disabling disabled setting adding changing using",
    "SORRY": "sorry apologies apologize apologise oops whoops nevermind nvm",
    "FAULT": "fault mistake bad noise dumb stupid silly typo misunderstood missed forgot overlooked misread confusion",
    "THANKS": "thanks thank thx cheers appreciate appreciated",
    "YES": "ah oh ahh aha indeed yep yup yes yeah yea right",
    "SEEMS": "seems seem appears looks apparently believe think",
    "SETUP": "config configuration setup plugin plugins environment end side part",
    "FOUND": "found figured turns turned realized realised discovered managed confirm confirmed verified",
    "CLOSE": "close closing",
    "BUT": "but however though although unfortunately except only 但",
    "STILL": "still again remains yet",
    "IT": "it this that everything all",
    "IS": "is was are were been has have got",
    "I": "i my",
    "REF": "REF",
    "ASKS": "?",
}
_KIND_OF = {word: kind for kind, members in _KINDS.items() for word in members.split()}
_CLAUSE_ENDS = frozenset(",.;:!?。") | {"but", "so", "because", "但"}


@lru_cache(maxsize=256)
def words(sentence: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFKC", sentence[: 10 * MAX_WORDS]).lower()[: 10 * MAX_WORDS]
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return tuple(_WORD.findall(text)[:MAX_WORDS])


def checksum(feature: str) -> str:
    """Features are known by this alone, so the weights hold none of the words that they were fitted to."""
    return f"{zlib.crc32(feature.encode(errors='replace')):x}"


def spellings(word: str) -> tuple[str, str, str]:
    """The network adds up what it knows of a word, of its first letters and of its kind."""
    return word, f"{word[:4]}~", f"#{_KIND_OF.get(word)}"


def features(remark: Remark, index: int) -> set[str]:
    said = words(remark.sentences[index])
    stems = [_ENDING.sub("", word) for word in said]
    kinds = [_KIND_OF[word] for word in said if word in _KIND_OF]
    mood = "asks" if "?" in said else "says"
    found = {f"{remark.role} {mood} {len(said).bit_length()}", *_grams(said, 3)}
    found |= {f"~{gram}" for gram in _grams(stems, 2)}
    found |= {f"{first}..{second}" for at, first in enumerate(stems) for second in stems[at + 2 : at + 5]}
    found |= {f"{mood}:{word}" for word in _scoped(said)}
    found |= {f"#{gram}" for gram in _grams([_KIND_OF.get(word, word) for word in said], 3) if gram != gram.lower()}
    found |= {f"%{gram}" for gram in _grams(kinds, 3)}
    found |= {f"{first}&{second}" for first, second in combinations(sorted(set(kinds)), 2)}
    found |= {f"{remark.role}:{gram}" for gram in (*_grams(said, 2), *_grams(kinds, 2))}
    if index == 0 and said:
        questions = [words(each) for each in remark.answers[-6:] if "?" in words(each)][-2:]
        asked = {_KIND_OF.get(word, word) for question in questions for word in question}
        found |= {f"{_KIND_OF.get(said[0], said[0])}<{word}" for word in asked}
    return found


def context(remark: Remark) -> set[str]:
    """What was asked for decides what "it works" means."""
    return {f"<{gram}" for sentence in remark.answers[-2:] for gram in _grams(words(sentence)[:30], 2)}


def _grams(tokens: Sequence[str], longest: int) -> Iterator[str]:
    padded = ("^", *tokens, "$")
    for size in range(1, longest + 1):
        yield from (" ".join(padded[start : start + size]) for start in range(len(padded) - size + 1))


def _scoped(said: Sequence[str]) -> Iterator[str]:
    scope = ""
    for word in said:
        yield f"{scope}/{word}"
        if word in _CLAUSE_ENDS or _KIND_OF.get(word) in ("NOT", "IF", "MAY"):
            scope = "" if word in _CLAUSE_ENDS else _KIND_OF[word]
