"""A config together with where it was read from."""

import glob
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from parity.config.schema import ModelSpec
from parity.core.precisions import PRECISIONS, Precision, budget
from parity.core.providers import Provider


class Declared(BaseModel):
    """One model as its config declares it: all that a worker needs to build it and to point at a mistake."""

    # Otherwise inf and null in `kwargs` would be the same in JSON, and so in any key made from it.
    model_config = ConfigDict(ser_json_inf_nan="constants")

    name: str
    spec: ModelSpec
    root: Path
    """Absolute. The config's paths are relative to it, and it is on the import path."""
    places: dict[str, str] = {}
    """`file:line` of the model's keys by dotted path, such as `inputs.x.shape`. The empty key is the model itself."""
    inherited: set[str] = set()
    """The keys that it has from the top level."""
    listed_precisions: list[Precision] = []
    """Those of the config, whatever a flag chose."""

    def spec_for(self, provider: Provider, precision: Precision) -> ModelSpec:
        """One cell's settings. Its `overrides` are those that select it."""
        own = [each for each in self.spec.overrides if each.selects(self.name, provider, precision)]
        spec = self.spec.model_copy(update={"overrides": own})
        for override in own:
            for key in override.model_fields_set - {"select", "known_failure", "outputs"}:
                value = getattr(override, key)
                setattr(spec, key, getattr(spec, key) | value if isinstance(value, dict) else value)
        return spec

    def scope_of_a_fix(self, provider: Provider, precision: Precision) -> str | None:
        """The `select` that a cell's fix needs, or None if it can stand under the model's own keys."""
        name = glob.escape(self.name)
        overrides = [each for each in self.spec.overrides if each.selects(self.name, provider, precision)]
        if setting := [each for each in overrides if each.model_fields_set & {"keep_fp32", "disabled_optimizers"}]:
            return f"{name}/{'*' if setting[-1].select == [f'{name}/*/{precision}'] else provider}/{precision}"
        # Halves fail alike, and so share a list. What int8 needs kept would only make them larger.
        others = [each for each in self.listed_precisions if each != precision and PRECISIONS[each].conversion]
        return (
            f"{name}/*/{precision}" if any(budget(each).integer for each in others and [*others, precision]) else None
        )

    def at(self, key: str, message: str) -> str:
        """The message, led by the file and line of the key or of its nearest parent."""
        while key and key not in self.places:
            key = key.rpartition(".")[0]
        return f"{self.places[key]}: {message}" if key in self.places else message


class Project(BaseModel):
    file: Path
    root: Path
    models: dict[str, Declared]
