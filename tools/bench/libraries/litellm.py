"""LiteLLM. Conversion is timed as the steps of `litellm.completion`, without its logging and routing."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import Mock

import httpx
import httpx2
import litellm
import openai
from litellm.completion_extras.litellm_responses_transformation.transformation import (
    LiteLLMResponsesTransformationHandler,
)
from litellm.llms.custom_httpx.http_handler import HTTPHandler
from litellm.llms.vertex_ai.gemini.transformation import transform_request_body
from litellm.types.router import GenericLiteLLMParams
from litellm.utils import get_optional_params, validate_and_fix_openai_messages, validate_and_fix_openai_tools

from tools.bench.libraries.litellm_readers import readers as readers
from tools.bench.routes import JSON_TYPE, MAX_TOKENS, MOCK_URL, MODELS, Route, compact, extend, sent_by, stop
from tools.bench.workloads import Json, Workload

TARGETS = tuple(MODELS)
CASE_SETTINGS = ({}, {"ensure_alternating_roles": True})


async def route(target: str) -> Route:
    model, provider = MODELS[target], "openai" if target == "responses" else target
    transform, encode = _transformation(target), _encoder(target)

    async def params(context: Workload) -> Any:
        messages = validate_and_fix_openai_messages(messages=context["messages"])
        tools = validate_and_fix_openai_tools(tools=context["tools"])
        options = get_optional_params(model=model, custom_llm_provider=provider, tools=tools, max_tokens=MAX_TOKENS)
        for handled_elsewhere in ("stream", "extra_body"):
            options.pop(handled_elsewhere, None)
        routing = {"custom_llm_provider": provider}
        return transform(
            messages=_marked(messages, target), model=model, optional_params=options, litellm_params=routing
        )

    async def body(context: Workload) -> bytes:
        return encode(await params(context))

    return Route(lambda given: given, extend, params, body)


def client_route(target: str, reply: bytes) -> Route:
    library = httpx2 if target == "openai" else httpx
    complete = _completion(target, MODELS[target], lambda _: library.Response(200, content=reply, headers=JSON_TYPE))

    async def send(context: Workload) -> Any:
        return complete(messages=_marked(context["messages"], target), tools=context["tools"])

    return Route(lambda given: given, extend, send, send)


async def send_case(target: str, model: str, case: Json, **settings: bool) -> bytes:
    """`litellm.completion`, with both of the settings that let it repair a request."""
    litellm.modify_params = litellm.drop_params = litellm.suppress_debug_info = True
    return sent_by(_completion(target, model, stop), **case, **settings)


def _completion(target: str, model: str, handler: Callable[[Any], Any]) -> Callable[..., Any]:
    if target == "openai":
        client: Any = _openai_client(handler)
    else:
        client = HTTPHandler(client=httpx.Client(transport=httpx.MockTransport(handler)))
    settings = {"api_key": "x", "api_base": MOCK_URL, "max_tokens": MAX_TOKENS}
    return partial(litellm.completion, model=f"{target}/{model}", client=client, **settings)


def _marked(messages: list[Json], target: str) -> list[Json]:
    """Cache markers by hand, because `cache_control_injection_points` also copies the whole history."""
    messages = list(messages)
    for place in (0, -1) if target == "anthropic" else ():
        messages[place] = {**messages[place], "cache_control": {"type": "ephemeral"}}
    return messages


def _transformation(target: str) -> Callable[..., Any]:
    if target == "gemini":
        return partial(transform_request_body, custom_llm_provider="gemini", cached_content=None)
    if target == "bedrock":
        return partial(litellm.AmazonConverseConfig()._transform_request, headers={})
    if target == "responses":
        return _responses_bridge()
    configs = {
        "anthropic": litellm.AnthropicConfig,
        "mistral": litellm.MistralConfig,
        "openai": litellm.OpenAIGPTConfig,
    }
    transform = configs[target]().transform_request
    return lambda **request: transform(headers={}, **request)


def _responses_bridge() -> Callable[..., Any]:
    bridge, config = LiteLLMResponsesTransformationHandler(), litellm.OpenAIResponsesAPIConfig()
    settings, no_log = GenericLiteLLMParams(), Mock()

    def transform(**request: Any) -> Any:
        bridged = bridge.transform_request(headers={}, litellm_logging_obj=no_log, **request)
        options = {key: bridged[key] for key in ("instructions", "max_output_tokens", "tools") if key in bridged}
        return config.transform_responses_api_request(request["model"], bridged["input"], options, settings, {})

    return transform


def _encoder(target: str) -> Callable[[Any], bytes]:
    if target == "openai":  # LiteLLM calls `post`, which skips the SDK's walk over typed parameters.
        post = _openai_client(stop).post
        return lambda request: sent_by(post, "/chat/completions", body=request, cast_to=object)
    return compact if target in ("gemini", "responses") else lambda request: json.dumps(request).encode()


def _openai_client(handler: Callable[[Any], Any]) -> openai.OpenAI:
    http = httpx2.Client(transport=httpx2.MockTransport(handler))
    return openai.OpenAI(api_key="x", base_url=MOCK_URL, http_client=http)
