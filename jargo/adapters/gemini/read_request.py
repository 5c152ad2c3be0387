"""A generateContent request as a context and options."""

from itertools import chain
from typing import Any, Literal, cast, get_args

from msgspec.structs import replace

from jargo.adapters.gemini.fields import as_list, camel, camel_throughout
from jargo.adapters.gemini.read import read_content, read_parts
from jargo.context import LLMContext
from jargo.errors import InputError
from jargo.jsontext import Json
from jargo.limits import MAX_JSON_DEPTH
from jargo.messages import AnyMessage, Message, Native, Text, ToolCall
from jargo.options import JSON_MODE, Effort, Options, OutputSchema, read_options
from jargo.profiles.gemini import GEMINI
from jargo.reading import keep_unknown, not_one_of, optional, read_each, read_object, required
from jargo.tools import Tool, ToolChoice, ToolsSchema

_MODES: dict[str, Literal["auto", "none", "required"]] = {
    "MODE_UNSPECIFIED": "auto",
    "AUTO": "auto",
    "VALIDATED": "auto",
    "NONE": "none",
    "ANY": "required",
}
_SETTINGS = {
    "maxOutputTokens": "max_tokens",
    "temperature": "temperature",
    "topP": "top_p",
    "stopSequences": "stop",
    "seed": "seed",
}
_DECLARATION = frozenset({"name", "description", "parameters", "parametersJsonSchema"})
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")


def read_request(body: Json, issuer: str) -> tuple[LLMContext, Options]:
    try:
        return _read_fields(camel(body), issuer)
    except RecursionError:
        raise InputError(f"is nested more than {MAX_JSON_DEPTH} levels deep", "body") from None


def _read_fields(rest: Json, issuer: str) -> tuple[LLMContext, Options]:
    """Each step takes what it understands out of `rest`, and what is left becomes `extra`."""
    rest.pop("model", None)
    if "contents" not in rest:
        raise InputError("is missing", "contents")
    messages = _read_prompt(rest.pop("systemInstruction", None), issuer)
    messages += _read_contents(rest.pop("contents"), issuer)
    choice, strict = _read_choice(rest)
    tools = _read_tools(rest.pop("tools", None), strict=strict)
    options = _read_generation(rest)
    if rest:
        options["extra"] = {GEMINI.id: camel_throughout(Native.of(GEMINI.id, rest).fields)}
    return LLMContext.trusted(messages, tools, choice), cast(Options, options)


def _read_prompt(given: Any, issuer: str) -> list[AnyMessage]:
    if given is None:
        return []
    try:
        parts = (Text(given),) if isinstance(given, str) else read_parts(read_object(given).get("parts"), issuer)
    except InputError as error:
        raise error.within("systemInstruction") from None
    return [Message("system", parts)] if parts else []


def _read_contents(given: Any, issuer: str) -> list[Message]:
    """The service reads the model turns that follow a call as part of its step, so they become one message."""
    messages: list[Message] = []
    turns = read_each(as_list(given), lambda content: read_content(content, issuer), "contents")
    step: list[Message] = []
    for message in chain.from_iterable(turns):
        if message.role != "assistant":
            if step:
                messages.append(_joined(step))
                step = []
            messages.append(message)
        elif step or ToolCall in map(type, message.parts):
            step.append(message)
        else:
            messages.append(message)
    return [*messages, _joined(step)] if step else messages


def _joined(step: list[Message]) -> Message:
    return step[0] if len(step) == 1 else replace(step[0], parts=tuple(part for one in step for part in one.parts))


def _take(fields: Json, key: str, within: str = "") -> Json:
    """Remove an object from `fields`, and give a copy of it in camelCase."""
    return camel(read_object(fields.pop(key, {}), within + key))


def _put_back(fields: Json, key: str, leftovers: Json) -> None:
    if leftovers:
        fields[key] = leftovers


def _read_choice(rest: Json) -> tuple[ToolChoice | None, bool | None]:
    """The choice, and whether the tools are strict."""
    if "toolConfig" not in rest:
        return None, None
    config = _take(rest, "toolConfig")
    calling = _take(config, "functionCallingConfig", "toolConfig.")
    mode, names = calling.pop("mode", None), calling.pop("allowedFunctionNames", [])
    _put_back(config, "functionCallingConfig", calling)
    _put_back(rest, "toolConfig", config)
    if mode is None and not names:
        return None, None
    mode = str(mode or "AUTO").upper()
    if mode not in _MODES:
        raise InputError(not_one_of(mode, _MODES, "mode"), "toolConfig.functionCallingConfig.mode")
    if type(names) is not list or not all(isinstance(name, str) for name in names):
        raise InputError("must be a list of names", "toolConfig.functionCallingConfig.allowedFunctionNames")
    return ToolChoice(_MODES[mode], tuple(names)), mode == "VALIDATED" or None


