"""What fitting a schema returns or raises, and the limits it works within."""

from msgspec import Struct

from jargo.schema.values import ValueMap

MAX_DEPTH = 100
"""Schemas within schemas, counted through any reference that has to be inlined."""

MAX_EXPANSION = 20_000
"""Schemas that inlining references and multiplying out unions may add."""


class SchemaError(Exception):
    """A schema that cannot be sent. The message gives the cause and the place."""


class Note(Struct, frozen=True):
    """One kind of repair. It is lossy if the provider no longer enforces something that the schema said."""

    code: str
    detail: str
    lossy: bool = False


class Fitted(Struct, frozen=True):
    """A schema as one provider takes it."""

    json: bytes
    strict: bool = False
    """Whether the request may ask for strict decoding."""
    notes: tuple[Note, ...] = ()
    mapping: ValueMap | None = None
    """None when a value is the same under both schemas."""
