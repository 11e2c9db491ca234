"""Holds requests and replies to GitHub's own OpenAPI description, which scripts/install-tools fetches."""

import functools
import json

import jsonschema

from tests.support.tools import TOOLS

DESCRIPTION = TOOLS / "api.github.com.json"
_BLANKS = {"integer": 1, "number": 1, "boolean": False, "array": []}


def _as_json_schema(node):
    """OpenAPI 3.0 says `nullable: true` where JSON Schema lists a null type."""
    if node.get("nullable") is True:
        return {"anyOf": [{key: value for key, value in node.items() if key != "nullable"}, {"type": "null"}]}
    return node


@functools.cache
def _description():
    return json.loads(DESCRIPTION.read_bytes(), object_hook=_as_json_schema)


def _resolve(node):
    while "$ref" in node:
        reference, node = node["$ref"], _description()
        for key in reference.split("/")[1:]:
            node = node[key]
    return node


def _json_schema(part):
    return _resolve(part).get("content", {}).get("application/json", {}).get("schema")


def _violations(schema, value):
    validator = jsonschema.Draft4Validator({"components": _description()["components"], "allOf": [schema]})
    errors = (jsonschema.exceptions.best_match([error]) for error in validator.iter_errors(value))
    return [f"{error.json_path}: {error.message[:300]}" for error in errors]


def _blank(schema):
    schema = _resolve(schema)
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return _blank(branches[-1])
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "null":
        return None
    if schema.get("type") == "string":
        return "2020-01-01T00:00:00Z" if schema.get("format") == "date-time" else ""
    return _BLANKS[schema["type"]] if schema.get("type") in _BLANKS else _completed(schema, {})


def _completed(schema, value):
    """The value, with a blank for each required field that it leaves out."""
    schema = _resolve(schema)
    if not isinstance(value, dict | list):
        return value
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return _completed(max(branches, key=lambda branch: _likeness(branch, value)), value)
    for part in schema.get("allOf", []):
        value = _completed(part, value)
    if isinstance(value, list):
        return [_completed(schema.get("items", {}), item) for item in value]
    properties = schema.get("properties", {})
    blanks = {name: _blank(properties.get(name, {})) for name in schema.get("required", []) if name not in value}
    return blanks | {name: _completed(properties.get(name, {}), item) for name, item in value.items()}


def _likeness(schema, value):
    schema = _resolve(schema)
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return max(_likeness(branch, value) for branch in branches)
    if schema.get("type", "object") != ("object" if isinstance(value, dict) else "array"):
        return -1
    return sum(name in value for name in schema.get("properties", {}))


class Operation:
    """One verb on one path template, such as GET /repos/{owner}/{repo}/issues."""

    def __init__(self, verb, template):
        self.spec = _description()["paths"][template][verb.lower()]

    def request_violations(self, query, body):
        parameters = [_resolve(parameter) for parameter in self.spec.get("parameters", [])]
        schemas = {each["name"]: _resolve(each["schema"]) for each in parameters if each["in"] == "query"}
        found = [f"unknown parameter {name}" for name in query if name not in schemas]
        for name in query.keys() & schemas.keys():
            value = query[name]
            is_number = schemas[name].get("type") == "integer" and value.isdigit()
            found += _violations(schemas[name], int(value) if is_number else value)
        if schema := _json_schema(self.spec.get("requestBody", {})):
            found += _violations(schema, body)
            known = _resolve(schema).get("properties")
            found += [f"unknown field {name}" for name in body or {} if known and name not in known]
        elif body is not None:
            found.append("this operation takes no body")
        return found

    def reply(self, status, body):
        """The body with its required fields filled in, and what is wrong with it."""
        if str(status) not in self.spec["responses"]:
            return body, [] if status >= 400 else [f"status {status} is not described"]
        if not (schema := _json_schema(self.spec["responses"][str(status)])):
            return body, []
        body = _completed(schema, body)
        return body, _violations(schema, body)
