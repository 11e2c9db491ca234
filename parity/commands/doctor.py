"""`onnx-parity doctor`: run a tiny model on each provider, and give the remedy for those that do not work."""

import argparse
import textwrap
from dataclasses import dataclass

from parity.commands import measuring
from parity.config.load import spec_from
from parity.config.project import Declared
from parity.core.providers import PROVIDERS, Provider, meaningless
from parity.core.report import Cell
from parity.errors import ExitCode, MachineError
from parity.providers import installed, machine
from parity.providers.nvidia import gpus, software

_INDENT = " " * 12


@dataclass(frozen=True)
class Finding:
    works: bool
    lines: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--providers", action="append", metavar="A,B", help="try only these, and exit 3 unless all of them work"
    )


def run(args: argparse.Namespace) -> int:
    named = spec_from({"providers": ",".join(args.providers)}).providers if args.providers else None
    _describe_machine()
    findings = _examine(named or list(PROVIDERS))
    for provider, finding in findings.items():
        print(f"{provider:<{len(_INDENT)}}{'works' if finding.works else 'DOES NOT WORK'}")
        print(textwrap.indent("\n".join(finding.lines), _INDENT))
    if broken := [provider for provider in named or ["cpu"] if not findings[provider].works]:
        raise MachineError(f"{', '.join(broken)} cannot run here. The remedy is above.")
    return ExitCode.PASS


def _describe_machine() -> None:
    versions = installed.versions()
    cards = [f"{gpu}, driver {gpu.driver}" for gpu in gpus.visible()]
    print(f"Installed: {', '.join(f'{name} {version}' for name, version in versions.items())}")
    print(f"GPU: {'; '.join(cards) or 'none'}")
    if conflict := software.both_builds():
        print(f"Warning: {conflict}")
    if installed.package_folder("onnxruntime") and not installed.package_folder("torch"):
        print("Warning: PyTorch is not installed, so only ONNX files can be checked. Run `pip install torch`.")
    print(flush=True)


def _examine(providers: list[Provider]) -> dict[Provider, Finding]:
    obstacles = {provider: machine.obstacles(provider) for provider in providers}
    hopeful = [provider for provider in providers if not obstacles[provider]]
    cells = _measure(hopeful) if hopeful else []
    return {
        provider: Finding(False, lines) if lines else _judge([cell for cell in cells if cell.provider == provider])
        for provider, lines in obstacles.items()
    }


def _measure(providers: list[Provider]) -> list[Cell]:
    """The canary goes the same way as any ONNX file, so that a pass here means what it means in `check`."""
    measuring.require_extra()
    from parity.providers import canary
    from parity.run import matrix
    from parity.run.plan import Options

    with canary.written() as graph:
        spec = spec_from({"providers": providers, "precisions": ["fp32", "fp16"]})
        spec = spec.model_copy(update={"export": {"fp32": str(graph)}, "reference": str(graph)})
        report = matrix.run(
            {"canary": Declared(name="canary", spec=spec, root=graph.parent)}, Options(diagnose=False, search=False)
        )
    if matrix.INTERRUPTED in report.incomplete:
        raise KeyboardInterrupt
    return [cell for cell in report.cells if not meaningless(cell.provider, cell.precision)]


def _judge(cells: list[Cell]) -> Finding:
    if faults := {cell.reason: cell for cell in cells if cell.status not in ("pass", "skipped")}:
        lines = [text if cell.status == "unavailable" else f"{cell.precision}: {text}" for text, cell in faults.items()]
        return Finding(False, lines)
    passed = [cell for cell in cells if cell.status == "pass"]
    errors = ", ".join(f"{cell.outputs[0].rel_error:.1e} in {cell.precision}" for cell in passed)
    proof = next((cell.proof for cell in passed), None)
    ran = " on ".join(filter(None, [proof.runtime, proof.device or proof.gpu])) if proof else ""
    warnings = dict.fromkeys(warning for cell in cells for warning in cell.warnings)
    return Finding(bool(passed), [f"{ran}. Error against the CPU in fp32: {errors}.", *warnings])
