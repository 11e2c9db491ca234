import json
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.cli import main
from parity.triage.judge import judge
from parity.triage.pulls import fixing_sentence
from parity.triage.thread import Post, Thread

THREADS = Path(__file__).parent / "threads"
SOLVED = "That fixed it, thanks."


def author(text):
    return Post("reporter", text)


def maintainer(text):
    return Post("maintainer", text, maintainer=True)


def other(text):
    return Post("other", text)


def resolved(*replies, title="Outputs differ", body="They are far apart."):
    return judge(Thread(title, author(body), replies)).resolved


@pytest.mark.parametrize(
    ("name", "precision", "recall"), [("seed", 0.9, 0.9), ("development", 0.93, 0.95), ("held-out", 0.9, 0.9)]
)
def test_labelled_threads(capsys, name, precision, recall):
    path = THREADS / f"{name}.jsonl"
    threads = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    assert main(["triage", "--threads", str(path)]) == 0
    answers = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [answer["id"] for answer in answers] == [thread["id"] for thread in threads]
    assert all(answer["evidence"] for answer in answers if answer["resolved"])
    truth = {thread["id"] for thread in threads if thread["label"] == "resolved"}
    found = {answer["id"] for answer in answers if answer["resolved"]}
    assert len(found & truth) >= precision * len(found)
    assert len(found & truth) >= recall * len(truth)


def test_who_speaks():
    assert resolved(author(SOLVED))
    assert not resolved(other(SOLVED))
    assert not resolved(Post("reporter", SOLVED, bot=True))
    assert resolved(maintainer("The fix was merged in #12."))
    assert not resolved(other("The fix was merged in #12."))
    assert not resolved(maintainer("Works on my machine."))


def test_the_evidence_is_the_sentence_as_written():
    post = author("Hello.\n\n> Try this\n\nPassing `stream=True` **fixed** it. Thanks!")
    verdict = judge(Thread("", author(""), (post,)))
    assert (verdict.post, verdict.sentence) == (post, "Passing `stream=True` **fixed** it.")


def test_in_what_order():
    assert resolved(other("Still broken."), author(SOLVED))
    assert not resolved(author(SOLVED), other("Still broken."))
    assert resolved(author(SOLVED), Post("stale", "Still broken?", bot=True))
    assert resolved(author("Still broken.\n\nEDIT: solved."))
    assert not resolved(author("Solved.\n\nEDIT: still broken."))


def test_the_report_itself_counts_only_when_amended():
    assert not resolved(body="It works now and then. Upgrading fixed it once.")
    assert resolved(body="It crashes.\n\nUpdate: upgrading fixed it.")
    assert resolved(title="[Solved] Outputs differ")
    assert not resolved(other("Same here."), title="[Solved] Outputs differ")


@pytest.mark.parametrize(
    "text",
    [
        "Is it fixed?",
        "does the new release solve this",
        "If that fixed it, good.",
        "It works if I halve the batch.",
        "I hope that fixed it.",
        "That should have fixed it.",
        "That has not fixed it.",
        "That has _not_ fixed it.",
        "It doesn't work anymore.",
        "That fixed it, but only on the CPU.",
        "Thanks!",
        "Same here.",
        "Solved, but please keep this open.",
        "问题没有解决",
        "解决了吗？",
        "That solved exactly nothing.",
        "Reinstalling failed to fix it.",
        "We can close this when the job passes.",
        "The warnings are gone. Output is a mess. Thanks",
        "Silly me. Thanks, I'm re-exporting as I write this.",
    ],
)
def test_what_is_no_report(text):
    assert not resolved(maintainer("Try the new release."), author(text))


@pytest.mark.parametrize(
    "text",
    [
        "Fixed the link.",
        "That flag was added in 1.2.",
        "This should be fixed in 1.2.",
        "Fixed in #12, which is not merged yet.",
        "It will be fixed in 1.2.",
        "A similar bug was fixed in 1.2.",
        "Partially fixed in #12.",
        "It's fixed in 2.0 if your crash is the one from #12.",
        "#71 is merged and fixes the names. Shapes need a bigger change.",
    ],
)
def test_what_is_no_shipped_fix(text):
    assert not resolved(maintainer(text))


@pytest.mark.parametrize(
    "wrap",
    [
        "> {}",
        "```\n{}\n```",
        "~~~\n{}",
        "Output: ```\n{}\n```",
        "Log:\n\n    {}",
        "`{}`",
        "~~{}~~",
        "<del>{}</del>",
        "<!-- {} -->",
        "<DETAILS>\n\n{}\n</DETAILS>",
        'They wrote "{}"',
        "- [x] {}",
        "[INFO] {}",
        "On Mon, 1 Jan 2024, other wrote:\r\n\r\n{}",
        "Sent from my phone\n{}",
    ],
)
def test_words_that_are_not_the_writers(wrap):
    assert not resolved(author(wrap.format(SOLVED)))
    assert resolved(author(f"{SOLVED}\n\n{wrap.format('Still broken.')}".replace("Output: ", "")))


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Did that fix it?", "yes", True),
        ("Did that fix it?", "no", False),
        ("Did that fix it?", "Yes and no.", False),
        ("Is it still happening?", "no", True),
        ("Is it still happening?", "yes", False),
        ("Did you try it?", "yes", False),
        ("Does it work on the CPU?", "Yes, works fine.", False),
    ],
)
def test_short_answers(question, answer, expected):
    assert resolved(maintainer(question), author(answer)) is expected


