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

_ENOUGH = (Cue.SOLVED, Cue.CEASED, Cue.ANSWERED)
_OUTCOME = (Cue.SUCCEEDS, Cue.ABSENT)
_SETTLED = (Cue.CONTENT, Cue.OWNS, Cue.AGREES, Cue.CLOSES)
_GOOD_NEWS = (*_ENOUGH, *_OUTCOME, *_SETTLED)
_COURTESY = (Cue.THANKS, Cue.CHATS)
_DETAIL = (Cue.RECOUNTS, Cue.MEASURES, Cue.CHANGED)
_STATUS = (Cue.ASKS_IF_GONE, Cue.ASKS_IF_THERE)


def author_report(comment: Comment, previous: Comment) -> Statement | None:
    """Where the author says that the problem is gone."""
    if _is_housekeeping(comment, previous) or _answers_something_else(comment, previous):
        return None
    if _short_answer(comment, previous, gone=False):
        return None
    if answer := _short_answer(comment, previous, gone=True):
        comment = [replace(answer, cues=frozenset({Cue.SOLVED})), *comment[1:]]
    claim = _first(comment, *_ENOUGH) or _implied(comment, _advises(previous))
    return claim if claim and not _is_taken_back(comment, claim) else None


def maintainer_report(comment: Comment, fix_proposed: bool) -> Statement | None:
    """Where a maintainer states that the fix is merged or released."""
    facts = [s for s in comment if s.clause.mood not in (Mood.ASKS, Mood.OFFERS)]
    for s in facts:
        if s.says(Cue.PERSISTS) or s.clause.has(Cue.UNSHIPPED) or (s.says(Cue.HOUSEKEEPING) and s.says(Cue.FIX)):
            return None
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
    if maintainer:
        comment = [s for s in comment if not (_asks(s) and s.clause.has(*_STATUS))]
    if _first(comment, *_ENOUGH):
        comment = [s for s in comment if s.clause.text not in ("same", "same here")]
    if plain := _first(comment, Cue.PERSISTS) or _short_answer(comment, previous, gone=False):
        return plain
    answers = insider and any(map(_asks, previous)) and not _asked(previous, *_STATUS)
    recounts = answers or bool(_first(comment, *_ENOUGH, Cue.OWNS))
    explains = recounts or maintainer
    for s in comment:
        if answers and s.clause.text == LOG:
            continue
        if maintainer and s.clause.has(Cue.UNSHIPPED):
            return s
        if _complains(s, may_recount=recounts) or (_asks(s) and s.clause.has(Cue.ASKS_FOR_HELP)):
            return s
        if not explains and (s.says(Cue.DENIES, Cue.MEASURES) and not s.says(*_GOOD_NEWS) and not _asks(s)):
            return s
    return None if explains else _unfriendly(comment, Cue.UNTRIED)


def _implied(comment: Comment, advised: bool) -> Statement | None:
    """Hints that mean nothing alone: "the outputs match" may describe the baseline, but not after a change."""
    if _first(comment, Cue.UNTRIED):
        return None
    changed, thanks = _first(comment, Cue.CHANGED), _first(comment, Cue.THANKS)
    owns, content = _first(comment, Cue.OWNS), _first(comment, Cue.CONTENT)
    agrees, closes = _first(comment, Cue.AGREES), _first(comment, Cue.CLOSES)
    if content and (changed or closes or thanks or advised):
        return content
    if (outcome := _first(comment, *_OUTCOME)) and not _complains_before(comment, outcome):
        if owns or content or closes or changed or advised:
            return outcome
    if any(_complains(s) for s in comment):
        return None
    if owns and (closes or thanks or (changed and _first(comment, Cue.AGREES, Cue.MEASURES))):
        return owns
    if sum(s.says(Cue.OWNS) for s in comment) > 1:
        return owns
    if closes and (agrees or all(s.says(Cue.CLOSES, *_COURTESY) for s in comment)):
        return closes
    return _pleased_result(comment) if advised else None


