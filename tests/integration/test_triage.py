"""`onnx-parity triage` against the fake GitHub, over real HTTP."""

import os
import random
import re
import subprocess
import sys

import cmarkgfm
import pytest

from parity.cli import main
from tests.support.fake_github import BOT, FakeGitHub, error, person
from tests.support.fake_issues import MAINTAINER, STALE_BOT, FakeIssues

LABEL = "reported-resolved"
SOLVED = "Upgrading fixed it, thanks."
UNSOLVED = "Thanks, I will try that tomorrow."


@pytest.fixture
def summary(tmp_path):
    return tmp_path / "summary.md"


def serve(monkeypatch, summary, validate):
    with FakeGitHub(validate=validate) as github:
        for name, value in (github.environ() | {"GITHUB_STEP_SUMMARY": str(summary)}).items():
            monkeypatch.setenv(name, value)
        for name in ("GITHUB_RUN_NUMBER", "GITHUB_ACTIONS"):
            monkeypatch.delenv(name, raising=False)
        yield FakeIssues(github)


@pytest.fixture
def repo(monkeypatch, summary):
    """Held to GitHub's OpenAPI description."""
    yield from serve(monkeypatch, summary, validate=True)


@pytest.fixture
def bare_repo(monkeypatch, summary):
    """Its replies have only the fields that the test gives."""
    yield from serve(monkeypatch, summary, validate=False)


def triage(*flags):
    assert main(["triage", *flags]) == 0


def test_labels_once_then_unlabels_when_the_problem_returns(repo, summary):
    solved, _ = repo.open(SOLVED), repo.open(UNSOLVED)
    evidence = repo.github.comments[solved][0]["html_url"]

    triage("--comment")
    writes = [("POST", "/labels"), ("POST", "/issues/1/labels"), ("POST", "/issues/1/comments")]
    assert repo.github.writes() == writes
    assert f"({evidence})" in repo.github.comments[solved][-1]["body"]
    assert SOLVED in summary.read_text()

    repo.say(solved, "Thanks, this helped me too.", person("passer-by"))
    triage("--comment")
    assert repo.github.writes() == writes

    repo.say(solved, "It is back in 2.1.", person("passer-by"))
    triage("--comment")
    assert repo.with_label() == set()
    assert "It is back in 2.1." in summary.read_text()

    repo.say(solved, "2.2 fixed it.")
    triage("--comment", "--days=0")
    assert repo.with_label() == {solved}
    assert repo.github.writes().count(("POST", "/issues/1/comments")) == 1


def test_a_label_that_a_person_removed_stays_off(repo):
    number = repo.open(SOLVED)
    repo.label(number, LABEL, BOT, days=50)
    repo.unlabel(number, LABEL, MAINTAINER, days=45)
    triage()
    assert repo.github.writes() == []


def test_a_label_put_on_by_hand_yields_only_to_a_later_report(repo):
    number = repo.open(SOLVED, "Still broken.")
    repo.label(number, LABEL, days=5)
    triage()
    assert repo.with_label() == {number}
    repo.say(number, "Still broken.")
    triage()
    assert repo.with_label() == set()


def test_only_people_keep_an_issue_active(repo):
    nudged, thanked, assigned, edited, young = (repo.open(SOLVED, days=days) for days in (90, 90, 90, 90, 20))
    repo.say(nudged, "Is this still relevant, @reporter?", STALE_BOT, days=2)
    repo.happen(nudged, "mentioned", days=2)
    repo.say(thanked, "Thanks!", days=10)
    repo.happen(assigned, "assigned", days=10, assignee=MAINTAINER)
    repo.issues[edited]["updated_at"] = repo.issues[thanked]["updated_at"]
    triage()
    assert repo.with_label() == {nudged}
    triage("--days=7")
    assert repo.with_label() == {nudged, thanked, assigned, edited, young}


def test_a_merged_pull_request_that_says_it_fixes_the_issue(repo):
    fixed, unmerged, forked, mentioned, fresh, reopened, disputed = (repo.open() for _ in range(7))
    repo.pull_request(fixed, f"Fixes #{fixed}")
    repo.pull_request(unmerged, f"Fixes #{unmerged}", merged_days=None)
    repo.pull_request(forked, f"Fixes #{forked}", repository="someone/models")
    repo.pull_request(mentioned, f"Related to #{mentioned}. Fixes #{mentioned}0")
    repo.pull_request(fresh, f"Fixes #{fresh}", merged_days=3)
    for number in (reopened, disputed):
        repo.pull_request(number, f"Fixes #{number}")
    repo.happen(reopened, "reopened", days=50)
    repo.say(disputed, "Same error on main.", days=50)
    triage()
    assert repo.with_label() == {fixed}


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--only-labels=Bug, question", {1}),
        ("--except-labels=bug", {2, 3, 4}),
        ("--only-milestones=v2", {2}),
        ("--except-milestones=*", {1, 3, 4}),
        ("--only-assignees=*", {3}),
        ("--except-assignees=maintainer", {1, 2, 4}),
        ("--only-labels=", {1, 2, 3, 4}),
    ],
)
def test_filters_and_pull_requests(bare_repo, flag, expected):
    for fields in ({"labels": [{"name": "bug"}]}, {"milestone": {"title": "V2"}}, {"assignees": [MAINTAINER]}, {}):
        bare_repo.open(SOLVED, **fields)
    bare_repo.open(SOLVED, pull_request={})
    triage(flag)
    assert bare_repo.with_label() == expected


