"""Checks for messages built from jargo's own types, whose constructors check nothing so as to stay fast."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace

from jargo.errors import InputError
from jargo.jsontext import parse_object, well_formed
from jargo.messages import (
    AnyMessage,
    Content,
    LLMSpecificMessage,
    Media,
    Message,
    Native,
    NativePart,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    Value,
)
from jargo.reading import read_each


def check_typed(message: AnyMessage) -> AnyMessage:
    """The message with every field checked, and tuples in place of any lists."""
    _check_fields(message)
    if isinstance(message, LLMSpecificMessage):
        return message
    parts = _check_parts(message.parts, "parts")
    check_roles(message.role, parts, "parts")
    return Message(message.role, parts, message.name, message.native, message.after_filler, message.paused)


def check_part(part: Any) -> Part:
    if isinstance(part, str):
        return Text(part)
    if not isinstance(part, Part) or type(part).__module__ != Text.__module__:
        raise InputError(f"must be one of jargo's parts, not {type(part).__name__}")
    _check_fields(part)
    if isinstance(part, Media) and sum(map(bool, (part.url, part.data, part.file_id))) != 1:
        raise InputError("needs exactly one of url, data and file_id")
    if isinstance(part, NativePart) and part.native is None:
        raise InputError("is missing", "native")
    if isinstance(part, ToolResult):
        content = _check_parts(part.content, "content")
        if not all(isinstance(item, Content) for item in content):
            raise InputError("can hold only text and media", "content")
        return replace(part, content=content)
    return part


def check_roles(role: str, parts: Iterable[Part], place: str) -> None:
    """Refuse a part that no message of this role could hold."""
    for position, part in enumerate(parts):
        by_model = isinstance(part, ToolCall | Reasoning)
        if (by_model and role != "assistant") or (isinstance(part, ToolResult) and role not in ("tool", "user")):
            raise InputError(f"a {role} message cannot hold a {part.kind} part", f"{place}[{position}]")


def _check_parts(parts: Any, place: str) -> tuple[Part, ...]:
    return (Text(parts),) if isinstance(parts, str) else tuple(read_each(parts, check_part, place))


@cache
def _field_types(kind: type[Value]) -> list[tuple[str, Any]]:
    return [
        (field.name, field.type) for field in msgspec.structs.fields(kind) if field.name not in ("parts", "content")
    ]


def _check_fields(value: Value) -> None:
    for name, annotation in _field_types(type(value)):
        field = getattr(value, name)
        if field is None and name in ("cache", "native", "issuer", "signature"):
            continue
        try:
            if msgspec.convert(field, annotation) != field:
                raise InputError(f"must be {annotation}, not {type(field).__name__}")
            if isinstance(field, Value):
                _check_fields(field)
            if isinstance(field, Native) and parse_object(well_formed(field.json)) is None:
                raise InputError("must hold a JSON object")
        except msgspec.ValidationError as error:
            raise InputError(str(error), name) from None
        except InputError as error:
            raise error.within(name) from None
