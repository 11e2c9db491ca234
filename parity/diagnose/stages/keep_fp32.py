"""The smallest `keep_fp32` list that mends a cell."""

from collections.abc import Callable, Sequence

from parity.core.report import Fix
from parity.diagnose.case import Case
from parity.diagnose.requests import SelectNodes
from parity.diagnose.results import NodeError
from parity.diagnose.stages.subsets import SubsetSearch
from parity.lab import Trial


def applies(case: Case) -> bool:
    return case.trial.graph.info.derived


def smallest(
    errors: Sequence[NodeError], works: Callable[[list[str]], bool], trials: int | None = None
) -> list[str] | None:
    """Suspects are tried first, then their neighbours, which often hold the same outsize values."""
    suspects = [index for index, each in enumerate(errors) if each.suspect]

    def rank(index: int) -> tuple[int, bool, float]:
        distance = min((abs(index - suspect) for suspect in suspects), default=0)
        return distance, errors[index].inherits, -errors[index].own

    units = list(dict.fromkeys(errors[index].unit for index in sorted(range(len(errors)), key=rank)))
    search = SubsetSearch(works, trials)
    search.minimise(units, guess=len({errors[index].unit for index in suspects}))
    return search.best and [unit for unit in dict.fromkeys(each.unit for each in errors) if unit in search.best]


def rerun(case: Case, units: list[str]) -> Trial | None:
    """The failing cell with these entries added. A pass becomes the diagnosis' fix, unless it has a shorter."""
    units = [unit for unit in units if not any(unit.startswith(f"{other}.") for other in units)]
    keep = list(dict.fromkeys([*case.lab.spec.keep_fp32, *units]))
    trial = case.until_it_fails(case.trial.target, lambda only: case.lab.run(keep_fp32=keep, only=only))
    known = case.diagnosis.fix
    if trial and trial.passed and (known is None or len(keep) <= len(known.keep_fp32)):
        case.diagnosis.fix = Fix(keep_fp32=keep, verified=True, rel_error=trial.error)
    return trial


def rerun_with(case: Case, units: list[str]) -> bool:
    trial = rerun(case, units)
    return trial is not None and trial.passed


def name_nodes(case: Case) -> None:
    """Adds to the fix the node names that a user's own conversion script needs."""
    if (fix := case.diagnosis.fix) and case.fp32 and not case.is_autocast:
        job = SelectNodes(case.fp32.path, fix.keep_fp32)
        fix.nodes = case.lab.beside_provider(job, "Listing the nodes")