def test_a_dry_run_lists_the_sentence_as_text_and_writes_nothing(bare_repo, summary, capsys):
    bare_repo.open("Solved, thanks @team ##[group]x", title="a | <img src=x> [b](https://x.example)")
    triage("--dry-run", "--comment")
    assert bare_repo.github.writes() == []
    assert "#1 would label: Solved, thanks @team ## [group]x" in capsys.readouterr().out
    page = cmarkgfm.github_flavored_markdown_to_html(summary.read_text())
    assert page.count("<td>") == 4
    assert page.count("<a ") == 1
    assert "&lt;img" in page
    assert "@team" not in page


def test_a_label_with_awkward_characters(repo):
    name = "état: done/maybe?"
    number = repo.open(SOLVED)
    triage("--label", name)
    assert repo.with_label(name) == {number}
    repo.say(number, "Still broken.")
    triage("--label", name)
    assert repo.with_label(name) == set()


def test_reads_every_page_of_a_long_thread(bare_repo):
    bare_repo.open(SOLVED, *["Thanks!"] * 150, "Still broken.")
    solved = bare_repo.open(*["Any news?"] * 150, SOLVED)
    triage()
    assert bare_repo.with_label() == {solved}


@pytest.mark.parametrize(
    ("every", "step", "runs"),
    [(131, 1, 8), (5, 1, 8), pytest.param(131, 0, 20, marks=pytest.mark.slow), (5, 0, 10), (1, None, 10)],
)
def test_repeated_runs_reach_every_issue_within_the_limit(bare_repo, monkeypatch, capsys, every, step, runs):
    """`step` is what each run adds to the run number, which is unset if that is None."""
    monkeypatch.setattr("parity.triage.order.random", random.Random(0))
    numbers = [bare_repo.open(UNSOLVED if index % every else SOLVED) for index in range(1, 401)]
    solved = {number for number in numbers if number % every == 0}
    for run in range(runs):
        if step is not None:
            monkeypatch.setenv("GITHUB_RUN_NUMBER", str(17 + step * run))
        bare_repo.new_hour(180)
        bare_repo.github.requests.clear()
        triage()
        assert len(bare_repo.github.requests) < 170
        read = sum(request.path.endswith("/timeline") for request in bare_repo.github.requests)
        assert f"{400 - read} not reached" in capsys.readouterr().out
        if bare_repo.with_label() == solved:
            break
    assert run > 0
    assert bare_repo.with_label() == solved


def test_a_limit_that_strikes_unannounced_ends_the_run_cleanly(bare_repo, summary):
    for _ in range(5):
        bare_repo.open(SOLVED)
    bare_repo.github.fail("GET", "timeline", 429, headers={"retry-after": "3000"}, skip=2)
    triage()
    assert len(bare_repo.with_label()) == 2
    assert "3 not reached" in summary.read_text()


def test_a_short_limit_is_waited_out_and_an_outage_duplicates_no_comment(bare_repo):
    number = bare_repo.open(SOLVED)
    bare_repo.github.fail("GET", "timeline", 403, headers={"retry-after": "0"})
    bare_repo.github.fail("POST", "comments", 502, landed=True)
    triage("--comment")
    assert bare_repo.with_label() == {number}
    assert len(bare_repo.github.comments[number]) == 2


def test_a_read_only_token_names_the_permission(bare_repo, summary, capsys):
    bare_repo.open(SOLVED)
    bare_repo.github.fail("POST", "labels", 403, message="Resource not accessible by integration")
    assert main(["triage"]) == 3
    assert "issues: write" in capsys.readouterr().err
    assert "Labelled 0" in summary.read_text()


def test_deleted_accounts_null_bodies_and_vanished_issues(bare_repo, capsys):
    ghost = bare_repo.open(user=None, body=None, title=None, labels=[], assignees=None, milestone=None)
    bare_repo.say(ghost, SOLVED, user=None, days=80)
    solved = bare_repo.open(None, SOLVED, body=None)
    vanished = bare_repo.open(SOLVED)
    bare_repo.github.fail("GET", f"/issues/{vanished}/", 410, times=2)
    triage()
    assert bare_repo.with_label() == {solved}
    assert "1 could not be read" in capsys.readouterr().out


def test_a_server_with_no_timelines(bare_repo):
    solved, removed = bare_repo.open(SOLVED), bare_repo.open(SOLVED)
    bare_repo.label(removed, LABEL, BOT, days=50)
    bare_repo.unlabel(removed, LABEL, days=45)
    github = bare_repo.github
    github.route("GET", "/issues/{issue_number}/timeline", lambda _: error(404, "Not Found"))
    github.route("GET", "/issues/{issue_number}/events", lambda r: bare_repo.events[r.args["issue_number"]])
    triage()
    assert bare_repo.with_label() == {solved}
    assert sum(request.path.endswith("/timeline") for request in github.requests) == 1


def test_a_personal_token_does_not_take_its_own_comment_for_a_report(bare_repo):
    bare_repo.github.author = MAINTAINER
    number = bare_repo.open(SOLVED)
    triage("--comment")
    triage("--comment")
    assert bare_repo.with_label() == {number}
    assert len(bare_repo.github.writes()) == 3
    bare_repo.say(number, "Still broken.")
    triage("--comment")
    assert bare_repo.with_label() == set()


def test_the_command_imports_no_heavy_library(bare_repo):
    number = bare_repo.open(SOLVED)
    command = [sys.executable, "-X", "importtime", "-m", "parity", "triage"]
    done = subprocess.run(command, env=os.environ, capture_output=True, text=True, check=True)
    assert bare_repo.with_label() == {number}
    assert not re.search(r"\| +(torch|numpy|onnx|onnxruntime|PIL)$", done.stderr, re.M)
