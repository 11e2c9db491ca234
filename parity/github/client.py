"""One repository's REST API, through PyGithub, with retries that are bounded and never duplicate a write.

PyGithub's own retries repeat a POST blindly, and its objects fetch missing fields one request at a time and follow
URLs from payloads. So this uses its requester, and replies stay plain JSON.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from github import Auth, Github, GithubException

from parity.errors import GitHubError, UsageError

Json = dict[str, Any]
Query = Mapping[str, str | int]

ATTEMPTS = 5
FIRST_BACKOFF = 0.5
PATIENCE = 150.0
"""The most seconds that one request waits for rate limits, in all."""
UNANNOUNCED_LIMIT_WAIT = 60.0
PAGE_SIZE = 100


class Rejected(GitHubError):
    """GitHub answered with a 4xx status: asking again would not help."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(GitHubError):
    """The token's limit does not lift soon enough to wait for it."""


class _Outage(Exception):
    """A 5xx status or a broken connection. A write may have landed all the same."""


@dataclass(frozen=True)
class Settings:
    token: str = field(repr=False)
    repository: str
    api_url: str = "https://api.github.com"

    @classmethod
    def from_environ(cls, environ: Mapping[str, str]) -> Self:
        token = (environ.get("GITHUB_TOKEN") or environ.get("GH_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise UsageError(
                "GITHUB_TOKEN is not set to a token. In a workflow, add `GITHUB_TOKEN: ${{ github.token }}` "
                "under the step's `env:`."
            )
        repository = environ.get("GITHUB_REPOSITORY", "")
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
            raise UsageError(f"GITHUB_REPOSITORY is {repository!r}. Set it to `owner/name`.")
        api_url = (environ.get("GITHUB_API_URL") or cls.api_url).rstrip("/")
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", api_url):
            raise UsageError(f"GITHUB_API_URL is {api_url!r}. Set it to a URL such as https://HOST/api/v3.")
        return cls(token, repository, api_url)


class Client:
    """Paths are relative to the repository, such as `/issues/7/comments`. Every failure is a GitHubError."""

    def __init__(self, settings: Settings, permission: str, sleep: Callable[[float], None] = time.sleep) -> None:
        """`permission` is the line under a workflow's `permissions:` that the caller needs. A 403 names it."""
        self.settings = settings
        self.remaining: int | None = None
        """Requests left in the token's hour, as of the last reply that said so."""
        self._permission = permission
        self._sleep = sleep
        self._owners: dict[bool, str] = {}
        self._github = Github(
            auth=Auth.Token(settings.token),
            base_url=settings.api_url,
            user_agent="onnx-parity",
            timeout=30,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._github.close()

    def get(self, path: str) -> Json:
        return _object(self._request("GET", path)[1])

    def pages(self, path: str, query: Query | None = None) -> Iterator[list[Json]]:
        """Each page costs one request, made only when the page is asked for."""
        wanted: Query | None = {"per_page": PAGE_SIZE, **(query or {})}
        while wanted is not None:
            headers, page = self._request("GET", path, query=wanted)
            if not isinstance(page, list):
                raise GitHubError(f"GET {path} did not answer with a list. Check GITHUB_API_URL.")
            yield [item for item in page if isinstance(item, dict)]
            following = _next_page(headers)
            wanted = None if following == wanted else following

    def items(self, path: str, query: Query | None = None) -> Iterator[Json]:
        for page in self.pages(path, query):
            yield from page

    def send(self, verb: Literal["POST", "PATCH", "DELETE"], path: str, body: Json | None = None) -> Json:
        """A write that does no harm when it is repeated, such as an edit or adding a label."""
        return _object(self._request(verb, path, body=body)[1])

    def create(self, path: str, body: Json, landed: Callable[[], Json | None]) -> Json:
        """A POST that must happen once. After an outage, `landed` looks for its result before it is sent again."""
        created = _object(self._request("POST", path, body=body, landed=landed)[1])
        if isinstance(author := _object(created.get("user")).get("login"), str):
            self._owners[author.endswith("[bot]")] = author
        return created

    def is_token_owner(self, login: str) -> bool:
        """`/user` is closed to an app's token, and only GraphQL names its bot.

        Where GitHub does not say, this is false until `create` has shown whom the token writes as.
        """
        is_bot = login.endswith("[bot]")
        if is_bot not in self._owners:
            requester = self._github.requester
            try:
                if is_bot:
                    reply = requester.graphql_query("{ viewer { login } }", {})[1]["data"]["viewer"]
                else:
                    reply = requester.requestJsonAndCheck("GET", "/user")[1]
                self._owners[is_bot] = reply["login"]
            except (GithubException, OSError, ValueError, LookupError, TypeError):
                self._owners[is_bot] = ""
        return login == self._owners[is_bot]

    def _request(
        self,
        verb: str,
        path: str,
        *,
        query: Query | None = None,
        body: Json | None = None,
        landed: Callable[[], Json | None] = lambda: None,
    ) -> tuple[Json, Any]:
        for attempt in range(ATTEMPTS):
            try:
                return self._within_limits(verb, path, query, body)
            except _Outage as outage:
                problem = str(outage)
            if attempt < ATTEMPTS - 1:
                self._sleep(FIRST_BACKOFF * 2**attempt)
            if (found := landed()) is not None:
                return {}, found
        raise GitHubError(
            f"{verb} {path} failed {ATTEMPTS} times at {self.settings.api_url}, last with: {problem}. "
            "Run the job again when GitHub is reachable."
        )

    def _within_limits(self, verb: str, path: str, query: Query | None, body: Json | None) -> tuple[Json, Any]:
        waited = 0.0
        for attempt in range(ATTEMPTS):
            status, headers, data = self._once(verb, path, query, body)
            if status < 300:
                return headers, data
            message = self._redacted(_message(data))
            wait = _limit_wait(status, headers, message)
            if wait is None:
                raise Rejected(f"GitHub answered {verb} {path} with {status}: {message}.{self._remedy(status)}", status)
            waited += wait
            if waited > PATIENCE or attempt == ATTEMPTS - 1:
                break
            self._sleep(wait)
        raise RateLimited(f"The token is over GitHub's rate limit for another {wait:.0f} s. Run the job again later.")

    def _once(self, verb: str, path: str, query: Query | None, body: Json | None) -> tuple[int, Json, Any]:
        url = f"/repos/{self.settings.repository}{path}"
        try:
            status = 200
            headers, data = self._github.requester.requestJsonAndCheck(verb, url, dict(query or {}), input=body)
        except GithubException as error:
            status, headers, data = error.status, dict(error.headers or {}), error.data
        except (OSError, ValueError) as error:  # What requests raises, and JSON that was cut short.
            raise _Outage(self._redacted(str(error))) from None
        except RuntimeError as error:  # A redirect that PyGithub will not follow.
            raise GitHubError(f"{error}. Check GITHUB_API_URL.") from None
        if (remaining := _number(headers, "x-ratelimit-remaining")) is not None:
            self.remaining = int(remaining)
        if status >= 500:
            raise _Outage(f"status {status}")
        return status, headers, data

    def _remedy(self, status: int) -> str:
        return {
            401: " The token is wrong or has expired: pass a valid one.",
            403: f" Give the job `{self._permission}` under `permissions:`.",
            404: f" Check that it exists in {self.settings.repository}, and that the job has `{self._permission}`.",
        }.get(status, "")

    def _redacted(self, text: str) -> str:
        return " ".join(text.replace(self.settings.token, "***").split())[:300].rstrip(".")


def _object(data: Any) -> Json:
    return data if isinstance(data, dict) else {}


def _message(data: Any) -> str:
    reply = _object(data)
    return f"{reply.get('message') or 'no message'} {reply.get('errors') or ''}"


def _number(headers: Json, name: str) -> float | None:
    value = str(headers.get(name, ""))
    return float(value) if re.fullmatch(r"\d+(\.\d+)?", value) else None


def _limit_wait(status: int, headers: Json, message: str) -> float | None:
    """Seconds until a rate limit lifts, or None where the refusal is not one."""
    if status not in (403, 429):
        return None
    if (wait := _number(headers, "retry-after")) is not None:
        return wait
    reset = _number(headers, "x-ratelimit-reset")
    if _number(headers, "x-ratelimit-remaining") == 0 and reset is not None:
        return max(reset - time.time(), 0) + 1
    return UNANNOUNCED_LIMIT_WAIT if status == 429 or "rate limit" in message.lower() else None


def _next_page(headers: Json) -> Query | None:
    """Only the link's query is used, so that the token goes to no other address."""
    link = re.search(r'<([^>]*)>;\s*rel="next"', headers.get("link", ""))
    return dict(parse_qsl(urlsplit(link[1]).query)) if link else None
