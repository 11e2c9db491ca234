import os
import socket
import time
from dataclasses import replace

import pytest

from parity.baseline import git as git_module
from parity.baseline.commits import Commit, Revisions, find_revisions, repository_root
from parity.errors import MachineError, UsageError
from tests.support.repos import Repo, event_environ


def find(clone, base=None, environ=None):
    return find_revisions(clone.path, base, environ or {})


def advance(repo, count):
    for number in range(count):
        repo.git("commit", "--quiet", "--allow-empty", "--message", f"Step {number}")
    return repo.sha()


def test_with_no_event_and_no_flag_there_is_no_base(origin):
    assert find(origin) == Revisions(Commit(origin.sha(), "main"))


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_the_base_of_a_test_merge_is_its_first_parent_even_when_the_event_lags(origin, tmp_path, depth):
    lagging = origin.sha("HEAD~1")
    pull = origin.pull_request({"model.py": "head"})
    origin.commit({"later.py": ""})
    clone = origin.checkout(tmp_path / "clone", pull.merge, depth=depth)
    before = clone.state()

    found = find(clone, environ=replace(pull, base=lagging).environ(clone))

    assert found == Revisions(Commit(pull.head, "feature"), Commit(pull.base, "main"))
    assert clone.git("show", f"{pull.base}:model.py") == "base"
    assert clone.state() == before


def test_a_commit_made_in_the_job_does_not_hide_the_test_merge(origin, tmp_path):
    pull = origin.pull_request({"model.py": "head"})
    clone = origin.checkout(tmp_path / "clone", pull.merge)
    clone.commit({"model.py": "formatted"})
    assert find(clone, environ=pull.environ(clone)).base.sha == pull.base


@pytest.mark.parametrize(("depth", "moved_on"), [(0, 1), (1, 1), (1, 45)])
def test_the_base_of_a_head_checkout_is_the_merge_base(origin, tmp_path, depth, moved_on):
    fork_point = origin.pull_request({"model.py": "one"}).base
    advance(origin, moved_on)
    pull = origin.pull_request({"model.py": "two"})
    clone = origin.checkout(tmp_path / "clone", pull.head, depth=depth)
    before = clone.state()

    assert find(clone, environ=pull.environ(clone)) == Revisions(
        Commit(pull.head, "feature"), Commit(fork_point, "main")
    )
    assert clone.state() == before


def test_a_head_commit_that_merges_the_base_branch_is_not_taken_for_the_test_merge(origin, tmp_path):
    first = origin.pull_request({"model.py": "head"})
    merged_in = origin.commit({"other.py": ""})
    origin.git("checkout", "--quiet", "feature")
    origin.git("merge", "--quiet", "--no-edit", "main")
    pull = replace(first, head=origin.sha())
    clone = origin.checkout(tmp_path / "clone", pull.head)
    assert find(clone, environ=pull.environ(clone)).base.sha == merged_in


def test_an_older_shared_commit_is_not_taken_while_a_newer_one_is_hidden(origin, tmp_path):
    origin.git("branch", "side")
    newer = origin.commit({"other.py": ""})
    origin.git("checkout", "--quiet", "-b", "feature")
    advance(origin, 5)
    origin.git("checkout", "--quiet", "side")
    origin.commit({"side.py": ""})
    origin.git("checkout", "--quiet", "feature")
    origin.git("merge", "--quiet", "--no-edit", "side")
    pull = origin.pull_request({})
    clone = origin.checkout(tmp_path / "clone", pull.head, depth=4)
    clone.git("fetch", "--quiet", "--depth=2", "origin", newer)
    assert clone.git("merge-base", "HEAD", newer) != newer
    assert find(clone, environ=pull.environ(clone)).base.sha == newer


def test_a_rerun_after_the_merge_does_not_compare_the_head_with_itself(origin, tmp_path):
    pull = origin.pull_request({"model.py": "head"})
    origin.git("merge", "--quiet", "--no-ff", "--no-edit", "feature")
    clone = origin.checkout(tmp_path / "clone", pull.head)
    assert find(clone, environ=pull.environ(clone)).base.sha == pull.base


