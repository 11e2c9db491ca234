"""junit.xml: a suite for each model and a case for each cell."""

import math
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from parity import gate
from parity.core.report import Cell, Report
from parity.gate.decision import reconciled
from parity.gate.states import CellState, state_of
from parity.report import remarks, terminal
from parity.report.causes import by_model
from parity.report.escape import log_text, one_line
from parity.report.matrix import is_prediction

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report) -> str:
    report = reconciled(report)
    root = Element("testsuites", name="onnx-parity", time=_time(report.seconds))
    for model, own in by_model(report).items():
        SubElement(root, "testsuite", name=_attribute(model)).extend([_case(cell, own) for cell in own.cells])
    if gaps := report.incomplete or remarks.gaps(report) * gate.all_skipped(report):
        suite = SubElement(root, "testsuite", name="onnx-parity")
        case = SubElement(suite, "testcase", classname="onnx-parity", name="complete", time="0")
        SubElement(case, "error", type="incomplete", message=_attribute(" ".join(gaps)))
    for notice in gate.passed_limits(report):
        suite = SubElement(root, "testsuite", name=_attribute(f"{notice.model} limits"))
        case = SubElement(suite, "testcase", classname=_attribute(notice.model or ""), name=notice.kind, time="0")
        SubElement(case, "failure", type="limit", message=_attribute(notice.text))
    for element in [root, *root]:
        element.attrib |= {count: str(len(list(element.iter(tag)))) for count, tag in _COUNTS.items()}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _case(cell: Cell, report: Report) -> Element:
    name = f"{cell.provider}/{cell.precision}" + (" (predicted)" if is_prediction(cell) else "")
    case = Element("testcase", classname=_attribute(cell.model), name=name, time=_time(cell.seconds))
    says_it_all = state_of(cell) in (CellState.FAILING, CellState.UNFINISHED)
    message = _attribute(cell.reason if says_it_all else f"{state_of(cell).value}: {cell.reason}")
    if gate.is_known(cell):
        SubElement(case, "skipped", message=_attribute(f"known failure ({cell.known_failure}): {cell.reason}"))
    elif cell.failing:
        outcome = SubElement(case, "failure" if cell.status == "fail" else "error", type=cell.status, message=message)
        outcome.text = terminal.explain(cell, report)
    elif cell.status != "pass":
        SubElement(
            case, "error" if gate.missing(cell, report) or gate.blocks(cell, report) else "skipped", message=message
        )
    if cell.warnings:
        SubElement(case, "system-out").text = log_text("\n".join(cell.warnings))
    return case


def _attribute(text: str) -> str:
    return log_text(one_line(text))


def _time(seconds: float) -> str:
    return f"{seconds if 0 < seconds < math.inf else 0:.3f}"
