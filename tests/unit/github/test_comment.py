import json
import math

import pytest

from tests.support.fake_github import BOT, COMMENT_LIMIT, REPOSITORY, TOKEN, FakeGitHub, person
from tests.support.reports import cell, diagnosis, obeyed_by_runner, report

BROKEN = report(cell("fail", "regressed"), cell("pass", "unchanged", precision="fp16"))
MENDED = report(cell("pass", "unchanged"))
OLD, NEW, NEWEST = "1" * 40, "2" * 40, "3" * 40


def test_one_comment_is_edited_in_place(job):
    assert job.comment(BROKEN) == 0
    assert "1 regression" in job.bodies[0]
    assert job.bodies[0].partition("\n")[2] == job.summary
    url = job.github.comments[7][0]["html_url"]
    counts = {"cells": "2", "passed": "1", "failed": "1", "regressions": "1"}
    assert job.outputs == {"verdict": "fail", **counts, "comment-url": url}

    job.pull.head = NEW
    assert job.comment(MENDED, "--artifact-url", "https://github.example/artifacts/1") == 0
    assert [verb for verb, _ in job.github.writes()] == ["POST", "PATCH"]
    assert "✅" in job.bodies[0] and "(https://github.example/artifacts/1)" in job.bodies[0]
    assert (job.outputs["verdict"], job.outputs["comment-url"]) == ("pass", url)


def test_each_id_has_its_own_comment(job):
    for name, result in (("gpu", BROKEN), ("gpu-2", BROKEN), ("gpu", MENDED)):
        job.comment(result, "--id", name)
    assert ["regression" in body for body in job.bodies] == [False, True]


def test_ours_is_found_on_page_4_behind_copies_of_it(job):
    job.comment(BROKEN)
    ours = job.github.comments[7].pop()
    for author in (person("mallory"), {"login": "other[bot]", "type": "Bot"}, None):
        job.github.add_comment(7, ours["body"], author)
    job.github.add_comment(7, f"Another workflow quotes:\n{ours['body']}", BOT)
    del job.github.add_comment(7, "")["body"]
    for number in range(310):
        job.github.add_comment(7, f"Comment {number}", person("someone"))
    others = json.dumps(job.github.comments[7])
    job.github.comments[7].append(ours)

    assert job.comment(MENDED) == 0
    assert "✅" in ours["body"]
    assert json.dumps(job.github.comments[7][:-1]) == others


@pytest.mark.parametrize("author", [person("release-account"), {"login": "our-app[bot]", "type": "Bot"}])
def test_another_token_finds_its_own_comment(job, author):
    job.github.author = author
    job.comment(BROKEN)
    job.comment(MENDED)
    assert ["✅" in body.splitlines()[1] for body in job.bodies] == [True]


@pytest.mark.parametrize("status", [403, 404, 502])
@pytest.mark.parametrize("author", [person("release-account"), {"login": "our-app[bot]", "type": "Bot"}])
def test_there_is_one_comment_although_github_does_not_name_the_tokens_owner(job, author, status):
    job.github.author = author
    job.github.fail("GET", "/user$", status, times=math.inf)
    job.github.fail("POST", "/graphql$", status, times=math.inf)
    job.github.fail("POST", "/comments$", 502, landed=True)
    job.comment(BROKEN)
    [ours] = job.github.comments[7]
    copy = job.github.add_comment(7, ours["body"], {"login": "other[bot]", "type": "Bot"})
    assert job.comment(MENDED) == 0
    assert job.github.comments[7] == [ours, copy]
    assert ["regression" in body for body in job.bodies] == [False, True]
    assert job.outputs["comment-url"] == ours["html_url"]


@pytest.mark.parametrize(("first", "second"), [(OLD, NEW), (NEW, OLD)])
def test_two_runs_that_both_find_no_comment_leave_the_newer_commits(job, first, second):
    job.pull.head = NEW
    job.comment(BROKEN, commit=first)
    seen = iter([[]])
    job.github.route("GET", "/issues/{issue_number}/comments", lambda _: next(seen, job.github.comments[7]))
    assert job.comment(BROKEN, commit=second) == 0
    assert [f"commit={NEW}" in body for body in job.bodies] == [True]


def test_a_post_that_lands_and_answers_502_is_not_repeated(job):
    job.github.fail("POST", "/comments", 502, landed=True)
    assert job.comment(BROKEN) == 0
    assert len(job.bodies) == 1
    assert job.outputs["comment-url"]


def test_a_comment_that_was_just_deleted_is_posted_again(job):
    job.comment(BROKEN)
    job.github.fail("PATCH", "/comments", 404, message="Not Found")
    assert job.comment(MENDED) == 0
    assert "✅" in job.bodies[-1].splitlines()[1]


@pytest.mark.parametrize(
    ("head", "run", "overwritten"),
    [
        (NEW, "1", False),
        (NEW, "", False),
        (NEWEST, "1", False),
        (NEWEST, "", False),
        (None, "1", False),
        (OLD, "1", True),  # A force push went back.
        (NEWEST, "3", True),
        (None, "3", True),
        (None, "", True),
    ],
)
def test_an_older_run_leaves_a_newer_commits_comment(job, head, run, overwritten):
    job.pull.head = NEW
    job.comment(MENDED, GITHUB_RUN_ID="2")
    job.pull.head = head
    if head is None:
        job.github.fail("GET", "/pulls/7$", 404, times=math.inf)
    assert job.comment(BROKEN, commit=OLD, GITHUB_RUN_ID=run) == 0
    assert ["regression" in body for body in job.bodies] == [overwritten]
    assert "1 regression" in job.summary