def _pleased_result(comment: Comment) -> Statement | None:
    """Advice, then a result in words that no list holds, then thanks. Thanks that come first often precede a "but"."""
    if any(s.clause.mood is not Mood.ASSERTS or s.says(Cue.DENIES) for s in comment) or not _ends_pleased(comment):
        return None
    facts = [s for s in comment if not s.says(Cue.AGREES, *_COURTESY)]
    return _first(facts, Cue.MEASURES) or (_first(facts, Cue.CHANGED) if len(facts) > 1 else None)


def _ends_pleased(comment: Comment) -> bool:
    return any(s.says(Cue.THANKS, Cue.AGREES) for s in comment if s.clause.sentence == comment[-1].clause.sentence)


def _advises(previous: Comment) -> bool:
    """Whether it gives the author something to try, and is not a request for details, a promise or a "me too"."""
    if any(map(_asks, previous)):
        return _asked(previous, Cue.ADVISES, *_STATUS)
    return bool(previous) and not all(s.says(Cue.PERSISTS, Cue.UNTRIED, *_COURTESY) for s in previous)


def _answers_something_else(comment: Comment, previous: Comment) -> bool:
    """ "Does eager mode work?" "Yes, works fine." """
    says_yes = bool(comment) and comment[0].clause.has(Cue.YES)
    news = _first(comment, Cue.CHANGED, Cue.OWNS, Cue.CEASED, Cue.ANSWERED, Cue.FIX)
    return says_yes and not news and any(map(_asks, previous)) and not _advises(previous)


def _is_taken_back(comment: Comment, claim: Statement) -> bool:
    """Being content forgives a drawback that was named before it, but never that the problem persists."""
    after = _following(comment, claim)
    if _first([claim, *after], Cue.PERSISTS) or any(s.says(Cue.PERSISTS) and not s.says(Cue.RECOUNTS) for s in comment):
        return True
    if (
        after
        and after[0].clause.sentence == claim.clause.sentence
        and after[0].clause.text.startswith(("if ", "unless "))
    ):
        return not after[0].clause.has(Cue.TO_READERS)
    if content := _first(after[::-1], Cue.CONTENT):
        after = _following(after, content)
    after = [s for s in after if s.clause.text != LOG]
    later = [s for s in after if s.clause.sentence != claim.clause.sentence and len(s.clause.sentence.split()) > 3]
    if _unfriendly(later, *_DETAIL) and not (
        _ends_pleased(comment) or _first(comment, Cue.OWNS, Cue.CLOSES, Cue.CONTENT)
    ):
        return True
    return any(
        _complains(s) or s.says(Cue.UNTRIED) or (_asks(s) and not s.clause.has(Cue.CLOSES, Cue.CHATS)) for s in after
    )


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


def _unfriendly(comment: Comment, *also_friendly: Cue) -> Statement | None:
    """The start of a sentence in which nothing is known to be harmless."""
    friendly = {s.clause.sentence for s in comment if s.says(*_GOOD_NEWS, *_COURTESY, *also_friendly) or _asks(s)}
    return next((s for s in comment if s.clause.sentence not in friendly), None)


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
    return bool(_first(previous, Cue.HOUSEKEEPING)) and not _first(comment, Cue.CEASED, Cue.ANSWERED, Cue.CLOSES)


def _following(comment: Comment, statement: Statement) -> Comment:
    return comment[comment.index(statement) + 1 :]


def _asked(comment: Comment, *cues: Cue) -> bool:
    return any(_asks(s) and s.clause.has(*cues) for s in comment)


def _asks(statement: Statement) -> bool:
    return statement.clause.mood is Mood.ASKS


def _first(comment: Comment, *cues: Cue) -> Statement | None:
    return next((statement for statement in comment if statement.says(*cues)), None)
