"""Claims about every schema, tried on generated ones."""

import copy
import json
import pickle

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jargo.schema import SchemaError, fit_parameters
from jargo.schema.dialects import DIALECTS as RULES
from jargo.schema.rewrite import rewrite
from tests.schema.judge import DIALECTS, JSON_DIALECTS, fit, ref, validator

seeded = settings(
    derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
NAMES = ("a", "b", "type", "$ref", "properties", "odd key", "odd_key", "value")
LEAVES = (
    ({"type": "string"}, "x"),
    ({"type": "string", "pattern": "^(?=a)", "maxLength": 4, "format": "slug"}, "ab"),
    ({"type": "integer", "exclusiveMinimum": 0, "default": 2}, 3),
    ({"type": "number", "multipleOf": 0.5}, 1.5),
    ({"type": ["boolean", "null"]}, None),
    ({"enum": ["a", 1, ""]}, 1),
    ({"const": "k"}, "k"),
    ({"type": "string", "enum": ["p", "q"], "not": {"const": "q"}}, "p"),
)


def _example(rng, defs, depth):
    """A valid schema, and a value of it that has declared keys only."""
    kind = rng.choice(("leaf", "object", "object", "array", "tuple", "anyOf", "allOf", "ref")) if depth else "leaf"
    if kind == "leaf":
        return copy.deepcopy(rng.choice(LEAVES))
    parts = [_example(rng, defs, depth - 1) for _ in range(rng.randint(1, 3))]
    (schema, value), schemas = rng.choice(parts), [schema for schema, _ in parts]
    if kind == "object":
        fields = dict(zip(rng.sample(NAMES, len(parts)), parts, strict=True))
        present = {name: part[1] for name, part in fields.items() if rng.random() < 0.6 or part[1] is None}
        required = [name for name in present if rng.random() < 0.5]
        return {"type": "object", "properties": {n: p[0] for n, p in fields.items()}, "required": required}, present
    if kind == "array":
        return {"type": "array", "items": schema, "minItems": 2}, [value, value]
    if kind == "tuple":
        return {"type": "array", "prefixItems": schemas, "items": False}, [value for _, value in parts]
    if kind == "ref":
        defs[name := f"D{len(defs)}"] = schema
        return {**ref(name), "description": "Shared."}, value
    return {kind: schemas if kind == "anyOf" else [schema, {"title": "Part"}]}, value


@st.composite
def examples(draw):
    defs = {}
    schema, value = _example(draw(st.randoms(use_true_random=True)), defs, 3)
    return ({**schema, "$defs": defs} if defs else schema), value


def _without_nulls(value):
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


@seeded
@given(examples(), st.sampled_from(JSON_DIALECTS), st.booleans(), st.booleans())
def test_a_valid_value_stays_valid_and_comes_back(example, dialect, strict, output):
    schema, value = example
    validator(schema).validate(value)
    fitted, wire = fit(schema, dialect, strict=strict, output=output)
    mapping = pickle.loads(pickle.dumps(fitted.mapping))
    assert mapping == fitted.mapping
    if value is None and not output and not (mapping and mapping.wrapper):
        return  # Arguments are never null, so a nullable root object is just that object.
    sent = mapping.to_wire(value) if mapping else value
    validator(wire, dialect).validate(sent)
    back = mapping.from_wire(sent) if mapping else sent
    validator(schema).validate(back)
    # A field that may be null comes back as null when it was left out.
    assert _without_nulls(back) == _without_nulls(value)


KEYWORDS = """type properties required items prefixItems additionalItems additionalProperties anyOf oneOf allOf not enum
const $ref $defs definitions nullable minimum exclusiveMinimum minItems maxItems pattern format description default $id
$schema patternProperties dependencies if any_of propertyOrdering title a b"""
WORDS = ("object", "array", "STRING", "int", "null", "a", "b", "#", "#/$defs/a", "#/properties/a", "(", "3", "")
junk = st.recursive(
    st.sampled_from((None, True, False, 0, 2, -1.5, *WORDS)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner, max_size=4),
    max_leaves=15,
)
junk_schemas = st.dictionaries(st.sampled_from(KEYWORDS.split()), junk, min_size=1, max_size=5)


@seeded
@given(junk_schemas, st.sampled_from(DIALECTS), st.booleans(), st.booleans(), junk)
def test_any_object_becomes_an_accepted_schema(schema, dialect, strict, output, value):
    try:
        fitted, _ = fit(schema, dialect, strict=strict, output=output)
    except SchemaError as error:
        assert output and dialect in ("anthropic", "bedrock"), error
        return
    if fitted.mapping:
        before = copy.deepcopy(value)
        fitted.mapping.to_wire(value)
        fitted.mapping.from_wire(value)
        assert value == before


@seeded
@given(examples(), st.sampled_from(JSON_DIALECTS))
def test_the_fast_path_agrees_with_the_full_one(example, dialect):
    schema = json.dumps(example[0]).encode()
    assert fit_parameters(schema, dialect) == rewrite(schema, RULES[dialect], strict=False, output=False)
