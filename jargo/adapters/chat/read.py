"""A Chat Completions request, read into a context and options."""

from types import NoneType
from typing import Any, cast, get_args

from msgspec.structs import replace

from jargo.adapters.chat.envelope import STREAM_USAGE
from jargo.context import LLMContext
from jargo.errors import InputError
from jargo.intake import read_message
from jargo.jsontext import Json
from jargo.messages import Media, Message, Native, NativePart, Part, Reasoning, Text, ToolResult
from jargo.options import JSON_MODE, Effort, Options, OutputSchema, read_options
from jargo.profiles import Spelling
from jargo.profiles.chat import ChatProfile, words
from jargo.reading import not_one_of, optional, read_each, read_object, required
from jargo.repair.spelling import matcher
from jargo.tools import Tool, ToolsSchema, encode_schema, read_tool, read_tool_choice

_EFFORTS = get_args(Effort)
_CONTEXT_KEYS = frozenset({"model", "messages", "tools", "functions", "tool_choice", "function_call"})
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_OTHER_FORMATS_PARTS = words("tool_use tool_result image document input_text output_text input_image input_file")
_OPTION_NAMES = {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
    "stop": "stop",
    "seed": "seed",
    "random_seed": "seed",
    "parallel_tool_calls": "parallel_tool_calls",
    "stream": "stream",
}


def read_body(body: Json, provider: str, profile: ChatProfile) -> tuple[LLMContext, Options]:
    given = required(body, "messages", list)
    messages = read_each(given, lambda message: read_chat_message(message, provider, profile), "messages")
    choice = body.get("tool_choice") or body.get("function_call")
    context = LLMContext.trusted(messages, _read_tools(body, provider), choice and read_tool_choice(choice))
    return context, _read_options(body, messages, provider, profile)


def read_chat_message(given: Any, provider: str, profile: ChatProfile) -> Message:
    """A message that `provider` took or gave, with all that is in it marked as that provider's."""
    fields = given if type(given) is dict else read_object(given)
    message = cast(Message, read_message(fields, provider))
    if message.role == "tool":
        return _with_result_name(message, provider) if "name" in fields and fields["role"] == "tool" else message
    if len(fields) == 2 and type(fields.get("content")) is str:
        return message
    if len(fields) == 3 and "tool_calls" in fields and type(fields.get("content", ())) in (str, NoneType):
        return message
    parts = [_claim(part, fields, provider, profile) for part in message.parts]
    if message.role != "assistant":
        return replace(message, parts=tuple(parts))
    audio = fields.get("audio")
    if audio and audio.get("id") and not parts:  # An earlier spoken answer, which only the provider has.
        parts.append(NativePart("content", native=Native.of(provider, {"audio": {"id": audio["id"]}})))
    kept = {key: fields[key] for key in _passed_over(profile) if fields.get(key)}
    return Message("assistant", tuple(parts), message.name, _with_fields(message.native, provider, kept))


def _with_result_name(message: Message, provider: str) -> Message:
    """A result's `name` is optional, so it is written only where it was read, and only if no server would refuse it."""
    result = cast(ToolResult, message.parts[0])
    if not (result.name and matcher(Spelling())(result.name)):
        return message
    return Message("tool", (replace(result, native=_with_fields(result.native, provider, {"name": result.name})),))


def _with_fields(native: Native | None, provider: str, fields: Json) -> Native | None:
    return Native.of(provider, (native.fields if native else {}) | fields) if fields else native


def check_exact_shape(native: Json) -> None:
    """A passthrough message is sent as it is, so the other formats' spellings that a context takes will not do."""
    if required(native, "role", str) not in _ROLES:
        raise InputError(not_one_of(native["role"], _ROLES, "role"), "role")
    if native["role"] == "tool":
        required(native, "tool_call_id", str)
    if not isinstance(native.get("content"), str | None):
        read_each(native["content"], _check_part_type, "content")
    read_each(native.get("tool_calls") or (), _check_call, "tool_calls")


def _check_part_type(part: Any) -> None:
    if required(read_object(part), "type", str) in _OTHER_FORMATS_PARTS:
        raise InputError(f"{part['type']!r} is a part of another format", "type")


def _check_call(call: Any) -> None:
    if "custom" not in read_object(call):
        required(required(call, "function", dict), "arguments", str)


def _passed_over(profile: ChatProfile) -> tuple[str, ...]:
    """Keys that mean nothing to other providers. `prefix` is written anew where a server needs it."""
    return ("annotations",) if profile.marks_prefill else ("annotations", "prefix")


