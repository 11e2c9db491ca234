"""Walk a thread in order: who reported a resolution, and whether anything said afterwards overturns it."""

import re

from parity.triage import prose, reports
from parity.triage.reports import Comment
from parity.triage.statements import Statement, read
from parity.triage.thread import Kind, Post, Thread, Verdict

_SOLVED_TITLE = re.compile(r"\s{0,3}[\[(【](?:solved|resolved|已解决)[\])】]", re.I)


def judge(thread: Thread) -> Verdict:
    verdict = _opening_verdict(thread)
    previous: Comment = ()
    speaker = thread.opening.author
    fix_proposed = False
    for post in thread.replies:
        if post.bot:
            continue
        if post.kind is Kind.RESOLUTION:
            verdict = Verdict(True, post, post.text)
        elif post.kind is Kind.REOPENING:
            verdict = Verdict(False, post, post.text) if verdict.post else verdict
        else:
            parts = read(post.text)
            by_author = post.author is not None and post.author == thread.opening.author
            for part in [part for part in parts if part] or [[]]:
                context = previous if post.author != speaker else ()
                verdict = _after(verdict, post, part, context, by_author, fix_proposed)
            previous, speaker = parts[-1], post.author
            fix_proposed = fix_proposed or reports.names_a_change(previous)
    return verdict


def _opening_verdict(thread: Thread) -> Verdict:
    """The report itself describes the problem, so only an amendment to it or to its title can resolve it."""
    post = thread.opening
    if post.bot:
        return Verdict(False)
    amendments = read(post.text)[1:]
    if amendments and (claim := reports.author_report(amendments[-1], ())):
        return _citing(True, post, claim)
    return Verdict(True, post, thread.title) if _SOLVED_TITLE.match(thread.title) else Verdict(False)


def _after(
    verdict: Verdict, post: Post, comment: Comment, previous: Comment, by_author: bool, fix_proposed: bool
) -> Verdict:
    claim = reports.author_report(comment, previous) if by_author else None
    if claim is None and post.maintainer:
        claim = reports.maintainer_report(comment, fix_proposed)
    if not verdict.resolved:
        return _citing(True, post, claim) if claim else verdict
    if claim and reports.is_outright(claim):
        return verdict
    if not comment:
        return Verdict(False, post, "(a comment that could not be read)")
    against = reports.objection(comment, previous, by_author or post.maintainer, post.maintainer)
    return _citing(False, post, against) if against else verdict


def _citing(resolved: bool, post: Post, statement: Statement) -> Verdict:
    return Verdict(resolved, post, prose.as_written(statement.clause.sentence, post.text))
