"""Writes the JSON Schema, and the reference tables in docs/, from the config's schema, action.yml, the tables of
providers and precisions, and the results in docs/support/.

Run it after changing any of them: python scripts/generate_reference.py
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic.json_schema import GenerateJsonSchema

from parity.config import limits
from parity.config.schema import DTYPE_SPELLINGS, EXPORTERS, Config, ModelSpec, Settings
from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS, meaningless
from parity.core.words import figure

ROOT = Path(__file__).resolve().parents[1]

Schema = dict[str, Any]


class PlainSchema(GenerateJsonSchema):
    """Leaves out titles, and the nulls that only mean "not given"."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Schema:
        described = super().default_schema(schema)
        if described.get("default") in (None, [], {}):
            described.pop("default", None)
        return described


def clean_schema() -> Schema:
    return Config.model_json_schema(schema_generator=PlainSchema)


def editor_schema() -> Schema:
    """The clean form, and the shorthands that the manual shows."""
    schema = clean_schema()
    definitions = schema["$defs"]
    for section in (schema, definitions["ModelSpec"], definitions["Override"]):
        widen_settings(section["properties"])
    model, item = definitions["ModelSpec"]["properties"], definitions["InputSpec"]["properties"]
    allow(model["inputs"]["additionalProperties"], {"type": ["array", "string"]})
    allow(model["dims"]["additionalProperties"], {"type": "integer", "minimum": 0})
    allow(item["resize"], {"type": "integer", "minimum": 1})
    for key in ("mean", "std"):
        allow(item[key], {"type": "number"})
    for key in ("size", "latency"):
        allow(definitions["Limits"]["properties"][key], {"type": "string", "pattern": "%$"})
    for section in (model, definitions["Override"]["properties"]):
        allow(section["metric"], {"type": "string", "pattern": ".:."})
    item["dtype"]["enum"] += DTYPE_SPELLINGS
    schema |= {"title": "onnx-parity.yml", "patternProperties": {r"^(x-|\.|\$schema$)": {}}}
    return {"$schema": PlainSchema.schema_dialect, **schema}


def widen_settings(keys: Schema) -> None:
    provider = {"enum": [*PROVIDERS, *(each for row in PROVIDERS.values() for each in row.spellings)]}
    precision = {"enum": [*PRECISIONS, *(each for row in PRECISIONS.values() for each in row.spellings)]}
    options = {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}}
    by_provider = {"type": "object", "propertyNames": provider, "additionalProperties": options}
    source = {"anyOf": [{"enum": list(EXPORTERS)}, {"type": "string", "pattern": r"\.onnx$|.:."}]}
    keys["provider_options"] |= by_provider
    if "providers" in keys:
        keys["providers"]["items"] = {"anyOf": [provider, by_provider]}
        keys["precisions"]["items"] = precision
    keys["export"] |= {"propertyNames": precision, "additionalProperties": source}
    allow(keys["export"], source)
    for key in keys.keys() & {"providers", "precisions", "keep_fp32", "disabled_optimizers", "select", "paths"}:
        allow(keys[key], keys[key]["items"])


def allow(schema: Schema, other: Schema) -> None:
    """Makes the schema accept another form as well."""
    form = {key: schema.pop(key) for key in list(schema) if key not in ("description", "default")}
    schema["anyOf"] = [form, other]


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def code(value: object) -> str:
    if isinstance(value, list):
        return f"`[{', '.join(value)}]`"
    return (
        ""
        if value in (None, "") or isinstance(value, dict)
        else f"`{str(value).lower() if isinstance(value, bool) else value}`"
    )


