"""What every library's driver has in common."""

import json
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, NamedTuple, NoReturn

from tools.bench.workloads import Json, Workload

MODELS = {
    "anthropic": "claude-sonnet-4-5",
    "gemini": "gemini-2.5-flash",
    "bedrock": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "openai": "gpt-4.1",
    "responses": "gpt-4.1",
    "mistral": "mistral-large-latest",
}
# Mistral's replies and streams are OpenAI's.
READ_FORMATS = ("anthropic", "gemini", "bedrock", "openai", "responses")
MAX_TOKENS = 1024
MOCK_URL = "https://mock.invalid"
JSON_TYPE = {"content-type": "application/json"}


class Route(NamedTuple):
    """One library's way to one target. `params` and `body` both start from the context."""

    open: Callable[[Workload], Any]
    add: Callable[[Any, list[Json]], None]
    params: Callable[[Any], Awaitable[Any]]
    body: Callable[[Any], Awaitable[Any]]


class Readers(NamedTuple):
    """One library's readers of one format, from parsed JSON to its own types. None where it has no such reader."""

    request: Callable[[Json], object] | None = None
    reply: Callable[[Json], object] | None = None
    stream: Callable[[list[Json]], Iterator[object]] | None = None


class Sent(BaseException):
    """Carries the body out of a mock transport, past the SDK's retry handlers."""


def stop(request: Any) -> NoReturn:
    raise Sent(request.read())


def sent_by(send: Callable[..., object], *arguments: Any, **keywords: Any) -> bytes:
    """The body that `send` gives to a transport that ends in `stop`."""
    try:
        send(*arguments, **keywords)
    except Sent as sent:
        return bytes(sent.args[0])
    raise RuntimeError("the request did not reach the mock transport")


async def asent_by(sending: Awaitable[object]) -> bytes:
    try:
        await sending
    except Sent as sent:
        return bytes(sent.args[0])
    raise RuntimeError("the request did not reach the mock transport")


def stop_boto(params: Json, **_: Any) -> NoReturn:
    """For botocore's `before-call` event, when the body is serialised and not yet signed."""
    raise Sent(params["body"])


def extend(context: Workload, turn: list[Json]) -> None:
    context["messages"].extend(turn)


def compact(body: Any) -> bytes:
    """What httpx does with `json=`."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode()
