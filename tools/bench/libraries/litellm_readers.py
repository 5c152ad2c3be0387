"""LiteLLM's readers: each provider's own transformation, without the wrappers that `completion` puts around it."""

from collections.abc import Callable, Iterator
from typing import Any

import httpx
import litellm
from litellm import ModelResponse
from litellm.google_genai.adapters.transformation import GoogleGenAIAdapter
from litellm.llms.anthropic.chat import handler as anthropic
from litellm.llms.anthropic.messages.adapters.transformation import LiteLLMAnthropicMessagesAdapter
from litellm.llms.bedrock.chat.invoke_handler import AWSEventStreamDecoder
from litellm.llms.vertex_ai.gemini import vertex_and_google_ai_studio_gemini as gemini
from litellm.responses.litellm_completion_transformation.transformation import LiteLLMCompletionResponsesConfig
from litellm.utils import convert_to_model_response_object

from tools.bench.routes import MODELS, Readers
from tools.bench.workloads import Json


class _Parsed(httpx.Response):
    """A response whose JSON is parsed already, as it is for the other libraries."""

    def holding(self, reply: Json) -> "_Parsed":
        self._reply = reply
        return self

    def json(self, **_: Any) -> Json:
        return self._reply


class _NoLog:
    def __init__(self) -> None:
        self.optional_params: Json = {}
        self.litellm_params: Json = {}
        self.model_call_details: Json = {}
        self.custom_llm_provider = "gemini"

    def post_call(self, **_: Any) -> None:
        pass


_RESPONSE, _LOG = _Parsed(200), _NoLog()


def readers(target: str) -> Readers:
    by_target = {"anthropic": _anthropic, "gemini": _gemini, "bedrock": _bedrock, "responses": _responses}
    return by_target.get(target, _chat)(MODELS[target])


def _each(new_parser: Callable[[], Callable[[Json], object]]) -> Callable[[list[Json]], Iterator[object]]:
    return lambda events: map(new_parser(), events)


def _anthropic(model: str) -> Readers:
    config = litellm.AnthropicConfig()
    return Readers(
        LiteLLMAnthropicMessagesAdapter().translate_anthropic_to_openai,
        lambda reply: config.transform_parsed_response(reply, _RESPONSE, ModelResponse()),
        _each(lambda: anthropic.ModelResponseIterator(None, True).chunk_parser),
    )


def _gemini(model: str) -> Readers:
    read_request = GoogleGenAIAdapter().translate_generate_content_to_completion
    read_reply = litellm.VertexGeminiConfig()._transform_google_generate_content_to_openai_model_response
    return Readers(
        lambda body: read_request(model, config=body["generationConfig"], **body),
        lambda reply: read_reply(reply, ModelResponse(), model, _LOG, _RESPONSE),
        _each(lambda: gemini.ModelResponseIterator(None, True, _LOG).chunk_parser),
    )


def _bedrock(model: str) -> Readers:
    read_reply = litellm.AmazonConverseConfig()._transform_response

    def stream(events: list[Json]) -> Iterator[object]:
        parse = AWSEventStreamDecoder(model).converse_chunk_parser
        return (parse(payload) for event in events for payload in event.values())

    return Readers(
        None,
        lambda reply: read_reply(model, _RESPONSE.holding(reply), ModelResponse(), False, None, {}, None, {}, [], None),
        stream,
    )


def _responses(model: str) -> Readers:
    read_request = LiteLLMCompletionResponsesConfig.transform_responses_api_request_to_chat_completion_request
    config = litellm.OpenAIResponsesAPIConfig()
    return Readers(
        lambda body: read_request(model, body["input"], body),
        lambda reply: config.transform_response_api_response(model, _RESPONSE.holding(reply), _LOG),
        lambda events: (config.transform_streaming_response(model, event, _LOG) for event in events),
    )


def _chat(model: str) -> Readers:
    """A Chat request is LiteLLM's own form, so there is nothing to read."""
    config = litellm.OpenAIGPTConfig()
    return Readers(
        None,
        lambda reply: convert_to_model_response_object(reply, ModelResponse()),
        _each(lambda: config.get_model_response_iterator(iter(()), True).chunk_parser),
    )
