"""Whether a pull request says that it fixes an issue."""

import re

from parity.triage import prose
from parity.triage.clauses import Mood, clauses
from parity.triage.cues import Cue
from parity.triage.statements import MAX_SENTENCE

_IN_PART = re.compile(r"\b(?:partial|partly|in part|part of|part \d|half|some of|most of|mostly|only)", re.I)


def fixing_sentence(markdown: str, repository: str, number: int) -> str | None:
    """The sentence with one of GitHub's closing keywords, unless it denies, supposes or fixes only a part."""
    name = re.escape(repository)
    reference = rf"(?:(?:{name})?#|https?://[^/ ]+/{name}/issues/){number}\b"
    closes = re.compile(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? (?:issue )?{reference}", re.I)
    for sentence in prose.sentences(markdown):
        match = closes.search(sentence) if len(sentence) <= MAX_SENTENCE else None
        if match and "?" not in sentence and not _IN_PART.search(sentence):
            claim = clauses(sentence[: match.end()].replace(":", ""))[-1]
            if claim.mood is Mood.ASSERTS and not claim.has(Cue.DENIES):
                return sentence
    return None
