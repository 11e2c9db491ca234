"""The smallest `keep_fp32` list that mends a cell."""

from collections.abc import Callable, Sequence

from parity.core.failures import Failure
from parity.diagnose.case import Case
from parity.diagnose.findings import NodeError
from parity.diagnose.jobs import SelectNodes
from parity.diagnose.search import Search
from parity.measure.trials import Trial
from parity.report.schema import Fix


def applies(case: Case) -> bool:
    return case.trial.made.graph.derived


def smallest(
    errors: Sequence[NodeError], works: Callable[[list[str]], bool], trials: int | None = None
) -> list[str] | None:
    """Suspects are tried first, then their neighbours, which often hold the same outsize values."""
    suspects = [index for index, each in enumerate(errors) if each.suspect]

    def rank(index: int) -> tuple[int, bool, float]:
        distance = min((abs(index - suspect) for suspect in suspects), default=0)
        return distance, errors[index].inherits, -errors[index].own

    units = list(dict.fromkeys(errors[index].unit for index in sorted(range(len(errors)), key=rank)))
    search = Search(works, trials)
    search.minimise(units, guess=len({errors[index].unit for index in suspects}))
    return search.best and [unit for unit in dict.fromkeys(each.unit for each in errors) if unit in search.best]


def rerun(case: Case, units: list[str]) -> Trial | None:
    """The failing cell with these entries added. A pass becomes the diagnosis' fix, unless it has a shorter."""
    units = [unit for unit in units if not any(unit.startswith(f"{other}.") for other in units)]
    keep, target = list(dict.fromkeys([*case.model.spec.keep_fp32, *units])), case.trial.target
    try:
        with case.graphs.scratch(target.precision, target.provider, keep) as made:
            trial = case.attempt_until_it_fails(made, target)
    except Failure:
        case.model.limits()
        return None
    known = case.diagnosis.fix
    if trial and trial.verdict.status == "pass" and (known is None or len(keep) <= len(known.keep_fp32)):
        case.diagnosis.fix = Fix(keep_fp32=keep, verified=True, rel_error=trial.error)
    return trial


def rerun_with(case: Case, units: list[str]) -> bool:
    trial = rerun(case, units)
    return trial is not None and trial.verdict.status == "pass"


def name_nodes(case: Case) -> None:
    """Adds to the fix the node names that a user's own conversion script needs."""
    if (fix := case.diagnosis.fix) and case.fp32 and not case.is_autocast:
        job = SelectNodes(case.fp32.path, fix.keep_fp32)
        fix.nodes = case.model.host.on_cpu(job, "Listing the nodes", case.model.limits())
