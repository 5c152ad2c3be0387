import pytest

from tests.schema.judge import DIALECTS, TEXT, codes, fit, obj, ref, validator

BY_ISBN_OR_TITLE = [obj(["shelf", "isbn"], shelf=TEXT, isbn=TEXT), obj(["shelf", "title"], shelf=TEXT, title=TEXT)]


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
@pytest.mark.parametrize("dialect", ["anthropic", "openai", "gemini-openapi"])
def test_alternative_objects_merge_and_the_choice_is_described(dialect, keyword):
    fitted, wire = fit({"type": "object", keyword: BY_ISBN_OR_TITLE}, dialect)
    assert (list(wire["properties"]), wire["required"]) == (["shelf", "isbn", "title"], ["shelf"])
    assert '["shelf","isbn"]' in wire["description"]
    assert fitted.mapping is None
    assert fitted.notes[0].lossy


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_strict_root_union_is_still_an_object(dialect):
    assert fit({"type": "object", "anyOf": BY_ISBN_OR_TITLE}, dialect, strict=True)[0].strict


def test_all_of_merges_through_references_without_loss():
    fitted, wire = fit({"allOf": [ref("A"), obj(["b"], b=TEXT)], "$defs": {"A": obj(["a"], a=TEXT)}}, "openai")
    assert (wire["properties"], wire["required"]) == ({"a": TEXT, "b": TEXT}, ["a", "b"])
    assert not fitted.notes[0].lossy


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_root_that_is_not_an_object_is_wrapped(dialect):
    fitted, _ = fit({"type": "array", "items": TEXT}, dialect)
    assert fitted.mapping.to_wire(["x"]) == {"value": ["x"]}
    assert fitted.mapping.from_wire({"value": ["x"]}) == ["x"]
    assert fitted.mapping.from_wire({"other": 1}) == {"other": 1}


def test_a_bare_object_gets_properties_for_openai():
    assert fit({"type": "object"}, "openai")[1] == obj()


def test_a_wrapped_root_still_refers_to_itself():
    _, wire = fit({"type": "array", "items": {"$ref": "#"}}, "plain")
    assert validator(wire).is_valid({"value": [[[]]]})
    assert not validator(wire).is_valid({"value": [{"value": []}]})


@pytest.mark.parametrize(("dialect", "wrapped"), [("anthropic", False), ("gemini", False), ("openai", True)])
def test_an_output_is_wrapped_only_where_the_provider_needs_it(dialect, wrapped):
    fitted, _ = fit({"anyOf": BY_ISBN_OR_TITLE}, dialect, strict=True, output=True)
    assert (fitted.mapping is not None, fitted.strict) == (wrapped, True)


def test_anthropic_root_keys_are_renamed_reversibly():
    value = dict.fromkeys(["ids[]", "ids_", "ids()", "名前", "", "k" * 70, "k" * 71, "line\n"], "x")
    fitted, wire = fit(obj(value, **dict.fromkeys(value, TEXT)), "anthropic")
    validator(wire).validate(fitted.mapping.to_wire(value))
    assert fitted.mapping.from_wire(fitted.mapping.to_wire(value)) == value
    assert (len(wire["properties"]), codes(fitted)) == (len(value), {"schema-key"})
