"""Walk a thread in order: who reported a resolution, and whether anything said afterwards overturns it."""

import re

from parity.triage import prose
from parity.triage.author import author_report
from parity.triage.clauses import Mood
from parity.triage.comments import Comment, is_outright
from parity.triage.maintainer import maintainer_report, names_a_change
from parity.triage.objections import objection
from parity.triage.statements import Statement, read
from parity.triage.thread import Kind, Post, Thread, Verdict

_SOLVED_TITLE = re.compile(r"\s{0,3}[\[(【](?:solved|resolved|已解决)[\])】]", re.I)


def judge(thread: Thread) -> Verdict:
    verdict = _opening_verdict(thread)
    previous: Comment = ()
    author = speaker = thread.opening.author
    fix_proposed = False
    question = _is_question(thread)
    for post in thread.replies:
        if post.bot:
            continue
        if post.kind is Kind.RESOLUTION:
            verdict = Verdict(True, post, post.text)
        elif post.kind is Kind.REOPENING:
            verdict = Verdict(False, post, post.text) if verdict.post else verdict
        else:
            parts = read(post.text)
            for part in [part for part in parts if part] or [[]]:
                context = previous if post.author != speaker else ()
                claim = author_report(part, context, question) if _is_by(post, author) else None
                if claim is None and post.maintainer:
                    claim = maintainer_report(part, fix_proposed)
                verdict = _after(verdict, post, part, context, claim, author)
            previous, speaker = parts[-1], post.author
            fix_proposed = fix_proposed or names_a_change(previous)
    return verdict


def _is_question(thread: Thread) -> bool:
    opening = (*read(thread.title)[0], *read(thread.opening.text)[0])
    return any(statement.clause.mood is Mood.ASKS for statement in opening)


def _opening_verdict(thread: Thread) -> Verdict:
    """The report itself describes the problem, so only an amendment to it or to its title can resolve it."""
    post = thread.opening
    if post.bot:
        return Verdict(False)
    amendments = read(post.text)[1:]
    if amendments and (claim := author_report(amendments[-1], (), question=False)):
        return _citing(True, post, claim)
    return Verdict(True, post, thread.title) if _SOLVED_TITLE.match(thread.title) else Verdict(False)


def _after(
    verdict: Verdict, post: Post, comment: Comment, previous: Comment, claim: Statement | None, author: str | None
) -> Verdict:
    if not verdict.resolved:
        return _citing(True, post, claim) if claim else verdict
    if claim and is_outright(claim):
        return verdict
    if not comment:
        return Verdict(False, post, "(a comment that could not be read)")
    confirmed = verdict.post is not None and _is_by(verdict.post, author)
    against = objection(comment, previous, _is_by(post, author), post.maintainer, confirmed)
    return _citing(False, post, against) if against else verdict


def _is_by(post: Post, author: str | None) -> bool:
    return author is not None and post.author == author


def _citing(resolved: bool, post: Post, statement: Statement) -> Verdict:
    return Verdict(resolved, post, prose.as_written(statement.clause.sentence, post.text))
