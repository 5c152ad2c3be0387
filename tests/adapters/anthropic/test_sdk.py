"""The official SDK's three clients, over a mock transport."""

import json

import anthropic
import httpx2
import pytest

import jargo
from tests.adapters.anthropic.samples import (
    CALL,
    MODEL,
    PNG,
    THOUGHT,
    WEATHER,
    ask,
    assistant,
    reply,
    result,
    rewrite,
    text,
    user,
)
from tests.adapters.anthropic.test_replies import EVENTS, WHOLE

BASE_URL = "https://claude.test"
CLIENTS = {
    "anthropic": (anthropic.Anthropic, {"api_key": "dummy"}),
    "anthropic-bedrock": (anthropic.AnthropicBedrock, {"api_key": "dummy", "aws_region": "eu-west-1"}),
    "anthropic-vertex": (anthropic.AnthropicVertex, {"access_token": "dummy", "project_id": "p", "region": "r"}),
}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}


def client_for(target, response, sent=None):
    def answer(request):
        if sent is not None:
            sent.append(request)
        return response

    make, credentials = CLIENTS[target]
    return make(base_url=BASE_URL, http_client=httpx2.Client(transport=httpx2.MockTransport(answer)), **credentials)


def send(target, request):
    sent = []
    client_for(target, httpx2.Response(200, json=reply(text("Hi"))), sent).messages.create(**request.kwargs)
    return sent[0]


def sent_back(read):
    context = jargo.LLMContext([user("Hi"), read.message])
    return jargo.adapter("anthropic", MODEL).convert(context).body["messages"][1]["content"]


def event_stream():
    lines = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in EVENTS)
    return httpx2.Response(200, text=lines, headers={"content-type": "text/event-stream"})


@pytest.mark.parametrize("target", CLIENTS)
@pytest.mark.parametrize(
    "keys",
    [
        {"system": "Be brief.", "tool_choice": {"type": "any"}, "stop_sequences": ["END"]},
        {"temperature": 0.5, "top_k": 3, "betas": ["context-1m-2025-08-07"]},
        {"context_management": {"edits": [{"type": "compact_20260112"}]}, "next_years_key": 1},
        {"max_tokens": 100_000, "thinking": {"type": "adaptive"}},
        {"stream": True},
    ],
)
def test_the_sdk_sends_the_body_to_the_path(target, keys):
    history = user(text("Where?"), IMAGE), assistant(THOUGHT, CALL), user(result("Rain"))
    request = rewrite(*history, target=target, tools=[WEATHER], **keys)
    sent = send(target, request)
    assert json.loads(sent.content) == request.body
    assert sent.url.path.endswith(request.path)
    assert sent.headers.get("anthropic-beta") == request.headers.get("anthropic-beta")


def test_sampling_pins_the_version_that_takes_it():
    assert send("anthropic", ask(temperature=0.5)).headers["anthropic-version"] == "2023-06-01"


def test_the_default_limit_passes_where_the_sdk_wants_a_stream_sooner():
    request = ask("claude-opus-4-1@20250805", "anthropic-vertex")
    assert json.loads(send("anthropic-vertex", request).content) == request.body


def test_a_plain_request_needs_only_plain_keywords():
    assert ask().kwargs == ask().body


def test_the_sdks_message_reads_like_the_json():
    request = ask()
    message = client_for("anthropic", httpx2.Response(200, json=WHOLE)).messages.create(**request.kwargs)
    assert sent_back(request.read_reply(message)) == WHOLE["content"]


def test_the_sdks_raw_stream_reads_like_the_json():
    request = ask(stream=True)
    events = client_for("anthropic", event_stream()).messages.create(**request.kwargs)
    assert sent_back(request.read_stream(events)) == WHOLE["content"]


def test_the_sdks_stream_helper_reads_like_the_json():
    request = ask()
    with client_for("anthropic", event_stream()).messages.stream(**request.kwargs) as events:
        assert sent_back(request.read_stream(events)) == WHOLE["content"]
        assert sent_back(request.read_reply(events.get_final_message())) == WHOLE["content"]


def test_boto3s_chunks_read_like_the_json():
    request = ask(target="anthropic-bedrock", stream=True)
    chunks = [{"chunk": {"bytes": json.dumps(event).encode()}} for event in EVENTS]
    assert sent_back(request.read_stream(chunks)) == WHOLE["content"]


def test_a_citation_goes_back_in_the_form_that_a_request_takes():
    claude = jargo.adapter("anthropic", MODEL)
    source = {"type": "text", "media_type": "text/plain", "data": "Tides turn."}
    context, _ = claude.read_request(
        {"messages": [user({"type": "document", "source": source, "citations": {"enabled": True}})]}
    )
    place = {
        "type": "char_location",
        "cited_text": "T",
        "document_index": 0,
        "start_char_index": 0,
        "end_char_index": 1,
    }
    cited = reply(text("They turn.", citations=[place | {"document_title": None, "file_id": "file_1"}]))
    context.add_message(claude.convert(context).read_reply(anthropic.types.Message(**cited)).message)
    (block,) = claude.convert(context).body["messages"][1]["content"]
    assert block["citations"] == [place | {"document_title": None}]
