"""Whether a comment that follows a resolution is harmless. What is not known to be harmless is not."""

from parity.triage.comments import (
    COURTESY,
    ENOUGH,
    FEW_WORDS,
    OUTCOME,
    STATUS,
    Comment,
    asked,
    asks,
    complains,
    first,
    is_understood,
    short_answer,
)
from parity.triage.cues import Cue
from parity.triage.prose import LOG
from parity.triage.statements import Statement

# Not OWNS: after a resolution, "I was looking at the wrong column" takes it back.
_HARMLESS = (*ENOUGH, Cue.UNDERSTANDS, Cue.CONTENT, Cue.AGREES, Cue.CLOSES, Cue.THANKS, Cue.CHATS)


def objection(
    comment: Comment, previous: Comment, by_author: bool, maintainer: bool, confirmed: bool
) -> Statement | None:
    """What keeps a comment after the resolution from being harmless.

    `confirmed` is whether the resolution is the author's own word. A fix that is only claimed gets less credit.
    """
    about_the_fix = asked(previous, Cue.ADVISES, *STATUS) or first(previous, Cue.FIXED_IN, Cue.SHIPPED)
    answers = (maintainer or (by_author and confirmed)) and any(map(_is_side_question, previous)) and not about_the_fix
    confirms = bool(first(comment, *ENOUGH))
    comment = [
        s
        for s in comment
        if not (maintainer and asked([s], *STATUS))
        and not (confirms and s.clause.text in ("same", "same here"))
        and not (answers and s.clause.text == LOG)
    ]
    if plain := first(comment, Cue.PERSISTS) or short_answer(comment, previous, gone=False):
        return plain
    for s in comment:
        unshipped = maintainer and not answers and s.clause.has(Cue.UNSHIPPED)
        if unshipped or asked([s], Cue.ASKS_FOR_HELP, *STATUS) or complains(s, may_recount=answers or confirms):
            return s
    if answers or (maintainer and confirmed):
        return None
    if confirms:
        return next((s for s in comment if not (is_understood(s) or asks(s))), None)
    return _unfamiliar([s for s in comment if not (maintainer and _is_delivery(s))])


def _unfamiliar(comment: Comment) -> Statement | None:
    """A clause that is not known to be harmless. Only a few words that ride on a harmless one are let through."""
    # "JPEG goes through another function" is good news only from someone who sounds pleased.
    pleased = OUTCOME if first(comment, *COURTESY, Cue.CHEERS, Cue.CLOSES) else ()
    harmless = [s for s in comment if s.says(*_HARMLESS, *pleased, Cue.UNTRIED) or _is_side_question(s)]
    for s in comment:
        rides = any(other.clause.sentence == s.clause.sentence for other in harmless)
        if s not in harmless and (not rides or s.says(Cue.DENIES, Cue.MEASURES) or s.clause.length > FEW_WORDS):
            return s
    return None


def _is_side_question(statement: Statement) -> bool:
    """A yes-or-no question about "it" tends to doubt the fix: "is it holding?", "did you run it on 3.12?"."""
    clause = statement.clause
    about_it = not {"it", "this"}.isdisjoint(clause.text.split())
    return asks(statement) and (not about_it or clause.has(Cue.ASKS_DETAIL, Cue.CHATS, Cue.CLOSES))


def _is_delivery(statement: Statement) -> bool:
    return statement.clause.has(Cue.DELIVERY) and not statement.says(Cue.DENIES, Cue.RECOUNTS)
