"""What a whole comment amounts to: a report of resolution, an objection, or harmless talk.

`previous` is always the comment that another person wrote just before, and empty if there is none.
"""

from collections.abc import Sequence
from dataclasses import replace

from parity.triage.clauses import REFERENCE, Mood
from parity.triage.cues import Cue
from parity.triage.prose import LOG
from parity.triage.statements import Statement

Comment = Sequence[Statement]

FEW_WORDS = 4

_ENOUGH = (Cue.SOLVED, Cue.CEASED, Cue.ANSWERED)
_OUTCOME = (Cue.SUCCEEDS, Cue.ABSENT)
_SETTLED = (Cue.CONTENT, Cue.OWNS, Cue.AGREES, Cue.CLOSES)
_GOOD_NEWS = (*_ENOUGH, *_OUTCOME, *_SETTLED)
_COURTESY = (Cue.THANKS, Cue.CHATS)
_STATUS = (Cue.ASKS_IF_GONE, Cue.ASKS_IF_THERE)


def author_report(comment: Comment, previous: Comment) -> Statement | None:
    """Where the author says that the problem is gone."""
    if _is_housekeeping(comment, previous) or _answers_something_else(comment, previous):
        return None
    if _short_answer(comment, previous, gone=False):
        return None
    if answer := _short_answer(comment, previous, gone=True):
        comment = [replace(answer, cues=frozenset({Cue.SOLVED})), *comment[1:]]
    claim = _first(comment, *_ENOUGH) or _implied(comment, previous)
    return claim if claim and not _is_taken_back(comment, claim) else None


def maintainer_report(comment: Comment, fix_proposed: bool) -> Statement | None:
    """Where a maintainer states that the fix is merged or released."""
    facts = [s for s in comment if s.clause.mood not in (Mood.ASKS, Mood.OFFERS)]
    for s in facts:
        if s.says(Cue.PERSISTS) or s.clause.has(Cue.UNSHIPPED) or (s.says(Cue.HOUSEKEEPING) and s.says(Cue.FIX)):
            return None
    if any(map(_asks, comment)) and not _asked(comment, Cue.ADVISES, *_STATUS):
        return None  # Whoever still asks for details is not sure that this was the bug.
    asserted = [s for s in facts if s.clause.mood is Mood.ASSERTS]
    hedged = any(
        s.clause.has(Cue.ADVISES) or (s.clause.has(Cue.FIX, Cue.SUCCEEDS) and s not in asserted) for s in comment
    )
    is_the_fix = _first(facts, Cue.FIX, Cue.CEASED) or ((fix_proposed or names_a_change(comment)) and not hedged)
    claim = _first(facts, Cue.FIXED_IN) or (_first(facts, Cue.SHIPPED) if is_the_fix else None)
    if claim is None:
        return None
    return None if any(s.says(Cue.CONTRASTS) and s.says(Cue.TROUBLE) for s in _following(facts, claim)) else claim


def is_outright(claim: Statement) -> bool:
    """Said in so many words. A mere hint does not excuse the rest of a comment from being harmless."""
    return claim.says(*_ENOUGH, Cue.CONTENT, Cue.FIXED_IN, Cue.SHIPPED)


def names_a_change(comment: Comment) -> bool:
    """A fix, a pull request or a commit: what a later "merged" refers to."""
    return any(s.clause.has(Cue.FIX) or REFERENCE in s.clause.text for s in comment)


def objection(comment: Comment, previous: Comment, insider: bool, maintainer: bool) -> Statement | None:
    """What keeps a comment after the resolution from being harmless. An insider is the author or a maintainer."""
    about_the_fix = _asked(previous, Cue.ADVISES, *_STATUS) or _first(previous, Cue.FIXED_IN, Cue.SHIPPED)
    answers = insider and any(map(_asks, previous)) and not about_the_fix
    confirms = bool(_first(comment, *_ENOUGH))
    comment = [
        s
        for s in comment
        if not (maintainer and _asked([s], *_STATUS))
        and not (confirms and s.clause.text in ("same", "same here"))
        and not (answers and s.clause.text == LOG)
    ]
    if plain := _first(comment, Cue.PERSISTS) or _short_answer(comment, previous, gone=False):
        return plain
    for s in comment:
        doubts = _asked([s], Cue.ASKS_FOR_HELP, *_STATUS) or (maintainer and s.clause.has(Cue.UNSHIPPED))
        if doubts or _complains(s, may_recount=answers or confirms):
            return s
    return None if answers or confirms or maintainer else _unfamiliar(comment)


