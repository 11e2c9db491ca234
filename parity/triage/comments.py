"""Questions to ask of a comment, which is a sequence of statements.

`previous` is always the comment that another person wrote just before, and empty if there is none.
"""

from collections.abc import Sequence

from parity.triage.clauses import Mood
from parity.triage.cues import Cue
from parity.triage.statements import Statement

Comment = Sequence[Statement]

FEW_WORDS = 4
_CONTINUATIONS = ("and ", "so ", "which ", "even ", "as ", "in ", "after ")
_CONDITIONS = ("i guess", "i suppose", "if ", "unless ", "until ", "when ", "as long as ", "provided ")

ENOUGH = (Cue.SOLVED, Cue.CEASED, Cue.ANSWERED)
OUTCOME = (Cue.SUCCEEDS, Cue.ABSENT)
SETTLED = (Cue.CONTENT, Cue.OWNS, Cue.AGREES, Cue.CLOSES)
GOOD_NEWS = (*ENOUGH, *OUTCOME, *SETTLED, Cue.UNDERSTANDS)
COURTESY = (Cue.THANKS, Cue.APOLOGISES, Cue.CHATS)
STATUS = (Cue.ASKS_IF_GONE, Cue.ASKS_IF_THERE)


def first(comment: Comment, *cues: Cue) -> Statement | None:
    return next((statement for statement in comment if statement.says(*cues)), None)


def following(comment: Comment, statement: Statement) -> Comment:
    return comment[comment.index(statement) + 1 :]


def asks(statement: Statement) -> bool:
    return statement.clause.mood is Mood.ASKS


def asked(comment: Comment, *cues: Cue) -> bool:
    return any(asks(s) and s.clause.has(*cues) and not s.clause.has(Cue.ASKS_HOW) for s in comment)


def mentions(comment: Comment, *cues: Cue) -> bool:
    """In any mood."""
    return any(statement.clause.has(*cues) for statement in comment)


def complains(statement: Statement, may_recount: bool = True) -> bool:
    if statement.says(Cue.CONTRASTS) and not asks(statement):
        return statement.says(Cue.TROUBLE) or not statement.says(*GOOD_NEWS, Cue.THANKS)
    if may_recount and statement.says(Cue.RECOUNTS, Cue.OWNS):
        return False
    return statement.says(Cue.TROUBLE, Cue.FALLS_SHORT)


def short_answer(comment: Comment, previous: Comment, gone: bool) -> Statement | None:
    """A "yes" to "did that fix it?" and a "no" to "is it still happening?" both say that it is gone."""
    if_there = asked(previous, Cue.ASKS_IF_THERE)
    if not comment or if_there == asked(previous, Cue.ASKS_IF_GONE):
        return None
    return comment[0] if comment[0].clause.has(Cue.NO if if_there == gone else Cue.YES) else None


def restricts(statement: Statement, claim: Statement) -> bool:
    """As in "it works if I halve the batch"."""
    clause = statement.clause
    same_sentence = clause.sentence == claim.clause.sentence
    return same_sentence and clause.text.startswith(_CONDITIONS) and not clause.has(Cue.TO_READERS)


def is_understood(statement: Statement) -> bool:
    """Good news, courtesy, the story of the fix, or too few words to take anything back."""
    return statement.clause.length < 3 or statement.says(*GOOD_NEWS, *COURTESY, Cue.RECOUNTS, Cue.CHANGED)


def continues(statement: Statement) -> bool:
    """Joined on by a word that keeps the drift of the sentence. A contrast takes a "but" or a fresh start."""
    return statement.clause.text.startswith(_CONTINUATIONS)


def is_outright(claim: Statement) -> bool:
    """Said in so many words. A mere hint does not excuse the rest of a comment from being harmless."""
    return claim.says(*ENOUGH, Cue.CONTENT, Cue.FIXED_IN, Cue.SHIPPED)