def _claim(part: Part, fields: Json, provider: str, profile: ChatProfile) -> Part:
    if type(part) is Reasoning and part.issuer in (None, provider):
        key = "reasoning_content" if fields.get("reasoning_content") else "reasoning"
        # A server of no known make is sent its reasoning under the key that it used itself.
        elsewhere = part.native is None and key != profile.reasoning_field and not profile.needs_reasoning_field
        native = Native.of(provider, {"key": key}) if elsewhere and fields.get(key) else part.native
        return replace(part, issuer=profile.issuer, native=native)
    if isinstance(part, Media) and part.file_id:
        return replace(part, issuer=profile.issuer)
    if type(part) is NativePart and fields["role"] == "assistant":  # Citations, and files that a hosted tool made.
        return replace(part, holds="hosted")
    return part


def _read_tools(body: Json, provider: str) -> ToolsSchema:
    def read(given: Any) -> Tool | Json:
        tool = read_object(given)
        return read_tool(tool, provider) if tool.get("type") in ("function", None) else tool

    tools = [tool for key in ("tools", "functions") if body.get(key) for tool in read_each(body[key], read, key)]
    return ToolsSchema.in_order(tools, provider)


def name_hosted_tool(native: Json, profile: ChatProfile) -> str:
    """The name that calls use for a custom tool, if it has one. Raises `InputError` if the server has no such tool."""
    kind = required(native, "type", str)
    if kind != "function" and profile.tool_types is not None and kind not in profile.tool_types:
        raise InputError(not_one_of(kind, ("function", *profile.tool_types), "tool type"), "type")
    if kind not in ("function", "custom"):
        return ""
    try:
        return required(read_object(native.get(kind)), "name", str)
    except InputError as error:
        raise error.within(kind) from None


def _read_options(body: Json, messages: list[Message], provider: str, profile: ChatProfile) -> Options:
    options: Json = {}
    extra: Json = {}
    for key, value in body.items():
        if value is None or key in _CONTEXT_KEYS:
            continue
        if key in _OPTION_NAMES:
            options[_OPTION_NAMES[key]] = list(value) if type(value) is list else value
        elif key == "reasoning_effort" and value in _EFFORTS:
            options["reasoning"] = value
        elif key != "stream_options" or value != STREAM_USAGE:
            extra[key] = value
    read_options(options)
    if extra:
        extra = Native.of(provider, extra).fields  # A copy, which shares nothing with the body.
        _take_reasoning(extra, options, profile)
        _take_format(extra, options, messages)
    if extra:
        options["extra"] = {provider: extra}
    return cast(Options, options)


def _take_reasoning(extra: Json, options: Json, profile: ChatProfile) -> None:
    """Move what a vendor's reasoning object says from `extra` to the option."""
    switch = extra.get(profile.reasoning_switch)
    if type(switch) is not dict:
        return
    if profile.reasoning_switch == "thinking":
        if switch.get("type") == "disabled":
            options["reasoning"] = "none"
        if "reasoning" in options:
            switch.pop("type", None)
    elif switch.get("effort") in _EFFORTS:
        options["reasoning"] = switch.pop("effort")
    elif type(switch.get("max_tokens")) is int:
        options["reasoning"] = switch.pop("max_tokens")
    if not switch:
        del extra[profile.reasoning_switch]


def _take_format(extra: Json, options: Json, messages: list[Message]) -> None:
    """Move `response_format` from `extra` to the option, unless it is a vendor's own kind."""
    given = optional(extra, "response_format", dict) or {}
    kind = given.get("type")
    if kind == "json_schema":
        try:
            options["output_schema"] = _read_schema(read_object(given.get("json_schema")))
        except InputError as error:
            raise error.within("response_format.json_schema") from None
    elif kind == "json_object" and len(given) == 1:
        # That mode is refused unless a message says "json". The same wish as a schema is not.
        parts = (part for message in messages for part in message.parts)
        said = any(type(part) is Text and "json" in part.text.lower() for part in parts)
        options["output_schema"] = JSON_MODE if said else replace(JSON_MODE, name="output")
    elif kind != "text":
        return
    del extra["response_format"]


def _read_schema(given: Json) -> OutputSchema:
    return OutputSchema(
        encode_schema(optional(given, "schema", dict) or optional(given, "schema_definition", dict) or {}),
        optional(given, "name", str) or "output",
        optional(given, "description", str),
        strict=bool(optional(given, "strict", bool)),
    )
