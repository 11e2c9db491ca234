"""Threads saved as JSON lines, for judging offline."""

from pathlib import Path

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from parity.errors import UsageError
from parity.triage.thread import MAINTAINERS, Post, Thread, is_bot_name


class _SavedPost(BaseModel):
    """The other names are those of `gh` and of the REST API."""

    author: str | None = Field(
        None, validation_alias=AliasChoices(AliasPath("author", "login"), "author", AliasPath("user", "login"))
    )
    association: str | None = Field(
        None, validation_alias=AliasChoices("association", "authorAssociation", "author_association")
    )
    bot: bool | None = None
    body: str | None = None

    def post(self) -> Post:
        maintainer = (self.association or "").upper() in MAINTAINERS
        login = self.author and self.author.lower()
        return Post(login, self.body or "", maintainer, bot=self.bot or is_bot_name(self.author))


class _SavedThread(_SavedPost):
    id: str | int
    title: str | None = None
    comments: list[_SavedPost] | None = None


def load_threads(path: Path) -> list[tuple[str | int, Thread]]:
    """Each thread with its id. The whole file is checked first, so that a bad line leaves no partial output."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path after --threads.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8, with one JSON thread a line.") from None
    if lines[0].lstrip().startswith("["):
        raise UsageError(f"{path} holds a JSON array. Give each thread a line of its own, as `jq -c '.[]'` does.")
    return [_parse(line, f"{path}:{number}") for number, line in enumerate(lines, 1) if line.strip()]


def _parse(line: str, where: str) -> tuple[str | int, Thread]:
    try:
        saved = _SavedThread.model_validate_json(line)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "the line"
        raise UsageError(
            f"{where}: {field}: {fault['msg']}. Write one JSON object a line, with id, author and comments."
        ) from None
    replies = tuple(comment.post() for comment in saved.comments or ())
    return saved.id, Thread(saved.title or "", saved.post(), replies)
