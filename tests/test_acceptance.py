"""What a user who knows only the promises would expect."""

import pickle
from enum import Enum

import pytest
from pydantic import BaseModel

import jargo

CLAUDE = jargo.adapter("anthropic", "claude-sonnet-4-6")
GPT = jargo.adapter("openai", "gpt-4.1")
HELLO = {"role": "user", "content": "Hello"}
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


class Colour(Enum):
    RED = "red"


class Paint(BaseModel):
    colour: Colour


class Stop(BaseModel):
    pass


def answered(result):
    call = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    reply = {"role": "tool", "tool_call_id": "c1", "content": result}
    return jargo.LLMContext([HELLO, {"role": "assistant", "tool_calls": [call]}, reply])


@pytest.mark.parametrize(
    ("result", "kept"),
    [
        ([{"type": "text", "text": "Buy milk", "id": "NOTE-1"}], "NOTE-1"),
        ([{"type": "text", "text": "Buy milk", "meta": {"due": "Friday"}}], "Friday"),
        ([{"type": "document", "id": "DOC-1", "title": "Plan", "url": "https://wiki.example/plan"}], "DOC-1"),
        ([{"type": "image", "title": "Red kite", "url": "https://birds.example/kite"}], "Red kite"),
        ({"type": "document", "data": "Revenue rose"}, "Revenue rose"),
        ({"content": [{"type": "text", "text": "1 row"}], "structuredContent": {"rows": ["Ness"]}}, "Ness"),
        ([], "[]"),
    ],
)
def test_a_tools_own_data_reaches_the_model(result, kept):
    assert kept in str(GPT.convert(answered(result)).body["messages"][-1])


@pytest.mark.parametrize("text", ["What is this?", ""])
def test_a_users_images_are_sent(text):
    context = jargo.LLMContext([{"role": "user", "content": text, "images": [PNG]}])
    assert PNG.encode() in jargo.adapter("ollama", "llava").convert(context).to_bytes()


def test_a_documents_context_reaches_another_provider():
    source = {"type": "text", "media_type": "text/plain", "data": "Tides"}
    document = {"type": "document", "source": source, "context": "Out of date"}
    context, options = CLAUDE.read_request({"max_tokens": 9, "messages": [{"role": "user", "content": [document]}]})
    assert b"Out of date" in GPT.convert(context, **options).to_bytes()


def test_a_profile_of_another_class_cannot_wipe_the_targets_rules():
    with pytest.raises(jargo.InputError, match="give a dict"):
        jargo.adapter("anthropic", "in-house", profile=jargo.Profile(prefill=False))


@pytest.mark.parametrize("adapter", [CLAUDE, GPT], ids=str)
def test_an_sdks_keywords_never_reach_the_body(adapter):
    keywords = {"model": adapter.model, "max_tokens": 9, "messages": [HELLO], "extra_headers": {"x-token": "private"}}
    context, options = adapter.read_request(keywords)
    assert "extra_headers" not in adapter.convert(context, **options).body


def test_a_custom_tool_under_the_targets_own_name_is_sent():
    tools = jargo.ToolsSchema(custom_tools={"vertex": [{"googleSearch": {}}]})
    assert "tools" in jargo.adapter("vertex", "gemini-3.5-flash").convert(jargo.LLMContext([HELLO], tools)).body


def test_a_reply_with_no_choices_is_the_providers_error():
    with pytest.raises(jargo.ProviderError, match="choices"):
        GPT.convert(jargo.LLMContext([HELLO])).read_reply({"choices": []})


def test_words_may_follow_a_toml_choice():
    driver = jargo.TextDriver(lambda messages: "[Paint]\ncolour = 'red'\n\nI hope that helps.")
    assert jargo.choose(driver, "Go on.", (Paint, Stop)) == Paint(colour=Colour.RED)


def test_a_call_can_go_to_a_process_pool():
    assert pickle.loads(pickle.dumps(jargo.Call("paint", Stop, Paint))).name == "paint"


def test_typed_values_may_be_given_dicts_for_their_json():
    call = jargo.Message.of("assistant", jargo.ToolCall("c1", "find", {"q": 1}))
    first, second = jargo.LLMContext([call, jargo.LLMSpecificMessage("openai", HELLO)]).messages
    assert (first.tool_calls[0].arguments, second.message) == ({"q": 1}, HELLO)
