"""The config with a fix in it, checked to change what the fix is for and nothing else."""

import contextlib
import itertools

from parity.config import edit
from parity.config.load import project_from
from parity.config.project import Project
from parity.config.schema import Override
from parity.core.precisions import PRECISIONS, Precision
from parity.core.providers import PROVIDERS, Provider
from parity.errors import ConfigError


def with_fix(
    project: Project, data: bytes, model: str, cell: tuple[Provider, Precision], settings: edit.Lists
) -> bytes | None:
    """`data` is the project's file. None if no edit does that, as where models share their keys through an anchor."""
    select = project.models[model].scope_of_a_fix(*cell)
    for edited in edit.with_settings(data, model, select, settings):
        with contextlib.suppress(ConfigError):
            if _is_right(project, project_from(project.file, edited), model, cell, select, settings):
                return edited
    return None


def _is_right(
    old: Project, new: Project, model: str, cell: tuple[Provider, Precision], select: str | None, settings: edit.Lists
) -> bool:
    def of(project: Project, name: str, provider: Provider, precision: Precision) -> dict[str, object]:
        spec = project.models[name].spec_for(provider, precision)
        rules = [each for each in spec.output_rules if each]
        return spec.model_dump(exclude={"overrides"}) | {"rules": rules, "known_failure": spec.known_failure}

    if list(old.models) != list(new.models) or of(new, model, *cell) != of(old, model, *cell) | dict(settings):
        return False
    if any(new.models[name].spec != each.spec for name, each in old.models.items() if name != model):
        return False
    others = (each for each in itertools.product(PROVIDERS, PRECISIONS) if select and each != cell)
    scope = Override(select=[select or "*"])
    return all(scope.selects(model, *each) or of(new, model, *each) == of(old, model, *each) for each in others)
