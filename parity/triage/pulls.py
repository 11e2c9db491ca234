"""Whether a pull request says that it fixes an issue."""

import re

from parity.triage import prose

_LONGEST_SENTENCE = 700
_IN_PART = re.compile(r"\b(?:partial|partly|in part|part of|part \d|half|some of|most of|mostly|only)", re.I)
_UNSURE = re.compile(
    r"(?:\b(?:not|never|cannot|may|maybe|might|should|would|could|hope\w*|perhaps|possibly|probably|if|whether|try|"
    r"tries|attempts?)|n['’]t)\b[^,;]*$",
    re.I,
)


def fixing_sentence(markdown: str, repository: str, number: int) -> str | None:
    """The sentence with one of GitHub's closing keywords, unless it denies, supposes or fixes only a part."""
    name = re.escape(repository)
    reference = rf"(?:(?:{name})?#|https?://[^/ ]+/{name}/issues/){number}\b"
    closes = re.compile(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? (?:issue )?{reference}", re.I)
    for sentence in prose.sentences(markdown):
        match = closes.search(sentence) if len(sentence) <= _LONGEST_SENTENCE else None
        if (
            match
            and "?" not in sentence
            and not (_IN_PART.search(sentence) or _UNSURE.search(sentence, 0, match.start()))
        ):
            return sentence
    return None
