"""Whether a comment by the issue's author reports that the problem is gone."""

from dataclasses import replace
from itertools import pairwise

from parity.triage.clauses import Mood
from parity.triage.comments import (
    COURTESY,
    ENOUGH,
    FEW_WORDS,
    GOOD_NEWS,
    OUTCOME,
    SETTLED,
    STATUS,
    Comment,
    asked,
    asks,
    complains,
    continues,
    first,
    following,
    is_understood,
    mentions,
    restricts,
    short_answer,
)
from parity.triage.cues import Cue
from parity.triage.prose import LOG
from parity.triage.statements import Statement


def author_report(comment: Comment, previous: Comment, question: bool) -> Statement | None:
    """Where the author says that the problem is gone. Understanding settles a `question`, but mends no bug."""
    if _is_housekeeping(comment, previous) or _answers_something_else(comment, previous):
        return None
    if short_answer(comment, previous, gone=False):
        return None
    if answer := short_answer(comment, previous, gone=True):
        comment = [replace(answer, cues=frozenset({Cue.SOLVED})), *comment[1:]]
    understood = first(comment, Cue.UNDERSTANDS) if question else None
    claim = first(comment, *ENOUGH) or understood or _implied(comment, previous)
    return claim if claim and not _is_taken_back(comment, claim) else None


def _implied(comment: Comment, previous: Comment) -> Statement | None:
    """Hints that mean nothing alone: "the outputs match" may describe the baseline, but not after a change."""
    plans = any(s.clause.has(Cue.INTENDS) and not s.says(*SETTLED, Cue.THANKS) for s in comment)
    if plans or first(comment, Cue.UNTRIED):
        return None
    advised, questioned = _advises(previous), any(map(asks, previous))
    changed, thanks = first(comment, Cue.CHANGED), first(comment, Cue.THANKS, Cue.APOLOGISES)
    owns, content = first(comment, Cue.OWNS), first(comment, Cue.CONTENT)
    agrees, closes = first(comment, Cue.AGREES), first(comment, Cue.CLOSES)
    if content and (changed or closes or advised):
        return content
    if (outcome := first(comment, *OUTCOME)) and not _complains_before(comment, outcome):
        supports = (changed, thanks or agrees, advised or not questioned)
        if owns or content not in (None, outcome) or closes or (sum(map(bool, supports)) > 1 and (changed or advised)):
            return outcome
    if any(complains(s) for s in comment):
        return None
    if owns and (closes or thanks or _is_mended(comment, owns)):
        return owns
    if closes and (agrees or first(comment, Cue.UNDERSTANDS) or all(s.says(Cue.CLOSES, *COURTESY) for s in comment)):
        return closes
    return _pleased_result(comment) if advised else None


def _is_mended(comment: Comment, mistake: Statement) -> bool:
    """Whether the author dwells on their own mistake, or says what they changed."""
    if first(following(comment, mistake), Cue.OWNS, Cue.CHANGED):
        return True
    return bool(first(comment, Cue.CHANGED) and first(comment, Cue.AGREES, Cue.MEASURES))


def _pleased_result(comment: Comment) -> Statement | None:
    """Advice, then a result in words that no list holds, with a cheer or closing thanks.

    Thanks that come first often precede a "but".
    """
    if any(s.clause.mood is not Mood.ASSERTS or s.says(Cue.DENIES) for s in comment):
        return None
    facts = [s for s in comment if not s.says(Cue.AGREES, *COURTESY)]
    if (cheer := first(comment, Cue.CHEERS)) and (facts or cheer.clause.length > FEW_WORDS):
        return cheer
    if not _ends_pleased(comment):
        return None
    if measured := first(facts, Cue.MEASURES):
        return measured if first(comment, Cue.AGREES, Cue.CHANGED) else None
    lasting = len(facts) > 1 or mentions(facts, Cue.NOW)
    return first(facts, Cue.CHANGED) if lasting else None


def _ends_pleased(comment: Comment) -> bool:
    last = [s for s in comment if s.clause.sentence == comment[-1].clause.sentence]
    return bool(first(last, Cue.THANKS, Cue.AGREES, Cue.APOLOGISES))


