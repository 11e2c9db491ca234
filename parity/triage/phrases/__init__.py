"""The phrases of each cue, in English and Chinese.

Phrases are regular expressions over one clause, as `clauses` respells it: in lower case, with contractions written
out, and with `ref0` for a pull request or a commit, `user0` for a mention and `[code]`, `[quote]` or `[log]` for what
was taken out. ` | ` and a new line both mean "or", also inside brackets. `<name>` stands for a word class, ` .. ` for
up to three words and ` ... ` for up to eight.
"""

import re
from collections.abc import Mapping
from functools import cache

from parity.triage.cues import Cue
from parity.triage.phrases import chinese, english_against, english_for, english_grammar

_ENGLISH = english_grammar.PHRASES | english_for.PHRASES | english_against.PHRASES


@cache
def pattern(cue: Cue) -> re.Pattern[str]:
    """Both languages at once, since threads mix them. With `re.ASCII`, a Chinese character ends an English word."""
    words = _expand(_ENGLISH[cue], english_grammar.CLASSES)
    return re.compile(rf"(?<!\w){words}(?!\w)|{_expand(chinese.PHRASES[cue], chinese.CLASSES)}", re.ASCII)


def _expand(phrases: str, classes: Mapping[str, str]) -> str:
    choice = "|".join(line.strip() for line in phrases.strip().splitlines()).replace(" | ", "|")
    choice = choice.replace(" ... ", r" (?:\S+ ){0,8}?").replace(" .. ", r" (?:\S+ ){0,3}?")
    choice = re.sub(r"\((?!\?)", "(?:", choice)
    return "(?:" + re.sub(r"<([a-z]+)>", lambda name: _expand(classes[name[1]], classes), choice) + ")"
