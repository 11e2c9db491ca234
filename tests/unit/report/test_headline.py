import itertools

import pytest

from parity import gate
from parity.core.report import UNFINISHED, Change, FailOn, Notice, Shard, Status
from parity.errors import ExitCode
from parity.report import html, markdown, terminal
from parity.report.headline import headline
from tests.support.reports import cell, report

EMULATED = {"provider": "emulated", "precision": "fp16"}
SAME, OLD = cell("pass", "unchanged"), cell("fail", "unchanged")
KNOWN = cell("fail", precision="int8", known_failure="later")
NO_GPU = cell("unavailable", provider="cuda")
CUT_SHORT = cell("error", "not-compared", precision="fp16", reason=f"{UNFINISHED} Interrupted.")


@pytest.mark.parametrize(
    ("cells", "fields", "expected"),
    [
        ([cell()], {}, "✅ 1 cell passes"),
        ([cell(), cell(), cell("skipped")], {}, "✅ all 2 cells pass"),
        ([cell(), cell(**EMULATED)], {}, "✅ all 2 cells pass (1 predicted)"),
        ([cell(), cell("fail"), cell("error")], {}, "❌ 2 cells fail"),
        ([SAME, OLD, cell("fail", "regressed")], {}, "❌ 1 regression, 1 already failing"),
        ([cell("fail", "regressed", **EMULATED)], {}, "❌ 1 regression (predicted)"),
        ([cell("error", "new"), cell("fail", "worse")], {}, "❌ 1 new cell fails, 1 failure got worse"),
        ([SAME, OLD], {}, "✅ no regressions, 1 already failing"),
        ([OLD], {}, "⚠️ no regressions, 1 already failing"),
        ([SAME, OLD], {"fail_on": "failure"}, "❌ 1 already failing"),
        ([SAME, cell("pass", "fixed")], {}, "✅ all 2 cells pass, 1 fixed"),
        ([SAME, cell("pass", "worse")], {}, "⚠️ all 2 cells pass, 1 worse but within budget"),
        ([cell("fail", "not-compared")], {}, "❌ 1 cell fails"),
        ([cell("pass", "not-compared")], {}, "✅ 1 cell passes"),
        ([cell(), NO_GPU], {}, "❌ 1 cell could not run (cuda)"),
        ([cell(), cell(), NO_GPU], {"allow_missing": True}, "⚠️ 2 cells pass, 1 unavailable"),
        ([NO_GPU], {"allow_missing": True}, "⚠️ nothing was compared, 1 unavailable"),
        ([cell()], {"incomplete": ["Shard 2 is missing."]}, "❌ incomplete"),
        ([cell("fail")], {"incomplete": ["Interrupted."]}, "❌ incomplete, 1 cell fails"),
        ([SAME, CUT_SHORT], {"incomplete": ["Interrupted."]}, "❌ incomplete, 1 cell did not finish"),
        ([cell("fail"), CUT_SHORT, CUT_SHORT], {}, "❌ 1 cell fails, 2 cells did not finish"),
        ([cell("fail", "regressed")], {"fail_on": "never"}, "⚠️ 1 regression (not blocking: fail-on is never)"),
        ([cell(), cell(), cell("inconclusive")], {}, "⚠️ 2 cells pass, 1 inconclusive"),
        ([cell("inconclusive")], {}, "⚠️ nothing was compared, 1 inconclusive"),
        ([cell("skipped")], {}, "❌ every cell was skipped"),
        ([cell("skipped")], {"shard": Shard(index=1, count=2)}, "⚠️ nothing was compared"),
        ([cell(), cell("skipped", model="other")], {}, "⚠️ 1 cell passes, 1 model not checked"),
        ([SAME, cell("inconclusive", "worse")], {}, "❌ 1 cell is no longer checked"),
        ([cell(), KNOWN], {"fail_on": "failure"}, "✅ 1 cell passes, 1 known failure"),
        ([cell(), CUT_SHORT.model_copy(update={"known_failure": "later"})], {}, "❌ 1 cell did not finish"),
        ([], {}, "⚠️ nothing was compared"),
        ([SAME], {"notices": [Notice(kind="loosened", text="x")]}, "⚠️ 1 cell passes, checks loosened"),
        ([SAME], {"notices": [Notice(kind="removed", text="x")]}, "⚠️ 1 cell passes, checks removed"),
    ],
)
def test_every_rendering_has_the_same_headline(cells, fields, expected):
    whole, expected = report(*cells, **fields), expected.replace(" ", " ONNX parity: ", 1)
    assert markdown.render(whole).splitlines()[0] == f"### {expected}"
    assert terminal.plain(whole).splitlines()[0] == expected
    assert f"<title>{expected}</title>" in html.render(whole)
    assert f"<b>{expected}</b>" in html.fragment(whole)


@pytest.mark.parametrize("render", [markdown.render, terminal.plain, html.render, html.fragment])
def test_an_unfinished_cell_is_not_shown_as_a_fault_of_the_model(render):
    shown = render(report(SAME, CUT_SHORT, incomplete=["Interrupted."]))
    assert "not finished" in shown
    assert not any(words in shown for words in ("1 failing", "Reproduce", '<td class="failing">'))


def test_red_means_that_the_gate_fails_and_green_that_everything_was_compared():
    kinds = [cell(status, change) for status in Status.__args__ for change in (None, *Change.__args__)]
    pairs = itertools.combinations_with_replacement(kinds, 2)
    for cells, fail_on, allow_missing in itertools.product(pairs, (None, *FailOn.__args__), (False, True)):
        whole = report(*cells, fail_on=fail_on, allow_missing=allow_missing)
        said = headline(whole)
        assert said.text
        assert (said.tone == "bad") == (gate.exit_code(whole) != ExitCode.PASS)
        if said.tone == "good":
            assert any(each.status == "pass" for each in cells)
            assert all(
                each.status in ("pass", "skipped") or (each.failing and each.change == "unchanged") for each in cells
            )


@pytest.mark.parametrize("render", [markdown.render, terminal.plain, html.render, html.fragment])
@pytest.mark.parametrize(("stored", "status"), [("fail", "pass"), ("pass", "fail")])
def test_where_the_stored_verdict_and_the_cells_disagree_the_failure_shows(render, stored, status):
    assert "❌ ONNX parity" in render(report(cell(status)).model_copy(update={"verdict": stored}))