def _read_tools(given: Any, *, strict: bool | None) -> ToolsSchema:
    functions: list[Tool] = []
    hosted: list[Json] = []

    def read_entry(entry: Any) -> None:
        fields = camel(read_object(entry))
        declarations = as_list(fields.pop("functionDeclarations", None))
        functions.extend(read_each(declarations, lambda one: _read_function(one, strict), "functionDeclarations"))
        hosted.extend({name: settings} for name, settings in fields.items())

    read_each(as_list(given), read_entry, "tools")
    return ToolsSchema(functions, {GEMINI.id: hosted} if hosted else None)


def _read_function(given: Any, strict: bool | None) -> Tool:
    fields = camel(read_object(given))
    schema = fields.get("parametersJsonSchema")
    return Tool(
        required(fields, "name", str),
        optional(fields, "description", str),
        _from_openapi(fields.get("parameters")) if schema is None else schema,
        strict=strict,
        native=keep_unknown(GEMINI.id, fields, _DECLARATION),
    )


def _from_openapi(given: Any) -> Any:
    """A schema in Gemini's OpenAPI subset as JSON Schema."""
    if type(given) is list:
        return [_from_openapi(item) for item in given]
    if type(given) is not dict:
        return given
    schema: Json = {}
    for key, value in camel(given).items():
        if key in ("properties", "defs") and type(value) is dict:
            schema["$defs" if key == "defs" else key] = {name: _from_openapi(one) for name, one in value.items()}
        elif key in ("items", "anyOf", "additionalProperties"):
            schema[key] = _from_openapi(value)
        elif key == "ref" and type(value) is str:
            schema["$ref"] = value.replace("#/defs/", "#/$defs/")
        elif key in _COUNTS and type(value) is str and value.isdecimal() and len(value) < 20:
            schema[key] = int(value)  # Protobuf writes 64-bit numbers as strings.
        elif key != "type" or value != "TYPE_UNSPECIFIED":
            schema[key] = value.lower() if key == "type" and type(value) is str else value
    return _with_null(schema) if schema.pop("nullable", None) else schema


def _with_null(schema: Json) -> Json:
    if type(schema.get("type")) is str and schema["type"] != "null" and "enum" not in schema:
        return schema | {"type": [schema["type"], "null"]}
    return {"anyOf": [schema, {"type": "null"}]}


def _read_generation(rest: Json) -> Json:
    if "generationConfig" not in rest:
        return {}
    config = _take(rest, "generationConfig")
    options = {option: config.pop(key) for key, option in _SETTINGS.items() if key in config}
    if "thinkingConfig" in config and (reasoning := _read_thinking(config)) is not None:
        options["reasoning"] = reasoning
    try:
        read_options(options)
    except InputError as error:
        key = next((key for key, option in _SETTINGS.items() if error.place.startswith(option)), "thinkingConfig")
        raise InputError(error.cause, f"generationConfig.{key}") from None
    if (schema := _read_output_schema(config)) is not None:
        options["output_schema"] = schema
    _put_back(rest, "generationConfig", config)
    return options


def _read_thinking(config: Json) -> str | int | None:
    thinking = _take(config, "thinkingConfig", "generationConfig.")
    level, budget = str(thinking.get("thinkingLevel")).lower(), thinking.get("thinkingBudget")
    reasoning: str | int | None = None
    if "thinkingLevel" in thinking and level in get_args(Effort):
        reasoning = thinking.pop("thinkingLevel").lower()
    elif type(budget) is int and budget >= 0:  # -1 asks the model to decide, which only Gemini can be told.
        reasoning = thinking.pop("thinkingBudget")
    _put_back(config, "thinkingConfig", thinking)
    return reasoning


def _read_output_schema(config: Json) -> OutputSchema | None:
    key = "responseJsonSchema" if "responseJsonSchema" in config else "responseSchema"
    media_type = config.get("responseMimeType")
    if media_type == "application/json":
        del config["responseMimeType"]
    if key not in config or media_type == "text/x.enum":
        return JSON_MODE if media_type == "application/json" else None
    schema = read_object(config.pop(key), f"generationConfig.{key}")
    return OutputSchema.of(schema if key == "responseJsonSchema" else _from_openapi(schema))
