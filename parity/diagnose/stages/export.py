"""Faults that lie before any runtime: in the exported graph, or in PyTorch's own run."""

from parity.config.schema import EXPORTERS
from parity.core.precisions import budget
from parity.core.words import capital
from parity.diagnose.case import Case, place
from parity.diagnose.requests import CompareGraphs, FindDivergence, FindUnsteady
from parity.lab import PLAIN_CPU, Trial
from parity.model.fill import tiled

_TOLERANCES = (2e-5, 3e-4)


def explain_reference(case: Case) -> None:
    diagnosis = case.diagnosis
    diagnosis.stage = "reference"
    whose = "PyTorch" if case.lab.is_torch else "The reference graph"
    diagnosis.summary = f"{whose} disagrees with itself: it draws random numbers, or keeps state between calls."
    found = case.lab.beside_model(FindUnsteady(), "Calling each module twice") if case.lab.is_torch else None
    if found and found.culprits:
        diagnosis.culprits = found.culprits
        diagnosis.summary = f"{capital(place(found.culprits))} gives two results for one input. {found.remark}"


def explain_export(case: Case, plain: Trial, source: str | None) -> None:
    """`plain` is the graph's failing run with nothing but exact arithmetic, and `source` is how it was exported."""
    diagnosis, lab = case.diagnosis, case.lab
    diagnosis.stage = "export"
    diagnosis.summary = opening = _when(case, plain)
    unoptimised = _export_again(case, source, optimize=False) if source and source in EXPORTERS else None
    # Unoptimised, the graph still has a tensor for each of PyTorch's.
    studied = unoptimised if unoptimised and unoptimised.failed else plain
    is_fp32 = case.fp32 is not None and plain.graph.path == case.fp32.path
    low, high = _TOLERANCES
    tolerance = min(max(plain.error / 30, low), high) if is_fp32 else budget(case.precision).relative / 3
    sample = case.on_sample(PLAIN_CPU, studied)
    if reference_graph := lab.reference_graph():
        found = lab.beside_provider(CompareGraphs(*sample, tolerance, reference_graph.path), "Comparing the graphs")
    else:
        example_is_right, warned = 0 not in studied.verdict.failed_samples, plain.graph.info.tracer_warnings
        job = FindDivergence(*sample, tolerance, example_is_right, warned, seconds=lab.seconds_left() / 2)
        found = lab.beside_model(job, "Comparing module by module")
    diagnosis.culprits = found.culprits
    case.show(found.depth)
    if found.culprits:
        reference = "PyTorch" if lab.is_torch else "the reference"
        diagnosis.summary = f"{opening} It departs from {reference} at {place(found.culprits)}. {found.remark}".strip()
    elif plain.run.refusals:
        diagnosis.summary = f"{opening} Its layers are right: make the input's axes dynamic when you export."
    else:
        diagnosis.summary = f"{opening} No module could be singled out."

    if unoptimised and unoptimised.passed:
        flag = "optimize=False" if source == "dynamo" else "do_constant_folding=False"
        diagnosis.summary += f" Exported without the exporter's optimiser (`{flag}`), it is right."
    for other in (name for name in EXPORTERS if name != source and lab.is_torch and is_fp32):
        if (trial := _export_again(case, other)) and trial.passed:
            diagnosis.summary += f" With `export: {other}` it is right on the CPU."
            break


def _when(case: Case, plain: Trial) -> str:
    failed = plain.verdict.failed_samples
    if not case.lab.is_torch:
        return "The graph differs from the reference even in exact arithmetic, with the runtime's graph passes off."
    if 0 in failed:
        return "The exported graph is wrong on the export example too."
    if plain.inputs.is_loop:
        return f"The exported graph is right on single calls, and wrong from step {failed[0]} of the loop."
    unused = "".join(f" It has dropped the input `{name}`." for name in plain.run.unused_inputs[:1])
    return f"The exported graph is right on the export example, and wrong on {_what_differs(case, plain)}.{unused}"


def _what_differs(case: Case, plain: Trial) -> str:
    """A sample that has other sizes has other values too. Each of the two is tried without the other."""
    example, *failing = (plain.inputs.sample(index) for index in (0, *plain.verdict.failed_samples))
    if any(all(sample[name].shape == example[name].shape for name in example) for sample in failing):
        return "other values"
    sample = plain.inputs.sample(plain.worst_sample)
    crossed = [
        {name: tiled(values[name], sizes[name].shape) for name in example}
        for values, sizes in ((sample, example), (example, sample))
    ]
    inputs, indexes = case.lab.more_samples(crossed)
    for kind, index in zip(("other values", "other sizes"), indexes, strict=True):
        if (
            index
            and (trial := case.lab.on(inputs).run(graph=plain.graph, target=PLAIN_CPU, only=[index]))
            and trial.failed
        ):
            return kind
    return f"sample {plain.worst_sample}, which has other sizes and other values"


def _export_again(case: Case, exporter: str, *, optimize: bool = True) -> Trial | None:
    graph = case.lab.fp32_graph(exporter, optimize=optimize)
    return case.attempt(graph, PLAIN_CPU) if graph else None
