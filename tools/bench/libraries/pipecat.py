"""Pipecat: its adapter, then the SDK call that the matching Pipecat service makes."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from importlib import import_module
from typing import Any, NoReturn

import anthropic
import httpx
import httpx2
import openai
from aiobotocore.session import get_session
from google import genai
from google.genai import types
from loguru import logger

from tools.bench.routes import MAX_TOKENS, MOCK_URL, MODELS, Route, Sent, stop
from tools.bench.workloads import Json, Workload

logger.remove()  # Pipecat logs as it is imported.

from pipecat.adapters.llm.schemas.function_schema import FunctionSchema  # noqa: E402
from pipecat.adapters.llm.schemas.tools_schema import ToolsSchema  # noqa: E402
from pipecat.processors.aggregators.llm_context import LLMContext  # noqa: E402

_ADAPTERS = {
    "anthropic": ("anthropic", "AnthropicLLMAdapter", {"enable_prompt_caching": True}),
    "gemini": ("gemini", "GeminiLLMAdapter", {}),
    "bedrock": ("bedrock", "AWSBedrockLLMAdapter", {}),
    "openai": ("open_ai", "OpenAILLMAdapter", {"convert_developer_to_user": False}),
    "responses": ("open_ai_responses", "OpenAIResponsesLLMAdapter", {}),
    "mistral": ("mistral", "MistralLLMAdapter", {"convert_developer_to_user": True}),
}
TARGETS = tuple(_ADAPTERS)

Send = Callable[[Json], Awaitable[object]]
Prompted = tuple[LLMContext, str | None]
"""Pipecat keeps the system prompt beside the context."""

_open_clients = AsyncExitStack()


async def route(target: str) -> Route:
    module, name, options = _ADAPTERS[target]
    adapter = getattr(import_module(f"pipecat.adapters.llm.services.{module}_adapter"), name)()
    sender = {"anthropic": _anthropic, "gemini": _gemini, "bedrock": _bedrock}.get(target, _openai)
    send = await sender(target)

    def params(context: Prompted) -> Any:
        return adapter.get_llm_invocation_params(context[0], system_instruction=context[1], **options)

    async def body(context: Prompted) -> bytes:
        try:
            await send(await params(context))
        except Sent as sent:
            return bytes(sent.args[0])
        raise RuntimeError("the request did not reach the mock transport")

    return Route(_open, lambda context, turn: context[0].add_messages(turn), params, body)


def _open(given: Workload) -> Prompted:
    functions = (tool["function"] for tool in given["tools"])
    schemas = [
        FunctionSchema(f["name"], f["description"], f["parameters"]["properties"], f["parameters"]["required"])
        for f in functions
    ]
    return LLMContext(given["messages"][1:], ToolsSchema(schemas)), given["messages"][0]["content"]


async def _anthropic(target: str) -> Send:
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(stop))
    create = anthropic.AsyncAnthropic(api_key="x", base_url=MOCK_URL, http_client=http).beta.messages.create
    return lambda params: create(model=MODELS[target], max_tokens=MAX_TOKENS, stream=True, **params)


async def _gemini(target: str) -> Send:
    http = httpx.AsyncClient(transport=httpx.MockTransport(stop))
    client = genai.Client(api_key="x", http_options=types.HttpOptions(base_url=MOCK_URL, httpx_async_client=http))

    async def send(params: Json) -> None:
        config = types.GenerateContentConfig(
            system_instruction=params["system_instruction"], tools=params["tools"], max_output_tokens=MAX_TOKENS
        )
        generate = client.aio.models.generate_content_stream
        await anext(await generate(model=MODELS[target], contents=params["messages"], config=config))

    return send


async def _bedrock(target: str) -> Send:
    def before_call(params: Json, **_: Any) -> NoReturn:
        raise Sent(params["body"])  # Serialised, not yet signed.

    # The service makes a new client for each request. That cost is left out.
    opening = get_session().create_client("bedrock-runtime", endpoint_url=MOCK_URL)
    client = await _open_clients.enter_async_context(opening)
    client.meta.events.register("before-call.*.*", before_call)
    return lambda params: client.converse_stream(
        modelId=MODELS[target],
        messages=params["messages"],
        system=params["system"],
        toolConfig={"tools": params["tools"]},
        inferenceConfig={"maxTokens": MAX_TOKENS},
    )


async def _openai(target: str) -> Send:
    """Pipecat reaches Mistral through the OpenAI SDK too."""
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(stop))
    client = openai.AsyncOpenAI(api_key="x", base_url=MOCK_URL, http_client=http)
    create = client.responses.create if target == "responses" else client.chat.completions.create
    return lambda params: create(model=MODELS[target], stream=True, **params)
