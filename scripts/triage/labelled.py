"""What the classifiers are fitted to. All of it is model-labelled.

A line of `labels.txt` has a thread's name; `resolved` or `open`, with `?` if a second labelling did not confirm that;
`fit` or `aside`; and tags. `+3.1` says that the first sentence of the third comment reports the problem as gone, and
`-3.1` that it is still there. Sentences are counted as `prose.sentences` cuts them.

`threads.txt` is model-written. `= R` or `= O` starts a resolved or an open thread; each comment begins with who speaks
(author, maintainer, other), and its tags stand in the text.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import archives

from parity.triage import prose
from parity.triage.remarks import Remark
from parity.triage.saved import load_threads
from parity.triage.thread import Post, Thread

WRITTEN = Path(__file__).parents[2] / "tests/unit/triage/threads/development.jsonl"
_SHOWN_COMMENTS, _SHOWN_FIRST, _SHOWN_LAST = 8, 4, 3


@dataclass(frozen=True)
class Labelled:
    name: str
    thread: Thread
    resolved: bool
    clear: bool
    aside: bool
    tags: frozenset[str]

    @property
    def project(self) -> str:
        return project_of(self.name)

    @property
    def origin(self) -> str:
        """The project or, of written threads, "Chinese", "tests" for those about exports, and "written"."""
        if not self.project and any(re.search("[一-鿿]", post.text) for post in self.thread.replies):
            return "Chinese"
        return self.project or ("written" if self.name.startswith("written-") else "tests")

    def tagged(self, remark: Remark) -> Iterator[tuple[int, bool, bool]]:
        """The sentences that were shown for tagging: the place of each, and whether it says gone, or still there."""
        spoken = [(number, post) for number, post in enumerate(self.thread.replies, 1) if not post.bot]
        for comment in (number for number, post in spoken[-_SHOWN_COMMENTS:] if post is remark.post):
            said = [each for each in enumerate(prose.sentences(remark.post.text), 1) if each[1] != prose.LOG]
            for number, sentence in dict(said[:_SHOWN_FIRST] + said[-_SHOWN_LAST:]).items():
                if sentence in remark.sentences:
                    gone, there = (f"{sign}{comment}.{number}" in self.tags for sign in "+-")
                    yield remark.sentences.index(sentence), gone, there

    def settles(self, remark: Remark) -> int:
        """Whether this remark settled the issue, or -1 if that is not known or not the speaker's to do."""
        if remark.role == "other" or not self.clear:
            return -1
        return max((int(gone and self.resolved) for _, gone, _ in self.tagged(remark)), default=-1)


def project_of(name: str) -> str:
    """Empty for a thread that a model wrote."""
    source = archives.SOURCES.get(name.partition("#")[0])
    return source.project if source else ""


def load(real: Mapping[str, Thread]) -> list[Labelled]:
    threads = dict([*real.items(), *load_threads(WRITTEN)])
    lines = Path(__file__).with_name("labels.txt").read_text().splitlines()
    return [*_written()] + [
        Labelled(name, threads[name], label.startswith("resolved"), "?" not in label, use == "aside", frozenset(tags))
        for name, label, use, *tags in map(str.split, lines)
    ]


def _written() -> Iterator[Labelled]:
    text = Path(__file__).with_name("threads.txt").read_text(encoding="utf-8")
    for number, block in enumerate(re.split(r"^= ", text, flags=re.M)[1:]):
        label, *lines = block.splitlines()
        posts, tags = [], set()
        for comment, line in enumerate(lines, 1):
            said: list[str] = []
            for part in line[3:].split(" | "):
                own = prose.sentences(re.sub(r"\[[-+]\]", "", part))
                tags |= {f"{sign}{comment}.{len(said) + 1}" for sign in "+-" if f"[{sign}]" in part and own}
                said += own
            posts.append(Post(line[0], "\n".join(said), maintainer=line[0] == "m"))
        thread = Thread("", Post("a", ""), tuple(posts))
        yield Labelled(f"written-{number}", thread, label == "R", True, False, frozenset(tags))
