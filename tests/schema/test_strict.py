import json

import pytest

from jargo.schema import SchemaError, strict_load
from tests.schema.judge import TEXT, codes, fit, obj, ref, validator

TREE = obj(["name"], name=TEXT, note=TEXT, children={"type": "array", "items": {"$ref": "#"}})


def test_forced_nulls_are_stripped_through_recursion():
    fitted, wire = fit(TREE, "openai", strict=True)
    own = {"name": "oak", "children": [{"name": "twig"}]}
    sent = {"name": "oak", "note": None, "children": [{"name": "twig", "note": None, "children": None}]}
    validator(wire).validate(sent)
    assert (fitted.mapping.to_wire(own), fitted.mapping.from_wire(sent)) == (sent, own)


def test_a_null_that_the_users_schema_allows_is_kept():
    fitted, _ = fit(
        obj(a=ref("Maybe"), b=TEXT) | {"$defs": {"Maybe": {"type": ["string", "null"]}}}, "openai", strict=True
    )
    assert fitted.mapping.from_wire({"a": None, "b": None}) == {"a": None}


def test_the_branch_of_a_union_decides_what_a_null_means():
    cat = obj(["kind"], kind={"const": "cat"}, toy=TEXT)
    dog = obj(["kind", "toy"], kind={"const": "dog"}, toy={"type": ["string", "null"]})
    fitted, _ = fit(obj(["pets"], pets={"type": "array", "items": {"oneOf": [cat, dog]}}), "openai", strict=True)
    read = fitted.mapping.from_wire({"pets": [{"kind": "cat", "toy": None}, {"kind": "dog", "toy": None}]})
    assert read == {"pets": [{"kind": "cat"}, {"kind": "dog", "toy": None}]}


@pytest.mark.parametrize(
    ("dialect", "kind", "keyword", "value"),
    [
        ("openai", "string", "format", "uri"),
        ("openai", "string", "pattern", "(?!x)"),
        ("openai", "string", "not", {"const": "x"}),
        ("anthropic", "string", "pattern", r"\bx"),
        ("anthropic", "string", "maxLength", 3),
        ("anthropic", "integer", "minimum", 3),
    ],
)
def test_a_refused_constraint_moves_into_the_description(dialect, kind, keyword, value):
    fitted, wire = fit(obj(["a"], a={"type": kind, keyword: value}), dialect, strict=True)
    text = f"{keyword}: {json.dumps(value, separators=(',', ':'))}"
    assert wire["properties"]["a"] == {"type": kind, "description": text}
    assert [note.code for note in fitted.notes if note.lossy] == ["strict-keyword"]


def test_a_definition_that_only_a_moved_constraint_names_is_described_too():
    schema = obj(["a"], a={**TEXT, "not": ref("Taboo")}) | {"$defs": {"Taboo": {"const": "voldemort"}}}
    assert "voldemort" in fit(schema, "openai", strict=True)[1]["description"]


def test_keywords_beside_a_union_go_into_its_branches():
    either = obj(a=TEXT, b=TEXT) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    _, wire = fit(obj(["x"], x=either), "anthropic", strict=True)
    assert [validator(wire).is_valid({"x": x}) for x in ({"a": ""}, {"b": ""}, {})] == [True, True, False]


def _nested(levels):
    return obj(["a"], a=_nested(levels - 1)) if levels else TEXT


@pytest.mark.parametrize(
    ("dialect", "field", "code"),
    [
        ("openai", {"type": "object", "additionalProperties": TEXT}, "strict-open-object"),
        ("openai", {"type": "object"}, "strict-open-object"),
        ("openai", {}, "strict-untyped"),
        ("openai", {"type": "array", "items": {}}, "strict-untyped"),
        ("openai", {"enum": list(range(1001))}, "strict-size"),
        ("openai", _nested(10), "strict-size"),
        ("anthropic", {"$ref": "#"}, "strict-schema"),
    ],
)
def test_strict_is_given_up_and_the_schema_left_whole(dialect, field, code):
    fitted, wire = fit(obj(a=field), dialect, strict=True)
    assert (fitted.strict, wire, codes(fitted), fitted.mapping) == (False, obj(a=field), {code}, None)


def test_ten_levels_are_still_strict():
    assert fit(_nested(10), "openai", strict=True)[0].strict


def test_an_output_that_anthropic_cannot_express_raises():
    with pytest.raises(SchemaError, match="recursive schema at #"):
        fit(TREE, "anthropic", output=True)


def test_strict_load_counts_optional_and_union_parameters():
    schema = obj(["a"], a={"type": ["string", "null"]}, b=obj(c={"anyOf": [TEXT, obj()]}, anyOf=TEXT))
    assert strict_load(json.dumps(schema).encode()) == (3, 2)
