"""A thread as the judge sees it, and the judge's answer."""

from dataclasses import dataclass
from enum import Enum, auto

MAINTAINERS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})


class Kind(Enum):
    COMMENT = auto()
    RESOLUTION = auto()  # Needs no reading: a merged pull request that fixes the issue, or the label being put on.
    REOPENING = auto()


@dataclass(frozen=True)
class Post:
    """`author` is None for a deleted account, which is never taken for the issue's author."""

    author: str | None
    text: str
    maintainer: bool = False
    bot: bool = False
    kind: Kind = Kind.COMMENT
    url: str = ""


@dataclass(frozen=True)
class Thread:
    title: str
    opening: Post
    replies: tuple[Post, ...] = ()


@dataclass(frozen=True)
class Verdict:
    """`post` and `sentence` report the resolution or, if it did not stand, overturn it. None if there was neither."""

    resolved: bool
    post: Post | None = None
    sentence: str | None = None


def is_bot_name(login: str | None) -> bool:
    """Apps end in `[bot]`. Many projects also run bots from ordinary accounts, which only the name gives away."""
    name = (login or "").lower()
    return name.endswith(("[bot]", "-bot", "_bot", "-robot", "mergebot", "stalebot")) or name == "github-actions"
