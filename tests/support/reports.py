"""Reports for tests: small ones by hand, arbitrary ones for hypothesis, and a reader of what they render to."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options
from hypothesis import strategies as st

from parity import gate
from parity.core import report as s
from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS
from tests.support.tools import ROOT

STORED = ROOT / "tests/unit/report/stored"


def cell(status="pass", change=None, *, model="unet", provider="cpu", precision="fp32", **fields):
    error = {"pass": 1e-3, "fail": 0.45}.get(status)
    outputs = [s.Output(name="mask", rel_error=error, budget=0.05, status=status)] if error else []
    fields = {"outputs": outputs, "reason": f"The status is {status}."} | fields
    return s.Cell(model=model, provider=provider, precision=precision, status=status, change=change, **fields)


def report(*cells, **fields):
    return gate.decided(s.Report(verdict="pass", cells=list(cells), **fields))


def diagnosis(*modules, stage="precision", verified=True, **fields):
    culprits = [s.Culprit(module=module, op="Pow", source="net.py:41") for module in modules]
    fix = s.Fix(keep_fp32=list(modules), verified=verified, rel_error=0.01)
    fields = {"summary": f"`Pow` in `{modules[0]}` (`net.py:41`) overflows.", "fix": fix} | fields
    return s.Diagnosis(stage=stage, culprits=culprits, **fields)


_TRICKS = [
    *"`|\\*_~[]()<>&#$:!-+=.\"' \t\n\r\x00\x1b\x85\u200b\u202e\u2028\ufffeé中a1",
    *("``", "```", "**", "__", "~~", "\n\n", "\r\n", "\n    ", "1. ", "\\|", "&lt;", "&#64;x", "<!--", "-->", "]]>"),
    *("@octocat", "@org/team", "#12", "GH-12", "o/r#12", ":smile:", "$x$", "[^1]", "[!CAUTION]", "a@example.com"),
    *("https://example.com/x", "www.example.com", "[x](y)", "![x](y)", "</details>", "<script>", "<img src=x>"),
    *("\n::error::x", "::stop-commands::x", "##[error]x", "\n# title", "\n|---|", "\x1b[31m", "[bold]", "[/x]"),
]
hostile = st.lists(st.sampled_from(_TRICKS), max_size=8).map("".join) | st.text(max_size=12)
_figure = st.none() | st.floats() | st.floats(0, 2)
_status = st.sampled_from(s.Status.__args__)


def _few(strategy):
    return st.lists(strategy, max_size=2)


_output = st.builds(s.Output, name=hostile, finding=hostile, rel_error=_figure, budget=_figure, max_abs=_figure)
_diagnosis = st.builds(
    s.Diagnosis,
    stage=st.none() | st.sampled_from(s.Stage.__args__),
    summary=hostile,
    culprits=_few(st.builds(s.Culprit, module=st.none() | hostile, node=hostile, op=hostile, source=hostile)),
    fix=st.none()
    | st.builds(
        s.Fix, keep_fp32=_few(hostile), nodes=_few(hostile), select=st.none() | hostile, verified=st.booleans()
    ),
    reproducer=st.none() | hostile,
    depth=st.lists(st.builds(s.DepthPoint, node=hostile, own=_figure, accumulated=_figure), max_size=5),
)
_cell = st.builds(
    s.Cell,
    model=hostile,
    provider=st.sampled_from(list(PROVIDERS)),
    precision=st.sampled_from(list(PRECISIONS)),
    status=st.just("fail") | _status,
    change=st.none() | st.sampled_from(s.Change.__args__),
    reason=hostile,
    warnings=_few(hostile),
    counterexample=st.none() | st.builds(s.Counterexample, file=st.none() | hostile, description=hostile),
    coverage=st.none()
    | st.builds(s.Coverage, values=_few(hostile), sizes=st.dictionaries(hostile, st.just((1, 2)), max_size=1)),
    known_failure=st.none() | hostile,
    metric=st.none() | st.builds(s.Score, function=hostile, max_drop=st.none() | st.floats(), decides=st.booleans()),
    size_bytes=st.none() | st.integers(),
    latency_ms=_figure,
    outputs=_few(_output),
    diagnosis=st.none() | _diagnosis,
    base=st.none() | st.builds(s.BaseCell, status=_status, outputs=_few(_output)),
    proof=st.none()
    | st.builds(
        s.Proof,
        runtime=hostile,
        gpu=hostile,
        device=hostile,
        types=st.dictionaries(hostile, st.integers(), max_size=1),
        nodes=st.dictionaries(hostile, st.integers(), max_size=1),
        cpu_fallback_nodes=st.integers(0, 2),
    ),
    picture=st.none() | st.builds(s.Picture, output=hostile, reference=hostile, result=hostile, difference=hostile),
    reused=_few(hostile),
    seconds=st.floats(),
)
_revision = st.builds(s.Revision, commit=st.none() | hostile, ref=st.none() | hostile)
any_report = st.builds(
    s.Report,
    cells=st.lists(_cell, max_size=3),
    fail_on=st.none() | st.sampled_from(s.FailOn.__args__),
    allow_missing=st.booleans(),
    head=_revision,
    base=st.none() | _revision,
    notices=_few(st.builds(s.Notice, model=st.none() | hostile, text=hostile, gates=st.booleans())),
    incomplete=st.just([]) | _few(hostile),
    command=_few(hostile).map(lambda rest: ["onnx-parity", "check", *rest]),
    environment=st.builds(s.Environment, gpus=_few(hostile), versions=st.dictionaries(hostile, hostile, max_size=1)),
    seconds=st.floats(),
)


class Page(HTMLParser):
    """The tags of some HTML, and its text with the tags that each piece stands in."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces, self.open = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag not in ("img", "meta", "br", "hr"):
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.pieces.append((data, tuple(self.open)))

    def text(self, *, outside=()):
        return "".join(text for text, inside in self.pieces if not set(inside) & set(outside))

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)


def on_github(markdown):
    """As GitHub's own parser renders it, with raw HTML let through so that an injection would show."""
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return Page(cmarkgfm.markdown_to_html_with_extensions(markdown, options, ["table", "autolink", "strikethrough"]))


def obeyed_by_runner(log):
    """The lines that GitHub's runner would take for a command."""
    return [line for line in log.splitlines() if line.lstrip().startswith("::") or "##[" in line]
