import math

import pytest

from parity.core.report import Culprit
from parity.github.review import MOST_COMMENTS
from tests.support.fake_github import person
from tests.support.reports import cell, diagnosis, obeyed_by_runner, report

BEFORE = "".join(f"line {number}\n" for number in range(1, 101))
AFTER = BEFORE.replace("line 41\n", "x ** 2\n")


def blamed(*sources, change="regressed", **fields):
    found = diagnosis("norm")
    found.culprits = [Culprit(module="norm", op="Pow", source=source) for source in sources]
    return cell("fail", change, diagnosis=found, **fields)


@pytest.fixture
def pull(job):
    job.pull.change("net.py", BEFORE, AFTER)
    return job.pull


def places(pull):
    return [(comment["path"], comment["line"]) for comment in pull.review_comments]


def review_writes(job):
    return [verb for verb, path in job.github.writes() if path.startswith("/pulls")]


def test_a_line_in_the_diff_gets_one_comment_and_any_line_an_annotation(job, pull, capsys):
    sources = ("net.py:41", "net.py:45", "other.py:1", "/usr/lib/torch/nn.py:9", "../up.py:1", "net.py")
    result = report(blamed(*sources), blamed("net.py:41", precision="fp16"))
    job.comment(result)
    assert places(pull) == [("net.py", 41)]
    assert all(part in pull.review_comments[0]["body"] for part in ("overflows", "keep_fp32: [norm]", "fp16"))
    assert [line.split(",title")[0] for line in obeyed_by_runner(capsys.readouterr().out)] == [
        "::error file=net.py,line=41",
        "::error file=net.py,line=45",
        "::error file=other.py,line=1",
    ]
    job.comment(result)
    assert review_writes(job) == ["POST"]


def test_an_old_failure_is_only_a_warning(job, capsys):
    job.comment(report(blamed("net.py:41", change="unchanged")))
    assert obeyed_by_runner(capsys.readouterr().out)[0].startswith("::warning file=net.py")


def test_a_line_that_moved_is_not_commented_on_again(job, pull):
    job.comment(report(blamed("net.py:41")))
    pull.head = "b" * 40
    pull.change("net.py", BEFORE, "import torch\n" + AFTER)
    job.comment(report(blamed("net.py:42")))
    assert len(pull.review_comments) == 1


def test_a_fault_is_called_gone_only_when_its_cell_passes(job, pull):
    job.comment(report(blamed("net.py:41")))
    comment = pull.review_comments[0]
    first = comment["body"]
    for unproven in (report(cell("error", "regressed")), report(cell(model="another"))):
        job.comment(unproven)
        assert "no longer blamed" in comment["body"] and "Fixed" not in comment["body"]
    for _ in range(2):
        job.comment(report(cell()))
        assert "Fixed" in comment["body"]
        assert (comment["body"].count("overflows"), comment["body"].count("<details>")) == (1, 1)
    job.comment(report(blamed("net.py:41")))
    assert comment["body"] == first
    assert review_writes(job) == ["POST", "PATCH", "PATCH", "PATCH"]


def test_copies_and_other_ids_are_left_alone(job, pull):
    job.comment(report(blamed("net.py:41")), "--id", "gpu")
    pull.review_comments.append(pull.review_comments[0] | {"id": 1, "user": person("mallory")})
    job.comment(report(cell()))
    job.comment(report(cell()))
    assert review_writes(job) == ["POST"]
    job.comment(report(cell()), "--id", "gpu")
    assert ["Fixed" in comment["body"] for comment in pull.review_comments] == [True, False]


def test_a_line_of_the_test_merge_is_found_in_the_head(job, pull):
    (job.folder / ".git").mkdir()
    (job.folder / "net.py").write_text("from the base\n" * 20 + AFTER)
    job.comment(report(blamed("net.py:61"), blamed("net.py:41", model="beside"), blamed("net.py:5", model="base")))
    assert places(pull) == [("net.py", 41)]
    assert "unet" in pull.review_comments[0]["body"]


def test_a_review_that_lands_and_answers_502_is_not_repeated(job, pull):
    job.github.fail("POST", "/reviews", 502, landed=True)
    job.comment(report(blamed("net.py:41")))
    assert len(pull.review_comments) == 1


def test_one_refused_line_does_not_lose_the_others(job, pull, capsys):
    pull.files.insert(0, {"filename": "stale.py", "patch": "@@ -1 +1 @@\n-a\n+b"})
    assert job.comment(report(blamed("stale.py:1", "net.py:41"))) == 0
    assert places(pull) == [("net.py", 41)]
    assert "review comments are not up to date" in capsys.readouterr().out


@pytest.mark.parametrize(("verb", "path"), [("GET", "/files"), ("GET", "/pulls/7/comments"), ("POST", "/pulls")])
@pytest.mark.parametrize("status", [403, 404, 500])
def test_reviews_failing_do_not_lose_the_comment(job, pull, verb, path, status):
    job.github.fail(verb, path, status, times=math.inf)
    assert job.comment(report(blamed("net.py:41"))) == 0
    assert (len(job.bodies), places(pull)) == (1, [])


@pytest.mark.parametrize(("flags", "commit"), [(["--no-review"], None), ([], "0" * 40)])
def test_no_review_when_switched_off_or_for_an_old_commit(job, pull, flags, commit):
    job.comment(report(blamed("net.py:41")), *flags, commit=commit)
    assert (len(job.bodies), review_writes(job)) == (1, [])


def test_many_faults_do_not_flood_the_diff_even_over_reruns(job, pull, capsys):
    result = report(*(blamed("net.py:41", model=f"model{number}") for number in range(30)))
    job.comment(result)
    assert len(obeyed_by_runner(capsys.readouterr().out)) == 10
    job.comment(result)
    assert len(pull.review_comments) == MOST_COMMENTS
