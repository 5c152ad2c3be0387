import pytest

from tests.schema.judge import TEXT, fit, obj, ref

STRING = {"type": "STRING"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"anyOf": [TEXT, {"type": "null"}], "title": "T"}, {**STRING, "title": "T", "nullable": True}),
        ({"type": ["string", "integer"], "minimum": 1}, {"anyOf": [STRING, {"type": "INTEGER", "minimum": 1}]}),
        ({"const": "oak"}, {**STRING, "enum": ["oak"]}),
        ({"enum": [8, 16]}, {"type": "INTEGER", "description": "enum: [8,16]"}),
        ({"type": "number", "exclusiveMinimum": 0}, {"type": "NUMBER", "description": "exclusiveMinimum: 0"}),
        ({**ref("Word"), "description": "Here."}, {**STRING, "description": "Here.\nA word."}),
    ],
)
def test_a_property_is_written_in_the_subset(given, expected):
    _, wire = fit(obj(a=given) | {"$defs": {"Word": {**TEXT, "description": "A word."}}}, "gemini-openapi")
    assert wire == {"type": "OBJECT", "properties": {"a": expected}}


def test_recursion_is_cut_and_described():
    fitted, wire = fit(obj(head=ref("Link")) | {"$defs": {"Link": obj(next=ref("Link"))}}, "gemini-openapi")
    assert "same form as Link" in wire["properties"]["head"]["properties"]["next"]["description"]
    assert [note.code for note in fitted.notes if note.lossy] == ["schema-ref"]
