"""What each clause of a comment states, once its mood and its negations are taken into account."""

import re
import unicodedata
from dataclasses import dataclass

from parity.triage import prose
from parity.triage.clauses import Clause, Mood, clauses
from parity.triage.cues import Cue
from parity.triage.phrases import pattern

# Longer prose is not read, so it is neither evidence nor harmless. This also bounds the work of the phrase patterns.
MAX_SENTENCE = 700
MAX_COMMENT = 5000

_CLAIMS = (
    Cue.SOLVED,
    Cue.ANSWERED,
    Cue.UNDERSTANDS,
    Cue.SUCCEEDS,
    Cue.CONTENT,
    Cue.AGREES,
    Cue.CHEERS,
    Cue.FIX,
    Cue.SHIPPED,
    Cue.FIXED_IN,
)
_PLAIN = (
    Cue.CHANGED,
    Cue.MEASURES,
    Cue.THANKS,
    Cue.APOLOGISES,
    Cue.CHATS,
    Cue.UNTRIED,
    Cue.CONTRASTS,
    Cue.RECOUNTS,
    Cue.HOUSEKEEPING,
)
_PRESENT = re.compile(r"(?<!that )(?<!this )(?<!which )\b(?:is|are|gives|shows|prints)\b")
_AMENDMENT = re.compile(r"\W{0,4}(?:edit(?:ed)?|upd(?:ate)?|solution|更新|补充)(?: ?\d{1,2})?\s?[\]:：,-]", re.I)


@dataclass(frozen=True)
class Statement:
    """A claim is among `cues` only if the clause asserts it. Trouble counts even when it is asked about or supposed."""

    clause: Clause
    cues: frozenset[Cue]

    def says(self, *cues: Cue) -> bool:
        return not self.cues.isdisjoint(cues)


def read(markdown: str) -> list[list[Statement]]:
    """The comment in parts: each "EDIT:" starts a new one, which is later than what stands above it."""
    sentences = prose.sentences(markdown)
    sizes = [len(unicodedata.normalize("NFKC", sentence)) for sentence in sentences]
    if sum(sizes) > MAX_COMMENT or max(sizes, default=0) > MAX_SENTENCE:
        return [[]]
    parts: list[list[Statement]] = [[]]
    for sentence in sentences:
        if _AMENDMENT.match(sentence):
            parts.append([])
        parts[-1] += [Statement(clause, frozenset(_cues(clause))) for clause in clauses(sentence)]
    return parts


def _cues(clause: Clause) -> set[Cue]:
    cues = {cue for cue in _PLAIN if clause.has(cue)}
    if (story := pattern(Cue.RECOUNTS).search(clause.text)) and _PRESENT.search(clause.text[: story.start()]):
        cues.discard(Cue.RECOUNTS)  # "The drift is what it was" is about today.
    if clause.mood is Mood.OFFERS:
        return cues | {Cue.CHATS}
    if clause.has(Cue.IDIOM):
        cues.add(Cue.CHATS)
    claims, rest = _claims(clause.text)
    if clause.mood is Mood.ASSERTS and not clause.has(Cue.ELSEWHERE):
        cues |= claims
    else:
        cues |= claims & {Cue.PERSISTS}
    if clause.has(Cue.CLOSES) and clause.mood is not Mood.ASKS and not clause.has(Cue.DENIES, Cue.SUPPOSES):
        cues.add(Cue.CLOSES)
    cues |= {cue for cue in (Cue.PERSISTS, Cue.DENIES, Cue.FALLS_SHORT) if pattern(cue).search(rest)}
    if Cue.DENIES in cues and Cue.SOLVED in cues and not clause.has(Cue.WHOLE, Cue.ABSENT, Cue.CONTENT):
        cues.discard(Cue.SOLVED)  # "That solved exactly nothing."
    if pattern(Cue.TROUBLE).search(rest) and claims.isdisjoint({Cue.SOLVED, Cue.CEASED, Cue.FIX, Cue.FIXED_IN}):
        cues.add(Cue.TROUBLE)
    return cues


def _claims(text: str) -> tuple[set[Cue], str]:
    """The good news in a clause, and the words left over. Denied good news is news that the problem persists."""
    owns = pattern(Cue.OWNS).search(text)
    claims = {Cue.OWNS} if owns and not text[: owns.start()].endswith(("not ", "不")) else set()
    rest = pattern(Cue.IDIOM).sub("_", text)
    for cue in (Cue.CEASED, Cue.ANSWERED, Cue.ABSENT):
        if match := pattern(cue).search(rest):
            if _denied(rest, match.start()):
                return {Cue.PERSISTS}, rest
            claims.add(cue)
            rest = f"{rest[: match.start()]}_{rest[match.end() :]}"
    for cue in _CLAIMS:
        if Cue.CEASED not in claims and (match := pattern(cue).search(text)):
            before = pattern(Cue.IDIOM).sub("_", text[: match.end()])
            if not _denied(_without_good_negations(before), len(before)):
                claims.add(cue)
            elif cue is not Cue.SHIPPED:
                return {Cue.PERSISTS}, rest
    if Cue.CHEERS in claims:
        claims.add(Cue.AGREES)
    if Cue.SUCCEEDS in claims:
        rest = pattern(Cue.SUCCEEDS).sub("_", rest)
    return claims, rest


def _without_good_negations(text: str) -> str:
    for cue in (Cue.CEASED, Cue.ANSWERED, Cue.ABSENT, Cue.CONTENT):
        text = pattern(cue).sub("_", text)
    return text


def _denied(text: str, end: int) -> bool:
    return bool(pattern(Cue.DENIES).search(text[:end]))