def _unfamiliar(comment: Comment) -> Statement | None:
    """A clause that is not known to be harmless. Only a few words that ride on a harmless one are let through."""
    harmless = [s for s in comment if s.says(*_GOOD_NEWS, *_COURTESY, Cue.UNTRIED) or _asks(s)]
    for s in comment:
        rides = any(other.clause.sentence == s.clause.sentence for other in harmless)
        if s not in harmless and (not rides or s.says(Cue.DENIES, Cue.MEASURES) or s.clause.length > FEW_WORDS):
            return s
    return None


def _implied(comment: Comment, previous: Comment) -> Statement | None:
    """Hints that mean nothing alone: "the outputs match" may describe the baseline, but not after a change."""
    if _first(comment, Cue.UNTRIED):
        return None
    advised, questioned = _advises(previous), any(map(_asks, previous))
    changed, thanks = _first(comment, Cue.CHANGED), _first(comment, Cue.THANKS, Cue.APOLOGISES)
    owns, content = _first(comment, Cue.OWNS), _first(comment, Cue.CONTENT)
    agrees, closes = _first(comment, Cue.AGREES), _first(comment, Cue.CLOSES)
    if content and (changed or closes or thanks or advised):
        return content
    if (outcome := _first(comment, *_OUTCOME)) and not _complains_before(comment, outcome):
        supports = (changed, thanks or agrees, advised or not questioned)
        if owns or content or closes or (sum(map(bool, supports)) > 1 and (changed or advised)):
            return outcome
    if any(_complains(s) for s in comment):
        return None
    if owns and (closes or thanks or (changed and _first(comment, Cue.AGREES, Cue.MEASURES))):
        return owns
    if sum(s.says(Cue.OWNS) for s in comment) > 1:
        return owns
    if closes and (agrees or all(s.says(Cue.CLOSES, Cue.APOLOGISES, *_COURTESY) for s in comment)):
        return closes
    return _pleased_result(comment) if advised else None


def _pleased_result(comment: Comment) -> Statement | None:
    """Advice, then a result in words that no list holds, then thanks. Thanks that come first often precede a "but"."""
    if any(s.clause.mood is not Mood.ASSERTS or s.says(Cue.DENIES) for s in comment) or not _ends_pleased(comment):
        return None
    facts = [s for s in comment if not s.says(Cue.AGREES, *_COURTESY)]
    if measured := _first(facts, Cue.MEASURES):
        return measured if _first(comment, Cue.AGREES, Cue.CHANGED) else None
    return _first(facts, Cue.CHANGED) if len(facts) > 1 else None


def _ends_pleased(comment: Comment) -> bool:
    last = [s for s in comment if s.clause.sentence == comment[-1].clause.sentence]
    return bool(_first(last, Cue.THANKS, Cue.AGREES, Cue.APOLOGISES))


def _advises(previous: Comment) -> bool:
    """Whether it gives the author something to try, and is not a request for details, a promise or a "me too"."""
    if any(map(_asks, previous)):
        return _asked(previous, Cue.ADVISES, *_STATUS)
    if any(s.clause.has(Cue.ADVISES) for s in previous):
        return True
    promises = any(s.says(Cue.PERSISTS) or s.clause.has(Cue.UNSHIPPED) for s in previous)
    return not promises and not all(s.says(Cue.UNTRIED, Cue.AGREES, *_COURTESY) for s in previous)


def _answers_something_else(comment: Comment, previous: Comment) -> bool:
    """A "yes, works fine" to "does eager mode work?" is a detail of the problem."""
    says_yes = bool(comment) and (comment[0].clause.has(Cue.YES) or comment[0].clause.text.endswith("it is fixed"))
    mended = _first(comment, Cue.CHANGED) and _first(comment, Cue.SOLVED)
    news = mended or _first(comment, Cue.OWNS, Cue.CEASED, Cue.ANSWERED, Cue.CLOSES)
    return says_yes and not news and any(map(_asks, previous)) and not _advises(previous)


