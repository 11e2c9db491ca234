import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.core.report import Interface, Notice, Port
from parity.gate.limits import breaking_changes, latency_notice
from parity.report.headline import headline
from tests.support.reports import cell, report

IDS, MASK = Port(name="ids", type="int64", shape=[None, 8]), Port(name="mask", type="int64", shape=[None, 8])
OUT = Port(name="out", type="float32", shape=[None, 4])
BASE = Interface(inputs=[IDS, MASK], outputs=[OUT], opset=18)


def like(record, **changes):
    return record.model_copy(update=changes)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"inputs": [MASK, IDS]}, "the inputs come in another order (`mask`, `ids`)"),
        ({"inputs": [IDS]}, "input `mask` is gone"),
        ({"inputs": [like(IDS, name="tokens"), MASK]}, "input `ids` is now `tokens`"),
        ({"inputs": [like(IDS, type="int32"), MASK]}, "input `ids` is int32 in place of int64"),
        ({"inputs": [like(IDS, shape=[None, 9]), MASK]}, "axis 1 of input `ids` is 9 in place of 8"),
        ({"outputs": [like(OUT, name="aux"), OUT]}, "output `aux` is new"),
        ({"outputs": [like(OUT, shape=[None])]}, "output `out` has 1 axis in place of 2"),
        ({"custom_operators": ["com.microsoft.Gelu"]}, "it needs `com.microsoft.Gelu`, which standard ONNX lacks"),
        ({"inputs": [like(IDS, shape=[None, None]), MASK], "outputs": [like(OUT, shape=[2, 4])], "opset": 17}, None),
    ],
)
def test_what_breaks_a_loader(changes, said):
    assert breaking_changes(like(BASE, **changes), BASE) == [said] * bool(said)


@given(st.lists(st.floats(0.9, 1.1), min_size=5, max_size=5), st.floats(0.1, 1e4), st.floats(0.1, 10))
def test_one_disturbed_round_neither_raises_an_alarm_nor_hides_one(noise, level, disturbance):
    before, same = [level] * 5, [level * each for each in (noise[0] * disturbance, *noise[1:])]
    assert latency_notice(cell(), same, before, 0.25) is None
    assert latency_notice(cell(), [2 * each for each in same], before, 0.25).gates


@pytest.mark.parametrize(
    ("gates", "fail_on", "tone"),
    [(False, "regression", "caution"), (True, "regression", "bad"), (True, "never", "caution")],
)
def test_no_such_notice_leaves_a_plain_green(gates, fail_on, tone):
    decided = report(cell(), fail_on=fail_on, notices=[Notice(kind="size", text="It grew.", gates=gates)])
    assert (headline(decided).tone, decided.verdict == "fail") == (tone, tone == "bad")
    assert "size grew" in headline(decided).text
