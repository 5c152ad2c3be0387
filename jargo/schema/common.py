"""Recognise, in one typed decode, the everyday schema that every JSON Schema dialect takes as it is."""

from typing import Annotated

from msgspec import DecodeError, Meta, Raw, Struct
from msgspec.json import Decoder

from jargo.schema.dialects import ROOT_KEY, Dialect
from jargo.schema.fitted import MAX_DEPTH

_Count = Annotated[int, Meta(ge=0)]


class _Node(Struct, tag_field="type", forbid_unknown_fields=True, rename="camel", gc=False):
    description: str = ""
    title: str = ""
    default: Raw = Raw()


class _String(_Node, tag="string"):
    enum: Annotated[tuple[str, ...], Meta(min_length=1)] = ()
    format: str = ""
    min_length: _Count = 0
    max_length: _Count = 0


class _Number(_Node, tag="number"):
    minimum: float = 0
    maximum: float = 0


class _Integer(_Number, tag="integer"):
    pass


class _Boolean(_Node, tag="boolean"):
    pass


class _Array(_Node, tag="array", kw_only=True):
    items: "_Any"
    min_items: _Count = 0
    max_items: _Count = 0


class _Object(_Node, tag="object", kw_only=True):
    properties: "dict[str, _Any]"
    required: tuple[str, ...] = ()
    additional_properties: bool = True

    def __post_init__(self) -> None:
        if len(self.properties.keys() & self.required) != len(self.required):
            raise ValueError("a required name is undeclared or repeated")


_Any = _String | _Number | _Integer | _Boolean | _Array | _Object


class _PlainKeyed(_Object, tag="object", kw_only=True):
    properties: dict[Annotated[str, Meta(pattern=ROOT_KEY)], _Any]


# Only in a union does msgspec insist on the tag, so each root shares one with a type that is then turned down.
_ANY_KEYS = Decoder(_Object | _Boolean)
_PLAIN_KEYS = Decoder(_PlainKeyed | _Boolean)


def is_common(schema: bytes, dialect: Dialect) -> bool:
    """False only means that the schema needs a closer look."""
    if dialect.openapi or schema.count(b"{") > MAX_DEPTH:
        return False
    try:
        return type((_PLAIN_KEYS if dialect.plain_root_keys else _ANY_KEYS).decode(schema)) is not _Boolean
    except (DecodeError, RecursionError, UnicodeDecodeError):
        return False
