"""Failing cells grouped by cause, and the advice for each: the culprits, the fix and how to see it again."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import islice

from parity.config.scalars import yaml_scalar
from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS
from parity.core.report import Cell, Culprit, Diagnosis, Fix, Report
from parity.core.words import capital, counted, few, figure, listed, percent
from parity.gate.states import by_urgency
from parity.report.escape import shell_word
from parity.report.matrix import pair

# A forged report can hold more, and searching them all for each cause would take minutes.
_MOST_CELLS_OF_A_MODEL = len(PROVIDERS) * len(PRECISIONS)
_STAGES = {
    "reference": "the reference disagrees with itself",
    "export": "export fault",
    "optimizer": "optimizer fault",
    "precision": "precision fault",
    "provider": "provider fault",
}


@dataclass(frozen=True)
class Cause:
    """Cells of one model that share an explanation. The first one's diagnosis speaks for all."""

    cells: list[Cell]
    report: Report

    @property
    def model(self) -> str:
        return self.cells[0].model

    @property
    def diagnosis(self) -> Diagnosis:
        return self.cells[0].diagnosis or Diagnosis()

    @property
    def pairs(self) -> str:
        return ", ".join(dict.fromkeys(map(pair, self.cells)))

    @property
    def stage(self) -> str:
        return _STAGES.get(self.diagnosis.stage or "", "")

    @property
    def summary(self) -> str:
        """Where nothing could be established, what went wrong is still said."""
        reason, summary = self.cells[0].reason, self.diagnosis.summary
        if self.diagnosis.stage and summary and self.cells[0].status != "error":
            found = self.cells[0].counterexample
            return f"{capital(found.description)}. {summary}" if found else summary
        if self.diagnosis.stage == "export" and summary:
            return f"{summary} {reason}"  # What to do comes before the exporter's words.
        return summary if reason.rstrip(".") in summary else f"{reason} {summary}".strip()

    @property
    def files(self) -> list[tuple[str, str]]:
        """In the report's folder: what each is for, and its path."""
        found = {"For an upstream bug report": self.diagnosis.reproducer, "The traceback": self.cells[0].traceback}
        found["The input"] = example.file if (example := self.cells[0].counterexample) else None
        return [(purpose, path) for purpose, path in found.items() if path]

    @property
    def culprits(self) -> list[str]:
        """As prose, one line for each place in the code. Empty when the summary names the only one."""
        culprits = self.diagnosis.culprits
        if len(culprits) == 1 and (culprits[0].module or culprits[0].node or culprits[0].op or "") in self.summary:
            return []
        places: dict[tuple[str | None, str | None], list[Culprit]] = {}
        for culprit in culprits:
            places.setdefault((culprit.op, culprit.source), []).append(culprit)
        lines = [_place(alike) for alike in places.values()]
        return [f"{'Culprits' if len(culprits) > 1 else 'Culprit'}: {lines[0]}"] if len(lines) == 1 else lines

    @property
    def snippet(self) -> str:
        return snippet(self.diagnosis.fix)

    @property
    def fix_advice(self) -> str:
        """The prose that introduces the snippet."""
        if not self.snippet:
            return ""
        if not self.report.command:
            action = "Pass this as an option"
        elif self.report.command[1:2] == ["compare"]:
            action = "Declare the file as a model in a config, and set this for it"
        elif self.diagnosis.fix and self.diagnosis.fix.select:
            action = "Add this at the end of `overrides` in the config"
        else:
            action = f"Set this for `{self.model}` under `models` in the config"
        rival = " (its other cells need other entries, so join the lists)" if self._has_rival_fix() else ""
        fixes = [cell.diagnosis.fix for cell in self.cells if cell.diagnosis and cell.diagnosis.fix]
        return f"{evidence(fixes, self.cells[0].precision)} {action}{rival}:"

    @property
    def fix_command(self) -> str:
        """Writes the mended graph, and edits the config if there is one."""
        fix, cell = self.diagnosis.fix, self.cells[0]
        if not (self.command and fix and fix.verified and fix.settings):
            return ""
        name = re.sub(r"[^\w.-]|^[.-]", "_", cell.model, flags=re.ASCII)[:80]
        write = " --write" * (self.report.command[1] == "check")
        return f"onnx-parity fix {self.command.split(' ', 2)[2]}{write} --output {name}-{cell.precision}.onnx"

    @property
    def command(self) -> str:
        """Empty unless it is our own command: a report from a fork could offer the reviewer any other."""
        words, cell = list(self.report.command), self.cells[0]
        if words[:2] not in (["onnx-parity", "check"], ["onnx-parity", "compare"]):
            return ""
        if words[1] == "check":
            words += [f"--model={cell.model}"] if cell.model.startswith("-") else ["--model", cell.model]
        return " ".join(map(shell_word, [*words, "--providers", cell.provider, "--precisions", cell.precision]))

    def _has_rival_fix(self) -> bool:
        ours = dict(_lists(self.diagnosis.fix))
        others = (cell.diagnosis.fix for cell in self.report.cells if cell.model == self.model and cell.diagnosis)
        scope = self.diagnosis.fix.select if self.diagnosis.fix else None
        rivals = (fix for fix in islice(others, _MOST_CELLS_OF_A_MODEL) if fix and fix.select == scope)
        lists = (each for fix in rivals for each in _lists(fix))
        return any(key in ours and set(names) - set(ours[key]) for key, names in lists)