def test_a_forks_own_main_is_not_the_base_branch(origin, tmp_path):
    base = origin.sha()
    fork = Repo.create(tmp_path / "someone/models")
    fork.git("pull", "--quiet", origin.url, "main")
    fork.commit({"model.py": "broken on the fork's main"})
    pull = replace(fork.pull_request({"other.py": ""}), base=base)
    payload = pull.payload()
    payload["pull_request"]["head"]["repo"] = {"full_name": "someone/models"}
    clone = fork.checkout(tmp_path / "clone", pull.head)
    assert find(clone, environ=event_environ(clone, "pull_request", payload, pull.merge)).base.sha == base


@pytest.mark.parametrize("checked_out", ["merge", "head"])
def test_a_base_that_cannot_be_fetched_is_a_problem_and_not_replaced(origin, tmp_path, checked_out):
    pull = origin.pull_request({"model.py": "head"})
    clone = origin.checkout(tmp_path / "clone", getattr(pull, checked_out))
    clone.git("remote", "set-url", "origin", tmp_path / "gone")

    found = find(clone, environ=pull.environ(clone))

    assert (found.head.sha, found.base) == (pull.head, None)
    assert "fetch-depth: 0" in found.problem


def test_push_and_merge_group(origin, tmp_path):
    before = origin.sha()
    after = advance(origin, 3)
    clone = origin.checkout(tmp_path / "clone", after)

    push = event_environ(clone, "push", {"ref": "refs/heads/main", "before": before, "after": after}, after)
    assert find(clone, environ=push) == Revisions(Commit(after, "main"), Commit(before, "main"))

    group = {"base_sha": before, "base_ref": "refs/heads/main", "head_sha": after, "head_ref": "refs/heads/queue/1"}
    queued = event_environ(clone, "merge_group", {"merge_group": group}, after)
    assert find(clone, environ=queued) == Revisions(Commit(after, "queue/1"), Commit(before, "main"))


@pytest.mark.parametrize(
    ("name", "payload"), [("push", {"before": "0" * 40}), ("workflow_dispatch", {"inputs": None}), ("schedule", {})]
)
def test_events_that_have_no_base(origin, name, payload):
    assert find(origin, environ=event_environ(origin, name, payload, origin.sha())) == Revisions(
        Commit(origin.sha(), "main")
    )


def test_the_flag_overrides_the_event_and_keeps_its_head(origin, tmp_path):
    pull = origin.pull_request({"model.py": "head"})
    clone = origin.checkout(tmp_path / "clone", pull.merge)
    first = origin.sha("main~1")
    assert find(clone, "none", pull.environ(clone)) == Revisions(Commit(pull.head, "feature"))
    assert find(clone, first, pull.environ(clone)) == Revisions(Commit(pull.head, "feature"), Commit(first))


@pytest.mark.parametrize(
    ("ref", "meaning"),
    [
        ("main", "main"),
        ("origin/main", "main"),
        ("refs/heads/main", "main"),
        ("refs/remotes/origin/main", "main"),
        ("v1", "main~1"),
        ("main~1", "main~1"),
        ("HEAD^1", "main"),
        ("HEAD^2", "feature"),
        ("HEAD~2", "main~1"),
        ("refs/pull/1/head", "feature"),
    ],
)
def test_a_named_base_is_fetched_into_a_shallow_clone(origin, tmp_path, ref, meaning):
    origin.git("tag", "--annotate", "--message", "Release", "v1", "main~1")
    clone = origin.checkout(tmp_path / "clone", origin.pull_request({"model.py": "head"}).merge)
    before = clone.state()
    assert find(clone, ref).base == Commit(origin.sha(meaning), ref)
    assert clone.git("cat-file", "-t", origin.sha(meaning)) == "commit"
    assert clone.state() == before


def test_a_full_clone_stays_full(origin, tmp_path):
    clone = origin.checkout(tmp_path / "clone", origin.sha(), depth=0)
    later = advance(origin, 2)
    assert find(clone, later).base.sha == later
    assert clone.git("rev-parse", "--is-shallow-repository") == "false"