def _advises(previous: Comment) -> bool:
    """Whether it gives the author something to try, and is not a request for details, a promise or a "me too"."""
    if any(map(asks, previous)):
        return asked(previous, Cue.ADVISES, *STATUS)
    if any(s.clause.has(Cue.ADVISES) or s.clause.mood is Mood.OFFERS for s in previous):
        return True
    promises = any(s.says(Cue.PERSISTS) or s.clause.has(Cue.UNSHIPPED) for s in previous)
    return not promises and not all(s.says(Cue.UNTRIED, Cue.AGREES, *COURTESY) for s in previous)


def _answers_something_else(comment: Comment, previous: Comment) -> bool:
    """A "works fine" to "does eager mode work?", or to a step that narrows it down, is a detail of the problem."""
    if mentions(previous, Cue.PROBES):
        return not first(comment, Cue.OWNS, Cue.ANSWERED, Cue.CLOSES, Cue.CONTENT)
    if not comment or not any(map(asks, previous)) or _advises(previous):
        return False
    if first(comment, Cue.OWNS, Cue.CEASED, Cue.ANSWERED, Cue.CLOSES):
        return False
    changed, solved = first(comment, Cue.CHANGED), first(comment, Cue.SOLVED)
    if comment[0].clause.has(Cue.YES):
        return not (changed and solved)
    return not (changed or first(comment, Cue.THANKS, Cue.AGREES) or mentions(comment, Cue.WHOLE))


def _is_taken_back(comment: Comment, claim: Statement) -> bool:
    """Being content forgives the drawbacks named before it: "not a real fix, but fine by me"."""
    story = [s for s in comment[: comment.index(claim)] if s.says(Cue.RECOUNTS) and s.says(Cue.DENIES, Cue.TROUBLE)]
    conceded = [s for s, then in pairwise(comment) if then.says(Cue.CONTRASTS) and then.says(Cue.CONTENT)]
    after: Comment = [s for s in following(comment, claim) if s.clause.text != LOG]
    if any(s.says(Cue.PERSISTS) and s not in story + conceded for s in comment):
        return True
    if after and restricts(after[0], claim):
        return True
    if content := first(after[::-1], Cue.CONTENT):
        after = following(after, content)
    for s in after:
        if complains(s) or s.says(Cue.UNTRIED) or (asks(s) and not s.clause.has(Cue.CLOSES, Cue.CHATS)):
            return True
    return _goes_on(comment, claim, after)


def _goes_on(comment: Comment, claim: Statement, after: Comment) -> bool:
    """Whether words that we cannot place follow the last good news. That is how half a fix reads, even with thanks."""
    if first(comment, Cue.OWNS, Cue.CLOSES, Cue.CHEERS) or claim.clause.has(Cue.NO) or not claim.says(*GOOD_NEWS):
        return False
    if claim.clause.has(Cue.WHOLE, Cue.YES):
        after = [] if _ends_pleased(comment) else [s for s in after if s.says(Cue.DENIES) or s.clause.has(Cue.NEEDS)]
    for statement in reversed(after):
        if statement.says(*ENOUGH, Cue.CONTENT):
            break
        if not (is_understood(statement) or asks(statement) or continues(statement)):
            return True
    return False


def _complains_before(comment: Comment, outcome: Statement) -> bool:
    """A symptom told before a change is the story of the fix; with no change after it, it stands."""
    for statement in comment[comment.index(outcome) :: -1]:
        if statement.says(Cue.TROUBLE, Cue.FALLS_SHORT) and complains(statement) and statement.clause.text != LOG:
            return True
        if statement.says(Cue.CHANGED, Cue.OWNS):
            break
    return False


def _is_housekeeping(comment: Comment, previous: Comment) -> bool:
    """A "fixed!" is about the link or the script if the comment, or the complaint that it answers, is."""
    if first(comment, Cue.CEASED, Cue.ANSWERED, Cue.CLOSES, Cue.CONTENT):
        return False
    scolded = any(map(complains, previous)) and not first(comment, Cue.OWNS)
    curt = any(s.clause.text in ("fixed", "fixed now") for s in comment)
    apologetic = first(comment, Cue.APOLOGISES) and (scolded or curt)
    cannot_run_it = any(s.says(Cue.TROUBLE, Cue.FALLS_SHORT) and s.clause.has(Cue.MATERIALS) for s in previous)
    about_materials = any(s.says(Cue.HOUSEKEEPING) and (asks(s) or not s.clause.has(Cue.FIX)) for s in previous)
    prompted = about_materials or cannot_run_it or (previous and apologetic)
    return bool(prompted) or any(s.says(Cue.HOUSEKEEPING) and not s.says(Cue.THANKS) for s in comment)
