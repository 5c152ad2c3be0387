"""The passes that fit a schema, in order."""

from jargo.schema.dialects import Dialect
from jargo.schema.fitted import Fitted, Note
from jargo.schema.tree import as_text, load
from jargo.schema.values import ValueMap


def rewrite(schema: bytes, dialect: Dialect, *, strict: bool, output: bool) -> Fitted:
    root = load(schema)
    if root.get("type") == "object" or (output and dialect.any_output_root):
        return Fitted(schema)
    wrapped = {"type": "object", "properties": {"value": root}, "required": ["value"]}
    return Fitted(as_text(wrapped).encode(), False, (Note("schema-root", "wrapped the value at #"),), ValueMap("value"))
