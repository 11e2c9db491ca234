"""The fake is only worth its strictness."""

import pytest

from parity.github.client import Client, Settings
from tests.support import openapi
from tests.support.fake_github import FakeGitHub
from tests.support.tools import absent


@pytest.mark.parametrize(
    ("act", "complaint"),
    [
        (lambda client: client.send("POST", "/issues/1/comments", {"body": ["x"]}), "is not of type 'string'"),
        (lambda client: client.send("POST", "/issues/1/comments", {"body": "x", "pin": 1}), "unknown field pin"),
        (lambda client: list(client.items("/issues/1/comments", {"order": "up"})), "unknown parameter order"),
        (lambda client: client.get("/pulls/1"), r"\$.number: 'one' is not of type 'integer'"),
    ],
)
def test_what_breaks_the_description_fails_the_test(act, complaint):
    if not openapi.DESCRIPTION.exists():
        absent("GitHub's OpenAPI description")
    with pytest.raises(AssertionError, match=complaint), FakeGitHub() as github:
        github.route("GET", "/pulls/{pull_number}", lambda request: {"number": "one"})
        with Client(Settings.from_environ(github.environ()), "issues: write") as client:
            act(client)