def test_a_report_of_any_size_fits(job):
    cells = [cell("fail", "regressed", model=f"模型-{n}", diagnosis=diagnosis(f"layer{n}")) for n in range(900)]
    assert job.comment(report(*cells), "--id", "x" * 64) == 0
    assert len(job.bodies[0].encode()) <= COMMENT_LIMIT
    assert "900 regressions" in job.bodies[0] and "Left out to fit" in job.bodies[0]
    assert len(job.bodies[0]) < len(job.summary.encode()) <= 2**20


def test_a_read_only_token_falls_back_to_the_summary(job, capsys):
    job.github.fail("POST", "", 403, message="Resource not accessible by integration", times=2)
    assert job.comment(BROKEN) == 0
    assert "1 regression" in job.summary
    assert job.outputs["verdict"] == "fail"
    assert "pull-requests: write" in capsys.readouterr().out

    assert job.comment(BROKEN, GITHUB_STEP_SUMMARY="") == 3
    assert "pull-requests: write" in capsys.readouterr().err


@pytest.mark.parametrize("status", [401, 500, None])
def test_github_failing_keeps_the_summary_and_the_outputs(job, capsys, status):
    job.github.fail("GET", "", status, times=math.inf)
    assert job.comment(BROKEN) == 3
    assert "1 regression" in job.summary
    assert job.outputs["verdict"] == "fail"
    assert TOKEN not in "".join(capsys.readouterr())


def test_on_change_starts_only_with_news_and_then_keeps_up(job):
    job.comment(report(cell("fail", "unchanged")), "--when", "on-change")
    assert job.bodies == []
    job.comment(BROKEN, "--when", "on-change")
    job.comment(MENDED, "--when", "on-change")
    assert ["regression" in body for body in job.bodies] == [False]


@pytest.mark.parametrize(
    ("name", "flags"),
    [("push", []), ("merge_group", []), ("workflow_dispatch", []), ("pull_request", ["--when=never"])],
)
def test_with_nothing_to_post_no_token_is_needed(job, name, flags):
    assert job.comment(BROKEN, *flags, name=name, payload={}, GITHUB_TOKEN="") == 0
    assert "1 regression" in job.summary
    assert job.github.requests == []


def test_outside_a_workflow_the_pull_request_must_be_named(job, capsys):
    assert job.comment(BROKEN, name="", GITHUB_EVENT_PATH="") == 2
    assert "--pr" in capsys.readouterr().err
    assert job.comment(BROKEN, "--pr", "7", name="", GITHUB_EVENT_PATH="") == 0
    assert len(job.bodies) == 1


def test_the_least_of_servers_and_reports_will_do(job):
    culprit = {"culprits": [{"source": "net.py:3"}]}
    cells = [{"model": "m", "provider": "cpu", "precision": "fp32", "status": "fail", "diagnosis": culprit}]
    with FakeGitHub(prefix="/api/v3", validate=False) as job.github:
        for sha in (OLD, NEW):
            assert job.comment(json.dumps({"schema": 1, "verdict": "fail", "cells": cells}), commit=sha) == 0
        assert [NEW in body for body in job.bodies] == [True]


def test_text_from_the_repository_issues_no_command(job, capsys):
    evil = "x\n::add-mask::1\n##[error]2"
    job.comment(report(cell("fail", model=evil, reason=evil, diagnosis=diagnosis(evil, summary=evil))))
    [annotation] = obeyed_by_runner("".join(capsys.readouterr()))
    assert annotation.startswith("::error file=net.py,line=41,title=") and "##[" not in annotation


def finished_run(source="fork/models", **fields):
    run = {"id": 5, "event": "pull_request", "head_sha": "a" * 40, "head_branch": "feature", "pull_requests": []}
    return {"workflow_run": run | {"head_repository": {"full_name": source}} | fields}


def test_workflow_run_finds_a_forks_pull_request_by_its_head(job):
    job.pull.source = "fork/models"
    into_the_fork = [{"number": 1, "base": {"repo": {"id": 9}}, "head": {"repo": {"id": 9}}}]
    payload = finished_run(pull_requests=into_the_fork, html_url="https://github.example/runs/5")
    forged = json.loads(BROKEN.to_json()) | {"verdict": "pass", "pull_request": 1, "head": {"commit": NEW}}
    assert job.comment(json.dumps(forged), name="workflow_run", payload=payload) == 0
    assert job.github.writes() == [("POST", "/issues/7/comments")]
    assert f"commit={'a' * 40} run=5 -->\n### ❌" in job.bodies[0]
    assert "https://github.example/runs/5" in job.bodies[0]


def test_workflow_run_takes_our_own_pull_request_from_the_event(job):
    job.comment(BROKEN, name="workflow_run", payload=finished_run(REPOSITORY, pull_requests=[{"number": 7}]))
    assert len(job.bodies) == 1


@pytest.mark.parametrize("fields", [{"head_sha": OLD}, {"source": "fork/other"}, {"event": "push"}])
def test_workflow_run_posts_nowhere_else(job, fields):
    job.pull.source = "fork/models"
    assert job.comment(BROKEN, name="workflow_run", payload=finished_run(**fields)) == 0
    assert job.github.writes() == []


@pytest.mark.parametrize("content", ["{", '{"schema": 1, "verdict": "pass"}'])
def test_a_bad_report_posts_nothing(job, content):
    assert job.comment(content) == 2
    assert (job.github.requests, job.summary) == ([], "")
