"""Whether a failure lies only where nobody may read: in an output for training, or at padded positions."""

import re

import numpy as np

from parity.compare.judge import judge
from parity.config.output_rules import rule_for
from parity.config.scalars import yaml_scalar
from parity.core.words import quoted
from parity.lab import Lab, Trial

_FOR_TRAINING = re.compile(r"(?<![a-z])(aux|auxiliary|loss)(?![a-z])", re.I)


def advice(lab: Lab, trial: Trial) -> str | None:
    outputs = trial.verdict.outputs
    failed = [output.name for output in outputs if output.status == "fail"]
    if not failed or trial.run.refusals:
        return None
    absent = {finding.output for finding in trial.verdict.findings if finding.kind == "missing"}
    if len(failed) < len(outputs) and all(name in absent or _FOR_TRAINING.search(name) for name in failed):
        line = _line(failed, "ignore: true")
        return f"The fault is in {quoted(failed)} alone. If that serves training only, add {line}."
    rules = {name: rule_for(name, *lab.spec.output_rules) for pair in trial.pairs for name in pair.reference}
    for mask in () if trial.inputs.is_loop else trial.inputs.names:
        values = [pair.inputs[mask] for pair in trial.pairs]
        if all(np.isin(each, (0, 1)).all() for each in values) and not all(each.all() for each in values):
            masked = rules | {name: rules[name].model_copy(update={"mask": mask}) for name in failed}
            if judge(trial.pairs, lab.target.precision, masked, lab.rerun).status == "pass":
                line = _line(failed, f"mask: {yaml_scalar(mask)}")
                return f"The outputs differ only where `{mask}` is zero. If nobody reads those positions, add {line}."
    return None


def _line(outputs: list[str], rule: str) -> str:
    rules = ", ".join(f"{yaml_scalar(name)}: {{{rule}}}" for name in outputs)
    return f"`outputs: {{{rules}}}` to the model"