def kind(schema: Schema) -> str:
    if "$ref" in schema:
        return "mapping"
    if "anyOf" in schema:
        return " or ".join(map(kind, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(map(code, schema["enum"]))
    if "prefixItems" in schema:
        return f"two {schema['prefixItems'][0]['type']}s"
    if "enum" in schema.get("items", {}):
        return f"list of {kind(schema['items'])}"
    return {"array": "list", "object": "mapping", "string": "text"}.get(schema["type"], str(schema["type"]))


def key_table(section: Schema, keys: Iterable[str] | None = None) -> str:
    described = section["properties"]
    return table(
        ["Key", "Value", "Default", "Meaning"],
        (
            [code(key), kind(described[key]), code(described[key].get("default")), described[key]["description"]]
            for key in keys or described
        ),
    )


def config_tables() -> dict[str, str]:
    definitions = clean_schema()["$defs"]
    model = definitions["ModelSpec"]
    return {
        "settings": key_table(model, Settings.model_fields),
        "model": key_table(model, [key for key in ModelSpec.model_fields if key not in Settings.model_fields]),
        "input": key_table(definitions["InputSpec"]),
        "override": key_table(definitions["Override"]),
        "output": key_table(definitions["OutputRule"]),
        "limits": table(
            ["What", "Limit"],
            [
                ["The config file", f"{limits.MAX_CONFIG_BYTES >> 20} MiB"],
                ["Its values, with aliases expanded", f"{limits.MAX_CONFIG_VALUES:,}"],
                ["Their nesting", f"{limits.MAX_CONFIG_DEPTH} deep"],
                ["One input tensor", f"{limits.MAX_TENSOR_BYTES >> 30} GiB"],
                ["Samples of one model", f"{limits.MAX_SAMPLES:,}"],
                ["Cells in one `check`, before sharding", f"{limits.MAX_CELLS:,}"],
            ],
        ),
    }


def shipping_tables() -> dict[str, str]:
    definitions = clean_schema()["$defs"]
    return {"metric": key_table(definitions["Metric"]), "base-limits": key_table(definitions["Limits"])}


def action_tables() -> dict[str, str]:
    action = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
    return {
        "inputs": table(
            ["Input", "Default", "Meaning"],
            ([code(name), code(item.get("default")), item["description"]] for name, item in action["inputs"].items()),
        ),
        "outputs": table(
            ["Output", "Meaning"], ([code(name), item["description"]] for name, item in action["outputs"].items())
        ),
    }


def enterprise_action() -> str:
    """A nested action is fetched even where its step is skipped, and Enterprise Server may lack these."""
    action = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
    action["runs"]["steps"] = steps = [step for step in action["runs"]["steps"] if "uses" not in step]
    for step in steps:
        step["run"] = step["run"].replace("/entrypoint.py", "/../entrypoint.py")
        step["env"] = {name: value for name, value in step["env"].items() if not name.endswith("_URL")}
    del action["outputs"]["artifact-url"]
    header = "# action.yml without its nested actions. scripts/generate_reference.py writes it.\n"
    return header + yaml.safe_dump(action, sort_keys=False, width=1000)


def provider_tables() -> dict[str, str]:
    results = {file.stem: json.loads(file.read_bytes()) for file in (ROOT / "docs" / "support").glob("*.json")}
    return {
        "providers": table(
            ["Provider", "What runs", "Needs"], ([code(name), row.runs, row.needs] for name, row in PROVIDERS.items())
        ),
        "precisions": table(["Precision", "The graph"], ([code(name), row.graph] for name, row in PRECISIONS.items())),
        "support": table(
            ["Provider", *map(code, PRECISIONS)],
            ([code(name), *(support(name, each, results.get(name, {})) for each in PRECISIONS)] for name in PROVIDERS),
        ),
        "proofs": table(
            ["Provider", "Device", "Versions", "Date", "Parts", "The B2 U-Net in fp16"],
            ([code(name), *proof(results[name])] for name in PROVIDERS if name in results),
        ),
    }


def support(provider: str, precision: str, result: Schema) -> str:
    if meaningless(provider, precision):
        return "–"
    status = result.get("tests", {}).get("precisions", {}).get(precision)
    return {"pass": "passed", "fail": "**faulty**", "error": "**faulty**"}.get(status, "never run")


def proof(result: Schema) -> list[str]:
    ran, half = result.get("tests", {}).get("proof", {}), result.get("unet", {}).get("fp16", {})
    parts = {name: result[name] for name in ("doctor", "tests", "unet") if name in result}
    culprits = f" at {' and '.join(map(code, half['culprits'][:2]))}" if half.get("culprits") else ""
    return [
        ran.get("device") or ran.get("gpu") or "CPU",
        ", ".join(f"{name} {version}" for name, version in ran.get("versions", {}).items()),
        result["date"],
        ", ".join(f"{name} {'passed' if each['passed'] else '**failed**'}" for name, each in parts.items()),
        half.get("status", "never run") + (f", error {figure(half['error'])}" if half.get("error") else "") + culprits,
    ]


def filled(page: str, tables: dict[str, str]) -> str:
    """The page, with each table between its markers."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for name, body in tables.items():
        found = re.search(rf"<!-- generated: {name} -->\n(.*?)<!-- /generated -->", text, re.DOTALL)
        if not found:
            raise SystemExit(f"{page} lacks the lines <!-- generated: {name} --> and <!-- /generated -->. Add them.")
        text = f"{text[: found.start(1)]}{body}\n{text[found.end(1) :]}"
    return text


GENERATED: dict[str, Callable[[], str]] = {
    "onnx-parity.schema.json": lambda: json.dumps(editor_schema(), indent=2, ensure_ascii=False) + "\n",
    "enterprise/action.yml": enterprise_action,
    "docs/config.md": lambda: filled("docs/config.md", config_tables()),
    "docs/providers.md": lambda: filled("docs/providers.md", provider_tables()),
    "docs/shipping.md": lambda: filled("docs/shipping.md", shipping_tables()),
    "docs/action.md": lambda: filled("docs/action.md", action_tables()),
}

if __name__ == "__main__":
    for file, generate in GENERATED.items():
        (ROOT / file).write_text(generate(), encoding="utf-8")
