"""Schemas as MCP servers, zod, OpenAPI, Gemini and pydantic write them."""

import json

import pytest

from jargo.schema import Fitted, fit_parameters
from tests.schema.judge import DIALECTS, JSON_DIALECTS, TEXT, codes, fit, obj, ref, validator

NULL = {"type": "null"}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_clean_schema_comes_back_as_the_same_bytes(dialect):
    schema = json.dumps(obj(["nullable"], nullable=TEXT, items={"type": "array", "items": TEXT}), indent=1).encode()
    assert fit_parameters(schema, dialect) == Fitted(schema)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_no_arguments_become_an_empty_object_without_a_note(dialect, strict):
    fitted, wire = fit({}, dialect, strict=strict)
    assert (wire["properties"], fitted.notes, fitted.strict) == ({}, (), strict)


@pytest.mark.parametrize("dialect", JSON_DIALECTS)
def test_modern_keywords_need_no_repair(dialect):
    schema = obj(["size"], size={"enum": [8, 16]}, gap={"type": "number", "exclusiveMinimum": 0}, to=ref("Port"))
    schema |= {"$schema": "http://json-schema.org/draft-07/schema#", "$defs": {"Port": obj(next=ref("Port"))}}
    fitted, wire = fit(schema, dialect)
    assert (wire, fitted.notes) == (schema, ())


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"minimum": 1, "exclusiveMinimum": True}, {"exclusiveMinimum": 1}),
        ({"maximum": 1, "exclusiveMaximum": False}, {"maximum": 1}),
        ({"items": [TEXT], "additionalItems": False}, {"prefixItems": [TEXT], "items": False}),
        ({"type": "STRING", "min_length": "2", "enum": None}, {"type": "string", "minLength": 2}),
        ({"type": ["int", "None", "integer"]}, {"type": ["integer", "null"]}),
        ({"type": "List[str]"}, {"type": "array", "description": 'type: "List[str]"'}),
        ({"type": "any"}, {}),
        ({"type": "Invoice"}, {"description": 'type: "Invoice"'}),
        ({**TEXT, "enum": ["a"], "nullable": True}, {"type": ["string", "null"], "enum": ["a", None]}),
        ({"allOf": [TEXT], "nullable": True}, {"anyOf": [{"allOf": [TEXT]}, NULL]}),
        ({"default": None, "maximum": None}, {"default": None}),
        ({**TEXT, "pattern": r"\p{L}"}, {**TEXT, "description": r'pattern: "\\p{L}"'}),
        ({"examples": "x", "description": "Hi."}, {"description": 'Hi.\nexamples: "x"'}),
        ({"$ref": "other.json#/Pet"}, {"description": '$ref: "other.json#/Pet"'}),
        (ref("Gone"), {"description": '$ref: "#/$defs/Gone"'}),
        ({"minItems": 1, "min_items": 2}, {"minItems": 1, "description": "min_items: 2"}),
        (True, {}),
        (False, {"not": {}}),
        ("string", TEXT),
    ],
)
def test_other_spellings_become_draft_2020(given, expected):
    fitted, wire = fit(obj(field=given), "anthropic")
    assert wire == obj(field=expected)
    assert "#/properties/field" in fitted.notes[0].detail


def test_a_pattern_that_python_warns_about_is_kept_quietly(recwarn):
    fitted, _ = fit(obj(code={**TEXT, "pattern": "[[a&&b||c~~d+--]"}), "openai")
    assert not fitted.notes
    assert not [warning for warning in recwarn if "jargo" in warning.filename]


def test_required_on_a_property_moves_to_its_object():
    _, wire = fit(obj(a={**TEXT, "required": True}, b={**TEXT, "required": False}), "plain")
    assert wire == obj(["a"], a=TEXT, b=TEXT)


def test_data_that_looks_like_a_schema_is_left_alone():
    data = {"type": "STRING", "$ref": "#/nowhere", "nullable": True}
    _, wire = fit(obj(a={"type": "OBJECT", "default": data, "const": data}), "openai")
    assert wire["properties"]["a"] == {"type": "object", "default": data, "const": data}


@pytest.mark.parametrize(
    "schema",
    [
        obj(a={"$ref": "#/definitions/Word"}) | {"definitions": {"Word": TEXT}},
        obj(a={"$ref": "#/components/schemas/Word"}) | {"components": {"schemas": {"Word": TEXT}}},
        obj(a={"$ref": "#/properties/b~1c"}, **{"b/c": TEXT}),
        obj(a={"$ref": "#word"}) | {"$defs": {"W": {**TEXT, "$anchor": "word"}}},
        obj(a={"allOf": [ref("Word")], "$defs": {"Word": TEXT}}),
    ],
)
def test_a_reference_keeps_its_target_wherever_that_was(schema):
    _, wire = fit(schema, "gemini")
    assert validator(wire).is_valid({"a": "x"})
    assert not validator(wire).is_valid({"a": 1})


def test_mistral_gets_tuples_as_draft_7_writes_them():
    _, wire = fit(obj(pair={"type": "array", "prefixItems": [TEXT], "items": False}), "mistral")
    assert wire["properties"]["pair"] == {"type": "array", "items": [TEXT], "additionalItems": False}


def test_openai_arrays_get_items():
    fitted, wire = fit(obj(tags={"type": "array"}), "openai")
    assert (wire["properties"]["tags"]["items"], codes(fitted)) == ({}, {"schema-array-items"})


def test_gemini_gets_required_names_declared():
    fitted, wire = fit(obj(["a"]) | {"additionalProperties": TEXT}, "gemini")
    assert (wire["properties"], codes(fitted)) == ({"a": TEXT}, {"schema-required"})


def test_gemini_gets_one_edge_of_a_required_loop_made_optional():
    defs = {"Hen": obj(["egg"], egg=ref("Egg")), "Egg": obj(["hen"], hen={"anyOf": [ref("Hen"), NULL]})}
    fitted, wire = fit(obj(["hen"], hen=ref("Hen")) | {"$defs": defs}, "gemini")
    assert sorted(len(node["required"]) for node in wire["$defs"].values()) == [0, 1]
    assert (wire["required"], fitted.notes[0].lossy) == (["hen"], True)


def test_a_loop_of_bare_references_is_cut():
    _, wire = fit(obj(a=ref("A")) | {"$defs": {"A": ref("B"), "B": ref("A")}}, "plain")
    assert validator(wire).is_valid({"a": 1})
