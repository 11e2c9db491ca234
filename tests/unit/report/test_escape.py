import subprocess

import pytest
import yaml
from hypothesis import given, settings

from parity.config.scalars import yaml_scalar
from parity.report import escape
from tests.support.reports import hostile, obeyed_by_runner, on_github

quick = settings(max_examples=300, derandomize=True, deadline=None)


def seen(text):
    return "".join(text.replace("\u200b", "").split())


@quick
@given(hostile)
def test_a_name_is_shown_literally_in_a_paragraph_and_in_a_table(text):
    for inline in (escape.markdown_text(text, 1000), escape.markdown_code(text, 1000)):
        table = on_github(f"| |\n|-|\n{escape.markdown_row([inline])}")
        assert table.count("td") == 1
        for page in (on_github(inline), table):
            assert seen(page.text()) == seen(escape.one_line(text))
            assert {tag for tag, _ in page.tags} <= {"p", "code", "table", "thead", "tbody", "tr", "th", "td"}


@quick
@given(hostile)
def test_prose_loses_only_the_backticks_around_its_code(text):
    page = on_github(escape.markdown_prose(text))
    assert seen(page.text()) == seen("".join(piece for piece, _ in escape.spans(text)))
    assert {tag for tag, _ in page.tags} <= {"p", "code"}


def test_ordinary_text_is_left_as_it_is():
    text = "fp16_norm fails in `blocks.0.se` (`a.py:41`): aten::add gives 33% (of 1.5e-3)."
    assert escape.markdown_prose(text) == text


def test_an_address_can_be_copied_but_is_no_link():
    assert escape.markdown_prose("See https://example.com/a_b now") == "See `https://example.com/a_b` now"


def test_long_text_is_cut_and_says_so():
    assert escape.one_line("word " * 10**6, 12) == "word word w…"


@quick
@given(hostile)
def test_log_text_holds_no_command_and_no_control_character(text):
    logged = escape.log_text(text)
    assert not obeyed_by_runner(logged)
    assert logged.replace("\n", "").isprintable()


def test_a_file_and_line_can_be_copied_but_make_no_emoji():
    assert escape.markdown_prose("onnx-parity.yml:3: unknown key") == "onnx-parity.yml:3: unknown key"
    assert ":100:" not in escape.markdown_prose("onnx-parity.yml:100: unknown key")


def test_log_text_keeps_lines_and_operator_names():
    assert escape.log_text("a\r\n  aten::add \x1b[31mred\x1b[0m\x07") == "a\n  aten::add red\\x07"


@quick
@given(hostile)
def test_yaml_scalars_load_as_they_were(text):
    line = f"key: [{yaml_scalar(text)}]"
    assert yaml.safe_load(line) == {"key": [text]}
    assert escape.log_text(line) == line


@pytest.mark.parametrize(
    "text", ["0", "1e3", "0.1", "no", "Off", "NULL", "null", "*.se", "a,b", "~", "", "a: b", "x" * 500 + " y"]
)
def test_names_that_yaml_would_misread_are_quoted(text):
    assert yaml.safe_load(f"[{yaml_scalar(text)}]") == [text]


@settings(quick, max_examples=80)
@given(hostile.filter(lambda text: "\0" not in text))
def test_bash_reads_a_word_back_from_the_comment(text):
    shown = on_github(escape.markdown_code(f"printf %s {escape.shell_word(text)}", 3000)).text()
    assert subprocess.run(["bash", "-c", shown], capture_output=True, check=True).stdout.decode() == text
