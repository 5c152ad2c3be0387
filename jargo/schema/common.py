"""Recognise, in one typed decode, the everyday schema that every JSON Schema dialect takes as it is."""

import re
from collections.abc import Collection
from typing import Annotated

from msgspec import DecodeError, Meta, Raw, Struct
from msgspec.json import Decoder

from jargo.schema.dialects import ROOT_KEY_CHARACTERS, ROOT_KEY_LENGTH, Dialect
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


# Only in a union does msgspec insist on the tag, so the root shares one with a type that is then turned down.
_decode = Decoder(_Object | _Boolean).decode
_has_plain_characters = re.compile(f"[{ROOT_KEY_CHARACTERS}]*").fullmatch


def is_common(schema: bytes, dialect: Dialect) -> bool:
    """False only means that the schema needs a closer look."""
    if dialect.openapi or schema.count(b"{") > MAX_DEPTH:
        return False
    try:
        root = _decode(schema)
    except (DecodeError, RecursionError, UnicodeDecodeError):
        return False
    return type(root) is _Object and (not dialect.plain_root_keys or are_plain_keys(root.properties))


def are_plain_keys(names: Collection[str]) -> bool:
    """Whether Anthropic takes all of these as root property names. One match is far quicker than one for each."""
    joined = "".join(names)
    short = len(joined) <= ROOT_KEY_LENGTH or max(map(len, names)) <= ROOT_KEY_LENGTH
    return short and "" not in names and _has_plain_characters(joined) is not None
