import pytest

from parity.errors import ConfigError
from tests.support.configs import load_text, one_model


def declared(folder, *overrides):
    text = one_model("keep_fp32: [head]") + "overrides:\n" + "".join(f"  - {each}\n" for each in overrides)
    return load_text(folder, text).models["net"]


@pytest.mark.parametrize(
    "select", ["net/cuda/fp16", '"*/*/fp16"', '"n*/cuda"', "net", "[net/cpu, net/cuda/fp16]", "net/CUDA/half"]
)
def test_each_way_to_select_a_cell(tmp_path, select):
    net = declared(tmp_path, f"{{select: {select}, known_failure: later}}")
    assert net.spec_for("cuda", "fp16").known_failure == "later"
    assert bool(net.spec_for("tensorrt", "fp32").known_failure) == (select == "net")


def test_later_overrides_win_and_the_rest_stays(tmp_path):
    net = declared(tmp_path, "{select: net/cuda, keep_fp32: [a], opset: 17}", '{select: "*/*/fp16", keep_fp32: []}')
    cells = [("cpu", "fp32"), ("cuda", "fp32"), ("cuda", "fp16")]
    found = [(spec.keep_fp32, spec.opset == 17) for spec in (net.spec_for(*cell) for cell in cells)]
    assert found == [(["head"], False), (["a"], True), ([], True)]


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("{select: nte, known_failure: later}", "Did you mean `net`?"),
        ("{select: net/cdua, known_failure: later}", "Did you mean `cuda`?"),
        ("{select: net/fp16, known_failure: later}", "fp16"),
        ("{known_failure: later}", "`select`"),
        ("{select: net, factory: a.py:b}", "`factory`"),
        ("{select: net, known_failure: true}", "`known_failure`"),
    ],
)
def test_a_mistake_names_its_line_and_its_cause(tmp_path, override, said):
    with pytest.raises(ConfigError) as raised:
        declared(tmp_path, override)
    assert "onnx-parity.yml:7" in str(raised.value)
    assert said in str(raised.value)
