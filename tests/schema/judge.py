"""The providers' rules, written apart from the code that meets them."""

import json
import re

from jsonschema import Draft7Validator, Draft202012Validator

from jargo.schema import fit_output, fit_parameters

JSON_DIALECTS = ("anthropic", "bedrock", "gemini", "mistral", "openai", "plain")
DIALECTS = (*JSON_DIALECTS, "gemini-openapi")
TEXT = {"type": "string"}

OPENAPI = """type format title description nullable enum items properties required anyOf propertyOrdering default
example pattern minimum maximum minItems maxItems minLength maxLength minProperties maxProperties"""
NEVER_STRICT = "allOf oneOf not if then else uniqueItems contains propertyNames minProperties maxProperties nullable"
NOT_FOR_CLAUDE = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf maxItems prefixItems minLength maxLength"


def obj(required=(), /, **properties):
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def fit(schema, dialect, *, strict=False, output=False):
    """The result and its decoded schema, once it has passed the provider's rules and proved to be a fixed point."""
    function = fit_output if output else fit_parameters
    fitted = function(json.dumps(schema).encode(), dialect, strict=strict)
    wire = json.loads(fitted.json)
    check(wire, dialect, strict=fitted.strict, output=output)
    again = function(fitted.json, dialect, strict=fitted.strict)
    assert (again.json, again.strict, again.notes, again.mapping) == (fitted.json, fitted.strict, (), None)
    return fitted, wire


def codes(fitted):
    return {note.code for note in fitted.notes}


def validator(schema, dialect=None):
    return (Draft7Validator if dialect == "mistral" else Draft202012Validator)(schema)


def nodes(schema):
    if isinstance(schema, list):
        for child in schema:
            yield from nodes(child)
    elif isinstance(schema, dict):
        yield schema
        for key in ("properties", "$defs"):
            yield from nodes(list(schema.get(key, {}).values()))
        yield from nodes([schema.get(key) for key in ("items", "prefixItems", "anyOf", "oneOf", "allOf")])


def check(wire, dialect, *, strict, output):
    if not output or dialect in ("openai", "mistral", "plain", "bedrock"):
        assert wire["type"].lower() == "object"
        if dialect in ("anthropic", "openai"):
            assert not wire.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}
        if dialect == "anthropic":
            assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in wire.get("properties", ()))
    if dialect != "gemini-openapi":
        validator(wire, dialect).check_schema(wire)
    for node in nodes(wire):
        _check_node(node, wire, dialect)
        if strict and dialect in ("anthropic", "openai"):
            _check_strict(node, dialect)


def _check_node(node, wire, dialect):
    if dialect == "openai" and "array" in node.get("type", ()):
        assert "items" in node
    if dialect.startswith("gemini"):
        assert set(node.get("required", ())) <= set(node.get("properties", ()))
        assert node.get("$ref", "#") in ("#", *(f"#/$defs/{name}" for name in wire.get("$defs", ())))
    if dialect == "gemini-openapi":
        assert node.keys() <= set(OPENAPI.split())
        assert node.keys() == {"anyOf"} or isinstance(node["type"], str)
        kind = node.get("type", "").upper()
        assert ("items" in node) == (kind == "ARRAY")
        assert all(kind == "STRING" and isinstance(value, str) and value for value in node.get("enum", ()))


def _check_strict(node, dialect):
    assert not node.keys() & set(NEVER_STRICT.split())
    assert node.keys() & {"type", "anyOf", "$ref", "enum", "const"}
    if "object" in node.get("type", ()):
        assert node["additionalProperties"] is False
    if dialect == "openai":
        assert set(node.get("required", ())) == set(node.get("properties", ()))
        assert "default" not in node
        assert "$ref" not in node or len(node) == 1
    else:
        assert not node.keys() & set(NOT_FOR_CLAUDE.split())
        assert not node.keys() >= {"anyOf", "type"}
        assert node.get("minItems", 0) <= 1
