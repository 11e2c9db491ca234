import pytest

from parity import cli
from parity.action.inputs import Inputs
from parity.errors import UsageError


def inputs(**values):
    return Inputs.from_environ({f"INPUT_{name.upper()}": value for name, value in values.items()})


def parsed(arguments):
    return cli.build_parser(arguments[0]).parse_args(arguments)


def test_the_token_is_not_kept():
    assert "secret" not in repr(inputs(token="secret"))


def test_check_takes_the_arguments_and_text_stays_text():
    given = inputs(
        config="-odd $(name).yml",
        base="none",
        models="a b,\nc",
        providers="cpu, cuda\n",
        fail_on="Never",
        allow_missing="True",
        shard="1/2",
        args="--no-cache",
    )
    args = parsed(given.check_arguments())
    assert (str(args.config), args.base, args.fail_on) == ("-odd $(name).yml", "none", "never")
    assert args.allow_missing and args.no_cache
    assert {"--model=a b", "--model=c", "--providers=cpu,cuda", "--shard=1/2"} <= set(given.check_arguments())
    assert inputs().check_arguments() == ["check"]


def test_comment_takes_the_arguments():
    args = parsed([*inputs(comment="on-change", id="gpu", review="false").comment_arguments(), "report.json"])
    assert (args.when, args.id, args.no_review) == ("on-change", "gpu", True)


def test_triage_takes_the_arguments():
    args = parsed(inputs(days="7", label="-done", label_comment="true", only_milestones="a\nb").triage_arguments())
    assert (args.days, args.label, args.comment, args.dry_run) == (7, "-done", True, False)
    assert args.only_milestones == {"a", "b"}


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"runtime": "contaner"}, "Did you mean `container`"),
        ({"dry_run": "yes"}, "`dry-run`"),
        ({"id": "a -->"}, "`id`"),
        ({"shard": "0/3"}, "I/N"),
        ({"gpus": "two"}, "`gpus`"),
        ({"env": "HF_TOKEN=secret"}, "only the names"),
        ({"image": "--privileged"}, "`image`"),
        ({"build_args": "A=1\n--network host"}, "NAME=value"),
        ({"args": "'open"}, "quotes"),
        ({"args": "--no-cache --out elsewhere"}, "`parity-report/`"),
        ({"args": "--cache-dir=x"}, "input `cache-dir`"),
        ({"args": "--shard 1/2"}, "input `shard`"),
        ({"mode": "merge"}, "`reports`"),
        ({"mode": "merge", "reports": "x", "shard": "1/2"}, "`shard`"),
        ({"runtime": "host", "image": "x"}, "`image`"),
    ],
)
def test_a_bad_input_is_named(values, said):
    with pytest.raises(UsageError, match=said) as raised:
        inputs(**values)
    assert "secret" not in str(raised.value)
