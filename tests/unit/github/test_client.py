import math
import time

import pytest

from parity.errors import GitHubError, UsageError
from parity.github.client import ATTEMPTS, Client, RateLimited, Rejected, Settings
from tests.support.fake_github import TOKEN, FakeGitHub, Reply

COMMENTS = "/issues/7/comments"


@pytest.fixture
def github():
    with FakeGitHub() as github:
        yield github


@pytest.fixture
def waits():
    return []


@pytest.fixture
def client(github, waits):
    with Client(Settings.from_environ(github.environ()), "pull-requests: write", waits.append) as client:
        yield client


def post(client):
    return client.create(COMMENTS, {"body": "hello"}, lambda: next(client.items(COMMENTS), None))


def test_the_token_is_not_in_the_settings_repr(github):
    assert TOKEN not in repr(Settings.from_environ(github.environ()))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GITHUB_TOKEN", ""),
        ("GITHUB_TOKEN", "two\nlines"),
        ("GITHUB_REPOSITORY", "models"),
        ("GITHUB_API_URL", "github.example/api/v3"),
        ("GITHUB_API_URL", "https://"),
    ],
)
def test_a_bad_variable_is_named(github, name, value):
    with pytest.raises(UsageError, match=name):
        Settings.from_environ(github.environ() | {name: value})


def test_every_page_is_read_on_enterprise_server():
    with FakeGitHub(prefix="/api/v3") as github:
        for number in range(250):
            github.add_comment(7, str(number))
        settings = Settings.from_environ(github.environ() | {"GITHUB_API_URL": github.url + "/"})
        with Client(settings, "issues: read") as client:
            assert [comment["body"] for comment in client.items(COMMENTS)] == [str(n) for n in range(250)]
        assert len(github.requests) == 3


def test_a_link_to_another_server_is_not_followed(github, client):
    with FakeGitHub() as other:
        link = {"Link": f'<{other.url}/repositories/1{COMMENTS}?page=2>; rel="next"'}
        github.route("GET", "/issues/{issue_number}/comments", lambda request: Reply(200, [], link))
        assert list(client.items(COMMENTS)) == []
        assert [request.query.get("page") for request in github.requests] == [None, "2"]
        assert other.requests == []


@pytest.mark.parametrize("status", [500, 502, None])
def test_an_outage_is_retried_with_longer_waits(github, client, waits, status):
    comment = github.add_comment(7, "old")
    github.fail("PATCH", "/comments", status, times=3)
    client.send("PATCH", f"/issues/comments/{comment['id']}", {"body": "new"})
    assert comment["body"] == "new"
    assert waits == [0.5, 1, 2]


def test_retries_end(github, client):
    github.fail("GET", "", 503, times=math.inf)
    with pytest.raises(GitHubError, match="status 503"):
        list(client.items(COMMENTS))
    assert len(github.requests) == ATTEMPTS


@pytest.mark.parametrize("status", [502, None])
@pytest.mark.parametrize("landed", [True, False])
def test_a_post_happens_once_whether_or_not_it_landed(github, client, status, landed):
    github.fail("POST", "", status, landed=landed)
    assert post(client)["body"] == "hello"
    assert len(github.comments[7]) == 1


@pytest.mark.parametrize("status", [403, 429])
def test_retry_after_is_obeyed(github, client, waits, status):
    github.fail("POST", "", status, headers={"Retry-After": 7})
    post(client)
    assert waits == [7]
    assert len(github.comments[7]) == 1


def test_a_spent_limit_is_waited_for_until_its_reset(github, client, waits):
    github.fail("GET", "", 403, headers={"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 30})
    list(client.items(COMMENTS))
    assert waits == [pytest.approx(30, abs=3)]


def test_a_limit_without_headers_waits_a_minute(github, client, waits):
    github.fail("GET", "", 403, message="You have exceeded a secondary rate limit.")
    list(client.items(COMMENTS))
    assert waits == [60]


@pytest.mark.parametrize(("wait", "requests"), [(3000, 1), (0, ATTEMPTS)])
def test_a_limit_that_does_not_lift_is_an_error(github, client, waits, wait, requests):
    github.fail("GET", "", 429, headers={"Retry-After": wait}, times=math.inf)
    with pytest.raises(RateLimited):
        list(client.items(COMMENTS))
    assert (len(github.requests), sum(waits)) == (requests, 0)


def test_a_403_names_the_permission_and_is_not_retried(github, client):
    headers = {"X-RateLimit-Remaining": 990, "X-RateLimit-Reset": int(time.time()) + 30}
    github.fail("POST", "", 403, message=f"Resource not accessible by {TOKEN}", headers=headers)
    with pytest.raises(Rejected, match="`pull-requests: write`") as raised:
        post(client)
    assert TOKEN not in str(raised.value)
    assert (len(github.requests), client.remaining) == (1, 990)
