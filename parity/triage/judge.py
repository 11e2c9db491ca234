"""Who reported a resolution, and whether anything said afterwards overturns it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from parity.triage import prose
from parity.triage.grammar import is_hedged, short_answer
from parity.triage.remarks import Remark, remarks
from parity.triage.thread import Kind, Post, Thread, Verdict
from parity.triage.weigh import Model, Reading, fitted, strongest

SURE = 0.55
"""The chance from which an issue counts as resolved."""
_FAINT = 0.25
"""The chance from which a report is worth naming the objection to it."""
_OBJECTS = {"author": -1.0, "maintainer": -1.0, "other": 0.0}
"""The log-odds of "still there" from which a remark overturns all before it. Others often tell their own story."""
_CANDIDATE, _PLAINLY = -3.0, 2.0
_LAST_REMARKS, _MOST_LATER = 200, 20
_SOLVED_TITLE = re.compile(r"\s{0,3}[\[(【](?:solved|resolved|已解决)[\])】]", re.I)
_FOREIGN_OR_DISMAYED = re.compile(r"[^\W\d_A-Za-zÀ-ɏ一-鿿]{4}|[👎❌😭😢😞]|:-1:")


def judge(thread: Thread, model: Model | None = None) -> Verdict:
    model = model or fitted()
    said = list(remarks(thread))[-_LAST_REMARKS:]
    if _SOLVED_TITLE.match(thread.title) and not thread.opening.bot:
        said.insert(0, Remark(Post(None, thread.title, kind=Kind.RESOLUTION, url=thread.opening.url), False))
    readings = [model.read(each) for each in said]
    # The network is slow, and has nothing to decide where nobody may have reported anything.
    return verdict(model.read_together(readings) if any(map(may_report, readings)) else readings, model)


def verdict(readings: Sequence[Reading], model: Model) -> Verdict:
    def chance(at: int, alone: bool = False) -> float:
        claim, later = readings[at], readings[at + 1 :][:_MOST_LATER]
        if claim.remark.post.kind is Kind.RESOLUTION:
            return 1.0
        if alone:
            claim, later = replace(claim, in_thread=claim.whole), ()
        if short_answer(claim.remark):
            claim = replace(claim, gone=[_PLAINLY, *claim.gone[1:]], whole=_PLAINLY, in_thread=_PLAINLY)
        return model.chance(claim, later)

    last = max((at for at, each in enumerate(readings) if _objects(each)), default=-1)
    reports = [at for at, each in enumerate(readings) if may_report(each)]
    standing = {at: chance(at) for at in reports if at > last}
    if standing and standing[best := max(standing, key=standing.__getitem__)] >= SURE:
        return _citing(True, readings[best], readings[best].gone)
    if any(chance(at, alone=True) >= _FAINT for at in reports if at < last):
        return _citing(False, readings[last], readings[last].there)
    faded = [at for at, now in standing.items() if now < _FAINT and chance(at, alone=True) >= SURE]
    if faded and (later := readings[faded[0] + 1 :]):
        doubt = min(later, key=lambda each: each.follows)
        return _citing(False, doubt, doubt.there)
    return Verdict(False)


def may_report(reading: Reading) -> bool:
    """Only the author and the maintainers can resolve an issue."""
    remark = reading.remark
    if remark.post.kind is not Kind.COMMENT:
        return remark.post.kind is Kind.RESOLUTION
    if remark.role == "other" or not remark.sentences:
        return False
    best = strongest(reading.gone)
    is_candidate = max(reading.gone[best], reading.whole) > _CANDIDATE and not is_hedged(remark.sentences[best])
    return is_candidate or bool(short_answer(remark))


def _objects(reading: Reading) -> bool:
    """What cannot be read counts too: after a fix, a log or a picture may well show the problem again."""
    remark = reading.remark
    if remark.post.kind is not Kind.COMMENT:
        return remark.post.kind is Kind.REOPENING
    if set(remark.sentences) <= {prose.LOG}:
        return True
    if (is_gone := short_answer(remark)) is not None:
        return not is_gone or max(reading.there[1:], default=_CANDIDATE) >= _OBJECTS[remark.role]
    # Trouble that is told before the good news is history.
    best = strongest(reading.gone)
    since = (
        best + 1 if reading.gone[best] > max(-1, reading.there[best]) and not is_hedged(remark.sentences[best]) else 0
    )
    has_trouble = any(odds >= _OBJECTS[remark.role] for odds in reading.there[since:])
    return has_trouble or any(map(_FOREIGN_OR_DISMAYED.search, remark.sentences[since:]))


def _citing(resolved: bool, reading: Reading, odds: Sequence[float]) -> Verdict:
    post, sentences = reading.remark.post, reading.remark.sentences
    if post.kind is not Kind.COMMENT:
        return Verdict(resolved, post, post.text)
    if set(sentences) <= {prose.LOG}:
        return Verdict(resolved, post, "(a comment that could not be read)")
    return Verdict(resolved, post, prose.as_written(sentences[strongest(odds)], post.text))
