import json

import pytest

from parity.errors import UsageError
from parity.github.forks import refuse_fork_code


def environ(tmp_path, name, source):
    repo = source and {"full_name": source}
    payload = {"pull_request": {"head": {"repo": repo}}, "workflow_run": {"head_repository": repo}}
    (tmp_path / "event.json").write_text(json.dumps(payload))
    return {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(tmp_path / "event.json"), "GITHUB_REPOSITORY": "o/r"}


@pytest.mark.parametrize("name", ["pull_request_target", "workflow_run"])
@pytest.mark.parametrize("source", ["fork/r", "o/fork", None])
def test_a_fork_is_refused_where_the_job_has_secrets(tmp_path, name, source):
    with pytest.raises(UsageError, match=f"`{name}`.*`pull_request`"):
        refuse_fork_code(environ(tmp_path, name, source))


@pytest.mark.parametrize(("name", "source"), [("pull_request_target", "O/r"), ("pull_request", "fork/r"), ("", None)])
def test_other_runs_go_ahead(tmp_path, name, source):
    assert refuse_fork_code(environ(tmp_path, name, source)) is None
