"""Cut a sentence into clauses, and say of each whether it asserts, asks or supposes."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

from parity.triage.cues import Cue
from parity.triage.phrases import pattern

REFERENCE = "ref0"
"""What a pull request, an issue or a commit is respelled as."""


class Mood(Enum):
    ASSERTS = auto()
    ASKS = auto()
    SUPPOSES = auto()
    OFFERS = auto()


@dataclass(frozen=True)
class Clause:
    text: str
    mood: Mood
    sentence: str

    @property
    def length(self) -> int:
        """In words, taking two Chinese characters for one."""
        return len(re.findall(r"[一-鿿]{1,2}|[^\s一-鿿]+", self.text))

    def has(self, *cues: Cue) -> bool:
        return any(pattern(cue).search(self.text) for cue in cues)


_RESPELLINGS = [
    (re.compile(old, re.ASCII), new)
    for old, new in (
        (r"[’‘´]", "'"),
        (r" [✅🚀✨](?= )", ""),
        (r"https?://\S+/(?:pull|commit|releases)/\S*\w|(?:\b(?:pr|commit) ?)?#\d+|\bpr ?\d+", REFERENCE),
        (r"\b(?:commit )?(?=[a-f]{0,39}\d)[0-9a-f]{7,40}\b", REFERENCE),
        (r"https?://\S*\w", "url0"),
        (r"\((v?\d[\w.]{1,20})?\)", r"\1"),
        (r"(?<!\w)@[\w-]+", "user0"),
        (r"(?<![\w.])[a-z][\w.]*+=[\w.]+", "[code]"),
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|could|would|should|ai)n'?t\b", r"\1 not"),
        (r"\b(it|that|this|there|what|here|everything|all|issue|problem|bug|error|fix|one)'s\b", r"\1 is"),
        (
            r"\b(it|that)s (?=\w+ing\b|not|now|still|all|ok|correct|good|fine"
            r"|fixed|solved|resolved|gone|back|work|the|a\b)",
            r"\1 is ",
        ),
        (r"\bi'?m\b", "i am"),
        (r"'d (?=\w+e[dn]\b|left|set|put|built|run\b)", " had "),
        (r"'d\b", " would"),
        (r"'ll\b", " will"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"\bany (?:more\b(?! \w+s\b)|longer)", "anymore"),
        (r"\b(re)?s(?:lov|ovl|olv)(?:ed|d|de)\b", r"\1solved"),
        (r"\b(?:fixd|fiexd|fixxed|fxied)\b", "fixed"),
        (r"\b(?:wrok|wokr|owrk)", "work"),
        (r"\b(?:stil|sitll|stll)\b", "still"),
        (r"\b(?:probelm|porblem|problme|proble|prob1em)\b", "problem"),
        (r":(?:tada|\+1|pray|heart|rocket|smile):", "👍"),
    )
]
_BREAK = re.compile(
    r"[,;:](?!\d)|(?<=[一-鿿]),|[()、。!?…—–]|\.(?!\w)| -+ |->|=>"
    r"| (?=(?:but|however|although|except|whereas|because|unless|until|when|provided|as (?:soon|long) as"
    r"|so(?! far| much| many| that)|if)\b)"
    r"| (?=and (?:it|i|we|now|the|then|that|this|everything|all|no|there|they|my|will|should|would)\b)"
    r"|(?=但|(?<!只)不过|可是|然而)|(?<=[一-鿿]) (?=[一-鿿])"
    r"|(?<=[\w一-鿿]) ?(?=[☀-➿\U0001f300-\U0001faff])",
    re.ASCII,
)
_DECORATION = "-#>*_~ "


def clauses(sentence: str) -> list[Clause]:
    text = unicodedata.normalize("NFKC", sentence).lower()
    for old, new in _RESPELLINGS:
        text = old.sub(new, text)
    parts = [part.strip(_DECORATION) for part in _BREAK.split(text)]
    parts = [part for part in parts if part]
    moods = _moods(parts, question="?" in text)
    return [Clause(part, mood, sentence) for part, mood in zip(parts, moods, strict=True)]


def _moods(parts: list[str], question: bool) -> list[Mood]:
    """A question or a condition runs from its first word to the end of the sentence: "It works, can I close?"."""
    opens_question = [bool(pattern(Cue.ASKS).search(part)) for part in parts]
    running = Mood.ASKS if question and not any(opens_question) else Mood.ASSERTS
    moods = []
    for part, asks in zip(parts, opens_question, strict=True):
        if asks:
            running = Mood.ASKS
        elif running is Mood.ASSERTS and not pattern(Cue.TO_READERS).search(part):
            if pattern(Cue.OFFERS).search(part):
                running = Mood.OFFERS
            elif pattern(Cue.SUPPOSES).search(part):
                running = Mood.SUPPOSES
        hedged = running is Mood.ASSERTS and pattern(Cue.HEDGES).search(part)
        moods.append(Mood.SUPPOSES if hedged else running)
    return moods