@pytest.mark.parametrize(
    "text",
    ["Same error here.", "Ошибка осталась", "![](https://x.example/a.png)", "", "It is back in 2.1.", "还是报错"],
)
def test_a_later_comment_that_objects_or_cannot_be_read(text):
    assert not resolved(author(SOLVED), other(text))


@pytest.mark.parametrize(("answer", "stands"), [("👍", True), ("🎉🎉", True), ("👎😭", False), (":-1:", False)])
def test_an_answer_in_pictures(answer, stands):
    assert resolved(maintainer("Fixed in #412."), author(answer)) is stands


@pytest.mark.parametrize(
    "replies",
    [
        [maintainer("Closed by #412")],
        [maintainer("I can no longer reproduce this on master.")],
        [maintainer("Fixed in #12."), author("Thanks!")],
        [maintainer("Does the nightly fix it for you?"), author("Yes")],
        [author("Nevermind, it was my own config.")],
        [author("Works now, thanks!"), maintainer("Great."), other("Thanks, this helped me too.")],
        [author("问题已解决，谢谢")],
    ],
)
def test_plain_reports(replies):
    assert resolved(*replies)


@pytest.mark.parametrize("text", ["Closing this.", "Merging this into #55", "Duplicate of #3"])
def test_closing_is_not_resolving(text):
    assert not resolved(maintainer(text))
    assert not resolved(author(text))


def test_an_answer_about_the_fix_is_not_small_talk():
    assert resolved(author(SOLVED), other("How did you fix it?"), author("With a newer driver."))
    assert not resolved(maintainer("Fixed in 1.2, could you verify it?"), author("My 224 crop has 223 rows."))


@pytest.mark.parametrize(
    ("body", "fixes"),
    [
        ("Fixes #7", True),
        ("Adds a guard, closes: octo/models#7.", True),
        ("Resolves https://github.example/octo/models/issues/7", True),
        ("Fixes #70", False),
        ("Fixes other/models#7", False),
        ("This does not fix #7", False),
        ("Might fix #7", False),
        ("Partially fixes #7", False),
        ("<!-- Fixes #7 -->", False),
        ("> Fixes #7", False),
    ],
)
def test_what_a_pull_request_says(body, fixes):
    assert (fixing_sentence(body, "octo/models", 7) is not None) is fixes


PIECES = [
    "a",
    " ",
    "\n",
    "`",
    "~",
    "<",
    "<s>",
    "<!--",
    "[",
    "![",
    "[a](",
    '"',
    "'a ",
    "a,",
    "1.",
    "a=",
    "not the error ",
]
PIECES += ["好", "\ufdfa", "😀", "EDIT: a\n", "http://", "on ", "works now, ", "fixes #7 ", "-", "\t"]


@pytest.mark.parametrize("piece", PIECES, ids=ascii)
def test_hostile_bodies_are_read_quickly(piece):
    resolved(author(SOLVED))  # Compiles the patterns.
    start = time.process_time()
    for body in ((piece * 65000)[:65000], f"{(piece * 690)[:690]}\n" * 7, f"{(piece * 690)[:690]}\n" * 94):
        resolved(author(SOLVED), Post("reporter", body, maintainer=True), body=body)
        fixing_sentence(body, "octo/models", 7)
    assert time.process_time() - start < 3


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from([*PIECES, SOLVED]) | st.text(max_size=8), max_size=12).map("".join))
def test_no_text_lets_a_stranger_resolve_or_outweighs_a_later_objection(text):
    assert not resolved(other(text))
    assert not resolved(author(text), maintainer(text), other("Still broken."))


@pytest.mark.parametrize(
    "comment",
    [
        {"author": "Reporter"},
        {"author": {"login": "reporter"}},
        {"user": {"login": "reporter"}},
        {"author": "m", "authorAssociation": "MEMBER"},
        {"author": "m", "author_association": "OWNER"},
    ],
    ids=str,
)
def test_a_saved_thread_may_name_people_as_github_does(tmp_path, capsys, comment):
    path = tmp_path / "threads.jsonl"
    path.write_text(json.dumps({"id": 1, "author": "reporter", "comments": [comment | {"body": "Fixed in #412."}]}))
    assert main(["triage", "--threads", str(path)]) == 0
    assert json.loads(capsys.readouterr().out)["resolved"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        (b"\xff", "not UTF-8"),
        (b'[\n{"id": 1}\n]', "a JSON array"),
        (b'{"id": 1}\n\n{oops', "threads.jsonl:3"),
        (b'{"id": 1, "comments": [{"body": 3}]}', "comments.0.body"),
    ],
)
def test_a_bad_threads_file(tmp_path, capsys, content, message):
    path = tmp_path / "threads.jsonl"
    if content:
        path.write_bytes(content)
    assert main(["triage", "--threads", str(path)]) == 2
    output = capsys.readouterr()
    assert message in output.err
    assert not output.out
