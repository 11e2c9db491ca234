"""The Action's inputs, checked, and turned into the arguments of commands. action.yml holds their defaults."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from parity.core.names import suggest
from parity.errors import UsageError
from parity.github.workflow import ID_PATTERN

_SWITCH = ("false", "true")
# An empty input means the first choice.
_CHOICES = {
    "mode": ("check", "merge", "comment", "triage"),
    "runtime": ("auto", "container", "host"),
    "engine": ("auto", "docker", "podman"),
    "comment": ("always", "on-change", "never"),
    "github-cache": ("auto", *_SWITCH),
    "fail-on": ("", "regression", "failure", "never"),
    "allow-missing": _SWITCH,
    "dry-run": _SWITCH,
    "label-comment": _SWITCH,
    "review": _SWITCH[::-1],
    "artifact": _SWITCH[::-1],
}
_FORMS = {
    "id": (ID_PATTERN, "up to 64 letters, digits, dots, hyphens and underscores"),
    "shard": (r"[1-9]\d*/[1-9]\d*", "I/N, such as 1/3"),
    "gpus": (
        r"auto|all|none|(\d+|(GPU|MIG)-[\w-]+)(,(\d+|(GPU|MIG)-[\w-]+))*",
        "auto, all, none, or devices such as 0,1",
    ),
    "env": (r"[A-Za-z_]\w*([\s,]+[A-Za-z_]\w*)*,?", "only the names of variables, and set their values under `env:`"),
    "image": (r"\w\S*", "an image's name"),
    "build-args": (r"\w+=.*(\s*\n\s*\w+=.*)*", "one NAME=value a line"),
}
_OWN_FLAGS = {
    "--out": "Take the report from `parity-report/`, or from the output `report`.",
    "--cache-dir": "Use the input `cache-dir`.",
    "--shard": "Use the input `shard`.",
}
_FILTERS = [f"{side}-{kind}" for kind in ("labels", "milestones", "assignees") for side in ("only", "except")]


@dataclass(frozen=True)
class Inputs:
    values: dict[str, str]
    """By name. The token is not among them."""

    @classmethod
    def from_environ(cls, environ: Mapping[str, str]) -> Self:
        values = {
            name.removeprefix("INPUT_").lower().replace("_", "-"): value.strip()
            for name, value in environ.items()
            if name.startswith("INPUT_") and name != "INPUT_TOKEN"
        }
        for name, choices in _CHOICES.items():
            values[name] = values.get(name, "").lower() or choices[0]
            if values[name] not in choices:
                raise UsageError(
                    f"The input `{name}` cannot be `{values[name]}`. {suggest(values[name], filter(None, choices))}"
                )
        for name, (pattern, form) in _FORMS.items():
            if values.get(name) and not re.fullmatch(pattern, values[name], re.ASCII):
                raise UsageError(f"The input `{name}` is not valid. Give {form}.")
        inputs = cls(values)
        inputs._check_together()
        return inputs

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    def on(self, name: str) -> bool:
        return self[name] == "true"

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self[name].splitlines() if line.strip()]

    def listed(self, name: str) -> list[str]:
        return self[name].replace(",", " ").split()

    def words(self, name: str) -> list[str]:
        """Split as a shell would, with no expansion."""
        try:
            return shlex.split(self[name])
        except ValueError as error:
            raise UsageError(f"The input `{name}` cannot be split into words: {error}. Mend its quotes.") from None

    @property
    def artifact_name(self) -> str:
        """Empty where nothing is uploaded."""
        if not self.on("artifact") or self["mode"] not in ("check", "merge"):
            return ""
        kind = f"shard-{self['shard'].partition('/')[0]}" if self["shard"] else "report"
        return "-".join(filter(None, ["onnx-parity", self["id"], kind]))

    def check_arguments(self) -> list[str]:
        models = [name.strip() for line in self.lines("models") for name in line.split(",") if name.strip()]
        return [
            "check",
            *self._flags("config", "base", "fail-on", "shard"),
            *(f"--model={name}" for name in models),
            *(f"--{name}={','.join(self.listed(name))}" for name in ("providers", "precisions") if self[name]),
            *(["--allow-missing"] if self.on("allow-missing") else []),
            *self.words("args"),
        ]

    def comment_arguments(self) -> list[str]:
        # One shard's report is a part, and must not stand for the whole.
        when = "never" if self["shard"] else self["comment"]
        return [
            "comment",
            f"--when={when}",
            *self._flags("id", "accept-label"),
            *([] if self.on("review") else ["--no-review"]),
        ]

    def triage_arguments(self) -> list[str]:
        switches = {"dry-run": "--dry-run", "label-comment": "--comment"}
        return ["triage", *self._flags("days", "label", *_FILTERS), *(switches[n] for n in switches if self.on(n))]

    def _flags(self, *names: str) -> list[str]:
        return [f"--{name}={self[name]}" for name in names if self[name]]

    def _check_together(self) -> None:
        for flag in (word.partition("=")[0] for word in self.words("args")):
            if flag in _OWN_FLAGS:
                raise UsageError(f"The input `args` cannot hold `{flag}`. {_OWN_FLAGS[flag]}")
        self.words("container-options")
        if self["mode"] in ("merge", "comment") and not self["reports"]:
            raise UsageError(f"`mode: {self['mode']}` needs the input `reports`. Give it the path of report.json.")
        if self["shard"] and self["mode"] != "check":
            raise UsageError("The input `shard` is for `mode: check`. Remove it from this step.")
        if self["runtime"] == "host" and self["image"]:
            raise UsageError("`runtime: host` starts no container. Remove it, or the input `image`.")
