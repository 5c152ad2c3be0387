"""The ways to hand a jargo request to each official SDK. Each returns the body that the SDK would send."""

from collections.abc import Callable
from typing import Any

import anthropic
import boto3
import httpx
import httpx2
import openai
from google import genai
from mistralai.client import Mistral

from jargo import Request
from tools.bench.routes import JSON_TYPE, MOCK_URL, MODELS, sent_by, stop, stop_boto

Ways = dict[str, Callable[[Request], bytes]]


def ways_for(target: str) -> Ways:
    if target == "anthropic":
        claude = anthropic.Anthropic(**_mocked())
        return _three_ways(claude, claude.messages.create, "/v1/messages", messages=[], max_tokens=1)
    if target == "openai":
        client = openai.OpenAI(**_mocked())
        return _three_ways(client, client.chat.completions.create, "/chat/completions", messages=[])
    if target == "responses":
        client = openai.OpenAI(**_mocked())
        return _three_ways(client, client.responses.create, "/responses", input=[])
    return {"gemini": _gemini, "bedrock": _bedrock, "mistral": _mistral}[target]()


def _mocked() -> dict[str, Any]:
    return {"api_key": "x", "base_url": MOCK_URL, "http_client": httpx2.Client(transport=httpx2.MockTransport(stop))}


def _three_ways(client: Any, create: Callable[..., object], path: str, **stand_ins: Any) -> Ways:
    return {
        "kwargs": lambda request: sent_by(create, **request.kwargs),
        "extra_body": lambda request: sent_by(
            create, model=request.adapter.model, **stand_ins, extra_body=request.body
        ),
        "post": lambda request: sent_by(
            client.post, path, cast_to=object, content=request.to_bytes(), options={"headers": JSON_TYPE}
        ),
    }


def _gemini() -> Ways:
    http = httpx.Client(transport=httpx.MockTransport(stop))
    client = genai.Client(api_key="x", http_options={"base_url": MOCK_URL, "httpx_client": http})

    def generate(**keywords: Any) -> bytes:
        return sent_by(client.models.generate_content, **keywords)

    return {
        "kwargs": lambda request: generate(**request.kwargs),
        "extra_body": lambda request: generate(
            model=MODELS["gemini"], contents=".", config={"http_options": {"extra_body": request.body}}
        ),
    }


def _bedrock() -> Ways:
    client = boto3.client("bedrock-runtime", endpoint_url=MOCK_URL)
    client.meta.events.register("before-call.*.*", stop_boto)
    return {"kwargs": lambda request: sent_by(client.converse, **request.kwargs)}


def _mistral() -> Ways:
    client = Mistral(api_key="x", server_url=MOCK_URL, client=httpx2.Client(transport=httpx2.MockTransport(stop)))
    return {"kwargs": lambda request: sent_by(client.chat.complete, **request.kwargs)}
