"""A thread cut into what the judge weighs: each person's comments, with who speaks and what they answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from parity.triage import prose
from parity.triage.thread import Kind, Post, Thread

_ENDS = 15
_AMENDMENT = re.compile(r"\W{0,4}(?:edit(?:ed)?|upd(?:ate)?|solution|更新|补充)(?: ?\d{1,2})?\s?[\]:：,-]", re.I)


@dataclass(frozen=True)
class Remark:
    """A comment, or the part of it from an "EDIT:" on, which is later than what stands above."""

    post: Post
    by_author: bool
    sentences: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    """What another person said just before."""

    @property
    def role(self) -> str:
        return "author" if self.by_author else "maintainer" if self.post.maintainer else "other"


def remarks(thread: Thread) -> Iterator[Remark]:
    """The report itself describes the problem, so only its last amendment is among them."""
    opening = thread.opening
    if not opening.bot:
        yield from (Remark(opening, True, part) for part in _parts(opening.text)[1:][-1:])
    last = Remark(opening, True)
    for post in thread.replies:
        if post.bot:
            continue
        if post.kind is not Kind.COMMENT:
            yield Remark(post, False)
            continue
        by_author = post.author is not None and post.author == opening.author
        answers = last.sentences if post.author != last.post.author else ()
        for part in [part for part in _parts(post.text) if part] or [()]:
            last = Remark(post, by_author, part, answers)
            yield last


def _parts(markdown: str) -> list[tuple[str, ...]]:
    """The middle of a very long comment is left out."""
    sentences = tuple(prose.sentences(markdown))
    sentences = sentences[:_ENDS] + sentences[_ENDS:][-_ENDS:]
    starts = [index for index, sentence in enumerate(sentences) if _AMENDMENT.match(sentence)]
    return [sentences[start:end] for start, end in pairwise([0, *starts, len(sentences)])]
