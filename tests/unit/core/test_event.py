import pytest

from parity.core.event import Event, read_event
from parity.errors import UsageError


def test_outside_a_workflow_there_is_no_event():
    assert read_event({}) is None
    assert read_event({"GITHUB_EVENT_NAME": "push"}) == Event("push", {})


def test_absent_and_null_parts_of_a_payload_read_as_none(tmp_path):
    (tmp_path / "event.json").write_text('{"pull_request": {"number": 7, "head": {"ref": "é", "repo": null}}}', "utf-8")
    event = read_event({"GITHUB_EVENT_NAME": "pull_request", "GITHUB_EVENT_PATH": str(tmp_path / "event.json")})
    assert (event.name, event.get("pull_request", "number")) == ("pull_request", 7)
    assert event.text("pull_request", "head", "ref") == "é"
    assert event.text("pull_request", "head", "repo", "full_name") is None
    assert event.text("pull_request", "number") is None


@pytest.mark.parametrize("content", [None, b"", b"{", b"[]", b"\xff"])
def test_an_unreadable_event_names_its_variable(tmp_path, content):
    if content is not None:
        (tmp_path / "event.json").write_bytes(content)
    with pytest.raises(UsageError, match="GITHUB_EVENT_PATH"):
        read_event({"GITHUB_EVENT_NAME": "push", "GITHUB_EVENT_PATH": str(tmp_path / "event.json")})
