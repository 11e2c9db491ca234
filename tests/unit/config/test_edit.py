import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from parity.config.apply import with_fix
from parity.config.load import project_from
from parity.errors import ConfigError
from tests.support.tools import ROOT

FILE = ROOT / "onnx-parity.yml"
BLOCK = "models:\n  m:  # ours\n    export: m.onnx  # why\n{}\n  # theirs\n  n:\n    export: n.onnx\n"


def edited(text, keep=("a", "*norm"), precision="fp16", encoding="utf-8"):
    data = text.encode(encoding)
    result = with_fix(project_from(FILE, data), data, "m", ("cpu", precision), {"keep_fp32": list(keep)})
    return result and result.decode(encoding)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '    keep_fp32: [a, "*norm"]\n'),
        ("    keep_fp32:\n", '    keep_fp32: [a, "*norm"]\n'),
        ("    keep_fp32: []  # none\n", '    keep_fp32: [a, "*norm"]  # none\n'),
        ("    keep-fp32: a  # one\n", '    keep-fp32: [a, "*norm"]  # one\n'),
        ("    keep_fp32: [ a,  # one\n    ]\n", '    keep_fp32: [ a, "*norm",  # one\n    ]\n'),
        ("    keep_fp32:\n      - a  # one\n", '    keep_fp32:\n      - a  # one\n      - "*norm"\n'),
        ("    keep_fp32:\n    - a\n    seed: 1\n", '    keep_fp32:\n    - a\n    - "*norm"\n    seed: 1\n'),
        (
            "    outputs:\n      y: {\n        atol: 1 }\n",
            '    outputs:\n      y: {\n        atol: 1 }\n    keep_fp32: [a, "*norm"]\n',
        ),
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_only_the_list_changes(before, after, newline, encoding):
    before, after = (BLOCK.format(each).replace("\n", newline) for each in (before, after))
    assert edited(before, encoding=encoding) == after


def test_a_comment_that_is_not_utf8_stays():
    text = BLOCK.format("").replace("ours", "café")
    assert "café" in edited(text, encoding="latin-1")


def test_a_flow_mapping_with_no_newline_at_the_end():
    assert edited("models: {m: {export: m.onnx}}", ["a"]) == "models: {m: {export: m.onnx, keep_fp32: [a]}}"


def test_other_precisions_are_left_as_they_are():
    text = "precisions: [fp16, int8]\n" + BLOCK.format("")
    once = edited(text, ["a"], "int8")
    assert once == text.replace("why\n", 'why\n    overrides:\n      - {select: "m/*/int8", keep_fp32: [a]}\n')
    assert edited(once, ["a", "b"], "int8") == once.replace("[a]", "[a, b]")


@pytest.mark.parametrize(
    "text",
    [
        "models:\n  m: &both\n    export: m.onnx\n  n: *both\n",
        "models:\n  n: &both\n    export: m.onnx\n  m: *both\n",
        "models:\n  n: &both {export: m.onnx, keep_fp32: [a]}\n  m:\n    <<: *both\n",
        "x-k: &k [a]\nmodels:\n  n: {export: m.onnx, keep_fp32: *k}\n  m: {export: m.onnx, keep_fp32: *k}\n",
        "keep_fp32: [a]\nmodels:\n  n: {export: m.onnx}\n  m: {export: m.onnx}\n",
        "overrides:\n- {select: '*', keep_fp32: [a]}\nmodels:\n  n: {export: m.onnx}\n  m: {export: m.onnx}\n",
    ],
)
def test_what_models_share_is_not_changed_for_the_others(text):
    old, new = (project_from(FILE, each.encode()).models for each in (text, edited(text)))
    assert new["m"].spec_for("cpu", "fp16").keep_fp32 == ["a", "*norm"]
    assert new["n"].spec == old["n"].spec


@given(
    st.lists(st.text("ab1.*[]-:#'\" é,", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=3, unique=True),
    st.sampled_from([None, True, False]),
    st.integers(2, 6),
    st.integers(20, 80),
)
def test_any_layout_takes_any_names(keep, flow, indent, width):
    model = {"export": "m.onnx", "inputs": {"x": {"shape": [1, 2]}}}
    text = yaml.dump(
        {"models": {"m": model, "n": {"export": "n.onnx"}}}, default_flow_style=flow, indent=indent, width=width
    )
    assert yaml.safe_load(edited(text, keep))["models"]["m"] == model | {"keep_fp32": keep}


@pytest.mark.parametrize(("typed", "share"), [("10%", 0.1), ("'+ 2.5 %'", 0.025), ("0.1", 0.1), ("0", 0), ("300%", 3)])
def test_a_limit_is_a_percentage_or_a_share(typed, share):
    project = project_from(FILE, f"limits: {{size: {typed}}}\nmodels: {{m: {{export: m.onnx}}}}".encode())
    assert project.models["m"].spec.limits.size == share


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("limits: {size: 10}", "such as `10%`"),
        ("limits: {size: 50MB}", "such as `10%`"),
        ("limits: {latency: -5%}", "such as `10%`"),
        ("limits: {interface: stabel}", "Did you mean `stable`?"),
        ("max_drop: 0.1", "under `metric`"),
        ("metric: {max_drop: 0.1}", "no `function`"),
        ("metric: {function: a.py:f, max_drop: 2%}", "write 0.02"),
    ],
)
def test_a_wrong_limit_or_metric_says_what_to_write(line, message):
    with pytest.raises(ConfigError, match=":4: ") as raised:
        project_from(FILE, f"models:\n  m:\n    export: m.onnx\n    {line}\n".encode())
    assert message in str(raised.value)
