"""Whether a maintainer's comment reports a fix that has shipped."""

from parity.triage.clauses import REFERENCE, Mood
from parity.triage.comments import STATUS, Comment, asked, asks, continues, first, following, is_understood, restricts
from parity.triage.cues import Cue
from parity.triage.statements import Statement


def maintainer_report(comment: Comment, fix_proposed: bool) -> Statement | None:
    """Where a maintainer states that the fix is merged or released."""
    facts = [s for s in comment if s.clause.mood not in (Mood.ASKS, Mood.OFFERS)]
    for s in facts:
        if s.says(Cue.PERSISTS) or s.clause.has(Cue.UNSHIPPED) or (s.says(Cue.HOUSEKEEPING) and s.says(Cue.FIX)):
            return None
    if any(map(asks, comment)) and not asked(comment, Cue.ADVISES, *STATUS):
        return None  # Whoever still asks for details is not sure that this was the bug.
    named = any(s.says(Cue.FIX, Cue.CEASED) and not s.says(Cue.ANSWERED) for s in facts)
    implied = (fix_proposed or names_a_change(comment)) and not any(map(_hedges, comment))
    claim = first(facts, Cue.FIXED_IN) or (first(facts, Cue.SHIPPED) if named or implied else None)
    if claim is None or any(_is_caveat(s, claim) for s in following(facts, claim)):
        return None
    return claim


def names_a_change(comment: Comment) -> bool:
    """A fix, a pull request or a commit: what a later "merged" refers to."""
    return any(s.clause.has(Cue.FIX) or REFERENCE in s.clause.text for s in comment)


def _hedges(statement: Statement) -> bool:
    clause = statement.clause
    return clause.has(Cue.ADVISES) or (clause.has(Cue.FIX, Cue.SUCCEEDS) and clause.mood is not Mood.ASSERTS)


def _is_caveat(statement: Statement, claim: Statement) -> bool:
    """Whatever follows a fix and is not what it does, how to get it, or a courtesy."""
    clause = statement.clause
    if restricts(statement, claim) or clause.has(Cue.NEEDS) or {Cue.CONTRASTS, Cue.TROUBLE} <= statement.cues:
        return True
    return not (is_understood(statement) or continues(statement) or clause.has(Cue.FIX, Cue.SHIPPED, Cue.DELIVERY))