def snippet(fix: Fix | None) -> str:
    """One line a key, so that it can be pasted at any indentation."""
    lines = [f"{key}: [{', '.join(map(yaml_scalar, names))}]" for key, names in _lists(fix)]
    if fix and fix.select and lines:
        return f"- {{select: {yaml_scalar(fix.select)}, {', '.join(lines)}}}"
    return "\n".join(lines)


def evidence(fixes: Sequence[Fix], precision: str) -> str:
    """Of one fix, as each of the cells that share it has it."""
    if not all(fix.verified for fix in fixes):
        return "Not verified."
    errors, first = {fix.rel_error for fix in fixes if fix.rel_error is not None}, fixes[0]
    unseen = f", with {counted(first.unseen, 'input')} that had no part in choosing it" * bool(first.unseen)
    error = f": the error is then {'at most ' * (len(errors) > 1)}{figure(max(errors))}" if errors else ""
    shares = {"weights": first.weights_left, "nodes": first.nodes_left}
    left = [f"{percent(share)} of the {what}" for what, share in shares.items() if share is not None]
    return f"Verified by a rerun{unseen}{error}." + (f" It leaves {listed(left)} to {precision}." if left else "")


def by_model(report: Report) -> dict[str, Report]:
    """A report for each model. A cause searches its report for the model's other fixes, and this keeps that short."""
    cells: dict[str, list[Cell]] = {}
    for cell in report.cells:
        cells.setdefault(cell.model, []).append(cell)
    return {model: report.model_copy(update={"cells": own}) for model, own in cells.items()}


def causes(cells: list[Cell], report: Report) -> list[Cause]:
    """The causes of the failing ones among these cells, the most urgent first."""
    per_model = by_model(report)
    found: list[Cause] = []
    known: dict[Hashable, Cause] = {}
    for cell in by_urgency([cell for cell in cells if cell.failing and not cell.unfinished]):
        marks = _marks(Cause([cell], report))
        cause = next((known[mark] for mark in marks if mark in known), None)
        if cause is None:
            found.append(cause := Cause([], per_model[cell.model]))
        cause.cells.append(cell)
        known.update(dict.fromkeys(marks, cause))
    return found


def _marks(alone: Cause) -> list[Hashable]:
    """Two cells have one cause when they are told the same, or when the same nodes fail them in the same way."""
    cell, diagnosis = alone.cells[0], alone.diagnosis
    places = frozenset((each.module, each.op, each.source, each.module or each.node) for each in diagnosis.culprits)
    verified = bool(diagnosis.fix and diagnosis.fix.verified)
    scope = diagnosis.fix.select if diagnosis.fix else None
    shared = (cell.model, cell.status, diagnosis.stage, places, _lists(diagnosis.fix), verified, scope)
    marks: list[Hashable] = [(shared, alone.summary)]
    if places and diagnosis.stage != "provider":
        marks.append((shared, "nodes", cell.precision if diagnosis.stage == "precision" else None))
    return marks


def _lists(fix: Fix | None) -> tuple[tuple[str, tuple[str, ...]], ...]:
    return tuple((key, tuple(names)) for key, names in (fix.settings if fix else {}).items())


def _place(alike: list[Culprit]) -> str:
    op, source = alike[0].op, alike[0].source
    return (f"`{op}` in " if op else "") + few(map(_name, alike), 4) + (f" (`{source}`)" if source else "")


def _name(culprit: Culprit) -> str:
    if culprit.module is not None:
        return f"`{culprit.module or 'forward'}`"
    return f"node `{culprit.node}`" if culprit.node else "an unnamed node"
