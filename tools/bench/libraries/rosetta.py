"""llm-rosetta: its converters, with the intermediate form as the live context, encoded as its gateway does.

`ConversionPipeline` reads the whole history again on each turn, which is slower.
"""

import json
from collections.abc import Iterator
from typing import Any

from llm_rosetta import ConversionPipeline, get_converter_for_provider

from tools.bench.routes import MAX_TOKENS, MODELS, Readers, Route, extend
from tools.bench.workloads import Json

_FORMATS = {"anthropic": "anthropic", "gemini": "google", "openai": "openai_chat", "responses": "openai_responses"}
TARGETS = tuple(_FORMATS)
CASE_SETTINGS = ({}, {"force_conversion": False}, {"hoist_system_messages": False})


async def route(target: str) -> Route:
    reader, writer = get_converter_for_provider("openai_chat"), get_converter_for_provider(_FORMATS[target])
    settings = {"model": MODELS[target], "max_tokens": MAX_TOKENS}
    options = {"output_format": "rest"} if target == "gemini" else {}

    async def params(context: Any) -> Any:
        if target == "openai":  # A pass-through, as in `llm_rosetta.convert`.
            pipeline = ConversionPipeline("openai_chat", "openai_chat", force_conversion=False)
            return pipeline.convert_request({**settings, **context})
        return writer.request_to_provider(_marked(context) if target == "anthropic" else context, **options)[0]

    async def body(context: Any) -> bytes:
        return json.dumps(await params(context), ensure_ascii=False).encode()

    if target == "openai":
        return Route(lambda given: given, extend, params, body)
    return Route(
        lambda given: reader.request_from_provider({**settings, **given}),
        lambda context, turn: extend(context, reader.messages_from_provider(turn)),
        params,
        body,
    )


def readers(target: str) -> Readers:
    if target not in _FORMATS:
        return Readers()
    converter = get_converter_for_provider(_FORMATS[target])

    def stream(events: list[Json]) -> Iterator[object]:
        context = converter.create_stream_context()
        for event in events:
            yield converter.stream_response_from_provider(event, context)

    return Readers(converter.request_from_provider, converter.response_from_provider, stream)


async def send_case(target: str, model: str, case: Json, **settings: bool) -> bytes:
    """The pipeline as its gateway builds it, with the provider's shim."""
    shim = {"gemini": "google"}.get(target, target)
    pipeline = ConversionPipeline("openai_chat", _FORMATS[target], target_shim=shim, upstream_model=model, **settings)
    return json.dumps(pipeline.convert_request({"model": model, "max_tokens": MAX_TOKENS, **case})).encode()


def _marked(context: Json) -> Json:
    """Cache markers by hand, because the automatic ones stay put in a live context."""

    def mark(parts: list[Json]) -> list[Json]:
        return [*parts[:-1], {**parts[-1], "cache_hint": {"type": "ephemeral"}}]

    *earlier, last = context["messages"]
    messages = [*earlier, {**last, "content": mark(last["content"])}]
    return {**context, "messages": messages, "system_instruction": mark(context["system_instruction"])}