def _is_taken_back(comment: Comment, claim: Statement) -> bool:
    """Being content forgives a drawback that was named before it, but never that the problem persists."""
    story = [s for s in comment[: comment.index(claim)] if s.says(Cue.RECOUNTS) and s.says(Cue.DENIES, Cue.TROUBLE)]
    after: Comment = [s for s in _following(comment, claim) if s.clause.text != LOG]
    if any(s.says(Cue.PERSISTS) and s not in story for s in comment) or (after and _restricts(after[0], claim)):
        return True
    if content := _first(after[::-1], Cue.CONTENT):
        after = _following(after, content)
    for s in after:
        if _complains(s) or s.says(Cue.UNTRIED) or (_asks(s) and not s.clause.has(Cue.CLOSES, Cue.CHATS)):
            return True
    settled = _ends_pleased(comment) or _first(comment, Cue.OWNS, Cue.CLOSES, Cue.CONTENT)
    return not settled and _goes_on(after, claim)


def _restricts(statement: Statement, claim: Statement) -> bool:
    """As in "it works if I halve the batch"."""
    clause = statement.clause
    same_sentence = clause.sentence == claim.clause.sentence
    return same_sentence and clause.text.startswith(("if ", "unless ")) and not clause.has(Cue.TO_READERS)


def _goes_on(after: Comment, claim: Statement) -> bool:
    """Whether a further sentence says something that we cannot place. That is how half a fix reads."""
    further = [s for s in after if s.clause.sentence != claim.clause.sentence and s.clause.length > FEW_WORDS]
    placed = {s.clause.sentence for s in further if s.says(*_GOOD_NEWS, *_COURTESY, Cue.RECOUNTS, Cue.CHANGED)}
    return any(s.clause.sentence not in placed and not _asks(s) for s in further)


def _complains(statement: Statement, may_recount: bool = True) -> bool:
    if statement.says(Cue.CONTRASTS):
        return statement.says(Cue.TROUBLE) or not statement.says(*_GOOD_NEWS, Cue.THANKS)
    if may_recount and statement.says(Cue.RECOUNTS, Cue.OWNS):
        return False
    return statement.says(Cue.TROUBLE, Cue.FALLS_SHORT)


def _complains_before(comment: Comment, outcome: Statement) -> bool:
    """A symptom told before a change is the story of the fix; with no change after it, it stands."""
    for statement in comment[comment.index(outcome) :: -1]:
        if statement.says(Cue.TROUBLE, Cue.FALLS_SHORT) and _complains(statement) and statement.clause.text != LOG:
            return True
        if statement.says(Cue.CHANGED, Cue.OWNS):
            break
    return False


def _short_answer(comment: Comment, previous: Comment, gone: bool) -> Statement | None:
    """A "yes" to "did that fix it?" and a "no" to "is it still happening?" both say that it is gone."""
    if_there = _asked(previous, Cue.ASKS_IF_THERE)
    if not comment or if_there == _asked(previous, Cue.ASKS_IF_GONE):
        return None
    return comment[0] if comment[0].clause.has(Cue.NO if if_there == gone else Cue.YES) else None


def _is_housekeeping(comment: Comment, previous: Comment) -> bool:
    """A "fixed!" is about the link if the comment, or the complaint that it answers, is."""
    if any(s.says(Cue.HOUSEKEEPING) and not s.says(Cue.THANKS) for s in comment):
        return True
    apologetic = _first(comment, Cue.APOLOGISES) and any(s.clause.text in ("fixed", "fixed now") for s in comment)
    prompted = _first(previous, Cue.HOUSEKEEPING) or (previous and apologetic)
    return bool(prompted) and not _first(comment, Cue.CEASED, Cue.ANSWERED, Cue.CLOSES, Cue.CONTENT)


def _following(comment: Comment, statement: Statement) -> Comment:
    return comment[comment.index(statement) + 1 :]


def _asked(comment: Comment, *cues: Cue) -> bool:
    return any(_asks(s) and s.clause.has(*cues) and not s.clause.has(Cue.ASKS_HOW) for s in comment)


def _asks(statement: Statement) -> bool:
    return statement.clause.mood is Mood.ASKS


def _first(comment: Comment, *cues: Cue) -> Statement | None:
    return next((statement for statement in comment if statement.says(*cues)), None)