@pytest.mark.parametrize(
    "ref", ["mian", "HEAD~9", "--upload-pack=touch ran", "--all", "-h", "main:refs/heads/made", "*", "^HEAD", "f" * 40]
)
def test_a_name_that_is_no_commit_is_a_usage_error_and_stays_text(origin, tmp_path, ref):
    clone = origin.checkout(tmp_path / "clone", origin.sha())
    before = clone.state()
    with pytest.raises(UsageError, match="is not a commit") as raised:
        find(clone, ref)
    assert ref in str(raised.value)
    assert clone.state() == before


def test_outside_a_repository(origin, tmp_path):
    folder = Repo(tmp_path / "plain")
    folder.path.mkdir()
    assert repository_root(folder.path) is None
    assert find(folder) == Revisions(Commit())
    with pytest.raises(UsageError, match="not in a git repository"):
        find(folder, "main")
    pull = origin.pull_request({})
    found = find(folder, environ=pull.environ(folder))
    assert (found.head.sha, found.base) == (pull.head, None)
    assert "not in a git clone" in found.problem


def test_without_git(origin, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert find(origin) == Revisions(Commit())
    with pytest.raises(MachineError, match="needs git"):
        find(origin, "main")


@pytest.mark.parametrize("name", ["pull_request", "push"])
def test_an_event_of_another_repository_is_not_applied(origin, tmp_path, name):
    pull = origin.pull_request({"model.py": "head"})
    clone = origin.checkout(tmp_path / "clone", pull.merge)
    environ = event_environ(clone, name, pull.payload() | {"before": pull.base, "after": pull.merge}, pull.merge)
    for folder, is_problem in ((tmp_path / "elsewhere", False), (clone.path / "second", True)):
        other = Repo.create(folder, {"unrelated.py": ""})
        found = find(other, environ=environ)
        assert (found.head.sha, found.base, bool(found.problem)) == (other.sha(), None, is_problem)


def test_the_default_checkout_of_pull_request_target_is_not_the_pull_request(origin, tmp_path):
    origin.git("merge", "--quiet", "--no-ff", "--no-edit", origin.pull_request({"a.py": ""}, branch="earlier").head)
    pull = origin.pull_request({"model.py": "head"})
    clone = origin.checkout(tmp_path / "clone", pull.base)
    found = find(clone, environ=event_environ(clone, "pull_request_target", pull.payload(), pull.base))
    assert (found.head.sha, found.base) == (pull.base, None)
    assert "not the commit that started" in found.problem


def test_a_subfolder_of_a_linked_worktree_inside_a_git_hook(origin, tmp_path, monkeypatch):
    origin.git("worktree", "add", "--quiet", "-b", "topic", tmp_path / "linked")
    folder = tmp_path / "linked/sub"
    folder.mkdir()
    expected = Revisions(Commit(origin.sha(), "topic"), Commit(origin.sha("HEAD~1"), "HEAD~1"))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "other"))
    assert repository_root(folder) == tmp_path / "linked"
    assert find_revisions(folder, "HEAD~1", {}) == expected


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another user")
def test_a_checkout_of_another_user_is_read_unless_the_folder_is_not_theirs(origin, tmp_path):
    pull = origin.pull_request({"sub/model.py": "head"})
    clone = origin.checkout(tmp_path / "clone", pull.merge)
    for path in (clone.path, *clone.path.rglob("*")):
        os.lchown(path, 12345, 12345)
    assert find(clone, environ=pull.environ(clone)).base.sha == pull.base
    os.chown(clone.path / "sub", 0, 0)
    assert repository_root(clone.path / "sub") is None


def test_a_server_that_never_answers_costs_only_the_time_limit(origin, tmp_path, monkeypatch):
    pull = origin.pull_request({"model.py": "head"})
    clone = origin.checkout(tmp_path / "clone", pull.merge)
    monkeypatch.setattr(git_module, "TRANSFER_SECONDS", 0.5)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        clone.git("remote", "set-url", "origin", f"http://user:s3cret@127.0.0.1:{server.getsockname()[1]}/repo")
        start = time.monotonic()
        problem = find(clone, environ=pull.environ(clone)).problem
    assert time.monotonic() - start < 20
    assert "no answer in 0.5 s" in problem
    assert "s3cret" not in problem
    assert not list((clone.path / ".git").glob("*.lock"))
