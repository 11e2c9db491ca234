"""The open issues of a repository, and the filters that choose among them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from parity.github.client import Client, Json
from parity.github.target import field
from parity.triage.thread import MAINTAINERS, Post, is_bot_name


@dataclass(frozen=True)
class Issue:
    """Names are casefolded, as GitHub compares them. `comments` is None where GitHub did not count them."""

    number: int
    title: str
    opening: Post
    created: datetime | None
    updated: datetime
    comments: int | None
    locked: bool
    labels: frozenset[str]
    milestones: frozenset[str]
    assignees: frozenset[str]

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(
            number=data["number"],
            title=text(data, "title"),
            opening=post(data),
            created=moment(data, "created_at"),
            updated=moment(data, "updated_at") or moment(data, "created_at") or datetime.now(UTC),
            comments=data["comments"] if isinstance(data.get("comments"), int) else None,
            locked=bool(data.get("locked")),
            labels=_names(data.get("labels") or (), "name"),
            milestones=_names([data.get("milestone")], "title"),
            assignees=_names([data.get("assignee"), *(data.get("assignees") or ())], "login"),
        )


@dataclass(frozen=True)
class Filter:
    """Casefolded names, where `*` stands for any."""

    only: frozenset[str] = frozenset()
    excepted: frozenset[str] = frozenset()

    def admits(self, names: frozenset[str]) -> bool:
        offered = names | {"*"} if names else names
        return self.excepted.isdisjoint(offered) and not (self.only and self.only.isdisjoint(offered))


def open_issues(client: Client) -> list[Issue]:
    """Oldest first. All pages are read before anything is written, so that no write can shift them."""
    listed = client.items("/issues", {"state": "open", "sort": "created", "direction": "asc"})
    found = {
        data["number"]: Issue.from_json(data)
        for data in listed
        if isinstance(data.get("number"), int) and data.get("pull_request") is None and data.get("state") != "closed"
    }
    return [found[number] for number in sorted(found)]


def post(data: Json) -> Post:
    """An issue's own text, or a comment."""
    user = data.get("user") or data.get("actor")
    return Post(
        author=text({"user": user}, "user", "login") or None,
        text=text(data, "body"),
        maintainer=text(data, "author_association") in MAINTAINERS,
        bot=is_bot(user),
        url=text(data, "html_url"),
    )


def is_bot(user: object) -> bool:
    """A deleted account is null, and counts as a person."""
    return isinstance(user, dict) and (user.get("type") == "Bot" or is_bot_name(text(user, "login")))


def text(data: Json, *keys: str) -> str:
    value = field(data, *keys)
    return value if isinstance(value, str) else ""


def moment(data: Json, *keys: str) -> datetime | None:
    try:
        when = datetime.fromisoformat(text(data, *keys))
    except ValueError:
        return None
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def _names(items: Iterable[object], key: str) -> frozenset[str]:
    names = (text(item, key) if isinstance(item, dict) else item for item in items)
    return frozenset(name.casefold() for name in names if name and isinstance(name, str))
