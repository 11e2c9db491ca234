"""The folder through which one step of the Action hands over to the next."""

import json
import shutil
import tempfile
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from parity.action.inputs import Inputs
from parity.action.leg import Leg
from parity.errors import UsageError

ACTION_ROOT = Path(__file__).resolve().parents[2]


def project() -> dict[str, Any]:
    """The `[project]` table of the Action's own pyproject.toml."""
    return dict(tomllib.loads((ACTION_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"])


@dataclass(frozen=True)
class State:
    """A container gets `code` to read, `report` and `home` to write, and nothing else of it."""

    folder: Path

    @classmethod
    def create(cls, environ: Mapping[str, str], inputs: Inputs, withheld: list[str]) -> Self:
        workspace = Path(environ.get("GITHUB_WORKSPACE") or ".").resolve()
        directory = (workspace / inputs["working-directory"]).resolve()
        if not directory.is_dir() or not directory.is_relative_to(workspace):
            raise UsageError(
                f"The `working-directory` {directory} is not a folder in the workspace. "
                "Mend the input, and run actions/checkout before this step."
            )
        state = cls(Path(tempfile.mkdtemp(prefix="onnx-parity-", dir=environ.get("RUNNER_TEMP") or None)).resolve())
        saved = {
            "inputs": inputs.values,
            "workspace": str(workspace),
            "directory": str(directory),
            "withheld": withheld,
            "leg": asdict(Leg.of(inputs, environ)),
        }
        (state.folder / "state.json").write_text(json.dumps(saved))
        state.report.mkdir()
        state.home.mkdir()
        state._stage_code()
        return state

    @property
    def inputs(self) -> Inputs:
        return Inputs(self._saved["inputs"])

    @property
    def leg(self) -> Leg:
        return Leg(**self._saved["leg"])

    @property
    def artifact_name(self) -> str:
        """The first leg of a matrix has the plain name, which another workflow may download."""
        name = self.inputs.artifact_name
        return (
            f"{name}-{self.leg.index}"
            if name and self.leg.index and not (self.inputs["shard"] or self.inputs["id"])
            else name
        )

    @property
    def workspace(self) -> Path:
        return Path(self._saved["workspace"])

    @property
    def directory(self) -> Path:
        """Where commands run."""
        return Path(self._saved["directory"])

    @property
    def cache_root(self) -> Path:
        return self.directory / Path(self.inputs["cache-dir"] or "~/.cache/onnx-parity").expanduser()

    @property
    def withheld(self) -> list[str]:
        """The variables that held a token in the step that knew it."""
        return list(self._saved["withheld"])

    @property
    def code(self) -> Path:
        return self.folder / "code"

    @property
    def libraries(self) -> Path:
        return self.folder / "libraries"

    @property
    def report(self) -> Path:
        return self.folder / "report"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def engine_note(self) -> Path:
        """Names the engine once a container may exist."""
        return self.folder / "engine"

    def tidy(self) -> None:
        """The report stays for later steps. The runner empties its temporary folder after the job."""
        for folder in (self.code, self.libraries, self.home, self.folder / "tools"):
            shutil.rmtree(folder, ignore_errors=True)

    @cached_property
    def _saved(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "state.json").read_text()))

    def _stage_code(self) -> None:
        """This release, importable as if installed, with no network and no change to the job's Python.

        The Action's own folder will not do: its `tests` and `scripts` would shadow the repository's.
        """
        shutil.copytree(ACTION_ROOT / "parity", self.code / "parity", ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("entrypoint.py", "pyproject.toml"):
            shutil.copy(ACTION_ROOT / name, self.code)
        version = project()["version"]
        record = self.code / f"onnx_parity-{version}.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: onnx-parity\nVersion: {version}\n")
