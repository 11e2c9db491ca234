"""The few things that the form of a remark decides, whatever the classifiers make of its words."""

import re

from parity.triage.features import words
from parity.triage.remarks import Remark

_HEDGED = re.compile(
    r"\?$|\b(partial\w*|partly|similar|should|will|hop\w+|might|assuming|presum\w+|unless|fingers crossed)\b"
    r"|^(does|is|has|can) (it|this|that|there|you|any\w+|the (?!trick|job)\w+)\b"
    r"|^(if|once|when)\b|\bworks? (\w+ )?(only|if)\b"
)
_ASKS_IF_THERE = re.compile(r"\bstill\b.*\b(happen|occur|issue|problem|see|get|reproduc|crash|broken|relevant)")
_ASKS_IF_GONE = re.compile(
    r"^(USER |so |and |, )*(did|does|has|is|was)\b(?! you (try|tried|run|use))(?!.*\bfixed (size|shape|length|in your))"
    r".*\b(fix(es)?|(it|this|that|issue|problem) fixed|(re)?solve[sd]?|help(ed)?|gone|go away|rid of|answer(ed)?"
    r"|work(s|ing)? (now|for you))\b|\bcan (we|i|this)( be)? close"
)
_ANSWERS = dict.fromkeys(("yes", "yep", "yeah", "yup"), True) | dict.fromkeys(("no", "nope"), False)
_SHORT = 12


def is_hedged(sentence: str) -> bool:
    """A question, a hope, a condition or a part is no report."""
    return bool(_HEDGED.search(" ".join(words(sentence))))


def short_answer(remark: Remark) -> bool | None:
    """Whether the author's yes or no says that the problem is gone: "yes" to "did that fix it?", "no" to "still?"."""
    said = [word for sentence in remark.sentences for word in words(sentence)]
    asked = [" ".join(words(each)) for each in remark.answers if "?" in words(each)]
    if not (remark.by_author and len(asked) == 1 and 0 < len(said) <= _SHORT and said[0] in _ANSWERS):
        return None
    if "but" in said or said[1:3] == ["and", "no"]:
        return None
    if _ASKS_IF_THERE.search(asked[0]):
        return not _ANSWERS[said[0]]
    return _ANSWERS[said[0]] if _ASKS_IF_GONE.search(asked[0]) else None
