"""From the first boundary that is wrong to the operator, the node and the line that made it so."""

import itertools
from collections.abc import Collection, Iterable

import onnx_ir as ir

from parity.core.report import Culprit
from parity.core.words import counted
from parity.diagnose.probes.eager import Key, ModuleCall, Step
from parity.diagnose.probes.side_by_side import SideBySide, ancestors
from parity.diagnose.probes.sketch import Sketch, Sketches
from parity.diagnose.requests import FindDivergence
from parity.graph import origins, walk
from parity.model import branches
from parity.model.loaded import loaded


def culprit_at(
    step: Step, wrong: Step | None, run: SideBySide, on_example: Collection[Key] | None, job: FindDivergence
) -> tuple[Culprit, str]:
    """`wrong` is the first boundary, from `step` on, for which the graph has a tensor to measure."""
    call = step.call.caller if step.kind == "entry" and step.call.caller else step.call
    called = {key[:2] for key in on_example or ()}
    while call.caller and ((call.path, call.occurrence) not in called if called else run.took_another_way(call)):
        call = call.caller  # The export never got here, so the fault is the branch that leads here.
    # A tracer warns of what may not hold for other inputs, which explains nothing on the example.
    source, remark = tracer_warning(job, call.lines if job.example_is_right else ())
    lost = _lost_operator(step, call, run, source)
    node = _stray_node(run, run.matches[step].counterpart, call.path, lost)
    source = source or (lost.source if lost else None) or (origins.source_of(node) if node else None)
    culprit = Culprit(
        module=call.path,
        node=walk.name(node) if node else None,
        op=node.op_type if node else lost.name if lost else None,
        source=source or loaded().subject.modules().get(call.path) or step.source,
        own_error=run.matches[wrong].error if wrong else None,
    )
    return culprit, remark


def frozen_by_the_export(run: SideBySide, example: SideBySide) -> list[tuple[Step | None, Culprit, str]]:
    """What a graph cannot vary, and this sample does: the way of a branch, and a tensor's number of axes."""
    sentence = "The export froze that branch as the example took it."
    found: list[tuple[Step | None, Culprit, str]] = [
        (None, Culprit(module=module, op="if", source=line), sentence)
        for module, line in branches.turned(run.watched(), example.watched())
    ]
    for step, then in itertools.takewhile(
        lambda both: both[0].key == both[1].key, zip(run.steps, example.steps, strict=False)
    ):
        if step.kind == "op" and (now := len(step.sketch.shape)) != (rank := len(then.sketch.shape)):
            sentence = (
                f"Its result has {counted(now, 'axis', 'axes')} here, and the export took it always to have {rank}."
            )
            return [(step, Culprit(module=step.call.path, op=step.name, source=step.source), sentence), *found]
    return found


def tracer_warning(job: FindDivergence, lines: Iterable[str | None]) -> tuple[str | None, str]:
    warning = next((each for each in job.tracer_warnings if each.source in set(lines)), None)
    return (warning.source, f"The tracer warned there: “{warning.text}”.") if warning else (None, "")


def _lost_operator(step: Step, call: ModuleCall, run: SideBySide, source: str | None) -> Step | None:
    """Of the module's own operators that give a value which the graph never has, the likeliest to be at fault."""

    reshaped = step.sketch in run.graph and run.matches[step].status == "wrong"

    def is_lost(each: Step) -> bool:
        return each.sketch not in run.graph or (reshaped and not run.graph.has_in_shape(each.sketch))

    cone = ancestors([step], is_lost)
    own = [each for each in run.steps if each.kind == "op" and each.call is call and is_lost(each)]
    own = [each for each in own if each.source == source] if source else own
    leading = [each for each in own if each in cone and each.parents]
    returns = [each for each in run.matches if each.call is call and each.kind == "return" and is_lost(each)]
    onward = ancestors(returns, is_lost) if leading else set()
    later = [each for each in own if each.parents and each in onward]
    unfused = (each for each in (*leading, *later) if not run.is_fused_away(each))
    return next(itertools.chain(unfused, leading, (each for each in own if each.name.endswith("_")), own), None)


def _stray_node(run: SideBySide, counterpart: str | None, module: str, lost: Step | None) -> ir.Node | None:
    """Of the module's nodes that lead to the wrong tensor and give values that PyTorch never has, the likeliest."""
    known = Sketches({str(index): step.sketch for index, step in enumerate(run.steps)}, run.graph.tolerance)

    def results(node: ir.Node) -> list[Sketch]:
        return [run.graph.by_name[name] for name in walk.names(node.outputs) if name in run.graph.by_name]

    own = [node for node in run.cutter.nodes if origins.module_of(node) in (module, None)]
    nodes = walk.needed(
        [node for node in own if not any(each in known for each in results(node))], [counterpart or ""]
    )[0]
    if lost:
        nodes = [node for node in nodes if origins.source_of(node) == lost.source] or nodes
        like = (lost.sketch.shape, lost.sketch.is_float)
        nodes = [node for node in nodes if any((each.shape, each.is_float) == like for each in results(node))][
            :1
        ] or nodes
    return nodes[-1] if nodes else None
